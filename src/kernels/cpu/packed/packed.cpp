#include "kernels/cpu/packed/packed.h"

#include <algorithm>

#include "kernels/cpu/conv/patches.h"
#include "kernels/cpu/conv/schedule.h"
#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/packed/loops.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kWidestPanel = 64;
// Of the smallest second-level cache in common use, half.
constexpr int64_t kCachedFloats = 64 << 10;
// A part of the output that its epilogue finds in the first-level cache.
constexpr int64_t kFinishedFloats = 4096;
constexpr int64_t kDepthStep = 512;

int64_t panel_width() { return SAMPAN_SELECT(tile_shape<float>)().panel_width; }

void multiply_part(const float* left, int64_t depth, const float* packed, const PackedOutput& output, Range all_rows,
                   Range all_columns) {
  const auto multiply = SAMPAN_SELECT(multiply_block<float>);
  const int64_t width = panel_width();
  const int64_t stride = output.tensor.size(-1);
  const int64_t depth_step = even_block(depth, kDepthStep, 8);
  const int64_t column_step = even_block(all_columns.size(), kCachedFloats / depth_step, width);
  // Weights that stay cached can be passed over for every few rows.
  const int64_t row_limit = depth * all_columns.size() <= kCachedFloats ? 1 + kFinishedFloats / column_step : 192;
  const int64_t row_step = even_block(all_rows.size(), row_limit, kTileRows);
  Finisher finish(output);
  for (int64_t row = all_rows.begin; row < all_rows.end; row += row_step) {
    const int64_t rows = std::min(row_step, all_rows.end - row);
    for (int64_t column = all_columns.begin; column < all_columns.end; column += column_step) {
      const int64_t columns = std::min(column_step, all_columns.end - column);
      for (int64_t k = 0; k < depth; k += depth_step) {
        multiply({rows, columns, std::min(depth_step, depth - k), output.data() + row * stride + column, stride,
                  k == 0 ? shifted<float>({nullptr, output.bias, false}, 0, column) : kAccumulate<float>},
                 {left + row * depth + k, depth, 1}, {packed + column * depth + k * width, width, depth * width});
      }
      finish({row, row + rows}, {column, column + columns});
    }
  }
}

void convolve_panels(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                     const PackedOutput& output) {
  const int64_t row_size = problem.columns.input * problem.inputs;
  const Images<const float> images{input, problem.rows.input * row_size, 1, row_size, problem.inputs};
  const int threads = threads_for(context, problem);
  const int64_t width = panel_width();
  const Pieces pieces(problem, std::clamp<int64_t>(kCachedFloats / 2 / (problem.inputs + problem.outputs), 192, 1024),
                      divide_up(problem.batch, threads));
  const PatchLayout layout(problem, pieces.largest(), problem.inputs, Arrangement::channels_last);
  const std::vector<int64_t> taps = layout.tap_offsets(problem, problem.inputs);
  const std::vector<int64_t> pixels = layout.pixel_offsets(problem, pieces.largest());
  std::vector<int64_t> panel_rows(problem.depth());
  for (int64_t k = 0; k < problem.depth(); ++k) panel_rows[k] = k * width;

  const int64_t parts = parts_for_balance(pieces.count(), divide_up(problem.outputs, width), threads);
  share_out(threads, pieces.count() * parts, [&](Range units) {
    Patches<float> patches(problem, layout);
    Finisher finish(output);
    for (int64_t unit = units.begin; unit < units.end; ++unit) {
      const Piece piece = pieces[unit % pieces.count()];
      const Range channels = part_of(problem.outputs, parts, unit / pieces.count(), width);
      const int64_t first = piece.image * problem.pixels() + piece.row * problem.columns.output;
      const int64_t count = piece.images * piece.rows * problem.columns.output;
      multiply_in_blocks<float>(
          {count, channels.size(), problem.depth(), output.data() + first * problem.outputs + channels.begin,
           problem.outputs, shifted<float>({nullptr, output.bias, false}, 0, channels.begin)},
          {patches.fill(images, problem.inputs, piece), pixels.data(), taps.data(),
           packed + channels.begin * problem.depth(), panel_rows.data(), problem.depth() * width});
      finish({first, first + count}, channels);
    }
  });
}

void convolve_each_channel(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                           const PackedOutput& output) {
  const ConvAxis& rows = problem.rows;
  const int64_t channels = problem.groups;
  const int64_t row_size = problem.columns.input * channels;
  const int64_t width = problem.columns.output;
  const std::vector<float> zeros(output.bias != nullptr ? 0 : channels);
  share_out(threads_for(context, problem), problem.batch * rows.output, [&](Range lines) {
    Finisher finish(output);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t top = line % rows.output * rows.stride - rows.padding;
      const int64_t first = top < 0 ? divide_up(-top, rows.dilation) : 0;
      const int64_t count =
          top < rows.input ? std::min(rows.taps, divide_up(rows.input - top, rows.dilation)) - first : 0;
      const int64_t row = count > 0 ? line / rows.output * rows.input + top + first * rows.dilation : 0;
      SAMPAN_SELECT(filter_depthwise_row)({input + row * row_size, rows.dilation * row_size, count,
                                           packed + (count > 0 ? first : 0) * problem.columns.taps * channels,
                                           output.bias != nullptr ? output.bias : zeros.data(), channels,
                                           problem.columns, output.data() + line * width * channels});
      finish({line * width, (line + 1) * width}, {0, channels});
    }
  });
}

bool is_pointwise(const ConvAxis& axis) { return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output; }

}  // namespace

int64_t packed_size(PackedForm form, int64_t depth, int64_t outputs) {
  if (form == PackedForm::depthwise) return depth * outputs;
  const int64_t rows = form == PackedForm::panels ? depth : depth / 9 * (form == PackedForm::winograd2 ? 16 : 36);
  return rows * round_up(outputs, kWidestPanel);
}

void pack_weights(const Context& context, PackedForm form, Matrix<const float> weights, int64_t depth, int64_t outputs,
                  float* packed) {
  if (form == PackedForm::depthwise) return pack_rows(weights, depth, outputs, packed, outputs);
  if (form != PackedForm::panels) {
    return transform_winograd_filters(context, form == PackedForm::winograd2 ? 2 : 4, weights, depth / 9, outputs,
                                      packed);
  }
  const int64_t width = panel_width();
  context.parallel_for(divide_up(outputs, width), 1 + kCachedFloats / (depth * width), [&](int64_t begin, int64_t end) {
    pack_panels(submatrix(weights, 0, begin * width), depth, std::min(end * width, outputs) - begin * width,
                packed + begin * width * depth);
  });
}

void multiply_packed(const Context& context, const float* left, int64_t depth, const float* packed,
                     const PackedOutput& output) {
  const int64_t columns = output.tensor.size(-1);
  const int64_t rows = output.tensor.numel() / columns;
  const int64_t width = panel_width();
  const int threads = threads_for(context, static_cast<double>((rows + 2) * columns) * static_cast<double>(depth + 16));
  // Each thread reads all of one operand, which should be the smaller.
  const bool by_columns = rows < columns && columns >= int64_t{2} * threads * width;
  run_tasks(threads, [&](int task) {
    const Range my_rows = by_columns ? Range{0, rows} : part_of(rows, threads, task, 2);
    const Range my_columns = by_columns ? part_of(columns, threads, task, width) : Range{0, columns};
    if (my_rows.size() > 0) multiply_part(left, depth, packed, output, my_rows, my_columns);
  });
}

void convolve_packed(const Context& context, PackedForm form, const ConvProblem& problem, const float* input,
                     const float* packed, const PackedOutput& output) {
  switch (form) {
    case PackedForm::depthwise: return convolve_each_channel(context, problem, input, packed, output);
    case PackedForm::winograd2: return convolve_winograd(context, 2, problem, input, packed, output);
    case PackedForm::winograd4: return convolve_winograd(context, 4, problem, input, packed, output);
    case PackedForm::panels: break;
  }
  if (is_pointwise(problem.rows) && is_pointwise(problem.columns)) {
    return multiply_packed(context, input, problem.inputs, packed, output);
  }
  convolve_panels(context, problem, input, packed, output);
}

}  // namespace sampan::cpu
