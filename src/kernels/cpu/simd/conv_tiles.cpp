// Register tiles for convolutions with too few channels in a group to be a matrix product.
// A tile that hangs over an edge repeats the last item, and drops what it computed for the repeats.

#include "kernels/cpu/conv/blocks.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {

template <class T>
void filter_channels(const ChannelPatches<T>& patches, const T* filter, T* output) {
  constexpr int kPixels = 8;
  const auto [data, pixels, pixel_count, taps, tap_count] = patches;
  const Vec<T> bias = load(filter + tap_count * kLanes<T>);
  for (int64_t first = 0; first < pixel_count; first += kPixels) {
    const T* sources[kPixels];
    Vec<T> sums[kPixels];
#pragma GCC unroll 8
    for (int i = 0; i < kPixels; ++i) {
      sources[i] = data + pixels[smaller(first + i, pixel_count - 1)];
      sums[i] = bias;
    }
    for (int64_t tap = 0; tap < tap_count; ++tap) {
      const Vec<T> weight = load(filter + tap * kLanes<T>);
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) sums[i] += load(sources[i] + taps[tap]) * weight;
    }
#pragma GCC unroll 8
    for (int i = 0; i < kPixels; ++i) {
      if (first + i < pixel_count) store(output + (first + i) * kLanes<T>, sums[i]);
    }
  }
}

template <class T>
void correlate_channels(const ChannelPatches<T>& patches, const T* output_grad, T* filter_grad) {
  constexpr int kTaps = 9;
  const auto [data, pixels, pixel_count, taps, tap_count] = patches;
  for (int64_t first = 0; first < tap_count; first += kTaps) {
    const T* sources[kTaps];
    Vec<T> sums[kTaps];
#pragma GCC unroll 9
    for (int i = 0; i < kTaps; ++i) {
      sources[i] = data + taps[smaller(first + i, tap_count - 1)];
      sums[i] = Vec<T>{};
    }
    for (int64_t pixel = 0; pixel < pixel_count; ++pixel) {
      const Vec<T> grad = load(output_grad + pixel * kLanes<T>);
#pragma GCC unroll 9
      for (int i = 0; i < kTaps; ++i) sums[i] += load(sources[i] + pixels[pixel]) * grad;
    }
#pragma GCC unroll 9
    for (int i = 0; i < kTaps; ++i) {
      if (first + i >= tap_count) continue;
      T* const target = filter_grad + (first + i) * kLanes<T>;
      store(target, load(target) + sums[i]);
    }
  }
}

#define SAMPAN_FOR_TILE \
  _Pragma("GCC unroll 3") for (int i = 0; i < kSide; ++i) _Pragma("GCC unroll 3") for (int j = 0; j < kSide; ++j)

template <class T>
void correlate_planes(const T* patches, const int64_t* taps, int64_t tap_count, const T* planes, int64_t plane_stride,
                      int64_t plane_count, int64_t length, T* sums, int64_t sums_stride) {
  constexpr int kSide = 3;
  for (int64_t tap = 0; tap < tap_count; tap += kSide) {
    for (int64_t plane = 0; plane < plane_count; plane += kSide) {
      const T* left[kSide];
      const T* right[kSide];
      Vec<T> tile[kSide][kSide];
      SAMPAN_FOR_TILE {
        left[i] = patches + taps[smaller(tap + i, tap_count - 1)];
        right[j] = planes + smaller(plane + j, plane_count - 1) * plane_stride;
        tile[i][j] = Vec<T>{};
      }
      int64_t at = 0;
      for (; at + kLanes<T> <= length; at += kLanes<T>) {
        SAMPAN_FOR_TILE tile[i][j] += load(left[i] + at) * load(right[j] + at);
      }
      if (at < length) {
        Vec<T> ends[2][kSide];
        for (int i = 0; i < kSide; ++i) {
          ends[0][i] = load_partial(left[i] + at, length - at);
          ends[1][i] = load_partial(right[i] + at, length - at);
        }
        SAMPAN_FOR_TILE tile[i][j] += ends[0][i] * ends[1][j];
      }
      SAMPAN_FOR_TILE {
        if (tap + i < tap_count && plane + j < plane_count) {
          sums[(tap + i) * sums_stride + plane + j] += add_lanes<T>(tile[i][j]);
        }
      }
    }
  }
}

#undef SAMPAN_FOR_TILE

template <class T>
void fold_columns(const T* unfolded, int64_t rows, const ConvAxis& axis, Matrix<T> target) {
  const auto [inputs, outputs, taps, stride, dilation, padding] = axis;
  if (stride != 1 || target.column_stride != 1 || inputs < kLanes<T>) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < inputs; ++i) target.data[row * target.row_stride + i * target.column_stride] = 0;
    }
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t shift = tap * dilation - padding;
      const int64_t begin = larger(0, (stride - 1 - shift) / stride);
      const int64_t end = smaller(outputs, (inputs + stride - 1 - shift) / stride);
      for (int64_t row = 0; row < rows; ++row) {
        const T* const source = unfolded + (tap * rows + row) * outputs;
        T* const sums = target.data + row * target.row_stride;
        for (int64_t i = begin; i < end; ++i) sums[(i * stride + shift) * target.column_stride] += source[i];
      }
    }
    return;
  }
  constexpr int64_t kWords = sizeof(T) / 4;
  for (int64_t next = 0; next < inputs; next += kLanes<T>) {
    const int64_t column = smaller(next, inputs - kLanes<T>);  // the last vector overlaps the one before
    T* const sums = target.data + column;
    for (int64_t row = 0; row < rows; ++row) store(sums + row * target.row_stride, Vec<T>{});
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t first = column + padding - tap * dilation;
      if (first <= -kLanes<T> || first >= outputs) continue;
      const Vec<int32_t> inside =
          first_lanes(smaller(outputs - first, kLanes<T>) * kWords) & ~first_lanes(larger(-first, 0) * kWords);
      const T* source = unfolded + tap * rows * outputs + first;
      for (int64_t row = 0; row < rows; ++row, source += outputs) {
        T* const sum = sums + row * target.row_stride;
        store(sum, load(sum) + (Vec<T>)((Vec<int32_t>)load(source) & inside));
      }
    }
  }
}

template void fold_columns(const float*, int64_t, const ConvAxis&, Matrix<float>);
template void fold_columns(const double*, int64_t, const ConvAxis&, Matrix<double>);
template void filter_channels(const ChannelPatches<float>&, const float*, float*);
template void filter_channels(const ChannelPatches<double>&, const double*, double*);
template void correlate_channels(const ChannelPatches<float>&, const float*, float*);
template void correlate_channels(const ChannelPatches<double>&, const double*, double*);
template void correlate_planes(const float*, const int64_t*, int64_t, const float*, int64_t, int64_t, int64_t, float*,
                               int64_t);
template void correlate_planes(const double*, const int64_t*, int64_t, const double*, int64_t, int64_t, int64_t,
                               double*, int64_t);

}  // namespace sampan::cpu::SAMPAN_ISA
