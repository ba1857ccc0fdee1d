#include "ops/softmax/gradients.h"

#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/softmax.h"

namespace sampan::ops {

Tensor softmax_gradient(const Tensor& y, const Tensor& y_grad, int64_t axis) {
  if (!grad_enabled()) return softmax_grad(y, y_grad, axis);
  return y * (y_grad - sum(y * y_grad, {axis}, true));
}

Tensor log_softmax_gradient(const Tensor& y, const Tensor& y_grad, int64_t axis) {
  if (!grad_enabled()) return log_softmax_grad(y, y_grad, axis);
  return y_grad - exp(y) * sum(y_grad, {axis}, true);
}

Tensor cross_entropy_gradient(const Tensor& probabilities, const Tensor& loss_grad, const Tensor& probabilities_grad,
                              const Tensor& label, const Tensor& weight, int64_t axis, int64_t ignore_index,
                              const std::string& reduction) {
  if (!loss_grad.defined()) return softmax_gradient(probabilities, probabilities_grad, axis);
  Tensor gradient;
  if (grad_enabled()) {
    const Tensor picked = nll_loss_grad(loss_grad, label, weight, probabilities.shape(), axis, ignore_index, reduction);
    gradient = picked - probabilities * sum(picked, {axis}, true);
  } else {
    gradient = cross_entropy_grad(probabilities, loss_grad, label, weight, axis, ignore_index, reduction);
  }
  return probabilities_grad.defined() ? gradient + softmax_gradient(probabilities, probabilities_grad, axis) : gradient;
}

Tensor binary_cross_entropy_gradient(const Tensor& x, const Tensor& label, const Tensor& loss_grad) {
  // float16 cannot hold the bound on the denominator.
  const Tensor p = is_half(x.dtype()) ? cast(x, DType::float32) : x;
  return loss_grad * (p - label) / maximum(p * (1.0 - p), Tensor::number(1e-12));
}

}  // namespace sampan::ops
