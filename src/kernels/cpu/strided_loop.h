#pragma once

#include <initializer_list>
#include <span>

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// Walks several tensors together in row-major order, each broadcast to one shape, a row at a time.
// Axes that all of them cross evenly are merged, so that rows are as long as they can be.
class StridedLoop {
 public:
  static constexpr int kMaxOperands = 6;
  // rows[i] is the first element of operand i, and `count` elements follow it, `step(i)` bytes apart.
  using RowBody = FunctionRef<void(std::byte* const* rows, int64_t count)>;

  struct Axis {
    int64_t size;
    int64_t steps[kMaxOperands];  // in bytes
  };
  using Axes = SmallVector<Axis, 4>;

  StridedLoop(const Shape& shape, std::span<const Tensor* const> operands);
  StridedLoop(const Shape& shape, std::initializer_list<const Tensor*> operands)
      : StridedLoop(shape, std::span(operands.begin(), operands.size())) {}

  // After merging, and innermost first. There is at least one.
  const Axes& axes() const { return axes_; }
  int64_t numel() const { return numel_; }
  int64_t row_length() const { return axes_.front().size; }
  int64_t step(int operand) const { return axes_.front().steps[operand]; }

  // Visits the elements numbered from `begin` up to `end`.
  void run(int64_t begin, int64_t end, RowBody body) const;
  void run(const Context& context, int64_t grain, RowBody body) const {
    context.parallel_for(numel_, grain, [&](int64_t begin, int64_t end) { run(begin, end, body); });
  }

 private:
  Axes axes_;
  std::byte* origins_[kMaxOperands] = {};
  int operand_count_;
  int64_t numel_ = 1;
};

}  // namespace sampan::cpu
