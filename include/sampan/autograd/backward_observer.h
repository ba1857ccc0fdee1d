#pragma once

#include <span>

#include "sampan/ops/tape.h"

namespace sampan::autograd {

// Follows each `backward`, so that a gradient can be sent to other processes while the rest are computed.
// A gradient function may call `backward` itself, so the calls nest.
class BackwardObserver {
 public:
  virtual ~BackwardObserver() = default;

  virtual void begin(std::span<const GradNode* const> leaves) = 0;
  // Nothing more will be added to this leaf's gradient.
  virtual void settled(const GradNode* leaf) = 0;
  virtual void end(bool succeeded) = 0;
};

// For all threads. Null for none; an observer must outlive every `backward` that it follows.
void set_backward_observer(BackwardObserver* observer);

}  // namespace sampan::autograd
