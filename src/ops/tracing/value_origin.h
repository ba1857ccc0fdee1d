#pragma once

// Telling the user which value of a graph an error is about.

#include <string>

#include "sampan/ir/graph.h"

namespace sampan::ops {

// The user's call that made a graph value. Null for an argument, and once the graph is closed.
ir::Location origin_of(const Tensor& value);

// How the host language names a variable of a hand-built program.
void set_variable_describer(std::string (*describe)(const Tensor&));

// For a value that is used while its graph is not the one being built.
[[noreturn]] void fail_foreign_value(const Tensor& value);

}  // namespace sampan::ops
