#pragma once

// What a reverse sweep carries through branches and loops.

#include <vector>

#include "sampan/core/tensor.h"

namespace sampan::autograd {

class Flow {
 public:
  virtual ~Flow() = default;

  // What arrives at each of `targets`, given what enters at `roots`. An undefined tensor is nothing, in every run.
  TensorList sweep(const std::vector<GradEdge>& roots, const TensorList& entering,
                   const std::vector<GradEdge>& targets) const;
  // Nothing as a value, for a region that must give one. `type` is that of the forward value.
  virtual Tensor nothing(const TensorMeta& type) const = 0;
  virtual Tensor join(const Tensor& a, const Tensor& b) const = 0;

  Tensor or_nothing(const Tensor& value, const TensorMeta& type) const {
    return value.defined() ? value : nothing(type);
  }

 private:
  // As `sweep`, where something enters at every root.
  virtual TensorList carry(const std::vector<GradEdge>& roots, const TensorList& entering,
                           const std::vector<GradEdge>& targets) const = 0;
};

class GradientFlow final : public Flow {
 public:
  Tensor nothing(const TensorMeta& type) const override;
  Tensor join(const Tensor& a, const Tensor& b) const override;

 private:
  TensorList carry(const std::vector<GradEdge>& roots, const TensorList& entering,
                   const std::vector<GradEdge>& targets) const override;
};

// A weak bool for each value: whether a gradient reaches it in this run. What only a branch that was not taken reads
// has a gradient of zeros in a graph, and none eagerly; an optimizer with weight decay tells the two apart.
class ReachFlow final : public Flow {
 public:
  Tensor nothing(const TensorMeta&) const override { return unreached_; }
  Tensor join(const Tensor& a, const Tensor& b) const override;

 private:
  TensorList carry(const std::vector<GradEdge>& roots, const TensorList& entering,
                   const std::vector<GradEdge>& targets) const override;

  Tensor unreached_ = Tensor::number(false);  // one tensor, so that all the weights of a branch share one result
};

}  // namespace sampan::autograd
