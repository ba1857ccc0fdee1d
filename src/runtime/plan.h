#pragma once

#include <memory>
#include <vector>

#include "runtime/schedule.h"
#include "sampan/ops/operator.h"

namespace sampan::runtime {

// The tensor that each value of a running graph has now.
class Frame {
 public:
  explicit Frame(size_t value_count) : tensors_(value_count) {}
  Tensor& operator[](ir::Value value) { return tensors_[static_cast<size_t>(value)]; }

 private:
  std::vector<Tensor> tensors_;
};

// A segment worked out for one set of input shapes. Its kernels' tensors are made once, and borrow their memory anew
// for each run: from the inputs, from the arena, or from fresh storage for what outlives the segment.
class Plan {
 public:
  // It may share tensors with an `earlier` plan of the segment, so the two must not run at the same time.
  Plan(const Segment& segment, Frame& frame, const Plan* earlier);

  bool fits(Frame& frame) const;
  size_t arena_bytes() const { return arena_bytes_; }
  void run(Frame& frame, std::byte* arena, const Context& context);

 private:
  class Builder;

  struct Step {
    const ops::Operator* op;
    std::vector<ops::Argument> arguments;
    TensorList outputs;
    const ir::Node* node;
  };
  struct Placed {
    std::shared_ptr<Storage> storage;
    size_t offset;
  };
  struct Output {
    enum class Source : uint8_t { constant, input, fresh };
    Tensor tensor;
    Source source;
    size_t number;  // among the inputs, or in `escaping_`
  };

  const Segment& segment_;
  std::vector<Tensor> inputs_;
  std::vector<Step> steps_;
  std::vector<Placed> placed_;
  std::vector<std::shared_ptr<Storage>> escaping_;
  std::vector<Output> outputs_;
  size_t arena_bytes_ = 0;
  std::byte* bound_arena_ = nullptr;
  bool is_long_ = false;
};

}  // namespace sampan::runtime
