#pragma once

// Small kernels with all their set-up done, for tensors that keep their layout from run to run while their memory may
// move. What is left of each is one call of the loop that the kernel would have chosen, so no bit changes.

#include <memory>
#include <span>
#include <vector>

#include "kernels/cpu/elementwise/fused.h"

namespace sampan::cpu {

class BoundCall {
 public:
  virtual ~BoundCall() = default;
  virtual void run(const Context& context) = 0;
};

// A list of calls for the active instruction set. The tensors' storages and the programs must outlive it.
// Those of its functions that return a bool add nothing and return false where the kernel is not a small one.
class BoundCalls {
 public:
  void run(const Context& context) const {
    for (const std::unique_ptr<BoundCall>& call : calls_) call->run(context);
  }
  bool is_current() const { return isa_ == active_isa(); }

  void add(std::unique_ptr<BoundCall> call) { calls_.push_back(std::move(call)); }
  bool add_copy(const Tensor& source, const Tensor& target);
  bool add_elementwise(const ElementwiseKernel& kernel, std::span<const Tensor> inputs,
                       std::span<const double> attributes, const Tensor& out);
  bool add_fused(const FusedProgram& program, std::span<const Tensor> inputs, std::span<const Tensor> outputs);
  // `linear`, and `multiply_packed` without an epilogue. `bias` may be undefined.
  bool add_product(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& out);
  bool add_packed_product(const Tensor& x, const Tensor& packed, const Tensor& bias, const Tensor& out);

  // Whether `add_fused` takes an output of this size.
  static bool is_small(const Tensor& out);

 private:
  struct Operand;

  // `source` as a tile reads it. Where it has to be spread or converted first, that goes to the buffer numbered.
  Operand add_operand(const Tensor& source, DType dtype, const Tensor& out, size_t buffer);
  const Storage& scratch(size_t buffer);

  std::vector<std::unique_ptr<BoundCall>> calls_;
  std::vector<std::unique_ptr<Storage>> scratch_;  // shared by the kernels, each of which is done with it when it ends
  Isa isa_ = active_isa();
};

}  // namespace sampan::cpu
