#include "kernels/cuda/device/optimizer.cuh"

#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/operands.h"

namespace sampan::cuda {
namespace {

device::Updated updated(const Tensor& before, const Tensor& after) { return {address(before), address(after)}; }

// A learning rate is read where it is.
struct Rate {
  Tensor on_card;
  double on_host = 0;

  explicit Rate(const Tensor& rate) {
    if (is_gpu(rate.device())) {
      on_card = is_floating(rate.dtype()) ? rate : contiguous_as(rate, DType::float64);
    } else {
      on_host = rate.as_double();
    }
  }
};

int64_t blocks_to_step(const Tensor& param) {
  return blocks_for(divide_up(param.numel(), pack_width(compute_dtype(param.dtype()))));
}

bool momentum(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
              const Tensor& velocity, double mu, bool nesterov, double l2, double grad_scale) {
  if (!are_on_card({param, grad, velocity})) return false;
  const Rate rate(learning_rate);
  const DType state = (velocity.defined() ? velocity : param).dtype();
  launch(call.device, {"optimizer.cuh", instance("momentum", {param.dtype(), grad.dtype(), state})},
         blocks_to_step(param),
         device::MomentumCall{param.numel(),
                              grad.bytes(),
                              updated(param, call.outputs[0]),
                              updated(velocity, call.outputs.back()),
                              array(rate.on_card),
                              {rate.on_host, mu, l2, grad_scale, nesterov}});
  return true;
}

bool sgd(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate, double l2) {
  return momentum(call, param, grad, learning_rate, {}, 0, false, l2, 1);
}

using device::AdamCall;
static_assert(sizeof(AdamCall) <= 4096);

// `before` has the parameter, its gradient, the three moments and the two powers; `after` their new values.
void add_parameter(AdamCall& step, const Tensor* before, const Tensor* after) {
  const auto pair = [&](int i) { return updated(before[i], after[i]); };
  step.parameters[step.count++] = {step.pieces, before[0].numel(), before[1].bytes(), pair(0),
                                   pair(2),     pair(3),           pair(4),           {pair(5), pair(6)}};
  step.pieces += blocks_to_step(before[0]);
}

void launch_adam(Device device, std::initializer_list<DType> dtypes, AdamCall& step) {
  const std::string function = instance("adam", dtypes);
  if (step.pieces > 1) {
    launch(device, {"optimizer.cuh", function}, step.pieces, step);
    step.pieces = 0;
  }
  step.advances_powers = true;
  launch(device, {"optimizer.cuh", function}, 1, step);
}

bool amsgrad(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
             const Tensor& moment1, const Tensor& moment2, const Tensor& moment2_max, const Tensor& beta1_pow,
             const Tensor& beta2_pow, double beta1, double beta2, double epsilon, double l2, double decay) {
  if (!are_on_card({param, grad}) || !are_on_card_as(moment1.dtype(), {moment1, moment2, moment2_max}) ||
      !are_on_card_as(compute_dtype(param.dtype()), {beta1_pow, beta2_pow})) {
    return false;
  }
  const TensorList& outputs = call.outputs;
  const Tensor before[] = {param, grad, moment1, moment2, moment2_max, beta1_pow, beta2_pow};
  const Tensor after[] = {outputs[0],    {}, outputs[1], outputs[2], outputs[3], outputs[outputs.size() - 2],
                          outputs.back()};
  const Rate rate(learning_rate);
  AdamCall step{0, 0, false, array(rate.on_card), {rate.on_host, beta1, beta2, epsilon, l2, decay}};
  add_parameter(step, before, after);
  launch_adam(call.device, {param.dtype(), grad.dtype(), moment1.dtype()}, step);
  return true;
}

// No operator, but `cpu::adam_together` for a card. `tensors` has the members of each `cpu::AdamTensors` in turn.
bool adam_together(const KernelCall& call, const TensorList& tensors, double learning_rate, double beta1, double beta2,
                   double epsilon, double l2, double decay) {
  constexpr size_t kEach = 7;
  for (size_t done = 0; done < tensors.size();) {
    AdamCall step{0, 0, false, {}, {learning_rate, beta1, beta2, epsilon, l2, decay}};
    for (; done < tensors.size() && step.count < AdamCall::kRoom; done += kEach) {
      add_parameter(step, &tensors[done], &tensors[done]);
    }
    launch_adam(call.device, {DType::float32, DType::float32, DType::float32}, step);
  }
  return true;
}

bool adam(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
          const Tensor& moment1, const Tensor& moment2, const Tensor& beta1_pow, const Tensor& beta2_pow, double beta1,
          double beta2, double epsilon, double l2, double decay) {
  return amsgrad(call, param, grad, learning_rate, moment1, moment2, {}, beta1_pow, beta2_pow, beta1, beta2, epsilon,
                 l2, decay);
}

}  // namespace

void add_optimizer_kernels() {
  add_kernel("sgd", typed<sgd>);
  add_kernel("momentum", typed<momentum>);
  add_kernel("adam", typed<adam>);
  add_kernel("amsgrad", typed<amsgrad>);
  add_kernel("adam_together", typed<adam_together>);
}

}  // namespace sampan::cuda
