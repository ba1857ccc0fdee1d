// Resizing is a banded matrix along each axis, and its gradient is their transposes, so one loop serves both.

#include <cstring>

#include "kernels/cpu/around_axis.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/sampling.h"
#include "kernels/cpu/sampling/bands.h"
#include "kernels/cpu/sampling/loops.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 16384;

// Bands in the element type, over sources that are rows of `width` elements.
template <class T>
class RowBlender {
 public:
  RowBlender(const SamplingLoops<T>& loops, const Bands& bands, int64_t width)
      : loops_(loops), bands_(bands), width_(width), weights_(std::ssize(bands.weights)), offsets_(bands.taps) {
    std::copy(bands.weights.begin(), bands.weights.end(), weights_.data());
    for (int64_t k = 0; k < bands.taps; ++k) offsets_[k] = k * width;
  }

  void one(int64_t i, const T* sources, T* out) const {
    loops_.blend(sources + bands_.first[i] * width_, offsets_.data(), &weights_[i * bands_.taps], bands_.count[i],
                 width_, out);
  }

  void all(const T* sources, T* out) const {
    for (int64_t i = 0; i < bands_.results(); ++i) {
      if (width_ > 1) {
        one(i, sources, out + i * width_);
        continue;
      }
      T sum = 0;
      for (int64_t k = 0; k < bands_.count[i]; ++k) sum += weights_[i * bands_.taps + k] * sources[bands_.first[i] + k];
      out[i] = sum;
    }
  }

 private:
  const SamplingLoops<T>& loops_;
  const Bands& bands_;
  int64_t width_;
  Scratch<T> weights_;
  Scratch<int64_t> offsets_;
};

// Bands over single elements, blended a vector of results at a time if each vector's sources lie close together.
template <class T>
class LaneBlender {
 public:
  LaneBlender(const SamplingLoops<T>& loops, const Bands& bands)
      : loops_(loops),
        bands_(bands),
        stride_((bands.results() + loops.lanes - 1) / loops.lanes * loops.lanes),
        windows_(stride_ / loops.lanes),
        places_(stride_),
        weights_(stride_ * bands.taps),
        usable_(loops.blend_lanes != nullptr) {
    for (int64_t begin = 0; begin < stride_ && usable_; begin += loops.lanes) {
      const int64_t end = std::min(begin + loops.lanes, bands.results());
      int64_t& window = windows_[begin / loops.lanes] = bands.sources;
      for (int64_t i = begin; i < end; ++i) window = bands.count[i] > 0 ? std::min(window, bands.first[i]) : window;
      for (int64_t i = begin; i < end; ++i) {
        if (bands.count[i] == 0) continue;
        usable_ &= bands.first[i] - window < 2 * loops.lanes;
        places_[i] = static_cast<int32_t>(bands.first[i] - window);
        for (int64_t k = 0; k < bands.count[i]; ++k) weights_[k * stride_ + i] = static_cast<T>(bands.row(i)[k]);
      }
    }
  }

  bool usable() const { return usable_; }
  // How far past their end the sources must be readable.
  int64_t overhang() const { return 2 * loops_.lanes + bands_.taps; }

  void all(const T* sources, T* out) const {
    loops_.blend_lanes({bands_.results(), stride_, bands_.taps, windows_.data(), places_.data(), weights_.data()},
                       sources, out);
  }

 private:
  const SamplingLoops<T>& loops_;
  const Bands& bands_;
  int64_t stride_;
  std::vector<int64_t> windows_;
  std::vector<int32_t> places_;
  std::vector<T> weights_;
  bool usable_;
};

// Takes `images` of shape [rows, columns, channels] through the bands of both axes. Each line of the result is blended
// from whole rows first, and then along itself while it is in the cache.
template <class T>
void resize_planes(const Context& context, const SamplingLoops<T>& loops, int64_t images, const Bands& rows,
                   const Bands& columns, int64_t channels, const T* x, T* out) {
  const int64_t width = columns.sources * channels;
  const int64_t out_width = columns.results() * channels;
  const RowBlender<T> down(loops, rows, width);
  const RowBlender<T> across(loops, columns, channels);
  const LaneBlender<T> across_lanes(loops, columns);
  const bool in_lanes = channels == 1 && across_lanes.usable();
  const int64_t grain = items_in(kGrain, width * rows.taps + out_width);
  context.parallel_for(images * rows.results(), grain, [&](int64_t begin, int64_t end) {
    const Workspace<T> line(width + across_lanes.overhang());
    std::fill_n(line.data() + width, across_lanes.overhang(), T{0});
    const T* image = x + begin / rows.results() * rows.sources * width;
    for (int64_t i = begin, row = begin % rows.results(); i < end; ++i) {
      down.one(row, image, line.data());
      if (in_lanes) {
        across_lanes.all(line.data(), out + i * out_width);
      } else {
        across.all(line.data(), out + i * out_width);
      }
      if (++row == rows.results()) {
        row = 0;
        image += rows.sources * width;
      }
    }
  });
}

// The bands of the depth, the height and the width, of which the missing ones have size 1.
class Resizer {
 public:
  Resizer(const Tensor& input, const Tensor& output, const TensorList& scale, const std::string& mode,
          const std::string& alignment, bool channels_last)
      : images_(input.size(0) * (channels_last ? 1 : input.size(1))), channels_(channels_last ? input.size(-1) : 1) {
    const int64_t axes = input.rank() - 2;
    bands_.resize(3 - axes, Bands::identity(1));
    for (int64_t i = 0; i < axes; ++i) {
      const int64_t axis = i + (channels_last ? 1 : 2);
      const double factor = scale.empty() ? 0 : scale[i].as_double();
      check(scale.empty() || (factor > 1e-30 && factor < 1e30), "a scale must be positive and finite, but is {}.",
            factor);
      const bool starts_single = axes == 2 && !mode.ends_with("_antialias");
      const bool single_precision = input.dtype() == DType::float32;
      bands_.push_back(
          Resizing{input.size(axis), output.size(axis), factor, mode, alignment, starts_single, single_precision}
              .bands());
    }
  }

  void transpose() {
    for (Bands& bands : bands_) bands = bands.transposed();
  }

  void blend(const Context& context, const Tensor& x, const Tensor& out) const {
    SAMPAN_WITH_LOOPS(SamplingLoops, x.dtype(), [&]<class T>(const SamplingLoops<T>& loops) {
      const Bands& depth = bands_[0];
      const bool flat = depth.sources == 1 && depth.results() == 1 && depth.row(0)[0] == 1;
      const int64_t plane = bands_[1].results() * bands_[2].results() * channels_;
      const Scratch<T> planes(flat ? 1 : images_ * depth.sources * plane);
      resize_planes<T>(context, loops, images_ * depth.sources, bands_[1], bands_[2], channels_, x.data<T>(),
                       flat ? out.data<T>() : planes.data());
      if (flat) return;
      const RowBlender<T> through(loops, depth, plane);
      context.parallel_for(images_ * depth.results(), items_in(kGrain, plane), [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          through.one(i % depth.results(), &planes[i / depth.results() * depth.sources * plane],
                      out.data<T>() + i * plane);
        }
      });
    });
  }

  // The nearest pixels, for dtypes that cannot be blended.
  void pick(const Tensor& x, const Tensor& out) const {
    const int64_t pixel = channels_ * item_size(x.dtype());
    std::byte* target = out.bytes();
    for (int64_t image = 0; image < images_; ++image) {
      for (const int64_t plane : bands_[0].first) {
        for (const int64_t row : bands_[1].first) {
          const int64_t line = ((image * bands_[0].sources + plane) * bands_[1].sources + row) * bands_[2].sources;
          for (const int64_t column : bands_[2].first) {
            std::memcpy(target, x.bytes() + (line + column) * pixel, pixel);
            target += pixel;
          }
        }
      }
    }
  }

 private:
  int64_t images_;
  int64_t channels_;
  std::vector<Bands> bands_;
};

}  // namespace

void interpolate(const Context& context, const Tensor& x, const Shape& size, const TensorList& scale,
                 const std::string& mode, const std::string& alignment, bool channels_last, const Tensor& out) {
  if (x.shape() == out.shape()) return copy(context, x, out);
  const Resizer resizer(x, out, scale, mode, alignment, channels_last);
  if (!is_floating(x.dtype())) return resizer.pick(x, out);
  resizer.blend(context, x, out);
}

void interpolate_grad(const Context& context, const Tensor& y_grad, const Shape& shape, const TensorList& scale,
                      const std::string& mode, const std::string& alignment, bool channels_last, const Tensor& out) {
  if (y_grad.shape() == out.shape()) return copy(context, y_grad, out);
  Resizer resizer(out, y_grad, scale, mode, alignment, channels_last);
  resizer.transpose();
  resizer.blend(context, y_grad, out);
}

}  // namespace sampan::cpu
