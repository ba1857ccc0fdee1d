#include "ops/activation/gradients.h"

#include "sampan/ops/activation.h"
#include "sampan/ops/arithmetic.h"

namespace sampan::ops {
namespace {

constexpr double kNormalPeak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

}  // namespace

Tensor elu_gradient(const Tensor& grad, const Tensor& x, double alpha, double input_scale, double output_scale) {
  const Tensor positive = x > 0;
  // Masking the argument keeps an overflow on the unused side out of higher orders.
  const Tensor decay = exp(except_where(positive, x) * input_scale) * (alpha * input_scale * output_scale);
  return grad * where(positive, Tensor::number(output_scale), decay);
}

Tensor mish_slope(const Tensor& x) {
  const Tensor gate = tanh(softplus(x, 1, 40));
  return gate + tanh_grad(x * sigmoid(x), gate);
}

Tensor silu_curvature(const Tensor& x) {
  const Tensor gate = sigmoid(x);
  return sigmoid_grad(2 + x * (1 - 2 * gate), gate);
}

Tensor gelu_curvature(const Tensor& x) { return (2 - square(x)) * exp(square(x) * -0.5) * kNormalPeak; }

// The function is x sigmoid(v), with v = linear x + cubic x^3.
Tensor gelu_tanh_curvature(const Tensor& x) {
  constexpr double kLinear = 4 * kNormalPeak;
  constexpr double kCubic = 0.044715 * kLinear;
  const Tensor gate = sigmoid(x * (kLinear + kCubic * square(x)));
  const Tensor rate = kLinear + 3 * kCubic * square(x);
  return sigmoid_grad(2 * rate + x * (square(rate) * (1 - 2 * gate) + 6 * kCubic * x), gate);
}

}  // namespace sampan::ops
