#include "kernels/cpu/matrix/pair_tiles.h"

namespace sampan::cpu {

const PairTiles* pair_tiles() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx512bf16")) return nullptr;
#endif
  return SAMPAN_SELECT(kPairTiles);
}

}  // namespace sampan::cpu
