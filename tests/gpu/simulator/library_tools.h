#pragma once

// What the simulated cuBLASLt and cuDNN share.

#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "sampan/core/element_types.h"
#include "simulator.h"

namespace simulator {

// Thrown inside a call that NVIDIA's documentation does not allow.
struct Refusal {
  int status;
  std::string reason;
};

inline void require(bool condition, int status, const std::string& reason) {
  if (!condition) throw Refusal{status, reason};
}

template <class Body>
int guarded(const char* function, const Body& body) {
  try {
    return body();
  } catch (const Refusal& refusal) {
    return refuse(refusal.status, std::string(function) + ": " + refusal.reason);
  }
}

inline bool is_aligned(const void* address, uint64_t bytes) {
  return reinterpret_cast<uintptr_t>(address) % bytes == 0;
}

inline bool overlap(const void* a, size_t a_bytes, const void* b, size_t b_bytes) {
  const auto [first, second] = std::pair(reinterpret_cast<uintptr_t>(a), reinterpret_cast<uintptr_t>(b));
  return first < second + b_bytes && second < first + a_bytes;
}

// Ten bits after the point, as tensor cores read a float32.
inline double as_tf32(double value) {
  return value != value
             ? value
             : std::bit_cast<float>((std::bit_cast<uint32_t>(static_cast<float>(value)) + 0x1000U) & ~0x1fffU);
}

// Adds a line to the file that the environment's `variable` names, from which a test repeats a call on the real
// library.
inline void transcribe(const char* variable, const std::string& line) {
  if (const char* const path = std::getenv(variable)) std::ofstream(path, std::ios::app) << line + "\n";
}

}  // namespace simulator
