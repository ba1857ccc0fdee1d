// A transposed convolution as a plain one that gives each pixel a rectangle of pixels, which are then put in place.

#include <algorithm>

#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/packed/packed.h"
#include "kernels/cpu/packed/patch_rows.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kOverread = 16;  // by `join_runs`

// One axis of the plain convolution, which has the rectangles that overlap the result and no others.
struct Spread {
  explicit Spread(const ConvAxis& axis) : size(axis.stride), total(axis.input) {
    const int64_t taps = axis.taps / size;
    const int64_t first = axis.padding >= 0 ? axis.padding / size : -divide_up(-axis.padding, size);
    cut = axis.padding - first * size;
    plain = {axis.output, divide_up(cut + total, size), taps, 1, 1, taps - 1 - first};
  }

  int64_t size;   // of a rectangle
  int64_t total;  // of the result
  int64_t cut;    // off the first rectangle
  ConvAxis plain;
};

}  // namespace

void convolve_transposed(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                         const PackedOutput& output) {
  const Spread down(problem.rows);
  const Spread across(problem.columns);
  const int64_t channels = problem.inputs;
  const int64_t run = across.size * channels;
  const ConvProblem plain{problem.batch, 1, problem.outputs, down.size * run, down.plain, across.plain};
  const int64_t width = plain.columns.output;
  share_out(threads_for(context, plain), plain.batch * plain.pixels(), [&](Range mine) {
    const ProductShare share{mine, {packed, plain.depth(), plain.outputs, {0, plain.outputs}}};
    const int64_t block = share.weights.block_of(mine.size());
    const Workspace<float> staged(block * plain.outputs + kOverread);
    Finisher finish(output, false);
    Finish in_registers = finish.in_registers();
    const Workspace<float> biases(plain.outputs);
    if (output.bias != nullptr) {
      for (int64_t i = 0; i < plain.outputs; ++i) biases.data()[i] = output.bias[i % channels];
      in_registers.bias = biases.data();
    }

    const auto place_line = [&](int64_t line, Range columns, const float* rectangles) {
      const int64_t left = columns.begin * across.size - across.cut;
      const Range xs{std::max<int64_t>(left, 0), std::min(columns.end * across.size - across.cut, across.total)};
      for (int64_t row = 0; row < down.size; ++row) {
        const int64_t y = line % plain.rows.output * down.size + row - down.cut;
        if (y < 0 || y >= down.total) continue;
        const int64_t start = (line / plain.rows.output * down.total + y) * across.total;
        SAMPAN_SELECT(join_runs)(rectangles + row * run, run, plain.outputs, (xs.begin - left) * channels,
                                 xs.size() * channels, output.data() + (start + xs.begin) * channels);
        finish({start + xs.begin, start + xs.end}, {0, channels});
      }
    };
    const auto place = [&](Range pixels) {
      for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
        const Range columns{pixel % width, std::min(width, pixel % width + pixels.end - pixel)};
        place_line(pixel / width, columns, staged.data() + (pixel - pixels.begin) * plain.outputs);
        pixel += columns.size();
      }
    };
    multiply_patches(
        plain, channels_last_input(plain, input), share, block, in_registers, [&](Range) { return staged.data(); },
        place);
  });
}

}  // namespace sampan::cpu
