// Winograd's transforms, with channels along the lanes.

#include "kernels/cpu/simd/activate.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

using Floats = Vec<float>;
constexpr int kWidth = kLanes<float>;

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
  [[gnu::always_inline]] static void output_grad(const Floats* y, Floats* m) {
    m[0] = y[0];
    m[1] = y[0] + y[1];
    m[2] = y[0] - y[1];
    m[3] = -y[1];
  }
  [[gnu::always_inline]] static void filter_grad(const Floats* u, Floats* g) {
    g[0] = u[0] + (u[1] + u[2]) * 0.5F;
    g[1] = (u[1] - u[2]) * 0.5F;
    g[2] = u[3] + (u[1] + u[2]) * 0.5F;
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

void winograd_filter(int side, const float* taps, int64_t width, float* points, int64_t plane_stride) {
  const auto read = [=](int i, int64_t channel) { return load(taps + i * width + channel); };
  const auto write = [=](int i, int64_t channel, Floats v) { store(points + i * plane_stride + channel, v); };
  if (side == 2) return transform_tile<3, 4, Winograd<2>::filter>(width, read, write);
  transform_tile<3, 6, Winograd<4>::filter>(width, read, write);
}

void winograd_input(int side, const float* const* pixels, int64_t ahead, int64_t channels, float* points,
                    int64_t plane_stride) {
  const auto read = [=](int i, int64_t channel) {
    __builtin_prefetch(pixels[i] + channel + ahead, 0, 2);
    return load(pixels[i] + channel);
  };
  const auto write = [=](int i, int64_t channel, Floats v) { store(points + i * plane_stride + channel, v); };
  if (side == 2) return transform_tile<4, 4, Winograd<2>::input>(channels, read, write);
  transform_tile<6, 6, Winograd<4>::input>(channels, read, write);
}

void winograd_output(int side, const float* points, int64_t plane_stride, int64_t channels, const Finish& finish,
                     const float* const* addends, float* const* pixels, int64_t ahead) {
  const auto read = [=](int i, int64_t channel) { return load(points + i * plane_stride + channel); };
  const auto write = [=](int i, int64_t channel, Floats v) {
    Floats sum[] = {v + load(finish.bias + channel)};
    if (finish.addend != nullptr) sum[0] += load(addends[i] + channel);
    activate(sum, finish);
    prefetch_to_write(pixels[i] + channel + ahead);
    store(pixels[i] + channel, sum[0]);
  };
  if (side == 2) return transform_tile<4, 2, Winograd<2>::output>(channels, read, write);
  transform_tile<6, 4, Winograd<4>::output>(channels, read, write);
}

void winograd_output_grad(const float* const* pixels, int64_t channels, float* points, int64_t plane_stride) {
  transform_tile<2, 4, Winograd<2>::output_grad>(
      channels, [=](int i, int64_t channel) { return load(pixels[i] + channel); },
      [=](int i, int64_t channel, Floats v) { store(points + i * plane_stride + channel, v); });
}

void winograd_filter_grad(const float* points, int64_t plane_stride, int64_t channels, float* taps) {
  transform_tile<4, 3, Winograd<2>::filter_grad>(
      channels, [=](int i, int64_t channel) { return load(points + i * plane_stride + channel); },
      [=](int i, int64_t channel, Floats v) { store(taps + i * channels + channel, v); });
}

}  // namespace sampan::cpu::SAMPAN_ISA
