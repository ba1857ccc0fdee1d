#pragma once

// What every file of bindings uses: tensors and dtypes to and from Python, and errors.

#include <nanobind/nanobind.h>

#include "sampan/core/function_ref.h"
#include "sampan/core/tensor.h"

namespace nb = nanobind;

namespace sampan::python {

// Python's half of the package, which registers these when it is imported.
struct Registered {
  PyObject* dtypes[kDTypeCount] = {};
  PyObject* as_dtype = nullptr;
  PyObject* size_type = nullptr;
  PyObject* as_operand = nullptr;  // a NumPy number or array as a Python number or a tensor; anything else as None
};
Registered& registered();

PyTypeObject* tensor_type();
inline bool is_tensor(nb::handle object) { return PyObject_TypeCheck(object.ptr(), tensor_type()) != 0; }
// Only where `is_tensor(object)`.
const Tensor& unwrap(nb::handle object);
// The tensor's one Python object, or None for an undefined tensor.
nb::object wrap(Tensor tensor);
nb::list wrap_all(const TensorList& tensors);

// A tensor, an array, or a number as a weak scalar. Undefined for anything else.
Tensor to_operand(nb::handle object);
DType to_dtype(nb::handle object);
std::string class_name(nb::handle object);

// The tensor, if its data may be read now; `purpose` names the reader in the error.
const Tensor& readable(const Tensor& tensor, const char* purpose);

// Sets Python's error from the exception being handled.
void raise_current_exception() noexcept;

// Runs the body of a slot or a function that CPython calls directly.
template <class Body>
PyObject* guarded(const Body& body) noexcept {
  try {
    return body().release().ptr();
  } catch (...) {
    raise_current_exception();
    return nullptr;
  }
}
int guarded_status(FunctionRef<void()> body) noexcept;

template <class Function, class... Extra>
void add_tensor_method(const char* name, Function&& function, const Extra&... extra) {
  nb::cpp_function_def(std::forward<Function>(function), nb::scope(reinterpret_cast<PyObject*>(tensor_type())),
                       nb::name(name), nb::is_method(), extra...);
}

}  // namespace sampan::python

namespace nanobind::detail {

// None is the undefined tensor, where an argument is declared to take None.
template <>
struct type_caster<sampan::Tensor> {
  NB_TYPE_CASTER(sampan::Tensor, const_name("Tensor"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (sampan::python::is_tensor(source)) value = sampan::python::unwrap(source);
    return value.defined() || source.is_none();
  }
  static handle from_cpp(const sampan::Tensor& tensor, rv_policy, cleanup_list*) noexcept {
    return sampan::python::guarded([&] { return sampan::python::wrap(tensor); });
  }
};

template <>
struct type_caster<sampan::TensorList> {
  NB_TYPE_CASTER(sampan::TensorList, const_name("list[Tensor]"))

  bool from_python(handle source, uint32_t, cleanup_list*) noexcept {
    if (!PyList_Check(source.ptr()) && !PyTuple_Check(source.ptr())) return false;
    for (const handle item : source) {
      if (!item.is_none() && !sampan::python::is_tensor(item)) return false;
      value.push_back(item.is_none() ? sampan::Tensor() : sampan::python::unwrap(item));
    }
    return true;
  }
  static handle from_cpp(const sampan::TensorList& tensors, rv_policy, cleanup_list*) noexcept {
    return sampan::python::guarded([&] { return sampan::python::wrap_all(tensors); });
  }
};

}  // namespace nanobind::detail
