#include "passes/rewriter.h"
#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// x * factor + shift, where both broadcast against x. One of them may be absent.
struct Affine {
  ir::Value x;
  std::optional<ir::Value> factor;
  std::optional<ir::Value> shift;
};

class Folder {
 public:
  explicit Folder(Rewriter& graph) : graph_(graph) {}

  void visit(ir::Node node) {
    if (node.regions.empty() && node.results.size() == 1 && is_float32(node.results[0])) {
      if (node.op->name == "matmul") make_linear(node);
      if (node.op->name == "batch_norm") make_scale(node);
      if (const std::optional<Affine> affine = as_affine(node)) fold(*affine, node);
    }
    graph_.keep(std::move(node));
  }

 private:
  bool is_float32(ir::Value value) const { return graph_.type(value).dtype == DType::float32; }
  bool is_fixed(std::optional<ir::Value> value) const {
    return !value || (graph_.is_steady(*value) && is_float32(*value));
  }

  // The user's own numbers are not folded: they may be infinite, or be there for the rounding that they cause.
  bool is_learnt(std::optional<ir::Value> value) const {
    return value && graph_.change(*value) == Change::with_weights;
  }

  static void become(ir::Node& node, std::string_view name, std::vector<ir::Operand> operands) {
    node.op = ops::find_operator(name);
    node.operands = std::move(operands);
  }

  ir::Value reshaped(ir::Value value, const Shape& shape) { return graph_.add("reshape", {value, fixed_sizes(shape)}); }

  // The shape that spreads `count` values along `axis`.
  static Shape along(int64_t axis, int64_t rank, Dim count) {
    Shape shape{count};
    shape.resize(rank - axis, 1);
    return shape;
  }

  void make_linear(ir::Node& node) {
    const auto x = setting<ir::Value>(node, "x");
    auto weight = setting<ir::Value>(node, "y");
    if (!is_fixed(weight) || graph_.type(weight).rank() != 2 || !is_float32(x) || setting<bool>(node, "transpose_x"))
      return;
    if (setting<bool>(node, "transpose_y")) weight = graph_.add("transpose", {weight, IntList{1, 0}});
    become(node, "linear", {x, weight, std::monostate()});
  }

  void make_scale(ir::Node& node) {
    const auto [x, mean, variance, weight, bias] =
        std::tuple(setting<ir::Value>(node, "x"), setting<ir::Value>(node, "mean"),
                   setting<ir::Value>(node, "variance"), tensor_operand(node, "weight"), tensor_operand(node, "bias"));
    const TensorMeta type = graph_.type(x);
    const int64_t axis = (setting<int64_t>(node, "axis") + type.rank()) % type.rank();
    // With an unknown number of channels, the norm has a check to make that broadcasting would not.
    if (!is_fixed(mean) || !is_fixed(variance) || !is_fixed(weight) || !is_fixed(bias) || !type.shape[axis].known())
      return;
    const auto spread = [&](ir::Value value) { return reshaped(value, along(axis, type.rank(), type.shape[axis])); };
    const ir::Value epsilon = graph_.add_constant(static_cast<float>(setting<double>(node, "epsilon")));
    const ir::Value deviation = graph_.add("sqrt", {graph_.add("add", {spread(variance), epsilon})});
    const ir::Value factor = graph_.add("divide", {weight ? spread(*weight) : graph_.add_constant(1), deviation});
    const ir::Value offset = graph_.add("multiply", {spread(mean), factor});
    become(node, "scale", {x, factor, graph_.add("subtract", {bias ? spread(*bias) : graph_.add_constant(0), offset})});
  }

  std::optional<Affine> as_affine(const ir::Node& node) const {
    const std::string_view name = node.op->name;
    if (name != "scale" && name != "add" && name != "multiply") return std::nullopt;
    auto x = std::get<ir::Value>(node.operands[0]);
    auto y = std::get<ir::Value>(node.operands[1]);
    if (name != "scale" && graph_.is_steady(x)) std::swap(x, y);
    const Affine affine = name == "add"        ? Affine{x, std::nullopt, y}
                          : name == "multiply" ? Affine{x, y, std::nullopt}
                                               : Affine{x, y, std::get<ir::Value>(node.operands[2])};
    return is_fixed(affine.factor) && is_fixed(affine.shift) ? std::optional(affine) : std::nullopt;
  }

  // Whether `value` varies along no other axis of `type`, and leaves its shape as it is.
  bool is_along(std::optional<ir::Value> value, int64_t axis, const TensorMeta& type) const {
    const Shape shape = value ? graph_.type(*value).shape : Shape();
    const int64_t missing = type.rank() - std::ssize(shape);
    for (int64_t i = 0; missing >= 0 && i < std::ssize(shape); ++i) {
      if (shape[i] != 1 && (i + missing != axis || shape[i] != type.shape[axis])) return false;
    }
    return missing >= 0;
  }

  void fold(const Affine& affine, ir::Node& node) {
    const ir::Node* const found = graph_.sole_maker(affine.x);
    if (found == nullptr) return;
    if (found->op->name == "conv" || found->op->name == "linear") {
      if (is_learnt(affine.factor) || is_learnt(affine.shift)) fold_into_product(affine, *found, node);
      return;
    }
    if (is_learnt(affine.factor) && fold_into_transposed(affine, *found, node)) return;
    if (found->op->name != "multiply" || affine.factor) return;
    const std::optional<Affine> first = as_affine(*found);
    if (first && is_learnt(first->factor)) {
      become(node, "scale", {first->x, *first->factor, *affine.shift});
    }
  }

  void fold_into_product(const Affine& affine, ir::Node product, ir::Node& node) {
    const bool is_conv = product.op->name == "conv";
    const TensorMeta type = graph_.type(affine.x);
    const int64_t axis = is_conv && !setting<bool>(product, "channels_last") ? 1 : type.rank() - 1;
    const auto weight = setting<ir::Value>(product, "weight");
    std::optional<ir::Value> bias = tensor_operand(product, "bias");
    if (!is_fixed(weight) || !is_fixed(bias) || !is_along(affine.factor, axis, type) ||
        !is_along(affine.shift, axis, type)) {
      return;
    }
    const auto flat = [&](ir::Value value) { return reshaped(value, {validate_meta(graph_.type(value))}); };
    if (affine.factor) {
      const ir::Value factor = flat(*affine.factor);
      const Shape shape = along(is_conv ? 0 : 1, graph_.type(weight).rank(), graph_.type(factor).shape[0]);
      operand(product, "weight") = graph_.add("multiply", {weight, reshaped(factor, shape)});
      if (bias) bias = graph_.add("multiply", {*bias, factor});
    }
    if (affine.shift) {
      if (!bias) bias = graph_.add("full", {fixed_sizes({type.shape[axis]}), graph_.add_constant(0), DType::float32});
      bias = graph_.add("add", {*bias, flat(*affine.shift)});
    }
    if (bias) operand(product, "bias") = *bias;
    product.results = node.results;
    node = std::move(product);
  }

  // A transposed convolution has no bias of its own, so `found` may be the `add` that stands for one.
  bool fold_into_transposed(const Affine& affine, const ir::Node& found, ir::Node& node) {
    const std::optional<Affine> biased = found.op->name == "add" ? as_affine(found) : std::nullopt;
    const ir::Node* const maker = biased ? graph_.sole_maker(biased->x) : &found;
    if (maker == nullptr || maker->op->name != "conv_input_grad" || setting<int64_t>(*maker, "groups") != 1)
      return false;
    ir::Node product = *maker;
    const TensorMeta type = graph_.type(product.results[0]);
    const int64_t axis = setting<bool>(product, "channels_last") ? type.rank() - 1 : 1;
    const auto weight = setting<ir::Value>(product, "weight");
    const std::optional<ir::Value> bias = biased ? biased->shift : std::nullopt;
    if (!is_fixed(weight) || !is_along(affine.factor, axis, type) || !is_along(affine.shift, axis, type) ||
        !is_along(bias, axis, type)) {
      return false;
    }
    const Shape spread = along(1, type.rank(), validate_meta(graph_.type(*affine.factor)));
    operand(product, "weight") = graph_.add("multiply", {weight, reshaped(*affine.factor, spread)});
    ir::Value shift = affine.shift ? *affine.shift : graph_.add_constant(0);
    if (bias) shift = graph_.add("scale", {*bias, *affine.factor, shift});
    const ir::Value scaled = product.results[0] = graph_.add_value(type);
    graph_.keep(std::move(product));
    become(node, "add", {scaled, shift});
    return true;
  }

  Rewriter& graph_;
};

}  // namespace

void fold_into_weights(ir::Graph& graph, std::span<const ir::Value> weights) {
  Rewriter rewriter(graph, weights);
  Folder folder(rewriter);
  rewriter.run([&](ir::Node node) { folder.visit(std::move(node)); });
}

}  // namespace sampan::passes
