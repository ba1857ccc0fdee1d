#include "bindings/tensor_slots.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::python {
namespace {

nb::object sizes_of(const Tensor& tensor, nb::object list, bool as_symbols) {
  for (const Dim dim : tensor.shape()) {
    const nb::object size =
        dim.known() || !as_symbols ? nb::int_(dim.known() ? dim.value() : -1) : wrap(ops::number(dim));
    if (PyList_Append(list.ptr(), size.ptr()) != 0) throw nb::python_error();
  }
  return list;
}

nb::object shape(const Tensor& tensor) {
  const Tracer* tracer = tensor.impl().tracer.get();
  auto* size_type = reinterpret_cast<PyTypeObject*>(registered().size_type);
  nb::object empty = nb::steal(PyType_GenericAlloc(size_type, 0));
  if (!empty.is_valid()) throw nb::python_error();
  return sizes_of(tensor, std::move(empty), tracer != nullptr && tracer == Tracer::active() && !tracer->hand_built);
}

nb::object dims(const Tensor& tensor) {
  return sizes_of(tensor.is_traced() ? ops::current(tensor) : tensor, nb::list(), true);
}

// A view needs gradients once something that does was written into its parent.
Tensor up_to_date(const Tensor& tensor) {
  const bool can_refresh = tensor.impl().view && tensor.impl().tracer.get() == Tracer::active();
  return can_refresh ? ops::current(tensor) : tensor;
}

nb::object ndim(const Tensor& tensor) { return nb::int_(tensor.rank()); }
nb::object dtype(const Tensor& tensor) { return nb::borrow(registered().dtypes[static_cast<int>(tensor.dtype())]); }
nb::object is_traced(const Tensor& tensor) { return nb::bool_(tensor.is_traced()); }
nb::object is_list(const Tensor& tensor) { return nb::bool_(tensor.is_list()); }
nb::object is_weak(const Tensor& tensor) { return nb::bool_(tensor.is_weak()); }
nb::object is_leaf(const Tensor& tensor) { return nb::bool_(ops::is_leaf(up_to_date(tensor))); }
nb::object stop_gradient(const Tensor& tensor) { return nb::bool_(up_to_date(tensor).impl().stop_gradient); }

nb::object strides(const Tensor& tensor) {
  nb::list list;
  for (const int64_t stride : readable(tensor, "strides").strides()) list.append(stride);
  return list;
}

template <nb::object (*Get)(const Tensor&)>
PyObject* get(PyObject* self, void*) {
  return guarded([&] { return Get(unwrap(self)); });
}

// Functions written in Python begin with this, so it is where a caller learns that an array or a list will not do.
PyObject* dims_of(PyObject*, PyObject* object) {
  return guarded([&] {
    if (is_tensor(object)) return dims(unwrap(object));
    nb::object sparse_dims = nb::getattr(object, "_dims", nb::none());
    check(!sparse_dims.is_none(), ErrorKind::type, "Expected a Tensor, but got {}. Make one with to_tensor.",
          class_name(object));
    return sparse_dims;
  });
}

int set_stop_gradient(PyObject* self, PyObject* value, void*) {
  return guarded_status([&] {
    check(value != nullptr, ErrorKind::type, "stop_gradient cannot be deleted.");
    ops::set_stop_gradient(unwrap(self), static_cast<bool>(nb::bool_(nb::handle(value))));
  });
}

}  // namespace

PyGetSetDef* tensor_attributes() {
  static PyGetSetDef attributes[] = {
      {"shape", get<shape>, nullptr, "The size of each axis."},
      {"ndim", get<ndim>, nullptr, "The number of axes."},
      {"dtype", get<dtype>, nullptr, "The type of the elements."},
      {"strides", get<strides>, nullptr, "The step along each axis, in elements."},
      {"is_leaf", get<is_leaf>, nullptr, "Whether no recorded operator made this tensor."},
      {"stop_gradient", get<stop_gradient>, set_stop_gradient, "Whether gradients stop short of this tensor."},
      {"_is_traced", get<is_traced>},
      {"_is_list", get<is_list>},
      {"_is_weak", get<is_weak>},
      {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict},
      {},
  };
  return attributes;
}

void bind_dims_of(nb::module_& module) {
  static PyMethodDef functions[] = {
      {"dims_of", dims_of, METH_O, "A tensor's shape, with each unknown size as a weak int."},
      {},
  };
  if (PyModule_AddFunctions(module.ptr(), functions) != 0) throw nb::python_error();
}

}  // namespace sampan::python
