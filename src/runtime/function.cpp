#include "sampan/runtime/function.h"

#include <algorithm>

#include "core/brief_lock.h"
#include "kernels/short_copies.h"
#include "ops/eager_strides.h"
#include "ops/on_gpu.h"
#include "ops/plain_calls.h"
#include "passes/gpu_passes.h"
#include "runtime/gradient_program.h"
#include "runtime/unshared_results.h"
#include "sampan/autograd/replay.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/gradient_tools.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/tracer.h"
#include "sampan/ops/views.h"
#include "sampan/passes/passes.h"

namespace sampan::runtime {
namespace {

bool calls_host(const ir::Region& region) {
  return std::any_of(region.nodes.begin(), region.nodes.end(), [](const ir::Node& node) {
    const std::string_view name = node.op->name;
    return name == "print" || name == "host_call" || name == "host_gradient" ||
           std::any_of(node.regions.begin(), node.regions.end(), calls_host);
  });
}

// Whether a gradient may flow back into one of the first `count` results from further on in the graph.
bool builds_on_output(const ir::Graph& graph, size_t count) {
  std::vector<bool> is_output(graph.types.size());
  for (size_t i = 0; i < count; ++i) is_output[static_cast<size_t>(graph.body.results[i])] = true;
  const auto has_gradient = [&](ir::Value value) {
    return is_inexact(graph.type(value).dtype) && !graph.type(value).weak;
  };
  bool found = false;
  for (const ir::Node& node : graph.body.nodes) {
    if (node.op->name == "detach" || std::none_of(node.results.begin(), node.results.end(), has_gradient)) continue;
    ir::for_each_use(
        node, [&](ir::Value use) { found = found || (is_output[static_cast<size_t>(use)] && has_gradient(use)); });
  }
  return found;
}

bool needs_gradients(const TensorList& arguments) {
  return ops::grad_enabled() && std::any_of(arguments.begin(), arguments.end(), ops::requires_grad);
}

// Whether `set_value_` would only copy, and may do so after the other writes.
bool is_plain_write(const Tensor& target, const Tensor& value) {
  return !ops::requires_grad(value) && !target.impl().view && !target.storage()->is_foreign();
}

std::shared_ptr<const ir::Graph> laid_out_for_gpu(const std::shared_ptr<const ir::Graph>& graph) {
  auto moved = std::make_shared<ir::Graph>(*graph);
  if (passes::is_switched_on("layout")) passes::move_channels_last(*moved, {}, DeviceType::gpu);
  if (passes::is_switched_on("heads")) passes::share_head_copies(*moved, 1);  // the gradient reads them again
  passes::remove_dead_code(*moved);
  return moved;
}

}  // namespace

Function::Function(ir::Graph graph, std::vector<int> written, std::vector<std::string> names,
                   std::vector<size_t> weights)
    : written_(std::move(written)), names_(std::move(names)), weights_(std::move(weights)) {
  // A graph that writes is most likely a step of training, after which its weights are others.
  if (!written_.empty()) weights_.clear();
  passes::remove_dead_code(graph);
  graph_ = std::make_shared<const ir::Graph>(std::move(graph));
  needs_tape_ = calls_host(graph_->body) || builds_on_output(*graph_, output_count());
  std::vector<bool> hidden(graph_->types.size());
  for (const ir::Node& node : graph_->body.nodes) {
    if (!node.regions.empty() || !ops::operator_of(node).untracked) continue;
    for (const ir::Value result : node.results) hidden[static_cast<size_t>(result)] = true;
  }
  for (size_t i = output_count(); i < graph_->body.results.size(); ++i) {
    hidden_writes_.push_back(hidden[static_cast<size_t>(graph_->body.results[i])]);
  }
}

Function::~Function() = default;

void Function::check_arguments(const TensorList& arguments, size_t omitted) const {
  const std::vector<ir::Value>& values = graph_->body.arguments;
  check(arguments.size() + omitted == values.size(), "the graph takes {} tensors, but got {}.", values.size() - omitted,
        arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const TensorMeta& wanted = graph_->type(values[i]);
    const TensorMeta& given = arguments[i].meta();
    if (given.dtype == wanted.dtype && given.weak == wanted.weak && may_equal(given.shape, wanted.shape)) continue;
    fail(ErrorKind::invalid_argument, "the input {} must be {}, but is {}.",
         i < names_.size() ? "'" + names_[i] + "'" : std::to_string(i), wanted, given);
  }
}

bool Function::accepts_aliasing(const TensorList& arguments) const {
  if (written_.empty()) return true;
  SmallVector<const Storage*, 32> storages;
  for (const Tensor& argument : arguments) storages.push_back(argument.storage().get());
  std::sort(storages.begin(), storages.end());
  return std::all_of(written_.begin(), written_.end(), [&](int position) {
    const auto [first, last] = std::equal_range(storages.begin(), storages.end(), arguments[position].storage().get());
    return last - first == 1;
  });
}

const Executable& Function::inference(bool on_gpu) const {
  return made_once(inference_[on_gpu ? 1 : 0], [&] {
    return std::make_unique<Executable>(*graph_, weights_, on_gpu ? DeviceType::gpu : DeviceType::cpu);
  });
}

TensorList Function::compute(const TensorList& arguments, const Context& context) const {
  const bool on_gpu = is_gpu(ops::device_for(arguments));
  if (needs_gradients(arguments)) {
    std::vector<bool> wanted(arguments.size());
    std::transform(arguments.begin(), arguments.end(), wanted.begin(), ops::requires_grad);
    std::shared_ptr<GradientProgram>& slot = (BriefLock(), training_[on_gpu][wanted]);
    GradientProgram& program = made_once(slot, [&] {
      return std::make_shared<GradientProgram>(on_gpu ? laid_out_for_gpu(graph_) : graph_, wanted,
                                               on_gpu ? DeviceType::gpu : DeviceType::cpu);
    });
    return program.call(arguments, written_, context);
  }
  TensorList results = inference(on_gpu).run(arguments, context);
  for (Tensor& result : results) result = unshared_with_strides(std::move(result));
  return results;
}

TensorList Function::replay(TensorList arguments) const {
  // The gradient reads the values from before the writes.
  for (const int position : written_) {
    if (arguments[position].has_data()) arguments[position] = ops::assign(arguments[position]);
  }
  const DeviceScope beside_arguments(ops::device_for(arguments));
  TensorList results = autograd::replay(*graph_, arguments);
  // In the graph, a result may be the very value that another is, or an argument.
  // One that is not stays itself, so that the caller finds it on the tape between the others.
  for (Tensor& result : results) {
    const auto shares = [&](const Tensor& other) { return &other != &result && result.shares_storage(other); };
    const bool is_own = result.has_data() && ops::requires_grad(result) && !ops::is_leaf(result) &&
                        std::none_of(arguments.begin(), arguments.end(), shares) &&
                        std::none_of(results.begin(), &result, shares);
    if (!is_own && !result.is_weak() && !result.is_list()) result = ops::assign_with_strides(result);
  }
  return results;
}

void Function::write_back(const TensorList& arguments, TensorList& results) const {
  std::optional<ShortCopies> together;
  // A loaded model may be given one tensor twice, and then the order of the writes matters.
  if (gpu_in_use() && std::ssize(written_) >= ShortCopies::kLeastJoined && ops::calls_are_plain() &&
      accepts_aliasing(arguments)) {
    together.emplace();
  }
  for (size_t i = 0; i < written_.size(); ++i) {
    const Tensor& target = arguments[written_[i]];
    const Tensor& value = results[output_count() + i];
    if (together && hidden_writes_[i] && is_plain_write(target, value) && together->add(value, target)) {
      target.storage()->note_write(false);
      continue;
    }
    if (hidden_writes_[i] && (!ops::requires_grad(value) || (ops::requires_grad(target) && ops::is_leaf(target)))) {
      ops::set_value_(target, value);
      continue;
    }
    // A leaf that needs gradients can only have been written with gradients off.
    const Tensor& root = ops::root_of(target);
    const ops::GradMode mode(ops::grad_enabled() && !(ops::requires_grad(root) && ops::is_leaf(root)));
    ops::assign_(target, value);
  }
  if (together) together->run();
  results.resize(output_count());
}

TensorList Function::call(const TensorList& given, const Context& context) const {
  check_arguments(given);
  TensorList arguments;
  arguments.reserve(given.size());
  for (const Tensor& argument : given) arguments.push_back(ops::current(argument));
  const bool replays = Tracer::active() != nullptr || (needs_tape_ && needs_gradients(arguments));
  TensorList results = replays ? replay(arguments) : compute(arguments, context);
  write_back(arguments, results);
  return results;
}

}  // namespace sampan::runtime
