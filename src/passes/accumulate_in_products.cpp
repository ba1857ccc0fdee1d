#include "ops/lowered/lowered.h"
#include "passes/gpu_passes.h"
#include "passes/rewriter.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// Puts the product that makes `value` in the place of `sum`, which alone reads it.
bool take_over(Rewriter& graph, ir::Node& sum, ir::Value value, ir::Value addend) {
  const ir::Node* const product = graph.sole_maker(value);
  if (product == nullptr || product->op->name != "matmul" || setting<bool>(*product, "transpose_x")) return false;
  const auto x = setting<ir::Value>(*product, "x");
  auto matrix = setting<ir::Value>(*product, "y");
  // A half would be rounded once less.
  const auto is_single = [&](ir::Value it) { return graph.type(it).dtype == DType::float32; };
  if (!is_single(x) || !is_single(matrix) || graph.type(x).rank() < 2 || graph.type(matrix).rank() != 2 ||
      graph.type(addend) != graph.type(value)) {
    return false;
  }
  const ir::Location location = product->location;
  if (setting<bool>(*product, "transpose_y")) matrix = graph.add("transpose", {matrix, IntList{1, 0}});
  sum = {&ops::lowered::kFinishedLinear, {addend, x, matrix, std::monostate()}, sum.results, {}, location};
  return true;
}

}  // namespace

void accumulate_in_products(ir::Graph& graph) {
  Rewriter rewriter(graph, {});
  rewriter.run([&](ir::Node node) {
    const auto input = [&](size_t i) { return std::get<ir::Value>(node.operands[i]); };
    if (node.op->name == "add" && !take_over(rewriter, node, input(1), input(0))) {
      take_over(rewriter, node, input(0), input(1));
    }
    rewriter.keep(std::move(node));
  });
  remove_dead_code(graph);
}

}  // namespace sampan::passes
