#include "kernels/cpu/conv/winograd.h"

#include <algorithm>

#include "kernels/cpu/packed/winograd.h"

namespace sampan::cpu {
namespace {

// The images that are turned channels-last at once, unless one is larger.
constexpr int64_t kGroupFloats = 2 << 20;

// A tensor, with the channels last, over memory that stays its owner's.
Tensor borrow(Images<const float> images, int64_t count, int64_t height, int64_t width, int64_t channels) {
  auto storage = std::make_shared<Storage>(const_cast<float*>(images.data), 0, Device{}, nullptr);
  return Tensor::from_storage({{count, height, width, channels}, DType::float32}, std::move(storage),
                              {{images.image_stride, images.row_stride, images.column_stride, images.channel_stride}});
}

Tensor contiguous_input(const Context& context, const ConvProblem& problem, Images<const float> input) {
  const Tensor images = borrow(input, problem.batch, problem.rows.input, problem.columns.input, problem.inputs);
  return contiguous_as(context, images, DType::float32);
}

Tensor borrow_output(const ConvProblem& problem, Images<const float> output) {
  return borrow(output, problem.batch, problem.rows.output, problem.columns.output, problem.outputs);
}

}  // namespace

bool suits_winograd(const ConvProblem& problem) {
  const auto is_plain = [](const ConvAxis& axis) { return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1; };
  if (problem.as_pairs || problem.groups != 1 || !is_plain(problem.rows) || !is_plain(problem.columns)) return false;
  if (std::min(problem.inputs, problem.outputs) < 32) return false;
  // In multiply-adds for one pair of channels. Transforming its filter costs about as much as 24 tiles.
  return 16 * (count_winograd_tiles(2, problem) + 24) < 7 * problem.batch * problem.pixels();
}

void convolve_by_winograd(const Context& context, const ConvProblem& problem, Images<const float> input,
                          Filters<float> filters, const float* bias, Images<float> output) {
  const Scratch<float> packed(packed_size(PackedForm::winograd2, problem.depth(), problem.outputs));
  transform_winograd_filters(context, 2, filters, problem.inputs, problem.outputs, packed.data());
  const int64_t step =
      even_block(problem.batch, 1 + kGroupFloats / (problem.pixels() * (problem.inputs + problem.outputs)));
  for (int64_t image = 0; image < problem.batch; image += step) {
    ConvProblem part = problem;
    part.batch = std::min(step, problem.batch - image);
    const Tensor target = borrow_output(part, {output.at(image, 0).data, output.image_stride, output.channel_stride,
                                               output.row_stride, output.column_stride});
    const Tensor staged = target.is_contiguous() ? target : Tensor::empty(target.meta());
    convolve_winograd(context, 2, part, contiguous_input(context, part, input.at(image, 0)).data<float>(),
                      packed.data(), {staged, bias, FusedProgram{}, {}});
    if (!staged.is(target)) copy(context, staged, target);
  }
}

void correlate_by_winograd(const Context& context, const ConvProblem& problem, Images<const float> input,
                           Images<const float> output_grad, float* filter_grad) {
  correlate_winograd(context, problem, contiguous_input(context, problem, input).data<float>(),
                     contiguous_as(context, borrow_output(problem, output_grad), DType::float32).data<float>(),
                     filter_grad);
}

}  // namespace sampan::cpu
