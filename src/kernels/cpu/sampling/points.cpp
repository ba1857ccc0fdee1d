#include <algorithm>
#include <utility>

#include "kernels/cpu/declared/sampling.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/sampling/loops.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 16384;

// The pixels of an image that one point reads.
template <class T>
struct Corners {
  int64_t count = 0;
  int64_t offsets[8];
  T weights[8];
};

class Locator {
 public:
  Locator(const Tensor& images, bool nearest, const IntList& slopes) : axes_(images.rank() - 2), nearest_(nearest) {
    image_size_ = images.size(-1);
    for (int64_t i = 0; i < axes_; ++i) {
      sizes_[i] = images.size(axes_ - i);
      steps_[i] = image_size_;
      image_size_ *= sizes_[i];
    }
    for (const int64_t axis : slopes) ++orders_[axis];
  }

  int64_t image_size() const { return image_size_; }

  template <class T>
  void locate(const T* points, int64_t number, Corners<T>& corners) const {
    if (axes_ == 2 && !nearest_ && locate_inside(points[2 * number], points[2 * number + 1], corners)) return;
    corners.count = image_size_ > 0 ? 1 : 0;
    corners.offsets[0] = 0;
    corners.weights[0] = 1;
    for (int64_t axis = 0; axis < axes_ && corners.count > 0; ++axis) {
      const T place = points[number * axes_ + axis];
      if (place >= -1 && place < static_cast<T>(sizes_[axis])) [[likely]] {
        extend(axis, place, corners);
      } else if (place != place && !nearest_) {
        corners.weights[0] = place;
      } else {
        corners.count = 0;
      }
    }
  }

 private:
  // The weights of the pixels before and after a point that lies `rest` past the first.
  template <class T>
  std::pair<T, T> weights_along(int64_t axis, T rest) const {
    if (orders_[axis] == 0) return {1 - rest, rest};
    return orders_[axis] == 1 ? std::pair<T, T>{-1, 1} : std::pair<T, T>{0, 0};
  }

  // The usual case: a point among four pixels of an image.
  template <class T>
  bool locate_inside(T x, T y, Corners<T>& corners) const {
    if (!(x >= 0 && y >= 0 && x < static_cast<T>(sizes_[0] - 1) && y < static_cast<T>(sizes_[1] - 1))) return false;
    const auto column = static_cast<int64_t>(x);
    const auto row = static_cast<int64_t>(y);
    const auto [left, right] = weights_along(0, x - static_cast<T>(column));
    const auto [upper, lower] = weights_along(1, y - static_cast<T>(row));
    corners.count = 4;
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      corners.offsets[k] = (column + k % 2) * steps_[0] + (row + k / 2) * steps_[1];
      corners.weights[k] = (k % 2 == 0 ? left : right) * (k / 2 == 0 ? upper : lower);
    }
    return true;
  }

  // Adds an axis, along which the point lies next to at least one pixel.
  template <class T>
  void extend(int64_t axis, T place, Corners<T>& corners) const {
    int64_t low = place < 0 ? -1 : static_cast<int64_t>(place);
    auto [low_weight, high_weight] = weights_along(axis, place - static_cast<T>(low));
    bool both = low >= 0 && low + 1 < sizes_[axis];
    if (nearest_) {
      low += high_weight > T{0.5} || (high_weight == T{0.5} && low % 2 != 0) ? 1 : 0;
      low_weight = 1;
      both = false;
    } else if (low < 0) {
      low = 0;
      low_weight = high_weight;
    }
    const int64_t count = low >= 0 && low < sizes_[axis] ? corners.count : 0;
    for (int64_t k = 0; k < count; ++k) {
      corners.offsets[k] += low * steps_[axis];
      corners.offsets[count + k] = corners.offsets[k] + steps_[axis];
      corners.weights[count + k] = corners.weights[k] * high_weight;
      corners.weights[k] *= low_weight;
    }
    corners.count = both ? 2 * count : count;
  }

  int64_t axes_;
  bool nearest_;
  int64_t image_size_;
  int64_t sizes_[3] = {};
  int64_t steps_[3] = {};
  int orders_[3] = {};
};

}  // namespace

void sample_points(const Context& context, const Tensor& x, const Tensor& points, bool nearest, const IntList& slopes,
                   const Tensor& out) {
  const Locator locator(x, nearest, slopes);
  const int64_t count = out.size(1);
  const int64_t channels = out.size(2);
  SAMPAN_WITH_LOOPS(SamplingLoops, x.dtype(), [&]<class T>(const SamplingLoops<T>& loops) {
    context.parallel_for(out.size(0) * count, items_in(kGrain, channels + 16), [&](int64_t begin, int64_t end) {
      const T* places = points.data<T>();
      T* results = out.data<T>();
      Corners<T> corners;
      for (int64_t i = begin; i < end;) {
        const T* image = x.data<T>() + i / count * locator.image_size();
        for (const int64_t last = std::min(end, (i / count + 1) * count); i < last; ++i) {
          locator.locate(places, i, corners);
          loops.blend(image, corners.offsets, corners.weights, corners.count, channels, results + i * channels);
        }
      }
    });
  });
}

void sample_points_grad(const Context& context, const Tensor& y_grad, const Tensor& points, const Shape& shape,
                        bool nearest, const IntList& slopes, const Tensor& out) {
  const Locator locator(out, nearest, slopes);
  const int64_t count = y_grad.size(1);
  const int64_t channels = y_grad.size(2);
  SAMPAN_WITH_LOOPS(SamplingLoops, out.dtype(), [&]<class T>(const SamplingLoops<T>& loops) {
    // Points may share pixels, so a thread takes whole images.
    context.parallel_for(out.size(0), items_in(kGrain, count * (channels + 16)), [&](int64_t begin, int64_t end) {
      const T* places = points.data<T>();
      const T* grads = y_grad.data<T>();
      Corners<T> corners;
      for (int64_t n = begin; n < end; ++n) {
        T* image = out.data<T>() + n * locator.image_size();
        std::fill_n(image, locator.image_size(), T{0});
        for (int64_t i = n * count; i < (n + 1) * count; ++i) {
          locator.locate(places, i, corners);
          loops.spread(grads + i * channels, corners.offsets, corners.weights, corners.count, channels, image);
        }
      }
    });
  });
}

}  // namespace sampan::cpu
