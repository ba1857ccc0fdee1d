// Paddle 2's programs, as far as the traced graph.

#include "formats/paddle/readers.h"
#include "formats/paddle/translator.h"
#include "target.h"

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  using namespace sampan::formats::paddle;
  translate(read_pdmodel({reinterpret_cast<const char*>(data), size}), "input");
  return 0;
} catch (const sampan::Error&) {
  return 0;
}
