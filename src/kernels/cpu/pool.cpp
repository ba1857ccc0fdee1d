#include "kernels/cpu/declared/pool.h"

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/declared/reduction.h"
#include "kernels/cpu/pool_loops.h"
#include "sampan/core/allocator.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kLeastReducedPixels = 256;
constexpr int64_t kGrain = 16384;
// Planes are moved into the lanes of a vector only while that copy stays small.
constexpr int64_t kLargestInterleavedPlane = int64_t{1} << 18;

// Where the windows lie. There are always three spatial axes, the missing ones first and of size 1. With channels
// first, each plane counts as an image of one channel.
class Geometry {
 public:
  Geometry(const Tensor& full, const Tensor& pooled, const Shape& size, const Shape& stride, const Shape& padding,
           const std::string& mode, bool channels_last, bool exclusive)
      : spans_(span_count(pooled, channels_last)), images_(full.size(0) * (channels_last ? 1 : full.size(1))) {
    windows_.channels = channels_last ? full.size(-1) : 1;
    WindowSpan* spans = spans_.data();
    for (int64_t slot = 0; slot < 3; ++slot) {
      const int64_t axis = slot - 3 + std::ssize(size);
      const int64_t in = windows_.in[slot] = axis < 0 ? 1 : full.size(axis + (channels_last ? 1 : 2));
      const int64_t out = windows_.out[slot] = axis < 0 ? 1 : pooled.size(axis + (channels_last ? 1 : 2));
      windows_.spans[slot] = spans;
      if (axis < 0 || mode == "adaptive") {
        for (int64_t i = 0; i < out; ++i) *spans++ = adaptive_span(i, in, out);
        continue;
      }
      const int64_t width = size[axis].value();
      const int64_t step = stride[axis].value();
      const int64_t overhang = std::max<int64_t>((out - 1) * step + width - in, 0);
      const int64_t before = mode == "same" ? overhang / 2 : padding[2 * axis].value();
      const int64_t after = mode == "same" ? overhang - before : padding[2 * axis + 1].value();
      for (int64_t i = 0; i < out; ++i) {
        const int64_t first = i * step - before;
        const int64_t begin = std::clamp<int64_t>(first, 0, in);
        const int64_t end = std::clamp<int64_t>(first + width, 0, in);
        const int64_t divisor = exclusive ? end - begin : std::min(first + width, in + after) - first;
        *spans++ = {begin, end, divisor > 0 ? 1 / static_cast<double>(divisor) : 0};
      }
    }
  }

  const Windows& windows() const { return windows_; }
  int64_t images() const { return images_; }
  int64_t pixels() const { return windows_.in[0] * windows_.in[1] * windows_.in[2]; }
  int64_t rows() const { return windows_.out[0] * windows_.out[1]; }
  int64_t pooled_pixels() const { return rows() * windows_.out[2]; }

  // Whether height and width have windows of `size`, two apart, with `size` - 2 of padding.
  bool halves_planes_by(int64_t size) const {
    if (windows_.in[0] != 1 || windows_.out[0] != 1 || !is_whole(0)) return false;
    for (const int slot : {1, 2}) {
      const int64_t in = windows_.in[slot];
      if (windows_.out[slot] != (in + size - 2) / 2) return false;
      for (int64_t i = 0; i < windows_.out[slot]; ++i) {
        const WindowSpan span = windows_.spans[slot][i];
        if (span.begin != std::max<int64_t>(2 * i + 2 - size, 0) || span.end != std::min(2 * i + 2, in)) return false;
        if (size == 2 && span.share != 0.5) return false;
      }
    }
    return true;
  }
  bool is_global() const { return pooled_pixels() == 1 && is_whole(0) && is_whole(1) && is_whole(2); }

 private:
  static int64_t span_count(const Tensor& pooled, bool channels_last) {
    int64_t count = 2;
    for (int64_t axis = 2; axis < pooled.rank(); ++axis) count += pooled.size(channels_last ? axis - 1 : axis);
    return count;
  }

  static WindowSpan adaptive_span(int64_t i, int64_t in, int64_t out) {
    const auto begin = static_cast<int64_t>(static_cast<__int128>(i) * in / out);
    const auto end = static_cast<int64_t>((static_cast<__int128>(i + 1) * in + out - 1) / out);
    return {begin, end, 1 / static_cast<double>(end - begin)};
  }

  bool is_whole(int slot) const {
    const WindowSpan span = windows_.spans[slot][0];
    return span.begin == 0 && span.end == windows_.in[slot] && span.share == 1 / static_cast<double>(span.end);
  }

  Scratch<WindowSpan> spans_;
  int64_t images_;
  Windows windows_{};
};

template <class T>
T* advance(T* data, int64_t count) {
  return data != nullptr ? data + count : nullptr;
}

// One pooling, forward or, if there is a `y_grad`, backward.
template <class T>
struct Pooler {
  const Context& context;
  const Geometry& geometry;
  const PoolLoops<T>& loops;
  const typename PoolLoops<T>::Pooling& pooling;
  const T* x;
  const T* y_grad;
  T* out;

  void run() const {
    const Windows& windows = geometry.windows();
    if (windows.channels > 1) return over_windows();
    const bool even = windows.in[1] % 2 == 0 && windows.in[2] % 2 == 0;
    if (pooling.global != nullptr && geometry.is_global()) return over_planes(pooling.global);
    if ((even || y_grad == nullptr) && geometry.halves_planes_by(2)) return over_planes(pooling.two_by_two);
    if (pooling.three_by_three != nullptr && geometry.halves_planes_by(3)) return over_planes(pooling.three_by_three);
    const bool small = std::max(geometry.pixels(), geometry.pooled_pixels()) <= kLargestInterleavedPlane;
    if (small && geometry.images() > 2) return over_interleaved();
    over_windows();
  }

  int64_t out_pixels() const { return y_grad != nullptr ? geometry.pixels() : geometry.pooled_pixels(); }

  void over_planes(typename PoolLoops<T>::OverPlanes loop) const {
    const int64_t width = geometry.windows().in[2];
    context.parallel_for(geometry.images(), items_in(kGrain, geometry.pixels()), [&](int64_t begin, int64_t end) {
      loop({end - begin, geometry.pixels() / width, width}, advance(x, begin * geometry.pixels()),
           advance(y_grad, begin * geometry.pooled_pixels()), out + begin * out_pixels());
    });
  }

  void over_windows() const {
    const int64_t image_size = geometry.pixels() * geometry.windows().channels;
    const int64_t rows = geometry.rows();
    if (y_grad == nullptr) {
      context.parallel_for(
          geometry.images() * rows, items_in(kGrain, image_size / rows),
          [&](int64_t begin, int64_t end) { pooling.any(geometry.windows(), begin, end, x, y_grad, out); });
      return;
    }
    // Windows may overlap, so a thread takes whole images.
    context.parallel_for(geometry.images(), items_in(kGrain, image_size), [&](int64_t begin, int64_t end) {
      for (int64_t image = begin; image < end; ++image) {
        std::fill_n(out + image * image_size, image_size, T{0});
        pooling.any(geometry.windows(), image * rows, (image + 1) * rows, x, y_grad, out);
      }
    });
  }

  // Pools a vector's worth of planes at a time, as the channels of one image.
  void over_interleaved() const {
    const int64_t lanes = loops.lanes;
    const int64_t pixels = geometry.pixels();
    const int64_t pooled = geometry.pooled_pixels();
    Windows windows = geometry.windows();
    windows.channels = lanes;
    const int64_t groups = (geometry.images() + lanes - 1) / lanes;
    context.parallel_for(groups, items_in(kGrain / 2, pixels * lanes), [&](int64_t begin, int64_t end) {
      const Scratch<T> x_image(x != nullptr ? pixels * lanes : 1);
      const Scratch<T> grad_image(y_grad != nullptr ? pooled * lanes : 1);
      const Scratch<T> out_image(out_pixels() * lanes);
      for (int64_t first = begin * lanes; first < end * lanes; first += lanes) {
        const int64_t count = std::min(lanes, geometry.images() - first);
        if (x != nullptr) loops.interleave(x + first * pixels, count, pixels, x_image.data());
        if (y_grad != nullptr) {
          loops.interleave(y_grad + first * pooled, count, pooled, grad_image.data());
          std::fill_n(out_image.data(), pixels * lanes, T{0});
        }
        pooling.any(windows, 0, geometry.rows(), x_image.data(), grad_image.data(), out_image.data());
        loops.separate(out_image.data(), count, out_pixels(), out + first * out_pixels());
      }
    });
  }
};

void pool(const Context& context, const Geometry& geometry, const Tensor& x, const Tensor& y_grad, bool is_max,
          const Tensor& out) {
  SAMPAN_WITH_LOOPS(PoolLoops, out.dtype(), [&]<class T>(const PoolLoops<T>& loops) {
    if (geometry.pooled_pixels() == 0) {
      std::fill_n(out.data<T>(), out.numel(), T{0});
      return;
    }
    const auto& forward = is_max ? loops.max : loops.average;
    const auto& backward = is_max ? loops.max_grad : loops.average_grad;
    Pooler<T>{context,
              geometry,
              loops,
              y_grad.defined() ? backward : forward,
              data_or_null<T>(x),
              data_or_null<T>(y_grad),
              out.data<T>()}
        .run();
  });
}

// The pixel of the first NaN in a window, or else of its first maximum; -1 if it is empty.
template <class T>
int64_t find_maximum(const Windows& windows, const T* channel, WindowSpan depth, WindowSpan height, WindowSpan width) {
  int64_t found = -1;
  T best = 0;
  for (int64_t d = depth.begin; d < depth.end; ++d) {
    for (int64_t h = height.begin; h < height.end; ++h) {
      const int64_t row = (d * windows.in[1] + h) * windows.in[2];
      for (int64_t pixel = row + width.begin; pixel < row + width.end; ++pixel) {
        const T value = channel[pixel * windows.channels];
        if (value != value) return pixel;
        const bool higher = found < 0 || value > best;
        found = higher ? pixel : found;
        best = higher ? value : best;
      }
    }
  }
  return found;
}

// Calls body(position in the pooled tensor, position in x of the channel's first element, pixel of the maximum).
template <class T, class Body>
void for_each_maximum(const Context& context, const Geometry& geometry, const T* x, Body body) {
  const Windows& windows = geometry.windows();
  const int64_t image_size = geometry.pixels() * windows.channels;
  const int64_t rows = geometry.rows();
  context.parallel_for(
      geometry.images() * rows, items_in(kGrain / 4, image_size / rows), [&](int64_t begin, int64_t end) {
        for (int64_t row = begin, pooled = begin * windows.out[2] * windows.channels; row < end; ++row) {
          const int64_t image = row / rows * image_size;
          const WindowSpan depth = windows.spans[0][row % rows / windows.out[1]];
          const WindowSpan height = windows.spans[1][row % windows.out[1]];
          for (int64_t w = 0; w < windows.out[2]; ++w) {
            for (int64_t channel = image; channel < image + windows.channels; ++channel) {
              body(pooled++, channel, find_maximum(windows, x + channel, depth, height, windows.spans[2][w]));
            }
          }
        }
      });
}

}  // namespace

void max_pool(const Context& context, const Tensor& x, const Shape& size, const Shape& stride, const Shape& padding,
              const std::string& mode, bool channels_last, const Tensor& out) {
  pool(context, {x, out, size, stride, padding, mode, channels_last, true}, x, Tensor(), true, out);
}

void max_pool_grad(const Context& context, const Tensor& x, const Tensor& y_grad, const Shape& size,
                   const Shape& stride, const Shape& padding, const std::string& mode, bool channels_last,
                   const Tensor& out) {
  pool(context, {x, y_grad, size, stride, padding, mode, channels_last, true}, x, y_grad, true, out);
}

void max_pool_mask(const Context& context, const Tensor& x, const Shape& size, const Shape& stride,
                   const Shape& padding, const std::string& mode, bool channels_last, const Tensor& out) {
  const Geometry geometry(x, out, size, stride, padding, mode, channels_last, true);
  check(geometry.pixels() <= INT32_MAX, "an int32 mask cannot number the pixels of shape {}.", x.shape());
  SAMPAN_WITH_LOOPS(PoolLoops, x.dtype(), [&]<class T>(const PoolLoops<T>&) {
    for_each_maximum(context, geometry, x.data<T>(),
                     [mask = out.data<int32_t>()](int64_t pooled, int64_t, int64_t pixel) {
                       mask[pooled] = static_cast<int32_t>(pixel);
                     });
  });
}

void max_pool_select(const Context& context, const Tensor& x, const Tensor& values, const Shape& size,
                     const Shape& stride, const Shape& padding, const std::string& mode, bool channels_last,
                     const Tensor& out) {
  const Geometry geometry(x, out, size, stride, padding, mode, channels_last, true);
  SAMPAN_WITH_LOOPS(PoolLoops, x.dtype(), [&]<class T>(const PoolLoops<T>&) {
    const T* source = values.data<T>();
    T* target = out.data<T>();
    for_each_maximum(context, geometry, x.data<T>(), [&](int64_t pooled, int64_t channel, int64_t pixel) {
      target[pooled] = pixel < 0 ? 0 : source[channel + pixel * geometry.windows().channels];
    });
  });
}

void avg_pool(const Context& context, const Tensor& x, const Shape& size, const Shape& stride, const Shape& padding,
              const std::string& mode, bool channels_last, bool exclusive, const Tensor& out) {
  const Geometry geometry(x, out, size, stride, padding, mode, channels_last, exclusive);
  // One window to an image would leave threads idle, and pass over memory once for every few channels.
  if (channels_last && geometry.is_global() && geometry.pixels() >= kLeastReducedPixels) {
    return mean(context, x.alias({x.size(0), geometry.pixels(), x.size(-1)}), {1}, false,
                out.alias({x.size(0), x.size(-1)}));
  }
  pool(context, geometry, x, Tensor(), false, out);
}

void avg_pool_grad(const Context& context, const Tensor& y_grad, const Shape& shape, const Shape& size,
                   const Shape& stride, const Shape& padding, const std::string& mode, bool channels_last,
                   bool exclusive, const Tensor& out) {
  pool(context, {out, y_grad, size, stride, padding, mode, channels_last, exclusive}, Tensor(), y_grad, false, out);
}

}  // namespace sampan::cpu
