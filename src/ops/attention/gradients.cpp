#include "ops/attention/gradients.h"

#include <limits>

#include "ops/softmax/gradients.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/attention.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/shape.h"
#include "sampan/ops/softmax.h"

namespace sampan::ops {

TensorList attention_gradients(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                               const Tensor& scale, bool causal, const Tensor& out_grad, bool of_mask) {
  if (!grad_enabled() && !of_mask) return attention_grad(query, key, value, mask, scale, causal, out_grad);
  const auto swap_heads = [](const Tensor& x) { return transpose(x, {0, 2, 1, 3}); };
  const Tensor queries = swap_heads(query * scale);
  const Tensor keys = swap_heads(key);
  const Tensor grad = swap_heads(out_grad);
  Tensor scores = matmul(queries, keys, false, true);
  if (mask.defined()) scores = scores + mask;
  if (causal) {
    const Tensor hidden = Tensor::number(-std::numeric_limits<double>::infinity());
    scores = scores + triu(full({query.dim(1), key.dim(1)}, hidden, scores.dtype()), 1);
  }
  const Tensor weights = softmax(scores, -1);
  const Tensor scores_grad = softmax_gradient(weights, matmul(grad, swap_heads(value), false, true), -1);
  return {swap_heads(matmul(scores_grad, keys) * scale), swap_heads(matmul(scores_grad, queries, true, false)),
          swap_heads(matmul(weights, grad, true, false)), scores_grad};
}

}  // namespace sampan::ops
