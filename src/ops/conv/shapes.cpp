#include <algorithm>

#include "ops/conv/rules.h"
#include "ops/operands.h"

namespace sampan::ops {
namespace {

// For strides, dilations and padding. It leaves kernels room to multiply them by a size.
constexpr int64_t kLargestSetting = INT32_MAX;

// The arguments that the three operators share.
class Window {
 public:
  Window(const IntList& stride, const Shape& padding, const IntList& dilation, int64_t groups, bool channels_last)
      : stride_(stride), padding_(padding), dilation_(dilation), groups_(groups), channels_last_(channels_last) {
    check(stride.size() == 1 || stride.size() == 2, ErrorKind::unimplemented,
          "there must be one or two spatial axes, but stride is {}.", stride);
    check(dilation.size() == stride.size() && padding.size() == 2 * stride.size(),
          "with stride {}, dilation must have {} items and padding {}, but they are {} and {}.", stride, stride.size(),
          2 * stride.size(), dilation, padding);
    const auto is_step = [](int64_t step) { return step > 0 && step <= kLargestSetting; };
    const auto is_margin = [](Dim size) { return may_be_at_least(size, 0) && may_be_at_least(kLargestSetting, size); };
    check(std::all_of(stride.begin(), stride.end(), is_step), "stride must be positive and below 2^31, but is {}.",
          stride);
    check(std::all_of(dilation.begin(), dilation.end(), is_step),
          "dilation must be positive and below 2^31, but is {}.", dilation);
    check(std::all_of(padding.begin(), padding.end(), is_margin),
          "padding must be at least 0 and below 2^31, but is {}.", padding);
    check(groups > 0, "groups must be positive, but is {}.", groups);
  }

  void check_operands(const char* names, const Tensor& first, const Tensor& second) const {
    const int64_t rank = std::ssize(stride_) + 2;
    check(first.rank() == rank && second.rank() == rank, "{} must be {}-D, but their shapes are {} and {}.", names,
          rank, first.shape(), second.shape());
    check(first.dtype() == second.dtype(), "{} must have the same dtype, but are {} and {}.", names, first.dtype(),
          second.dtype());
  }

  Dim channels(const Tensor& x) const { return x.dim(channels_last_ ? -1 : 1); }
  Shape sizes(const Tensor& x) const { return spatial_sizes(x.shape(), channels_last_); }
  const char* channel_axis() const { return channels_last_ ? "last" : "second"; }

  Dim per_group(Dim channels, const char* side) const {
    check(!channels.known() || channels.value() % groups_ == 0, "the {} {} channels cannot be divided into {} groups.",
          channels, side, groups_);
    return channels / groups_;
  }

  Shape images(Dim batch, Dim channels, const Shape& sizes) const {
    Shape shape{batch};
    if (!channels_last_) shape.push_back(channels);
    for (const Dim size : sizes) shape.push_back(size);
    if (channels_last_) shape.push_back(channels);
    return shape;
  }

  Shape output_sizes(const Shape& input, const Shape& kernel) const {
    check(input.size() == stride_.size() && kernel.size() == stride_.size(),
          "the input size {} and the kernel size {} must each have {} items.", input, kernel, stride_.size());
    Shape output;
    for (size_t axis = 0; axis < input.size(); ++axis) {
      check(may_be_at_least(input[axis], 0), "the size of the image would be {} with padding {}.", input, padding_);
      check(may_be_at_least(kernel[axis], 1), "the kernel size must be positive, but is {}.", kernel);
      const Dim span = (kernel[axis] - 1) * dilation_[axis] + 1;
      const Dim padded = input[axis] + (padding_[2 * axis] + padding_[2 * axis + 1]);
      check(may_be_at_least(padded, span),
            "a kernel of size {} with dilation {} spans {}, but the input of size {} with padding {} spans only {}, so "
            "the output would be empty.",
            kernel, dilation_, span, input, padding_, padded);
      output.push_back((padded - span) / stride_[axis] + 1);
    }
    return output;
  }

  void check_output_sizes(const Shape& input, const Shape& kernel, const Tensor& y) const {
    const Shape expected = output_sizes(input, kernel);
    check(may_equal(expected, sizes(y)),
          "a kernel of size {} with stride {} and padding {} takes an image of size {} to {}, not to {}. "
          "In a transposed convolution, check output_size and output_padding.",
          kernel, stride_, padding_, input, expected, sizes(y));
  }

 private:
  const IntList& stride_;
  const Shape& padding_;
  const IntList& dilation_;
  int64_t groups_;
  bool channels_last_;
};

}  // namespace

TensorMeta infer_conv(const Tensor& x, const Tensor& weight, const Tensor& bias, const IntList& stride,
                      const Shape& padding, const IntList& dilation, int64_t groups, bool channels_last) {
  const Window window(stride, padding, dilation, groups, channels_last);
  window.check_operands("x and weight", x, weight);
  check(may_equal(window.channels(x), weight.dim(1) * groups),
        "x of shape {} has {} channels on its {} axis, but weight of shape {} with groups={} takes {}. "
        "Check data_format and the width of the preceding layer.",
        x.shape(), window.channels(x), window.channel_axis(), weight.shape(), groups, weight.dim(1) * groups);
  window.per_group(weight.dim(0), "output");
  if (bias.defined()) {
    check(bias.rank() == 1 && may_equal(bias.dim(0), weight.dim(0)),
          "bias must have the shape [{}] to go with weight of shape {}, but has {}.", weight.dim(0), weight.shape(),
          bias.shape());
    check(bias.dtype() == x.dtype(), "x and bias must have the same dtype, but are {} and {}.", x.dtype(),
          bias.dtype());
  }
  const Shape sizes = window.output_sizes(window.sizes(x), spatial_sizes(weight.shape(), false));
  return {window.images(x.dim(0), weight.dim(0), sizes), x.dtype()};
}

TensorMeta infer_conv_input_grad(const Tensor& y, const Tensor& weight, const Shape& input_size, const IntList& stride,
                                 const Shape& padding, const IntList& dilation, int64_t groups, bool channels_last) {
  const Window window(stride, padding, dilation, groups, channels_last);
  window.check_operands("the input and weight", y, weight);
  check(may_equal(window.channels(y), weight.dim(0)),
        "the input of shape {} has {} channels on its {} axis, but weight of shape {} takes {}.", y.shape(),
        window.channels(y), window.channel_axis(), weight.shape(), weight.dim(0));
  window.per_group(weight.dim(0), "input");
  window.check_output_sizes(input_size, spatial_sizes(weight.shape(), false), y);
  return {window.images(y.dim(0), weight.dim(1) * groups, input_size), y.dtype()};
}

TensorMeta infer_conv_weight_grad(const Tensor& x, const Tensor& y, const Shape& kernel_size, const IntList& stride,
                                  const Shape& padding, const IntList& dilation, int64_t groups, bool channels_last) {
  const Window window(stride, padding, dilation, groups, channels_last);
  window.check_operands("x and y", x, y);
  check(may_equal(x.dim(0), y.dim(0)), "x and y must have the same batch size, but their shapes are {} and {}.",
        x.shape(), y.shape());
  window.per_group(window.channels(y), "output");
  window.check_output_sizes(window.sizes(x), kernel_size, y);
  Shape shape{window.channels(y), window.per_group(window.channels(x), "input")};
  for (const Dim size : kernel_size) shape.push_back(size);
  return {shape, x.dtype()};
}

}  // namespace sampan::ops
