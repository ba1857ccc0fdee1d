// Writing and reading share a file because each inclusion of the JSON library costs seconds.

#include "formats/program_json.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "formats/json_field.h"
#include "formats/paddle/readers.h"
#include "ir/spelling.h"
#include "sampan/ir/verifier.h"

namespace sampan::formats {
namespace {

constexpr const char* kFormat = "sampan-program";
constexpr int64_t kVersion = 1;

template <class Items, class Encode>
Json encode_list(const Items& items, const Encode& encode) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(encode(item));
  return list;
}

Json encode_type(const TensorMeta& type) {
  Json json;
  json["dtype"] = to_string(type.dtype);
  json["shape"] =
      encode_list(type.shape, [](Dim size) { return size.known() ? Json(size.value()) : Json(ir::size_text(size)); });
  if (type.weak) json["weak"] = true;
  if (type.list_depth != 0) json["list_depth"] = int64_t{type.list_depth};
  if (type.blank) json["blank"] = true;
  return json;
}

struct Encode {
  Json operator()(std::monostate) const { return nullptr; }
  Json operator()(bool value) const { return value; }
  Json operator()(int value) const { return int64_t{value}; }
  Json operator()(int64_t value) const { return value; }
  Json operator()(double value) const { return std::isfinite(value) ? Json(value) : Json(format_text("{}", value)); }
  Json operator()(DType dtype) const { return to_string(dtype); }
  Json operator()(const std::string& text) const { return text; }
  Json operator()(ir::Value value) const { return ir::to_string(value); }
  Json operator()(const ir::Size& size) const { return std::visit(*this, size); }
  Json operator()(const IntList& items) const { return encode_list(items, *this); }
  template <class T>
  Json operator()(const std::vector<T>& items) const {
    return encode_list(items, *this);
  }

  Json operator()(const Tensor& data) const {
    Json json = encode_type(data.meta());
    json["elements"] = ir::elements_text(data);
    return json;
  }

  Json operator()(const ir::Node& node) const {
    Json json;
    json["op"] = std::string(node.op->name);
    Json& operands = json["operands"] = Json::object();
    for (size_t i = 0; i < node.operands.size(); ++i) {
      operands[std::string(node.op->parameters[i].name)] = std::visit(*this, node.operands[i]);
    }
    json["results"] = (*this)(node.results);
    if (!node.regions.empty()) json["regions"] = (*this)(node.regions);
    return json;
  }

  Json operator()(const ir::Region& region) const {
    Json json;
    json["arguments"] = (*this)(region.arguments);
    json["nodes"] = (*this)(region.nodes);
    json["results"] = (*this)(region.results);
    return json;
  }

  Json operator()(const Weight& weight) const {
    Json json;
    json["name"] = weight.name;
    json["is_parameter"] = weight.is_parameter;
    json["trainable"] = weight.trainable;
    return json;
  }
};

ir::Value read_value(const Field& field) {
  const std::string name = field.json().is_string() ? field.text() : "";
  const int64_t number = name.starts_with('%') ? ir::parse_number<int64_t>(name.substr(1)).value_or(-1) : -1;
  field.require(number >= 0 && number <= INT32_MAX, "a value, such as \"%0\"");
  return static_cast<ir::Value>(number);
}

ir::Size read_size(const Field& field) {
  return field.json().is_string() ? ir::Size(read_value(field)) : ir::Size(field.integer());
}

Dim read_dim(const Field& field) {
  return field.json().is_string() ? field.parsed(ir::parse_size(field.text()), "a size") : field.natural<int64_t>();
}

TensorMeta read_type(const Field& field) {
  const auto sizes = field["shape"].list(read_dim);
  return {Shape(sizes.begin(), sizes.end()), field["dtype"].dtype(), field.flag("weak"),
          field.has("list_depth") ? field["list_depth"].natural<uint8_t>() : uint8_t{0}, field.flag("blank")};
}

Weight read_weight(const Field& field) {
  return {field["name"].text(), {}, field["is_parameter"].boolean(), field["trainable"].boolean()};
}

ir::Operand read_operand(const Field& field, ir::ParameterType kind) {
  using Type = ir::ParameterType;
  switch (kind) {
    case Type::tensor: return read_value(field);
    case Type::optional_tensor: return field.json().is_null() ? ir::Operand() : read_value(field);
    case Type::tensor_list: return field.list(read_value);
    case Type::data: return ir::parse_elements(read_type(field), field["elements"].text());
    case Type::dim: return field.json().is_string() ? ir::Operand(read_value(field)) : field.integer();
    case Type::dim_list: return field.list(read_size);
    case Type::boolean: return field.boolean();
    case Type::integer: return field.integer();
    case Type::integer_list: return field.list<decltype(&Field::integer), IntList>(&Field::integer);
    case Type::real: return field.real();
    case Type::dtype: return field.dtype();
    case Type::string: break;
  }
  return field.text();
}

class GraphReader {
 public:
  GraphReader(ir::SchemaLookup lookup, DefaultOperand default_operand)
      : lookup_(lookup), default_operand_(default_operand) {}

  ir::Graph read(const Field& field) {
    ir::Graph graph{field["types"].list(read_type), region(field["body"], 0)};
    check(unknown_.empty(), ErrorKind::unimplemented, "it uses operators that this version of Sampan lacks: {}.",
          unknown_);
    return graph;
  }

 private:
  ir::Region region(const Field& field, int depth) {
    check(depth <= ir::kMaxNesting, "its regions are nested more than {} deep.", ir::kMaxNesting);
    return {field["arguments"].list(read_value),
            field["nodes"].list([&](const Field& item) { return node(item, depth); }),
            field["results"].list(read_value)};
  }

  ir::Node node(const Field& field, int depth) {
    const std::string name = field["op"].text();
    ir::Node node;
    node.op = ir::find_schema(name, lookup_);
    if (node.op == nullptr) {
      unknown_.insert(name);
    } else {
      node.operands = operands(*node.op, field["operands"]);
    }
    node.results = field["results"].list(read_value);
    if (field.has("regions")) {
      node.regions = field["regions"].list([&](const Field& item) { return region(item, depth + 1); });
    }
    return node;
  }

  std::vector<ir::Operand> operands(const ir::Schema& op, const Field& field) {
    field.require(field.json().is_object(), "an object");
    for (auto entry = field.json().begin(); entry != field.json().end(); ++entry) {
      if (std::ranges::count(op.parameters, std::string_view(entry.key()), &ir::Parameter::name) == 0) {
        unknown_.insert(format_text("{} with {}", op.name, entry.key()));
      }
    }
    std::vector<ir::Operand> operands;
    for (const ir::Parameter& parameter : op.parameters) {
      if (field.has(parameter.name)) {
        operands.push_back(read_operand(field[parameter.name], parameter.type));
        continue;
      }
      const bool is_the_irs = &op == &ir::kIf || &op == &ir::kWhile;
      auto fallback = is_the_irs ? std::nullopt : default_operand_(op, operands.size());
      if (!fallback) fail(ErrorKind::invalid_argument, "it is damaged: {} lacks {}.", op.name, parameter.name);
      operands.push_back(*std::move(fallback));
    }
    return operands;
  }

  ir::SchemaLookup lookup_;
  DefaultOperand default_operand_;
  std::set<std::string> unknown_;
};

// The library's own messages quote the file, whose bytes need not be text.
Json parse_json(const std::string& text) {
  try {
    return Json::parse(text);
  } catch (const Json::parse_error& error) {
    check(error.byte <= text.size(), "it is cut off after {} bytes.", text.size());
    fail(ErrorKind::invalid_argument, "it is not a program, or is damaged: byte {} is not valid JSON.", error.byte);
  } catch (const Json::out_of_range&) {
    fail(ErrorKind::invalid_argument, "it is damaged: a number is too large.");
  }
}

}  // namespace

std::string encode_program(const Program& program, const Checksum& weights_checksum) {
  const Encode encode;
  const ir::Graph graph = ir::renumbered(program.graph);
  Json json;
  json["format"] = std::string(kFormat);
  json["version"] = kVersion;
  json["graph"]["types"] = encode_list(graph.types, encode_type);
  json["graph"]["body"] = encode(graph.body);
  json["inputs"] = encode(program.input_names);
  json["outputs"] = encode(program.output_names);
  json["weights"] = encode(program.weights);
  json["weights_file"]["bytes"] = static_cast<int64_t>(weights_checksum.bytes);
  json["weights_file"]["crc32"] = int64_t{weights_checksum.crc32};
  json["written"] = encode(program.written);
  json["structure"] = program.structure;
  try {
    return json.dump() + '\n';
  } catch (const Json::type_error&) {
    fail(ErrorKind::invalid_argument, "a name or a string in the program is not valid UTF-8.");
  }
}

std::variant<DecodedProgram, paddle::Source> decode_program(const std::string& text, ir::SchemaLookup lookup,
                                                            DefaultOperand default_operand) {
  const Json json = parse_json(text);
  const Field root(json, "the program");
  if (root.has("base_code")) return paddle::read_json(root);
  check(root.has("format") && root["format"].json().is_string() && root["format"].text() == kFormat,
        "it is JSON, but not a program of Sampan's or Paddle's.");
  const int64_t version = root["version"].integer();
  check(version <= kVersion, ErrorKind::unimplemented,
        "it has format version {}, but this Sampan reads versions up to {}. Upgrade Sampan.", version, kVersion);
  root["version"].require(version >= 1, "a positive number");

  Program program;
  program.graph = GraphReader(lookup, default_operand).read(root["graph"]);
  program.input_names = root["inputs"].list(&Field::text);
  program.output_names = root["outputs"].list(&Field::text);
  program.weights = root["weights"].list(read_weight);
  program.structure = root["structure"].text();
  program.written = root["written"].list(&Field::natural<int>);
  const Field file = root["weights_file"];
  return DecodedProgram{std::move(program), {file["bytes"].natural<uint64_t>(), file["crc32"].natural<uint32_t>()}};
}

}  // namespace sampan::formats
