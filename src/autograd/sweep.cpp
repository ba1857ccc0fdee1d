#include "sampan/autograd/sweep.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "core/system.h"
#include "sampan/autograd/backward_observer.h"
#include "sampan/core/placement.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/autocast.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/placement.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"

namespace sampan::autograd {
namespace {

std::atomic<BackwardObserver*> backward_observer{nullptr};

// Undoes the broadcasting and conversion that the forward operator applied.
Tensor fit(Tensor grad, const GradNode& node, uint32_t slot) {
  const TensorMeta& meta = node.outputs[slot];
  if (grad.is_list()) return grad;
  if (is_complex(grad.dtype()) && !is_complex(meta.dtype)) grad = ops::real(grad);
  if (grad.shape() != meta.shape) grad = ops::sum_to(grad, meta.shape);
  const bool has_dtype = grad.dtype() == meta.dtype || !node.casts_gradients();
  return has_dtype && !grad.is_weak() ? grad : ops::cast(grad, meta.dtype);
}

// A graph leaves this to the sweep that it is a node of, since it serves any device.
Tensor moved_for(const GradNode& node, Tensor grad) {
  if (grad.device() == node.device || grad.is_list() || Tracer::active() != nullptr) return grad;
  return ops::to_device(grad, card_number(node.device));
}

// Rules pass gradients along unchanged, and the user's code must be free to write to what it is given. That is always
// contiguous, whether a rule or a graph made it.
void make_writable(Tensor& grad) {
  if (!grad.defined() || !grad.has_data()) return;
  if (grad.use_count() > 1 || grad.storage().use_count() > 1 || !grad.is_contiguous()) grad = ops::assign(grad);
}

// Sweeps on several threads may end at one leaf, and a long sum lets go of the host language's lock.
void accumulate_alone(LeafNode& leaf, Tensor grad) {
  static std::array<std::recursive_mutex, 61> mutexes;
  [[maybe_unused]] static const bool are_new_in_a_child = [] {
    system::on_fork(nullptr, nullptr, [] { std::construct_at(&mutexes); });
    return true;
  }();
  std::unique_lock lock(mutexes[leaf.sequence % mutexes.size()], std::try_to_lock);
  if (!lock) {
    const ops::LongWork waiting;  // the holder needs the host's lock to finish
    lock.lock();
  }
  leaf.accumulate(std::move(grad));
}

class Sweep {
 public:
  // With no `targets`, gradients go to the leaves.
  Sweep(SweepOptions options, const std::vector<GradEdge>* targets, const std::vector<GradEdge>& blocked)
      : options_(options), targets_(targets), blocked_(blocked) {}

  TensorList run(const std::vector<GradEdge>& roots, const TensorList& output_grads) {
    check(roots.size() == output_grads.size(), "there are {} outputs, but {} gradients for them.", roots.size(),
          output_grads.size());
    const ops::GradMode mode(options_.create_graph);
    const ops::NoAutocast settled;
    discover(roots);
    mark_useful();
    if (options_.whole_history && Tracer::active() != nullptr) check_history_is_inside();
    for (size_t i = 0; i < roots.size(); ++i) {
      if (roots[i].node) add(roots[i], seed(roots[i], output_grads[i]));
    }
    TensorList results(targets_ != nullptr ? targets_->size() : 0);
    if (BackwardObserver* observer = targets_ == nullptr ? backward_observer.load() : nullptr) {
      visit_observed(*observer);
    } else {
      for (State* state : order_) visit(*state, results);
    }
    return results;
  }

 private:
  struct State {
    std::shared_ptr<GradNode> node;
    TensorList grads;
    SmallVector<uint32_t, 1> targets;  // positions in `targets_`
    bool useful = false;               // it is a target, or leads to one
    uint32_t users = 0;                // for an observer: the edges into it from nodes not yet visited
  };

  static Tensor seed(const GradEdge& root, const Tensor& given) {
    const TensorMeta& meta = root.node->outputs[root.slot];
    const DeviceScope beside_output(root.node->device);
    if (!given.defined()) return ops::full(meta.shape, Tensor::number(1), meta.dtype);
    check(given.is_list() || may_equal(given.shape(), meta.shape),
          "an output has shape {}, but the gradient given for it has shape {}.", meta.shape, given.shape());
    return ops::current(given);
  }

  // A user's gradient inside a branch or a loop goes on through what that captured, onto the enclosing tapes.
  const GradEdge& followed(const GradEdge& edge) const {
    const GradEdge* link = &edge;
    while (options_.whole_history && link->node && link->node->is_leaf()) {
      const auto& leaf = static_cast<const LeafNode&>(*link->node);
      if (leaf.block == nullptr) break;
      link = &leaf.captured_from;
    }
    return *link;
  }

  // Nodes are older than those that use them, so the newest first is an order in which to visit them.
  void discover(const std::vector<GradEdge>& roots) {
    uint64_t oldest = 0;
    if (targets_ != nullptr) {
      oldest = UINT64_MAX;
      for (const GradEdge& target : *targets_) oldest = target.node ? std::min(oldest, target.node->sequence) : oldest;
    }
    const auto reach = [&](const GradEdge& given) {
      const GradEdge& edge = followed(given);
      if (!edge.node || (edge.node->sequence < oldest && Tracer::active() == nullptr)) return;
      const auto [entry, added] = states_.try_emplace(edge.node.get());
      if (!added) return;
      entry->second.node = edge.node;
      order_.push_back(&entry->second);
    };
    for (const GradEdge& root : roots) reach(root);
    for (size_t next = 0; next < order_.size(); ++next) {  // NOLINT(modernize-loop-convert): the loop appends
      for (const GradEdge& input : order_[next]->node->inputs) reach(input);
    }
    std::sort(order_.begin(), order_.end(), [](State* a, State* b) { return a->node->sequence > b->node->sequence; });
  }

  void mark_useful() {
    for (uint32_t i = 0; targets_ != nullptr && i < targets_->size(); ++i) {
      if (State* state = find((*targets_)[i])) state->targets.push_back(i);
    }
    for (auto state = order_.rbegin(); state != order_.rend(); ++state) {
      const auto& inputs = (*state)->node->inputs;
      (*state)->useful = targets_ == nullptr || !(*state)->targets.empty() ||
                         std::any_of(inputs.begin(), inputs.end(), [&](const GradEdge& edge) { return needs(edge); });
    }
  }

  // A graph cannot see whether one of its arguments was computed from another.
  void check_history_is_inside() const {
    // An optimizer's step in a hand-built loop takes the parameters as each pass finds them.
    if (Tracer::active()->hand_built && !options_.create_graph) return;
    const auto outside = [](const GradNode& node) {
      return node.is_leaf() ? static_cast<const LeafNode&>(node).outside : LeafNode::Outside::none;
    };
    for (const State* state : order_) {
      if (outside(*state->node) != LeafNode::Outside::result) continue;
      for (const GradEdge& target : *targets_) {
        const std::shared_ptr<GradNode>& node = followed(target).node;
        check(!node || node == state->node || outside(*node) == LeafNode::Outside::none, ErrorKind::untraceable,
              "this gradient may pass through operators that ran before the converted function was called, or in an "
              "earlier pass of a loop. Compute its outputs from its inputs inside the function or the pass.");
      }
    }
  }

  State* find(const GradEdge& edge) {
    const auto found = edge.node ? states_.find(followed(edge).node.get()) : states_.end();
    return found == states_.end() ? nullptr : &found->second;
  }

  bool needs(const GradEdge& edge) {
    if (targets_ == nullptr) return edge.node != nullptr;
    const State* state = find(edge);
    const auto is_edge = [&](const GradEdge& other) {
      return followed(other).node == followed(edge).node && followed(other).slot == followed(edge).slot;
    };
    return state != nullptr && state->useful && std::none_of(blocked_.begin(), blocked_.end(), is_edge);
  }

  void add(const GradEdge& given, Tensor grad) {
    const GradEdge& edge = followed(given);
    State* state = find(edge);
    if (state == nullptr) return;
    grad = moved_for(*edge.node, fit(std::move(grad), *edge.node, edge.slot));
    state->grads.resize(edge.node->outputs.size());
    Tensor& sum = state->grads[edge.slot];
    sum = sum.defined() ? ops::accumulate(sum, grad) : std::move(grad);
  }

  // Parameters are the oldest nodes, and so would all come last. Here each follows the last node that uses it.
  void visit_observed(BackwardObserver& observer) {
    std::vector<const GradNode*> leaves;
    bool may_nest = false;
    for (const State* state : order_) {
      may_nest = may_nest || state->node->host_object() != nullptr || !state->node->hooks.empty();
      if (state->node->is_leaf()) leaves.push_back(state->node.get());
      for (const GradEdge& input : state->node->inputs) {
        if (State* used = find(input)) ++used->users;
      }
    }
    TensorList no_results;
    const auto settle = [&](State& leaf) {
      const GradNode* node = leaf.node.get();
      visit(leaf, no_results);
      observer.settled(node);
    };
    observer.begin(leaves, may_nest);
    try {
      for (State* state : order_) {
        if (!state->node) continue;
        if (state->node->is_leaf()) {
          settle(*state);
          continue;
        }
        SmallVector<State*, 4> used;
        for (const GradEdge& input : state->node->inputs) used.push_back(find(input));
        const auto release = [&](size_t i) {
          State* input = std::exchange(used[i], nullptr);
          if (input != nullptr && --input->users == 0 && input->node && input->node->is_leaf()) settle(*input);
        };
        const FunctionRef<void(size_t)> added = release;
        visit(*state, no_results, &added);
        for (size_t i = 0; i < used.size(); ++i) release(i);
      }
    } catch (...) {
      observer.end(false);
      throw;
    }
    observer.end(true);
  }

  // `added` is told of each input whose gradient a staged node has given early.
  void visit(State& state, TensorList& results, const FunctionRef<void(size_t)>* added = nullptr) {
    const std::shared_ptr<GradNode> node = std::move(state.node);
    TensorList grads = std::move(state.grads);
    if (grads.empty()) return;
    std::optional<DeviceScope> beside_node;
    if (gpu_in_use()) beside_node.emplace(node->device);
    // As in Paddle, a leaf's hooks are for the gradient that it keeps. On a copy, since a hook may remove itself.
    const bool runs_hooks = targets_ == nullptr || !node->is_leaf();
    for (const GradNode::Hook& hook : runs_hooks ? node->hooks : std::vector<GradNode::Hook>()) {
      Tensor& grad = grads[hook.slot];
      make_writable(grad);
      if (grad.defined()) grad = moved_for(*node, fit((*hook.call)(grad), *node, hook.slot));
    }
    for (const uint32_t i : state.targets) results[i] = grads[followed((*targets_)[i]).slot];
    if (targets_ == nullptr && node->is_leaf())
      return accumulate_alone(static_cast<LeafNode&>(*node), std::move(grads[0]));

    SmallVector<bool, 8> needed;
    for (const GradEdge& input : node->inputs) needed.push_back(needs(input));
    if (std::find(needed.begin(), needed.end(), true) == needed.end()) return;
    if (auto* staged = added != nullptr && !options_.create_graph ? dynamic_cast<StagedNode*>(node.get()) : nullptr) {
      const auto receive = [&](size_t i, Tensor grad) {
        add(node->inputs[i], std::move(grad));
        (*added)(i);
      };
      return staged->backward_in_stages(grads, {needed.data(), needed.size()}, options_.retain_graph, receive);
    }
    if (node->host_object() != nullptr) std::ranges::for_each(grads, make_writable);
    TensorList input_grads = node->backward(grads, {needed.data(), needed.size()}, options_.retain_graph);
    grads.clear();
    for (size_t i = 0; i < input_grads.size(); ++i) {
      if (needed[i] && input_grads[i].defined()) add(node->inputs[i], std::move(input_grads[i]));
    }
  }

  SweepOptions options_;
  const std::vector<GradEdge>* targets_;
  const std::vector<GradEdge>& blocked_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<const GradNode*, State> states_{&memory_};
  std::vector<State*> order_;
};

}  // namespace

void set_backward_observer(BackwardObserver* observer) { backward_observer.store(observer); }

std::vector<GradEdge> edges_of(const TensorList& tensors) {
  std::vector<GradEdge> edges;
  for (const Tensor& tensor : tensors) edges.push_back(ops::gradient_edge(ops::current(tensor)));
  return edges;
}

void backward(const TensorList& outputs, const TensorList& output_grads, SweepOptions options) {
  check(Tracer::active() == nullptr, ErrorKind::untraceable,
        "backward() changes the gradients of tensors outside the graph. Call it on the result of the converted "
        "function, or use paddle.grad.");
  Sweep(options, nullptr, {}).run(edges_of(outputs), output_grads);
}

TensorList grad_of_edges(const std::vector<GradEdge>& outputs, const TensorList& output_grads,
                         const std::vector<GradEdge>& inputs, SweepOptions options,
                         const std::vector<GradEdge>& blocked) {
  return Sweep(options, &inputs, blocked).run(outputs, output_grads);
}

TensorList grad(const TensorList& outputs, const TensorList& output_grads, const TensorList& inputs,
                SweepOptions options, const TensorList& blocked) {
  options.whole_history = true;
  TensorList results = grad_of_edges(edges_of(outputs), output_grads, edges_of(inputs), options, edges_of(blocked));
  const ops::GradMode mode(options.create_graph);
  for (Tensor& result : results) {
    if (result.defined() && result.is_traced()) result = ops::assign(result);
    make_writable(result);
  }
  return results;
}

}  // namespace sampan::autograd
