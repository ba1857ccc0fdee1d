#include "kernels/cpu/packed/packed.h"
#include "ops/lowered/lowered.h"
#include "passes/rewriter.h"
#include "sampan/ops/node_call.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// Beyond this, fetching four times the weights takes longer than the products that the larger tile saves.
constexpr int64_t kMostWinograd4Filters = 256 * 256;
// The depthwise kernel copies whole rows of a patch, with the pixels and the padding that the filter steps over.
constexpr int64_t kWidestDepthwiseStep = 64;

std::optional<cpu::PackedForm> conv_form(const ir::Node& node, const IntList& sizes, bool winograd) {
  if (sizes.size() != 4 || !setting<bool>(node, "channels_last")) return std::nullopt;
  const auto [outputs, inputs, groups] = std::tuple(sizes[0], sizes[1], setting<int64_t>(node, "groups"));
  if (groups > 1) {
    const bool is_depthwise = inputs == 1 && outputs == groups && groups >= cpu::kLeastPackedChannels;
    const bool is_compact = setting<IntList>(node, "stride")[1] <= kWidestDepthwiseStep &&
                            setting<IntList>(node, "dilation")[1] <= kWidestDepthwiseStep;
    return is_depthwise && is_compact ? std::optional(cpu::PackedForm::depthwise) : std::nullopt;
  }
  const IntList ones{1, 1};
  if (winograd && sizes[2] == 3 && sizes[3] == 3 && setting<IntList>(node, "stride") == ones &&
      setting<IntList>(node, "dilation") == ones && std::min(inputs, outputs) >= cpu::kLeastPackedChannels) {
    return inputs * outputs <= kMostWinograd4Filters ? cpu::PackedForm::winograd4 : cpu::PackedForm::winograd2;
  }
  return cpu::PackedForm::panels;
}

void pack(Rewriter& graph, ir::Node& node, bool winograd) {
  const bool is_conv = node.op->name == "conv";
  const auto x = setting<ir::Value>(node, "x");
  const auto weight = setting<ir::Value>(node, "weight");
  const std::optional<ir::Value> bias = tensor_operand(node, "bias");
  const TensorMeta type = graph.type(weight);
  if (!graph.is_steady(weight) || type.dtype != DType::float32 || graph.type(x).dtype != DType::float32) return;
  const IntList sizes = to_ints(type.shape);
  const TensorMeta row{{sizes[is_conv ? 0 : 1]}, DType::float32};
  if (validate_meta(type) == 0 || (bias && graph.type(*bias) != row)) return;
  // A panel that is mostly empty is slower than the inner products of the plain kernel.
  if (!is_conv && sizes[1] < 4) return;
  const std::optional<cpu::PackedForm> form = is_conv ? conv_form(node, sizes, winograd) : cpu::PackedForm::panels;
  if (!form) return;

  const bool by_tap = is_conv && form == cpu::PackedForm::panels;
  const ir::Value ordered = by_tap ? graph.add("transpose", {weight, IntList{0, 2, 3, 1}}) : weight;
  const auto form_number = static_cast<int64_t>(*form);
  const ops::lowered::Fusion fusion{.product = {&ops::operator_of(node), std::move(node.location)}};
  std::vector<ir::Operand> operands{x,
                                    graph.add(ops::lowered::kPack, {ordered, form_number}),
                                    operand(node, "bias"),
                                    std::vector<ir::Value>(),
                                    ops::lowered::hold(fusion),
                                    fixed_sizes(type.shape)};
  if (is_conv) {
    for (const char* name : {"stride", "padding", "dilation", "groups"}) operands.push_back(operand(node, name));
    operands.emplace_back(form_number);
  }
  node = {is_conv ? &ops::lowered::kPackedConv : &ops::lowered::kPackedLinear, std::move(operands), node.results};
}

}  // namespace

void pack_weights(ir::Graph& graph, std::span<const ir::Value> weights, bool winograd) {
  Rewriter rewriter(graph, weights);
  rewriter.run([&](ir::Node node) {
    if (node.op->name == "conv" || node.op->name == "linear") pack(rewriter, node, winograd);
    rewriter.keep(std::move(node));
  });
}

}  // namespace sampan::passes
