#include "kernels/cpu/packed/packed.h"

#include "kernels/cpu/packed/patch_rows.h"
#include "kernels/cpu/packed/winograd.h"

namespace sampan::cpu {
namespace {

void multiply(const Context& context, const ConvProblem& problem, Images<const float> input, const float* packed,
              const PackedOutput& output) {
  share_product(context, problem, packed, [&](const ProductShare& share) {
    Finisher finish(output);
    multiply_patches(
        problem, input, share, share.weights.block_of(share.pixels.size()), finish.in_registers(),
        [&](Range pixels) { return output.data() + pixels.begin * problem.outputs; },
        [&](Range pixels) { finish(pixels, share.weights.columns); });
  });
}

bool is_pointwise(const ConvAxis& axis) {
  return axis.taps == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
}

}  // namespace

int64_t packed_size(PackedForm form, int64_t depth, int64_t outputs) {
  if (form == PackedForm::depthwise) return depth * outputs;
  if (form == PackedForm::panels) return panels_size(depth, outputs);
  return winograd_filters_size(form == PackedForm::winograd2 ? 2 : 4, depth / 9, outputs);
}

void pack_weights(const Context& context, PackedForm form, Matrix<const float> weights, int64_t depth, int64_t outputs,
                  float* packed) {
  if (form == PackedForm::depthwise) return pack_rows(weights, depth, outputs, packed, outputs);
  if (form == PackedForm::panels) return pack_into_panels(context, weights, depth, outputs, packed);
  const Filters<float> filters{weights.data, 0, weights.column_stride, 9, 3, 1};
  transform_winograd_filters(context, form == PackedForm::winograd2 ? 2 : 4, filters, depth / 9, outputs, packed);
}

void multiply_packed(const Context& context, const float* left, int64_t depth, const float* packed,
                     const PackedOutput& output) {
  const int64_t columns = output.tensor.size(-1);
  const int64_t rows = output.tensor.numel() / columns;
  const ConvProblem problem{1, 1, depth, columns, {rows, rows, 1, 1, 1, 0}, {1, 1, 1, 1, 1, 0}};
  multiply(context, problem, channels_last_input(problem, left), packed, output);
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
  multiply(context, problem, channels_last_input(problem, input), packed, output);
}

void convolve_planes(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                     const PackedOutput& output) {
  const int64_t plane = problem.rows.input * problem.columns.input;
  multiply(context, problem, {input, plane * problem.inputs, plane, problem.columns.input, 1}, packed, output);
}

}  // namespace sampan::cpu
