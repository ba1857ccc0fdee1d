// Pooling within boxes. A bin's weights are a product of one band along the height and one along the width.

#include <algorithm>
#include <cmath>

#include "kernels/cpu/declared/sampling.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/sampling/bands.h"
#include "kernels/cpu/sampling/loops.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 16384;

// Paddle finds the edges of bins in float32, and which pixels they hold depends on that.
float single(double value) { return static_cast<float>(value); }

// Bins of whole pixels, with edges at `offset` + floor and ceil of `start` + i * `step`.
Bands whole_pixels(int64_t bins, int64_t size, float start, float step, double offset) {
  const auto inside = [&](float edge) {
    return static_cast<int64_t>(std::clamp(edge + offset, 0.0, static_cast<double>(size)));
  };
  const auto begin = [&](int64_t i) { return inside(std::floor(static_cast<float>(i) * step + start)); };
  const auto end = [&](int64_t i) { return inside(std::ceil(static_cast<float>(i + 1) * step + start)); };
  int64_t taps = 1;
  for (int64_t i = 0; i < bins; ++i) taps = std::max(taps, end(i) - begin(i));
  Bands bands(bins, size, taps);
  for (int64_t i = 0; i < bins; ++i) {
    const int64_t first = begin(i);
    const int64_t count = end(i) - first;
    for (int64_t k = 0; k < count; ++k) bands.add(i, first + k, 1 / static_cast<double>(count));
  }
  return bands;
}

// Bins that average evenly spaced linear samples. One more than a pixel outside counts as zero.
Bands sampled_pixels(int64_t bins, int64_t size, double start, double length, int64_t wanted) {
  const double step = length / static_cast<double>(bins);
  const double samples = wanted > 0 ? static_cast<double>(wanted) : std::ceil(single(step));
  const auto limit = static_cast<double>(size);
  Bands bands(bins, size, static_cast<int64_t>(std::min(std::abs(step) + 4, limit + 1)));
  if (samples < 1 || size == 0) return bands;
  const double gap = std::abs(step) / samples;
  for (int64_t i = 0; i < bins; ++i) {
    const double low = start + static_cast<double>(step < 0 ? i + 1 : i) * step + gap / 2;
    // A huge box has few samples inside the image, and only those are visited.
    const double skipped = wanted > 0 ? 0 : std::clamp(std::floor((-1 - low) / gap), 0.0, samples);
    for (auto k = static_cast<int64_t>(skipped); k < static_cast<int64_t>(samples); ++k) {
      const double exact = low + static_cast<double>(k) * gap;
      if (exact > limit) break;
      if (exact < -1) continue;
      const double place = std::clamp(exact, 0.0, limit - 1);
      const auto pixel = static_cast<int64_t>(place);
      const double rest = place - static_cast<double>(pixel);
      bands.add(i, pixel, (1 - rest) / samples);
      bands.add(i, pixel + 1, rest / samples);
    }
  }
  return bands;
}

class Regions {
 public:
  Regions(const Tensor& images, const Tensor& boxes, const Tensor& boxes_num, const IntList& size, double scale,
          std::string_view mode, int64_t samples)
      : images_(images), boxes_(boxes), size_(size), scale_(scale), mode_(mode), samples_(samples) {
    const int64_t* counts = boxes_num.data<int64_t>();
    for (int64_t n = 0; n < boxes_num.numel(); ++n) {
      check(counts[n] >= 0 && counts[n] <= boxes.size(0) - std::ssize(owners_),
            "boxes_num must add up to the {} boxes, but has {} for image {} after {} before it.", boxes.size(0),
            counts[n], n, owners_.size());
      owners_.insert(owners_.end(), counts[n], n);
    }
    check(std::ssize(owners_) == boxes.size(0), "boxes_num adds up to {}, but there are {} boxes.", owners_.size(),
          boxes.size(0));
    for (int64_t i = 0; i < boxes.numel(); ++i) {
      check(std::abs(edge(i)) < 1e12 && std::abs(edge(i) * scale) < 1e12,
            "box {} has the coordinate {}, which is not a usable number.", i / 4, edge(i));
    }
  }

  // Calls body(bin, offsets, weights, count) for each bin of the boxes from `begin` up to `end`. Bins are numbered
  // through all boxes, and the offsets are those of the first channel that the bin reads in each of its pixels.
  template <class T>
  void for_each_bin(int64_t begin, int64_t end,
                    FunctionRef<void(int64_t, const int64_t*, const T*, int64_t)> body) const {
    const int64_t width = images_.size(2);
    const int64_t channels = images_.size(3);
    const int64_t bins = size_[0] * size_[1];
    const int64_t share = mode_ == "sensitive" ? channels / bins : 0;
    std::vector<int64_t> offsets;
    std::vector<T> weights;
    for (int64_t box = begin; box < end; ++box) {
      const Bands rows = bands(box, 0);
      const Bands columns = bands(box, 1);
      offsets.resize(rows.taps * columns.taps);
      weights.resize(rows.taps * columns.taps);
      for (int64_t bin = 0; bin < bins; ++bin) {
        const int64_t i = bin / size_[1];
        const int64_t j = bin % size_[1];
        int64_t count = 0;
        for (int64_t y = 0; y < rows.count[i]; ++y) {
          const int64_t line = (owners_[box] * images_.size(1) + rows.first[i] + y) * width + columns.first[j];
          for (int64_t x = 0; x < columns.count[j]; ++x, ++count) {
            offsets[count] = (line + x) * channels + bin * share;
            weights[count] = static_cast<T>(rows.row(i)[y] * columns.row(j)[x]);
          }
        }
        body(box * bins + bin, offsets.data(), weights.data(), count);
      }
    }
  }

 private:
  double edge(int64_t i) const {
    return boxes_.dtype() == DType::float32 ? boxes_.data<float>()[i] : boxes_.data<double>()[i];
  }

  Bands bands(int64_t box, int64_t axis) const {
    const double low = edge(4 * box + 1 - axis);
    const double high = edge(4 * box + 3 - axis);
    const int64_t bins = size_[axis];
    const int64_t size = images_.size(axis + 1);
    if (mode_ == "maximum") {
      const float first = std::round(single(low * single(scale_)));
      const float length = std::max(std::round(single(high * single(scale_))) - first + 1, 1.0F);
      return whole_pixels(bins, size, 0, length / static_cast<float>(bins), first);
    }
    if (mode_ == "sensitive") {
      const float first = single(std::round(low) * single(scale_));
      const float length = std::max(single((std::round(high) + 1) * single(scale_)) - first, 0.1F);
      return whole_pixels(bins, size, first, length / static_cast<float>(bins), 0);
    }
    const double length = (high - low) * scale_;
    if (mode_ == "aligned") return sampled_pixels(bins, size, low * scale_ - 0.5, length, samples_);
    return sampled_pixels(bins, size, low * scale_, std::max(length, 1.0), samples_);
  }

  const Tensor& images_;
  const Tensor& boxes_;
  const IntList& size_;
  double scale_;
  std::string_view mode_;
  int64_t samples_;
  std::vector<int64_t> owners_;
};

int64_t grain_for(const Tensor& out) { return items_in(kGrain / 4, out.numel() / out.size(0)); }

}  // namespace

void roi_average(const Context& context, const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
                 const IntList& size, double scale, const std::string& mode, int64_t samples, const Tensor& out) {
  const Regions regions(x, boxes, boxes_num, size, scale, mode, samples);
  const int64_t channels = out.size(3);
  SAMPAN_WITH_LOOPS(SamplingLoops, x.dtype(), [&]<class T>(const SamplingLoops<T>& loops) {
    context.parallel_for(out.size(0), grain_for(out), [&](int64_t begin, int64_t end) {
      regions.for_each_bin<T>(begin, end, [&](int64_t bin, const int64_t* offsets, const T* weights, int64_t count) {
        loops.blend(x.data<T>(), offsets, weights, count, channels, out.data<T>() + bin * channels);
      });
    });
  });
}

void roi_average_grad(const Context& context, const Tensor& y_grad, const Tensor& boxes, const Tensor& boxes_num,
                      const Shape& shape, const IntList& size, double scale, const std::string& mode, int64_t samples,
                      const Tensor& out) {
  const Regions regions(out, boxes, boxes_num, size, scale, mode, samples);
  const int64_t channels = y_grad.size(3);
  SAMPAN_WITH_LOOPS(SamplingLoops, out.dtype(), [&]<class T>(const SamplingLoops<T>& loops) {
    std::fill_n(out.data<T>(), out.numel(), T{0});
    // Boxes overlap, so threads share out the channels, in whole cache lines.
    constexpr int64_t block = 64;
    const int64_t grain = items_in(kGrain, y_grad.numel() / channels * block);
    context.parallel_for(divide_up(channels, block), grain, [&](int64_t begin, int64_t end) {
      const int64_t first = begin * block;
      const int64_t width = std::min(end * block, channels) - first;
      const auto add = [&](int64_t bin, const int64_t* offsets, const T* weights, int64_t count) {
        loops.spread(y_grad.data<T>() + bin * channels + first, offsets, weights, count, width, out.data<T>() + first);
      };
      regions.for_each_bin<T>(0, y_grad.size(0), add);
    });
  });
}

void roi_argmax(const Context& context, const Tensor& x, const Tensor& boxes, const Tensor& boxes_num,
                const IntList& size, double scale, const Tensor& out) {
  const Regions regions(x, boxes, boxes_num, size, scale, "maximum", 0);
  const int64_t channels = out.size(3);
  visit_float(x.dtype(), [&]<class T>() {
    const T* values = x.data<T>();
    context.parallel_for(out.size(0), grain_for(out), [&](int64_t begin, int64_t end) {
      regions.for_each_bin<T>(begin, end, [&](int64_t bin, const int64_t* offsets, const T*, int64_t count) {
        int64_t* places = out.data<int64_t>() + bin * channels;
        for (int64_t c = 0; c < channels; ++c) places[c] = count > 0 ? offsets[0] + c : -1;
        for (int64_t k = 1; k < count; ++k) {
          for (int64_t c = 0; c < channels; ++c) {
            places[c] = values[offsets[k] + c] > values[places[c]] ? offsets[k] + c : places[c];
          }
        }
      });
    });
  });
}

}  // namespace sampan::cpu
