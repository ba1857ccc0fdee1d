#include "ops/attention/rules.h"
#include "ops/operands.h"

namespace sampan::ops {

TensorMeta infer_attention(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                           const Tensor& scale, bool causal) {
  const bool fits = query.rank() == 4 && key.rank() == 4 && value.rank() == 4 &&
                    may_equal(key.shape(), Shape{query.dim(0), key.dim(1), query.dim(2), query.dim(3)}) &&
                    may_equal(value.shape(), Shape{query.dim(0), key.dim(1), query.dim(2), value.dim(3)});
  check(fits && key.dtype() == query.dtype() && value.dtype() == query.dtype(),
        "query, key and value must be [batch, positions, heads, features] of one dtype, with a value for each key and "
        "as many features in keys as in queries, but are {}, {} and {}.",
        query.meta(), key.meta(), value.meta());
  check(scale.rank() == 0, "scale must be one number, but has shape {}.", scale.shape());
  if (mask.defined()) {
    const Shape scores{query.dim(0), query.dim(2), query.dim(1), key.dim(1)};
    check(may_broadcast_to(mask.shape(), scores) && mask.dtype() == query.dtype(),
          "the mask is {}, and does not broadcast to the scores, which are {}.", mask.meta(),
          TensorMeta{scores, query.dtype()});
  }
  return {{query.dim(0), query.dim(1), query.dim(2), value.dim(3)}, query.dtype()};
}

MetaList infer_attention_grad(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
                              const Tensor& scale, bool causal, const Tensor& result_grad) {
  const TensorMeta result = infer_attention(query, key, value, mask, scale, causal);
  check_operand("result_grad", result_grad, result.shape, result.dtype);
  return {query.meta(), key.meta(), value.meta()};
}

}  // namespace sampan::ops
