#include <algorithm>
#include <map>

#include "ops/lowered/lowered.h"
#include "passes/gpu_passes.h"

namespace sampan::passes {
namespace {

// Beside a longer cast, its launch costs nothing.
constexpr int64_t kLongestCast = int64_t{4} << 20;
// Gathering keeps tensors alive for longer, so a group is limited.
constexpr int64_t kMostElements = int64_t{32} << 20;
constexpr size_t kLeastMembers = 4;

struct Group {
  std::vector<size_t> members;
  int64_t elements = 0;
};

// Into the place of the first member, or else of the last.
void join(std::vector<ir::Node>& nodes, const Group& group, bool goes_first) {
  if (group.members.size() < kLeastMembers) return;
  const size_t place = goes_first ? group.members.front() : group.members.back();
  ir::Node joined{&ops::lowered::kCastTogether, nodes[place].operands, {}, {}, nodes[place].location};
  std::vector<ir::Value> inputs;
  for (const size_t member : group.members) {
    const ir::Node cast = std::exchange(nodes[member], {});
    inputs.push_back(std::get<ir::Value>(cast.operands[0]));
    joined.results.push_back(cast.results[0]);
  }
  joined.operands[0] = std::move(inputs);
  nodes[place] = std::move(joined);
}

}  // namespace

void gather_casts(ir::Graph& graph) {
  std::vector<ir::Node>& nodes = graph.body.nodes;
  std::vector<bool> is_argument(graph.types.size());
  std::vector<bool> is_read(graph.types.size());
  for (const ir::Value argument : graph.body.arguments) is_argument[static_cast<size_t>(argument)] = true;
  for (const ir::Node& node : nodes) {
    ir::for_each_use(node, [&](ir::Value use) { is_read[static_cast<size_t>(use)] = true; });
  }
  std::map<std::pair<DType, bool>, Group> groups;  // by the half, and whether it is the result
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].op->name != "cast") continue;
    const auto source = std::get<ir::Value>(nodes[i].operands[0]);
    const ir::Value result = nodes[i].results[0];
    const TensorMeta& from = graph.type(source);
    const DType to = graph.type(result).dtype;
    const bool narrows = from.dtype == DType::float32 && is_half(to) && is_argument[static_cast<size_t>(source)];
    const bool widens = is_half(from.dtype) && to == DType::float32 && !is_read[static_cast<size_t>(result)];
    if ((!narrows && !widens) || from.rank() == 0 || !is_known(from.shape)) continue;
    const int64_t elements = element_count(from.shape).value();
    if (elements > kLongestCast) continue;
    Group& group = groups[{narrows ? to : from.dtype, narrows}];
    if (group.elements + elements > kMostElements) join(nodes, std::exchange(group, {}), narrows);
    group.members.push_back(i);
    group.elements += elements;
  }
  for (const auto& [key, group] : groups) join(nodes, group, key.second);
  std::erase_if(nodes, [](const ir::Node& node) { return node.op == nullptr; });
}

}  // namespace sampan::passes
