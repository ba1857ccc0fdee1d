#pragma once

#include <array>
#include <memory>

#include "sampan/core/function_ref.h"
#include "sampan/core/tensor.h"

namespace sampan::cpu {

// An immutable, sparse list of tensors. A changed copy shares all but one path of its tree with the original, so a
// loop can append to a list, or add to one element of its gradient, without copying the rest.
class PersistentList {
 public:
  int64_t length = 0;

  // Undefined where there is no element.
  Tensor at(int64_t index) const;
  // An undefined `item` erases. The length stays.
  PersistentList with(int64_t index, const Tensor& item) const;
  // The elements of both, through `combine` where both have one.
  using Combine = FunctionRef<Tensor(const Tensor&, const Tensor&)>;
  static PersistentList merge(PersistentList a, PersistentList b, Combine combine);

 private:
  static constexpr int kBits = 3;
  static constexpr int kWidth = 1 << kBits;

  struct Node;
  using Link = std::shared_ptr<const Node>;
  struct Node {
    std::array<Link, kWidth> children;
    Tensor item;  // at height 0
  };

  void grow();
  static Link with(const Link& node, int height, int64_t index, const Tensor& item);
  static Link merge(const Link& a, const Link& b, int height, Combine combine);

  Link root_;
  int height_ = 0;  // the tree has room for kWidth^height elements
};

}  // namespace sampan::cpu
