#include "ir/spelling.h"
#include "sampan/ir/text.h"

namespace sampan::ir {
namespace {

template <class Items, class Spell>
std::string joined(const Items& items, const Spell& spell) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(spell(item));
  return text;
}

std::string type_text(const TensorMeta& type) {
  std::string text = type.weak ? to_string(TensorMeta{{}, type.dtype, true})
                               : format_text("{}[{}]", type.dtype, joined(type.shape, size_text));
  if (type.blank) text.insert(0, "blank ");
  for (int depth = 0; depth < type.list_depth; ++depth) text = format_text("list<{}>", text);
  return text;
}

struct OperandText {
  std::string operator()(std::monostate) const { return "None"; }
  std::string operator()(bool value) const { return value ? "true" : "false"; }
  std::string operator()(const std::vector<Size>& sizes) const {
    return format_text("[{}]", joined(sizes, [&](const Size& size) { return std::visit(*this, size); }));
  }
  std::string operator()(const Tensor& data) const {
    return format_text("{}({})", type_text(data.meta()), elements_text(data));
  }
  std::string operator()(const std::string& value) const {
    std::string text = "\"";
    for (const char c : value) {
      if (c == '"' || c == '\\' || c == '\n') text += '\\';
      text += c == '\n' ? 'n' : c;
    }
    return text + '"';
  }
  std::string operator()(const auto& value) const { return format_text("{}", value); }
};

class Printer {
 public:
  Printer(const Graph& graph, bool with_source_lines)
      : graph_(renumbered(graph)), with_source_lines_(with_source_lines) {}

  std::string run() && {
    text_ = "graph";
    print(graph_.body, 1);
    return std::move(text_) + '\n';
  }

 private:
  void new_line(size_t depth) { text_.append("\n").append(2 * depth, ' '); }

  std::string definitions(const std::vector<Value>& values) const {
    return joined(values, [&](Value value) { return format_text("{}: {}", value, type_text(graph_.type(value))); });
  }

  void print(const Node& node, size_t depth) {
    new_line(depth);
    if (!node.results.empty()) text_.append(definitions(node.results)).append(" = ");
    text_.append(node.op->name).append("(");
    for (size_t i = 0; i < node.operands.size() && i < node.op->parameters.size(); ++i) {
      text_.append(i == 0 ? "" : ", ").append(node.op->parameters[i].name).append("=");
      text_.append(std::visit(OperandText(), node.operands[i]));
    }
    text_ += ')';
    for (const Region& region : node.regions) print(region, depth + 1);
    if (with_source_lines_ && node.location)
      text_ += format_text("  // {}:{}", node.location->file, node.location->line);
  }

  void print(const Region& region, size_t depth) {
    text_ += " {";
    if (!region.arguments.empty()) {
      new_line(depth);
      text_ += format_text("({})", definitions(region.arguments));
    }
    for (const Node& node : region.nodes) print(node, depth);
    new_line(depth);
    text_.append(region.results.empty() ? "yield" : "yield ").append(joined(region.results, OperandText()));
    new_line(depth - 1);
    text_ += '}';
  }

  Graph graph_;
  bool with_source_lines_;
  std::string text_;
};

}  // namespace

std::string to_string(const Graph& graph, bool with_source_lines) { return Printer(graph, with_source_lines).run(); }

}  // namespace sampan::ir
