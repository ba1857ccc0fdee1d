#pragma once

#include <algorithm>
#include <vector>

#include "sampan/ir/graph.h"

namespace sampan::passes {

// Walks a graph in order, removing nodes whose results other values can stand in for.
class Substitution {
 public:
  explicit Substitution(const ir::Graph& graph) : replacement_(graph.types.size()) {
    for (size_t i = 0; i < replacement_.size(); ++i) replacement_[i] = static_cast<ir::Value>(i);
  }

  void replace(ir::Value value, ir::Value by) { replacement_[static_cast<size_t>(value)] = by; }

  // `removes(node)` sees each node with its operands up to date. It calls `replace` for the results and returns true,
  // or returns false to keep the node, which then stays at that address until the walk has left its region.
  // `leave()` is called on leaving each region.
  void walk(ir::Region& region, FunctionRef<bool(ir::Node&)> removes, FunctionRef<void(const ir::Region&)> leave) {
    const auto current = [&](ir::Value value) { return replacement_[static_cast<size_t>(value)]; };
    for (ir::Node& node : region.nodes) {
      std::vector<ir::Region> regions = std::move(node.regions);  // so that each use is visited once
      ir::replace_uses(node, current);
      node.regions = std::move(regions);
      for (ir::Region& inner : node.regions) walk(inner, removes, leave);
      if (removes(node)) node.op = nullptr;
    }
    std::transform(region.results.begin(), region.results.end(), region.results.begin(), current);
    leave(region);
    std::erase_if(region.nodes, [](const ir::Node& node) { return node.op == nullptr; });
  }
  void walk(ir::Region& region, FunctionRef<bool(ir::Node&)> removes) {
    walk(region, removes, [](const ir::Region&) {});
  }

 private:
  std::vector<ir::Value> replacement_;
};

}  // namespace sampan::passes
