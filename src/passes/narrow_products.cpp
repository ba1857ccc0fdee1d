#include <algorithm>
#include <unordered_map>

#include "passes/rewriter.h"
#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

constexpr std::string_view kProducts[] = {"attention", "conv", "conv_input_grad", "linear", "matmul"};
// These run in halves only on what is in halves already, which saves casting it there and back.
constexpr std::string_view kFollowers[] = {"add", "gelu", "max_pool", "relu", "reshape", "silu", "transpose"};
// A float16 holds this. A mask's larger numbers would become infinite, and a row that is all hidden NaN.
constexpr double kLargestInMask = 60000;

class Narrower {
 public:
  Narrower(Rewriter& graph, DType half) : graph_(graph), half_(half) {}

  void visit(ir::Node node) {
    const std::vector<ir::Value*> operands = operands_to_narrow(node);
    if (operands.empty()) return graph_.keep(std::move(node));
    if (node.op->name == "attention" && tensor_operand(node, "mask")) {
      ir::Operand& mask = operand(node, "mask");
      std::get<ir::Value>(mask) = graph_.add("hardtanh", {mask, -kLargestInMask, kLargestInMask});
    }
    for (ir::Value* const value : operands) {
      const auto twin = twins_.find(*value);
      *value = twin != twins_.end() ? twin->second : graph_.add("cast", {*value, half_});
    }
    ir::Node widening = node;
    const ir::Value narrow = graph_.add_value({graph_.type(node.results[0]).shape, half_});
    twins_.emplace(std::exchange(node.results[0], narrow), narrow);
    graph_.keep(std::move(node));
    widening.op = ops::find_operator("cast");
    widening.operands = {narrow, DType::float32};
    graph_.keep(std::move(widening));
  }

 private:
  bool is_float32(ir::Value value) const {
    return graph_.type(value).dtype == DType::float32 && !graph_.type(value).weak;
  }

  // None if the node stays as it is.
  std::vector<ir::Value*> operands_to_narrow(ir::Node& node) const {
    const std::string_view name = node.op->name;
    const bool is_product = std::ranges::count(kProducts, name) > 0;
    if (!is_product && std::ranges::count(kFollowers, name) == 0) return {};
    if (node.results.size() != 1 || !is_float32(node.results[0])) return {};
    std::vector<ir::Value*> values;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      ir::Value* const value = std::get_if<ir::Value>(&node.operands[i]);
      if (value == nullptr || node.op->parameters[i].name == "scale") continue;
      if (!is_float32(*value) || !(is_product || twins_.contains(*value))) return {};
      values.push_back(value);
    }
    return values;
  }

  Rewriter& graph_;
  DType half_;
  std::unordered_map<ir::Value, ir::Value> twins_;  // the half that each value was widened from
};

}  // namespace

void narrow_products(ir::Graph& graph, std::span<const ir::Value> weights, DType half) {
  if (!is_switched_on("narrow")) return;
  // Norms are folded first, while that can be done in float32.
  remove_dead_code(graph);
  if (is_switched_on("attention")) gather_attention(graph);
  if (is_switched_on("fold")) fold_into_weights(graph, weights);
  remove_dead_code(graph);
  Rewriter rewriter(graph, weights);
  Narrower narrower(rewriter, half);
  rewriter.run([&](ir::Node node) { narrower.visit(std::move(node)); });
}

}  // namespace sampan::passes
