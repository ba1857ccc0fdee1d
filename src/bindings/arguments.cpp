#include "bindings/arguments.h"

#include "bindings/gil.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/tracer.h"

namespace sampan::python {
namespace {

int64_t to_int64(nb::handle integer) {
  int overflow = 0;
  const int64_t value = PyLong_AsLongLongAndOverflow(integer.ptr(), &overflow);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (overflow != 0) fail(ErrorKind::invalid_argument, "{} does not fit in 64 bits.", nb::repr(integer).c_str());
  return value;
}

[[noreturn]] void wrong_type(std::string_view name, const char* expected, nb::handle object) {
  fail(ErrorKind::type, "{} must be {}, but got {}.", name, expected, class_name(object));
}

bool is_sequence(nb::handle object) {
  if (PyList_Check(object.ptr()) || PyTuple_Check(object.ptr())) return true;
  if (is_tensor(object)) return unwrap(object).rank() > 0;
  if (PyLong_Check(object.ptr()) || PyUnicode_Check(object.ptr()) || PySequence_Check(object.ptr()) == 0) return false;
  return !nb::getattr(object, "ndim", nb::none()).equal(nb::int_(0));
}

int64_t to_fixed_int(std::string_view name, nb::handle object) {
  if (is_tensor(object)) return ops::to_dim(readable(unwrap(object), "an argument that is fixed in a graph")).value();
  if (PyIndex_Check(object.ptr()) == 0) wrong_type(name, "an integer", object);
  return to_int64(object);
}

Dim to_named_dim(std::string_view name, nb::handle object) {
  return is_tensor(object) ? ops::to_dim(unwrap(object)) : to_fixed_int(name, object);
}

Tensor to_tensor(std::string_view name, nb::handle object) {
  Tensor tensor = to_operand(object);
  if (!tensor.defined()) wrong_type(name, "a Tensor", object);
  return tensor;
}

double to_real(std::string_view name, nb::handle object) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred() != nullptr) {
    if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
    PyErr_Clear();
    wrong_type(name, "a number", object);
  }
  return value;
}

bool to_bool(std::string_view name, nb::handle object) {
  if (PyUnicode_Check(object.ptr())) wrong_type(name, "a bool", object);
  const int truth = PyObject_IsTrue(object.ptr());
  if (truth < 0) throw nb::python_error();
  return truth != 0;
}

// One item stands for a list of it.
template <class List, class Convert>
List to_list(std::string_view name, nb::handle object, const Convert& convert) {
  if (!is_sequence(object)) return {convert(name, object)};
  List items;
  for (const nb::handle item : object) items.push_back(convert(name, item));
  return items;
}

}  // namespace

std::string class_name(nb::handle object) { return nb::str(object.type().attr("__name__")).c_str(); }

Tensor to_operand(nb::handle object) {
  PyObject* raw = object.ptr();
  if (is_tensor(object)) return unwrap(object);
  if (PyFloat_Check(raw)) return Tensor::number(PyFloat_AsDouble(raw));
  if (PyBool_Check(raw)) return Tensor::number(raw == Py_True);
  if (PyLong_Check(raw)) return Tensor::number(to_int64(object));
  if (PyComplex_Check(raw)) return Tensor::number(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  if (object.is_none()) return {};
  return to_operand(call_python(registered().as_operand, object));
}

DType to_dtype(nb::handle object) {
  for (int i = 0; i < kDTypeCount; ++i) {
    if (object.ptr() == registered().dtypes[i]) return static_cast<DType>(i);
  }
  return to_dtype(call_python(registered().as_dtype, object));
}

const Tensor& readable(const Tensor& tensor, const char* purpose) {
  const Tracer* tracer = Tracer::active();
  if (tensor.has_data() && (tracer == nullptr || tracer->hand_built || tensor.is_weak())) return tensor;
  check(!tensor.is_traced() || !tensor.impl().tracer->hand_built, ErrorKind::untraceable,
        "{} needs the data of a {} variable of a static program. Fetch it with Executor.run, or branch on it with "
        "static.nn.cond.",
        purpose, tensor.meta());
  fail(ErrorKind::untraceable, "{} needs the data of a {} tensor, which is not known while a graph is being built.",
       purpose, tensor.meta());
}

ops::Argument to_argument(const ir::Parameter& parameter, nb::handle object) {
  using Type = ir::ParameterType;
  const std::string_view name = parameter.name;
  switch (parameter.type) {
    case Type::optional_tensor:
      if (object.is_none()) return Tensor();
      [[fallthrough]];
    case Type::tensor:
    case Type::data: return to_tensor(name, object);
    case Type::tensor_list:
      if (!PyList_Check(object.ptr()) && !PyTuple_Check(object.ptr())) wrong_type(name, "a list of Tensors", object);
      return to_list<TensorList>(name, object, to_tensor);
    case Type::dim: return to_named_dim(name, object);
    case Type::dim_list: return to_list<Shape>(name, object, to_named_dim);
    case Type::boolean: return to_bool(name, object);
    case Type::integer: return to_fixed_int(name, object);
    case Type::integer_list: return object.is_none() ? IntList() : to_list<IntList>(name, object, to_fixed_int);
    case Type::real: return to_real(name, object);
    case Type::dtype: return to_dtype(object);
    case Type::string: break;
  }
  if (!PyUnicode_Check(object.ptr())) wrong_type(name, "a string", object);
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return std::string(text, size);
}

}  // namespace sampan::python
