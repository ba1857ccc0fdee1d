#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/arena_layout.h"
#include "runtime/schedule.h"
#include "runtime/step.h"

namespace sampan::runtime {

// The tensor that each value of a running graph has now.
class Frame {
 public:
  explicit Frame(size_t value_count) : tensors_(value_count) {}
  Tensor& operator[](ir::Value value) { return tensors_[static_cast<size_t>(value)]; }

 private:
  std::vector<Tensor> tensors_;
};

inline bool is_laid_out_alike(const Tensor& a, const Tensor& b) {
  return a.meta() == b.meta() && a.strides() == b.strides() && a.device() == b.device();
}

// A tensor laid out as `model` is, whose first element is at `data` in `storage`.
Tensor tensor_at(const Tensor& model, std::shared_ptr<Storage> storage, const std::byte* data);

// A segment worked out for one set of input shapes. Its kernels' tensors are made once, and borrow their memory anew
// for each run: from the inputs, from the arena, or from fresh storage for what outlives the segment.
class Plan {
 public:
  Plan(const Segment& segment, Frame& frame);

  bool fits(Frame& frame) const;
  // Makes it fit. Where the new shapes need other steps, or are wrong, it returns false and is of no further use.
  bool resize(Frame& frame);
  size_t arena_bytes() const { return arena_bytes_; }
  void run(Frame& frame, std::byte* arena, const Context& context);
  // For a segment that is the whole `body` of a loop, whose arguments are in the frame: runs passes until one yields a
  // false condition, and returns the last values. Runs nothing if the second pass would need another plan.
  std::optional<TensorList> run_as_loop(const ir::Region& body, Frame& frame, std::byte* arena, const Context& context,
                                        FunctionRef<void()> after_pass);

 private:
  class Builder;
  class Loop;

  struct Placed {
    std::shared_ptr<Storage> storage;
    LiveRange range;
  };
  // How some of the plan's tensors follow from those before them.
  struct Derivation {
    enum class Kind : uint8_t { step, view, folded };
    Kind kind;
    size_t number;                               // in `steps_`, or else in `worked_out_`
    std::vector<std::pair<Dim*, Tensor>> sizes;  // its arguments that the graph computes, each with its weak int
    Tensor uncopied;                             // for a view of a copy, what had no such view
  };
  struct Output {
    enum class Source : uint8_t { constant, input, fresh };
    Tensor tensor;
    Source source;
    size_t number;                      // among the inputs, or in `escaping_`
    std::shared_ptr<Storage> constant;  // the memory that a constant lies in
  };

  // Whether results are small enough to be computed while planning, if their operands are known by then.
  static bool are_foldable(const MetaList& metas);
  static Tensor copy_of_number(const Tensor& number);

  bool derive_again(Derivation& derivation);
  void lay_out();
  void bind_memory(Frame& frame, std::byte* arena);
  void run_steps(const Context& context);

  const Segment& segment_;
  std::vector<Tensor> inputs_;
  std::vector<Step> steps_;
  std::vector<Step> worked_out_;  // views and folded nodes, for which nothing runs
  std::vector<Derivation> derivations_;
  std::optional<cpu::BoundCalls> bound_;  // from the second run on
  std::vector<Placed> placed_;
  std::vector<std::shared_ptr<Storage>> escaping_;
  std::vector<Output> outputs_;
  uint64_t generation_ = 0;  // counts the times that it was resized
  size_t arena_bytes_ = 0;
  std::byte* bound_arena_ = nullptr;
  bool is_long_ = false;
  bool has_run_ = false;
};

}  // namespace sampan::runtime
