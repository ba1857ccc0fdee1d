#pragma once

#include "bindings/gil.h"
#include "bindings/python.h"
#include "sampan/ops/tape.h"

namespace sampan::python {

// Owns a Python object on behalf of the core, which may let go of it on any thread and without the GIL.
class HostReference {
 public:
  explicit HostReference(nb::object object) : object_(std::move(object)) {}
  HostReference(const HostReference&) = delete;
  HostReference& operator=(const HostReference&) = delete;
  ~HostReference() {
    if (!nb::is_alive()) {
      object_.release();
      return;
    }
    const GilLock gil;
    or_sleep_at_exit([&] { object_.reset(); });
  }

  const nb::object& get() const { return object_; }

 private:
  nb::object object_;
};

}  // namespace sampan::python
