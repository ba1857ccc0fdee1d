// Describes the tensors of the convolution operators as a ConvProblem.

#include "kernels/cpu/conv/halves.h"
#include "kernels/cpu/conv/problem.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/conv.h"
#include "kernels/cpu/elements.h"

namespace sampan::cpu {
namespace {

class Description {
 public:
  Description(const Tensor& x, const Tensor& weight, const Tensor& y, const IntList& stride, const Shape& padding,
              const IntList& dilation, int64_t groups, bool channels_last, bool as_pairs)
      : weight_(weight), channels_last_(channels_last) {
    const auto describe = [&](int64_t axis) -> ConvAxis {
      const int64_t at = axis + (channels_last ? 1 : 2);
      return {x.size(at), y.size(at), weight.size(axis + 2), stride[axis], dilation[axis], padding[2 * axis].value()};
    };
    // Work is cut between rows, so a line, in one dimension or two, is stood up as a single column.
    const ConvAxis first = describe(0);
    const ConvAxis last = describe(std::ssize(stride) - 1);
    is_line_ = stride.size() == 1 || (first.input == 1 && first.output == 1 && first.taps == 1 && first.padding == 0);
    problem = {.batch = x.size(0),
               .groups = groups,
               .inputs = weight.size(1),
               .outputs = weight.size(0) / groups,
               .rows = is_line_ ? last : first,
               .columns = is_line_ ? kSinglePixel : last,
               .as_pairs = as_pairs};
  }

  template <class T>
  Images<T> images(const Tensor& x) const {
    const int64_t channels = x.size(channels_last_ ? -1 : 1);
    const int64_t width = is_line_ ? 1 : x.size(channels_last_ ? 2 : 3);
    const int64_t size = x.numel() / x.size(0);
    if (channels_last_) return {x.data<T>(), size, 1, width * channels, channels};
    return {x.data<T>(), size, size / channels, width, 1};
  }

  template <class T>
  Filters<T> filters() const {
    return {
        weight_.data<T>(), problem.outputs * problem.depth(), problem.depth(), problem.taps(), problem.columns.taps, 1};
  }

  ConvProblem problem;

 private:
  const Tensor& weight_;
  bool channels_last_;
  bool is_line_;
};

void fill_zero(const Context& context, const Tensor& out) { copy(context, Tensor::number(0), out); }

}  // namespace

void conv(const Context& context, const Tensor& x, const Tensor& weight, const Tensor& bias, const IntList& stride,
          const Shape& padding, const IntList& dilation, int64_t groups, bool channels_last, const Tensor& out) {
  if (x.numel() == 0) {
    if (!bias.defined()) return fill_zero(context, out);
    Shape shape{bias.dim(0)};
    while (!channels_last && std::ssize(shape) < out.rank() - 1) shape.push_back(1);
    return copy(context, bias.alias(shape), out);
  }
  const ConvOperands with(context, x, weight, out, {channels_last ? x.rank() - 1 : 1, 1, weight.size(1)},
                          weight.size(0) / groups);
  const Tensor offsets = bias.defined() ? contiguous_as(context, bias, with.result.dtype()) : bias;
  const Description it(with.first, with.second, out, stride, padding, dilation, groups, channels_last, with.as_pairs);
  visit_float(with.result.dtype(), [&]<class T>() {
    convolve<T>(context, it.problem, it.images<const T>(with.first), it.filters<T>(),
                bias.defined() ? offsets.data<T>() : nullptr, it.images<T>(with.result));
  });
  copy_unless_in_place(context, with.result, out);
}

void conv_input_grad(const Context& context, const Tensor& y, const Tensor& weight, const Shape& input_size,
                     const IntList& stride, const Shape& padding, const IntList& dilation, int64_t groups,
                     bool channels_last, const Tensor& out) {
  if (y.numel() == 0) return fill_zero(context, out);
  const ConvOperands with(context, y, weight, out, {channels_last ? y.rank() - 1 : 1, 0, weight.size(0) / groups},
                          weight.size(1));
  const Description it(out, with.second, with.first, stride, padding, dilation, groups, channels_last, with.as_pairs);
  visit_float(with.result.dtype(), [&]<class T>() {
    convolve_backward<T>(context, it.problem, it.images<const T>(with.first), it.filters<T>(),
                         it.images<T>(with.result));
  });
  copy_unless_in_place(context, with.result, out);
}

void conv_weight_grad(const Context& context, const Tensor& x, const Tensor& y, const Shape& kernel_size,
                      const IntList& stride, const Shape& padding, const IntList& dilation, int64_t groups,
                      bool channels_last, const Tensor& out) {
  if (x.numel() == 0) return fill_zero(context, out);
  const ConvOperands with(context, x, y, out, {0, 0, x.size(0)}, out.size(0) / groups);
  const Description it(with.first, out, with.second, stride, padding, dilation, groups, channels_last, with.as_pairs);
  visit_float(with.result.dtype(), [&]<class T>() {
    correlate<T>(context, it.problem, it.images<const T>(with.first), it.images<const T>(with.second),
                 with.result.data<T>());
  });
  copy_unless_in_place(context, with.result, out);
}

}  // namespace sampan::cpu
