#pragma once

// A reader may refuse its input with an Error. Any other exception, and whatever the sanitizer sees, is a fault.

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
