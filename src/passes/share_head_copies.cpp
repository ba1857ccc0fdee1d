#include <unordered_map>

#include "passes/gpu_passes.h"
#include "passes/rewriter.h"

namespace sampan::passes {
namespace {

// [batch, positions, heads, features] seen with its heads first.
bool are_split_heads(Rewriter& graph, ir::Value value) {
  const ir::Node* const swap = graph.maker(value);
  if (swap == nullptr || swap->op->name != "transpose" || setting<IntList>(*swap, "perm") != IntList{0, 2, 1, 3}) {
    return false;
  }
  const ir::Node* const split = graph.maker(setting<ir::Value>(*swap, "x"));
  const Shape shape = graph.type(value).shape;
  const bool are_even = shape[0] == Dim(1) || shape[1] == Dim(1) || shape[2] == Dim(1);
  return split != nullptr && split->op->name == "reshape" && !are_even;
}

}  // namespace

void share_head_copies(ir::Graph& graph, int readers) {
  std::unordered_map<ir::Value, int> products;
  for (const ir::Node& node : graph.body.nodes) {
    if (node.op->name == "matmul") ir::for_each_use(node, [&](ir::Value use) { ++products[use]; });
  }
  std::unordered_map<ir::Value, ir::Value> copies;
  Rewriter rewriter(graph, {});
  const auto copy_of = [&](ir::Value use) {
    if (products[use] < readers || !are_split_heads(rewriter, use)) return use;
    if (!copies.contains(use)) copies[use] = rewriter.add("assign", {use});
    return copies.at(use);
  };
  rewriter.run([&](ir::Node node) {
    if (node.op->name == "matmul") ir::replace_uses(node, copy_of);
    rewriter.keep(std::move(node));
  });
}

}  // namespace sampan::passes
