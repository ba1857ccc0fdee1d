#pragma once

// The order of work for a graph, whatever its shapes: which nodes are planned together, and when values die.

#include <span>
#include <vector>

#include "sampan/ir/graph.h"

namespace sampan::runtime {

// Consecutive nodes whose sizes all follow from the shapes of `inputs` and the numbers in `keyed`.
struct Segment {
  size_t number = 0;
  std::span<const ir::Node> nodes;
  std::vector<ir::Value> inputs;
  std::vector<bool> keyed;  // by input: a weak scalar that sizes depend on
  std::vector<ir::Value> outputs;
  bool binds = true;    // whether plans that run again set their small kernels up once
  bool resizes = true;  // whether a plan may be taken to new shapes
};

struct Block;

// A segment, or else one node that runs by itself.
struct Stage {
  Segment segment;
  const ir::Node* node = nullptr;
  std::vector<Block> blocks;     // of the node's regions
  std::vector<ir::Value> dying;  // values of this block that nothing later reads
};

struct Block {
  const ir::Region* region = nullptr;
  std::vector<Stage> stages;
  std::vector<ir::Value> kept;  // values of this block that are still held at its end
};

struct Schedule {
  Block body;
  size_t segment_count = 0;
};

// Whether the node's last operand is an index on which no size depends, so that one plan serves all its values.
inline bool takes_any_index(const ir::Node& node) {
  return (node.op->name == "select" || node.op->name == "select_scatter") &&
         std::holds_alternative<ir::Value>(node.operands.back());
}

// The result points into `graph`.
Schedule make_schedule(const ir::Graph& graph);

}  // namespace sampan::runtime
