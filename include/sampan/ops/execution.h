#pragma once

// The steps of a call on real data, shared by the dispatcher and by a graph's plan. None records anything.

#include "sampan/ops/operator.h"

namespace sampan::ops {

// Checks the arguments, and gives the outputs' shapes and dtypes.
MetaList infer_outputs(const Operator& op, std::span<const Argument> arguments);

// Fills `outputs`, which a data-dependent operator allocates itself.
void run_kernel(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorList& outputs);
// The same for tensors in host memory, unseen by the profiler.
void run_on_cpu(const Operator& op, const Context& context, std::span<const Argument> arguments, TensorList& outputs);

// The outputs of an operator that is no composite. A view shares its parent's storage where the strides allow.
TensorList evaluate(const Operator& op, const Context& context, std::span<const Argument> arguments, MetaList&& metas);

// Marks work long enough that the host language should let its other threads run meanwhile. Scopes may nest.
class LongWork {
 public:
  struct Hooks {
    void* (*begin)() = nullptr;
    void (*end)(void*) = nullptr;
  };
  static void set_hooks(Hooks hooks);

  // For as long as long work has taken the host's lock back to call it. Work within lets go of that lock anew.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    bool was_working_;
  };

  explicit LongWork(bool is_long = true);
  LongWork(const LongWork&) = delete;
  LongWork& operator=(const LongWork&) = delete;
  ~LongWork();

 private:
  bool outermost_;
  void* token_ = nullptr;
};

}  // namespace sampan::ops
