#include "kernels/cpu/lapack/calls.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/numeric_library.h"

namespace sampan::cpu {
namespace {

template <class T>
bool all_finite(const std::byte* begin, const std::byte* end) {
  return std::all_of(reinterpret_cast<const T*>(begin), reinterpret_cast<const T*>(end),
                     [](T value) { return std::isfinite(value); });
}

}  // namespace

void* Routine::find(DType dtype) const {
  const int kind = static_cast<int>(dtype) - static_cast<int>(DType::float32);
  void* entry = entries_[kind].load(std::memory_order_acquire);
  if (entry == nullptr) {  // without a lock, which could cross the GIL; two threads find the same address
    entry = numeric_library().find_routine(("sdcz"[kind] + std::string(names_[kind / 2])).c_str());
    entries_[kind].store(entry, std::memory_order_release);
  }
  return entry;
}

int lapack_int(int64_t value) {
  check(value <= std::numeric_limits<int>::max(), "the matrix needs {} elements, more than LAPACK can count.", value);
  return static_cast<int>(value);
}

Matrices::Matrices(const Shape& shape, DType dtype)
    : tensor(Tensor::empty(shape, dtype)),
      count(element_count({shape.begin(), shape.end() - 2}).value()),
      rows(lapack_int(tensor.size(-2))),
      columns(lapack_int(tensor.size(-1))),
      stride(std::max(rows, 1)) {
  lapack_int(int64_t{rows} * columns);
  Layout layout = tensor.layout();
  layout.strides[shape.size() - 2] = 1;
  layout.strides.back() = stride;
  tensor = tensor.alias(shape, layout);
}

Matrices::Matrices(const Context& context, const Tensor& x, const Shape& shape) : Matrices(shape, x.dtype()) {
  copy(context, x, tensor);
}

Tensor Matrices::corner(Dim corner_rows, Dim corner_columns) const {
  Shape shape = tensor.shape();
  shape[shape.size() - 2] = corner_rows;
  shape.back() = corner_columns;
  return tensor.alias(shape, tensor.layout());
}

std::byte* row_of(const Tensor& x, int64_t index) { return x.bytes() + index * x.size(-1) * item_size(x.dtype()); }

Tensor working_memory(DType dtype, FunctionRef<void(void*, int)> run) {
  const Tensor answer = Tensor::empty(Shape{}, dtype);
  copy({}, Tensor::number(0), answer);
  run(answer.bytes(), -1);
  // The size comes as a float, which may have rounded it down.
  return Tensor::empty({lapack_int(static_cast<int64_t>(answer.as_double() * (1 + 1e-6)) + 1)}, dtype);
}

bool is_finite(const Matrices& matrices, int64_t index) {
  const auto test = real_dtype(matrices.tensor.dtype()) == DType::float32 ? all_finite<float> : all_finite<double>;
  return test(matrices[index], matrices[index + 1]);
}

void fill_identity(const Context& context, const Tensor& out) {
  copy(context, Tensor::number(0), out);
  Shape shape = out.shape();
  Layout layout = out.layout();
  shape.pop_back();
  shape.back() = minimum(out.dim(-2), out.dim(-1));
  layout.strides.pop_back();
  layout.strides.back() += out.stride(-1);
  copy(context, Tensor::number(1), out.alias(shape, layout));
}

}  // namespace sampan::cpu
