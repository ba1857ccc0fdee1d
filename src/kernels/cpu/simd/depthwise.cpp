// Depthwise filtering of channels-last images, with channels along the lanes.

#include "kernels/cpu/simd/activate.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Floats = Vec<float>;
constexpr int kWidth = kLanes<float>;
constexpr int kPixels = kDepthwisePixels;
// Going down a strip, this many channels of the rows that it read before are still in the first-level cache.
constexpr int64_t kChannelGroup = 64;

// Adds what one row of taps makes of a row of the image, from column `first` on. With `Taps` and `Stride` known, each
// input is loaded once for all the outputs that read it; zero stands for any. `Inside` says that none is padding.
template <int Taps, int Stride, bool Inside>
[[gnu::always_inline]] inline void add_row(Floats (&sums)[kPixels], const float* row, int64_t first,
                                           const float* filter, int64_t channels, const ConvAxis& axis) {
  const auto exists = [&](int64_t x) { return Inside || static_cast<uint64_t>(x) < static_cast<uint64_t>(axis.input); };
  if constexpr (Taps == 0) {
    for (int64_t tap = 0; tap < axis.taps; ++tap) {
      const Floats weight = load(filter + tap * channels);
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) {
        const int64_t x = first + i * axis.stride + tap * axis.dilation;
        if (exists(x)) sums[i] += load(row + x * channels) * weight;
      }
    }
  } else {
    Floats weights[Taps];
#pragma GCC unroll 7
    for (int tap = 0; tap < Taps; ++tap) weights[tap] = load(filter + tap * channels);
    int64_t offset = first * channels;
#pragma GCC unroll 24
    for (int x = 0; x < (kPixels - 1) * Stride + Taps; ++x, offset += channels) {
      asm("" : "+r"(offset));  // or each multiple of `channels` is worked out ahead, and spilled
      if (!exists(first + x)) [[unlikely]] {
        continue;
      }
      Floats value = load(row + offset);
#ifdef __x86_64__
      asm("" : "+v"(value));  // or it is loaded again for each use
#endif
#pragma GCC unroll 8
      for (int i = 0; i < kPixels; ++i) {
        if (x - i * Stride >= 0 && x - i * Stride < Taps) sums[i] += value * weights[x - i * Stride];
      }
    }
  }
}

// The strip of a patch that starts `column` pixels from its left.
template <int Taps, int Stride, bool Inside>
[[gnu::noinline]] void filter_strip(const DepthwisePatch& given, int64_t column) {
  const DepthwisePatch patch = given;  // a copy, which stores cannot change
  const int64_t channels = patch.channels;
  const int64_t pixels = Inside ? kPixels : smaller(kPixels, patch.width - column);
  const int64_t first = (patch.left + column) * patch.columns.stride - patch.columns.padding;
  for (int64_t group = 0; group < channels; group += kChannelGroup) {
    for (int64_t row = 0; row < patch.height; ++row) {
      for (int64_t next = group; next < smaller(group + kChannelGroup, channels); next += kWidth) {
        const int64_t channel = smaller(next, channels - kWidth);  // the last vector overlaps the one before
        const Floats bias = patch.finish.bias != nullptr ? load(patch.finish.bias + channel) : Floats{};
        Floats sums[kPixels];
#pragma GCC unroll 8
        for (Floats& sum : sums) sum = bias;
        int64_t y = (patch.top + row) * patch.rows.stride - patch.rows.padding;
        for (int64_t line = 0; line < patch.rows.taps; ++line, y += patch.rows.dilation) {
          if (static_cast<uint64_t>(y) >= static_cast<uint64_t>(patch.rows.input)) continue;
          add_row<Taps, Stride, Inside>(sums, patch.image + y * patch.columns.input * channels + channel, first,
                                        patch.filters + line * patch.columns.taps * channels + channel, channels,
                                        patch.columns);
        }
        const int64_t start = row * patch.output_row_stride + column * channels + channel;
        if (patch.finish.addend != nullptr) {
#pragma GCC unroll 8
          for (int i = 0; i < kPixels; ++i) {
            if (i < pixels) sums[i] += load(patch.finish.addend + start + i * channels);
          }
        }
        activate(sums, patch.finish);
#pragma GCC unroll 8
        for (int i = 0; i < kPixels; ++i) {
          if (i < pixels) store(patch.output + start + i * channels, sums[i]);
        }
      }
    }
  }
}

template <int Taps, int Stride>
void filter_strips(const DepthwisePatch& patch) {
  const ConvAxis& axis = patch.columns;
  for (int64_t column = 0; column < patch.width; column += kPixels) {
    const int64_t first = (patch.left + column) * axis.stride - axis.padding;
    const int64_t last = first + (kPixels - 1) * axis.stride + (axis.taps - 1) * axis.dilation;
    if (first >= 0 && last < axis.input && column + kPixels <= patch.width) {
      filter_strip<Taps, Stride, true>(patch, column);
    } else {
      filter_strip<Taps, Stride, false>(patch, column);
    }
  }
}

}  // namespace

void filter_depthwise(const DepthwisePatch& patch) {
  const auto is = [&](int64_t taps, int64_t stride) {
    return patch.columns.taps == taps && patch.columns.stride == stride && patch.columns.dilation == 1;
  };
  if (is(3, 1)) return filter_strips<3, 1>(patch);
  if (is(3, 2)) return filter_strips<3, 2>(patch);
  if (is(5, 1)) return filter_strips<5, 1>(patch);
  if (is(5, 2)) return filter_strips<5, 2>(patch);
  if (is(7, 1)) return filter_strips<7, 1>(patch);
  filter_strips<0, 0>(patch);
}

}  // namespace sampan::cpu::SAMPAN_ISA
