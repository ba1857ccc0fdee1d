#pragma once

// The record from which gradients are computed. sampan/autograd/sweep.h walks it.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sampan/core/tensor.h"
#include "sampan/ops/operator.h"

namespace sampan {

struct TraceBlock;

// A reference to an object of the host language. Its subclasses there take that language's lock when called or
// destroyed.
class HostObject {
 public:
  virtual ~HostObject() = default;
  virtual void* host_object() const { return nullptr; }
};

class GradHook : public HostObject {
 public:
  // Returns the gradient to use from here on.
  virtual Tensor operator()(const Tensor& grad) = 0;
};

class GradNode : public HostObject, public std::enable_shared_from_this<GradNode> {
 public:
  struct Hook {
    uint32_t slot;
    std::shared_ptr<GradHook> call;
  };

  GradNode();
  GradNode(const GradNode&) = delete;
  GradNode& operator=(const GradNode&) = delete;
  ~GradNode() override;

  virtual std::string name() const = 0;
  // Gives a gradient for each input marked in `needed`; an undefined one means zero, there and in `grads`.
  // Unless `keep` is set, the node lets go of what it saved.
  virtual TensorList backward(const TensorList& grads, std::span<const bool> needed, bool keep) = 0;
  virtual bool is_leaf() const { return false; }
  // Whether `grads` are given the dtypes of the outputs, or come as the nodes after this one made them.
  virtual bool casts_gradients() const { return true; }

  SmallVector<GradEdge, 2> inputs;  // one with no node needs no gradient
  MetaList outputs;
  Device device;  // where the gradients of the outputs belong
  std::vector<Hook> hooks;
  const uint64_t sequence;  // larger than that of every node that it leads to
};

// Where the gradient of a tensor with no history collects.
class LeafNode final : public GradNode {
 public:
  std::string name() const override { return "accumulate"; }
  TensorList backward(const TensorList&, std::span<const bool>, bool) override { return {}; }
  bool is_leaf() const override { return true; }

  void accumulate(Tensor grad);
  Tensor grad();
  void set_grad(Tensor grad);
  void zero_grad();

  // In a graph: what the outside tensor that this stands for is.
  enum class Outside : uint8_t { none, leaf, result };
  Outside outside = Outside::none;
  // On the tape of a branch or a loop: the edge of the enclosing tape that this stands for.
  GradEdge captured_from;
  const TraceBlock* block = nullptr;

 private:
  Tensor grad_;
  bool is_zero_ = false;  // zeros that nobody has asked to see yet
};

namespace ops {

inline bool requires_grad(const Tensor& tensor) { return !tensor.impl().stop_gradient && is_inexact(tensor.dtype()); }
inline bool is_leaf(const Tensor& tensor) { return !tensor.impl().edge.node || tensor.impl().edge.node->is_leaf(); }

// Where gradients of `tensor` go: nowhere if it stops them.
GradEdge gradient_edge(const Tensor& tensor);
// Only for a leaf.
LeafNode& leaf_node(const Tensor& tensor);

// Makes `node` the maker of `tensor`, as its next output.
void attach_output(const std::shared_ptr<GradNode>& node, const Tensor& tensor, bool differentiable = true);

// A new tensor with the same data or graph value, and no history or link to views.
Tensor snapshot(const Tensor& tensor);

// What a user's hook has made of a tensor that a gradient needs: a copy elsewhere, or a way to compute it again.
class PackedTensor : public HostObject {
 public:
  virtual Tensor unpack() const = 0;
};

// From now on this thread hands each tensor with data that it saves to `packer`, unless that is null.
using TensorPacker = std::shared_ptr<PackedTensor> (*)(const Tensor&);
void set_tensor_packer(TensorPacker packer);

// A tensor kept for a gradient.
class SavedTensor {
 public:
  SavedTensor() = default;
  explicit SavedTensor(const Tensor& tensor);

  // Raises if it was written to since. With gradients enabled, those of the result go to `edge`.
  Tensor restore(const GradNode& owner, const GradEdge& edge) const;

 private:
  Tensor tensor_;  // without data, if it is packed
  uint64_t version_ = 0;
  std::shared_ptr<PackedTensor> packed_;
};

[[noreturn]] void fail_released(const GradNode& node);

// Whether a call with these arguments is recorded, and which arguments' data the record keeps.
bool records(const Operator& op, std::span<const Argument> arguments);
Mask saved_arguments(const Operator& op, std::span<const Argument> arguments);
void record(const Operator& op, std::span<const Argument> arguments, const TensorList& outputs);

// Destroys `object` now, or if this call comes from such a destruction, once that has ended.
// Chains of any length are freed through it without recursion.
void release_flat(std::shared_ptr<void> object);

}  // namespace ops
}  // namespace sampan
