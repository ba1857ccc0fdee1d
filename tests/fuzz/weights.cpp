// The records of a .pdiparams file.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "formats/weights_file.h"
#include "target.h"

namespace {

// The path of a file in memory that holds these bytes until the next call.
std::string as_file(const uint8_t* data, size_t size) {
  static const int descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) != 0 || pwrite(descriptor, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  using namespace sampan::formats;
  File file = File::open(as_file(data, size));
  read_weights(file);
  return 0;
} catch (const sampan::Error&) {
  return 0;
}
