#pragma once

// What CPython's stable ABI lacks, for which the wheel for 3.12 and later is built. A file of bindings reads the inside
// of an object only through these, or through nanobind's NB_TUPLE_GET_ITEM and its like.

#include <nanobind/nanobind.h>

namespace sampan::python {

// Borrowed from the slice.
struct SliceParts {
  nanobind::handle start;
  nanobind::handle stop;
  nanobind::handle step;
};

// Looks in a class as `type` does, past any `__getattr__` of its metaclass.
inline PyObject* class_attribute(PyObject* type, PyObject* name) {
  static const auto get = reinterpret_cast<getattrofunc>(PyType_GetSlot(&PyType_Type, Py_tp_getattro));
  return get(type, name);
}

#ifdef Py_LIMITED_API

inline double float_value(PyObject* number) { return PyFloat_AsDouble(number); }

inline SliceParts parts_of_slice(nanobind::handle slice) {
  return {slice.attr("start").ptr(), slice.attr("stop").ptr(), slice.attr("step").ptr()};
}

// Borrowed, and null for an empty cell.
inline PyObject* cell_contents(nanobind::handle cell) {
  return nanobind::getattr(cell, "cell_contents", nanobind::handle()).ptr();
}

// For two objects of one type.
inline bool are_one_bound_method(nanobind::handle a, nanobind::handle b) {
  static PyObject* method_type = nullptr;  // an import may let go of the GIL, which a static's initialiser must not
  if (method_type == nullptr) method_type = nanobind::module_::import_("types").attr("MethodType").ptr();
  return a.type().ptr() == method_type && a.attr("__func__").is(b.attr("__func__")) &&
         a.attr("__self__").is(b.attr("__self__"));
}

#else

inline double float_value(PyObject* number) { return PyFloat_AS_DOUBLE(number); }

inline SliceParts parts_of_slice(nanobind::handle slice) {
  const auto& parts = *reinterpret_cast<PySliceObject*>(slice.ptr());
  return {parts.start, parts.stop, parts.step};
}

inline PyObject* cell_contents(nanobind::handle cell) { return PyCell_GET(cell.ptr()); }

inline bool are_one_bound_method(nanobind::handle a, nanobind::handle b) {
  return PyMethod_Check(a.ptr()) && PyMethod_GET_FUNCTION(a.ptr()) == PyMethod_GET_FUNCTION(b.ptr()) &&
         PyMethod_GET_SELF(a.ptr()) == PyMethod_GET_SELF(b.ptr());
}

#endif

}  // namespace sampan::python
