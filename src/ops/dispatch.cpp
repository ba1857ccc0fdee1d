#include "sampan/ops/dispatch.h"

#include <algorithm>
#include <atomic>

#include "kernels/cpu/copy.h"
#include "ops/kernel_watch.h"
#include "ops/on_gpu.h"
#include "ops/plain_calls.h"
#include "ops/promotion.h"
#include "sampan/ops/autocast.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/observer.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::ops {
namespace {

std::atomic<bool> counting{false};
thread_local std::map<std::string, int64_t> call_counts;
std::atomic<int> observing_threads{0};
thread_local Observer observer;

[[gnu::cold]] void show_to_observer(const Operator& op, const TensorList& outputs) {
  if (!observer) return;
  Observer own = std::exchange(observer, {});
  try {
    own(op, outputs);
  } catch (...) {
    observer = std::move(own);
    throw;
  }
  observer = std::move(own);
}

void note_outputs(const Operator& op, const TensorList& outputs) {
  if (observing_threads.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    show_to_observer(op, outputs);
  }
}

void begin_call(const Operator& op, Arguments arguments, const Tracer* tracer) {
  if (counting.load(std::memory_order_relaxed)) [[unlikely]] {
    ++call_counts[std::string(op.name)];
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (Tensor& tensor : tensors_in(arguments[i])) {
      const bool is_plain = tracer == nullptr && !tensor.impl().view && !tensor.is_traced();
      if (!is_plain && op.parameters[i].type != ir::ParameterType::data) tensor = current(tensor);
    }
  }
}

Tensor convert_operand(const Tensor& tensor, DType dtype, bool stays_weak) {
  if (!tensor.is_weak() || !tensor.has_data()) return stays_weak ? item(cast(tensor, dtype)) : cast(tensor, dtype);
  const Tensor converted = Tensor::empty(TensorMeta{{}, dtype, stays_weak});
  cpu::row_converter(tensor.dtype(), dtype)(tensor.bytes(), 0, converted.bytes(), 0, 1);
  return Tracer::active() != nullptr ? constant(converted) : converted;
}

// The common case, in which promotion has nothing to do.
bool are_float32_tensors(Arguments arguments) {
  return std::ranges::all_of(arguments, [](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument);
    if (tensor == nullptr) return !std::holds_alternative<TensorList>(argument);
    return !tensor->defined() || tensor->dtype() == DType::float32;
  });
}

[[gnu::noinline]] void promote_mixed(const Operator& op, Arguments arguments) {
  SmallVector<const TensorMeta*, 4> metas;
  bool same = true;
  bool all_weak = op.elementwise;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!contains(op.promoted, i)) continue;
    for (const Tensor& tensor : tensors_in(arguments[i])) {
      metas.push_back(&tensor.meta());
      same = same && tensor.dtype() == metas.front()->dtype;
      all_weak = all_weak && tensor.is_weak();
    }
  }
  if (metas.empty() || (same && !all_weak && (!op.integers_as_float || is_inexact(metas.front()->dtype)))) return;
  const DType dtype = promote_types({metas.data(), metas.size()}, op.integers_as_float);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!contains(op.promoted, i)) continue;
    for (Tensor& tensor : tensors_in(arguments[i])) {
      if (tensor.dtype() != dtype) tensor = convert_operand(tensor, dtype, all_weak);
    }
  }
}

void promote(const Operator& op, Arguments arguments) {
  if (op.promoted != 0 && !are_float32_tensors(arguments)) promote_mixed(op, arguments);
}

void link_eager_view(const Operator& op, Arguments arguments, const Tensor& view) {
  const auto& parent = as<Tensor>(arguments[0]);
  // A view that stops gradients must not keep its parent's history alive.
  const bool passes_gradients = contains(op.differentiable, 0) && (grad_enabled() || !requires_grad(parent));
  if (passes_gradients && view.shares_storage(parent)) link_view(op, arguments, view);
}

// A graph value has the strides that it would have eagerly, where sizes are known, to tell a view from a copy.
Tensor trace_view(Tracer& tracer, const Operator& op, Arguments arguments, MetaList metas) {
  if (contains(op.differentiable, 0) && !grad_enabled() && requires_grad(as<Tensor>(arguments[0]))) {
    arguments[0] = detach(as<Tensor>(arguments[0]));
  }
  const Tensor& parent = as<Tensor>(arguments[0]);
  Tensor view = tracer.append(op, arguments, std::move(metas)).front();
  TensorImpl& impl = view.impl();
  if (has_symbols(arguments) || impl.numel < 0 || parent.strides().size() != parent.shape().size()) {
    impl.layout = {};
    impl.contiguous = parent.is_contiguous() && (op.may_copy || !contains(op.differentiable, 0));
    link_view(op, arguments, view, op.may_copy && !parent.is_contiguous());
  } else if (std::optional<Layout> layout = op.view(arguments.data(), view.shape())) {
    impl.contiguous = is_contiguous(view.shape(), layout->strides);
    impl.layout = std::move(*layout);
    link_view(op, arguments, view);
  }
  return view;
}

TensorList call(const Operator& op, Arguments arguments, Tracer* tracer) {
  promote(op, arguments);
  TensorList outputs;
  if (op.composite != nullptr) {
    std::optional<DeviceScope> beside_operands;
    if (const Device device = device_for(op, arguments); is_gpu(device)) beside_operands.emplace(device);
    op.composite(arguments.data(), outputs);
    return outputs;
  }
  MetaList metas = infer_outputs(op, arguments);
  if (tracer == nullptr) {
    outputs = evaluate(op, {device_for(op, arguments)}, arguments, std::move(metas));
    if (op.view != nullptr) link_eager_view(op, arguments, outputs.front());
    note_outputs(op, outputs);
  } else if (op.view != nullptr) {
    outputs.push_back(trace_view(*tracer, op, arguments, std::move(metas)));
  } else {
    outputs = tracer->append(op, arguments, std::move(metas));
  }
  if (records(op, arguments)) record(op, arguments, outputs);
  return outputs;
}

bool is_same_memory(const Tensor& a, const Tensor& b) {
  return a.bytes() == b.bytes() && a.meta() == b.meta() && a.strides() == b.strides();
}

// Foreign memory may be wrapped more than once.
bool may_overlap(const Tensor& a, const Tensor& b) {
  return a.shares_storage(b) || (a.storage()->is_foreign() && b.storage()->is_foreign());
}

// Lets the kernel write straight into the targets, where that gives the same result. Returns nothing otherwise.
TensorList try_overwrite(const Operator& op, Arguments arguments, const TensorList& targets) {
  promote(op, arguments);
  MetaList metas = infer_outputs(op, arguments);
  const Context context{device_for(op, arguments)};
  TensorList outputs(metas.size());
  for (size_t t = 0; t < targets.size(); ++t) {
    const Tensor& target = targets[t];
    if (metas[op.targets[t].output] != target.meta() || !target.is_contiguous()) return {};
    if (target.device() != context.device) return {};
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (i == op.targets[t].argument) continue;
      for (const Tensor& other : tensors_in(arguments[i])) {
        if (may_overlap(other, target) && !(op.elementwise && is_same_memory(other, target))) return {};
      }
    }
    outputs[op.targets[t].output] = target;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].defined()) outputs[i] = Tensor::empty(std::move(metas[i]), context.device);
  }
  for (const Tensor& target : targets) target.storage()->note_write(!op.untracked);
  run_kernel(op, context, arguments, outputs);
  note_outputs(op, outputs);
  return outputs;
}

// The gradient reads the values from before the write.
void protect_saved(const Operator& op, Arguments arguments, const TensorList& targets) {
  const Mask saved = saved_arguments(op, arguments);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!contains(saved, i)) continue;
    for (Tensor& tensor : tensors_in(arguments[i])) {
      const auto shares = [&](const Tensor& target) { return tensor.shares_storage(target); };
      if (std::any_of(targets.begin(), targets.end(), shares)) tensor = assign(tensor);
    }
  }
}

TensorList call_in_place(const Operator& op, Arguments arguments, Tracer* tracer) {
  const NoAutocast keeps_dtypes;
  const GradMode mode(grad_enabled() && !op.untracked);
  TensorList targets;
  for (const Target target : op.targets) targets.push_back(as<Tensor>(arguments[target.argument]));
  bool all_present = true;
  for (const Tensor& target : targets) {
    all_present = all_present && target.defined();
    if (target.defined()) check_writable(target);
  }
  if (records(op, arguments)) {
    protect_saved(op, arguments, targets);
  } else if (tracer == nullptr && op.overwrites && all_present) {
    TensorList outputs = try_overwrite(op, arguments, targets);
    if (!outputs.empty()) return outputs;
  }
  TensorList outputs = call(op, arguments, tracer);
  for (size_t t = 0; t < targets.size(); ++t) {
    const Tensor& target = targets[t];
    const Tensor& result = outputs[op.targets[t].output];
    if (!target.defined()) continue;
    if (op.view != nullptr) {
      rebind(target, result);
      continue;
    }
    if (target.is_list()) {
      write(target, result, true);
      continue;
    }
    check(may_equal(result.shape(), target.shape()), "the result has shape {}, and cannot be written in place into {}.",
          result.shape(), target.shape());
    if (result.dtype() != target.dtype()) {
      rebind(target, result);
    } else {
      // Sizes that are different symbols are compared when the graph runs.
      const bool same_shape = result.shape() == target.shape();
      write(target, same_shape ? result : overwrite(target, result), !op.untracked);
    }
  }
  return outputs;
}

}  // namespace

bool calls_are_plain() {
  return !counting.load(std::memory_order_relaxed) && observing_threads.load(std::memory_order_relaxed) == 0 &&
         !kernels_are_watched() && Tracer::active() == nullptr;
}

TensorList dispatch(const Operator& op, Arguments arguments) {
  try {
    Tracer* tracer = Tracer::active();
    begin_call(op, arguments, tracer);
    if (const Autocast* policy = Autocast::active()) [[unlikely]] {
      policy->cast_operands(op, arguments);
    }
    return call(op, arguments, tracer);
  } catch (Error& error) {
    error.name_operator(op.name);
    throw;
  }
}

TensorList dispatch_in_place(const Operator& op, Arguments arguments) {
  try {
    TensorList given;
    for (const Target target : op.targets) given.push_back(as<Tensor>(arguments[target.argument]));
    Tracer* tracer = Tracer::active();
    begin_call(op, arguments, tracer);
    TensorList outputs = call_in_place(op, arguments, tracer);
    for (size_t t = 0; t < given.size(); ++t) {
      if (given[t].defined()) outputs[op.targets[t].output] = std::move(given[t]);
    }
    return outputs;
  } catch (Error& error) {
    error.name_operator(op.twin);
    throw;
  }
}

Tensor dispatch_one(const Operator& op, Arguments arguments) { return std::move(dispatch(op, arguments).front()); }

Tensor dispatch_in_place_one(const Operator& op, Arguments arguments) {
  return std::move(dispatch_in_place(op, arguments).front());
}

void set_observer(Observer next) {
  observing_threads += (next ? 1 : 0) - (observer ? 1 : 0);
  observer = std::move(next);
}

std::map<std::string, int64_t> count_operators(bool enable) {
  counting.store(enable, std::memory_order_relaxed);
  return std::exchange(call_counts, {});
}

}  // namespace sampan::ops
