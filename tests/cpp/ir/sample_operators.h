#pragma once

// Operators for tests of the IR and of saved programs, which lie below the real ones.

#include <gtest/gtest.h>

#include <string>

#include "sampan/ir/text.h"

namespace sampan::ir::sample {

inline constexpr Parameter kAddParameters[] = {{"x", ParameterType::tensor}, {"y", ParameterType::tensor}};
inline constexpr Parameter kConstantParameters[] = {{"value", ParameterType::data}};
inline constexpr Parameter kMixedParameters[] = {
    {"bias", ParameterType::optional_tensor}, {"items", ParameterType::tensor_list}, {"size", ParameterType::dim},
    {"shape", ParameterType::dim_list},       {"flag", ParameterType::boolean},      {"count", ParameterType::integer},
    {"axes", ParameterType::integer_list},    {"scale", ParameterType::real},        {"dtype", ParameterType::dtype},
    {"mode", ParameterType::string},
};
inline constexpr Schema kOperators[] = {
    {"add", kAddParameters}, {"constant", kConstantParameters}, {"mixed", kMixedParameters, Schema::kAnyNumber}};

inline const Schema* lookup(std::string_view name) {
  for (const Schema& op : kOperators) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

// Has every kind of operand, type and region, as the printer spells them.
inline constexpr const char* kEverything = R"(graph {
  (%0: float32[s0, 3], %1: bool, %2: int, %3: float32[3], %4: bool[2])
  %5: float64[5] = constant(value=float64[5](0.1, -0, inf, -inf, nan))
  %6: complex64[1] = constant(value=complex64[1](1e-45, 0.1))
  %7: int = constant(value=int(-9223372036854775808))
  %8: float16[0, 2] = constant(value=float16[0, 2]())
  %9: bfloat16[], %10: uint8[s1, ?] = mixed(bias=None, items=[%0, %3], size=%2, shape=[-1, %2], flag=true, count=-4, axes=[], scale=-inf, dtype=int8, mode="a \"b\"\n\\ // 船")
  mixed(bias=%3, items=[], size=7, shape=[], flag=false, count=0, axes=[1, 2], scale=1e-05, dtype=bool, mode="")
  %11: float32[s0, 3] = if(condition=%1) {
    %12: float32[s0, 3] = while(condition=%1, initial=[%0]) {
      (%13: float32[s0, 3])
      %14: float32[s0, 3] = add(x=%13, y=%3)
      yield %1, %14
    }
    yield %12
  } {
    yield %0
  }
  %15: list<list<float32[?]>>, %16: list<blank bool> = mixed(bias=None, items=[], size=0, shape=[], flag=false, count=0, axes=[], scale=0, dtype=bool, mode="")
  yield %11, %3
}
)";

inline void expect_error(FunctionRef<void()> body, std::initializer_list<std::string> parts) {
  try {
    body();
    ADD_FAILURE() << "no error, but expected: " << *parts.begin();
  } catch (const Error& error) {
    for (const std::string& part : parts) {
      EXPECT_NE(error.message().find(part), std::string::npos) << error.message() << "\nlacks: " << part;
    }
  }
}

}  // namespace sampan::ir::sample
