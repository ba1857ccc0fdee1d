#include "kernels/cpu/declared/shape.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/copy.h"
#include "kernels/rearranging.h"
#include "sampan/core/windows.h"

namespace sampan::cpu {
namespace {

// `part` is an alias of some of `out`.
void replace_part(const Context& context, const Tensor& x, const Tensor& value, const Tensor& part, const Tensor& out) {
  copy_unless_in_place(context, x, out);
  copy(context, value, part);
}

void keep_triangle(const Context& context, const Tensor& x, Dim diagonal, bool upper, const Tensor& out) {
  const int64_t rows = x.size(-2);
  const int64_t columns = x.size(-1);
  const int64_t item = item_size(x.dtype());
  const int64_t row_bytes = columns * item;
  const int64_t first_edge = std::clamp(diagonal.value(), -rows, columns) + (upper ? 0 : 1);
  const std::byte* source = x.bytes();
  std::byte* target = out.bytes();
  context.parallel_for(x.numel() / columns, kCopyGrainBytes / row_bytes, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const int64_t edge = std::clamp<int64_t>(row % rows + first_edge, 0, columns) * item;
      const int64_t kept = row * row_bytes + (upper ? edge : 0);
      if (source != target) std::memcpy(target + kept, source + kept, upper ? row_bytes - edge : edge);
      std::memset(target + row * row_bytes + (upper ? 0 : edge), 0, upper ? edge : row_bytes - edge);
    }
  });
}

// Parts that share the cache lines and pages of the whole, as channels that come last do, are copied into it or out of
// it in one sweep. False if they are not of that kind.
bool copy_short_rows(const Context& context, const TensorList& parts, const Tensor& whole, int64_t axis, bool joins) {
  constexpr int64_t kLeastRows = 256;
  constexpr int64_t kShortestPart = 16;
  constexpr int64_t kLongestRow = 8192;
  int64_t rows = 1;
  for (int64_t i = 0; i < axis; ++i) rows *= whole.size(i);
  if (rows < kLeastRows || !whole.is_contiguous()) return false;
  const auto row_bytes = static_cast<int64_t>(whole.nbytes()) / rows;
  if (row_bytes > kLongestRow) return false;
  SmallVector<std::pair<std::byte*, int64_t>, 8> pieces;
  for (const Tensor& part : parts) {
    pieces.push_back({part.bytes(), static_cast<int64_t>(part.nbytes()) / rows});
    if (pieces.back().second < kShortestPart || !part.is_contiguous() || part.dtype() != whole.dtype()) return false;
  }
  context.parallel_for(rows, kCopyGrainBytes / row_bytes, [&](int64_t begin, int64_t end) {
    std::byte* place = whole.bytes() + begin * row_bytes;
    for (int64_t row = begin; row < end; ++row) {
      for (const auto& [start, bytes] : pieces) {
        std::byte* const piece = start + row * bytes;
        std::memcpy(joins ? place : piece, joins ? piece : place, bytes);
        place += bytes;
      }
    }
  });
  return true;
}

}  // namespace

void slice_scatter(const Context& context, const Tensor& x, const Tensor& value, const IntList& axes,
                   const Shape& starts, const Shape& ends, const IntList& strides, const Tensor& out) {
  const Tensor part =
      out.alias(slice_shape(out.shape(), axes, starts, ends, strides), slice_layout(out, axes, starts, ends, strides));
  replace_part(context, x, value, part, out);
}

void select_scatter(const Context& context, const Tensor& x, const Tensor& value, int64_t axis, Dim index,
                    const Tensor& out) {
  replace_part(context, x, value, out.alias(select_shape(out.shape(), axis, index), select_layout(out, axis, index)),
               out);
}

void diagonal_scatter(const Context& context, const Tensor& x, const Tensor& value, int64_t offset, int64_t axis1,
                      int64_t axis2, const Tensor& out) {
  const Tensor part =
      out.alias(diagonal_shape(out.shape(), offset, axis1, axis2), diagonal_layout(out, offset, axis1, axis2));
  replace_part(context, x, value, part, out);
}

void concat(const Context& context, const TensorList& x, int64_t axis, const Tensor& out) {
  axis = normalize_axis(axis, out.rank());
  if (copy_short_rows(context, x, out, axis, true)) return;
  int64_t first = 0;
  for (const Tensor& part : x) {
    copy(context, part, narrowed(out, axis, first, part.size(axis)));
    first += part.size(axis);
  }
}

void split(const Context& context, const Tensor& x, const Shape& sections, int64_t axis, const TensorList& out) {
  axis = normalize_axis(axis, x.rank());
  if (copy_short_rows(context, out, x, axis, false)) return;
  int64_t first = 0;
  for (const Tensor& part : out) {
    copy(context, narrowed(x, axis, first, part.size(axis)), part);
    first += part.size(axis);
  }
}

void flip(const Context& context, const Tensor& x, const IntList& axis, const Tensor& out) {
  copy(context, flipped(x, axis), out);
}

void roll(const Context& context, const Tensor& x, const Shape& shifts, const IntList& axis, const Tensor& out) {
  roll_by_copies(x, shifts, axis, out,
                 [&](const Tensor& source, const Tensor& target) { copy(context, source, target); });
}

void pad(const Context& context, const Tensor& x, const Shape& paddings, const Tensor& value, const Tensor& out) {
  const Tensor fill = contiguous_as(context, value, out.dtype()).alias({});
  // Borders at the ends of short rows share their cache lines with the rest, so one sweep is the quickest way to them.
  constexpr int64_t kShortRowBytes = 512;
  const bool fills_all =
      x.rank() > 0 && out.size(-1) > x.size(-1) && out.size(-1) * item_size(out.dtype()) <= kShortRowBytes;
  if (fills_all) copy(context, fill, out);
  Tensor source = x;
  Tensor target = out;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t before = paddings[2 * axis].value();
    if (before == 0 && paddings[2 * axis + 1] == 0) continue;
    // x covers [first, last) of this axis of the result.
    const int64_t size = out.size(axis);
    const int64_t first = std::clamp<int64_t>(before, 0, size);
    const int64_t last = std::clamp(std::min(before, size) + x.size(axis), first, size);
    if (!fills_all && first > 0) copy(context, fill, narrowed(target, axis, 0, first));
    if (!fills_all && last < size) copy(context, fill, narrowed(target, axis, last, size - last));
    if (first == last) return;
    source = narrowed(source, axis, first - before, last - first);
    target = narrowed(target, axis, first, last - first);
  }
  copy(context, source, target);
}

void tril(const Context& context, const Tensor& x, Dim diagonal, const Tensor& out) {
  keep_triangle(context, x, diagonal, false, out);
}

void triu(const Context& context, const Tensor& x, Dim diagonal, const Tensor& out) {
  keep_triangle(context, x, diagonal, true, out);
}

}  // namespace sampan::cpu
