#include "kernels/cpu/transposing_copy.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/strided_loop.h"

namespace sampan::cpu {
namespace {

// A tile reads this many elements of each source line, and so writes this many lines of the target.
constexpr int64_t kTileLines = 32;
constexpr int64_t kTileLength = 256;
// Below this, finding a plane costs more than walking it row by row.
constexpr int64_t kSmallestPlane = 64;

using Axis = StridedLoop::Axis;
enum Operand : uint8_t { kSource, kTarget };

// Element j of target line i is element i of source line j.
template <size_t Size>
void transpose_elements(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step,
                        int64_t lines, int64_t length) {
  for (int64_t i = 0; i < lines; ++i) {
    for (int64_t j = 0; j < length; ++j) {
      std::memcpy(target + i * target_step + j * Size, source + j * source_step + i * Size, Size);
    }
  }
}

// Four 32-bit lanes are in the baseline of every processor.
using Quad = uint32_t __attribute__((vector_size(16)));

inline void transpose_4x4(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step) {
  const auto read = [&](int line) {
    Quad quad;
    std::memcpy(&quad, source + line * source_step, sizeof quad);
    return quad;
  };
  const auto write = [&](int line, Quad quad) { std::memcpy(target + line * target_step, &quad, sizeof quad); };
  const Quad low01 = __builtin_shufflevector(read(0), read(1), 0, 4, 1, 5);
  const Quad high01 = __builtin_shufflevector(read(0), read(1), 2, 6, 3, 7);
  const Quad low23 = __builtin_shufflevector(read(2), read(3), 0, 4, 1, 5);
  const Quad high23 = __builtin_shufflevector(read(2), read(3), 2, 6, 3, 7);
  write(0, __builtin_shufflevector(low01, low23, 0, 1, 4, 5));
  write(1, __builtin_shufflevector(low01, low23, 2, 3, 6, 7));
  write(2, __builtin_shufflevector(high01, high23, 0, 1, 4, 5));
  write(3, __builtin_shufflevector(high01, high23, 2, 3, 6, 7));
}

template <size_t Size>
void transpose_tile(const std::byte* source, int64_t source_step, std::byte* target, int64_t target_step, int64_t lines,
                    int64_t length) {
  constexpr int64_t kRun = Size >= 4 ? 16 : 32;  // few enough source lines to stay in L1 while the tile crosses them
  for (int64_t first = 0; first < length; first += kRun) {
    const int64_t run = std::min(kRun, length - first);
    const std::byte* from = source + first * source_step;
    std::byte* to = target + first * Size;
    int64_t line = 0;
    if constexpr (Size == 4) {
      const int64_t whole = run / 4 * 4;
      for (; line + 4 <= lines; line += 4, from += 4 * Size, to += 4 * target_step) {
        for (int64_t j = 0; j < whole; j += 4) {
          transpose_4x4(from + j * source_step, source_step, to + j * Size, target_step);
        }
        if (whole == run) continue;
        transpose_elements<Size>(from + whole * source_step, source_step, to + whole * Size, target_step, 4,
                                 run - whole);
      }
    }
    transpose_elements<Size>(from, source_step, to, target_step, lines - line, run);
  }
}

auto tile_transposer(int64_t item) {
  switch (item) {
    case 1: return transpose_tile<1>;
    case 2: return transpose_tile<2>;
    case 4: return transpose_tile<4>;
    case 8: return transpose_tile<8>;
    default: return transpose_tile<16>;
  }
}

}  // namespace

bool transposing_copy(const Context& context, const Tensor& source, const Tensor& target) {
  if (target.numel() < kSmallestPlane || (source.is_contiguous() && target.is_contiguous()) ||
      source.dtype() != target.dtype() || source.shape() != target.shape()) {
    return false;
  }
  const int64_t item = item_size(target.dtype());
  StridedLoop::Axes axes = StridedLoop(target.shape(), {&source, &target}).axes();
  const Axis* read = std::find_if(axes.begin(), axes.end(), [&](const Axis& a) { return a.steps[kSource] == item; });
  const Axis* written = std::find_if(axes.begin(), axes.end(), [&](const Axis& a) { return a.steps[kTarget] == item; });
  if (read == axes.end() || written == axes.end() || read == written || read->size * written->size < kSmallestPlane) {
    return false;
  }
  const Axis across = *read;
  const Axis along = *written;
  axes.erase(std::max(read, written));
  axes.erase(std::min(read, written));

  const int64_t tiles_along = divide_up(along.size, kTileLength);
  const int64_t tiles_across = divide_up(across.size, kTileLines);
  const int64_t tiles = target.numel() / (along.size * across.size) * tiles_along * tiles_across;
  const auto transpose = tile_transposer(item);
  context.parallel_for(tiles, kCopyGrainBytes / (target.nbytes() / tiles), [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t line = tile % tiles_across * kTileLines;
      const int64_t first = tile / tiles_across % tiles_along * kTileLength;
      const std::byte* from = source.bytes() + line * item + first * along.steps[kSource];
      std::byte* to = target.bytes() + line * across.steps[kTarget] + first * item;
      int64_t plane = tile / tiles_across / tiles_along;
      for (const Axis& axis : axes) {
        from += plane % axis.size * axis.steps[kSource];
        to += plane % axis.size * axis.steps[kTarget];
        plane /= axis.size;
      }
      transpose(from, along.steps[kSource], to, across.steps[kTarget], std::min(kTileLines, across.size - line),
                std::min(kTileLength, along.size - first));
    }
  });
  return true;
}

}  // namespace sampan::cpu
