#pragma once

#include <span>
#include <string_view>

namespace sampan::cuda {

// An elementwise operator's expressions, as the bodies of functions over the type T. One that it lacks is empty.
struct Expression {
  std::string_view name;
  std::string_view parameters;  // the tensors, and then the attributes
  int conditions;
  int divisor;  // which input, or -1
  std::string_view boolean;
  std::string_view integer;
  std::string_view floating;
  std::string_view complex;
};

// Generated.
std::span<const Expression> all_expressions();

}  // namespace sampan::cuda
