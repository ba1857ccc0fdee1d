#include "kernels/cpu/packed/packed.h"

#include <algorithm>

#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/packed/loops.h"
#include "kernels/cpu/packed/winograd.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kWidestPanel = 64;
// Of the smallest second-level cache in common use, half.
constexpr int64_t kCachedFloats = 64 << 10;
// A part of the output that its epilogue finds in the first-level cache.
constexpr int64_t kFinishedFloats = 4096;
constexpr int64_t kDepthStep = 512;

int64_t panel_width() { return SAMPAN_SELECT(tile_shape<float>)().panel_width; }

// The left operand of a product: rows that lie in memory, or a convolution's patches, which are copied out as needed.
struct LeftRows {
  const float* data;
  int64_t depth;
  const ConvProblem* patches_of = nullptr;
};

void unfold(const ConvProblem& problem, const float* input, Range pixels, float* target) {
  const ConvAxis& rows = problem.rows;
  const ConvAxis& columns = problem.columns;
  const int64_t line_size = columns.taps * problem.inputs;
  for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
    const int64_t line = pixel / columns.output;
    const int64_t first = pixel % columns.output;
    const int64_t count = std::min(columns.output - first, pixels.end - pixel);
    for (int64_t tap = 0; tap < rows.taps; ++tap) {
      const int64_t y = line % rows.output * rows.stride - rows.padding + tap * rows.dilation;
      const bool inside = y >= 0 && y < rows.input;
      SAMPAN_SELECT(unfold_row)(
          inside ? input + (line / rows.output * rows.input + y) * columns.input * problem.inputs : nullptr,
          problem.inputs, columns, first, count, target + tap * line_size, problem.depth());
    }
    pixel += count;
    target += count * problem.depth();
  }
}

void multiply_part(const LeftRows& left, const float* packed, const PackedOutput& output, Range all_rows,
                   Range all_columns) {
  const int64_t width = panel_width();
  const int64_t depth = left.depth;
  const int64_t stride = output.tensor.size(-1);
  // Weights that stay cached can be passed over for every few rows.
  const bool stay_cached = depth * all_columns.size() <= kCachedFloats;
  const int64_t depth_step = even_block(depth, kDepthStep, 8);
  const int64_t column_step = even_block(all_columns.size(), kCachedFloats / depth_step, width);
  const int64_t row_limit = stay_cached ? 1 + kFinishedFloats / (column_step + (left.patches_of ? depth : 0)) : 200;
  const int64_t row_step = even_block(all_rows.size(), row_limit, kTileRows);
  const Workspace<float> unfolded(left.patches_of != nullptr ? row_step * depth : 0);
  Finisher finish(output);
  for (int64_t row = all_rows.begin; row < all_rows.end; row += row_step) {
    const int64_t rows = std::min(row_step, all_rows.end - row);
    if (left.patches_of != nullptr) unfold(*left.patches_of, left.data, {row, row + rows}, unfolded.data());
    const float* const strips = left.patches_of != nullptr ? unfolded.data() : left.data + row * depth;
    for (int64_t column = all_columns.begin; column < all_columns.end; column += column_step) {
      const int64_t columns = std::min(column_step, all_columns.end - column);
      for (int64_t k = 0; k < depth; k += depth_step) {
        SAMPAN_SELECT(multiply_block<float>)(
            {rows, columns, std::min(depth_step, depth - k), output.data() + row * stride + column, stride,
             k == 0 ? shifted<float>({nullptr, output.bias, false}, 0, column) : kAccumulate<float>},
            {strips + k, depth, 1}, {packed + column * depth + k * width, width, depth * width});
      }
      finish({row, row + rows}, {column, column + columns});
    }
  }
}

void multiply(const Context& context, const LeftRows& left, const float* packed, const PackedOutput& output) {
  const int64_t columns = output.tensor.size(-1);
  const int64_t rows = output.tensor.numel() / columns;
  const int64_t width = panel_width();
  const int threads =
      threads_for(context, static_cast<double>((rows + 2) * columns) * static_cast<double>(left.depth + 16));
  // Each thread reads all of one operand, which should be the smaller.
  const bool by_columns = rows < columns && columns >= int64_t{2} * threads * width;
  run_tasks(threads, [&](int task) {
    const Range my_rows = by_columns ? Range{0, rows} : part_of(rows, threads, task, 2);
    const Range my_columns = by_columns ? part_of(columns, threads, task, width) : Range{0, columns};
    if (my_rows.size() > 0) multiply_part(left, packed, output, my_rows, my_columns);
  });
}

bool is_pointwise(const ConvAxis& axis) { return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output; }

}  // namespace

int64_t packed_size(PackedForm form, int64_t depth, int64_t outputs) {
  if (form == PackedForm::depthwise) return depth * outputs;
  const int64_t rows = form == PackedForm::panels ? depth : depth / 9 * (form == PackedForm::winograd2 ? 16 : 36);
  return (rows + (form == PackedForm::panels ? 0 : 36)) * round_up(outputs, kWidestPanel);  // with gaps between planes
}

void pack_weights(const Context& context, PackedForm form, Matrix<const float> weights, int64_t depth, int64_t outputs,
                  float* packed) {
  if (form == PackedForm::depthwise) return pack_rows(weights, depth, outputs, packed, outputs);
  if (form != PackedForm::panels) {
    const Filters<float> filters{weights.data, 0, weights.column_stride, 9, 3, 1};
    return transform_winograd_filters(context, form == PackedForm::winograd2 ? 2 : 4, filters, depth / 9, outputs,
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
  multiply(context, {left, depth}, packed, output);
}

void convolve_packed(const Context& context, PackedForm form, const ConvProblem& problem, const float* input,
                     const float* packed, const PackedOutput& output) {
  switch (form) {
    case PackedForm::depthwise: return convolve_each_channel(context, problem, input, packed, output);
    case PackedForm::winograd2: return convolve_winograd(context, 2, problem, input, packed, output);
    case PackedForm::winograd4: return convolve_winograd(context, 4, problem, input, packed, output);
    case PackedForm::panels: break;
  }
  const bool is_product = is_pointwise(problem.rows) && is_pointwise(problem.columns);
  multiply(context, {input, problem.depth(), is_product ? nullptr : &problem}, packed, output);
}

}  // namespace sampan::cpu
