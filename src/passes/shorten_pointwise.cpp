#include "passes/rewriter.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// An average that is moved ahead of a convolution has these weights read a second time, for one pixel.
constexpr int64_t kMostWeightsForAverage = 1 << 15;

// A float32 convolution over two axes that multiplies each pixel by one matrix, which follows from the weights.
struct Pointwise {
  ir::Node node;
  int64_t inputs;
  int64_t outputs;
};

std::optional<Pointwise> as_pointwise(const Rewriter& graph, const ir::Node* node) {
  if (node == nullptr || node->op->name != "conv" || setting<int64_t>(*node, "groups") != 1) return std::nullopt;
  const auto weight = setting<ir::Value>(*node, "weight");
  const std::optional<ir::Value> bias = tensor_operand(*node, "bias");
  const TensorMeta type = graph.type(weight);
  if (!graph.is_steady(weight) || (bias && !graph.is_steady(*bias)) || type.dtype != DType::float32 ||
      type.rank() != 4 || type.shape[2] != 1 || type.shape[3] != 1 || !keeps_pixels_in_place(*node)) {
    return std::nullopt;
  }
  return Pointwise{*node, type.shape[1].value(), type.shape[0].value()};
}

std::optional<Pointwise> pointwise_before(const Rewriter& graph, const ir::Node* maker, const ir::Node& node) {
  std::optional<Pointwise> found = as_pointwise(graph, maker);
  if (found && setting<bool>(found->node, "channels_last") != setting<bool>(node, "channels_last")) found.reset();
  return found;
}

void join(Rewriter& graph, ir::Node& node) {
  const std::optional<Pointwise> second = as_pointwise(graph, &node);
  if (!second) return;
  const std::optional<Pointwise> first = pointwise_before(graph, graph.sole_maker(setting<ir::Value>(node, "x")), node);
  if (!first || first->inputs * second->outputs >= (first->inputs + second->outputs) * first->outputs) return;
  const auto reshaped = [&](ir::Value value, const Shape& shape) {
    return graph.add("reshape", {value, fixed_sizes(shape)});
  };
  const ir::Value matrix = reshaped(setting<ir::Value>(node, "weight"), {second->outputs, second->inputs});
  const auto through_second = [&](ir::Value value, int64_t columns, const Shape& shape) {
    return reshaped(graph.add("matmul", {matrix, reshaped(value, {first->outputs, columns}), false, false}), shape);
  };
  if (const std::optional<ir::Value> bias = tensor_operand(first->node, "bias")) {
    const ir::Value moved = through_second(*bias, 1, {second->outputs});
    const std::optional<ir::Value> own = tensor_operand(node, "bias");
    operand(node, "bias") = own ? graph.add("add", {moved, *own}) : moved;
  }
  operand(node, "weight") =
      through_second(setting<ir::Value>(first->node, "weight"), first->inputs, {second->outputs, first->inputs, 1, 1});
  operand(node, "x") = setting<ir::Value>(first->node, "x");
}

// This reads less, and lets the gate that is made of the average be part of the convolution's epilogue.
void average_first(Rewriter& graph, ir::Node& node) {
  if (setting<std::string>(node, "mode") != "adaptive" ||
      setting<std::vector<ir::Size>>(node, "size") != fixed_sizes({1, 1}))
    return;
  std::optional<Pointwise> conv = pointwise_before(graph, graph.maker(setting<ir::Value>(node, "x")), node);
  if (!conv || conv->inputs > conv->outputs || conv->inputs * conv->outputs > kMostWeightsForAverage) return;
  operand(node, "x") = operand(conv->node, "x");
  operand(conv->node, "x") = graph.add(*node.op, node.operands);
  conv->node.results = node.results;
  node = std::move(conv->node);
}

}  // namespace

void shorten_pointwise(ir::Graph& graph, std::span<const ir::Value> weights) {
  Rewriter rewriter(graph, weights);
  rewriter.run([&](ir::Node node) {
    if (node.op->name == "conv") join(rewriter, node);
    if (node.op->name == "avg_pool") average_first(rewriter, node);
    rewriter.keep(std::move(node));
  });
}

}  // namespace sampan::passes
