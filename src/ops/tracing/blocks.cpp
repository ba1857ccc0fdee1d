// What crosses the border of a branch or a loop while it is traced: values, gradients and writes.

#include <algorithm>

#include "sampan/ir/verifier.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan {

TraceBlock& Tracer::add_block() {
  check(current_->depth < ir::kMaxNesting, ErrorKind::untraceable,
        "branches and loops nest at most {} deep in a graph.", ir::kMaxNesting);
  return blocks_.emplace_back(TraceBlock{current_, current_->depth + 1});
}

bool Tracer::encloses(const TraceBlock& block) const {
  if (block.depth == 0) return true;
  const TraceBlock* link = current_;
  while (link->depth > block.depth) link = link->parent;
  return link == &block;
}

Tensor Tracer::visible(const Tensor& tensor) {
  const TraceBlock& home = block_of(tensor);
  if (encloses(home)) return tensor;
  for (TraceBlock* block = current_; block != nullptr; block = block->parent) {
    if (block->forward != &home) continue;
    const BlockScope there(*this, *block);
    return block->fetch(tensor);
  }
  fail(ErrorKind::precondition,
       "this {} tensor was made inside a branch or a loop, and is used outside it. Return it from there instead.",
       tensor.meta());
}

GradEdge Tracer::capture(TraceBlock& block, const TraceBlock& home, GradEdge edge) {
  if (block.depth <= home.depth) return edge;
  edge = capture(*block.parent, home, std::move(edge));
  const auto [entry, added] = block.capture_numbers.try_emplace({edge.node.get(), edge.slot}, block.captures.size());
  if (added) {
    const auto leaf = std::make_shared<LeafNode>();
    const bool is_leaf =
        edge.node->is_leaf() && static_cast<LeafNode&>(*edge.node).outside != LeafNode::Outside::result;
    leaf->outside = is_leaf ? LeafNode::Outside::leaf : LeafNode::Outside::result;
    leaf->outputs.push_back(edge.node->outputs[edge.slot]);
    leaf->captured_from = edge;
    leaf->block = &block;
    block.captures.push_back({std::move(edge), {leaf}});
  }
  return block.captures[entry->second].inner;
}

GradEdge Tracer::local_edge(const Tensor& tensor, GradEdge edge) {
  const TraceBlock& home = block_of(tensor);
  // A saved tensor comes back with the edge that it had on the tape that saved it.
  while (edge.node->is_leaf()) {
    const auto& leaf = static_cast<const LeafNode&>(*edge.node);
    if (leaf.block == nullptr || leaf.block == &home) break;
    edge = GradEdge(leaf.captured_from);
  }
  return capture(*current_, home, std::move(edge));
}

ir::Region Tracer::assemble(const TraceBlock& block) const {
  ir::Region region = block.region;
  for (const auto& [position, children] : block.children) {
    for (const TraceBlock* child : children) region.nodes[position].regions.push_back(assemble(*child));
  }
  return region;
}

void Tracer::note_change(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  if (&block_of(tensor) == current_) return;
  if (ops::requires_grad(tensor) && !impl.edge.node) ops::leaf_node(tensor);
  current_->changes.push_back({tensor, impl.meta, impl.value, impl.edge, impl.stop_gradient});
}

void Tracer::swap_changes(TraceBlock& block) {
  for (TraceBlock::Change& change : block.changes) {
    TensorImpl& impl = change.tensor.impl();
    if (impl.value == kLostValue) continue;
    std::swap(impl.meta, change.meta);
    std::swap(impl.value, change.value);
    std::swap(impl.edge, change.edge);
    std::swap(impl.stop_gradient, change.stop_gradient);
    ++impl.generation;
    if (impl.view) impl.view->parent_generation = UINT64_MAX;
  }
  note_write();
}

void Tracer::may_alias(const Tensor& a, const Tensor& b) {
  if (hand_built) return;  // with no eager run to agree with, the result of a branch or a loop is a new tensor
  const Tensor& first = ops::root_of(a);
  const Tensor& second = ops::root_of(b);
  if (first.is(second) || first.is_weak() || second.is_weak()) return;
  std::vector<Tensor> others = aliases_[&second.impl()];
  others.push_back(second);
  for (const Tensor& other : others) {
    std::vector<Tensor>& known = aliases_[&first.impl()];
    if (other.is(first) || std::any_of(known.begin(), known.end(), [&](const Tensor& t) { return t.is(other); }))
      continue;
    known.push_back(other);
    aliases_[&other.impl()].push_back(first);
  }
}

bool Tracer::may_share(const Tensor& a, const Tensor& b) const {
  const auto found = aliases_.find(&a.impl());
  const auto is_b = [&](const Tensor& other) { return other.is(b); };
  return a.is(b) || (found != aliases_.end() && std::any_of(found->second.begin(), found->second.end(), is_b));
}

void Tracer::lose_aliases(const Tensor& root) {
  const auto found = aliases_.find(&root.impl());
  if (found == aliases_.end()) return;
  for (const Tensor& other : found->second) lose(other);
}

void Tracer::lose(const Tensor& root) {
  if (root.impl().value == kLostValue) return;
  if (is_input(root)) ops::fail_lost_value();
  const TraceBlock& home = block_of(root);
  for (TraceBlock* block = current_; block->depth > home.depth; block = block->parent) {
    block->lost.push_back({root, static_cast<ir::Value>(root.impl().value)});
  }
  root.impl().value = kLostValue;
  ++root.impl().generation;
}

void Tracer::forget_losses(const TraceBlock& block) {
  for (const TraceBlock::Loss& loss : block.lost) {
    loss.tensor.impl().value = static_cast<int32_t>(loss.value);
    for (TraceBlock* outer = block.parent; outer != nullptr; outer = outer->parent) {
      std::erase_if(outer->lost, [&](const TraceBlock::Loss& other) { return other.tensor.is(loss.tensor); });
    }
  }
}

}  // namespace sampan
