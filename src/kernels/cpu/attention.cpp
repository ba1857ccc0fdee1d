// Attention a band of queries at a time, so that its weights stay in the cache. The gradient computes them again.

#include "kernels/cpu/declared/attention.h"

#include <algorithm>
#include <limits>

#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/softmax_loops.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kBandBytes = 192 << 10;
// Keys and values are packed anew for each band, which fewer rows would not repay. More would skip less under a
// causal mask.
constexpr int64_t kLeastRows = 96;
constexpr int64_t kMostRows = 192;

template <class T>
class Heads {
 public:
  Heads(const Tensor& query, const Tensor& key, const Tensor& mask, const Tensor& scale, bool causal,
        const SoftmaxLoops<T>& loops)
      : count(query.size(0) * query.size(2)),
        queries(query.size(1)),
        keys(key.size(1)),
        band_rows(even_block(queries, std::clamp<int64_t>(kBandBytes / sizeof(T) / (keys + 1), kLeastRows, kMostRows))),
        query_(query),
        key_(key),
        mask_(mask),
        scale_(static_cast<T>(scale.as_double())),
        causal_(causal),
        loops_(loops) {}

  int threads(const Context& context) const {
    return threads_for(context, static_cast<double>(query_.numel() + 64 * count) * static_cast<double>(2 * keys));
  }

  // One head of [batch, positions, heads, features], from a position on.
  Matrix<const T> part(const Tensor& x, int64_t head, int64_t first = 0) const {
    return {start(x, head, first), x.stride(1), x.stride(3)};
  }

  // Where a product goes in one head of a contiguous tensor.
  Block<T> into(const Tensor& x, int64_t head, Range rows, int64_t depth, bool accumulate = false) const {
    return {rows.size(), x.size(3), depth, start(x, head, rows.begin), x.stride(1), {nullptr, nullptr, accumulate}};
  }

  Range band(int64_t first) const { return {first, std::min(first + band_rows, queries)}; }
  int64_t visible(Range rows) const { return causal_ ? std::min(keys, rows.end) : keys; }
  void scale(T* x, int64_t size) const { loops_.scale({size, 1, 0, 1}, x, &scale_, x); }

  // Gives the band's queries times the scale, and its weights as [rows, visible(rows)].
  void weigh(const Context& context, int64_t head, Range rows, T* scaled, T* weights) const {
    const int64_t width = query_.size(3);
    const int64_t columns = visible(rows);
    if (columns == 0) return;
    if (width > 0) {
      pack_rows(part(query_, head, rows.begin), rows.size(), width, scaled, width);
      scale(scaled, rows.size() * width);
    }
    if (mask_.defined()) copy_mask(head, rows, columns, weights);
    multiply_matrices<T>(context, {rows.size(), columns, width, weights, columns, {nullptr, nullptr, mask_.defined()}},
                         {scaled, width, 1}, transposed(part(key_, head)));
    for (int64_t i = 0; causal_ && i < rows.size() && rows.begin + i < columns; ++i) {
      std::fill(weights + i * columns + rows.begin + i + 1, weights + (i + 1) * columns,
                -std::numeric_limits<T>::infinity());
    }
    loops_.softmax({columns, 1, 0, rows.size()}, weights, weights, nullptr, nullptr);
  }

  const int64_t count;
  const int64_t queries;
  const int64_t keys;
  const int64_t band_rows;

 private:
  T* start(const Tensor& x, int64_t head, int64_t first) const {
    return x.data<T>() + head / x.size(2) * x.stride(0) + head % x.size(2) * x.stride(2) + first * x.stride(1);
  }

  void copy_mask(int64_t head, Range rows, int64_t columns, T* target) const {
    const auto stride = [&](int64_t back) {
      return back > mask_.rank() || mask_.size(-back) == 1 ? 0 : mask_.stride(-back);
    };
    const T* const source = mask_.data<T>() + head / query_.size(2) * stride(4) + head % query_.size(2) * stride(3);
    const int64_t step = stride(1);
    for (int64_t i = rows.begin; i < rows.end; ++i, target += columns) {
      const T* const row = source + i * stride(2);
      if (step == 1) std::copy_n(row, columns, target);
      for (int64_t j = 0; step != 1 && j < columns; ++j) target[j] = row[j * step];
    }
  }

  const Tensor& query_;
  const Tensor& key_;
  const Tensor& mask_;
  T scale_;
  bool causal_;
  const SoftmaxLoops<T>& loops_;
};

}  // namespace

void attention(const Context& context, const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& mask,
               const Tensor& scale, bool causal, const Tensor& out) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, query.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    const Heads<T> heads(query, key, mask, scale, causal, loops);
    const int64_t bands = divide_up(heads.queries, heads.band_rows);
    const int threads = static_cast<int>(std::min<int64_t>(heads.threads(context), heads.count * bands));
    const Context alone{context.device, 1};
    run_tasks(threads, [&](int task) {
      const Workspace<T> scaled(heads.band_rows * query.size(3));
      const Workspace<T> weights(heads.band_rows * heads.keys);
      const Range share = part_of(heads.count * bands, threads, task);
      for (int64_t item = share.begin; item < share.end; ++item) {
        const int64_t head = item / bands;
        const Range rows = heads.band(item % bands * heads.band_rows);
        const int64_t columns = heads.visible(rows);
        heads.weigh(alone, head, rows, scaled.data(), weights.data());
        multiply_matrices<T>(alone, heads.into(out, head, rows, columns), {weights.data(), columns, 1},
                             heads.part(value, head));
      }
    });
  });
}

void attention_grad(const Context& context, const Tensor& query, const Tensor& key, const Tensor& value,
                    const Tensor& mask, const Tensor& scale, bool causal, const Tensor& result_grad,
                    const Tensor& query_grad, const Tensor& key_grad, const Tensor& value_grad) {
  SAMPAN_WITH_LOOPS(SoftmaxLoops, query.dtype(), [&]<class T>(const SoftmaxLoops<T>& loops) {
    const Heads<T> heads(query, key, mask, scale, causal, loops);
    // Unless the first band sees all keys, it cannot simply overwrite their gradients.
    const bool clears = causal || heads.queries == 0;
    if (clears) {
      for (const Tensor& grad : {key_grad, value_grad}) std::fill_n(grad.data<T>(), grad.numel(), T{});
    }
    const int threads = static_cast<int>(std::min<int64_t>(heads.threads(context), heads.count));
    const Context within{context.device, threads == 1 ? context.threads : 1};
    run_tasks(threads, [&](int task) {
      const Workspace<T> scaled(heads.band_rows * query.size(3));
      const Workspace<T> weights(heads.band_rows * heads.keys);
      const Workspace<T> grads(heads.band_rows * heads.keys);
      const Range share = part_of(heads.count, threads, task);
      for (int64_t head = share.begin; head < share.end; ++head) {
        for (int64_t first = 0; first < heads.queries; first += heads.band_rows) {
          const Range rows = heads.band(first);
          const int64_t columns = heads.visible(rows);
          const Matrix<const T> given = heads.part(result_grad, head, first);
          const auto add_to = [&](const Tensor& grad, const T* factors, Matrix<const T> right) {
            multiply_matrices<T>(within, heads.into(grad, head, {0, columns}, rows.size(), clears || first > 0),
                                 {factors, 1, columns}, right);
          };
          heads.weigh(within, head, rows, scaled.data(), weights.data());
          add_to(value_grad, weights.data(), given);
          multiply_matrices<T>(within, {rows.size(), columns, value.size(3), grads.data(), columns, {}}, given,
                               transposed(heads.part(value, head)));
          if (columns > 0) loops.softmax_grad({columns, 1, 0, rows.size()}, weights.data(), grads.data(), grads.data());
          add_to(key_grad, grads.data(), {scaled.data(), query.size(3), 1});
          const Block<T> result = heads.into(query_grad, head, rows, columns);
          multiply_matrices<T>(within, result, {grads.data(), columns, 1}, heads.part(key, head));
          for (int64_t i = 0; i < rows.size() && result.columns > 0; ++i) {
            heads.scale(result.result + i * result.result_stride, result.columns);
          }
        }
      }
    });
  });
}

}  // namespace sampan::cpu
