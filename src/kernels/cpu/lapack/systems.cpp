// Triangular factors, and what follows from them: solutions and determinants.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/decomposition.h"
#include "kernels/cpu/declared/shape.h"
#include "kernels/cpu/lapack/calls.h"

namespace sampan::cpu {
namespace {

using Number = std::complex<double>;

constinit const Routine potrf("potrf");
constinit const Routine getrf("getrf");
constinit const Routine getrs("getrs");
constinit const Routine trsm("trsm");

Number load(const Tensor& x, int64_t place) {
  Number value;
  row_converter(x.dtype(), DType::complex128)(x.bytes() + place * item_size(x.dtype()), 0,
                                              reinterpret_cast<std::byte*>(&value), 0, 1);
  return value;
}

void store(const Tensor& x, int64_t place, Number value) {
  row_converter(DType::complex128, x.dtype())(reinterpret_cast<const std::byte*>(&value), 0,
                                              x.bytes() + place * item_size(x.dtype()), 0, 1);
}

// A real infinity has a sign, which dividing it by its magnitude would lose.
Number phase_of(Number value) {
  if (std::isinf(value.real()) && value.imag() == 0) return std::copysign(1.0, value.real());
  return value / std::abs(value);
}

// Which matrix of `x` is broadcast to matrix `index` of `out`.
int64_t source_matrix(const Tensor& x, const Tensor& out, int64_t index) {
  int64_t source = 0;
  int64_t step = 1;
  for (int64_t axis = -3; axis >= -x.rank(); index /= out.size(axis), step *= x.size(axis), --axis) {
    if (x.size(axis) != 1) source += index % out.size(axis) * step;
  }
  return source;
}

struct LuFactors {
  LuFactors(const Context& context, const Tensor& x)
      : packed(context, x),
        steps(std::min(packed.rows, packed.columns)),
        pivots(Tensor::empty({packed.count, steps}, DType::int32)),
        first_zero(Tensor::empty({packed.count}, DType::int32)) {
    for (int64_t i = 0; i < packed.count; ++i) {
      getrf(x.dtype(), packed.rows, packed.columns, packed[i], packed.stride, row_of(pivots, i),
            first_zero.data<int>() + i);
    }
  }

  int64_t diagonal_place(int64_t index, int step) const { return (index * steps + step) * steps + step; }
  Number diagonal(int64_t index, int step) const { return load(packed.tensor, diagonal_place(index, step)); }

  double parity(int64_t index) const {
    int swaps = 0;
    for (int step = 0; step < steps; ++step) swaps += pivots.data<int>()[index * steps + step] != step + 1 ? 1 : 0;
    return swaps % 2 == 0 ? 1 : -1;
  }

  Number determinant(int64_t index) const {
    Number product = parity(index);
    for (int step = 0; step < steps; ++step) {
      const Number factor = diagonal(index, step);
      // Reals are kept apart, or an infinite one would meet an imaginary zero.
      product = is_complex(packed.tensor.dtype()) ? product * factor : product.real() * factor.real();
    }
    return product + 0.0;  // never -0
  }

  void solve(int64_t index, const char* transpose, int columns, std::byte* sides) const {
    int info = 0;
    getrs(packed.tensor.dtype(), transpose, steps, columns, packed[index], packed.stride, row_of(pivots, index), sides,
          packed.stride, &info);
  }

  Matrices packed;
  int steps;
  Tensor pivots;
  Tensor first_zero;
};

}  // namespace

void cholesky(const Context& context, const Tensor& x, const Tensor& out) {
  const Matrices factors(context, x);
  for (int64_t i = 0; i < factors.count; ++i) {
    int info = 0;
    potrf(x.dtype(), "L", factors.rows, factors[i], factors.stride, &info);
    check(info == 0, "matrix {} is not positive definite: its leading minor of order {} is not.", i, info);
  }
  copy(context, factors.tensor, out);
  tril(context, out, 0, out);
}

void solve(const Context& context, const Tensor& x, const Tensor& y, bool strict, const Tensor& out) {
  const LuFactors factors(context, x);
  const Matrices sides(context, y, out.shape());
  for (int64_t i = 0; i < sides.count; ++i) {
    const int64_t source = source_matrix(x, out, i);
    const int zero = factors.first_zero.data<int>()[source];
    check(!strict || zero == 0, "matrix {} is not invertible: pivot {} is zero.", source, zero);
    factors.solve(source, "N", sides.columns, sides[i]);
  }
  copy(context, sides.tensor, out);
}

void triangular_solve(const Context& context, const Tensor& x, const Tensor& y, bool upper, bool unitriangular,
                      const Tensor& out) {
  const Matrices triangles(context, x);
  const Matrices sides(context, y, out.shape());
  const Tensor one = contiguous_as(context, Tensor::number(1), x.dtype());
  for (int64_t i = 0; i < sides.count; ++i) {
    trsm(x.dtype(), "L", upper ? "U" : "L", "N", unitriangular ? "U" : "N", sides.rows, sides.columns, one.bytes(),
         triangles[source_matrix(x, out, i)], triangles.stride, sides[i], sides.stride);
  }
  copy(context, sides.tensor, out);
}

void lu(const Context& context, const Tensor& x, const Tensor& out, const Tensor& pivots, const Tensor& info) {
  const LuFactors factors(context, x);
  copy(context, factors.packed.tensor, out);
  copy(context, factors.pivots.alias(pivots.shape()), pivots);
  copy(context, factors.first_zero.alias(info.shape()), info);
}

void pivot_order(const Context& context, const Tensor& pivots, Dim rows, const Tensor& out) {
  const int64_t steps = pivots.size(-1);
  for (int64_t i = 0; i < out.numel() / rows.value(); ++i) {
    int64_t* const order = out.data<int64_t>() + i * rows.value();
    std::iota(order, order + rows.value(), 0);
    for (int64_t step = 0; step < steps; ++step) {
      const int pivot = pivots.data<int>()[i * steps + step];
      check(pivot >= 1 && pivot <= rows.value(), "each pivot must be in [1, {}], but one is {}.", rows, pivot);
      std::swap(order[step], order[pivot - 1]);
    }
  }
}

void det(const Context& context, const Tensor& x, const Tensor& out) {
  const LuFactors factors(context, x);
  for (int64_t i = 0; i < out.numel(); ++i) store(out, i, factors.determinant(i));
}

void slogdet(const Context& context, const Tensor& x, const Tensor& phase, const Tensor& log_magnitude) {
  const LuFactors factors(context, x);
  for (int64_t i = 0; i < phase.numel(); ++i) {
    Number direction = factors.parity(i);
    double total = 0;
    for (int step = 0; step < factors.steps; ++step) {
      const Number factor = factors.diagonal(i, step);
      direction = factor == 0.0 ? 0 : direction * phase_of(factor);
      total += std::log(std::abs(factor));
    }
    store(phase, i, direction + 0.0);
    store(log_magnitude, i, total);
  }
}

// The determinant times the transposed inverse. That product is continuous, so a zero pivot may move by a rounding.
void cofactors(const Context& context, const Tensor& x, const Tensor& out) {
  const LuFactors factors(context, x);
  const Matrices result(out.shape(), out.dtype());
  copy(context, Tensor::number(0), result.tensor);
  const double epsilon = real_dtype(x.dtype()) == DType::float32 ? std::numeric_limits<float>::epsilon()
                                                                 : std::numeric_limits<double>::epsilon();
  for (int64_t i = 0; i < result.count; ++i) {
    double smallest = 1;
    for (int step = 0; step < factors.steps; ++step) {
      const double magnitude = std::abs(factors.diagonal(i, step));
      if (magnitude != 0) smallest = std::min(smallest, magnitude);
    }
    for (int step = 0; step < factors.steps; ++step) {
      if (factors.diagonal(i, step) != 0.0) continue;
      store(factors.packed.tensor, factors.diagonal_place(i, step), smallest * epsilon);
    }
    const Number determinant = factors.determinant(i);
    for (int step = 0; step < factors.steps; ++step) store(result.tensor, factors.diagonal_place(i, step), determinant);
    factors.solve(i, "T", result.columns, result[i]);
  }
  copy(context, result.tensor, out);
}

}  // namespace sampan::cpu
