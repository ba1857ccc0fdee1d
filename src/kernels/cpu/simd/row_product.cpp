#include "kernels/cpu/matrix/row_product.h"

#include "kernels/cpu/simd/vec.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

#define SAMPAN_FOR_VECTORS _Pragma("GCC unroll 4") for (int j = 0; j < Vectors; ++j)

template <int Vectors, bool EndsInside>
void multiply_row(const RowProduct& shape, const float* left, const float* right, const float* bias, float* result) {
  const int64_t rest = shape.columns - int64_t{Vectors - 1} * kLanes<float>;
  const auto read = [&](int j, const float* source) {
    return EndsInside && j == Vectors - 1 ? load_partial(source, rest) : load(source);
  };
  const float* rows[Vectors];
  Vec<float> sums[Vectors] = {};
  SAMPAN_FOR_VECTORS rows[j] = right + shape.starts[j];
  for (int64_t k = 0; k < shape.depth; ++k) {
    SAMPAN_FOR_VECTORS sums[j] += splat(left[k]) * read(j, rows[j] + k * shape.strides[j]);
  }
  SAMPAN_FOR_VECTORS {
    if (bias != nullptr) sums[j] += read(j, bias + j * kLanes<float>);
    if (EndsInside && j == Vectors - 1) {
      store_partial(result + j * kLanes<float>, sums[j], rest);
    } else {
      store(result + j * kLanes<float>, sums[j]);
    }
  }
}

#undef SAMPAN_FOR_VECTORS

template <int Vectors = RowProduct::kMostVectors>
MultiplyRow choose(int64_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= int64_t{Vectors - 1} * kLanes<float>) return choose<Vectors - 1>(columns);
  }
  return columns % kLanes<float> == 0 ? multiply_row<Vectors, false> : multiply_row<Vectors, true>;
}

}  // namespace

MultiplyRow row_multiplier(int64_t columns) { return choose(columns); }

}  // namespace sampan::cpu::SAMPAN_ISA
