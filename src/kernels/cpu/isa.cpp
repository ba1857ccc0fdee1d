#include "kernels/cpu/isa.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "sampan/core/error.h"

namespace sampan::cpu {
namespace {

Isa choose_isa() {
  const Isa best = supported_isas().back();
  const char* setting = std::getenv("SAMPAN_ISA");
  if (setting == nullptr || *setting == '\0') return best;
  std::string name = setting;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (name == to_string(isa)) return std::min(isa, best);
  }
  check(name == "baseline", "SAMPAN_ISA is '{}', but this processor runs {}.", setting, supported_isas());
  return Isa::baseline;
}

Isa& active() {
  static Isa isa = choose_isa();
  return isa;
}

}  // namespace

std::string to_string(Isa isa) {
#ifdef __aarch64__
  if (isa == Isa::baseline) return "neon";
#endif
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(isa)];
}

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas{Isa::baseline};
#ifdef __x86_64__
  // These are the features that cmake/InstructionSets.cmake switches on.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return isas;
  isas.push_back(Isa::avx2);
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    isas.push_back(Isa::avx512);
  }
#endif
  return isas;
}

Isa active_isa() { return active(); }

void set_active_isa(Isa isa) {
  check(isa <= supported_isas().back(), "this processor does not run {}.", isa);
  active() = isa;
}

}  // namespace sampan::cpu
