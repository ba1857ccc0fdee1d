#include "ops/on_gpu.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>
#include <unordered_map>

#include "kernels/transfer.h"
#include "sampan/core/gpu.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/registry.h"

namespace sampan::ops {
namespace {

struct Role {
  bool creates = false;
  bool is_host_only = false;      // its result is a size, a key or a number
  bool takes_any_device = false;  // its one kernel only moves tensors about
  int copied = -1;                // the argument that its result is a copy of
};

const std::unordered_map<std::string_view, Role>& named_roles() {
  static const auto* const roles = new std::unordered_map<std::string_view, Role>{
      {"full", {.creates = true, .copied = 1}},
      {"constant", {.copied = 0}},
      {"assign", {.copied = 0}},
      {"cast", {.copied = 0}},
      {"expand", {.copied = 0}},
      {"item", {.copied = 0}},
      {"overwrite", {.copied = 1}},
      {"set_value", {.copied = 1}},
      {"progression", {.creates = true}},
      {"linspace", {.creates = true}},
      {"uniform", {.creates = true}},
      {"gaussian", {.creates = true}},
      {"randint", {.creates = true}},
      {"randperm", {.creates = true}},
      {"list_read_or_zeros", {.creates = true, .takes_any_device = true}},
      {"dim_size", {.takes_any_device = true}},
      {"cast_together", {.takes_any_device = true}},
      {"to_device", {.takes_any_device = true}},
      {"random_key", {.is_host_only = true}},
      {"from_dims", {.is_host_only = true}},
      {"arange_length", {.is_host_only = true}},
  };
  return *roles;
}

Role role_of(const Operator& op) {
  const auto found = named_roles().find(op.name);
  return found != named_roles().end() ? found->second : Role{.takes_any_device = op.lists || op.has_effects};
}

// Of two cards the current one gives way, since what lies there may only have been made there by default.
void prefer(Device& chosen, Device other) {
  if (is_gpu(other) && other != chosen && (!is_gpu(chosen) || chosen == current_device())) chosen = other;
}

struct Fallbacks {
  std::mutex mutex;
  std::set<std::string_view> warned;
  std::map<std::string, int64_t> counts;
  void (*warn)(const std::string&) = [](const std::string& text) { std::fputs((text + "\n").c_str(), stderr); };
};

thread_local int64_t thread_fallbacks = 0;

Fallbacks& fallbacks() {
  static auto* const only = new Fallbacks;
  return *only;
}

void note_fallback(const Operator& op, std::span<const Argument> arguments) {
  ++thread_fallbacks;
  {
    const std::lock_guard lock(fallbacks().mutex);
    ++fallbacks().counts[std::string(op.name)];
    if (!fallbacks().warned.insert(op.name).second) return;
  }
  std::vector<TensorMeta> operands;
  for (const Argument& argument : arguments) {
    for (const Tensor& tensor : tensors_in(argument)) operands.push_back(tensor.meta());
  }
  fallbacks().warn(format_text("{} has no GPU kernel{}, so it is computed on the CPU, which is slow.", op.name,
                               gpu::has_kernel(op.name) ? format_text(" for this call on {}", operands) : ""));
}

// The arguments with each operand replaced by what `change` gives. They are copied only if one differs.
class Operands {
 public:
  Operands(const Operator& op, std::span<const Argument> given, FunctionRef<Tensor(size_t, const Tensor&)> change)
      : given_(given) {
    for (size_t i = 0; i < given.size(); ++i) {
      if (op.parameters[i].type == ir::ParameterType::data) continue;
      const std::span<const Tensor> tensors = tensors_in(given[i]);
      for (size_t k = 0; k < tensors.size(); ++k) {
        Tensor changed = change(i, tensors[k]);
        if (changed.is(tensors[k])) continue;
        if (copies_.empty()) copies_.assign(given.begin(), given.end());
        tensors_in(copies_[i])[k] = std::move(changed);
      }
    }
  }

  bool differ() const { return !copies_.empty(); }
  std::span<const Argument> get() const { return differ() ? std::span<const Argument>(copies_) : given_; }

 private:
  std::span<const Argument> given_;
  std::vector<Argument> copies_;
};

Operands gathered(const Operator& op, std::span<const Argument> arguments, Device device) {
  return {op, arguments, [&](size_t position, const Tensor& tensor) {
            if (!is_gpu(tensor.device()) && stays_on_host(op, position, tensor)) return tensor;
            return op.strided ? on_device(tensor, device) : contiguous_on(tensor, tensor.dtype(), device);
          }};
}

bool run_widened(const Operator& op, Device device, std::span<const Argument> arguments, TensorList& outputs) {
  if (!op.widen || op.data_dependent) return false;
  const Operands wide(op, arguments, [](size_t, const Tensor& tensor) {
    return is_half(tensor.dtype()) ? contiguous_on(tensor, DType::float32, tensor.device()) : tensor;
  });
  if (!wide.differ()) return false;
  TensorList results = outputs;
  for (Tensor& result : results) {
    if (is_half(result.dtype())) result = Tensor::empty(result.shape(), DType::float32, device);
  }
  if (!gpu::run_kernel({op.name, device, wide.get(), results})) return false;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!results[i].is(outputs[i])) copy_anywhere(results[i], outputs[i]);
  }
  return true;
}

bool run_own_kernel(const Operator& op, Device device, std::span<const Argument> arguments, TensorList& outputs) {
  if (!gpu::has_kernel(op.name)) return false;
  const Operands operands = gathered(op, arguments, device);
  return gpu::run_kernel({op.name, device, operands.get(), outputs}) ||
         run_widened(op, device, operands.get(), outputs);
}

void run_through_cpu(const Operator& op, const Context& context, std::span<const Argument> arguments,
                     TensorList& outputs) {
  const LongWork waiting;
  const Operands operands(op, arguments, [](size_t, const Tensor& tensor) { return on_host(tensor); });
  TensorList results;
  for (const Tensor& output : outputs) results.push_back(Tensor::empty(output.meta()));
  run_on_cpu(op, {{}, context.threads}, operands.get(), results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (op.data_dependent) {
      outputs.push_back(results[i].is_weak() ? results[i] : on_device(results[i], context.device));
    } else {
      copy_anywhere(results[i], outputs[i]);
    }
  }
}

}  // namespace

Device detail::choose_device(const Operator& op, std::span<const Argument> arguments) {
  Device chosen;
  for (const Argument& argument : arguments) {
    for (const Tensor& tensor : tensors_in(argument)) prefer(chosen, tensor.device());
  }
  if (is_gpu(chosen)) return chosen;
  // A graph's constant is kept on the host; a single number can stay there.
  const bool creates = op.name == "constant" ? as<Tensor>(arguments[0]).rank() > 0 : role_of(op).creates;
  return creates ? current_device() : chosen;
}

Device device_for(const TensorList& arguments) {
  if (!gpu_in_use()) return {};
  Device chosen;
  for (const Tensor& tensor : arguments) prefer(chosen, tensor.device());
  const auto has_place = [](const Tensor& tensor) { return !tensor.is_weak() && !tensor.is_list(); };
  return std::ranges::any_of(arguments, has_place) ? chosen : current_device();
}

bool stays_on_host(const Operator& op, size_t position, const Tensor& operand) {
  if (operand.is_weak()) return true;
  if (operand.rank() == 0) return op.elementwise || op.name == "fused" || role_of(op).copied >= 0;
  return op.parameters[position].name == "key" && operand.dtype() == DType::int64 && operand.is_contiguous();
}

void run_on_gpu(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorList& outputs) {
  const bool has_work = std::ranges::any_of(outputs, [](const Tensor& output) { return output.numel() > 0; });
  if (!has_work && !op.data_dependent && !op.has_effects) return;
  const Role role = role_of(op);
  if (role.copied >= 0) return copy_anywhere(as<Tensor>(arguments[role.copied]), outputs.front());
  if (role.takes_any_device) return op.cpu_kernel(context, arguments.data(), outputs);
  if (!role.is_host_only) {
    if (run_own_kernel(op, context.device, arguments, outputs)) return;
    gpu::refuse_capture();
    note_fallback(op, arguments);
  }
  run_through_cpu(op, context, arguments, outputs);
}

void set_fallback_warning(void (*warn)(const std::string&)) { fallbacks().warn = warn; }

std::map<std::string, int64_t> take_fallback_counts() {
  const std::lock_guard lock(fallbacks().mutex);
  return std::exchange(fallbacks().counts, {});
}

int64_t fallbacks_of_thread() { return thread_fallbacks; }

std::vector<std::string_view> operators_without_gpu_kernel() {
  std::vector<std::string_view> names;
  for (const Operator* op : all_operators()) {
    const Role role = role_of(*op);
    const bool needs_none = op->composite != nullptr || op->view != nullptr || role.copied >= 0 ||
                            role.takes_any_device || role.is_host_only;
    if (!needs_none && !gpu::has_kernel(op->name)) names.push_back(op->name);
  }
  return names;
}

}  // namespace sampan::ops
