#include "ops/operands.h"
#include "ops/optimizer/rules.h"

namespace sampan::ops {
namespace {

TensorMeta like_param(const char* name, const Tensor& operand, const Tensor& param) {
  check(may_equal(operand.shape(), param.shape()) && working_dtype(operand) == working_dtype(param),
        "{} is {}, which does not go with a parameter that is {}.", name, operand.meta(), param.meta());
  return {operand.shape(), operand.dtype()};
}

TensorMeta power_of_beta(const char* name, const Tensor& power, const Tensor& param) {
  check(may_be_one_element(power) && working_dtype(power) == working_dtype(param),
        "{} must be one number of dtype {}, but is {}.", name, working_dtype(param), power.meta());
  return {power.shape(), power.dtype()};
}

TensorMeta stepped(const Tensor& param, const Tensor& grad, const Tensor& learning_rate) {
  like_param("the gradient", grad, param);
  check_real_number("the learning rate", learning_rate);
  return {param.shape(), param.dtype()};
}

}  // namespace

TensorMeta infer_sgd(const Tensor& param, const Tensor& grad, const Tensor& learning_rate, double l2) {
  return stepped(param, grad, learning_rate);
}

MetaList infer_momentum(const Tensor& param, const Tensor& grad, const Tensor& learning_rate, const Tensor& velocity,
                        double mu, bool nesterov, double l2, double grad_scale) {
  return {stepped(param, grad, learning_rate), like_param("velocity", velocity, param)};
}

MetaList infer_adam(const Tensor& param, const Tensor& grad, const Tensor& learning_rate, const Tensor& moment1,
                    const Tensor& moment2, const Tensor& beta1_pow, const Tensor& beta2_pow, double beta1, double beta2,
                    double epsilon, double l2, double decay) {
  return {stepped(param, grad, learning_rate), like_param("moment1", moment1, param),
          like_param("moment2", moment2, param), power_of_beta("beta1_pow", beta1_pow, param),
          power_of_beta("beta2_pow", beta2_pow, param)};
}

MetaList infer_amsgrad(const Tensor& param, const Tensor& grad, const Tensor& learning_rate, const Tensor& moment1,
                       const Tensor& moment2, const Tensor& moment2_max, const Tensor& beta1_pow,
                       const Tensor& beta2_pow, double beta1, double beta2, double epsilon, double l2, double decay) {
  MetaList metas =
      infer_adam(param, grad, learning_rate, moment1, moment2, beta1_pow, beta2_pow, beta1, beta2, epsilon, l2, decay);
  metas.insert(metas.begin() + 3, like_param("moment2_max", moment2_max, param));
  return metas;
}

TensorMeta infer_squared_l2_norm(const Tensor& x) { return {{}, working_dtype(x)}; }

}  // namespace sampan::ops
