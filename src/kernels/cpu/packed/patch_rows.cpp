#include "kernels/cpu/packed/patch_rows.h"

#include <algorithm>

#include "kernels/cpu/matrix/product.h"
#include "sampan/core/dim.h"

namespace sampan::cpu {
namespace {

bool is_padded(const ConvAxis& axis) {
  return axis.padding > 0 || span_of(axis, axis.output) - axis.padding > axis.input;
}

// Some lines of the output, counted over all images, and where their patches are.
class Band {
 public:
  Band(const ConvProblem& problem, Images<const float> input, int64_t most_lines)
      : problem_(problem),
        input_(input),
        channels_(problem.groups * problem.inputs),
        is_copied_(is_padded(problem.rows) || is_padded(problem.columns)),
        is_planar_(channels_ > 1 && input.channel_stride != 1),
        height_(span_of(problem.rows, problem.rows.output)),
        width_(span_of(problem.columns, problem.columns.output)),
        copy_(is_copied_ ? (Dim(most_rows(most_lines)) * width_ * channels_).value() : 0),
        taps_(problem.taps() == 1 && !is_planar_ ? 0 : problem.depth()),
        source_(input) {
    if (is_copied_) {
      const int64_t row = width_ * channels_;
      source_ = {copy_.data(), height_ * row, is_planar_ ? width_ : 1, row, is_planar_ ? 1 : channels_};
    }
    if (taps() == nullptr) return;
    int64_t* offset = taps_.data();
    for (int64_t y = 0; y < problem.rows.taps; ++y) {
      for (int64_t x = 0; x < problem.columns.taps; ++x) {
        const int64_t tap =
            y * problem.rows.dilation * source_.row_stride + x * problem.columns.dilation * source_.column_stride;
        for (int64_t channel = 0; channel < problem.inputs; ++channel)
          *offset++ = tap + channel * source_.channel_stride;
      }
    }
  }

  const float* data(int64_t group) const { return source_.at(0, group * problem_.inputs).data; }
  const int64_t* taps() const { return problem_.taps() == 1 && !is_planar_ ? nullptr : taps_.data(); }

  void load(Range lines) {
    if (!is_copied_) {
      origin_ = -problem_.rows.padding * source_.row_stride - problem_.columns.padding * source_.column_stride;
      return;
    }
    const int64_t first = top_of(lines.begin);
    origin_ = -first * source_.row_stride;
    float* target = copy_.data();
    for (int64_t row = first; row < top_of(lines.end - 1) + span_of(problem_.rows, 1); ++row) {
      const int64_t y = row % height_ - problem_.rows.padding;
      const int64_t planes = is_planar_ ? channels_ : 1;
      const int64_t pixel = channels_ / planes;
      const int64_t padding = problem_.columns.padding;
      const int64_t before = y < 0 || y >= problem_.rows.input ? width_ : std::clamp<int64_t>(padding, 0, width_);
      const int64_t end = std::clamp(problem_.columns.input + padding, before, width_);
      for (int64_t plane = 0; plane < planes; ++plane, target += width_ * pixel) {
        std::fill(target, target + before * pixel, 0.0F);
        if (end > before) {
          std::copy_n(input_.at(row / height_, plane, y, before - padding).data, (end - before) * pixel,
                      target + before * pixel);
        }
        std::fill(target + end * pixel, target + width_ * pixel, 0.0F);
      }
    }
  }

  // Where the patches of `pixels` start, whose lines are loaded.
  void find(Range pixels, int64_t* starts) const {
    const int64_t across = problem_.columns.output;
    const int64_t down = problem_.rows.output;
    const int64_t step = problem_.columns.stride * source_.column_stride;
    int64_t x = pixels.begin % across;
    int64_t y = pixels.begin / across % down;
    int64_t image = origin_ + pixels.begin / across / down * source_.image_stride;
    for (int64_t left = pixels.size(); left > 0; x = 0) {
      const int64_t line = image + y * problem_.rows.stride * source_.row_stride;
      for (; x < across && left > 0; ++x, --left) *starts++ = line + x * step;
      if (++y < down) continue;
      y = 0;
      image += source_.image_stride;
    }
  }

  // The rows of the input that `lines` read and the line before does not, up to where the first one's image ends.
  Lookahead rows_of(Range lines) const {
    const ConvAxis& rows = problem_.rows;
    if (lines.size() <= 0) return {};
    const int64_t bottom = lines.begin % rows.output * rows.stride - rows.padding + span_of(rows, 1);
    const int64_t fresh = std::min(rows.stride, span_of(rows, 1));
    const int64_t top = std::clamp<int64_t>(bottom - fresh, 0, rows.input);
    if (fresh < rows.stride && !is_planar_) {
      return look_at(input_.at(lines.begin / rows.output, 0, top).data, fresh * input_.row_stride,
                     std::min(lines.size(), (rows.input - top) / rows.stride), rows.stride * input_.row_stride);
    }
    return look_at(input_.at(lines.begin / rows.output, 0, top).data,
                   std::min(lines.size() * rows.stride, rows.input - top) * input_.row_stride,
                   is_planar_ ? channels_ : 1, input_.channel_stride);
  }

 private:
  // The first row that a line reads, counted over all padded images.
  int64_t top_of(int64_t line) const {
    return line / problem_.rows.output * height_ + line % problem_.rows.output * problem_.rows.stride;
  }

  int64_t most_rows(int64_t lines) const {
    const int64_t images = std::min(problem_.batch, 1 + divide_up(lines - 1, problem_.rows.output));
    return std::min(lines * problem_.rows.stride + images * span_of(problem_.rows, 1), images * height_);
  }

  const ConvProblem& problem_;
  Images<const float> input_;
  int64_t channels_;
  bool is_copied_;
  bool is_planar_;
  int64_t height_;  // of a padded image
  int64_t width_;
  Workspace<float> copy_;
  Workspace<int64_t> taps_;
  Images<const float> source_;
  int64_t origin_ = 0;
};

}  // namespace

void share_product(const Context& context, const ConvProblem& problem, const float* packed,
                   FunctionRef<void(const ProductShare&)> compute) {
  const int64_t rows = problem.batch * problem.pixels();
  const int64_t columns = problem.outputs;
  const int64_t width = panel_width();
  const int threads = threads_for(
      context, static_cast<double>((rows + 2) * columns * problem.groups) * static_cast<double>(problem.depth() + 16));
  const int column_parts = problem.groups == 1 ? column_parts_for(rows, columns, threads) : 1;
  run_tasks(threads, [&](int task) {
    const Range pixels = part_of(rows, threads / column_parts, task / column_parts);
    const Range my_columns = part_of(columns, column_parts, task % column_parts, width);
    if (pixels.size() > 0) compute({pixels, {packed, problem.depth(), columns, my_columns, problem.as_pairs}});
  });
}

void multiply_patches(const ConvProblem& problem, Images<const float> input, const ProductShare& share, int64_t block,
                      const Finish& finish, FunctionRef<float*(Range)> target_of, FunctionRef<void(Range)> done) {
  const int64_t across = problem.columns.output;
  const Range lines{share.pixels.begin / across, divide_up(share.pixels.end, across)};
  // Two bands both copy the rows at their border, which must be few of all.
  const int64_t least_lines = 1 + 4 * (span_of(problem.rows, 1) - 1) / problem.rows.stride;
  const int64_t band_lines =
      std::min(lines.size(), std::max(least_lines, divide_up(block, across) + (across > 1 ? 1 : 0)));
  Band band(problem, input, band_lines);
  const Workspace<int64_t> starts(block);
  const int64_t channels = problem.groups * problem.outputs;
  const Multiples result_rows(block, channels);
  const int64_t group_size = panels_size(problem.depth(), problem.outputs);
  bool is_cached = false;
  for (int64_t first = share.pixels.begin; first < share.pixels.end;) {
    const int64_t line = first / across;
    const int64_t end_line = std::min(line + band_lines, lines.end);
    int64_t end = std::min(end_line * across, share.pixels.end);
    // The next band takes over what does not fill a block.
    if (end < share.pixels.end && end - first > block) end -= (end - first) % block;
    band.load({line, divide_up(end, across)});
    Lookahead next_input = band.rows_of({end_line, std::min(end / across + band_lines, lines.end)});
    while (first < end) {
      const Range pixels{first, std::min(first + block, end)};
      band.find(pixels, starts.data());
      float* const target = target_of(pixels);
      for (int64_t group = 0; group < problem.groups; ++group) {
        PanelWeights weights = share.weights;
        weights.packed += group * group_size;
        Finish own = moved_on(finish, first * channels + group * problem.outputs);
        if (own.bias != nullptr) own.bias += group * problem.outputs;
        const float* const next_weights = share.weights.first_panel() + (group + 1) % problem.groups * group_size;
        multiply_by_panels({pixels.size(), band.data(group), starts.data(), band.taps(),
                            target + group * problem.outputs, result_rows.data()},
                           weights, own, is_cached ? nullptr : next_weights, next_input,
                           divide_up(end - first, block) * problem.groups - group);
      }
      is_cached = share.weights.stay_cached(problem.groups);
      done(pixels);
      first = pixels.end;
    }
  }
}

}  // namespace sampan::cpu
