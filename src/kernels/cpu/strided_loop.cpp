#include "kernels/cpu/strided_loop.h"

#include <algorithm>

namespace sampan::cpu {

StridedLoop::StridedLoop(const Shape& shape, std::span<const Tensor* const> operands)
    : operand_count_(static_cast<int>(operands.size())) {
  for (int i = 0; i < operand_count_; ++i) origins_[i] = operands[i]->bytes();
  for (int64_t back = 1; back <= std::ssize(shape); ++back) {
    Axis axis{shape[shape.size() - back].value(), {}};
    numel_ *= axis.size;
    if (axis.size == 1) continue;
    bool merges = !axes_.empty();
    for (int i = 0; i < operand_count_; ++i) {
      const Tensor& operand = *operands[i];
      if (back <= operand.rank() && operand.size(-back) != 1) {
        axis.steps[i] = operand.stride(-back) * item_size(operand.dtype());
      }
      merges = merges && axis.steps[i] == axes_.back().steps[i] * axes_.back().size;
    }
    if (merges) {
      axes_.back().size *= axis.size;
    } else {
      axes_.push_back(axis);
    }
  }
  if (axes_.empty()) {
    axes_.push_back({1, {}});
    for (int i = 0; i < operand_count_; ++i) axes_.front().steps[i] = item_size(operands[i]->dtype());
  }
}

void StridedLoop::run(int64_t begin, int64_t end, RowBody body) const {
  if (begin >= end) return;
  std::byte* rows[kMaxOperands];
  std::copy_n(origins_, kMaxOperands, rows);
  IntList index(axes_.size());
  const auto move = [&](size_t axis, int64_t by) {
    index[axis] += by;
    for (int i = 0; i < operand_count_; ++i) rows[i] += by * axes_[axis].steps[i];
  };
  int64_t rest = begin;
  for (size_t axis = 0; rest != 0; ++axis) {
    move(axis, rest % axes_[axis].size);
    rest /= axes_[axis].size;
  }
  for (;;) {
    const int64_t count = std::min(end - begin, axes_.front().size - index[0]);
    body(rows, count);
    begin += count;
    if (begin == end) return;
    if (index[0] != 0) move(0, -index[0]);
    // Whole rows up to the end of the next axis need no carry, which matters when they are short.
    const int64_t length = axes_[0].size;
    const Axis next = axes_[1];
    int64_t row = index[1];
    for (; row + 1 < next.size && end - begin > length; ++row, begin += length) {
      for (int i = 0; i < kMaxOperands; ++i) rows[i] += next.steps[i];
      body(rows, length);
    }
    index[1] = row;
    size_t axis = 1;
    for (; index[axis] + 1 == axes_[axis].size; ++axis) move(axis, -index[axis]);
    move(axis, 1);
  }
}

}  // namespace sampan::cpu
