#pragma once

#include <vector>

#include "sampan/ir/graph.h"

namespace sampan::autograd {

// A graph and its gradient, as one graph that is to be cut in two.
struct JointGraph {
  // Takes the original arguments, then a gradient for each of `seeded`.
  // Gives the original results, then the gradient of each of `reached`.
  // With `tracks_reach` it takes before those gradients, and gives after them, a weak bool for each: whether there is
  // one in this run. That can differ from run to run only in a graph with branches or loops.
  ir::Graph graph;
  bool tracks_reach = false;
  size_t forward_nodes = 0;     // the first nodes, which compute the original results
  std::vector<size_t> seeded;   // positions among the original results
  std::vector<size_t> reached;  // positions among the original arguments
};

// Replays `graph` onto a tape and sweeps it, both under a tracer. `wanted` says which arguments need gradients.
JointGraph differentiate(const ir::Graph& graph, const std::vector<bool>& wanted);

}  // namespace sampan::autograd
