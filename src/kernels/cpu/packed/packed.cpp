#include "kernels/cpu/packed/packed.h"

#include <algorithm>

#include "kernels/cpu/bfloat16_loops.h"
#include "kernels/cpu/packed/patch_rows.h"
#include "kernels/cpu/packed/winograd.h"

namespace sampan::cpu {
namespace {

void multiply(const Context& context, const ConvProblem& problem, Images<const float> input, const float* packed,
              const PackedOutput& output) {
  share_product(context, problem, packed, [&](const ProductShare& share) {
    Finisher finish(output);
    const int64_t channels = problem.groups * problem.outputs;
    const Range columns = problem.groups == 1 ? share.weights.columns : Range{0, channels};
    multiply_patches(
        problem, input, share, share.weights.block_of(share.pixels.size()), finish.in_registers(),
        [&](Range pixels) { return output.data() + pixels.begin * channels; },
        [&](Range pixels) { finish(pixels, columns); });
  });
}

void round_to_pairs(const float* source, int64_t pairs, float* target) {
  SAMPAN_SELECT(narrow_to_bfloat16)(source, reinterpret_cast<uint16_t*>(target), 2 * pairs);
}

void multiply_channels_last(const Context& context, PackedForm form, ConvProblem problem, const float* input,
                            const float* packed, const PackedOutput& output) {
  if (form != PackedForm::pairs) return multiply(context, problem, channels_last_input(problem, input), packed, output);
  problem.inputs /= 2;
  problem.as_pairs = true;
  const int64_t count = problem.batch * problem.rows.input * problem.columns.input * problem.inputs;
  const Scratch<float> pairs(count);
  context.parallel_for(count, 1 << 12, [&](int64_t begin, int64_t end) {
    round_to_pairs(input + 2 * begin, end - begin, pairs.data() + begin);
  });
  multiply(context, problem, channels_last_input(problem, pairs.data()), packed, output);
}

ConvProblem product_as_conv(int64_t depth, const Tensor& result) {
  const int64_t rows = result.numel() / result.size(-1);
  return {1, 1, depth, result.size(-1), {rows, rows, 1, 1, 1, 0}, kSinglePixel};
}

bool is_pointwise(const ConvAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
}

}  // namespace

int64_t packed_size(PackedForm form, int64_t depth, int64_t outputs, int64_t groups) {
  if (form == PackedForm::depthwise) return depth * outputs;
  if (form == PackedForm::pairs) return panels_size(depth / 2, outputs);
  if (form == PackedForm::panels) return groups * panels_size(depth, outputs / groups);
  return winograd_filters_size(form == PackedForm::winograd2 ? 2 : 4, depth / 9, outputs);
}

void pack_weights(const Context& context, PackedForm form, Matrix<const float> weights, int64_t depth, int64_t outputs,
                  float* packed, int64_t groups) {
  if (form == PackedForm::depthwise) return pack_rows(weights, depth, outputs, packed, outputs);
  if (form == PackedForm::pairs) {
    const Scratch<float> columns(outputs * depth);
    const Scratch<float> pairs(outputs * depth / 2);
    pack_rows(transposed(weights), outputs, depth, columns.data(), depth);
    round_to_pairs(columns.data(), outputs * depth / 2, pairs.data());
    return pack_into_panels(context, {pairs.data(), 1, depth / 2}, depth / 2, outputs, packed);
  }
  if (form == PackedForm::panels) {
    const int64_t own = outputs / groups;
    for (int64_t group = 0; group < groups; ++group) {
      pack_into_panels(context, submatrix(weights, 0, group * own), depth, own,
                       packed + group * panels_size(depth, own));
    }
    return;
  }
  const Filters<float> filters{weights.data, 0, weights.column_stride, 9, 3, 1};
  transform_winograd_filters(context, form == PackedForm::winograd2 ? 2 : 4, filters, depth / 9, outputs, packed);
}

void multiply_packed(const Context& context, PackedForm form, const float* left, int64_t depth, const float* packed,
                     const PackedOutput& output) {
  multiply_channels_last(context, form, product_as_conv(depth, output.tensor), left, packed, output);
}

void multiply_gated(const Context& context, const float* left, const float* gates, int64_t images, int64_t depth,
                    const float* packed, const PackedOutput& output) {
  const ConvProblem problem = product_as_conv(depth, output.tensor);
  const int64_t image_rows = problem.pixels() / images;
  share_product(context, problem, packed, [&](const ProductShare& share) {
    const int64_t block = share.weights.block_of(share.pixels.size());
    const Workspace<float> gated(block * depth);
    const Multiples left_rows(block, depth);
    const Multiples result_rows(block, problem.outputs);
    Finisher finish(output);
    const float* next_weights = share.weights.first_panel();
    for (int64_t first = share.pixels.begin; first < share.pixels.end; first += block) {
      const int64_t end = std::min(first + block, share.pixels.end);
      for (int64_t row = first, count = 0; row < end; row += count) {
        count = std::min(image_rows - row % image_rows, end - row);
        SAMPAN_SELECT(scale_rows)(left + row * depth, count, gates + row / image_rows * depth, depth,
                                  gated.data() + (row - first) * depth);
      }
      Lookahead next_input = look_at(left + end * depth, std::min(block, share.pixels.end - end) * depth);
      const int64_t start = first * problem.outputs;
      multiply_by_panels(
          {end - first, gated.data(), left_rows.data(), nullptr, output.data() + start, result_rows.data()},
          share.weights, moved_on(finish.in_registers(), start), next_weights, next_input);
      if (share.weights.stay_cached()) next_weights = nullptr;
      finish({first, end}, share.weights.columns);
    }
  });
}

void convolve_packed(const Context& context, PackedForm form, const ConvProblem& problem, const float* input,
                     const float* packed, const PackedOutput& output) {
  switch (form) {
    case PackedForm::depthwise: return convolve_each_channel(context, problem, input, packed, output);
    case PackedForm::winograd2: return convolve_winograd(context, 2, problem, input, packed, output);
    case PackedForm::winograd4: return convolve_winograd(context, 4, problem, input, packed, output);
    case PackedForm::panels:
    case PackedForm::pairs: break;
  }
  if (problem.groups == 1 && is_pointwise(problem.rows) && is_pointwise(problem.columns)) {
    return multiply_packed(context, form, input, problem.inputs, packed, output);
  }
  multiply_channels_last(context, form, problem, input, packed, output);
}

void convolve_planes(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                     const PackedOutput& output) {
  const int64_t plane = problem.rows.input * problem.columns.input;
  multiply(context, problem, {input, plane * problem.inputs, plane, problem.columns.input, 1}, packed, output);
}

}  // namespace sampan::cpu
