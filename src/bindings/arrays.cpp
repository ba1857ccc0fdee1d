// Data in and out: NumPy, DLPack and Python numbers.

#include "bindings/arrays.h"

#include <nanobind/ndarray.h>

#include "bindings/module.h"
#include "kernels/transfer.h"
#include "sampan/core/placement.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::python {
namespace {

using Code = nb::dlpack::dtype_code;

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  Code code = is_complex(dtype) ? Code::Complex : is_floating(dtype) ? Code::Float : Code::Int;
  if (dtype == DType::boolean) code = Code::Bool;
  if (dtype == DType::uint8) code = Code::UInt;
  if (dtype == DType::bfloat16) code = Code::Bfloat;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * item_size(dtype)), 1};
}

// NumPy has no bfloat16, so Paddle passes its bits as uint16.
constexpr nb::dlpack::dtype kUInt16{static_cast<uint8_t>(Code::UInt), 16, 1};

DType from_dlpack_dtype(nb::dlpack::dtype given) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (dlpack_dtype(static_cast<DType>(i)) == given) return static_cast<DType>(i);
  }
  check(given == kUInt16, "a tensor cannot hold elements of {} bits with the DLPack type code {}.", given.bits,
        given.code);
  return DType::bfloat16;
}

template <class Array>
Tensor borrow_array(const Array& array) {
  const int type = array.device_type();
  const bool is_on_card = type == nb::device::cuda::value;
  check(is_on_card || type == nb::device::cpu::value || type == nb::device::cuda_host::value,
        "only the memory of the host or of an NVIDIA GPU can be read, but the DLPack device type is {}.", type);
  TensorMeta meta{{}, from_dlpack_dtype(array.dtype())};
  Layout layout;
  for (size_t axis = 0; axis < array.ndim(); ++axis) {
    meta.shape.push_back(static_cast<int64_t>(array.shape(axis)));
    layout.strides.push_back(array.stride(axis));
  }
  auto storage =
      std::make_shared<Storage>(const_cast<void*>(static_cast<const void*>(array.data())), array.nbytes(),
                                usable_device(is_on_card ? array.device_id() : -1), std::make_shared<Array>(array));
  return Tensor::from_storage(std::move(meta), std::move(storage), std::move(layout));
}

Tensor copied(const Tensor& source, DType dtype, Device device = {}) {
  Tensor copy = Tensor::empty(source.shape(), dtype, device);
  const ops::LongWork work(copy.numel() >= int64_t{1} << 18 || is_gpu(source.device()));
  copy_anywhere(is_gpu(device) ? contiguous_on(source, dtype, source.device()) : source, copy);
  return copy;
}

Tensor copy_array(const nb::ndarray<nb::ro>& array, nb::handle dtype) {
  const Tensor source = borrow_array(array);
  const DType wanted = dtype.is_none() ? source.dtype() : to_dtype(dtype);
  return Tracer::active() != nullptr ? ops::constant(copied(source, wanted)) : copied(source, wanted, current_device());
}

Tensor share_array(const nb::ndarray<>& array) {
  check(Tracer::active() == nullptr || Tracer::active()->hand_built, ErrorKind::untraceable,
        "a graph cannot share memory with an array. Make the tensor outside the converted function.");
  return borrow_array(array);
}

template <class Framework>
nb::object export_array(const Tensor& tensor, nb::dlpack::dtype dtype) {
  const IntList signed_sizes = tensor.sizes();
  const SmallVector<size_t, 6> sizes(signed_sizes.begin(), signed_sizes.end());
  using Owner = std::shared_ptr<Storage>;
  const nb::capsule owner(new Owner(tensor.storage()), [](void* held) noexcept { delete static_cast<Owner*>(held); });
  const Device device = tensor.device();
  return nb::ndarray<Framework>(tensor.bytes(), sizes.size(), sizes.data(), owner, tensor.strides().data(), dtype,
                                is_gpu(device) ? nb::device::cuda::value : nb::device::cpu::value, device.index)
      .cast(nb::rv_policy::reference);
}

nb::object to_numpy(const Tensor& tensor, bool may_share) {
  const bool shares = may_share && tensor.is_contiguous() && !is_gpu(tensor.device());
  return array_over(shares ? readable(tensor, "numpy()") : copied(readable(tensor, "numpy()"), tensor.dtype()));
}

nb::object to_exporter(const Tensor& tensor) {
  readable(tensor, "DLPack").storage()->mark_foreign();
  return export_array<nb::array_api>(tensor, dlpack_dtype(tensor.dtype()));
}

nb::object to_number(const Tensor& tensor, const char* purpose) {
  check(readable(tensor, purpose).numel() == 1, "{} needs a tensor of one element, but the shape is {}.", purpose,
        tensor.shape());
  if (is_gpu(tensor.device())) return to_number(copied(tensor, tensor.dtype()), purpose);
  if (is_complex(tensor.dtype())) {
    const Tensor wide = copied(tensor, DType::complex128);
    return nb::steal(PyComplex_FromDoubles(wide.data<double>()[0], wide.data<double>()[1]));
  }
  if (is_floating(tensor.dtype())) return nb::float_(tensor.as_double());
  return is_integer(tensor.dtype()) ? nb::object(nb::int_(tensor.as_int())) : nb::object(nb::bool_(tensor.as_bool()));
}

// `target` keeps its place on the tape, and so its gradient and hooks, if its shape and dtype stay.
void share_data(const Tensor& target, const Tensor& source) {
  const TensorImpl before = ops::current(readable(target, "setting data")).impl();
  ops::rebind(target, ops::detach(source));
  TensorImpl& after = target.impl();
  after.stop_gradient = before.stop_gradient;
  if (after.meta != before.meta) return;
  after.edge = before.edge;
  if (after.edge.node && after.edge.node->is_leaf()) after.edge.node->device = after.device;
}

// A contiguous tensor over the memory that `tensor` lies in, from its start.
Tensor whole_storage(const Tensor& tensor) {
  const Tensor& root = ops::root_of(readable(tensor, "a view of a tensor's memory"));
  const bool is_whole = root.is_contiguous() && root.layout().offset == 0 && root.dtype() == tensor.dtype();
  const bool needs_grad = ops::grad_enabled() && ops::requires_grad(ops::current(tensor));
  // Foreign memory may have gaps, and a gradient has to reach the root.
  if (is_whole && (needs_grad || root.storage()->is_foreign())) return needs_grad ? root : ops::detach(root);
  const auto count = static_cast<int64_t>(tensor.storage()->bytes()) / item_size(tensor.dtype());
  if (is_whole && root.numel() == count && !ops::requires_grad(root)) return root;
  check(!needs_grad && !tensor.storage()->is_foreign(),
        "the memory of this {} tensor cannot be viewed as a whole. Use a clone().", tensor.meta());
  return Tensor::from_storage({{count}, tensor.dtype()}, tensor.storage(), {{1}, 0});
}

}  // namespace

Tensor try_borrow(nb::handle object) {
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> array;
  if (is_tensor(object) || !nb::try_cast(object, array, false)) return {};
  const bool is_foreign_dtype = array.dtype().code == kUInt16.code && array.dtype().bits > kUInt16.bits;
  if (is_foreign_dtype || reinterpret_cast<uintptr_t>(array.data()) % array.itemsize() != 0) return {};
  return borrow_array(array);
}

nb::object as_numpy(const Tensor& tensor) { return to_numpy(tensor, tensor.storage().use_count() == 1); }

nb::object array_over(const Tensor& tensor) {
  return export_array<nb::numpy>(tensor, tensor.dtype() == DType::bfloat16 ? kUInt16 : dlpack_dtype(tensor.dtype()));
}

void bind_arrays(nb::module_& module) {
  module.def("copy_array", copy_array, nb::arg("array").noconvert(), nb::arg("dtype").none());
  module.def("share_array", share_array, nb::arg("array").noconvert());
  module.def("to_numpy", [](const Tensor& tensor) { return to_numpy(tensor, false); });
  module.def("peek_numpy", [](const Tensor& tensor) { return to_numpy(tensor, true); });
  module.def("to_exporter", to_exporter);
  module.def("to_number", to_number);
  module.def("share_data", share_data);
  module.def("whole_storage", whole_storage);
  module.def("storage_offset", [](const Tensor& tensor) { return readable(tensor, "offset").layout().offset; });
}

}  // namespace sampan::python
