#pragma once

// A graph as text, for people and tests. It may change; saved programs have a format of their own.
//
//   graph {
//     (%0: float32[s0, 3], %1: bool)
//     %2: float32[2] = constant(value=float32[2](0.5, inf))
//     %3: float32[s0, 3] = if(condition=%1) {
//       %4: float32[s0, 3] = flip(x=%0, axis=[1])  // model.py:12
//       yield %4
//     } {
//       yield %0
//     }
//     yield %3, %2
//   }

#include <string>
#include <string_view>

#include "sampan/ir/graph.h"

namespace sampan::ir {

// Values and symbols are numbered in order of appearance, so equal graphs print alike.
std::string to_string(const Graph& graph, bool with_source_lines = false);

// Reads and verifies a graph. Values may have any names, and optional operands may be left out.
Graph parse(std::string_view text, SchemaLookup lookup);

}  // namespace sampan::ir
