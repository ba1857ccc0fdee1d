// What the simulated libraries tell a test.

#include <cstdio>
#include <map>
#include <mutex>

#include "simulator.h"

namespace {

std::mutex counts_mutex;
auto& counts = *new std::map<std::string, long>;

}  // namespace

int simulator::refuse(int code, const std::string& reason) {
  std::fprintf(stderr, "simulated GPU: %s\n", reason.c_str());
  count("refusals");
  return code;
}

void simulator::count(const char* name) {
  const std::lock_guard lock(counts_mutex);
  ++counts[name];
}

SIMULATED long simulatorCount(const char* name) {
  const std::lock_guard lock(counts_mutex);
  return counts[name];
}
