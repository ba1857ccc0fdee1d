// Whether a cached graph still answers a call. Guards and patterns are tuples that python/sampan/jit builds and owns,
// so that the garbage collector sees all that they hold.

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>

#include "bindings/gil.h"
#include "bindings/module.h"
#include "bindings/stable_abi.h"
#include "sampan/core/placement.h"
#include "sampan/core/random.h"
#include "sampan/ops/autocast.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/tape.h"
#include "sampan/runtime/captured_call.h"

namespace sampan::python {
namespace {

// These three follow jit/guards.py, jit/arguments.py and jit/program_cache.py.
enum class Guard : uint8_t { attribute, item, cell, contents, tensor, query };
enum class Pattern : uint8_t { value, tensor, repeat, sequence, mapping, instance, test };
enum EntryField : uint8_t { kPattern, kGuards, kDirectCall, kRun, kReused, kRedo };

// Stands for an attribute, an item or a variable that is not there.
PyObject* missing = nullptr;

PyObject* at(PyObject* tuple, Py_ssize_t position) { return NB_TUPLE_GET_ITEM(tuple, position); }

template <class Kind>
Kind kind_of(PyObject* tuple) {
  return static_cast<Kind>(PyLong_AsLong(at(tuple, 0)));
}

// Whether no program can tell the two apart, short of asking for their identity. It runs no Python code.
bool same(PyObject* a, PyObject* b) {
  if (a == b) return true;
  if (Py_TYPE(a) != Py_TYPE(b)) return false;
  if (PyFloat_CheckExact(a)) {
    return std::bit_cast<uint64_t>(float_value(a)) == std::bit_cast<uint64_t>(float_value(b));
  }
  if (PyLong_CheckExact(a) || PyUnicode_CheckExact(a) || PyBytes_CheckExact(a) || PyComplex_CheckExact(a) ||
      PyCFunction_Check(a) || PyRange_Check(a)) {
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
  }
  if (!PyTuple_CheckExact(a)) return are_one_bound_method(a, b);
  if (NB_TUPLE_GET_SIZE(a) != NB_TUPLE_GET_SIZE(b)) return false;
  for (Py_ssize_t i = 0; i < NB_TUPLE_GET_SIZE(a); ++i) {
    if (!same(at(a, i), at(b, i))) return false;
  }
  return true;
}

// All that a trace can learn of a tensor without its data.
class TensorPattern {
 public:
  // A negative size matches any.
  TensorPattern(const Tensor& example, const std::vector<int64_t>& sizes) : meta_(example.meta()) {
    const Tracer::Scope eager(nullptr);
    ops::current(example);
    check(std::ssize(sizes) == example.rank(), "{} has no such sizes as {}.", meta_, sizes);
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis] < 0) meta_.shape[axis] = Dim::unknown();
    }
    contiguous_ = example.is_contiguous();
    if (!contiguous_ && is_known(meta_.shape)) strides_ = example.strides();
    stop_gradient_ = example.impl().stop_gradient;
    is_leaf_ = ops::is_leaf(example);
    device_ = example.device();
  }

  bool matches(const Tensor& tensor) const {
    if (!tensor.has_data() || tensor.dtype() != meta_.dtype || tensor.is_weak() != meta_.weak) return false;
    if (tensor.impl().view) ops::current(tensor);
    return may_equal(tensor.shape(), meta_.shape) && tensor.is_contiguous() == contiguous_ &&
           (strides_.empty() || tensor.strides() == strides_) && tensor.impl().stop_gradient == stop_gradient_ &&
           ops::is_leaf(tensor) == is_leaf_ && tensor.device() == device_;
  }

 private:
  TensorMeta meta_;
  IntList strides_;
  bool contiguous_;
  bool stop_gradient_;
  bool is_leaf_;
  Device device_;
};

bool tensor_matches(PyObject* pattern, PyObject* tensor) {
  return nb::inst_ptr<TensorPattern>(pattern)->matches(unwrap(tensor));
}

bool attribute_holds(PyObject* owner, PyObject* name, PyObject* expected) {
  // An instance's `__getattr__` is the user's code, whose own reads have their guards.
  const nb::object found =
      nb::steal(PyType_Check(owner) ? class_attribute(owner, name) : PyObject_GenericGetAttr(owner, name));
  if (found.is_valid()) return same(found.ptr(), expected);
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  return expected == missing;
}

// A dict is expected as its keys and values in turn.
bool contents_hold(PyObject* container, PyObject* expected) {
  const Py_ssize_t count = NB_TUPLE_GET_SIZE(expected);
  if (PyList_Check(container)) {
    if (NB_LIST_GET_SIZE(container) != count) return false;
    for (Py_ssize_t i = 0; i < count; ++i) {
      if (!same(NB_LIST_GET_ITEM(container, i), at(expected, i))) return false;
    }
    return true;
  }
  if (2 * PyDict_Size(container) != count) return false;
  PyObject* key = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t position = 0, i = 0; i < count && PyDict_Next(container, &position, &key, &value) != 0; i += 2) {
    if (!same(key, at(expected, i)) || !same(value, at(expected, i + 1))) return false;
  }
  return true;
}

// Every graph has guards that call these functions of `_core`, and a tiny graph's run would show the calls.
struct {
  PyObject* grad_enabled;
  PyObject* default_dtype;
  PyObject* autocast;
  PyObject* current_card;
} modes;

// What `query` would return, borrowed, if it is one of those and the answer needs no new object. Else null.
PyObject* answer_without_call(PyObject* query) {
  if (query == modes.grad_enabled) return ops::grad_enabled() ? Py_True : Py_False;
  if (query == modes.default_dtype) return registered().dtypes[static_cast<int>(default_dtype())];
  if (query == modes.autocast && ops::Autocast::active() == nullptr) return Py_None;
  if (query != modes.current_card || gpu_in_use()) return nullptr;
  static PyObject* const host = nb::int_(card_number({})).release().ptr();
  return host;
}

bool holds(PyObject* guard) {
  PyObject* owner = at(guard, 1);
  PyObject* key = at(guard, 2);
  PyObject* expected = at(guard, 3);
  const auto is_expected = [&](PyObject* found) { return same(found != nullptr ? found : missing, expected); };
  switch (kind_of<Guard>(guard)) {
    case Guard::attribute: return attribute_holds(owner, key, expected);
    case Guard::item: return is_expected(PyDict_GetItem(owner, key));
    case Guard::cell: return is_expected(cell_contents(owner));
    case Guard::contents: return contents_hold(owner, expected);
    case Guard::tensor: return tensor_matches(expected, owner);
    case Guard::query: break;
  }
  if (PyObject* answer = answer_without_call(key)) return same(answer, expected);
  const nb::object found = owner == missing ? call_python(key) : call_python(key, nb::handle(owner));
  return is_expected(found.ptr());
}

Py_ssize_t first_failure(PyObject* guards) {
  for (Py_ssize_t i = 0; i < NB_TUPLE_GET_SIZE(guards); ++i) {
    if (!holds(at(guards, i))) return i;
  }
  return -1;
}

// Matches arguments against a pattern, and collects their distinct tensors in order.
class Matcher {
 public:
  bool match_call(PyObject* pattern, PyObject* args, PyObject* kwargs) {
    tensors.clear();
    return match(at(pattern, 0), args) && match(at(pattern, 1), kwargs) && are_distinct();
  }

  TensorList tensors;

 private:
  bool match(PyObject* pattern, PyObject* value) {
    PyObject* first = at(pattern, 1);
    const auto kind = kind_of<Pattern>(pattern);
    if (kind == Pattern::value) return same(value, first);
    if (kind == Pattern::test) return nb::cast<bool>(call_python(first, nb::handle(value)));
    if (kind == Pattern::repeat) return is_tensor(value) && unwrap(value).is(tensors[PyLong_AsSize_t(first)]);
    if (reinterpret_cast<PyObject*>(Py_TYPE(value)) != first) return false;
    if (kind == Pattern::sequence) return match_items(at(pattern, 2), value);
    if (kind == Pattern::instance) return match(at(pattern, 2), nb::getattr(value, "__dict__").ptr());
    if (kind == Pattern::mapping) {
      if (PyDict_Size(value) != NB_TUPLE_GET_SIZE(at(pattern, 2))) return false;
      if (PyDict_Size(value) == 0) return true;
      const nb::handle mapping(value);
      return same(nb::tuple(mapping).ptr(), at(pattern, 2)) &&
             match_items(at(pattern, 3), nb::tuple(mapping.attr("values")()).ptr());
    }
    tensors.push_back(unwrap(value));
    return tensor_matches(at(pattern, 2), value);
  }

  bool match_items(PyObject* patterns, PyObject* sequence) {
    const Py_ssize_t count = NB_TUPLE_GET_SIZE(patterns);
    for (Py_ssize_t i = 0; i < count; ++i) {
      if (Py_SIZE(sequence) != count) return false;
      if (!match(at(patterns, i), PyList_Check(sequence) ? NB_LIST_GET_ITEM(sequence, i) : at(sequence, i)))
        return false;
    }
    return Py_SIZE(sequence) == count;
  }

  bool are_distinct() const {
    if (tensors.size() < 2) return true;
    SmallVector<const TensorImpl*, 16> identities;
    for (const Tensor& tensor : tensors) identities.push_back(&tensor.impl());
    std::sort(identities.begin(), identities.end());
    return std::adjacent_find(identities.begin(), identities.end()) == identities.end();
  }
};

void move_to_front(PyObject* list, Py_ssize_t position) {
  PyObject* moved = Py_NewRef(NB_LIST_GET_ITEM(list, position));
  for (Py_ssize_t i = position; i > 0; --i) PyList_SetItem(list, i, Py_NewRef(NB_LIST_GET_ITEM(list, i - 1)));
  PyList_SetItem(list, 0, moved);
}

// Null if the graph fails, with the random generator as it was: eager code may catch the error, or write before it.
nb::object attempt(const runtime::CapturedCall& call, const TensorList& tensors) {
  const RandomKey start = random_state();
  if (PyObject* result = guarded([&] { return wrap(call.call(tensors).front()); })) return nb::steal(result);
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  set_random_state(start);
  return {};
}

nb::object run_cached(PyObject* entries, PyObject* args, PyObject* kwargs) {
  Matcher matcher;
  for (Py_ssize_t i = 0; i < NB_LIST_GET_SIZE(entries) && Tracer::active() == nullptr; ++i) {
    // Held, since another thread may change the cache whenever Python code or a graph runs.
    const nb::object entry = nb::borrow(NB_LIST_GET_ITEM(entries, i));
    const auto field = [&](EntryField position) { return NB_LIST_GET_ITEM(entry.ptr(), position); };
    if (!matcher.match_call(field(kPattern), args, kwargs) || first_failure(field(kGuards)) >= 0) continue;
    PyList_SetItem(entry.ptr(), kReused, Py_NewRef(Py_True));
    if (i > 0 && i < NB_LIST_GET_SIZE(entries)) move_to_front(entries, i);
    if (field(kDirectCall) != Py_None) {
      const auto& call = *nb::inst_ptr<runtime::CapturedCall>(field(kDirectCall));
      if (call.accepts_aliasing(matcher.tensors)) {
        if (field(kRedo) == Py_None) return wrap(call.call(matcher.tensors).front());
        if (nb::object result = attempt(call, matcher.tensors); result.is_valid()) return result;
        return call_python(field(kRedo), nb::handle(args), nb::handle(kwargs));
      }
    }
    return call_python(field(kRun), wrap_all(matcher.tensors), nb::handle(args), nb::handle(kwargs));
  }
  return nb::borrow(missing);
}

PyObject* run_cached_entry(PyObject*, PyObject* const* given, Py_ssize_t count) {
  return guarded([&] {
    check(count == 3 && PyList_Check(given[0]), ErrorKind::type, "run_cached takes entries, args and kwargs.");
    return run_cached(given[0], given[1], given[2]);
  });
}

}  // namespace

void bind_guards(nb::module_& module) {
  missing = nb::handle(reinterpret_cast<PyObject*>(&PyBaseObject_Type))().release().ptr();
  module.attr("MISSING") = nb::handle(missing);
  const auto kept = [&](const char* name) { return nb::getattr(module, name).release().ptr(); };
  modes = {kept("grad_enabled"), kept("default_dtype"), kept("autocast"), kept("current_card")};
  nb::class_<TensorPattern>(module, "TensorPattern").def(nb::init<const Tensor&, const std::vector<int64_t>&>());
  module.def(
      "is_same_value", [](nb::handle a, nb::handle b) { return same(a.ptr(), b.ptr()); }, nb::arg().none(),
      nb::arg().none());
  module.def("first_failed_guard", [](const nb::tuple& guards) { return first_failure(guards.ptr()); });
  module.def("arguments_match", [](const nb::tuple& pattern, const nb::tuple& args, const nb::dict& kwargs) {
    return Matcher().match_call(pattern.ptr(), args.ptr(), kwargs.ptr());
  });
  static PyMethodDef definition{"run_cached", reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(run_cached_entry)),
                                METH_FASTCALL};
  module.attr("run_cached") = nb::steal(PyCFunction_New(&definition, nullptr));
}

}  // namespace sampan::python
