#include "ops/operands.h"
#include "ops/pool/rules.h"

namespace sampan::ops {
namespace {

// Far above any real window, and low enough that positions computed from it cannot overflow.
constexpr int64_t kLargestExtent = int64_t{1} << 40;

void check_extents(const char* name, const Shape& values, size_t count, int64_t least) {
  check(values.size() == count, "{} must have {} entries, but is {}.", name, count, values);
  for (const Dim value : values) {
    check(may_be_at_least(value, least), "each entry of {} must be at least {}, but it is {}.", name, least, values);
    check(may_be_at_least(kLargestExtent, value), "{} {} is too large.", name, values);
  }
}

Shape pooled_shape(const Shape& shape, const Shape& size, const Shape& stride, const Shape& padding,
                   const std::string& mode, bool channels_last) {
  const size_t axes = size.size();
  check(axes >= 1 && axes <= 3, "there must be one to three axes to pool over, but the window is {}.", size);
  check(shape.size() == axes + 2, "pooling over {} axes needs a {}-D input, but its shape is {}.", axes, axes + 2,
        shape);
  Shape result = shape;
  Dim* const extents = result.data() + (channels_last ? 1 : 2);
  if (mode == "adaptive") {
    check_extents("output_size", size, axes, 0);
    for (size_t i = 0; i < axes; ++i) {
      check(extents[i] != 0 || !size[i].known() || size[i] == 0,
            "an input of shape {} has nothing to pool into output_size {}.", shape, size);
      extents[i] = size[i];
    }
    return result;
  }
  check(mode == "floor" || mode == "ceil" || mode == "same",
        "mode must be 'floor', 'ceil', 'same' or 'adaptive', but is '{}'.", mode);
  check_extents("kernel_size", size, axes, 1);
  check_extents("stride", stride, axes, 1);
  if (mode != "same") check_extents("padding", padding, 2 * axes, 0);
  for (size_t i = 0; i < axes; ++i) {
    const Dim in = extents[i];
    if (mode == "same") {
      extents[i] = (in + (stride[i] - 1)) / stride[i];
      continue;
    }
    const Dim room = in + (padding[2 * i] + padding[2 * i + 1] - size[i] + (mode == "ceil" ? stride[i] - 1 : Dim(0)));
    // As in Paddle, a window that overhangs by less than a stride still gives one result.
    check(in == 0 || may_be_at_least(room + stride[i], 1),
          "kernel_size {} does not fit an input of shape {} with padding {} and stride {}.", size, shape, padding,
          stride);
    extents[i] = (maximum(room, 0) / stride[i] + 1) * minimum(in, 1);
  }
  return result;
}

}  // namespace

TensorMeta infer_max_pool(const Tensor& x, const Shape& size, const Shape& stride, const Shape& padding,
                          const std::string& mode, bool channels_last) {
  return {pooled_shape(x.shape(), size, stride, padding, mode, channels_last), x.dtype()};
}

TensorMeta infer_max_pool_mask(const Tensor& x, const Shape& size, const Shape& stride, const Shape& padding,
                               const std::string& mode, bool channels_last) {
  return {pooled_shape(x.shape(), size, stride, padding, mode, channels_last), DType::int32};
}

TensorMeta infer_max_pool_grad(const Tensor& x, const Tensor& y_grad, const Shape& size, const Shape& stride,
                               const Shape& padding, const std::string& mode, bool channels_last) {
  check_operand("y_grad", y_grad, pooled_shape(x.shape(), size, stride, padding, mode, channels_last), x.dtype());
  return {x.shape(), x.dtype()};
}

TensorMeta infer_max_pool_select(const Tensor& x, const Tensor& values, const Shape& size, const Shape& stride,
                                 const Shape& padding, const std::string& mode, bool channels_last) {
  check_operand("values", values, x.shape(), x.dtype());
  return infer_max_pool(x, size, stride, padding, mode, channels_last);
}

TensorMeta infer_avg_pool(const Tensor& x, const Shape& size, const Shape& stride, const Shape& padding,
                          const std::string& mode, bool channels_last, bool exclusive) {
  return infer_max_pool(x, size, stride, padding, mode, channels_last);
}

TensorMeta infer_avg_pool_grad(const Tensor& y_grad, const Shape& shape, const Shape& size, const Shape& stride,
                               const Shape& padding, const std::string& mode, bool channels_last, bool exclusive) {
  check_operand("y_grad", y_grad, pooled_shape(shape, size, stride, padding, mode, channels_last), y_grad.dtype());
  return {shape, y_grad.dtype()};
}

}  // namespace sampan::ops
