#include "bindings/indexing.h"

#include "bindings/gil.h"
#include "bindings/stable_abi.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/indexing.h"
#include "sampan/ops/list.h"

namespace sampan::python {
namespace {

// Lists, arrays and NumPy's scalars are converted in Python.
nb::object convert_in_python(const char* function, nb::handle object) {
  return call_python(nb::module_::import_("sampan.tensor._keys").attr(function), object);
}

// An integer too large for 64 bits becomes the nearest that fits, which is as far out of any range.
Dim to_bound(nb::handle object) {
  if (is_tensor(object) && is_integer(unwrap(object).dtype())) return ops::to_dim(unwrap(object));
  if (is_tensor(object) || PyIndex_Check(object.ptr()) == 0) {
    fail(ErrorKind::invalid_argument, "a slice takes integers, integer tensors and None, but got {}.",
         is_tensor(object) ? to_string(unwrap(object).meta()) : class_name(object));
  }
  Py_ssize_t value = 0;
  or_sleep_at_exit([&] { value = PyNumber_AsSsize_t(object.ptr(), nullptr); });  // `__index__` may be Python
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return value;
}

ops::Index to_slice(const SliceParts& slice) {
  const Dim step = slice.step.is_none() ? 1 : to_bound(slice.step);
  const bool forward = !step.known() || step.value() > 0;
  const Dim start = slice.start.is_none() ? (forward ? 0 : Dim::kLimit) : to_bound(slice.start);
  const Dim end = slice.stop.is_none() ? (forward ? Dim::kLimit : -Dim::kLimit) : to_bound(slice.stop);
  return ops::Index::slice(start, end, step);
}

ops::Index to_index(nb::handle item) {
  PyObject* raw = item.ptr();
  if (PyBool_Check(raw)) return ops::Index::tensor(Tensor::number(raw == Py_True));
  if (PyLong_Check(raw)) return ops::Index::integer(to_bound(item));
  if (PySlice_Check(raw)) return to_slice(parts_of_slice(item));
  if (raw == Py_None) return ops::Index::new_axis();
  if (raw == Py_Ellipsis) return ops::Index::ellipsis();
  if (!is_tensor(item)) return to_index(convert_in_python("as_key_item", item));
  const Tensor& tensor = unwrap(item);
  if (tensor.rank() == 0 && is_integer(tensor.dtype())) return ops::Index::integer(ops::to_dim(tensor));
  return ops::Index::tensor(tensor);
}

ops::Key to_key(nb::handle key) {
  ops::Key items;
  if (!PyTuple_Check(key.ptr())) {
    items.push_back(to_index(key));
    return items;
  }
  for (const nb::handle item : nb::borrow<nb::tuple>(key)) items.push_back(to_index(item));
  return items;
}

}  // namespace

Tensor get_item(const Tensor& x, nb::handle key) {
  if (const Tensor position = x.is_list() ? to_operand(key) : Tensor(); position.defined()) {
    return ops::list_read(x, position);
  }
  return ops::get_item(x, to_key(key));
}

void set_item(const Tensor& x, nb::handle key, nb::handle value) {
  const Tensor operand = to_operand(value);
  ops::set_item(x, to_key(key), operand.defined() ? operand : unwrap(convert_in_python("as_assigned_value", value)));
}

}  // namespace sampan::python
