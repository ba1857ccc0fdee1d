// The inputs whose positions are equal modulo the stride are read by the same taps. So the gradient of each such phase
// is a convolution of the output's gradient with those taps, at stride 1, and no product is spent on inserted zeros.

#include <algorithm>
#include <numeric>
#include <vector>

#include "kernels/cpu/conv/blocks.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/workspace.h"
#include "sampan/core/dim.h"

namespace sampan::cpu {
namespace {

struct Phase {
  ConvAxis axis;
  int64_t first_input;
  int64_t first_tap;  // the last in the filter: a gradient meets the taps in reverse
  int64_t tap_step;
};

// Those that some tap reads.
std::vector<Phase> phases_of(const ConvAxis& axis) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t period = axis.stride / common;
  std::vector<Phase> phases;
  for (int64_t tap = axis.taps - 1; tap >= std::max<int64_t>(axis.taps - period, 0); --tap) {
    const int64_t reach = tap * axis.dilation - axis.padding;
    const int64_t first = (reach % axis.stride + axis.stride) % axis.stride;
    if (first >= axis.input) continue;
    const ConvAxis reversed{.input = axis.output,
                            .output = divide_up(axis.input - first, axis.stride),
                            .taps = tap / period + 1,
                            .stride = 1,
                            .dilation = axis.dilation / common,
                            .padding = (reach - first) / axis.stride};
    phases.push_back({reversed, first, tap, -period});
  }
  return phases;
}

int64_t inputs_of(const std::vector<Phase>& phases) {
  int64_t count = 0;
  for (const Phase& phase : phases) count += phase.axis.output;
  return count;
}

// `staged` holds all planes of one phase, then all of the next.
template <class T>
void interleave_phases(const Context& context, const ConvProblem& problem, const std::vector<Phase>& rows,
                       const std::vector<Phase>& columns, const T* staged, T* input_grad) {
  const int64_t planes = problem.batch * problem.groups * problem.inputs;
  const int64_t width = problem.columns.input;
  const int64_t plane = problem.rows.input * width;
  const int64_t step = 1 + 2048 / plane;
  context.parallel_for(planes, 8 * step, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin; first < end; first += step) {
      const int64_t count = std::min(step, end - first);
      // This is also the quickest way to bring the planes into the cache.
      std::fill_n(input_grad + first * plane, count * plane, T{});
      const T* source = staged;
      for (const Phase& row : rows) {
        for (const Phase& column : columns) {
          const int64_t size = row.axis.output * column.axis.output;
          SAMPAN_SELECT(copy_box<T>)(
              source + first * size, input_grad + first * plane + row.first_input * width + column.first_input,
              {count, size, plane}, {row.axis.output, column.axis.output, problem.rows.stride * width},
              {column.axis.output, 1, problem.columns.stride});
          source += planes * size;
        }
      }
    }
  });
}

template <class T>
void backward_by_phases(const Context& context, const ConvProblem& problem, Images<const T> output_grad,
                        Filters<T> filters, Images<T> input_grad) {
  const std::vector<Phase> rows = phases_of(problem.rows);
  const std::vector<Phase> columns = phases_of(problem.columns);
  const int64_t channels = problem.groups * problem.inputs;
  const int64_t reached = inputs_of(rows) * inputs_of(columns);
  // Phases that share cache lines are computed apart and then interleaved, so that each line is fetched once.
  const bool stages = !input_grad.is_channels_last() && problem.rows.stride * problem.columns.stride > 1;
  const Workspace<T> staged(stages ? problem.batch * channels * reached : 0);
  if (!stages && reached < problem.rows.input * problem.columns.input) {
    context.parallel_for(problem.batch * input_grad.image_stride, 1 << 16, [&](int64_t begin, int64_t end) {
      std::fill(input_grad.data + begin, input_grad.data + end, T{});
    });
  }

  T* next = staged.data();
  for (const Phase& row : rows) {
    for (const Phase& column : columns) {
      const ConvProblem phase{problem.batch, problem.groups, problem.outputs, problem.inputs,
                              row.axis,      column.axis,    problem.as_pairs};
      const Filters<T> reversed{
          .data = filters.data + row.first_tap * filters.row_stride + column.first_tap * filters.column_stride,
          .group_stride = filters.group_stride,
          .output_stride = filters.input_stride,
          .input_stride = filters.output_stride,
          .row_stride = row.tap_step * filters.row_stride,
          .column_stride = column.tap_step * filters.column_stride};
      Images<T> target = input_grad.at(0, 0, row.first_input, column.first_input);
      target.row_stride *= problem.rows.stride;
      target.column_stride *= problem.columns.stride;
      if (stages) {
        target = {next, channels * phase.pixels(), phase.pixels(), column.axis.output, 1};
        next += problem.batch * target.image_stride;
      }
      convolve<T>(context, phase, output_grad, reversed, nullptr, target);
    }
  }
  if (stages) interleave_phases(context, problem, rows, columns, staged.data(), input_grad.data);
}

// With few input channels, each column of taps is first given a channel of its own, and these are then shifted and
// added. That fills the tiles, and spends nothing on the padding to the left and right.
template <class T>
void backward_by_columns(const Context& context, const ConvProblem& problem, Images<const T> output_grad,
                         Filters<T> filters, Images<T> input_grad) {
  const ConvAxis& columns = problem.columns;
  const int64_t height = problem.rows.taps;
  std::vector<T> by_column(problem.groups * problem.outputs * problem.depth());
  for (int64_t i = 0; i < problem.groups * problem.outputs; ++i) {
    SAMPAN_SELECT(copy_box<T>)(
        filters.data + i / problem.outputs * filters.group_stride + i % problem.outputs * filters.output_stride,
        by_column.data() + i * problem.depth(), {problem.inputs, filters.input_stride, problem.taps()},
        {columns.taps, filters.column_stride, height}, {height, filters.row_stride, 1});
  }

  const int64_t channels = problem.groups * problem.inputs;
  const int64_t plane = problem.rows.input * columns.output;
  const int64_t image_size = (Dim(channels * columns.taps) * plane).value();
  const int64_t step = std::max<int64_t>(32768 / image_size, 1);
  const int threads = threads_for(context, problem);
  const bool shares_images = problem.batch % threads == 0 || problem.batch > 4 * threads;
  const Context within{context.device, shares_images ? 1 : threads};
  share_out(shares_images ? threads : 1, problem.batch, [&](Range images) {
    const Workspace<T> buffer(std::min(step, images.size()) * image_size + 2 * kFoldMargin);
    T* const unfolded = buffer.data() + kFoldMargin;
    for (int64_t image = images.begin; image < images.end; image += step) {
      const int64_t count = std::min(step, images.end - image);
      backward_by_phases<T>(within,
                            {count,
                             problem.groups,
                             problem.inputs * columns.taps,
                             problem.outputs,
                             problem.rows,
                             {columns.output, columns.output, 1, 1, 1, 0},
                             problem.as_pairs},
                            output_grad.at(image, 0),
                            {by_column.data(), problem.outputs * problem.depth(), problem.depth(), height, 1, 1},
                            {unfolded, image_size, plane, columns.output, 1});
      within.parallel_for(count * channels, 1 + 16384 / plane, [&](int64_t begin, int64_t end) {
        for (int64_t i = begin; i < end; ++i) {
          SAMPAN_SELECT(fold_columns<T>)(unfolded + i * columns.taps * plane, problem.rows.input, columns,
                                         {input_grad.at(image + i / channels, i % channels).data, input_grad.row_stride,
                                          input_grad.column_stride});
        }
      });
    }
  });
}

}  // namespace

template <class T>
void convolve_backward(const Context& context, const ConvProblem& problem, Images<const T> output_grad,
                       Filters<T> filters, Images<T> input_grad) {
  if (is_depthwise(problem)) return backward_by_phases(context, problem, output_grad, filters, input_grad);
  const bool is_narrow = problem.inputs <= 12 && problem.columns.taps > 1 && problem.outputs >= problem.inputs;
  (is_narrow ? backward_by_columns<T> : backward_by_phases<T>)(context, problem, output_grad, filters, input_grad);
}

template void convolve_backward(const Context&, const ConvProblem&, Images<const float>, Filters<float>, Images<float>);
template void convolve_backward(const Context&, const ConvProblem&, Images<const double>, Filters<double>,
                                Images<double>);

}  // namespace sampan::cpu
