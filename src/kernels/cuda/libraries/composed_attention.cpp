// Attention as products and a softmax, a band of queries at a time, so that the weights are never all in memory.

#include <limits>

#include "kernels/cuda/libraries/kernels.h"
#include "kernels/cuda/libraries/products.h"
#include "kernels/transfer.h"
#include "sampan/core/windows.h"

namespace sampan::cuda {
namespace {

constexpr int64_t kMostBandWeights = int64_t{1} << 25;
// With fewer, the products would be bound by reading the keys.
constexpr int64_t kLeastBandRows = 32;

// [batch, heads, positions, features]
Tensor by_head(const Tensor& x) { return permuted(x, {0, 2, 1, 3}); }

// With heads that are evenly spaced, which products would otherwise arrange anew for each band.
Tensor gathered(const Tensor& x) { return x.size(0) == 1 || x.size(2) == 1 ? by_head(x) : copy_of(by_head(x)); }

Tensor product(const Tensor& x, const Tensor& y, double factor = 1) {
  Tensor out = Tensor::empty({x.dim(0), x.dim(1), x.dim(2), y.dim(3)}, x.dtype(), x.device());
  if (out.numel() > 0) multiply(x, y, out, factor);
  return out;
}

struct Heads {
  Heads(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask, const Tensor& scale,
        bool causal)
      : query(gathered(query)),
        key(gathered(key)),
        value(gathered(value)),
        mask(mask),
        scale(scale.as_double()),
        causal(causal) {}

  // Calls body(first, rows).
  void for_each_band(FunctionRef<void(int64_t, int64_t)> body) const {
    const int64_t most = std::max(kLeastBandRows, kMostBandWeights / (query.size(0) * query.size(1) * key.size(2)));
    for (int64_t first = 0; first < query.size(2); first += most) body(first, std::min(most, query.size(2) - first));
  }

  Tensor weights(int64_t first, int64_t rows) const {
    Tensor scores = product(narrowed(query, 2, first, rows), transposed(key), scale);
    if (mask.defined()) {
      const bool has_rows = mask.rank() >= 2 && mask.size(-2) != 1;
      run_into(scores, "add", {scores, has_rows ? narrowed(mask, mask.rank() - 2, first, rows) : mask});
    }
    if (causal) {
      const Tensor hidden = Tensor::empty({rows, key.dim(2)}, key.dtype(), key.device());
      copy_anywhere(Tensor::number(-std::numeric_limits<double>::infinity()), hidden);
      run_into(hidden, "triu", {hidden, Dim(first + 1)});
      run_into(scores, "add", {scores, hidden});
    }
    Tensor result = Tensor::empty(scores.shape(), scores.dtype(), scores.device());
    run_into(result, "softmax", {scores, int64_t{3}});
    return result;
  }

  Tensor query;
  Tensor key;
  Tensor value;
  Tensor mask;
  double scale;
  bool causal;
};

// A half precision is declined, to be asked for again as float32: its scores would be too coarse.
bool suits(const Tensor& query, const Tensor& key, const Tensor& value) {
  return !is_half(query.dtype()) && std::max({query.size(3), key.size(1), value.size(3)}) <= INT32_MAX;
}

bool attention(const KernelCall& call, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
               const Tensor& scale, bool causal) {
  if (!suits(query, key, value)) return false;
  if (key.size(1) == 0) return fill_zero(call.outputs[0]);
  const Heads heads(query, key, value, mask, scale, causal);
  heads.for_each_band([&](int64_t first, int64_t rows) {
    copy_anywhere(product(heads.weights(first, rows), heads.value), narrowed(by_head(call.outputs[0]), 2, first, rows));
  });
  return true;
}

bool attention_grad(const KernelCall& call, const Tensor& query, const Tensor& key, const Tensor& value,
                    const Tensor& mask, const Tensor& scale, bool causal, const Tensor& result_grad) {
  if (!suits(query, key, value)) return false;
  if (key.size(1) == 0 || result_grad.numel() == 0)
    return std::all_of(call.outputs.begin(), call.outputs.end(), fill_zero);
  const Heads heads(query, key, value, mask, scale, causal);
  const Tensor given = gathered(result_grad);
  Tensor key_grad;
  Tensor value_grad;
  const auto add_to = [](Tensor& sum, const Tensor& term) {
    if (sum.defined() && sum.numel() > 0) return run_into(sum, "add", {sum, term});
    sum = term;
  };
  heads.for_each_band([&](int64_t first, int64_t rows) {
    const Tensor weights = heads.weights(first, rows);
    const Tensor band = narrowed(given, 2, first, rows);
    add_to(value_grad, product(transposed(weights), band));
    const Tensor scores_grad = Tensor::empty(weights.shape(), weights.dtype(), call.device);
    run_into(scores_grad, "softmax_grad", {weights, product(band, transposed(heads.value)), int64_t{3}});
    add_to(key_grad, product(transposed(scores_grad), narrowed(heads.query, 2, first, rows), heads.scale));
    copy_anywhere(product(scores_grad, heads.key, heads.scale), narrowed(by_head(call.outputs[0]), 2, first, rows));
  });
  copy_anywhere(by_head(key_grad), call.outputs[1]);
  copy_anywhere(by_head(value_grad), call.outputs[2]);
  return true;
}

}  // namespace

void add_composed_attention_kernels() {
  add_kernel("attention", typed<attention>);
  add_kernel("attention_grad", typed<attention_grad>);
}

}  // namespace sampan::cuda
