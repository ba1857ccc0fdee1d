#include "kernels/cpu/list/persistent_list.h"

#include <algorithm>

namespace sampan::cpu {

Tensor PersistentList::at(int64_t index) const {
  const Node* node = (index >> (kBits * height_)) == 0 ? root_.get() : nullptr;
  for (int height = height_; height > 0 && node != nullptr; --height) {
    node = node->children[(index >> (kBits * (height - 1))) % kWidth].get();
  }
  return node != nullptr ? node->item : Tensor();
}

void PersistentList::grow() {
  if (root_) root_ = std::make_shared<const Node>(Node{{root_}});
  ++height_;
}

PersistentList::Link PersistentList::with(const Link& node, int height, int64_t index, const Tensor& item) {
  if (height == 0) return item.defined() ? std::make_shared<const Node>(Node{{}, item}) : nullptr;
  Node copy = node ? *node : Node{};
  Link& child = copy.children[(index >> (kBits * (height - 1))) % kWidth];
  child = with(child, height - 1, index, item);
  const bool is_empty =
      std::none_of(copy.children.begin(), copy.children.end(), [](const Link& link) { return link != nullptr; });
  return is_empty ? nullptr : std::make_shared<const Node>(std::move(copy));
}

PersistentList PersistentList::with(int64_t index, const Tensor& item) const {
  PersistentList changed = *this;
  while ((index >> (kBits * changed.height_)) != 0) changed.grow();
  changed.root_ = with(changed.root_, changed.height_, index, item);
  return changed;
}

PersistentList::Link PersistentList::merge(const Link& a, const Link& b, int height, Combine combine) {
  if (!a || !b) return a ? a : b;
  Node merged;
  if (height == 0) merged.item = combine(a->item, b->item);
  for (int i = 0; i < kWidth && height > 0; ++i)
    merged.children[i] = merge(a->children[i], b->children[i], height - 1, combine);
  return std::make_shared<const Node>(std::move(merged));
}

PersistentList PersistentList::merge(PersistentList a, PersistentList b, Combine combine) {
  while (a.height_ != b.height_) (a.height_ < b.height_ ? a : b).grow();
  a.root_ = merge(a.root_, b.root_, a.height_, combine);
  a.length = std::max(a.length, b.length);
  return a;
}

}  // namespace sampan::cpu
