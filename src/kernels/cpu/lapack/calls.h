#pragma once

// LAPACK takes every argument by address, so one piece of code calls it for all four dtypes.

#include <atomic>

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

class Routine {
 public:
  // The names lack the letter for the dtype.
  constexpr Routine(const char* real_name, const char* complex_name) : names_{real_name, complex_name} {}
  constexpr explicit Routine(const char* name) : Routine(name, name) {}

  // Each argument is a pointer or an int.
  template <class... Arguments>
  void operator()(DType dtype, const Arguments&... arguments) const {
    reinterpret_cast<void (*)(decltype(address(arguments))...)>(find(dtype))(address(arguments)...);
  }

 private:
  static const void* address(const void* pointer) { return pointer; }
  static const void* address(const int& value) { return &value; }
  static const void* address(int64_t) = delete;
  void* find(DType dtype) const;

  const char* names_[2];
  mutable std::atomic<void*> entries_[4] = {};
};

// Raises if LAPACK cannot count that far.
int lapack_int(int64_t value);

// A batch of matrices in the column-major order that LAPACK reads and overwrites.
struct Matrices {
  // Uninitialised, with the shape `shape`.
  Matrices(const Shape& shape, DType dtype);
  // A copy of `x`, broadcast to `shape`.
  Matrices(const Context& context, const Tensor& x, const Shape& shape);
  Matrices(const Context& context, const Tensor& x) : Matrices(context, x, x.shape()) {}

  std::byte* operator[](int64_t index) const {
    return tensor.bytes() + index * rows * columns * item_size(tensor.dtype());
  }
  // The first rows and columns of each.
  Tensor corner(Dim corner_rows, Dim corner_columns) const;

  Tensor tensor;
  int64_t count;
  int rows;
  int columns;
  int stride;  // between columns
};

// Row `index` of a contiguous tensor, with its leading axes taken as one.
std::byte* row_of(const Tensor& x, int64_t index);

// Calls `run(work, size)` once to ask how much working memory it wants, and returns that memory.
Tensor working_memory(DType dtype, FunctionRef<void(void* work, int size)> run);

bool is_finite(const Matrices& matrices, int64_t index);
void fill_identity(const Context& context, const Tensor& out);

}  // namespace sampan::cpu
