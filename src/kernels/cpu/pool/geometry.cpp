#include "kernels/cpu/pool/geometry.h"

#include <algorithm>

namespace sampan::cpu {
namespace {

int64_t span_count(const Tensor& pooled, bool channels_last) {
  int64_t count = 2;
  for (int64_t axis = 2; axis < pooled.rank(); ++axis) count += pooled.size(channels_last ? axis - 1 : axis);
  return count;
}

WindowSpan adaptive_span(int64_t i, int64_t in, int64_t out) {
  const auto begin = static_cast<int64_t>(static_cast<__int128>(i) * in / out);
  const auto end = static_cast<int64_t>((static_cast<__int128>(i + 1) * in + out - 1) / out);
  return {begin, end, 1 / static_cast<double>(end - begin)};
}

}  // namespace

PoolGeometry::PoolGeometry(const Tensor& full, const Tensor& pooled, const Shape& size, const Shape& stride,
                           const Shape& padding, const std::string& mode, bool channels_last, bool exclusive)
    : spans_(span_count(pooled, channels_last)), images_(full.size(0) * (channels_last ? 1 : full.size(1))) {
  windows_.channels = channels_last ? full.size(-1) : 1;
  WindowSpan* spans = spans_.data();
  for (int64_t slot = 0; slot < 3; ++slot) {
    const int64_t axis = slot - 3 + std::ssize(size);
    const int64_t in = windows_.in[slot] = axis < 0 ? 1 : full.size(axis + (channels_last ? 1 : 2));
    const int64_t out = windows_.out[slot] = axis < 0 ? 1 : pooled.size(axis + (channels_last ? 1 : 2));
    windows_.spans[slot] = spans;
    if (axis < 0 || mode == "adaptive") {
      for (int64_t i = 0; i < out; ++i) *spans++ = adaptive_span(i, in, out);
      continue;
    }
    const int64_t width = size[axis].value();
    const int64_t step = stride[axis].value();
    const int64_t overhang = std::max<int64_t>((out - 1) * step + width - in, 0);
    const int64_t before = mode == "same" ? overhang / 2 : padding[2 * axis].value();
    const int64_t after = mode == "same" ? overhang - before : padding[2 * axis + 1].value();
    for (int64_t i = 0; i < out; ++i) {
      const int64_t first = i * step - before;
      const int64_t begin = std::clamp<int64_t>(first, 0, in);
      const int64_t end = std::clamp<int64_t>(first + width, 0, in);
      const int64_t divisor = exclusive ? end - begin : std::min(first + width, in + after) - first;
      *spans++ = {begin, end, divisor > 0 ? 1 / static_cast<double>(divisor) : 0};
    }
  }
}

bool PoolGeometry::halves_planes_by(int64_t size) const {
  if (windows_.in[0] != 1 || windows_.out[0] != 1 || !is_whole(0)) return false;
  for (const int slot : {1, 2}) {
    const int64_t in = windows_.in[slot];
    if (windows_.out[slot] != (in + size - 2) / 2) return false;
    for (int64_t i = 0; i < windows_.out[slot]; ++i) {
      const WindowSpan span = windows_.spans[slot][i];
      if (span.begin != std::max<int64_t>(2 * i + 2 - size, 0) || span.end != std::min(2 * i + 2, in)) return false;
      if (size == 2 && span.share != 0.5) return false;
    }
  }
  return true;
}

bool PoolGeometry::is_whole(int slot) const {
  const WindowSpan span = windows_.spans[slot][0];
  return span.begin == 0 && span.end == windows_.in[slot] && span.share == 1 / static_cast<double>(span.end);
}

}  // namespace sampan::cpu
