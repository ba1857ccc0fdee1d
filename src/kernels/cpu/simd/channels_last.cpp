// Depthwise filtering and Winograd's transforms, with channels along the lanes.

#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/simd/vec.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Floats = Vec<float>;
constexpr int kWidth = kLanes<float>;

#define SAMPAN_FOR_TILE \
  _Pragma("GCC unroll 8") for (int i = 0; i < Pixels; ++i) _Pragma("GCC unroll 4") for (int j = 0; j < Vectors; ++j)

// Outputs from `pixel` on, for which the columns of taps in [first_tap, end_tap) are not padding.
template <int Pixels, int Vectors>
[[gnu::noinline]] void filter_pixels(const DepthwiseRow& row, int64_t pixel, int64_t first_tap, int64_t end_tap) {
  const int64_t channels = row.channels;
  const int64_t pixel_step = row.columns.stride * channels;
  const int64_t tap_step = row.columns.dilation * channels;
  const int64_t start = pixel * pixel_step + first_tap * tap_step - row.columns.padding * channels;
  for (int64_t next = 0; next < channels; next += Vectors * kWidth) {
    const int64_t channel = smaller(next, channels - Vectors * kWidth);  // the last part overlaps the one before
    Floats sums[Pixels][Vectors];
    SAMPAN_FOR_TILE sums[i][j] = load(row.bias + channel + j * kWidth);
    for (int64_t line = 0; line < row.row_count; ++line) {
      const float* source = row.input + (start + line * row.row_step + channel);
      const float* filter = row.filters + (line * row.columns.taps + first_tap) * channels + channel;
      for (int64_t tap = first_tap; tap < end_tap; ++tap, source += tap_step, filter += channels) {
        SAMPAN_FOR_TILE sums[i][j] += load(source + i * pixel_step + j * kWidth) * load(filter + j * kWidth);
      }
    }
    SAMPAN_FOR_TILE store(row.output + (pixel + i) * channels + channel + j * kWidth, sums[i][j]);
  }
}

#undef SAMPAN_FOR_TILE

void filter_edge_pixel(const DepthwiseRow& row, int64_t pixel) {
  const ConvAxis& axis = row.columns;
  const int64_t left = pixel * axis.stride - axis.padding;
  const int64_t first = left < 0 ? (axis.dilation - 1 - left) / axis.dilation : 0;
  const int64_t end = smaller(axis.taps, (axis.input - left + axis.dilation - 1) / axis.dilation);
  (row.channels >= 4 * kWidth ? filter_pixels<1, 4> : filter_pixels<1, 1>)(row, pixel, first, end);
}

// The three transforms along one axis: B', G and A' of the paper.
template <int Side>
struct Winograd;

template <>
struct Winograd<2> {
  [[gnu::always_inline]] static void input(const Floats* d, Floats* v) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[1] - d[3];
  }
  [[gnu::always_inline]] static void filter(const Floats* g, Floats* u) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * 0.5F;
    u[2] = (g[0] + g[2] - g[1]) * 0.5F;
    u[3] = g[2];
  }
  [[gnu::always_inline]] static void output(const Floats* m, Floats* y) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] - m[3];
  }
};

template <>
struct Winograd<4> {
  [[gnu::always_inline]] static void input(const Floats* d, Floats* v) {
    const Floats even = d[4] - 4 * d[2];
    const Floats odd = d[3] - 4 * d[1];
    v[0] = 4 * d[0] - 5 * d[2] + d[4];
    v[1] = even + odd;
    v[2] = even - odd;
    v[3] = d[4] - d[2] + 2 * (d[3] - d[1]);
    v[4] = d[4] - d[2] - 2 * (d[3] - d[1]);
    v[5] = 4 * d[1] - 5 * d[3] + d[5];
  }
  [[gnu::always_inline]] static void filter(const Floats* g, Floats* u) {
    u[0] = g[0] * 0.25F;
    u[1] = (g[0] + g[2] + g[1]) * (-1.0F / 6);
    u[2] = (g[0] + g[2] - g[1]) * (-1.0F / 6);
    u[3] = (g[0] + 4 * g[2] + 2 * g[1]) * (1.0F / 24);
    u[4] = (g[0] + 4 * g[2] - 2 * g[1]) * (1.0F / 24);
    u[5] = g[2];
  }
  [[gnu::always_inline]] static void output(const Floats* m, Floats* y) {
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = (m[1] - m[2]) + 2 * (m[3] - m[4]);
    y[2] = (m[1] + m[2]) + 4 * (m[3] + m[4]);
    y[3] = (m[1] - m[2]) + 8 * (m[3] - m[4]) + m[5];
  }
};

// Applies `transform` down the columns and then along the rows of a From x From tile, for each vector of channels.
template <int From, int To, auto transform, class Read, class Write>
[[gnu::always_inline]] inline void transform_tile(int64_t channels, Read read, Write write) {
  for (int64_t next = 0; next < channels; next += kWidth) {
    const int64_t channel = smaller(next, channels - kWidth);
    Floats half[To][From];
    Floats before[From];
    Floats after[To];
    for (int x = 0; x < From; ++x) {
#pragma GCC unroll 6
      for (int y = 0; y < From; ++y) before[y] = read(y * From + x, channel);
      transform(before, after);
#pragma GCC unroll 6
      for (int y = 0; y < To; ++y) half[y][x] = after[y];
    }
    for (int y = 0; y < To; ++y) {
      transform(half[y], after);
#pragma GCC unroll 6
      for (int x = 0; x < To; ++x) write(y * To + x, channel, after[x]);
    }
  }
}

}  // namespace

void filter_depthwise_row(const DepthwiseRow& row) {
  constexpr int kPixels = 5;
  const ConvAxis& axis = row.columns;
  // The outputs that read no padding.
  const int64_t reach = axis.input + axis.padding - (axis.taps - 1) * axis.dilation;
  const int64_t begin = (axis.padding + axis.stride - 1) / axis.stride;
  int64_t end = smaller(axis.output, (reach + axis.stride - 1) / axis.stride);
  if (end - begin < kPixels) end = begin;
  const auto filter = row.channels >= 2 * kWidth ? filter_pixels<kPixels, 2> : filter_pixels<kPixels, 1>;
  for (int64_t pixel = 0; pixel < smaller(begin, axis.output); ++pixel) filter_edge_pixel(row, pixel);
  for (int64_t pixel = begin; pixel < end; pixel += kPixels) filter(row, smaller(pixel, end - kPixels), 0, axis.taps);
  for (int64_t pixel = end; pixel < axis.output; ++pixel) filter_edge_pixel(row, pixel);
}

void winograd_filter(int side, const float* taps, int64_t width, float* points, int64_t plane_stride) {
  const auto read = [=](int i, int64_t channel) { return load(taps + i * width + channel); };
  const auto write = [=](int i, int64_t channel, Floats v) { store(points + i * plane_stride + channel, v); };
  if (side == 2) return transform_tile<3, 4, Winograd<2>::filter>(width, read, write);
  transform_tile<3, 6, Winograd<4>::filter>(width, read, write);
}

void winograd_input(int side, const float* const* pixels, int64_t channels, float* points, int64_t plane_stride) {
  const auto read = [=](int i, int64_t channel) { return load(pixels[i] + channel); };
  const auto write = [=](int i, int64_t channel, Floats v) { store(points + i * plane_stride + channel, v); };
  if (side == 2) return transform_tile<4, 4, Winograd<2>::input>(channels, read, write);
  transform_tile<6, 6, Winograd<4>::input>(channels, read, write);
}

void winograd_output(int side, const float* points, int64_t plane_stride, int64_t channels, const float* bias,
                     float* const* pixels) {
  const auto read = [=](int i, int64_t channel) { return load(points + i * plane_stride + channel); };
  const auto write = [=](int i, int64_t channel, Floats v) { store(pixels[i] + channel, v + load(bias + channel)); };
  if (side == 2) return transform_tile<4, 2, Winograd<2>::output>(channels, read, write);
  transform_tile<6, 4, Winograd<4>::output>(channels, read, write);
}

}  // namespace sampan::cpu::SAMPAN_ISA
