#include "ops/lowered/lowered.h"
#include "passes/rewriter.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

bool is_finished(const ir::Node* node) {
  return node != nullptr && (node->op == &ops::lowered::kFinishedConv || node->op == &ops::lowered::kFinishedLinear);
}

void begin(Rewriter& graph, ir::Node& node) {
  const bool is_conv = node.op->name == "conv";
  auto& weight = std::get<ir::Value>(operand(node, "weight"));
  if (!graph.is_steady(weight) || !is_floating(graph.type(weight).dtype)) return;
  if (is_conv && setting<bool>(node, "channels_last") && graph.type(weight).rank() == 4) {
    const ir::Value by_tap = graph.add("assign", {graph.add("transpose", {weight, IntList{0, 2, 3, 1}})});
    weight = graph.add("transpose", {by_tap, IntList{0, 3, 1, 2}});
  }
  node.op = is_conv ? &ops::lowered::kFinishedConv : &ops::lowered::kFinishedLinear;
  node.operands.insert(node.operands.begin(), std::monostate());
}

// Puts the product that makes `value` in the place of `node`, which alone reads it.
bool take_over(Rewriter& graph, ir::Node& node, ir::Value value, ir::Value addend) {
  const ir::Node* const found = graph.sole_maker(value);
  if (!is_finished(found) || tensor_operand(*found, "addend") || graph.type(addend) != graph.type(value)) return false;
  ir::Node product = *found;
  operand(product, "addend") = addend;
  product.results = node.results;
  node = std::move(product);
  return true;
}

}  // namespace

// The libraries could also do a ReLU, but cuBLAS does not promise that its own passes a NaN on, nor do cuDNN's fast
// engines, which lack the note STRICT_NAN_PROP.
void attach_epilogues(ir::Graph& graph, std::span<const ir::Value> weights) {
  Rewriter rewriter(graph, weights);
  rewriter.run([&](ir::Node node) {
    const std::string_view name = node.op->name;
    const auto input = [&](size_t i) { return std::get<ir::Value>(node.operands[i]); };
    if (name == "conv" || name == "linear") begin(rewriter, node);
    if (name == "add" && !take_over(rewriter, node, input(0), input(1))) take_over(rewriter, node, input(1), input(0));
    rewriter.keep(std::move(node));
  });
}

}  // namespace sampan::passes
