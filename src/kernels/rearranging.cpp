#include "kernels/rearranging.h"

#include "sampan/core/windows.h"

namespace sampan {
namespace {

// Each shifted axis from `axis` on cuts the copy in two.
void roll_from(const Tensor& x, const IntList& shifts, int64_t axis, const Tensor& out,
               FunctionRef<void(const Tensor&, const Tensor&)> copy) {
  while (axis < x.rank() && shifts[axis] == 0) ++axis;
  if (axis == x.rank()) return copy(x, out);
  const int64_t shift = shifts[axis];
  const int64_t rest = x.size(axis) - shift;
  roll_from(narrowed(x, axis, 0, rest), shifts, axis + 1, narrowed(out, axis, shift, rest), copy);
  roll_from(narrowed(x, axis, rest, shift), shifts, axis + 1, narrowed(out, axis, 0, shift), copy);
}

}  // namespace

Tensor flipped(const Tensor& x, const IntList& axes) {
  const uint64_t bits = axis_bits(axes, x.rank());
  Layout layout = x.layout();
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (!has_axis(bits, i)) continue;
    layout.offset += (x.size(i) - 1) * x.stride(i);
    layout.strides[i] = -x.stride(i);
  }
  return x.alias(x.shape(), std::move(layout));
}

void roll_by_copies(const Tensor& x, const Shape& shifts, const IntList& axes, const Tensor& out,
                    FunctionRef<void(const Tensor&, const Tensor&)> copy) {
  IntList totals(x.shape().size());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = x.size(axes[i]);
    int64_t& total = totals[normalize_axis(axes[i], x.rank())];
    total = (total + shifts[i].value() % size + size) % size;
  }
  roll_from(x, totals, 0, out, copy);
}

}  // namespace sampan
