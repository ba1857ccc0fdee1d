#include "kernels/cpu/reduction/axis_set.h"
#include "ops/operands.h"
#include "ops/reduction/rules.h"

namespace sampan::ops {

TensorMeta infer_reduction(const Tensor& x, const IntList& axis, bool keepdim) {
  return {AxisSet(axis, x.rank()).result_shape(x.shape(), keepdim), x.dtype()};
}

TensorMeta infer_sum(const Tensor& x, const IntList& axis, bool keepdim) {
  TensorMeta meta = infer_reduction(x, axis, keepdim);
  if (meta.dtype == DType::boolean || meta.dtype == DType::int32) meta.dtype = DType::int64;
  return meta;
}

TensorMeta infer_sum_to(const Tensor& x, const Shape& shape) {
  check(may_broadcast_to(shape, x.shape()), "x has shape {}, which is not a broadcast of {}.", x.shape(), shape);
  return {shape, x.dtype()};
}

TensorMeta infer_extreme(const Tensor& x, const IntList& axis, bool keepdim) {
  check(AxisSet(axis, x.rank()).count(x.shape()) != 0,
        "there is no element to choose: x has shape {}, which is empty along a reduced axis.", x.shape());
  return infer_reduction(x, axis, keepdim);
}

TensorMeta infer_truth(const Tensor& x, const IntList& axis, bool keepdim) {
  return {infer_reduction(x, axis, keepdim).shape, DType::boolean};
}

TensorMeta infer_extreme_position(const Tensor& x, int64_t axis, bool keepdim) {
  return {infer_extreme(x, {axis}, keepdim).shape, DType::int64};
}

TensorMeta infer_cumsum(const Tensor& x, int64_t axis, bool reverse) {
  const int64_t axes = x.rank() == 0 ? 1 : x.rank();
  check(axis >= -axes && axis < axes, ErrorKind::out_of_range, "axis {} is out of range for x of shape {}.", axis,
        x.shape());
  return {x.shape(), is_inexact(x.dtype()) ? x.dtype() : DType::int64};
}

}  // namespace sampan::ops
