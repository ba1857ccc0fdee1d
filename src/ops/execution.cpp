#include "sampan/ops/execution.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/transfer.h"
#include "ops/kernel_watch.h"
#include "ops/on_gpu.h"

namespace sampan::ops {
namespace {

// Elements in and out, from which a kernel takes long enough to be worth letting other threads in.
constexpr int64_t kLongKernel = int64_t{1} << 16;

LongWork::Hooks long_work_hooks;
thread_local bool in_long_work = false;

void check_dtype(const Operator& op, std::span<const Argument> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::span<const Tensor> tensors = tensors_in(arguments[i]);
    if (tensors.empty() || (op.promoted != 0 && !contains(op.promoted, i))) continue;
    const DType dtype = tensors.front().dtype();
    if (contains(op.dtypes, static_cast<size_t>(dtype))) return;
    std::vector<DType> allowed;
    for (int candidate = 0; candidate < kDTypeCount; ++candidate) {
      if (contains(op.dtypes, candidate)) allowed.push_back(static_cast<DType>(candidate));
    }
    fail(ErrorKind::not_found, "{} has dtype {}, but must be one of {}.", op.parameters[i].name, dtype, allowed);
  }
}

DType kernel_dtype(const Operator& op, const Tensor& tensor) {
  return op.widen && is_half(tensor.dtype()) ? DType::float32 : tensor.dtype();
}

bool suits_kernel(const Operator& op, const Tensor& tensor) {
  return (op.strided || tensor.is_contiguous()) && kernel_dtype(op, tensor) == tensor.dtype();
}

[[gnu::noinline]] void run_on_copies(const Operator& op, Operator::Kernel kernel, const Context& context,
                                     std::span<const Argument> arguments, TensorList& outputs) {
  std::vector<Argument> copies(arguments.begin(), arguments.end());
  for (Argument& argument : copies) {
    for (Tensor& tensor : tensors_in(argument)) {
      if (!suits_kernel(op, tensor)) tensor = cpu::contiguous_as(context, tensor, kernel_dtype(op, tensor));
    }
  }
  if (op.data_dependent) return kernel(context, copies.data(), outputs);
  TensorList results = outputs;
  for (Tensor& result : results) {
    if (!suits_kernel(op, result)) result = Tensor::empty(result.shape(), kernel_dtype(op, result), result.device());
  }
  kernel(context, copies.data(), results);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!results[i].is(outputs[i])) cpu::copy(context, results[i], outputs[i]);
  }
}

Tensor evaluate_view(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorMeta meta) {
  const auto& parent = as<Tensor>(arguments[0]);
  if (std::optional<Layout> layout = op.view(arguments.data(), meta.shape)) {
    return Tensor::from_storage(std::move(meta), parent.storage(), std::move(*layout));
  }
  check(!parent.is_contiguous() || parent.layout().offset != 0, ErrorKind::precondition,
        "a new tensor has no such view.");
  std::vector<Argument> copies(arguments.begin(), arguments.end());
  const Tensor fresh = Tensor::empty(parent.shape(), parent.dtype(), context.device);
  copy_anywhere(context, parent, fresh);
  copies[0] = fresh;
  return evaluate_view(op, context, copies, std::move(meta));
}

}  // namespace

MetaList infer_outputs(const Operator& op, std::span<const Argument> arguments) {
  for (size_t i = 0; i < arguments.size() && !op.lists; ++i) {
    for (const Tensor& tensor : tensors_in(arguments[i])) {
      check(!tensor.is_list(), ErrorKind::type, "{} must be a Tensor, but is a {}.", op.parameters[i].name,
            tensor.meta());
    }
  }
  check_dtype(op, arguments);
  MetaList metas;
  op.infer(arguments.data(), metas);
  if (op.weak) return metas;
  bool weak = op.elementwise;
  for (size_t i = 0; weak && i < arguments.size(); ++i) {
    for (const Tensor& tensor : tensors_in(arguments[i])) weak = weak && tensor.is_weak();
  }
  for (TensorMeta& meta : metas) meta.weak = weak;
  return metas;
}

void run_kernel(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorList& outputs) {
  if (is_gpu(context.device)) [[unlikely]] {
    const auto run = [&] { run_on_gpu(op, context, arguments, outputs); };
    return kernels_are_watched() ? run_watched(op, context, arguments, outputs, run) : run();
  }
  const Operator::Kernel kernel = op.cpu_kernel;
  int64_t elements = 0;
  bool suits = true;
  const auto inspect = [&](const Tensor& tensor) {
    elements += std::min(tensor.numel(), kLongKernel);
    suits = suits && suits_kernel(op, tensor);
  };
  for (const Tensor& output : outputs) inspect(output);
  if (elements == 0 && !op.data_dependent && !op.has_effects) return;
  for (const Argument& argument : arguments) {
    for (const Tensor& tensor : tensors_in(argument)) inspect(tensor);
  }
  const LongWork work(elements >= kLongKernel);
  const auto run = [&] {
    suits ? kernel(context, arguments.data(), outputs) : run_on_copies(op, kernel, context, arguments, outputs);
  };
  if (kernels_are_watched()) [[unlikely]] {
    run_watched(op, context, arguments, outputs, run);
  } else {
    run();
  }
}

void run_on_cpu(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorList& outputs) {
  run_on_copies(op, op.cpu_kernel, context, arguments, outputs);
}

TensorList evaluate(const Operator& op, const Context& context, std::span<const Argument> arguments, MetaList&& metas) {
  TensorList outputs;
  if (op.view != nullptr) {
    outputs.push_back(evaluate_view(op, context, arguments, std::move(metas.front())));
    return outputs;
  }
  if (!op.data_dependent) {
    for (TensorMeta& meta : metas) outputs.push_back(Tensor::empty(std::move(meta), context.device));
  }
  run_kernel(op, context, arguments, outputs);
  // A list's kernel does not know what type its elements have together.
  if (op.lists && metas.front().list_depth != 0) outputs.front().impl().meta = std::move(metas.front());
  return outputs;
}

void LongWork::set_hooks(Hooks hooks) { long_work_hooks = hooks; }

LongWork::Pause::Pause() : was_working_(std::exchange(in_long_work, false)) {}
LongWork::Pause::~Pause() { in_long_work = was_working_; }

LongWork::LongWork(bool is_long) : outermost_(is_long && long_work_hooks.begin != nullptr && !in_long_work) {
  if (!outermost_) return;
  in_long_work = true;
  token_ = long_work_hooks.begin();
}

LongWork::~LongWork() {
  if (!outermost_) return;
  long_work_hooks.end(token_);
  in_long_work = false;
}

}  // namespace sampan::ops
