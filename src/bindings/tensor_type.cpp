// The Python type `Tensor`. It is written against CPython directly, so that `x + y` passes through no wrapper.

#include <cstddef>

#include "bindings/indexing.h"
#include "bindings/module.h"
#include "bindings/tensor_slots.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"
// After Python.h.
#include <structmember.h>

namespace sampan::python {
namespace {

struct TensorObject {
  PyObject head;
  PyObject* dict;
  PyObject* weak_references;
  Tensor tensor;
};

PyTypeObject* type_object = nullptr;

TensorObject* object_of(PyObject* self) { return reinterpret_cast<TensorObject*>(self); }

nb::object make_object(PyTypeObject* type, Tensor tensor) {
  PyObject* self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) throw nb::python_error();
  tensor.impl().binding = self;
  new (&object_of(self)->tensor) Tensor(std::move(tensor));
  return nb::steal(self);
}

// `__init__`, in Python, gives it its data.
PyObject* create(PyTypeObject* type, PyObject*, PyObject*) {
  return guarded([&] { return make_object(type, Tensor::empty(Shape{0}, default_dtype())); });
}

// The tape node's hooks and context, if this object is all that holds them. They may well refer back to it.
GradNode* sole_node(PyObject* self) {
  const Tensor& tensor = object_of(self)->tensor;
  const bool is_sole = tensor.defined() && tensor.use_count() == 1 && tensor.impl().edge.node.use_count() == 1;
  return is_sole ? tensor.impl().edge.node.get() : nullptr;
}

int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(object_of(self)->dict);
  if (const GradNode* node = sole_node(self)) {
    Py_VISIT(static_cast<PyObject*>(node->host_object()));
    for (const GradNode::Hook& hook : node->hooks) Py_VISIT(static_cast<PyObject*>(hook.call->host_object()));
  }
  return 0;
}

int clear(PyObject* self) {
  Py_CLEAR(object_of(self)->dict);
  if (sole_node(self) != nullptr) std::exchange(object_of(self)->tensor.impl().edge, {});
  return 0;
}

void destroy(PyObject* self) {
  TensorObject* object = object_of(self);
  PyObject_GC_UnTrack(self);
  object->tensor.impl().binding = nullptr;
  if (object->weak_references != nullptr) PyObject_ClearWeakRefs(self);
  Py_CLEAR(object->dict);
  object->tensor.~Tensor();
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_Del(self);
  Py_DECREF(type);
}

Py_hash_t hash(PyObject* self) {
  const Tensor& tensor = unwrap(self);
  // Under conversion this stands for a Python number, which is hashed by its value.
  const bool is_unknown_number = tensor.is_weak() && tensor.is_traced() && !tensor.impl().tracer->hand_built;
  if (is_unknown_number && guarded_status([&] { readable(tensor, "a key of a dict or a set"); }) != 0) return -1;
  return reinterpret_cast<Py_hash_t>(self);
}

PyObject* subscript(PyObject* self, PyObject* key) {
  return guarded([&] { return wrap(get_item(unwrap(self), key)); });
}

int assign_subscript(PyObject* self, PyObject* key, PyObject* value) {
  return guarded_status([&] {
    check(value != nullptr, ErrorKind::type, "the elements of a Tensor cannot be deleted.");
    set_item(unwrap(self), key, value);
  });
}

}  // namespace

PyTypeObject* tensor_type() { return type_object; }

const Tensor& unwrap(nb::handle object) { return object_of(object.ptr())->tensor; }

nb::object wrap(Tensor tensor) {
  if (!tensor.defined()) return nb::none();
  // A subclass's instance runs Python code while it is being destroyed, before `destroy` unbinds it.
  auto* bound = static_cast<PyObject*>(tensor.impl().binding);
  if (bound != nullptr && Py_REFCNT(bound) > 0) return nb::borrow(bound);
  return make_object(type_object, std::move(tensor));
}

nb::list wrap_all(const TensorList& tensors) {
  nb::list list;
  for (const Tensor& tensor : tensors) list.append(wrap(tensor));
  return list;
}

void bind_tensor_type(nb::module_& module) {
  static PyMemberDef members[] = {
      {"__dictoffset__", T_PYSSIZET, offsetof(TensorObject, dict), READONLY},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(TensorObject, weak_references), READONLY},
      {},
  };
  std::vector<PyType_Slot> slots = {
      {Py_tp_doc, const_cast<char*>("An n-dimensional array, which holds data or stands for a value in a graph.")},
      {Py_tp_new, reinterpret_cast<void*>(create)},
      {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
      {Py_tp_traverse, reinterpret_cast<void*>(traverse)},
      {Py_tp_clear, reinterpret_cast<void*>(clear)},
      {Py_tp_hash, reinterpret_cast<void*>(hash)},
      {Py_mp_subscript, reinterpret_cast<void*>(subscript)},
      {Py_mp_ass_subscript, reinterpret_cast<void*>(assign_subscript)},
      {Py_tp_members, members},
      {Py_tp_getset, tensor_attributes()},
  };
  add_arithmetic_slots(slots);
  slots.push_back({});
  PyType_Spec spec{"sampan.Tensor", sizeof(TensorObject), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots.data()};
  type_object = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  if (type_object == nullptr) throw nb::python_error();
  module.attr("Tensor") = nb::handle(reinterpret_cast<PyObject*>(type_object));
  bind_dims_of(module);

  add_tensor_method(
      "is_contiguous", [](const Tensor& self) { return self.is_contiguous(); },
      "Whether the elements lie in row-major order, without gaps.");
  add_tensor_method(
      "data_ptr", [](const Tensor& self) { return reinterpret_cast<uintptr_t>(readable(self, "data_ptr()").bytes()); },
      "The address of the first element.");
  add_tensor_method("_is_shared_buffer_with",
                    [](const Tensor& self, const Tensor& other) { return self.shares_storage(other); });
  add_tensor_method("_inplace_version",
                    [](const Tensor& self) { return readable(self, "inplace_version").storage()->version(); });
  add_tensor_method("_has_meta_of", [](const Tensor& self, const Tensor& other) {
    return self.dtype() == other.dtype() && may_equal(self.shape(), other.shape());
  });
  add_tensor_method("_become", [](const Tensor& self, const Tensor& other) { ops::rebind(self, other); });
}

}  // namespace sampan::python
