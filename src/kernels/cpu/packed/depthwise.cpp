// A patch of the image is copied a cache line of channels at a time, so that it stays in the first-level cache while
// every tap passes over it, however far apart its pixels lay.

#include <algorithm>

#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/packed/packed.h"
#include "sampan/core/dim.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kPatchPixels = 384;  // 24 KiB

int64_t span_of(const ConvAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation + 1;
}

class PatchFilter {
 public:
  PatchFilter(const ConvProblem& problem, const float* packed, const PackedOutput& output, int64_t height,
              int64_t width)
      : rows_(problem.rows),
        columns_(problem.columns),
        channels_(problem.groups),
        packed_(packed),
        output_(output),
        row_size_(span_of(columns_, width) * kDepthwiseChannels),
        patch_((Dim(std::min(span_of(rows_, height), rows_.input)) * row_size_).value()),
        finish_(output) {}

  void run(const float* input, int64_t image, Range down, Range across) {
    const int64_t top = down.begin * rows_.stride - rows_.padding;
    const int64_t left = across.begin * columns_.stride - columns_.padding;
    const Range ys{std::max<int64_t>(top, 0), std::min(top + span_of(rows_, down.size()), rows_.input)};
    const Range xs{std::max<int64_t>(left, 0), std::min(left + span_of(columns_, across.size()), columns_.input)};
    const int64_t before = std::min((xs.begin - left) * kDepthwiseChannels, row_size_);
    const int64_t after = before + std::max<int64_t>(xs.size(), 0) * kDepthwiseChannels;
    for (int64_t y = 0; y < ys.size(); ++y) {
      std::fill_n(patch_.data() + y * row_size_, before, 0.0F);
      std::fill_n(patch_.data() + y * row_size_ + after, row_size_ - after, 0.0F);
    }
    for (int64_t next = 0; next < channels_; next += kDepthwiseChannels) {
      const int64_t channel = std::min(next, channels_ - kDepthwiseChannels);  // the last part overlaps the one before
      for (int64_t y = ys.begin; y < ys.end && xs.size() > 0; ++y) {
        SAMPAN_SELECT(gather_channels)(
            input + ((image * rows_.input + y) * columns_.input + xs.begin) * channels_ + channel, channels_, xs.size(),
            patch_.data() + (y - ys.begin) * row_size_ + before);
      }
      for (int64_t row = down.begin; row < down.end; ++row) filter_row(image, row, across, channel, ys.begin);
    }
    for (int64_t row = down.begin; row < down.end; ++row) {
      finish_({pixel_at(image, row, across.begin), pixel_at(image, row, across.end)}, {0, channels_});
    }
  }

 private:
  int64_t pixel_at(int64_t image, int64_t row, int64_t column) const {
    return (image * rows_.output + row) * columns_.output + column;
  }

  void filter_row(int64_t image, int64_t row, Range across, int64_t channel, int64_t patch_top) const {
    static constexpr float kNoBias[kDepthwiseChannels] = {};
    const int64_t top = row * rows_.stride - rows_.padding;
    const auto taps_above = [&](int64_t y) {
      return std::clamp<int64_t>(rows_.dilation == 1 ? y - top : divide_up(y - top, rows_.dilation), 0, rows_.taps);
    };
    const int64_t count = taps_above(rows_.input) - taps_above(0);
    const int64_t first = count > 0 ? taps_above(0) : 0;
    SAMPAN_SELECT(filter_depthwise_row)(
        {.input = patch_.data() + (count > 0 ? top + first * rows_.dilation - patch_top : 0) * row_size_,
         .row_step = rows_.dilation * row_size_,
         .row_count = count,
         .filters = packed_ + first * columns_.taps * channels_ + channel,
         .bias = output_.bias != nullptr ? output_.bias + channel : kNoBias,
         .channels = channels_,
         .taps = columns_.taps,
         .stride = columns_.stride,
         .dilation = columns_.dilation,
         .pixels = across.size(),
         .output = output_.data() + pixel_at(image, row, across.begin) * channels_ + channel});
  }

  const ConvAxis& rows_;
  const ConvAxis& columns_;
  int64_t channels_;
  const float* packed_;
  const PackedOutput& output_;
  int64_t row_size_;
  Workspace<float> patch_;
  Finisher finish_;
};

}  // namespace

void convolve_each_channel(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                           const PackedOutput& output) {
  const ConvAxis& rows = problem.rows;
  const int threads = threads_for(context, problem);
  // Few channels make short lines in memory, so there a patch is wider.
  const int64_t widest = (problem.groups <= 64 ? 64 : 32) / std::min<int64_t>(problem.columns.stride, 2);
  const int64_t width = even_block(problem.columns.output, widest, kDepthwisePixels);
  const int64_t tallest = (kPatchPixels / span_of(problem.columns, width) - span_of(rows, 1)) / rows.stride + 1;
  const int64_t strips = divide_up(problem.columns.output, width);
  const int64_t least_bands = parts_for_balance(problem.batch * strips, rows.output, threads);
  const int64_t height =
      even_block(rows.output, std::min(std::max<int64_t>(tallest, 4), divide_up(rows.output, least_bands)));
  const int64_t bands = divide_up(rows.output, height);
  share_out(threads, problem.batch * bands * strips, [&](Range patches) {
    PatchFilter filter(problem, packed, output, height, width);
    for (int64_t i = patches.begin; i < patches.end; ++i) {
      const int64_t row = i / strips % bands * height;
      const int64_t column = i % strips * width;
      filter.run(input, i / strips / bands, {row, std::min(row + height, rows.output)},
                 {column, std::min(column + width, problem.columns.output)});
    }
  });
}

}  // namespace sampan::cpu
