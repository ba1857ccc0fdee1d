#include "kernels/cpu/pool/loops.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class T>
using Mask = decltype(Vec<T>{} < Vec<T>{});

constexpr int even_lane(int i) { return 2 * i; }
constexpr int odd_lane(int i) { return 2 * i + 1; }
constexpr int halved_lane(int i) { return i / 2; }
template <int lanes>
constexpr int previous_lane(int i) {
  return lanes - 1 + i;
}
template <int lanes, int block, bool upper>
constexpr int block_lane(int i) {
  return ((i & block) != 0 ? lanes + i - block : i) + (upper ? block : 0);
}

// A NaN in either gives NaN: the comparison passes on that of b, and a mask of ones is a NaN itself.
template <class T>
Vec<T> highest(Vec<T> a, Vec<T> b) {
  return (Vec<T>)((Mask<T>)(a > b ? a : b) | (a != a));
}

template <class T>
Mask<T> attains(Vec<T> v, Vec<T> maximum) {
  return (v == maximum) | (v != v);
}

template <class T>
Vec<T> keep(Mask<T> mask, Vec<T> v) {
  return (Vec<T>)(mask & (Mask<T>)v);
}

// Any window, with the lanes across channels.

struct Window {
  WindowSpan depth;
  WindowSpan height;
  WindowSpan width;
  int64_t start;  // of its first pixel
  int64_t steps[3];

  bool empty() const { return depth.begin >= depth.end || height.begin >= height.end || width.begin >= width.end; }
  double share() const { return depth.share * height.share * width.share; }

  // Calls body(first, end) for each row of pixels.
  template <class Body>
  void each_row(Body body) const {
    const int64_t length = (width.end - width.begin) * steps[2];
    for (int64_t d = depth.begin, plane = start; d < depth.end; ++d, plane += steps[0]) {
      for (int64_t h = height.begin, row = plane; h < height.end; ++h, row += steps[1]) body(row, row + length);
    }
  }
  template <class Body>
  void each(Body body) const {
    each_row([&](int64_t first, int64_t end) {
      for (int64_t i = first; i < end; i += steps[2]) body(i);
    });
  }
};

// Calls body(window, first channel, position in the pooled tensor, part).
template <class T, class Body>
[[gnu::flatten]] void for_each_window(const Windows windows, int64_t begin, int64_t end, Body body) {
  const int64_t channels = windows.channels;
  const int64_t row_step = windows.in[2] * channels;
  const int64_t plane_step = windows.in[1] * row_step;
  int64_t h = begin % windows.out[1];
  int64_t d = begin / windows.out[1] % windows.out[0];
  int64_t image = begin / windows.out[1] / windows.out[0];
  for (int64_t row = begin, pooled = begin * windows.out[2] * channels; row < end; ++row) {
    Window window{windows.spans[0][d], windows.spans[1][h], {}, 0, {plane_step, row_step, channels}};
    const int64_t start = (image * windows.in[0] + window.depth.begin) * plane_step + window.height.begin * row_step;
    for (int64_t w = 0; w < windows.out[2]; ++w, pooled += channels) {
      window.width = windows.spans[2][w];
      window.start = start + window.width.begin * channels;
      for_each_vector<T>(0, channels, [&](int64_t c, auto part) { body(window, c, pooled + c, part); });
    }
    if (++h < windows.out[1]) continue;
    h = 0;
    if (++d < windows.out[0]) continue;
    d = 0;
    ++image;
  }
}

// The check for NaN is kept out of the chain of maxima, which it would lengthen.
template <class T, class Part>
Vec<T> window_max(const Window& window, const T* x, Part part) {
  Vec<T> best = splat(-kInfinite<T>);
  Mask<T> nans{};
  window.each([&](int64_t i) {
    const Vec<T> v = part.read(x + i);
    best = best > v ? best : v;
    nans |= v != v;
  });
  return (Vec<T>)((Mask<T>)best | nans);
}

template <class T>
void max_any(const Windows& windows, int64_t begin, int64_t end, const T* x, const T*, T* out) {
  for_each_window<T>(windows, begin, end, [=](const Window& window, int64_t c, int64_t pooled, auto part) {
    constexpr auto lowest = static_cast<T>(sizeof(T) == 4 ? -__FLT_MAX__ : -__DBL_MAX__);
    part.write(out + pooled, window.empty() ? splat(lowest) : window_max(window, x + c, part));
  });
}

template <class T>
void max_grad_any(const Windows& windows, int64_t begin, int64_t end, const T* x, const T* y_grad, T* out) {
  for_each_window<T>(windows, begin, end, [=](const Window& window, int64_t c, int64_t pooled, auto part) {
    const Vec<T> best = window_max(window, x + c, part);
    Vec<T> unclaimed = part.read(y_grad + pooled);
    window.each([&](int64_t i) {
      const Mask<T> hit = attains<T>(part.read(x + c + i), best);
      part.write(out + c + i, part.read(out + c + i) + keep<T>(hit, unclaimed));
      unclaimed = keep<T>(~hit, unclaimed);
    });
  });
}

template <class T>
void average_any(const Windows& windows, int64_t begin, int64_t end, const T* x, const T*, T* out) {
  for_each_window<T>(windows, begin, end, [=](const Window& window, int64_t c, int64_t pooled, auto part) {
    Vec<T> total{};
    window.each_row([&](int64_t first, int64_t last) {
      Vec<T> row{};
      for (int64_t i = first; i < last; i += window.steps[2]) row += part.read(x + c + i);
      total += row;
    });
    part.write(out + pooled, total * static_cast<T>(window.share()));
  });
}

template <class T>
void average_grad_any(const Windows& windows, int64_t begin, int64_t end, const T*, const T* y_grad, T* out) {
  for_each_window<T>(windows, begin, end, [=](const Window& window, int64_t c, int64_t pooled, auto part) {
    const Vec<T> grad = part.read(y_grad + pooled) * static_cast<T>(window.share());
    window.each([&](int64_t i) { part.write(out + c + i, part.read(out + c + i) + grad); });
  });
}

// Moving planes into lanes and back. `copy_box` would do, but with AVX2 it makes the pooling of small planes slower.

template <class T, int block = 1>
[[gnu::always_inline]] inline void transpose(Vec<T>* rows) {
  if constexpr (block < kLanes<T>) {
#pragma GCC unroll 16
    for (int i = 0; i < kLanes<T>; ++i) {
      if ((i & block) != 0) continue;
      const Vec<T> lower = shuffle<T, block_lane<kLanes<T>, block, false>>(rows[i], rows[i + block]);
      rows[i + block] = shuffle<T, block_lane<kLanes<T>, block, true>>(rows[i], rows[i + block]);
      rows[i] = lower;
    }
    transpose<T, 2 * block>(rows);
  }
}

template <class T>
[[gnu::noinline]] void transpose_square(const T* source, int64_t source_step, T* target, int64_t target_step) {
  Vec<T> rows[kLanes<T>];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<T>; ++i) rows[i] = load(source + i * source_step);
  transpose<T>(rows);
#pragma GCC unroll 16
  for (int i = 0; i < kLanes<T>; ++i) store(target + i * target_step, rows[i]);
}

// In both directions, the last square overlaps the one before it.
template <class T>
void interleave(const T* planes, int64_t count, int64_t size, T* image) {
  constexpr int64_t lanes = kLanes<T>;
  if (count == lanes && size >= lanes) {
    for (int64_t i = 0; i < size; i += lanes) {
      const int64_t first = smaller(i, size - lanes);
      transpose_square(planes + first, size, image + first * lanes, lanes);
    }
    return;
  }
  for (int64_t i = 0; i < size; ++i) {
    store(image + i * lanes, Vec<T>{});
    for (int64_t c = 0; c < count; ++c) image[i * lanes + c] = planes[c * size + i];
  }
}

template <class T>
void separate(const T* image, int64_t count, int64_t size, T* planes) {
  constexpr int64_t lanes = kLanes<T>;
  if (count == lanes && size >= lanes) {
    for (int64_t i = 0; i < size; i += lanes) {
      const int64_t first = smaller(i, size - lanes);
      transpose_square(image + first * lanes, lanes, planes + first, size);
    }
    return;
  }
  for (int64_t i = 0; i < size; ++i) {
    for (int64_t c = 0; c < count; ++c) planes[c * size + i] = image[i * lanes + c];
  }
}

// Common windows, with the lanes along a row. Rows are often short, so a vector runs on past the end of its row, into
// memory that is written afterwards; only the end of the last plane is guarded.

template <class T>
[[gnu::noinline]] Vec<T> load_last(const T* source, int64_t count) {
  return load_partial(source, larger(count, 0));
}

template <class T>
[[gnu::noinline]] void store_last(T* target, Vec<T> v, int64_t count) {
  store_partial(target, v, count);
}

template <class T>
[[gnu::always_inline]] inline Vec<T> load_within(const T* data, int64_t i, int64_t end) {
  if (i + kLanes<T> > end) [[unlikely]]
    return load_last(data + smaller(i, end), end - i);
  return load(data + i);
}

template <class T>
[[gnu::always_inline]] inline void store_within(T* data, int64_t i, int64_t end, Vec<T> v) {
  if (i + kLanes<T> > end) [[unlikely]]
    return store_last(data + i, v, end - i);
  store(data + i, v);
}

template <class T, bool is_max>
[[gnu::always_inline]] inline Vec<T> combine(Vec<T> a, Vec<T> b) {
  return is_max ? highest<T>(a, b) : a + b;
}

template <class T, bool is_max>
void two_by_two(Planes planes, const T* x, const T*, T* out) {
  constexpr int64_t lanes = kLanes<T>;
  const auto [count, height, width] = planes;
  const int64_t x_end = count * height * width;
  const int64_t out_end = count * (height / 2) * (width / 2);
  for (int64_t plane = 0, pooled = 0; plane < count; ++plane) {
    for (int64_t h = 0; h + 1 < height; h += 2, pooled += width / 2) {
      const int64_t row = (plane * height + h) * width;
      for (int64_t w = 0; w < width / 2; w += lanes) {
        const int64_t i = row + 2 * w;
        const Vec<T> left = combine<T, is_max>(load_within(x, i, x_end), load_within(x, i + width, x_end));
        const Vec<T> right =
            combine<T, is_max>(load_within(x, i + lanes, x_end), load_within(x, i + lanes + width, x_end));
        const Vec<T> all = combine<T, is_max>(shuffle<T, even_lane>(left, right), shuffle<T, odd_lane>(left, right));
        store_within(out, pooled + w, out_end, is_max ? all : all * static_cast<T>(0.25));
      }
    }
  }
}

// Goes from right to left, so that what the upper row spills into the lower one is overwritten.
template <class T, bool is_max>
void two_by_two_grad(Planes planes, const T* x, const T* y_grad, T* out) {
  constexpr int64_t lanes = kLanes<T>;
  const int64_t width = planes.width;
  const int64_t end = planes.count * planes.height * width;
  const Mask<T> odd = lane_numbers<T>() > shuffle<T, partner_lane<1>>(lane_numbers<T>(), lane_numbers<T>());
  const auto swap_pairs = [](auto v) { return (decltype(v))shuffle<T, partner_lane<1>>((Vec<T>)v, (Vec<T>)v); };
  for (int64_t row = 0; row < end; row += 2 * width) {
    for (int64_t w = (width - 1) / lanes * lanes; w >= 0; w -= lanes) {
      const Vec<T> grads = load_within(y_grad, (row >> 2) + (w >> 1), end >> 2);
      Vec<T> upper = shuffle<T, halved_lane>(grads, grads);
      Vec<T> lower = upper;
      if constexpr (is_max) {
        const Vec<T> top = load_within(x, row + w, end);
        const Vec<T> bottom = load_within(x, row + width + w, end);
        const Vec<T> columns = highest<T>(top, bottom);
        const Vec<T> best = highest<T>(columns, swap_pairs(columns));
        const Mask<T> in_top = attains<T>(top, best);
        const Mask<T> in_bottom = attains<T>(bottom, best);
        // Of equal elements, the first in row-major order takes the gradient.
        upper = keep<T>(in_top & ~(odd & swap_pairs(in_top)), upper);
        lower = keep<T>(in_bottom & ~(in_top | swap_pairs(in_top) | (odd & swap_pairs(in_bottom))), lower);
      } else {
        upper = lower = upper * static_cast<T>(0.25);
      }
      store_within(out, row + w, end, upper);
      store_within(out, row + width + w, end, lower);
    }
  }
}

template <class T>
void max_three_by_three(Planes planes, const T* x, const T*, T* out) {
  constexpr int64_t lanes = kLanes<T>;
  const int64_t count = planes.count;
  const int64_t height = planes.height;
  const int64_t width = planes.width;
  const int64_t out_width = (width + 1) / 2;
  const int64_t x_end = count * height * width;
  const int64_t out_end = count * ((height + 1) / 2) * out_width;
  for (int64_t plane = 0, pooled = 0; plane < count; ++plane) {
    for (int64_t h = 0; h < height; h += 2, pooled += out_width) {
      // In place of a row of padding, the middle row is read again.
      const int64_t middle = (plane * height + h) * width;
      const int64_t above = h > 0 ? middle - width : middle;
      const int64_t below = h + 1 < height ? middle + width : middle;
      const auto columns = [&](int64_t w) __attribute__((always_inline)) {
        const Vec<T> outer = highest<T>(load_within(x, above + w, x_end), load_within(x, below + w, x_end));
        return highest<T>(outer, load_within(x, middle + w, x_end));
      };
      Vec<T> previous = splat(-kInfinite<T>);
      for (int64_t w = 0; w < out_width; w += lanes) {
        const Vec<T> left = columns(2 * w);
        const Vec<T> right = columns(2 * w + lanes);
        const PartialVector<T> inside{smaller(width / 2 - w, lanes)};
        const Vec<T> after = inside.fill_rest(shuffle<T, odd_lane>(left, right), -kInfinite<T>);
        const Vec<T> before = shuffle<T, previous_lane<kLanes<T>>>(previous, after);
        store_within(out, pooled + w, out_end,
                     highest<T>(highest<T>(before, after), shuffle<T, even_lane>(left, right)));
        previous = after;
      }
    }
  }
}

template <class T>
[[gnu::flatten]] void average_global(Planes planes, const T* x, const T*, T* out) {
  const int64_t size = planes.height * planes.width;
  const double share = 1 / static_cast<double>(size);
  for (int64_t plane = 0; plane < planes.count; ++plane, x += size) {
    out[plane] = static_cast<T>(share * sum_vectors<T>(size, [=](int64_t i, auto part) { return part.read(x + i); }));
  }
}

template <class T>
void average_grad_global(Planes planes, const T*, const T* y_grad, T* out) {
  const int64_t size = planes.height * planes.width;
  const auto share = static_cast<T>(1 / static_cast<double>(size));
  for (int64_t plane = 0; plane < planes.count; ++plane) {
    const Vec<T> grad = splat(y_grad[plane] * share);
    for (int64_t i = 0; i < size; i += kLanes<T>) store_within(out, plane * size + i, planes.count * size, grad);
  }
}

template <class T>
constexpr PoolLoops<T> kTable{
    .max = {max_any<T>, two_by_two<T, true>, max_three_by_three<T>, nullptr},
    .max_grad = {max_grad_any<T>, two_by_two_grad<T, true>, nullptr, nullptr},
    .average = {average_any<T>, two_by_two<T, false>, nullptr, average_global<T>},
    .average_grad = {average_grad_any<T>, two_by_two_grad<T, false>, nullptr, average_grad_global<T>},
    .lanes = kLanes<T>,
    .interleave = interleave<T>,
    .separate = separate<T>,
};

}  // namespace

SAMPAN_DEFINE_LOOPS(PoolLoops, kTable);

}  // namespace sampan::cpu::SAMPAN_ISA
