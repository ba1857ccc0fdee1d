#include <algorithm>
#include <limits>
#include <map>

#include "formats/json_field.h"
#include "formats/paddle/readers.h"
#include "sampan/ir/verifier.h"

namespace sampan::formats::paddle {
namespace {

constexpr int64_t kNewestVersion = 4;

// In the order of our enumeration.
constexpr std::array<std::string_view, kDTypeCount> kElementTypes = {"0.t_bool", "0.t_ui8", "0.t_i8",  "0.t_i16",
                                                                     "0.t_i32",  "0.t_i64", "0.t_f16", "0.t_bf16",
                                                                     "0.t_f32",  "0.t_f64", "0.t_c64", "0.t_c128"};

std::optional<TensorMeta> read_type(const Field& type) {
  if (!type.has("#") || type["#"].text() != "0.t_dtensor") return std::nullopt;
  const auto* element = std::ranges::find(kElementTypes, type["D"].at(0)["#"].text());
  if (element == kElementTypes.end()) return std::nullopt;
  TensorMeta meta{{}, static_cast<DType>(element - kElementTypes.begin())};
  for (const int64_t size : type["D"].at(1).list(&Field::integer))
    meta.shape.push_back(size < 0 ? Dim::unknown() : size);
  return meta;
}

int64_t read_integer(const Field& field) {
  return field.json().is_boolean() ? int64_t{field.boolean()} : field.integer();
}

bool is_real(const Field& typed) {
  const std::string kind = typed["#"].text();
  return kind == "0.a_f32" || kind == "0.a_f64";
}

bool is_whole(const Field& typed) {
  return typed.has("D") && (typed["D"].json().is_number_integer() || typed["D"].json().is_boolean());
}

double read_real(const Field& typed) {
  if (!typed.has("VD")) return typed["D"].real();
  const std::string text = typed["VD"].text();
  if (text == "NaN") return std::numeric_limits<double>::quiet_NaN();
  typed["VD"].require(text == "INF" || text == "-INF", "INF, -INF or NaN");
  return (text == "INF" ? 1 : -1) * std::numeric_limits<double>::infinity();
}

// Gives nothing for a kind that no rule asks for.
std::optional<Attribute> read_attribute(const Field& field) {
  const Field typed = field["AT"];
  const std::string kind = typed["#"].text();
  std::string name = field["N"].text();
  if (kind == "0.a_str" || kind == "1.a_dtype") return Attribute{std::move(name), typed["D"].text()};
  if (kind == "1.a_intarray") {
    return Attribute{std::move(name), typed["D"].list<decltype(&read_integer), IntList>(read_integer)};
  }
  const std::vector<Field> items = kind == "0.a_array" ? typed["D"].list(std::identity()) : std::vector{typed};
  if (!items.empty() && std::ranges::all_of(items, is_real)) {
    Reals reals;
    for (const Field& item : items) reals.push_back(read_real(item));
    return Attribute{std::move(name), std::move(reals)};
  }
  if (!std::ranges::all_of(items, is_whole)) return std::nullopt;
  IntList integers;
  for (const Field& item : items) integers.push_back(read_integer(item["D"]));
  return Attribute{std::move(name), std::move(integers)};
}

Field named_attribute(const Field& operation, const char* name) {
  for (const Field& attribute : operation["A"].list(std::identity())) {
    if (attribute["N"].text() == name) return attribute["AT"]["D"];
  }
  fail(ErrorKind::invalid_argument, "it is damaged: {} lacks {}.", operation["#"].text(), name);
}

// The input that an operator overwrites, if it does. By Paddle's convention such a name ends in an underscore.
std::optional<size_t> overwritten_input(const std::string& type) {
  if (!type.ends_with('_') || type.ends_with("batch_norm_")) return std::nullopt;
  return type == "assign_out_" ? 1 : 0;
}

class Reader {
 public:
  Source read(const Field& program) {
    source_.body = block(program["regions"].at(0), 0);
    for (auto& [column, output] : outputs_) source_.outputs.push_back(std::move(output));
    return std::move(source_);
  }

 private:
  std::string use(const Field& id) const {
    const auto alias = aliases_.find(id.integer());
    return alias != aliases_.end() ? alias->second : std::to_string(id.integer());
  }

  std::string define(const Field& id, const Field& value) {
    std::string name = std::to_string(id.integer());
    if (auto type = read_type(value["TT"])) source_.types.emplace(name, *std::move(type));
    return name;
  }

  Block block(const Field& region, int depth) {
    check(depth <= ir::kMaxNesting, "its regions are nested more than {} deep.", ir::kMaxNesting);
    Block block;
    if (region["blocks"].json().empty()) return block;
    const Field field = region["blocks"].at(0);
    block.arguments = field["args"].list([&](const Field& argument) { return define(argument["#"], argument); });
    for (const Field& item : field["ops"].list(std::identity())) {
      const std::string kind = item["#"].text();
      if (kind == "p") {
        add_weight(item);
      } else if (kind == "1.data" || kind == "1.feed") {
        const Field value = item["O"].at(0);
        source_.inputs.push_back({named_attribute(item, "name").text(), define(value["%"], value)});
      } else if (kind == "1.fetch") {
        outputs_.emplace(named_attribute(item, "col").integer(),
                         Port{named_attribute(item, "name").text(), use(item["I"].at(0)["%"])});
      } else if (kind == "2.yield") {
        block.results = item["I"].list([&](const Field& input) { return use(input["%"]); });
      } else {
        block.operations.push_back(operation(item, kind, depth));
      }
    }
    return block;
  }

  void add_weight(const Field& field) {
    const Field flags = field["OA"];
    const std::string variable = define(field["O"]["%"], field["O"]);
    if (read_integer(flags.at(0)) == 0) return;  // not persistable: an RNN's dropout state, which nothing reads
    const bool trainable = read_integer(flags.at(1)) == 0;
    source_.weights.push_back({field["A"].at(3).text(), variable, read_integer(field["A"].at(1)) != 0, trainable});
  }

  Operation operation(const Field& field, const std::string& kind, int depth) {
    Operation operation{kind.starts_with("1.") ? kind.substr(2) : kind};
    operation.inputs = field["I"].list(
        [&](const Field& input) { return input["%"].integer() == 0 ? Slot() : Slot{"", {use(input["%"])}}; });
    const std::optional<size_t> target = overwritten_input(operation.type);
    for (const Field& output : field["O"].list(std::identity())) {
      if (operation.outputs.empty() && target && *target < operation.inputs.size() &&
          !operation.inputs[*target].variables.empty()) {
        operation.outputs.push_back(operation.inputs[*target]);
        aliases_.emplace(output["%"].integer(), operation.outputs[0].variables[0]);
      } else {
        operation.outputs.push_back({"", {define(output["%"], output)}});
      }
    }
    if (field.has("A")) {
      for (auto& attribute : field["A"].list(read_attribute)) {
        if (attribute) operation.attributes.push_back(*std::move(attribute));
      }
    }
    if (field.has("regions")) {
      operation.blocks = field["regions"].list([&](const Field& region) { return block(region, depth + 1); });
    }
    return operation;
  }

  Source source_{ProgramFormat::paddle_json};
  std::multimap<int64_t, Port> outputs_;              // by position
  std::unordered_map<int64_t, std::string> aliases_;  // the result of a write in place is the variable written
};

}  // namespace

Source read_json(const Field& root) {
  const Field header = root["base_code"];
  header["magic"].require(header["magic"].text() == "pir", "\"pir\"");
  const int64_t version = header["version"].integer();
  check(version <= kNewestVersion, ErrorKind::unimplemented,
        "Paddle saved it with format version {}, but this Sampan reads versions up to {}.", version, kNewestVersion);
  return Reader().read(root["program"]);
}

}  // namespace sampan::formats::paddle
