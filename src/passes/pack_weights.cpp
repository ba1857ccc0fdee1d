#include <algorithm>

#include "kernels/cpu/matrix/pair_tiles.h"
#include "kernels/cpu/packed/packed.h"
#include "ops/lowered/lowered.h"
#include "passes/rewriter.h"
#include "sampan/ops/node_call.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// For an image of unknown size: a layer with more filters is likely to have too few pixels for the larger tile.
constexpr int64_t kMostWinograd4Filters = 256 * 256;
// Panels read a copy of whole rows, with the pixels and the padding that the filter steps over.
constexpr int64_t kWidestPanelStep = 64;
// Fewer would leave most lanes idle.
constexpr int64_t kLeastGroupOutputs = 8;
// A narrower product waits for memory, and would not repay rounding its input.
constexpr int64_t kLeastPairedChannels = 64;

// The larger tile takes fewer products, and more weights. `result` is [images, rows, columns, channels].
cpu::PackedForm winograd_form(const Shape& result, int64_t filters) {
  if (!result[1].known() || !result[2].known()) {
    return filters <= kMostWinograd4Filters ? cpu::PackedForm::winograd4 : cpu::PackedForm::winograd2;
  }
  // A processor does about this many multiply-adds with a weight in the time that it takes to fetch one.
  const int64_t uses_per_fetch = cpu::active_isa() == cpu::Isa::avx512 ? 24 : 12;
  const auto cost = [&](int64_t side) {
    const Dim tiles = (result[0].known() ? result[0] : 1) * cpu::divide_up(result[1].value(), side) *
                      cpu::divide_up(result[2].value(), side);
    return Dim(std::max(tiles.value(), uses_per_fetch)) * (side + 2) * (side + 2);
  };
  return cost(4).value() < cost(2).value() ? cpu::PackedForm::winograd4 : cpu::PackedForm::winograd2;
}

std::optional<cpu::PackedForm> conv_form(const Rewriter& graph, const ir::Node& node, const IntList& sizes,
                                         bool winograd) {
  if (sizes.size() > 4 || !setting<bool>(node, "channels_last")) return std::nullopt;
  const auto [outputs, inputs, groups] = std::tuple(sizes[0], sizes[1], setting<int64_t>(node, "groups"));
  if (inputs == 1 && outputs == groups && groups >= cpu::kLeastPackedChannels) return cpu::PackedForm::depthwise;
  if (groups > 1 && outputs / groups < kLeastGroupOutputs) return std::nullopt;
  const IntList ones{1, 1};
  if (winograd && groups == 1 && sizes.size() == 4 && sizes[2] == 3 && sizes[3] == 3 &&
      setting<IntList>(node, "stride") == ones && setting<IntList>(node, "dilation") == ones &&
      std::min(inputs, outputs) >= cpu::kLeastPackedChannels) {
    return winograd_form(graph.type(node.results[0]).shape, inputs * outputs);
  }
  for (const char* name : {"stride", "dilation"}) {
    if (std::ranges::max(setting<IntList>(node, name)) > kWidestPanelStep) return std::nullopt;
  }
  return cpu::PackedForm::panels;
}

// The larger of Winograd's forms saves more than bfloat16 does.
bool suits_pairs(cpu::PackedForm form, int64_t inputs, int64_t outputs) {
  return (form == cpu::PackedForm::panels || form == cpu::PackedForm::winograd2) && inputs % 2 == 0 &&
         std::min(inputs, outputs) >= kLeastPairedChannels && cpu::pair_tiles() != nullptr;
}

void pack(Rewriter& graph, ir::Node& node, bool winograd, Rounding rounding) {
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
  std::optional<cpu::PackedForm> form = is_conv ? conv_form(graph, node, sizes, winograd) : cpu::PackedForm::panels;
  if (!form) return;
  if (rounding == Rounding::bfloat16 && (!is_conv || setting<int64_t>(node, "groups") == 1) &&
      suits_pairs(*form, sizes[is_conv ? 1 : 0], sizes[is_conv ? 0 : 1])) {
    form = cpu::PackedForm::pairs;
  }

  const bool by_tap = is_conv && (form == cpu::PackedForm::panels || form == cpu::PackedForm::pairs);
  const ir::Value ordered =
      by_tap ? graph.add("transpose", {weight, sizes.size() == 4 ? IntList{0, 2, 3, 1} : IntList{0, 2, 1}}) : weight;
  const auto form_number = static_cast<int64_t>(*form);
  const ops::lowered::Fusion fusion{.product = {&ops::operator_of(node), std::move(node.location)}};
  std::vector<ir::Operand> operands{
      x,
      graph.add(ops::lowered::kPack, {ordered, form_number, by_tap ? setting<int64_t>(node, "groups") : 1}),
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

void pack_transposed(Rewriter& graph, ir::Node& node) {
  const auto weight = setting<ir::Value>(node, "weight");
  const TensorMeta type = graph.type(weight);
  if (!graph.is_steady(weight) || type.dtype != DType::float32 || type.rank() > 4 || validate_meta(type) == 0) return;
  IntList sizes = to_ints(type.shape);
  IntList stride = setting<IntList>(node, "stride");
  sizes.resize(4, 1);  // a line is one column
  stride.resize(2, 1);
  if (!setting<bool>(node, "channels_last") || setting<int64_t>(node, "groups") != 1 ||
      std::ranges::max(setting<IntList>(node, "dilation")) != 1 || sizes[2] % stride[0] != 0 ||
      sizes[3] % stride[1] != 0) {
    return;
  }
  const Shape split{sizes[0], sizes[1], sizes[2] / stride[0], stride[0], sizes[3] / stride[1], stride[1]};
  const int64_t outputs = stride[0] * stride[1] * sizes[1];
  ir::Value matrix = graph.add("flip", {graph.add("reshape", {weight, fixed_sizes(split)}), IntList{2, 4}});
  matrix = graph.add("transpose", {matrix, IntList{2, 4, 0, 3, 5, 1}});
  matrix = graph.add("reshape", {matrix, fixed_sizes({validate_meta(type) / outputs, outputs})});
  std::vector<ir::Operand> operands{
      operand(node, "y"),
      graph.add(ops::lowered::kPack, {matrix, static_cast<int64_t>(cpu::PackedForm::panels), int64_t{1}}),
      std::monostate(),
      std::vector<ir::Value>(),
      ops::lowered::hold({.product = {&ops::operator_of(node), node.location}}),
      fixed_sizes(type.shape)};
  for (const char* name : {"stride", "padding", "dilation", "groups", "input_size"})
    operands.push_back(operand(node, name));
  node = {&ops::lowered::kPackedTransposedConv, std::move(operands), node.results};
}

// The plain transposed convolution has no bias, so an `add` follows it.
void take_as_bias(Rewriter& graph, ir::Node& add) {
  const auto [x, bias] = std::pair(setting<ir::Value>(add, "x"), setting<ir::Value>(add, "y"));
  const ir::Node* const maker = graph.sole_maker(x);
  if (maker == nullptr || maker->op != &ops::lowered::kPackedTransposedConv || tensor_operand(*maker, "bias")) return;
  const Dim channels = graph.type(x).shape.back();
  const TensorMeta type = graph.type(bias);
  if (!graph.is_steady(bias) || type.dtype != DType::float32 || type.rank() > graph.type(x).rank()) return;
  if (type.rank() == 0 || type.shape.back() != channels || validate_meta(type) != channels.value()) return;
  ir::Node product = *maker;
  operand(product, "bias") = graph.add("reshape", {bias, fixed_sizes({channels})});
  product.results = add.results;
  add = std::move(product);
}

}  // namespace

void pack_weights(ir::Graph& graph, std::span<const ir::Value> weights, bool winograd, Rounding rounding) {
  Rewriter rewriter(graph, weights);
  rewriter.run([&](ir::Node node) {
    if (node.op->name == "conv" || node.op->name == "linear") pack(rewriter, node, winograd, rounding);
    if (node.op->name == "conv_input_grad") pack_transposed(rewriter, node);
    if (node.op->name == "add") take_as_bias(rewriter, node);
    rewriter.keep(std::move(node));
  });
}

}  // namespace sampan::passes
