#pragma once

// Whether a type of ours can stand for one of NVIDIA's in a call.

#include <string_view>
#include <type_traits>

// The last word of the type's name, which the compiler prints after "T = ".
template <class T>
constexpr auto own_name() {
  std::string_view text = __PRETTY_FUNCTION__;
  text = text.substr(0, text.rfind(']'));
  return text.substr(text.find_last_of(": ") + 1);
}

template <class Ours, class Real>
constexpr bool stands_for() {
  if constexpr (std::is_const_v<Ours> != std::is_const_v<Real>) {
    return false;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Real>) {
    return stands_for<std::remove_pointer_t<Ours>, std::remove_pointer_t<Real>>();
  } else if constexpr (std::is_enum_v<Real>) {
    return std::is_same_v<std::remove_const_t<Ours>, int> && sizeof(Real) == sizeof(int);
  } else if constexpr (std::is_class_v<Ours> && std::is_class_v<Real>) {
    return own_name<Ours>() == own_name<Real>();  // its fields are compared on their own
  } else {
    return std::is_same_v<Ours, Real>;
  }
}

template <class Ours, class Real>
constexpr bool kSameFunction = false;
template <class Result, class... Parameters, class RealResult, class... RealParameters>
  requires(sizeof...(Parameters) == sizeof...(RealParameters))
constexpr bool kSameFunction<Result(Parameters...), RealResult(RealParameters...)> =
    stands_for<Result, RealResult>() && (stands_for<Parameters, RealParameters>() && ...);
