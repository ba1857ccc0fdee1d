// Convolution and its two gradients through cuDNN. It is given only the cases that all its engines know: two spatial
// axes, equal padding on both sides, and dense tensors that agree on where the channels are. It infers the groups.

#include "kernels/cuda/libraries/cudnn_graph.h"
#include "kernels/cuda/libraries/kernels.h"
#include "kernels/cuda/libraries/operands.h"
#include "kernels/cuda/libraries/settings.h"
#include "kernels/transfer.h"
#include "sampan/core/windows.h"

namespace sampan::cuda {
namespace {

using Node = CudnnGraph::Node;

struct ConvWindow {
  const IntList& stride;
  const Shape& padding;
  const IntList& dilation;
  bool channels_last;
};

// cuDNN's names for one of the three operations and its attributes.
struct Form {
  int type, alpha, beta, window, x, weight, y;
};
constexpr Form kForward{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA,
                        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                        CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
constexpr Form kInputGrad{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                          CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
constexpr Form kWeightGrad{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
                           CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};

// With a line as one row.
Tensor as_planes(const Tensor& x) {
  if (x.rank() == 4) return x;
  return x.alias({x.dim(0), x.dim(1), 1, x.dim(2)}, {{x.stride(0), x.stride(1), 0, x.stride(2)}, x.layout().offset});
}

// Its tensors are [batch or outputs, channels, rows, columns], whatever their order in memory.
class Problem {
 public:
  Problem(const Tensor& x, const Tensor& weight, const Tensor& y, const ConvWindow& window)
      : channels_last_(window.channels_last), x_(images(x)), weight_(as_planes(weight)), y_(images(y)) {
    const int64_t missing = 2 - std::ssize(window.stride);
    for (int64_t axis = missing; axis < 2; ++axis) {
      stride_[axis] = window.stride[axis - missing];
      dilation_[axis] = window.dilation[axis - missing];
      const int64_t before = window.padding[2 * (axis - missing)].value();
      const int64_t after = window.padding[2 * (axis - missing) + 1].value();
      const int64_t span = (weight_.size(axis + 2) - 1) * dilation_[axis] + 1;
      const int64_t room = x_.size(axis + 2) + 2 * before - span;
      // Padding that no window reaches makes no difference.
      const bool is_even = room >= 0 && room / stride_[axis] + 1 == y_.size(axis + 2);
      padding_[axis] = is_even ? before : std::min(before, after);
      if (is_even) continue;
      margin_[axis] = before - padding_[axis];
      growth_[axis] = before + after - 2 * padding_[axis];
    }
  }

  bool forward(const Epilogue& epilogue) const {
    const Tensor x = padded_input();
    const Tensor weight = dense_copy(weight_);
    const Tensor bias = epilogue.bias.defined() ? dense(epilogue.bias.alias({1, y_.dim(1), 1, 1})) : Tensor();
    const Tensor addend = epilogue.addend.defined() ? images(epilogue.addend) : Tensor();
    // cuDNN's fused engines all have a bias, and those for groups are slower than its plain ones.
    const bool fuses = bias.defined() && y_.dtype() != DType::float64 && x.size(1) == weight.size(1);
    if (fuses && run_fused(x, weight, {addend, bias})) return true;
    if (!run(kForward, x, weight)) return false;
    finish_apart(in_memory(y_), {in_memory(addend), in_memory(bias)});
    return true;
  }

  bool input_grad() const {
    const Tensor x = is_padded() ? empty_padded() : x_;
    if (!run(kInputGrad, x, dense_copy(weight_))) return false;
    if (is_padded()) copy_anywhere(interior(x), x_);
    return true;
  }

  bool weight_grad() const {
    const Tensor weight = in_memory(weight_).is_contiguous() ? dense(weight_) : empty(weight_.shape());
    if (!run(kWeightGrad, padded_input(), weight)) return false;
    if (!weight.shares_storage(weight_)) copy_anywhere(weight, weight_);
    return true;
  }

 private:
  Tensor images(const Tensor& x) const {
    if (!channels_last_) return dense(as_planes(x));
    return dense(x.rank() == 4 ? permuted(x, {0, 3, 1, 2}) : as_planes(permuted(x, {0, 2, 1})));
  }

  Tensor in_memory(const Tensor& x) const { return channels_last_ && x.defined() ? permuted(x, {0, 2, 3, 1}) : x; }

  // cuDNN tells the layout by the strides, also those of axes of size 1.
  Tensor dense(const Tensor& x) const {
    const int64_t channels = x.size(1);
    const int64_t pixels = x.size(2) * x.size(3);
    const IntList strides = channels_last_ ? IntList{pixels * channels, 1, x.size(3) * channels, channels}
                                           : IntList{pixels * channels, pixels, x.size(3), 1};
    return x.alias(x.shape(), {strides, x.layout().offset});
  }

  Tensor empty(const Shape& shape) const { return dense(Tensor::empty(shape, y_.dtype(), y_.device())); }

  Tensor dense_copy(const Tensor& x) const {
    if (in_memory(x).is_contiguous()) return dense(x);
    Tensor copy = empty(x.shape());
    copy_anywhere(in_memory(x), in_memory(copy));
    return copy;
  }

  bool is_padded() const { return growth_[0] + growth_[1] > 0; }
  Tensor empty_padded() const {
    return empty({x_.dim(0), x_.dim(1), x_.size(2) + growth_[0], x_.size(3) + growth_[1]});
  }
  Tensor interior(const Tensor& padded) const {
    return narrowed(narrowed(padded, 2, margin_[0], x_.size(2)), 3, margin_[1], x_.size(3));
  }
  Tensor padded_input() const {
    if (!is_padded()) return x_;
    Tensor padded = empty_padded();
    copy_anywhere(Tensor::number(0), in_memory(padded));
    copy_anywhere(in_memory(x_), in_memory(interior(padded)));
    return padded;
  }

  void add_convolution(CudnnGraph& graph, const Form& form, const Tensor& x, const Tensor& weight, Node y) const {
    const Node window =
        graph.describe(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
                       {CudnnGraph::precision(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CudnnGraph::wide(y_.dtype())),
                        {CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, {CUDNN_CROSS_CORRELATION}},
                        CudnnGraph::integers(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, {2}),
                        CudnnGraph::integers(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding_),
                        CudnnGraph::integers(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding_),
                        CudnnGraph::integers(CUDNN_ATTR_CONVOLUTION_DILATIONS, dilation_),
                        CudnnGraph::integers(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, stride_)});
    const int factor = y_.dtype() == DType::float64 ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT;
    graph.add_operation(form.type, {CudnnGraph::refer(form.x, graph.tensor(x)),
                                    CudnnGraph::refer(form.weight, graph.tensor(weight)),
                                    CudnnGraph::refer(form.y, y),
                                    CudnnGraph::refer(form.window, window),
                                    {form.alpha, factor, {1}},
                                    {form.beta, factor, {0}}});
  }

  EngineRules rules(bool last_resort) const {
    // Another process might find another engine the fastest, and round differently.
    const bool timed = library_settings.tunes_each_shape && !library_settings.deterministic;
    return {y_.dtype() != DType::float32 || library_settings.convolutions_use_tf32, last_resort,
            library_settings.convolution_workspace_bytes, timed};
  }

  bool run(const Form& form, const Tensor& x, const Tensor& weight) const {
    CudnnGraph graph;
    add_convolution(graph, form, x, weight, graph.tensor(y_));
    return std::move(graph).run(y_.device(), rules(true));
  }

  bool run_fused(const Tensor& x, const Tensor& weight, const Epilogue& epilogue) const {
    CudnnGraph graph;
    const auto inner = [&] { return graph.inner(y_.sizes(), y_.strides(), DType::float32); };
    Node y = inner();
    add_convolution(graph, kForward, x, weight, y);
    if (epilogue.addend.defined()) {
      const Node addend = graph.tensor(epilogue.addend);
      y = graph.pointwise(CUDNN_POINTWISE_ADD, {y, addend}, inner());
    }
    const Node bias = graph.tensor(epilogue.bias);
    graph.pointwise(CUDNN_POINTWISE_ADD, {y, bias}, graph.tensor(y_));
    return std::move(graph).run(y_.device(), rules(false));
  }

  bool channels_last_;
  Tensor x_;
  Tensor weight_;
  Tensor y_;
  IntList stride_{1, 1};
  IntList dilation_{1, 1};
  IntList padding_{0, 0};
  // The padding that is not on both sides goes into a copy of x: `growth_` in all, of which `margin_` is before.
  IntList margin_{0, 0};
  IntList growth_{0, 0};
};

bool run_conv(const Tensor& x, const Tensor& weight, const ConvWindow& window, const Epilogue& epilogue,
              const Tensor& out) {
  if (x.numel() != 0) return Problem(x, weight, out, window).forward(epilogue);
  Epilogue spread = epilogue;
  if (epilogue.bias.defined() && !window.channels_last) {
    Shape shape(out.rank() - 1, 1);
    shape[0] = out.dim(1);
    spread.bias = epilogue.bias.alias(std::move(shape));
  }
  fill_zero(out);
  finish_apart(out, spread);
  return true;
}

bool finished_conv(const KernelCall& call, const Tensor& addend, const Tensor& x, const Tensor& weight,
                   const Tensor& bias, const IntList& stride, const Shape& padding, const IntList& dilation,
                   int64_t groups, bool channels_last) {
  return run_conv(contiguous(x), weight, {stride, padding, dilation, channels_last},
                  {contiguous(addend), contiguous(bias)}, call.outputs[0]);
}

bool conv(const KernelCall& call, const Tensor& x, const Tensor& weight, const Tensor& bias, const IntList& stride,
          const Shape& padding, const IntList& dilation, int64_t groups, bool channels_last) {
  return run_conv(x, weight, {stride, padding, dilation, channels_last}, {.bias = bias}, call.outputs[0]);
}

bool conv_input_grad(const KernelCall& call, const Tensor& y, const Tensor& weight, const Shape& input_size,
                     const IntList& stride, const Shape& padding, const IntList& dilation, int64_t groups,
                     bool channels_last) {
  if (y.numel() == 0) return fill_zero(call.outputs[0]);
  return Problem(call.outputs[0], weight, y, {stride, padding, dilation, channels_last}).input_grad();
}

bool conv_weight_grad(const KernelCall& call, const Tensor& x, const Tensor& y, const Shape& kernel_size,
                      const IntList& stride, const Shape& padding, const IntList& dilation, int64_t groups,
                      bool channels_last) {
  if (x.numel() == 0) return fill_zero(call.outputs[0]);
  return Problem(x, call.outputs[0], y, {stride, padding, dilation, channels_last}).weight_grad();
}

}  // namespace

void add_convolution_kernels() {
  add_kernel("conv", typed<conv>);
  add_kernel("finished_conv", typed<finished_conv>);
  add_kernel("conv_input_grad", typed<conv_input_grad>);
  add_kernel("conv_weight_grad", typed<conv_weight_grad>);
}

}  // namespace sampan::cuda
