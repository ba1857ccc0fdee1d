#include "kernels/cpu/conv/halves.h"

#include <cstring>

#include "kernels/cpu/bfloat16_loops.h"
#include "kernels/cpu/copy.h"
#include "kernels/cpu/matrix/pair_tiles.h"

namespace sampan::cpu {
namespace {

// With fewer, the kernels for narrow convolutions are faster.
constexpr int64_t kLeastOutputs = 16;

Tensor pairs_along(const Context& context, const Tensor& x, int64_t axis) {
  Shape shape = x.shape();
  shape[axis] = x.size(axis) / 2;
  Tensor pairs = Tensor::empty(shape, DType::float32, x.device());
  int64_t inner = 1;
  for (int64_t i = axis + 1; i < x.rank(); ++i) inner *= x.size(i);
  if (inner == 1) {
    std::memcpy(pairs.bytes(), x.bytes(), x.nbytes());
    return pairs;
  }
  const auto join = SAMPAN_SELECT(make_pairs);
  const auto* const source = reinterpret_cast<const uint16_t*>(x.bytes());
  float* const target = pairs.data<float>();
  context.parallel_for(pairs.numel() / inner, 1 + (1 << 15) / inner, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      join(source + 2 * i * inner, source + (2 * i + 1) * inner, target + i * inner, inner);
    }
  });
  return pairs;
}

Tensor prepared(const Context& context, const Tensor& x, bool as_pairs, int64_t axis) {
  if (as_pairs) return pairs_along(context, x, axis);
  return is_half(x.dtype()) ? contiguous_as(context, x, DType::float32) : x;
}

}  // namespace

ConvOperands::ConvOperands(const Context& context, const Tensor& first, const Tensor& second, const Tensor& out,
                           Summed summed, int64_t outputs)
    : as_pairs(out.dtype() == DType::bfloat16 && summed.length % 2 == 0 && outputs >= kLeastOutputs &&
               pair_tiles() != nullptr),
      first(prepared(context, first, as_pairs, summed.first_axis)),
      second(prepared(context, second, as_pairs, summed.second_axis)),
      result(is_half(out.dtype()) ? Tensor::empty(out.shape(), DType::float32, out.device()) : out) {}

}  // namespace sampan::cpu
