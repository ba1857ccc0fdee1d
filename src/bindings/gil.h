#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace sampan::python {

// Runs `take_gil`, which throws nothing. Python before 3.14 ends a daemon thread that asks for the GIL during shutdown
// by unwinding its stack, which aborts the process at the first `noexcept`. Such a thread sleeps here instead.
template <class Function>
[[gnu::noinline]] void or_sleep_at_exit(const Function& take_gil) {
  struct Sleeper {
    bool has_returned = false;
    ~Sleeper() {
      if (has_returned) return;
      for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } sleeper;
  take_gil();
  sleeper.has_returned = true;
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
  PyGILState_STATE state_{};
};

}  // namespace sampan::python
