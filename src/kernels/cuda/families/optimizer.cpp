#include "kernels/cuda/device/optimizer.cuh"

#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/operands.h"

namespace sampan::cuda {
namespace {

device::Updated updated(const Tensor& before, const Tensor& after) { return {address(before), address(after)}; }

int64_t blocks_to_step(const Tensor& param) {
  return blocks_for(divide_up(param.numel(), pack_width(compute_dtype(param.dtype()))));
}

bool momentum(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
              const Tensor& velocity, double mu, bool nesterov, double l2, double grad_scale) {
  if (!are_on_card({param, grad, velocity})) return false;
  const DType state = (velocity.defined() ? velocity : param).dtype();
  launch(call.device, "optimizer.cuh", instance("momentum", {param.dtype(), grad.dtype(), state}),
         blocks_to_step(param),
         device::MomentumCall{param.numel(), grad.bytes(), updated(param, call.outputs[0]),
                              updated(velocity, call.outputs.back()), number(learning_rate), mu, l2, grad_scale,
                              nesterov});
  return true;
}

bool sgd(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate, double l2) {
  return momentum(call, param, grad, learning_rate, {}, 0, false, l2, 1);
}

bool amsgrad(const KernelCall& call, const Tensor& param, const Tensor& grad, const Tensor& learning_rate,
             const Tensor& moment1, const Tensor& moment2, const Tensor& moment2_max, const Tensor& beta1_pow,
             const Tensor& beta2_pow, double beta1, double beta2, double epsilon, double l2, double decay) {
  const TensorList& outputs = call.outputs;
  if (!are_on_card({param, grad}) || !are_on_card_as(moment1.dtype(), {moment1, moment2, moment2_max})) return false;
  device::AdamCall step{param.numel(),
                        grad.bytes(),
                        updated(param, outputs[0]),
                        updated(moment1, outputs[1]),
                        updated(moment2, outputs[2]),
                        updated(moment2_max, outputs[3]),
                        number(learning_rate),
                        {number(beta1_pow), number(beta2_pow)},
                        {},
                        beta1,
                        beta2,
                        epsilon,
                        l2,
                        decay};
  const std::string function = instance("adam", {param.dtype(), grad.dtype(), moment1.dtype()});
  if (const int64_t blocks = blocks_to_step(param); blocks > 1) {
    launch(call.device, "optimizer.cuh", function, blocks, step);
    step.size = 0;
  }
  step.new_powers[0] = array(outputs[outputs.size() - 2]);
  step.new_powers[1] = array(outputs.back());
  launch(call.device, "optimizer.cuh", function, 1, step);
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
}

}  // namespace sampan::cuda
