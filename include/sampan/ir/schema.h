#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace sampan::ir {

// The parameter types of an operator's YAML signature.
enum class ParameterType : uint8_t {
  tensor,           // Tensor
  optional_tensor,  // Tensor?
  tensor_list,      // Tensor[]
  data,             // Data: a tensor held by the node itself
  dim,              // Dim: an integer that a graph may compute
  dim_list,         // Dim[]
  boolean,          // bool
  integer,          // int
  integer_list,     // int[]
  real,             // float
  dtype,            // DType
  string,           // str
};

struct Parameter {
  std::string_view name;
  ParameterType type;
};

// What the IR knows of an operator.
struct Schema {
  static constexpr int kAnyNumber = -1;

  std::string_view name;
  std::span<const Parameter> parameters;
  int result_count = 1;
  int region_count = 0;
  // Nodes with effects keep their order, and are never merged, folded or removed.
  bool has_effects = false;
};

// Runs the first region if `condition`, one bool, is true, and else the second. Neither takes arguments. The results
// are those of the region that ran; a size on which the two differ is a new symbol.
//
//   %y = if(condition=%c) { yield %a } { yield %b }
extern const Schema kIf;

// Runs its region while the condition holds, starting from `condition` and `initial`. The region takes the loop values,
// and yields the next condition and then the next values. The results are the last values.
//
//   %last = while(condition=%c, initial=[%first]) { (%i: int) ... yield %again, %next }
extern const Schema kWhile;

// Finds an operator by name, or gives null. The operators' layer supplies one.
using SchemaLookup = const Schema* (*)(std::string_view name);

}  // namespace sampan::ir
