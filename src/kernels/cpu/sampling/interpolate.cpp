// Resizing is a banded matrix along each axis, and its gradient is their transposes, so one loop serves both.

#include <algorithm>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/sampling.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/sampling/bands.h"
#include "kernels/cpu/sampling/loops.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 16384;
constexpr int64_t kLeastCopiedChannels = 4;

// Bands in the element type, over sources that are rows of `width` elements.
template <class T>
class RowBlender {
 public:
  RowBlender(const SamplingLoops<T>& loops, const Bands& bands, int64_t width)
      : loops_(loops), bands_(bands), width_(width), weights_(std::ssize(bands.weights)), offsets_(bands.taps) {
    std::copy(bands.weights.begin(), bands.weights.end(), weights_.data());
    for (int64_t k = 0; k < bands.taps; ++k) offsets_[k] = k * width;
  }

  // `sources` starts at source number `origin`.
  void one(int64_t i, const T* sources, T* out, int64_t origin = 0) const {
    loops_.blend(sources + std::max<int64_t>(bands_.first[i] - origin, 0) * width_, offsets_.data(),
                 &weights_[i * bands_.taps], bands_.count[i], width_, out);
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
        stride_(round_up(bands.results(), loops.lanes)),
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

// Takes images of shape [rows, columns, channels] through the bands of both axes, a few lines at a time so that they
// stay in the cache between the two. Blending along a line costs more than blending lines, so it is done on the fewer.
template <class T>
class PlaneResizer {
 public:
  PlaneResizer(const SamplingLoops<T>& loops, const Bands& rows, const Bands& columns, int64_t channels)
      : rows_(rows),
        width_(columns.sources * channels),
        out_width_(columns.results() * channels),
        adds_lines_(rows.results() > rows.sources),
        down_(loops, rows, adds_lines_ ? out_width_ : width_),
        across_(loops, columns, channels),
        across_lanes_(loops, columns),
        in_lanes_(channels == 1 && across_lanes_.usable()) {}

  void run(const Context& context, int64_t images, const T* x, T* out) const {
    const int64_t lines = rows_.results();
    const int64_t block = std::max<int64_t>(items_in(kGrain / 4, width_), adds_lines_ ? 8 * rows_.taps : 1);
    const int64_t grain = items_in(kGrain, width_ * rows_.taps + out_width_);
    context.parallel_for(images * lines, grain, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin, count = 0; i < end; i += count) {
        count = std::min({block, lines - i % lines, end - i});
        const T* image = x + i / lines * rows_.sources * width_;
        if (adds_lines_) {
          across_then_down(image, i % lines, count, out + i * out_width_);
        } else {
          down_then_across(image, i % lines, count, out + i * out_width_);
        }
      }
    });
  }

 private:
  // `lines` has room for the overhang after them.
  void across(T* lines, int64_t count, T* out) const {
    std::fill_n(lines + count * width_, across_lanes_.overhang(), T{0});
    for (int64_t i = 0; i < count; ++i) {
      if (in_lanes_) {
        across_lanes_.all(lines + i * width_, out + i * out_width_);
      } else {
        across_.all(lines + i * width_, out + i * out_width_);
      }
    }
  }

  void down_then_across(const T* image, int64_t first, int64_t count, T* out) const {
    const Workspace<T> lines(count * width_ + across_lanes_.overhang());
    for (int64_t i = 0; i < count; ++i) down_.one(first + i, image, lines.data() + i * width_);
    across(lines.data(), count, out);
  }

  void across_then_down(const T* image, int64_t first, int64_t count, T* out) const {
    int64_t low = rows_.sources;
    int64_t high = 0;
    for (int64_t i = first; i < first + count; ++i) {
      if (rows_.count[i] == 0) continue;
      low = std::min(low, rows_.first[i]);
      high = std::max(high, rows_.first[i] + rows_.count[i]);
    }
    const int64_t sources = std::max<int64_t>(high - low, 0);
    const Workspace<T> lines(sources * width_ + across_lanes_.overhang());
    const Workspace<T> resized(sources * out_width_ + 1);
    std::copy_n(image + low * width_, sources * width_, lines.data());
    across(lines.data(), sources, resized.data());
    for (int64_t i = 0; i < count; ++i) down_.one(first + i, resized.data(), out + i * out_width_, low);
  }

  const Bands& rows_;
  int64_t width_;
  int64_t out_width_;
  bool adds_lines_;
  RowBlender<T> down_;
  RowBlender<T> across_;
  LaneBlender<T> across_lanes_;
  bool in_lanes_;
};

// The bands of the depth, the height and the width, of which the missing ones have size 1.
class Resizer {
 public:
  Resizer(const Tensor& input, const Tensor& output, const TensorList& scale, const std::string& mode,
          const std::string& alignment, bool channels_last)
      : images_(input.size(0) * (channels_last ? 1 : input.size(1))), channels_(channels_last ? input.size(-1) : 1) {
    bands_ = resizing_bands(input, output, scale, mode, alignment, channels_last);
    bands_.insert(bands_.begin(), 3 - bands_.size(), Bands::identity(1));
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
      PlaneResizer<T>(loops, bands_[1], bands_[2], channels_)
          .run(context, images_ * depth.sources, x.data<T>(), flat ? out.data<T>() : planes.data());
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

  // The nearest pixels, each copied whole.
  void pick(const Context& context, const Tensor& x, const Tensor& out) const {
    const Bands& planes = bands_[0];
    const Bands& rows = bands_[1];
    const Bands& columns = bands_[2];
    const int64_t pixel = channels_ * item_size(x.dtype());
    const int64_t line_bytes = columns.results() * pixel;
    const int64_t lines = images_ * planes.results() * rows.results();
    context.parallel_for(lines, items_in(kCopyGrainBytes, line_bytes), [&](int64_t begin, int64_t end) {
      std::byte* target = out.bytes() + begin * line_bytes;
      for (int64_t line = begin, previous = -1; line < end; ++line) {
        const int64_t slice = line / rows.results();
        const int64_t plane = slice / planes.results() * planes.sources + planes.first[slice % planes.results()];
        const int64_t source = plane * rows.sources + rows.first[line % rows.results()];
        if (std::exchange(previous, source) == source) {
          target = std::copy_n(target - line_bytes, line_bytes, target);
          continue;
        }
        const std::byte* const pixels = x.bytes() + source * columns.sources * pixel;
        for (const int64_t column : columns.first) target = std::copy_n(pixels + column * pixel, pixel, target);
      }
    });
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
  const bool has_long_pixels = channels_last && x.size(-1) >= kLeastCopiedChannels;
  if (!is_floating(x.dtype()) || (mode == "nearest" && has_long_pixels)) return resizer.pick(context, x, out);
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
