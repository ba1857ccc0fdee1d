#include "sampan/core/tensor.h"

#include <algorithm>

#include "sampan/core/element_types.h"
#include "sampan/core/gpu.h"

namespace sampan {
namespace {

// Its members have initialisers; `make_shared` would first clear their unused inline buffers too.
std::shared_ptr<TensorImpl> new_impl() { return std::make_shared_for_overwrite<TensorImpl>(); }

template <class T>
Tensor weak_scalar(DType dtype, T value) {
  Tensor tensor = Tensor::empty(TensorMeta{{}, dtype, true});
  *tensor.data<T>() = value;
  return tensor;
}

template <class To>
To first_element(const Tensor& tensor) {
  if (tensor.device().type != DeviceType::cpu) [[unlikely]] {
    const Tensor element = Tensor::empty({}, tensor.dtype());
    gpu::copy_bytes(element.bytes(), {}, tensor.bytes(), tensor.device(), element.nbytes());
    return first_element<To>(element);
  }
  return visit_dtype(tensor.dtype(), [&]<class T>() { return convert<To>(*tensor.data<T>()); });
}

}  // namespace

std::string to_string(const TensorMeta& meta) {
  if (meta.list_depth != 0) {
    TensorMeta element = meta;
    --element.list_depth;
    return "list<" + (meta.blank && element.list_depth == 0 ? to_string(meta.dtype) : to_string(element)) + ">";
  }
  if (!meta.weak) return format_text("{}{}", meta.dtype, meta.shape);
  if (is_inexact(meta.dtype)) return is_complex(meta.dtype) ? "complex" : "float";
  return is_integer(meta.dtype) ? "int" : "bool";
}

int64_t validate_meta(const TensorMeta& meta) {
  check(meta.rank() <= kMaxRank, "a tensor has at most {} dimensions, but this one would have {}.", kMaxRank,
        meta.rank());
  int64_t count = 1;
  int64_t extent = item_size(meta.dtype);  // leaves zeros out, since the strides of an empty tensor must fit too
  bool symbolic = false;
  for (const Dim dim : meta.shape) {
    if (!dim.known()) {
      symbolic = true;
      continue;
    }
    check(dim.value() >= 0, "a size cannot be negative, but the shape is {}.", meta.shape);
    check(dim == 0 || (!__builtin_mul_overflow(extent, dim.value(), &extent) && extent < Dim::kLimit),
          ErrorKind::out_of_memory, "a {} tensor of shape {} is too large to address.", meta.dtype, meta.shape);
    count *= dim.value();
  }
  return symbolic ? -1 : count;
}

bool is_contiguous(const Shape& shape, const IntList& strides) {
  int64_t expected = 1;
  bool dense = true;
  for (size_t axis = shape.size(); axis-- > 0;) {
    dense = dense && (shape[axis] == 1 || strides[axis] == expected);
    expected *= shape[axis].value();
  }
  return dense || expected == 0;
}

Tensor Tensor::placeholder(TensorMeta meta, Device device) {
  auto impl = new_impl();
  impl->numel = validate_meta(meta);
  if (impl->numel >= 0) {
    // As `contiguous_strides` gives them, without the copy that shows in the time of a tiny operator.
    IntList& strides = impl->layout.strides;
    strides.resize(meta.shape.size(), 1);
    for (size_t axis = strides.size(); axis-- > 1;) {
      strides[axis - 1] = strides[axis] * std::max<int64_t>(meta.shape[axis].value(), 1);
    }
  }
  impl->device = meta.weak ? Device{} : device;
  impl->meta = std::move(meta);
  return Tensor(std::move(impl));
}

Tensor Tensor::empty(TensorMeta meta, Device device) {
  Tensor tensor = placeholder(std::move(meta), device);
  check(tensor.numel() >= 0, "a tensor with data needs known sizes, but the shape is {}.", tensor.shape());
  tensor.impl_->storage = std::make_shared<Storage>(tensor.nbytes(), tensor.device());
  return tensor;
}

Tensor Tensor::from_storage(TensorMeta meta, std::shared_ptr<Storage> storage, Layout layout) {
  auto impl = new_impl();
  impl->numel = validate_meta(meta);
  impl->contiguous = sampan::is_contiguous(meta.shape, layout.strides);
  impl->meta = std::move(meta);
  impl->layout = std::move(layout);
  impl->device = storage->device();
  impl->storage = std::move(storage);
  return Tensor(std::move(impl));
}

Tensor Tensor::number(bool value) { return weak_scalar(DType::boolean, value); }
Tensor Tensor::number(int64_t value) { return weak_scalar(DType::int64, value); }
Tensor Tensor::number(double value) { return weak_scalar(DType::float64, value); }
Tensor Tensor::number(double real, double imaginary) {
  return weak_scalar(DType::complex128, Complex128(real, imaginary));
}

double Tensor::as_double() const { return first_element<double>(*this); }
int64_t Tensor::as_int() const { return first_element<int64_t>(*this); }
bool Tensor::as_bool() const { return first_element<bool>(*this); }

Tensor Tensor::alias(Shape shape, Layout layout) const {
  return from_storage({std::move(shape), dtype()}, storage(), std::move(layout));
}

Tensor Tensor::alias(Shape shape) const {
  IntList strides = contiguous_strides(shape);
  return alias(std::move(shape), {std::move(strides), layout().offset});
}

}  // namespace sampan
