#include "bindings/gil.h"
#include "bindings/module.h"
#include "sampan/core/host.h"

namespace sampan::python {
namespace {

PyObject* trace_error = nullptr;

PyObject* exception_type(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return PyExc_ValueError;
    case ErrorKind::out_of_range: return PyExc_IndexError;
    case ErrorKind::type: return PyExc_TypeError;
    case ErrorKind::unimplemented: return PyExc_NotImplementedError;
    case ErrorKind::out_of_memory: return PyExc_MemoryError;
    case ErrorKind::zero_division: return PyExc_ZeroDivisionError;
    case ErrorKind::io: return PyExc_OSError;
    case ErrorKind::untraceable: return trace_error;
    default: return PyExc_RuntimeError;
  }
}

// A message may quote bytes from a damaged file.
void set_error(PyObject* type, std::string_view text) {
  const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
  if (message.is_valid()) PyErr_SetObject(type, message.ptr());
}

void set_raised_error(const RaisedError& error) {
  try {
    const nb::object type =
        nb::module_::import_("sampan.framework.effects").attr("exception_type")(nb::bytes(error.type_name().c_str()));
    set_error(type.ptr(), error.text());
  } catch (nb::python_error& failure) {
    failure.restore();
  }
}

}  // namespace

void raise_current_exception() noexcept {
  if (!std::current_exception()) sleep_for_ever();  // the thread is being ended: see or_sleep_at_exit
  try {
    throw;
  } catch (const RaisedError& error) {
    set_raised_error(error);
  } catch (const Error& error) {
    set_error(exception_type(error.kind()), error.what());
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set_error(PyExc_RuntimeError, error.what());
  }
}

int guarded_status(FunctionRef<void()> body) noexcept {
  try {
    body();
    return 0;
  } catch (...) {
    raise_current_exception();
    return -1;
  }
}

void bind_errors(nb::module_& module) {
  trace_error = PyErr_NewExceptionWithDoc("sampan._core.TraceError", "The code is valid, but a graph cannot hold it.",
                                          PyExc_RuntimeError, nullptr);
  module.attr("TraceError") = nb::handle(trace_error);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    if (!thrown) sleep_for_ever();
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      raise_current_exception();
    }
  });
}

}  // namespace sampan::python
