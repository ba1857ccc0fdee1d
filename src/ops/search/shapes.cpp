#include "ops/search/rules.h"

namespace sampan::ops {

TensorMeta infer_searchsorted(const Tensor& sequence, const Tensor& values, bool right) {
  check(sequence.rank() > 0, "sorted_sequence must have at least one dimension, but is 0-D.");
  check(!is_complex(values.dtype()), ErrorKind::not_found, "values must be real, but are {}.", values.dtype());
  bool fits = sequence.rank() == 1 || sequence.rank() == values.rank();
  for (int64_t axis = 0; fits && axis < sequence.rank() - 1; ++axis) {
    fits = may_equal(sequence.dim(axis), values.dim(axis));
  }
  check(fits, ErrorKind::precondition,
        "sorted_sequence must be 1-D or differ from values only along the last axis, but the shapes are {} and {}.",
        sequence.shape(), values.shape());
  return {values.shape(), DType::int64};
}

TensorMeta infer_row_order(const Tensor& x) {
  check(x.rank() == 2, "x must be a matrix, but its shape is {}.", x.shape());
  return {{x.dim(0)}, DType::int64};
}

TensorMeta infer_bincount(const Tensor& x, Dim minlength) {
  check(is_integer(x.dtype()), ErrorKind::type, "x must hold integers, but has dtype {}.", x.dtype());
  check(x.rank() == 1, "x must be 1-D, but its shape is {}.", x.shape());
  check(may_be_at_least(minlength, 0), "minlength cannot be negative, but is {}.", minlength);
  return {{Dim::unknown()}, DType::int64};
}

}  // namespace sampan::ops
