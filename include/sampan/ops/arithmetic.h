#pragma once

// C++ operators on tensors, so that gradient rules read as formulas. A number takes part as a weak scalar.

#include "sampan/core/tensor.h"

namespace sampan {

Tensor operator+(const Tensor& x, const Tensor& y);
Tensor operator-(const Tensor& x, const Tensor& y);
Tensor operator*(const Tensor& x, const Tensor& y);
Tensor operator/(const Tensor& x, const Tensor& y);
Tensor operator-(const Tensor& x);

inline Tensor operator+(const Tensor& x, double y) { return x + Tensor::number(y); }
inline Tensor operator-(const Tensor& x, double y) { return x - Tensor::number(y); }
inline Tensor operator*(const Tensor& x, double y) { return x * Tensor::number(y); }
inline Tensor operator/(const Tensor& x, double y) { return x / Tensor::number(y); }
inline Tensor operator+(double x, const Tensor& y) { return Tensor::number(x) + y; }
inline Tensor operator-(double x, const Tensor& y) { return Tensor::number(x) - y; }
inline Tensor operator*(double x, const Tensor& y) { return Tensor::number(x) * y; }
inline Tensor operator/(double x, const Tensor& y) { return Tensor::number(x) / y; }

namespace ops {

// A size as a weak int, and back. In a graph either may be symbolic.
Tensor number(Dim dim);
Dim to_dim(const Tensor& integer);

}  // namespace ops
}  // namespace sampan
