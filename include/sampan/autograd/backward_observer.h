#pragma once

#include <span>

#include "sampan/core/function_ref.h"
#include "sampan/ops/tape.h"

namespace sampan::autograd {

// Follows each `backward`, so that a gradient can be sent to other processes while the rest are computed.
// A gradient function may call `backward` itself, so the calls nest.
class BackwardObserver {
 public:
  virtual ~BackwardObserver() = default;

  // Unless it `may_nest`, no code of the host language will run, and so no other leaves will be reached.
  virtual void begin(std::span<const GradNode* const> leaves, bool may_nest) = 0;
  // Nothing more will be added to this leaf's gradient.
  virtual void settled(const GradNode* leaf) = 0;
  virtual void end(bool succeeded) = 0;
};

// A node of the tape that stands for many operators, and can give some gradients before it has computed the others.
class StagedNode : public GradNode {
 public:
  using Receiver = FunctionRef<void(size_t input, Tensor grad)>;

  // As `backward` for a first order. `receive` is called at most once for each input.
  virtual void backward_in_stages(const TensorList& grads, std::span<const bool> needed, bool keep,
                                  Receiver receive) = 0;
};

// For all threads. Null for none; an observer must outlive every `backward` that it follows.
void set_backward_observer(BackwardObserver* observer);

}  // namespace sampan::autograd
