// Depthwise convolutions, a patch of the output at a time. One that a pointwise convolution follows keeps each patch in
// the cache for it, and that product fetches the next patch's input.

#include <algorithm>

#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/packed/packed.h"
#include "kernels/cpu/packed/panels.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kLineFloats = 4096;  // a line of a patch is long enough for memory to stream it
constexpr int64_t kPatchLines = 8;
// Each patch passes over all the pointwise weights.
constexpr int64_t kLeastPatchPixels = 96;

struct Patch {
  int64_t image;
  Range rows;
  Range columns;
};

// Gives each thread a stretch of the output's lines, counted over all images, in patches.
class Patches {
 public:
  Patches(const ConvProblem& problem, Range lines) : problem_(problem), lines_(lines) {
    const int64_t wanted = std::max(kLineFloats / problem.groups / problem.columns.stride, 2 * kDepthwisePixels);
    width = even_block(problem.columns.output, wanted, kDepthwisePixels);
    height = std::max(kPatchLines, kLeastPatchPixels / std::min(width, problem.columns.output));
  }

  std::optional<Patch> first() const { return band_at(lines_.begin); }

  std::optional<Patch> after(const Patch& patch) const {
    const int64_t left = patch.columns.end;
    if (left == problem_.columns.output) return band_at(patch.image * problem_.rows.output + patch.rows.end);
    return Patch{patch.image, patch.rows, {left, std::min(left + width, problem_.columns.output)}};
  }

  int64_t width;
  int64_t height;

 private:
  std::optional<Patch> band_at(int64_t line) const {
    if (line == lines_.end) return std::nullopt;
    const int64_t top = line % problem_.rows.output;
    const int64_t rows = even_block(std::min(problem_.rows.output - top, lines_.end - line), height);
    return Patch{line / problem_.rows.output, {top, top + rows}, {0, std::min(width, problem_.columns.output)}};
  }

  const ConvProblem& problem_;
  Range lines_;
};

int64_t first_pixel(const ConvProblem& problem, const Patch& patch) {
  return (patch.image * problem.rows.output + patch.rows.begin) * problem.columns.output + patch.columns.begin;
}

const float* image_of(const ConvProblem& problem, const float* input, const Patch& patch) {
  return input + patch.image * problem.rows.input * problem.columns.input * problem.groups;
}

void filter(const ConvProblem& problem, const float* input, const float* filters, const Finish& finish,
            const Patch& patch, float* target, int64_t row_stride) {
  SAMPAN_SELECT(filter_depthwise)({image_of(problem, input, patch), filters, problem.groups, problem.rows,
                                   problem.columns, patch.rows.begin, patch.columns.begin, patch.rows.size(),
                                   patch.columns.size(), target, row_stride, finish});
}

Range inputs_of(const ConvAxis& axis, Range outputs) {
  const int64_t end = span_of(axis, outputs.end) - axis.padding;
  return {std::clamp<int64_t>(outputs.begin * axis.stride - axis.padding, 0, axis.input),
          std::clamp<int64_t>(end, 0, axis.input)};
}

Lookahead input_of(const ConvProblem& problem, const float* input, const Patch& patch) {
  const Range ys = inputs_of(problem.rows, patch.rows);
  const Range xs = inputs_of(problem.columns, patch.columns);
  const int64_t line = problem.columns.input * problem.groups;
  return look_at(image_of(problem, input, patch) + ys.begin * line + xs.begin * problem.groups,
                 xs.size() * problem.groups, ys.size(), line);
}

void finish_patch(const ConvProblem& problem, const Patch& patch, int64_t channels, Finisher& finish) {
  for (int64_t row = 0; row < patch.rows.size(); ++row) {
    const int64_t pixel = first_pixel(problem, patch) + row * problem.columns.output;
    finish({pixel, pixel + patch.columns.size()}, {0, channels});
  }
}

}  // namespace

void convolve_each_channel(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                           const PackedOutput& output) {
  share_out(threads_for(context, problem), problem.batch * problem.rows.output, [&](Range lines) {
    const Patches patches(problem, lines);
    Finisher finish(output);
    for (std::optional<Patch> patch = patches.first(); patch; patch = patches.after(*patch)) {
      const int64_t start = first_pixel(problem, *patch) * problem.groups;
      filter(problem, input, packed, moved_on(finish.in_registers(), start), *patch, output.data() + start,
             problem.columns.output * problem.groups);
      finish_patch(problem, *patch, problem.groups, finish);
    }
  });
}

void convolve_separable(const Context& context, const ConvProblem& problem, const float* input, const float* filters,
                        const Finish& finish, const float* packed, const PackedOutput& output) {
  const int64_t channels = problem.groups;
  const int64_t outputs = output.tensor.size(-1);
  const PanelWeights weights{packed, channels, outputs, {0, outputs}};
  const double work = static_cast<double>(output.tensor.numel()) * static_cast<double>(channels);
  share_out(threads_for(context, work + 4 * problem.multiply_adds()), problem.batch * problem.rows.output,
            [&](Range lines) {
              const Patches patches(problem, lines);
              const int64_t most = patches.width * patches.height;
              const Workspace<float> filtered(most * channels);
              const Multiples left_rows(most, channels);
              const Workspace<int64_t> result_rows(most);
              Finisher finish_product(output);
              const float* next_weights = packed;
              for (std::optional<Patch> patch = patches.first(), next; patch; patch = next) {
                const int64_t width = patch->columns.size();
                filter(problem, input, filters, finish, *patch, filtered.data(), width * channels);
                for (int64_t y = 0; y < patch->rows.size(); ++y) {
                  for (int64_t x = 0; x < width; ++x)
                    result_rows.data()[y * width + x] = (y * problem.columns.output + x) * outputs;
                }
                next = patches.after(*patch);
                Lookahead next_input = next ? input_of(problem, input, *next) : Lookahead{};
                const int64_t start = first_pixel(problem, *patch) * outputs;
                multiply_by_panels({patch->rows.size() * width, filtered.data(), left_rows.data(), nullptr,
                                    output.data() + start, result_rows.data()},
                                   weights, moved_on(finish_product.in_registers(), start), next_weights, next_input);
                if (weights.stay_cached()) next_weights = nullptr;
                finish_patch(problem, *patch, outputs, finish_product);
              }
            });
}

}  // namespace sampan::cpu
