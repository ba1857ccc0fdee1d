#include <algorithm>
#include <cstring>

#include "autograd/control_flow/control_node.h"
#include "autograd/control_flow/region_values.h"
#include "ops/eager_strides.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/list.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/views.h"

namespace sampan::autograd {
namespace {

class IfNode final : public ControlNode {
 public:
  IfNode(const Tensor& condition, ir::Value value, std::array<TraceBlock*, 2> blocks)
      : ControlNode(ir::kIf, {value}, {blocks[0], blocks[1]}), condition_(ops::snapshot(condition)), blocks_(blocks) {}

  std::string name() const override { return "if"; }

  // Each value is one that its block can see.
  Tensor add(const std::array<Tensor, 2>& values, TensorMeta type) {
    for (size_t side = 0; side < 2; ++side) {
      const Tracer::BlockScope there(tracer_, *blocks_[side]);
      yields_[side].push_back(add_yield(values[side]));
    }
    return add_result(std::move(type), yields_[0].back().node || yields_[1].back().node);
  }

  void connect_inputs() {
    std::map<std::pair<const GradNode*, uint32_t>, size_t> numbers;
    for (size_t side = 0; side < 2; ++side) {
      for (const TraceBlock::Capture& capture : blocks_[side]->captures) {
        const auto [entry, added] = numbers.try_emplace({capture.outer.node.get(), capture.outer.slot}, inputs.size());
        if (added) inputs.push_back(capture.outer);
        leaves_[side].resize(inputs.size());
        leaves_[side][entry->second] = capture.inner;
      }
    }
    for (std::vector<GradEdge>& leaves : leaves_) leaves.resize(inputs.size());
  }

  TensorList flow_back(const Flow& flow, const TensorList& entering, std::span<const bool> needed) override {
    const Tracer::LocationScope located(location_);
    Branches branches(condition_);
    std::array<TensorList, 2> found;
    for (size_t side = 0; side < 2; ++side) {
      const Tracer::BlockScope there(tracer_, branches.block(side));
      allow_fetching(branches.block(side), *blocks_[side], Tensor::number(0));
      std::vector<GradEdge> targets = leaves_[side];
      for (size_t i = 0; i < targets.size(); ++i) targets[i] = needed[i] ? targets[i] : GradEdge{};
      found[side] = flow.sweep(yields_[side], entering, targets);
    }
    std::vector<size_t> positions;
    std::array<TensorList, 2> results;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!found[0][i].defined() && !found[1][i].defined()) continue;
      positions.push_back(i);
      for (size_t side = 0; side < 2; ++side) {
        const Tracer::BlockScope there(tracer_, branches.block(side));
        results[side].push_back(flow.or_nothing(found[side][i], inputs[i].node->outputs[inputs[i].slot]));
      }
    }
    const TensorList merged = branches.finish(results[0], results[1]);
    TensorList arrived(inputs.size());
    for (size_t i = 0; i < positions.size(); ++i) arrived[positions[i]] = merged[i];
    return arrived;
  }

 private:
  // A list of one element, or of none if the other branch ran.
  Tensor keep(TraceBlock& forward, const Tensor& value) override {
    std::array<Tensor, 2> lists;
    TensorMeta type;
    for (size_t side = 0; side < 2; ++side) {
      const Tracer::BlockScope there(tracer_, *blocks_[side]);
      lists[side] = ops::list_new(value.dtype(), value.meta().list_depth + 1);
      if (blocks_[side] != &forward) continue;
      lists[side] = ops::list_write(lists[side], Tensor::number(0), value);
      type = lists[side].meta();
    }
    return add(lists, std::move(type));
  }

  Tensor condition_;
  std::array<TraceBlock*, 2> blocks_;
  std::array<std::vector<GradEdge>, 2> yields_;  // by result
  std::array<std::vector<GradEdge>, 2> leaves_;  // by input
};

bool is_same(const Tensor& a, const Tensor& b) {
  if (a.is(b)) return true;
  const bool are_numbers = a.has_data() && b.has_data() && a.is_weak() && a.meta() == b.meta();
  return are_numbers && std::memcmp(a.bytes(), b.bytes(), a.nbytes()) == 0;
}

}  // namespace

Branches::Branches(const Tensor& condition) : tracer_(active_tracer().shared_from_this()) {
  condition_ = ops::snapshot(to_condition(condition));
  for (TraceBlock*& block : blocks_) block = &tracer_->add_block();
}

void Branches::enter(size_t branch) {
  check(branch < 2 && &tracer_->block() == blocks_[0]->parent, ErrorKind::precondition, "cannot enter branch {} now.",
        branch);
  tracer_->switch_to(blocks_[branch]);
  tracer_->swap_changes(*blocks_[branch]);
}

void Branches::leave() {
  TraceBlock& block = tracer_->block();
  check(&block == blocks_[0] || &block == blocks_[1], ErrorKind::precondition, "no branch was entered.");
  tracer_->swap_changes(block);
  tracer_->switch_to(block.parent);
}

TensorList Branches::finish(const TensorList& if_true, const TensorList& if_false, const ValueNames& names) {
  check(if_true.size() == if_false.size(), "one branch gives {} values, and the other {}.", if_true.size(),
        if_false.size());
  std::array<TensorList, 2> given{if_true, if_false};
  const size_t count = if_true.size();
  for (const TraceBlock* block : blocks_) {
    for (const Tensor& cell : written_cells(*block)) {
      if (std::any_of(given[0].begin() + count, given[0].end(), [&](const Tensor& t) { return t.is(cell); })) continue;
      given[0].push_back(cell);
      given[1].push_back(cell);
    }
  }

  // Positions that need a result; the same pair twice needs one.
  std::vector<size_t> carried;
  std::vector<size_t> first_use(given[0].size());
  std::map<std::pair<const TensorImpl*, const TensorImpl*>, size_t> pairs;
  for (size_t i = 0; i < given[0].size(); ++i) {
    if (i < count && is_same(given[0][i], given[1][i])) continue;
    first_use[i] = pairs.try_emplace({&given[0][i].impl(), &given[1][i].impl()}, i).first->second;
    if (first_use[i] == i) carried.push_back(i);
  }

  std::array<TensorList, 2> values;
  std::array<TensorList, 2> roots;
  for (size_t side = 0; side < 2; ++side) {
    const InBlock there(*tracer_, *blocks_[side]);
    for (const size_t i : carried) {
      const Tensor value = ops::current(given[side][i]);
      values[side].push_back(frozen(ops::laid_out_as_view(value)));
      roots[side].push_back(ops::root_of(value));
    }
  }
  MetaList types;
  for (size_t k = 0; k < carried.size(); ++k) {
    types.push_back(
        common_type(values[0][k].meta(), values[1][k].meta(), "the branches make " + value_name(names, carried[k])));
    for (size_t side = 0; side < 2; ++side) {
      const Tracer::BlockScope there(*tracer_, *blocks_[side]);
      values[side][k] = converted(values[side][k], types.back());
    }
  }

  const ir::Value condition = tracer_->use(ops::current(condition_));
  const auto node = std::make_shared<IfNode>(condition_, condition, blocks_);
  TensorList results = given[0];
  for (size_t k = 0; k < carried.size(); ++k) {
    const size_t i = carried[k];
    results[i] = node->add({values[0][k], values[1][k]}, types[k]);
    if (i >= count) set_cell(given[0][i], results[i]);
    for (size_t side = 0; side < 2 && i < count; ++side) tracer_->may_alias(results[i], roots[side][k]);
  }
  node->connect_inputs();
  results.resize(count);
  for (size_t i = 0; i < count; ++i) {
    if (!is_same(if_true[i], if_false[i])) results[i] = results[first_use[i]];
  }
  return results;
}

TensorList if_else(const Tensor& condition, FunctionRef<TensorList()> if_true, FunctionRef<TensorList()> if_false) {
  Tracer* tracer = Tracer::active();
  if (tracer == nullptr) return ops::condition_holds(ops::current(condition)) ? if_true() : if_false();
  Branches branches(condition);
  const auto trace = [&](size_t side, FunctionRef<TensorList()> body) {
    const InBlock there(*tracer, branches.block(side));
    return body();
  };
  const TensorList first = trace(0, if_true);
  return branches.finish(first, trace(1, if_false));
}

}  // namespace sampan::autograd
