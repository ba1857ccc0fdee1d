#include <algorithm>
#include <unordered_set>

#include "sampan/ops/node_call.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

using Values = std::unordered_set<ir::Value>;

// `sizes` has the numbers that follow from shapes and constants alone.
void note_size(const ir::Graph& graph, const ir::Node& node, Values& sizes) {
  if (!node.regions.empty() || node.op->has_effects) return;
  bool follows = true;
  if (node.op->name != "dim_size") ir::for_each_use(node, [&](ir::Value use) { follows &= sizes.contains(use); });
  for (const ir::Value result : node.results) {
    if (follows && graph.type(result).weak) sizes.insert(result);
  }
}

bool checks_sizes(const ir::Node& node, const Values& sizes) {
  return node.op->name == "raise_if" && sizes.contains(std::get<ir::Value>(node.operands[0]));
}

// Takes out of a loop's body the nodes that give the same in every pass. None passes an effect, which might have been
// there to stop the run before that node fails. A check of sizes is no such guard: a plan works out the sizes of all
// its nodes before any runs.
std::vector<ir::Node> take_invariants(const ir::Graph& graph, ir::Region& body, const Values& sizes) {
  Values varying(body.arguments.begin(), body.arguments.end());
  std::vector<ir::Node*> invariants;
  bool saves_work = false;
  for (ir::Node& node : body.nodes) {
    if (ir::has_effects(node) && !checks_sizes(node, sizes)) break;
    bool varies = !node.regions.empty();
    if (!varies) ir::for_each_use(node, [&](ir::Value use) { varies = varies || varying.contains(use); });
    if (varies) {
      varying.insert(node.results.begin(), node.results.end());
      continue;
    }
    invariants.push_back(&node);
    // A plan has no step for these.
    const ops::Operator& op = ops::operator_of(node);
    const bool is_free = op.name == "constant" || op.view != nullptr ||
                         std::ranges::all_of(node.results, [&](ir::Value result) { return graph.type(result).weak; });
    saves_work = saves_work || !is_free;
  }
  std::vector<ir::Node> taken;
  if (!saves_work) return taken;
  for (ir::Node* node : invariants) taken.push_back(std::exchange(*node, {}));
  std::erase_if(body.nodes, [](const ir::Node& node) { return node.op == nullptr; });
  return taken;
}

// The invariants go under the loop's first condition, so that a loop of no passes neither pays for them nor fails.
void hoist_from(ir::Graph& graph, ir::Node& loop, const Values& sizes) {
  ir::Region entered{{}, take_invariants(graph, loop.regions.front(), sizes)};
  if (entered.nodes.empty()) return;
  for (const ir::Value result : loop.results) entered.results.push_back(graph.add_value(graph.type(result)));
  ir::Node guard{&ir::kIf, {loop.operands[0]}, std::exchange(loop.results, entered.results), {}, loop.location};
  ir::Region skipped{{}, {}, std::get<std::vector<ir::Value>>(loop.operands[1])};
  entered.nodes.push_back(std::move(loop));
  guard.regions.push_back(std::move(entered));
  guard.regions.push_back(std::move(skipped));
  loop = std::move(guard);
}

void hoist_within(ir::Graph& graph, ir::Region& region, Values& sizes) {
  for (ir::Node& node : region.nodes) {
    note_size(graph, node, sizes);
    for (ir::Region& inner : node.regions) hoist_within(graph, inner, sizes);
    if (node.op == &ir::kWhile) hoist_from(graph, node, sizes);
  }
}

}  // namespace

void hoist_invariants(ir::Graph& graph) {
  Values sizes;
  hoist_within(graph, graph.body, sizes);
}

}  // namespace sampan::passes
