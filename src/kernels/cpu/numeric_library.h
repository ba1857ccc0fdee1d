#pragma once

// The routines that kernels take from others: LAPACK, Fourier transforms, the matrix exponential and special functions.
// The Python bindings fill the table with functions that import SciPy when first called.

#include <string>

#include "sampan/core/tensor.h"

namespace sampan::cpu {

struct NumericLibrary {
  // The address of a LAPACK or BLAS routine, such as "dgetrf", that takes 32-bit integers.
  void* (*find_routine)(const char* name) = nullptr;
  // As the operators fft_c2c, fft_r2c and fft_c2r, which the dtypes tell apart. Neither tensor is empty.
  void (*fourier_transform)(const Tensor& x, const IntList& axes, bool forward, const std::string& scaling, int threads,
                            const Tensor& out) = nullptr;
  void (*matrix_exp)(const Tensor& x, const Tensor& out) = nullptr;
  // Fills `out` with the function that SciPy calls `name`, of `arguments` broadcast together.
  void (*special_function)(const char* name, const TensorList& arguments, const Tensor& out) = nullptr;
};

// Call it before any kernel runs.
void set_numeric_library(const NumericLibrary& library);
// Raises if none was set.
const NumericLibrary& numeric_library();

}  // namespace sampan::cpu
