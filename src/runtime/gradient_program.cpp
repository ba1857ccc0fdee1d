#include "runtime/gradient_program.h"

#include <algorithm>

#include "core/brief_lock.h"
#include "kernels/short_copies.h"
#include "ops/plain_calls.h"
#include "runtime/unshared_results.h"
#include "sampan/autograd/backward_observer.h"
#include "sampan/autograd/graph_gradient.h"
#include "sampan/autograd/replay.h"
#include "sampan/autograd/sweep.h"
#include "sampan/core/random.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/tape.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {
namespace {

// The values that `graph` reads and that the nodes or arguments of `earlier` define.
std::vector<ir::Value> values_read_from(const ir::Graph& graph, const ir::Region& earlier) {
  std::vector<bool> read(graph.types.size());
  const auto note = [&](ir::Value value) { read[static_cast<size_t>(value)] = true; };
  for (const ir::Node& node : graph.body.nodes) ir::for_each_use(node, note);
  std::for_each(graph.body.results.begin(), graph.body.results.end(), note);
  std::vector<ir::Value> values;
  const auto collect = [&](const std::vector<ir::Value>& defined) {
    std::copy_if(defined.begin(), defined.end(), std::back_inserter(values),
                 [&](ir::Value value) { return read[static_cast<size_t>(value)]; });
  };
  collect(earlier.arguments);
  for (const ir::Node& node : earlier.nodes) collect(node.results);
  return values;
}

template <class T>
std::vector<T> split_off(std::vector<T>& items, size_t from) {
  const auto first = items.begin() + static_cast<ptrdiff_t>(from);
  std::vector<T> tail(std::make_move_iterator(first), std::make_move_iterator(items.end()));
  items.resize(from);
  return tail;
}

void unshare_on_card(TensorList& tensors, const std::vector<int>& positions) {
  ShortCopies copies;
  for (const int position : positions) {
    Tensor& tensor = tensors[position];
    const Tensor copy = ShortCopies::is_short(tensor) ? Tensor::empty(tensor.meta(), tensor.device()) : Tensor();
    tensor = copy.defined() && copies.add(tensor, copy) ? copy : unshared(tensor);
  }
  copies.run();
}

}  // namespace

class GradientProgram::CallNode final : public autograd::StagedNode {
 public:
  CallNode(std::shared_ptr<GradientProgram> program, RandomKey random_start)
      : program_(std::move(program)), random_start_(random_start) {}

  std::string name() const override { return "a converted function"; }

  TensorList backward(const TensorList& grads, std::span<const bool> needed, bool keep) override {
    if (released_) ops::fail_released(*this);
    TensorList input_grads = ops::grad_enabled() ? backward_on_tape(grads, needed) : backward_as_graph(grads, needed);
    if (!keep) release();
    return input_grads;
  }

  void backward_in_stages(const TensorList& grads, std::span<const bool> needed, bool keep, Receiver receive) override {
    if (released_) ops::fail_released(*this);
    const Backward& part = program_->backward_for(grads, needed, true);
    TensorList given = backward_arguments(grads);
    if (!keep) release();
    std::vector<bool> is_reached(part.reached.size(), true);
    part.staged->run(std::move(given), [&](size_t i, Tensor result) {
      if (i >= is_reached.size()) {
        is_reached[i - is_reached.size()] = ops::condition_holds(result);
      } else if (is_reached[i]) {
        receive(part.reached[i], std::move(result));
      }
    });
  }

  std::vector<ops::SavedTensor> arguments;
  std::vector<ops::SavedTensor> residuals;

 private:
  void release() {
    arguments.clear();
    residuals.clear();
    released_ = true;
  }

  TensorList backward_arguments(const TensorList& grads) {
    TensorList given;
    given.reserve(residuals.size() + program_->seeded_.size());
    for (const ops::SavedTensor& residual : residuals) given.push_back(residual.restore(*this, {}));
    // A list may hold arguments, and does not notice a write to them.
    if (std::any_of(given.begin(), given.end(), [](const Tensor& residual) { return residual.is_list(); })) {
      for (const ops::SavedTensor& argument : arguments) argument.restore(*this, {});
    }
    if (program_->tracks_reach_) {
      for (const size_t i : program_->seeded_) given.push_back(Tensor::number(grads[i].defined()));
    }
    for (const size_t i : program_->seeded_) given.push_back(ops::or_zeros(grads[i], outputs[i]));
    return given;
  }

  TensorList backward_as_graph(const TensorList& grads, std::span<const bool> needed) {
    const Backward& part = program_->backward_for(grads, needed, false);
    TensorList computed = part.executable->run(backward_arguments(grads));
    TensorList input_grads(inputs.size());
    for (size_t i = 0; i < part.reached.size(); ++i) {
      if (program_->tracks_reach_ && !ops::condition_holds(computed[part.reached.size() + i])) continue;
      input_grads[part.reached[i]] = ops::snapshot(computed[i]);
    }
    return input_grads;
  }

  // For a higher order: the forward graph again, an operator at a time, with the random numbers that it had.
  TensorList backward_on_tape(const TensorList& grads, std::span<const bool> needed) {
    TensorList given;
    std::vector<GradEdge> edges;
    for (size_t i = 0; i < arguments.size(); ++i) {
      // Through a copy, so that the sweep below stops here even if one argument was computed from another.
      given.push_back(ops::assign(arguments[i].restore(*this, inputs[i])));
      edges.push_back(needed[i] ? ops::gradient_edge(given.back()) : GradEdge{});
    }
    const RandomReplay same_numbers(random_start_);
    const TensorList results = autograd::replay(*program_->graph_, given);
    TensorList roots;
    TensorList seeds;
    for (const size_t i : program_->seeded_) {
      if (!grads[i].defined()) continue;
      roots.push_back(results[i]);
      seeds.push_back(grads[i]);
    }
    return autograd::grad_of_edges(autograd::edges_of(roots), seeds, edges,
                                   {.retain_graph = true, .create_graph = true});
  }

  std::shared_ptr<GradientProgram> program_;
  RandomKey random_start_;
  bool released_ = false;
};

GradientProgram::GradientProgram(std::shared_ptr<const ir::Graph> graph, const std::vector<bool>& wanted,
                                 DeviceType device)
    : graph_(std::move(graph)), device_(device) {
  autograd::JointGraph joint = autograd::differentiate(*graph_, wanted);
  seeded_ = std::move(joint.seeded);
  reached_ = std::move(joint.reached);
  tracks_reach_ = joint.tracks_reach;

  ir::Graph& forward = joint.graph;
  backward_.types = forward.types;
  backward_.body = {split_off(forward.body.arguments, wanted.size()),
                    split_off(forward.body.nodes, joint.forward_nodes),
                    split_off(forward.body.results, graph_->body.results.size())};
  passes::remove_detach(backward_);
  passes::remove_dead_code(backward_);
  const std::vector<ir::Value> residuals = values_read_from(backward_, forward.body);
  backward_.body.arguments.insert(backward_.body.arguments.begin(), residuals.begin(), residuals.end());
  forward.body.results.insert(forward.body.results.end(), residuals.begin(), residuals.end());
  forward_ = std::make_unique<Executable>(std::move(forward), device_);
}

const GradientProgram::Backward& GradientProgram::backward_for(const TensorList& grads, std::span<const bool> needed,
                                                               bool staged) {
  std::vector<bool> key(needed.begin(), needed.end());
  key.push_back(staged);
  for (const size_t i : seeded_) key.push_back(grads[i].defined());
  std::unique_ptr<Backward>& slot = (BriefLock(), backwards_[key]);
  return made_once(slot, [&] { return std::make_unique<Backward>(make_backward(grads, needed, staged)); });
}

GradientProgram::Backward GradientProgram::make_backward(const TensorList& grads, std::span<const bool> needed,
                                                         bool staged) const {
  Backward part;
  ir::Graph graph = backward_;
  std::vector<ir::Value> present;
  std::vector<ir::Value> absent;
  const ir::Value* seed = graph.body.arguments.data() + graph.body.arguments.size() - seeded_.size();
  for (const size_t i : seeded_) (grads[i].defined() ? present : absent).push_back(*seed++);
  const std::vector<bool> is_zero =
      absent.empty() ? std::vector<bool>(reached_.size()) : passes::drop_zero_terms(graph, present, absent);
  const std::vector<ir::Value> results = std::exchange(graph.body.results, {});
  std::vector<ir::Value> are_reached;
  for (size_t i = 0; i < reached_.size(); ++i) {
    if (is_zero[i] || !needed[reached_[i]]) continue;
    graph.body.results.push_back(results[i]);
    if (tracks_reach_) are_reached.push_back(results[reached_.size() + i]);
    part.reached.push_back(reached_[i]);
  }
  graph.body.results.insert(graph.body.results.end(), are_reached.begin(), are_reached.end());
  if (staged) {
    part.staged = std::make_unique<StagedExecutable>(std::move(graph), are_reached.size(), device_);
  } else {
    part.executable = std::make_unique<Executable>(std::move(graph), device_);
  }
  return part;
}

TensorList GradientProgram::call(const TensorList& arguments, const std::vector<int>& written, const Context& context) {
  SmallVector<GradEdge, 2> edges;
  for (const Tensor& argument : arguments) edges.push_back(ops::gradient_edge(argument));
  const auto node = std::make_shared<CallNode>(shared_from_this(), random_state());
  node->inputs = std::move(edges);

  // The gradient reads the values from before the writes.
  TensorList before = arguments;
  if (device_ == DeviceType::gpu && ops::calls_are_plain()) {
    unshare_on_card(before, written);
  } else {
    for (const int position : written) before[position] = unshared(before[position]);
  }
  TensorList results = forward_->run(before, context);

  const size_t result_count = graph_->body.results.size();
  node->arguments = std::vector<ops::SavedTensor>(before.begin(), before.end());
  node->residuals = std::vector<ops::SavedTensor>(results.begin() + result_count, results.end());
  results.resize(result_count);
  for (size_t i = 0; i < result_count; ++i) {
    results[i] = unshared_with_strides(std::move(results[i]));
    ops::attach_output(node, results[i], std::binary_search(seeded_.begin(), seeded_.end(), i));
  }
  return results;
}

}  // namespace sampan::runtime
