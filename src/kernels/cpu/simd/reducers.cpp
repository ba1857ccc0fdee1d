#include "kernels/cpu/reduction/reducer.h"
#include "kernels/cpu/simd/elementwise_functions.h"
#include "kernels/formulas/reduction.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

constexpr int64_t kWidth = kLanes<float>;

using formulas::Maximum, formulas::Minimum, formulas::Sum;

// Combines `Count` vectors that lie `stride` elements apart, pairwise.
template <class Op, int Count>
[[gnu::always_inline]] inline Floats combine_vectors(const float* x, int64_t stride) {
  if constexpr (Count == 1) {
    return load(x);
  } else {
    return Op::merge(combine_vectors<Op, Count / 2>(x, stride),
                     combine_vectors<Op, Count / 2>(x + Count / 2 * stride, stride));
  }
}

// Each lane changes places with the one whose index differs in `Bit`.
template <int Bit>
Floats swap_lanes(Floats v) {
#define SAMPAN_FOUR(i) (i) ^ Bit, ((i) + 1) ^ Bit, ((i) + 2) ^ Bit, ((i) + 3) ^ Bit
#if SAMPAN_VECTOR_BYTES == 64
  return __builtin_shufflevector(v, v, SAMPAN_FOUR(0), SAMPAN_FOUR(4), SAMPAN_FOUR(8), SAMPAN_FOUR(12));
#elif SAMPAN_VECTOR_BYTES == 32
  return __builtin_shufflevector(v, v, SAMPAN_FOUR(0), SAMPAN_FOUR(4));
#else
  return __builtin_shufflevector(v, v, SAMPAN_FOUR(0));
#endif
#undef SAMPAN_FOUR
}

template <class Op, int Bit = kWidth / 2>
float combine_lanes(Floats v) {
  if constexpr (Bit == 0) {
    return v[0];
  } else {
    return combine_lanes<Op, Bit / 2>(Op::merge(v, swap_lanes<Bit>(v)));
  }
}

template <class Op>
void reduce_rows(const void* source, int64_t count, int64_t length, void* out) {
  const Floats neutral = splat(Op::template neutral<float>());
  const int64_t rest = length % kWidth;
  const Vec<int32_t> in_rest = first_lanes(rest);
  const auto* x = static_cast<const float*>(source);
  for (int64_t row = 0; row < count; ++row, x += length) {
    Floats total = rest == 0 ? neutral : (in_rest ? load_partial(x + length - rest, rest) : neutral);
    int64_t i = 0;
    for (; i + 8 * kWidth <= length; i += 8 * kWidth) total = Op::merge(total, combine_vectors<Op, 8>(x + i, kWidth));
    for (; i + kWidth <= length; i += kWidth) total = Op::merge(total, load(x + i));
    static_cast<float*>(out)[row] = combine_lanes<Op>(total);
  }
}

// Eight rows are streamed at a time, which the prefetcher can follow, into totals that stay in L1.
template <class Op>
void reduce_columns(const void* source, int64_t count, int64_t stride, int64_t width, void* out) {
  const auto* x = static_cast<const float*>(source);
  auto* totals = static_cast<float*>(out);
  const int64_t rest = width % kWidth;
  const int64_t whole = width - rest;
  const Floats neutral = splat(Op::template neutral<float>());
  const auto accumulate = [&](int64_t row, int64_t i, Floats values) {
    store(totals + i, Op::merge(row == 0 ? neutral : load(totals + i), values));
  };
  int64_t row = 0;
  for (; row + 8 <= count; row += 8) {
    for (int64_t i = 0; i < whole; i += kWidth)
      accumulate(row, i, combine_vectors<Op, 8>(x + row * stride + i, stride));
  }
  for (; row < count; ++row) {
    for (int64_t i = 0; i < whole; i += kWidth) accumulate(row, i, load(x + row * stride + i));
  }
  if (rest == 0) return;
  Floats total = neutral;
  for (row = 0; row < count; ++row) total = Op::merge(total, load_partial(x + row * stride + whole, rest));
  store_partial(totals + whole, total, rest);
}

}  // namespace

int64_t find_value(const float* x, int64_t length, float value) {
  int64_t i = 0;
  while (i + kWidth <= length && !any_lane((load(x + i) == value) | (load(x + i) != load(x + i)))) i += kWidth;
  while (i + 1 < length && x[i] != value && x[i] == x[i]) ++i;
  return i;
}

const Reducer kFloatSum{reduce_rows<Sum>, reduce_columns<Sum>};
const Reducer kFloatMax{reduce_rows<Maximum>, reduce_columns<Maximum>};
const Reducer kFloatMin{reduce_rows<Minimum>, reduce_columns<Minimum>};

}  // namespace sampan::cpu::SAMPAN_ISA
