#pragma once

#include <optional>

#include "kernels/cpu/elementwise/fused.h"
#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/packed/loops.h"

namespace sampan::cpu {

// Where a result goes, and the elementwise steps that rewrite each part of it while that is still in cache.
struct PackedOutput {
  float* data() const { return tensor.data<float>(); }

  const Tensor& tensor;
  const float* bias;               // may be null
  const FusedProgram& epilogue;    // may have no steps
  std::span<const Tensor> inputs;  // the epilogue's, of which the first is `tensor`
};

// The bias and the whole epilogue as a `Finish`, if it is one. Of the first input, only the shape is read.
std::optional<Finish> as_finish(const PackedOutput& output);

// One thread's means of running an output's epilogue: in the kernel's registers if it can be, else on what was stored.
class Finisher {
 public:
  // An addend is no use to a kernel that stores its sums somewhere else first.
  explicit Finisher(const PackedOutput& output, bool takes_addend = true);

  const Finish& in_registers() const { return finish_; }
  // The rest, for a part of the output as [rows, last axis].
  void operator()(Range rows, Range columns);

 private:
  int64_t width_;
  Finish finish_;
  std::optional<FusedLoop> loop_;
};

}  // namespace sampan::cpu
