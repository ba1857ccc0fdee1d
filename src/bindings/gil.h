#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <exception>
#include <thread>

#include "sampan/ops/execution.h"

namespace sampan::python {

[[noreturn]] inline void sleep_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Runs `work`, which may ask for the GIL, as all Python code does now and then. Python before 3.14 ends a daemon thread
// that asks for it during shutdown by unwinding its stack, which would run destructors without the GIL, and abort the
// process at the first `noexcept`. Such a thread sleeps here instead.
template <class Function>
[[gnu::noinline]] void or_sleep_at_exit(const Function& work) {
  struct Sleeper {
    int exceptions = std::uncaught_exceptions();  // the end of a thread does not count as one
    bool has_returned = false;
    ~Sleeper() {
      if (!has_returned && std::uncaught_exceptions() == exceptions) sleep_for_ever();
    }
  } sleeper;
  work();
  sleeper.has_returned = true;
}

// How C++ calls a Python function. The thread must hold the GIL.
template <class... Arguments>
nanobind::object call_python(nanobind::handle function, Arguments&&... arguments) {
  nanobind::object result;
  or_sleep_at_exit([&] { result = function(std::forward<Arguments>(arguments)...); });
  return result;
}

inline void* release_gil() { return PyEval_SaveThread(); }
inline void retake_gil(void* thread) {
  or_sleep_at_exit([&] { PyEval_RestoreThread(static_cast<PyThreadState*>(thread)); });
}

// Holds the GIL, whether or not the thread had it.
class GilLock {
 public:
  GilLock() {
    or_sleep_at_exit([&] { state_ = PyGILState_Ensure(); });
  }
  GilLock(const GilLock&) = delete;
  GilLock& operator=(const GilLock&) = delete;
  ~GilLock() { PyGILState_Release(state_); }

 private:
  ops::LongWork::Pause pause_;
  PyGILState_STATE state_{};
};

}  // namespace sampan::python
