#include "kernels/cpu/declared/pool.h"

#include <algorithm>

#include "kernels/cpu/declared/reduction.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/pool/geometry.h"
#include "kernels/cpu/pool/loops.h"
#include "sampan/core/allocator.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kLeastReducedPixels = 256;
constexpr int64_t kGrain = 16384;
// Planes are moved into the lanes of a vector only while that copy stays small.
constexpr int64_t kLargestInterleavedPlane = int64_t{1} << 18;

template <class T>
T* advance(T* data, int64_t count) {
  return data != nullptr ? data + count : nullptr;
}

// One pooling, forward or, if there is a `y_grad`, backward.
template <class T>
struct Pooler {
  const Context& context;
  const PoolGeometry& geometry;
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
    const int64_t groups = divide_up(geometry.images(), lanes);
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

void pool(const Context& context, const PoolGeometry& geometry, const Tensor& x, const Tensor& y_grad, bool is_max,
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
void for_each_maximum(const Context& context, const PoolGeometry& geometry, const T* x, Body body) {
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
  const PoolGeometry geometry(x, out, size, stride, padding, mode, channels_last, true);
  check(geometry.pixels() <= INT32_MAX, "an int32 mask cannot number the pixels of shape {}.", x.shape());
  visit_float(x.dtype(), [&]<class T>() {
    for_each_maximum(context, geometry, x.data<T>(),
                     [mask = out.data<int32_t>()](int64_t pooled, int64_t, int64_t pixel) {
                       mask[pooled] = static_cast<int32_t>(pixel);
                     });
  });
}

void max_pool_select(const Context& context, const Tensor& x, const Tensor& values, const Shape& size,
                     const Shape& stride, const Shape& padding, const std::string& mode, bool channels_last,
                     const Tensor& out) {
  const PoolGeometry geometry(x, out, size, stride, padding, mode, channels_last, true);
  visit_float(x.dtype(), [&]<class T>() {
    const T* source = values.data<T>();
    T* target = out.data<T>();
    for_each_maximum(context, geometry, x.data<T>(), [&](int64_t pooled, int64_t channel, int64_t pixel) {
      target[pooled] = pixel < 0 ? 0 : source[channel + pixel * geometry.windows().channels];
    });
  });
}

void avg_pool(const Context& context, const Tensor& x, const Shape& size, const Shape& stride, const Shape& padding,
              const std::string& mode, bool channels_last, bool exclusive, const Tensor& out) {
  const PoolGeometry geometry(x, out, size, stride, padding, mode, channels_last, exclusive);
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
