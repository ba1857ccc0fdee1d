#include "sampan/ir/graph.h"

#include <algorithm>

namespace sampan::ir {
namespace {

constexpr Parameter kIfParameters[] = {{"condition", ParameterType::tensor}};
constexpr Parameter kWhileParameters[] = {{"condition", ParameterType::tensor},
                                          {"initial", ParameterType::tensor_list}};

template <class MaybeConstNode, class Visit>
void visit_uses(MaybeConstNode& node, const Visit& visit) {
  for (auto& operand : node.operands) {
    if (auto* value = std::get_if<Value>(&operand)) {
      visit(*value);
    } else if (auto* values = std::get_if<std::vector<Value>>(&operand)) {
      for (auto& item : *values) visit(item);
    } else if (auto* sizes = std::get_if<std::vector<Size>>(&operand)) {
      for (auto& size : *sizes) {
        if (auto* item = std::get_if<Value>(&size)) visit(*item);
      }
    }
  }
  for (auto& region : node.regions) {
    for (auto& inner : region.nodes) visit_uses(inner, visit);
    for (auto& result : region.results) visit(result);
  }
}

}  // namespace

const Schema kIf{"if", kIfParameters, Schema::kAnyNumber, 2};
const Schema kWhile{"while", kWhileParameters, Schema::kAnyNumber, 1};

void for_each_use(const Node& node, FunctionRef<void(Value)> visit) { visit_uses(node, visit); }

void replace_uses(Node& node, FunctionRef<Value(Value)> replace) {
  visit_uses(node, [&](Value& value) { value = replace(value); });
}

bool has_effects(const Node& node) {
  return node.op->has_effects || std::any_of(node.regions.begin(), node.regions.end(), [](const Region& region) {
           return std::any_of(region.nodes.begin(), region.nodes.end(), has_effects);
         });
}

std::string to_string(const SourceFrame& innermost) {
  std::string text;
  for (const SourceFrame* frame = &innermost; frame != nullptr; frame = frame->caller.get()) {
    text.insert(0, format_text("\n  File \"{}\", line {}, in {}", frame->file, frame->line, frame->function));
  }
  return text.substr(1);
}

}  // namespace sampan::ir
