#include "core/brief_lock.h"

#include <mutex>

#include "core/system.h"

namespace sampan {
namespace {

constinit std::mutex mutex;

[[maybe_unused]] const bool is_held_over_a_fork = [] {
  const auto unlock = [] { mutex.unlock(); };
  system::on_fork([] { mutex.lock(); }, unlock, unlock);
  return true;
}();

}  // namespace

BriefLock::BriefLock() { mutex.lock(); }
BriefLock::~BriefLock() { mutex.unlock(); }

}  // namespace sampan
