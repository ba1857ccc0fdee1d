// Depthwise filtering of channels-last images, with channels along the lanes.

#include "kernels/cpu/simd/activate.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Floats = Vec<float>;
constexpr int kWidth = kLanes<float>;
constexpr int kPixels = kDepthwisePixels;
// Going down a strip, this many channels of the rows that it read before are still in the first-level cache.
constexpr int64_t kChannelGroup = 64;

// Two vectors of channels at once keep more multiply-adds in flight, where there are the registers for them.
constexpr int kMostVectors = kRegisters / 16;

// Loops over the sums must unroll for those to stay in registers.
#define SAMPAN_FOR_PIXELS _Pragma("GCC unroll 8") for (int i = 0; i < kPixels; ++i)
#define SAMPAN_FOR_VECTORS _Pragma("GCC unroll 2") for (int j = 0; j < Vectors; ++j)

// Adds what one row of taps makes of a row of the image, from column `first` on. With `Taps` and `Stride` known, each
// input is loaded once for all the outputs that read it; zero stands for any. `Inside` says that none is padding.
template <int Taps, int Stride, bool Inside, int Vectors>
[[gnu::always_inline]] inline void add_row(Floats (&sums)[kPixels * Vectors], const float* row, int64_t first,
                                           const float* filter, int64_t channels, const ConvAxis& axis) {
  const auto exists = [&](int64_t x) { return Inside || static_cast<uint64_t>(x) < static_cast<uint64_t>(axis.input); };
  if constexpr (Taps == 0) {
    for (int64_t tap = 0; tap < axis.taps; ++tap, filter += channels) {
      SAMPAN_FOR_PIXELS {
        const int64_t x = first + i * axis.stride + tap * axis.dilation;
        if (exists(x))
          SAMPAN_FOR_VECTORS sums[i * Vectors + j] += load(row + x * channels + j * kWidth) * load(filter + j * kWidth);
      }
    }
  } else {
    Floats weights[Taps][Vectors];
#pragma GCC unroll 7
    for (int tap = 0; tap < Taps; ++tap)
      SAMPAN_FOR_VECTORS weights[tap][j] = load(filter + tap * channels + j * kWidth);
    int64_t offset = first * channels;
#pragma GCC unroll 24
    for (int x = 0; x < (kPixels - 1) * Stride + Taps; ++x, offset += channels) {
      asm("" : "+r"(offset));  // or each multiple of `channels` is worked out ahead, and spilled
      if (!exists(first + x)) [[unlikely]] {
        continue;
      }
      SAMPAN_FOR_VECTORS {
        Floats value = load(row + offset + j * kWidth);
#ifdef __x86_64__
        asm("" : "+v"(value));  // or it is loaded again for each use
#endif
        SAMPAN_FOR_PIXELS {
          if (x - i * Stride >= 0 && x - i * Stride < Taps) sums[i * Vectors + j] += value * weights[x - i * Stride][j];
        }
      }
    }
  }
}

// Some channels of the strip of a patch that starts `column` pixels from its left. They are a multiple of `Vectors`.
template <int Taps, int Stride, bool Inside, int Vectors>
[[gnu::noinline]] void filter_channels(const DepthwisePatch& given, int64_t column, int64_t begin, int64_t end) {
  const DepthwisePatch patch = given;  // a copy, which stores cannot change
  const Finish& finish = patch.finish;
  const int64_t channels = patch.channels;
  const int64_t pixels = Inside ? kPixels : smaller(kPixels, patch.width - column);
  const int64_t first = (patch.left + column) * patch.columns.stride - patch.columns.padding;
  for (int64_t row = 0; row < patch.height; ++row) {
    for (int64_t channel = begin; channel < end; channel += Vectors * kWidth) {
      const int64_t start = row * patch.output_row_stride + column * channels + channel;
      Floats sums[kPixels * Vectors];
      SAMPAN_FOR_VECTORS {
        const Floats bias = finish.bias != nullptr ? load(finish.bias + channel + j * kWidth) : Floats{};
        SAMPAN_FOR_PIXELS sums[i * Vectors + j] = bias;
      }
      int64_t y = (patch.top + row) * patch.rows.stride - patch.rows.padding;
      for (int64_t line = 0; line < patch.rows.taps; ++line, y += patch.rows.dilation) {
        if (static_cast<uint64_t>(y) >= static_cast<uint64_t>(patch.rows.input)) continue;
        add_row<Taps, Stride, Inside, Vectors>(sums, patch.image + y * patch.columns.input * channels + channel, first,
                                               patch.filters + line * patch.columns.taps * channels + channel, channels,
                                               patch.columns);
      }
      if (finish.addend != nullptr) {
        SAMPAN_FOR_PIXELS if (i < pixels) SAMPAN_FOR_VECTORS {
          sums[i * Vectors + j] += load(finish.addend + start + i * channels + j * kWidth);
        }
      }
      activate(sums, finish);
      SAMPAN_FOR_PIXELS if (i < pixels) SAMPAN_FOR_VECTORS {
        store(patch.output + start + i * channels + j * kWidth, sums[i * Vectors + j]);
      }
    }
  }
}

#undef SAMPAN_FOR_PIXELS
#undef SAMPAN_FOR_VECTORS

template <int Taps, int Stride, bool Inside>
void filter_strip(const DepthwisePatch& patch, int64_t column) {
  const int64_t whole = patch.channels / (kMostVectors * kWidth) * (kMostVectors * kWidth);
  for (int64_t group = 0; group < whole; group += kChannelGroup) {
    filter_channels<Taps, Stride, Inside, kMostVectors>(patch, column, group, smaller(group + kChannelGroup, whole));
  }
  for (int64_t next = whole; next < patch.channels; next += kWidth) {
    const int64_t channel = smaller(next, patch.channels - kWidth);  // the last vector overlaps the one before
    filter_channels<Taps, Stride, Inside, 1>(patch, column, channel, channel + kWidth);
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
