#pragma once

#include <utility>

namespace sampan {

// Holds the process's one mutex for looking things up and putting them in place. A fork waits for it, so a child never
// finds it taken. Under it, nothing may take another lock: run no kernel, make or free no tensor, and call no host.
class BriefLock {
 public:
  BriefLock();
  BriefLock(const BriefLock&) = delete;
  BriefLock& operator=(const BriefLock&) = delete;
  ~BriefLock();
};

// Fills an empty smart pointer, which is never changed again, with what `make` gives. That runs without the lock, so
// threads that come together may each make one; all but the first are dropped.
template <class Pointer, class Make>
auto& made_once(Pointer& slot, const Make& make) {
  if (const BriefLock lock; slot) return *slot;
  Pointer made = make();
  const BriefLock lock;
  if (!slot) slot = std::move(made);
  return *slot;
}

}  // namespace sampan
