// Writing and reading share a file because each inclusion of the JSON library costs seconds.

#include "formats/program_json.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "ir/spelling.h"
#include "sampan/ir/verifier.h"

namespace sampan::formats {
namespace {

using Json = nlohmann::json;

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

// A part of the document, with the name under which errors report it. The library's copies and comparisons recurse,
// which an untrusted document must not cause; this only points.
class Field {
 public:
  Field(const Json& json, std::string_view name) : json_(&json), name_(name) {}

  const Json& json() const { return *json_; }
  bool has(std::string_view key) const { return json_->contains(key); }

  Field operator[](std::string_view key) const {
    require(json_->is_object(), "an object");
    const auto entry = json_->find(key);
    check(entry != json_->end(), "it is damaged: \"{}\" lacks \"{}\".", name_, key);
    return {*entry, key};
  }

  template <class Read, class List = std::vector<std::invoke_result_t<Read, Field>>>
  List list(const Read& read) const {
    require(json_->is_array(), "a list");
    List items;
    for (const Json& item : *json_) items.push_back(std::invoke(read, Field(item, name_)));
    return items;
  }

  bool boolean() const { return as<bool>("true or false"); }
  bool flag(std::string_view key) const { return has(key) && (*this)[key].boolean(); }
  std::string text() const { return as<std::string>("a string"); }
  DType dtype() const { return parsed(parse_dtype(text()), "a dtype"); }

  int64_t integer() const {
    if (!json_->is_number_unsigned()) return as<int64_t>("an integer");
    const auto value = as<uint64_t>("an integer");
    require(value <= INT64_MAX, "a 64-bit integer");
    return static_cast<int64_t>(value);
  }

  template <class T>
  T natural() const {
    const int64_t value = integer();
    require(value >= 0 && std::in_range<T>(value), "a number in range");
    return static_cast<T>(value);
  }

  double real() const {
    if (json_->is_string()) return parsed(ir::parse_number<double>(text()), "a number");
    require(json_->is_number(), "a number");
    return json_->get<double>();
  }

  ir::Value value() const {
    const std::string name = json_->is_string() ? text() : "";
    const int64_t number = name.starts_with('%') ? ir::parse_number<int64_t>(name.substr(1)).value_or(-1) : -1;
    require(number >= 0 && number <= INT32_MAX, "a value, such as \"%0\"");
    return static_cast<ir::Value>(number);
  }

  ir::Size size() const { return json_->is_string() ? ir::Size(value()) : ir::Size(integer()); }
  Dim dim() const { return json_->is_string() ? parsed(ir::parse_size(text()), "a size") : natural<int64_t>(); }

  TensorMeta type() const {
    const auto sizes = (*this)["shape"].list(&Field::dim);
    return {Shape(sizes.begin(), sizes.end()), (*this)["dtype"].dtype(), flag("weak"),
            has("list_depth") ? (*this)["list_depth"].natural<uint8_t>() : uint8_t{0}, flag("blank")};
  }

  Weight weight() const {
    return {(*this)["name"].text(), {}, (*this)["is_parameter"].boolean(), (*this)["trainable"].boolean()};
  }

  ir::Operand operand(ir::ParameterType kind) const {
    using Type = ir::ParameterType;
    switch (kind) {
      case Type::tensor: return value();
      case Type::optional_tensor: return json_->is_null() ? ir::Operand() : value();
      case Type::tensor_list: return list(&Field::value);
      case Type::data: return ir::parse_elements(type(), (*this)["elements"].text());
      case Type::dim: return json_->is_string() ? ir::Operand(value()) : integer();
      case Type::dim_list: return list(&Field::size);
      case Type::boolean: return boolean();
      case Type::integer: return integer();
      case Type::integer_list: return list<decltype(&Field::integer), IntList>(&Field::integer);
      case Type::real: return real();
      case Type::dtype: return dtype();
      case Type::string: break;
    }
    return text();
  }

  void require(bool condition, const char* what) const {
    check(condition, "it is damaged: \"{}\" must hold {}.", name_, what);
  }

 private:
  template <class T>
  T as(const char* what) const {
    const T* value = json_->get_ptr<const T*>();
    return parsed(value != nullptr ? std::optional(*value) : std::nullopt, what);
  }

  template <class T>
  T parsed(std::optional<T> value, const char* what) const {
    if (!value) fail(ErrorKind::invalid_argument, "it is damaged: \"{}\" must hold {}.", name_, what);
    return *std::move(value);
  }

  const Json* json_;
  std::string_view name_;
};

class GraphReader {
 public:
  GraphReader(ir::SchemaLookup lookup, DefaultOperand default_operand)
      : lookup_(lookup), default_operand_(default_operand) {}

  ir::Graph read(const Field& field) {
    ir::Graph graph{field["types"].list(&Field::type), region(field["body"], 0)};
    check(unknown_.empty(), ErrorKind::unimplemented, "it uses operators that this version of Sampan lacks: {}.",
          unknown_);
    return graph;
  }

 private:
  ir::Region region(const Field& field, int depth) {
    check(depth <= ir::kMaxNesting, "its regions are nested more than {} deep.", ir::kMaxNesting);
    return {field["arguments"].list(&Field::value),
            field["nodes"].list([&](const Field& item) { return node(item, depth); }),
            field["results"].list(&Field::value)};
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
    node.results = field["results"].list(&Field::value);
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
        operands.push_back(field[parameter.name].operand(parameter.type));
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
    fail(ErrorKind::invalid_argument, "it is not a Sampan program, or is damaged: byte {} is not valid JSON.",
         error.byte);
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

DecodedProgram decode_program(const std::string& text, ir::SchemaLookup lookup, DefaultOperand default_operand) {
  const Json json = parse_json(text);
  const Field root(json, "the program");
  check(
      !root.has("base_code"), ErrorKind::unimplemented,
      "it is a program that PaddlePaddle saved, which Sampan cannot read yet. Save the model with Sampan's jit.save.");
  check(root.has("format") && root["format"].json().is_string() && root["format"].text() == kFormat,
        "it is JSON, but not a Sampan program.");
  const int64_t version = root["version"].integer();
  check(version <= kVersion, ErrorKind::unimplemented,
        "it has format version {}, but this Sampan reads versions up to {}. Upgrade Sampan.", version, kVersion);
  root["version"].require(version >= 1, "a positive number");

  Program program;
  program.graph = GraphReader(lookup, default_operand).read(root["graph"]);
  program.input_names = root["inputs"].list(&Field::text);
  program.output_names = root["outputs"].list(&Field::text);
  program.weights = root["weights"].list(&Field::weight);
  program.structure = root["structure"].text();
  program.written = root["written"].list(&Field::natural<int>);
  const Field file = root["weights_file"];
  return {std::move(program), {file["bytes"].natural<uint64_t>(), file["crc32"].natural<uint32_t>()}};
}

}  // namespace sampan::formats
