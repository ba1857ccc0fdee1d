// The one file that knows Linux from other POSIX systems.

#include "core/system.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "core/poison.h"

namespace sampan::system {
namespace {

int cores_in_quota(double quota, double period) {
  return quota > 0 && period > 0 ? static_cast<int>(std::min(std::ceil(quota / period), 1e6)) : INT_MAX;
}

// A quota of "max" or -1, like a missing file, means no limit.
int quota_cores() {
  double quota = 0;
  double period = 0;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_quota_us") >> quota;
  std::ifstream("/sys/fs/cgroup/cpu/cpu.cfs_period_us") >> period;
  int cores = cores_in_quota(quota, period);

  // Under cgroup v2, each group from this process's own up to the root may set a limit.
  std::ifstream groups("/proc/self/cgroup");
  std::string group;
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) group = line.substr(3);
  }
  for (;; group.resize(group.rfind('/'))) {
    if (std::ifstream("/sys/fs/cgroup" + group + "/cpu.max") >> quota >> period) {
      cores = std::min(cores, cores_in_quota(quota, period));
    }
    if (group.empty()) return cores;
  }
}

}  // namespace

int available_cores() {
  int cores = static_cast<int>(std::thread::hardware_concurrency());
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) cores = CPU_COUNT(&allowed);
#endif
  static const int quota = quota_cores();
  return std::max(1, std::min(cores, quota));
}

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

void* map_pages(size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);
#endif
  return start;
}

void unmap_pages(void* start, size_t bytes) {
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  munmap(start, bytes);
}

uint64_t thread_id() { return std::bit_cast<uintptr_t>(pthread_self()); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) { pthread_atfork(before, in_parent, in_child); }

#ifdef __GLIBC__
bool tells_exit_status() { return true; }

void on_successful_exit(int (*function)()) {
  static const pid_t owner = getpid();  // a forked child inherits the handler
  const auto handler = [](int status, void* held) {
    if (status == 0 && getpid() == owner) reinterpret_cast<int (*)()>(held)();
  };
  on_exit(handler, reinterpret_cast<void*>(function));
}
#else
bool tells_exit_status() { return false; }
void on_successful_exit(int (*)()) {}
#endif

}  // namespace sampan::system

#ifdef __linux__
// The Python extension is linked with this in place of the call that registers a static's destructor. A daemon thread
// may still be in a kernel while the process exits, and must not find its tables gone.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the linker's name
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*);
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif
