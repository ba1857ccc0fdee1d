#pragma once

#include <type_traits>
#include <utility>

namespace sampan {

template <class Signature>
class FunctionRef;

// A callable passed down the stack without a copy or an allocation.
template <class Result, class... Parameters>
class FunctionRef<Result(Parameters...)> {
 public:
  template <class Callable>
    requires std::is_invocable_r_v<Result, const Callable&, Parameters...>
  FunctionRef(const Callable& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), invoke_([](const void* target, Parameters... arguments) -> Result {
          return (*static_cast<const Callable*>(target))(std::forward<Parameters>(arguments)...);
        }) {}

  Result operator()(Parameters... arguments) const {
    return invoke_(callable_, std::forward<Parameters>(arguments)...);
  }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Parameters...);
};

}  // namespace sampan
