#include "sampan/ops/autocast.h"

#include <utility>

#include "sampan/ops/basic.h"

namespace sampan::ops {
namespace {

thread_local const Autocast* current_policy = nullptr;

bool is_castable(const Tensor& tensor) {
  return (tensor.dtype() == DType::float32 || is_half(tensor.dtype())) && !tensor.is_weak() && !tensor.is_list();
}

bool has_mixed_precision(const Operator& op, Arguments arguments) {
  Mask dtypes = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!contains(op.differentiable | op.promoted, i) && op.composite == nullptr) continue;
    for (const Tensor& tensor : tensors_in(arguments[i])) {
      if (is_castable(tensor)) dtypes |= 1U << static_cast<int>(tensor.dtype());
    }
  }
  return (dtypes & (dtypes - 1)) != 0;
}

}  // namespace

const Autocast* Autocast::of_this_thread() { return current_policy; }

const Autocast* Autocast::activate(const Autocast* policy) {
  if (policy != nullptr) ever_set.store(true, std::memory_order_relaxed);
  return std::exchange(current_policy, policy);
}

void Autocast::cast_operands(const Operator& op, Arguments arguments) const {
  if (op.view != nullptr || op.weak || op.has_effects) return;
  const auto listed = rules.find(&op);
  const Rule rule = listed != rules.end() ? listed->second : fallback;
  if (rule == Rule::keep || (rule == Rule::promote && !has_mixed_precision(op, arguments))) return;
  const DType target = rule == Rule::half ? dtype : DType::float32;
  const NoAutocast settled;
  for (Argument& argument : arguments) {
    for (Tensor& tensor : tensors_in(argument)) {
      if (is_castable(tensor) && tensor.dtype() != target) tensor = cast(tensor, target);
    }
  }
}

}  // namespace sampan::ops
