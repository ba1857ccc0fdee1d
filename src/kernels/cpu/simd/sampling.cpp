#include "kernels/cpu/sampling/loops.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class T, int count>
[[gnu::always_inline]] inline void blend_few(const T* source, const int64_t* offsets, const T* weights, int64_t size,
                                             T* out) {
  const T* rows[count];
  Vec<T> factors[count];
#pragma GCC unroll 4
  for (int k = 0; k < count; ++k) {
    rows[k] = source + offsets[k];
    factors[k] = splat(weights[k]);
  }
  for_each_vector<T>(0, size, [&](int64_t i, auto part) {
    Vec<T> sum = part.read(rows[0] + i) * factors[0];
#pragma GCC unroll 4
    for (int k = 1; k < count; ++k) sum += part.read(rows[k] + i) * factors[k];
    part.write(out + i, sum);
  });
}

template <class T>
void blend(const T* source, const int64_t* offsets, const T* weights, int64_t count, int64_t size, T* out) {
  if (count == 0) {
    __builtin_memset(out, 0, size * sizeof(T));
    return;
  }
  // The counts of interpolation, with the weights held in registers.
  if (count == 1) return blend_few<T, 1>(source, offsets, weights, size, out);
  if (count == 2) return blend_few<T, 2>(source, offsets, weights, size, out);
  if (count == 4) return blend_few<T, 4>(source, offsets, weights, size, out);
  constexpr int chains = 4;
  int64_t done = 0;
  for (; done + chains * kLanes<T> <= size; done += chains * kLanes<T>) {
    Vec<T> sums[chains] = {};
    for (int64_t k = 0; k < count; ++k) {
#pragma GCC unroll 4
      for (int j = 0; j < chains; ++j) sums[j] += load(source + offsets[k] + done + j * kLanes<T>) * weights[k];
    }
#pragma GCC unroll 4
    for (int j = 0; j < chains; ++j) store(out + done + j * kLanes<T>, sums[j]);
  }
  for_each_vector<T>(done, size, [&](int64_t i, auto part) {
    Vec<T> sum = part.read(source + offsets[0] + i) * weights[0];
    for (int64_t k = 1; k < count; ++k) sum += part.read(source + offsets[k] + i) * weights[k];
    part.write(out + i, sum);
  });
}

template <class T>
void spread(const T* values, const int64_t* offsets, const T* weights, int64_t count, int64_t size, T* target) {
  for (int64_t k = 0; k < count; ++k) {
    T* row = target + offsets[k];
    const T weight = weights[k];
    for_each_vector<T>(0, size, [&](int64_t i, auto part) {
      part.write(row + i, part.read(row + i) + part.read(values + i) * weight);
    });
  }
}

#if SAMPAN_VECTOR_BYTES > 16

// Lane i of the result is window[places[i]], for places below two vectors' length.
inline Vec<float> pick(const float* window, Vec<int32_t> places) {
  const Vec<float> low = load(window);
  const Vec<float> high = load(window + kLanes<float>);
#if SAMPAN_VECTOR_BYTES == 64
  return _mm512_permutex2var_ps(low, (__m512i)places, high);
#else
  const Vec<float> from_low = _mm256_permutevar8x32_ps(low, (__m256i)places);
  const Vec<float> from_high = _mm256_permutevar8x32_ps(high, (__m256i)places);
  return places < kLanes<float> ? from_low : from_high;
#endif
}

void blend_lanes(const LaneBands<float>& shared, const float* source, float* out) {
  const LaneBands<float> bands = shared;
  for_each_vector<float>(0, bands.size, [&](int64_t i, auto part) {
    const float* window = source + bands.windows[i / kLanes<float>];
    const Vec<int32_t> places = load(bands.places + i);
    Vec<float> sum{};
    for (int64_t k = 0; k < bands.taps; ++k) {
      const Vec<float> weights = load(bands.weights + k * bands.stride + i);
      sum = weights != 0 ? sum + weights * pick(window + k, places) : sum;
    }
    part.write(out + i, sum);
  });
}

template <class T>
constexpr SamplingLoops<T> kLoops = {kLanes<T>, blend<T>, spread<T>, blend_lanes};
#else
template <class T>
constexpr SamplingLoops<T> kLoops = {kLanes<T>, blend<T>, spread<T>, nullptr};
#endif

}  // namespace

SAMPAN_DEFINE_LOOPS(SamplingLoops, kLoops);

}  // namespace sampan::cpu::SAMPAN_ISA
