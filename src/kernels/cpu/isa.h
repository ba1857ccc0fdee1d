#pragma once

// Choosing among the builds of a kernel. Each file in simd/ is compiled once for each instruction set, inside the
// namespace sampan::cpu::SAMPAN_ISA. Declare what it defines with SAMPAN_PER_ISA, and reach it with SAMPAN_SELECT.

#include <cstdint>
#include <string>
#include <vector>

namespace sampan::cpu {

// `baseline` is SSE2 on x86-64 and NEON on Arm, where it is the only one.
enum class Isa : uint8_t { baseline, avx2, avx512 };

std::string to_string(Isa isa);
// What this processor runs, lowest first.
std::vector<Isa> supported_isas();
// The highest one supported, or the lower one that SAMPAN_ISA names.
Isa active_isa();
// For tests. No kernel may be running.
void set_active_isa(Isa isa);

}  // namespace sampan::cpu

#ifdef __x86_64__
#define SAMPAN_PER_ISA(...) \
  namespace baseline {      \
  __VA_ARGS__               \
  }                         \
  namespace avx2 {          \
  __VA_ARGS__               \
  }                         \
  namespace avx512 {        \
  __VA_ARGS__               \
  }
#define SAMPAN_SELECT(name)                                                                \
  (::sampan::cpu::active_isa() == ::sampan::cpu::Isa::avx512 ? ::sampan::cpu::avx512::name \
   : ::sampan::cpu::active_isa() == ::sampan::cpu::Isa::avx2 ? ::sampan::cpu::avx2::name   \
                                                             : ::sampan::cpu::baseline::name)
#else
#define SAMPAN_PER_ISA(...) \
  namespace baseline {      \
  __VA_ARGS__               \
  }
#define SAMPAN_SELECT(name) (::sampan::cpu::baseline::name)
#endif
