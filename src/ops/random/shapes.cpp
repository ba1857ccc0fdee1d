#include "ops/operands.h"
#include "ops/random/rules.h"

namespace sampan::ops {
namespace {

void check_key(const Tensor& key) { check_operand("a key", key, {2}, DType::int64); }

}  // namespace

TensorMeta infer_random_key() { return {{2}, DType::int64}; }

TensorMeta infer_uniform(const Tensor& key, const Shape& shape, const Tensor& low, const Tensor& high, DType dtype) {
  check_key(key);
  check_real_number("min", low);
  check_real_number("max", high);
  check(is_floating(dtype), ErrorKind::not_found, "dtype must be floating, but is {}.", dtype);
  return {shape, dtype};
}

TensorMeta infer_gaussian(const Tensor& key, const Shape& shape, const Tensor& mean, const Tensor& stddev,
                          DType dtype) {
  check_key(key);
  check(is_inexact(dtype), ErrorKind::not_found, "dtype must be floating or complex, but is {}.", dtype);
  is_complex(dtype) ? check_number("mean", mean) : check_real_number("mean", mean);
  check_real_number("std", stddev);
  return {shape, dtype};
}

TensorMeta infer_randint(const Tensor& key, const Shape& shape, const Tensor& low, const Tensor& high, DType dtype) {
  check_key(key);
  check_number("low", low);
  check_number("high", high);
  check(is_integer(low.dtype()) && is_integer(high.dtype()), ErrorKind::type,
        "low and high must be integers, but are {} and {}.", low.meta(), high.meta());
  check(dtype == DType::int32 || dtype == DType::int64, ErrorKind::not_found,
        "dtype must be int32 or int64, but is {}.", dtype);
  return {shape, dtype};
}

TensorMeta infer_randperm(const Tensor& key, Dim n) {
  check_key(key);
  check(may_be_at_least(n, 0), ErrorKind::precondition, "n cannot be negative, but is {}.", n);
  return {{n}, DType::int64};
}

TensorMeta infer_bernoulli(const Tensor& x, const Tensor& key) {
  check_key(key);
  return {x.shape(), x.dtype()};
}

TensorMeta infer_binomial(const Tensor& count, const Tensor& prob, const Tensor& key) {
  check_key(key);
  check(may_equal(count.shape(), prob.shape()), "count and prob must have one shape, but have {} and {}.",
        count.shape(), prob.shape());
  return {count.shape(), DType::int64};
}

TensorMeta infer_dropout(const Tensor& x, const Tensor& key, const Tensor& p, bool upscale) {
  check_key(key);
  check_real_number("p", p);
  return {x.shape(), x.dtype()};
}

}  // namespace sampan::ops
