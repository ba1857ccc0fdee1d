#include <algorithm>

#include "ops/im2sequence/rules.h"

namespace sampan::ops {
namespace {

// Keeps sums of sizes and paddings far from overflow.
constexpr int64_t kLargestSetting = INT32_MAX;

void check_setting(const char* name, const IntList& values, size_t count, int64_t least) {
  const auto in_range = [&](int64_t value) { return value >= least && value <= kLargestSetting; };
  check(values.size() == count && std::all_of(values.begin(), values.end(), in_range),
        "{} must be {} integers from {} to {}, but is {}.", name, count, least, kLargestSetting, values);
}

Dim column_count(const Shape& shape, const Tensor& y, const IntList& kernels, const IntList& strides,
                 const IntList& paddings, const IntList& out_stride) {
  check(shape.size() == 4, "x must be 4-D, as NCHW, but its shape is {}.", shape);
  check_setting("kernels", kernels, 2, 1);
  check_setting("strides", strides, 2, 1);
  check_setting("paddings", paddings, 4, 0);
  check_setting("out_stride", out_stride, 2, 1);
  for (size_t axis = 0; axis < 2; ++axis) {
    check(may_be_at_least(shape[2 + axis], kernels[axis] - paddings[axis] - paddings[2 + axis]),
          "the kernel {} is larger than x, of shape {}, with the paddings {}.", kernels, shape, paddings);
  }
  if (y.defined()) {
    check(may_equal(y.shape(), Shape{shape[0], 2}) && !is_complex(y.dtype()),
          "y must hold a height and a width for each image of x, whose shape is {}, but is {}.", shape, y.meta());
  }
  return shape[1] * kernels[0] * kernels[1];
}

}  // namespace

MetaList infer_im2sequence(const Tensor& x, const Tensor& y, const IntList& kernels, const IntList& strides,
                           const IntList& paddings, const IntList& out_stride) {
  const Dim columns = column_count(x.shape(), y, kernels, strides, paddings, out_stride);
  return {{{Dim::unknown(), columns}, x.dtype()}, {{x.dim(0) + 1}, DType::int64}};
}

TensorMeta infer_im2sequence_grad(const Tensor& rows, const Tensor& y, const Shape& shape, const IntList& kernels,
                                  const IntList& strides, const IntList& paddings, const IntList& out_stride) {
  const Dim columns = column_count(shape, y, kernels, strides, paddings, out_stride);
  check(rows.rank() == 2 && may_equal(rows.dim(1), columns), "the rows must have {} columns, but their shape is {}.",
        columns, rows.shape());
  return {shape, rows.dtype()};
}

}  // namespace sampan::ops
