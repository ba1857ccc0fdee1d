#include <algorithm>
#include <unordered_set>

#include "autograd/control_flow/control_node.h"
#include "autograd/control_flow/region_values.h"
#include "ops/eager_strides.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/list.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/views.h"

namespace sampan::autograd {
namespace {

Tensor add_argument(Tracer& tracer, const TensorMeta& type, bool differentiable) {
  Tensor argument = tracer.define(type, true);
  tracer.block().region.arguments.push_back(static_cast<ir::Value>(argument.impl().value));
  tracer.name_sizes(argument);
  if (differentiable) {
    argument.impl().stop_gradient = false;
    ops::leaf_node(argument).outside = LeafNode::Outside::result;
  }
  return argument;
}

// Its first value counts the passes.
class WhileNode final : public ControlNode {
 public:
  WhileNode(ir::Value condition, TraceBlock& body, const Tensor& counter)
      : ControlNode(ir::kWhile, {condition, std::vector<ir::Value>()}, {&body}), body_(body), counter_(counter) {}

  std::string name() const override { return "while"; }

  Tensor add(ir::Value initial, const GradEdge& argument, const Tensor& next, TensorMeta type) {
    std::get<std::vector<ir::Value>>(graph_node().operands[1]).push_back(initial);
    arguments_.push_back(argument);
    {
      const Tracer::BlockScope there(tracer_, body_);
      yields_.push_back(add_yield(next));
    }
    Tensor result = add_result(std::move(type), argument.node != nullptr);
    if (!passes_.defined()) passes_ = result;
    return result;
  }

  // The inputs are the initial values, then what the body captures.
  void connect_inputs(const std::vector<GradEdge>& initial) {
    first_capture_ = initial.size();
    inputs.append(initial.begin(), initial.end());
    for (const TraceBlock::Capture& capture : body_.captures) {
      inputs.push_back(capture.outer);
      captured_.push_back(capture.inner);
    }
  }

  TensorList flow_back(const Flow& flow, const TensorList& entering, std::span<const bool> needed) override {
    const Tracer::LocationScope located(location_);
    // Copies, since keeping a value adds to them. Targets are the loop's values, then the captures.
    const std::vector<GradEdge> roots = yields_;
    std::vector<GradEdge> targets = arguments_;
    for (size_t i = 0; i < captured_.size(); ++i)
      targets.push_back(needed[first_capture_ + i] ? captured_[i] : GradEdge{});
    const std::vector<size_t> carried = with_gradients(roots, entering, targets);

    TensorList initial{passes_};
    for (const size_t i : carried) {
      initial.push_back(i < roots.size() ? flow.or_nothing(i < entering.size() ? entering[i] : Tensor(), outputs[i])
                                         : flow.nothing(targets[i].node->outputs[0]));
    }
    const auto pass_back = [&](const TensorList& values) {
      const Tensor index = values[0] - Tensor::number(1);
      allow_fetching(tracer_.block(), body_, index);
      TensorList seeds(roots.size());
      for (size_t k = 0; k < carried.size() && carried[k] < roots.size(); ++k) seeds[carried[k]] = values[k + 1];
      const TensorList found = flow.sweep(roots, seeds, targets);
      TensorList next{ops::less_than(Tensor::number(0), index), index};
      for (size_t k = 0; k < carried.size(); ++k) {
        const Tensor& step = found[carried[k]];
        if (carried[k] < roots.size()) {
          next.push_back(flow.or_nothing(step, targets[carried[k]].node->outputs[0]));
        } else {
          next.push_back(step.defined() ? flow.join(values[k + 1], step) : values[k + 1]);
        }
      }
      return next;
    };
    const TensorList last = while_loop(ops::less_than(Tensor::number(0), passes_), initial, pass_back);

    TensorList arrived(inputs.size());
    for (size_t k = 0; k < carried.size(); ++k) {
      if (carried[k] < first_capture_) arrived[carried[k]] = last[k + 1];
      if (carried[k] >= roots.size()) arrived[first_capture_ + carried[k] - roots.size()] = last[k + 1];
    }
    return arrived;
  }

 private:
  // The targets that have a gradient in some pass.
  static std::vector<size_t> with_gradients(const std::vector<GradEdge>& roots, const TensorList& entering,
                                            const std::vector<GradEdge>& targets) {
    std::vector<bool> present(roots.size());
    for (size_t i = 0; i < entering.size(); ++i) present[i] = entering[i].defined();
    std::vector<bool> found;
    for (bool grew = true; std::exchange(grew, false);) {
      found = reached(roots, present, targets);
      for (size_t i = 0; i < present.size(); ++i) {
        grew = grew || (found[i] && !present[i]);
        found[i] = present[i] = present[i] || found[i];
      }
    }
    std::vector<size_t> positions;
    for (size_t i = 0; i < found.size(); ++i) {
      if (found[i]) positions.push_back(i);
    }
    return positions;
  }

  // A list with an element for each pass.
  Tensor keep(TraceBlock&, const Tensor& value) override {
    TensorMeta type = value.meta();
    ++type.list_depth;
    const Tensor argument = add_argument(tracer_, type, ops::requires_grad(value));
    const Tensor next = ops::list_write(argument, counter_, value);
    const Tracer::BlockScope first(tracer_, tracer_.prologue());
    const ir::Value empty = tracer_.use(ops::list_new(type.dtype, type.list_depth));
    return add(empty, argument.impl().edge, next, type);
  }

  TraceBlock& body_;
  Tensor counter_;
  Tensor passes_;
  std::vector<GradEdge> arguments_;  // this and the next, by result, on the body's tape
  std::vector<GradEdge> yields_;
  std::vector<GradEdge> captured_;
  size_t first_capture_ = 0;
};

// Traces a body until its values' types hold for every pass.
class LoopTracer {
 public:
  LoopTracer(Tracer& tracer, const TensorList& initial, const ValueNames& names)
      : tracer_(tracer), names_(names), given_count_(initial.size()) {
    for (const Tensor& value : initial) add_slot(ops::current(value));
  }

  TensorList run(const Tensor& condition, LoopBody body) {
    const Tensor first_condition = ops::snapshot(to_condition(condition));
    try {
      while (!trace(body)) {
      }
    } catch (...) {
      // The caller may try again with other values.
      if (body_ != nullptr) tracer_.forget_losses(*body_);
      throw;
    }
    check_lost_values();
    return finish(first_condition);
  }

 private:
  struct Slot {
    Tensor initial;
    Tensor first;  // its value on entry
    TensorMeta type;
    bool differentiable;
    bool in_place = false;  // the body writes to it and passes it on: it is one tensor throughout, and no loop value
    TensorList shared{};    // outer tensors that the body writes, and that an earlier pass may have left here
    // From the latest trace.
    Tensor argument{};
    GradEdge argument_edge{};
    Tensor next{};
    Tensor next_root{};
  };

  void add_slot(const Tensor& initial) {
    // Code after the loop may ask for the gradient for this very tensor.
    const bool differentiable = ops::requires_grad(initial);
    const Tensor start = differentiable ? initial : ops::laid_out_as_view(initial);
    slots_.push_back({initial, frozen(start), initial.meta(), differentiable});
  }
  bool is_cell(size_t slot) const { return slot >= given_count_; }

  bool trace(LoopBody body) {
    body_ = &tracer_.add_block();
    bool settled = true;
    TensorList written;
    {
      const InBlock there(tracer_, *body_);
      const TensorList next = body(enter());
      check(next.size() == given_count_ + 1, "the loop has {} values, but its body gives {}.", given_count_,
            std::ssize(next) - 1);
      next_condition_ = ops::snapshot(to_condition(next[0]));
      for (size_t i = 0; i < slots_.size(); ++i)
        settled = leave(i, is_cell(i) ? slots_[i].initial : next[i + 1]) && settled;
      written = written_cells(*body_);
      for (const Tensor& cell : written) settled = note_sharing(cell) && settled;
    }
    for (const Tensor& cell : written) {
      const auto carries = [&](const Slot& slot) { return slot.initial.is(cell); };
      if (std::any_of(slots_.begin() + static_cast<ptrdiff_t>(given_count_), slots_.end(), carries)) continue;
      add_slot(cell);
      settled = false;
    }
    if (!settled) tracer_.forget_losses(*body_);
    return settled;
  }

  TensorList enter() {
    counter_ = add_argument(tracer_, {{}, DType::int64, true}, false);
    TensorList arguments;
    for (size_t i = 0; i < slots_.size(); ++i) {
      Slot& slot = slots_[i];
      slot.argument = slot.in_place ? slot.initial : add_argument(tracer_, slot.type, slot.differentiable);
      slot.argument_edge = slot.argument.impl().edge;
      if (is_cell(i)) {
        set_cell(slot.initial, slot.argument);
      } else {
        if (slot.initial.is_traced()) tracer_.may_alias(slot.argument, slot.initial);
        for (const Tensor& cell : slot.shared) tracer_.may_alias(slot.argument, cell);
        arguments.push_back(slot.argument);
      }
    }
    return arguments;
  }

  // Notes what the body gives for a slot, and says whether it was traced with a general enough type.
  bool leave(size_t i, const Tensor& given) {
    Slot& slot = slots_[i];
    if (slot.in_place) return true;
    if (!is_cell(i) && given.is(slot.argument) && given.impl().generation != 0) return !(slot.in_place = true);
    const Tensor next = ops::current(given);
    TensorMeta seen = next.meta();
    for (size_t axis = 0; axis < std::min(seen.shape.size(), slot.type.shape.size()); ++axis) {
      if (slot.type.shape[axis] == Dim::unknown()) seen.shape[axis] = Dim::unknown();
    }
    const TensorMeta type = common_type(slot.type, seen, "the loop makes " + value_name(names_, i));
    const bool differentiable = slot.differentiable || ops::requires_grad(next);
    const bool settled = type == slot.type && differentiable == slot.differentiable;
    slot.type = type;
    slot.differentiable = differentiable;
    slot.next = frozen(converted(ops::laid_out_as_view(next), type));
    slot.next_root = ops::root_of(next);
    return settled;
  }

  // A value that one pass hands on may be, or hold, a tensor that the next one writes. Says whether that was known.
  bool note_sharing(const Tensor& cell) {
    bool known = true;
    for (size_t i = 0; i < given_count_; ++i) {
      Slot& slot = slots_[i];
      if (slot.in_place || !tracer_.may_share(slot.next_root, cell)) continue;
      if (std::any_of(slot.shared.begin(), slot.shared.end(), [&](const Tensor& t) { return t.is(cell); })) continue;
      slot.shared.push_back(cell);
      known = false;
    }
    return known;
  }

  // A later pass would read what an earlier one may have overwritten.
  void check_lost_values() const {
    if (body_->lost.empty()) return;
    std::unordered_set<ir::Value> lost;
    for (const TraceBlock::Loss& loss : body_->lost) lost.insert(loss.value);
    ir::for_each_use({nullptr, {}, {}, {tracer_.assemble(*body_)}}, [&](ir::Value use) {
      if (lost.contains(use)) ops::fail_lost_value();
    });
  }

  TensorList finish(const Tensor& condition) {
    const ops::GradMode on(true);
    Tensor next_counter;
    {
      const Tracer::BlockScope there(tracer_, *body_);
      const ir::Value again = tracer_.use(ops::current(next_condition_));
      body_->region.results.push_back(again);
      next_counter = counter_ + Tensor::number(1);
    }
    std::vector<ir::Value> initial{tracer_.use(Tensor::number(0))};
    std::vector<GradEdge> edges(1);
    for (const Slot& slot : slots_) {
      if (slot.in_place) continue;
      const Tensor value = converted(slot.first, slot.type);
      initial.push_back(tracer_.use(value));
      edges.push_back(ops::gradient_edge(value));
    }
    const ir::Value first_condition = tracer_.use(ops::current(condition));

    const auto node = std::make_shared<WhileNode>(first_condition, *body_, counter_);
    size_t position = 0;
    node->add(initial[position++], {}, next_counter, counter_.meta());
    TensorList results;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      const Tensor result =
          slot.in_place ? slot.initial : node->add(initial[position++], slot.argument_edge, slot.next, slot.type);
      if (is_cell(i)) {
        set_cell(slot.initial, result);
        continue;
      }
      if (!slot.in_place && slot.initial.is_traced()) tracer_.may_alias(result, slot.initial);
      if (!slot.in_place) tracer_.may_alias(result, slot.next_root);
      results.push_back(result);
    }
    node->connect_inputs(edges);
    return results;
  }

  Tracer& tracer_;
  const ValueNames& names_;
  size_t given_count_;
  std::vector<Slot> slots_;  // the values given, then the outer tensors that the body writes
  TraceBlock* body_ = nullptr;
  Tensor counter_;
  Tensor next_condition_;
};

}  // namespace

TensorList while_loop(const Tensor& condition, const TensorList& initial, LoopBody body, const ValueNames& names) {
  if (Tracer::active() != nullptr) return LoopTracer(*Tracer::active(), initial, names).run(condition, body);
  TensorList values = initial;
  for (bool again = ops::condition_holds(ops::current(condition)); again; values.erase(values.begin())) {
    values = body(values);
    again = ops::condition_holds(values.front());
  }
  return values;
}

}  // namespace sampan::autograd
