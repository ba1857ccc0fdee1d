#include <algorithm>

#include "kernels/cpu/packed/packed.h"
#include "ops/lowered/lowered.h"
#include "passes/rewriter.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

bool is_conv(const ir::Node& node, cpu::PackedForm form) {
  return node.op == &ops::lowered::kPackedConv && setting<int64_t>(node, "form") == static_cast<int64_t>(form);
}

bool is_pointwise(const ir::Node& node) {
  if (!is_conv(node, cpu::PackedForm::panels) || setting<int64_t>(node, "groups") != 1) return false;
  const auto& shape = setting<std::vector<ir::Size>>(node, "weight_shape");
  return shape.size() == 4 && shape[2] == ir::Size(1) && shape[3] == ir::Size(1) && keeps_pixels_in_place(node);
}

void take_depthwise(const Rewriter& graph, const ir::Node& depthwise, ir::Node& node) {
  const auto is_number = [&](ir::Value value) { return validate_meta(graph.type(value)) == 1; };
  if (!std::ranges::all_of(setting<std::vector<ir::Value>>(depthwise, "inputs"), is_number)) return;
  operand(node, "x") = std::monostate();
  node.operands.insert(node.operands.begin(), depthwise.operands.begin(), depthwise.operands.end());
  node.op = &ops::lowered::kPackedSeparableConv;
}

// The sizes must be known to agree, since nothing checks them later.
bool are_gates(const TensorMeta& gates, const TensorMeta& images) {
  if (images.rank() != 4 || images.dtype != DType::float32) return false;
  return gates == TensorMeta{{1, 1, 1, images.shape[3]}, images.dtype} ||
         gates == TensorMeta{{images.shape[0], 1, 1, images.shape[3]}, images.dtype};
}

void take_gates(const Rewriter& graph, const ir::Node& multiply, ir::Node& node) {
  auto images = setting<ir::Value>(multiply, "x");
  auto gates = setting<ir::Value>(multiply, "y");
  if (!are_gates(graph.type(gates), graph.type(images))) std::swap(images, gates);
  if (!are_gates(graph.type(gates), graph.type(images))) return;
  operand(node, "x") = images;
  node.operands.emplace_back(gates);
  node.op = &ops::lowered::kPackedGatedConv;
}

}  // namespace

void feed_pointwise(ir::Graph& graph) {
  Rewriter rewriter(graph, {});
  rewriter.run([&](ir::Node node) {
    const ir::Node* const maker = is_pointwise(node) ? rewriter.sole_maker(setting<ir::Value>(node, "x")) : nullptr;
    if (maker != nullptr && is_conv(*maker, cpu::PackedForm::depthwise)) take_depthwise(rewriter, *maker, node);
    if (maker != nullptr && maker->op->name == "multiply") take_gates(rewriter, *maker, node);
    rewriter.keep(std::move(node));
  });
  remove_dead_code(graph);
}

}  // namespace sampan::passes
