#include "runtime/gpu/stretch.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "kernels/short_copies.h"
#include "kernels/transfer.h"
#include "ops/on_gpu.h"
#include "runtime/run_node.h"
#include "sampan/core/gpu.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/node_call.h"

namespace sampan::runtime {
namespace {

using Kind = PlacedNode::Kind;

// An input that has been calm for so long is built in after all.
constexpr int kCalmToBuildIn = 4;
// Recording costs about as much as ten plain runs. After the first few it must be earned.
constexpr int64_t kFreeRecordings = 8;
constexpr int64_t kRunsPerRecording = 64;
// A card copies about this much in the time that replaying saves on one kernel.
constexpr int64_t kCopiedBytesPerKernel = int64_t{2} << 20;
constexpr size_t kHostAlignment = 16;

thread_local int64_t thread_replays = 0;

// A handle with a count of its own, so that the tensor counts as its holder's alone, and the owner can tell when it is
// back.
std::shared_ptr<Storage> lend(const std::shared_ptr<Storage>& owned) {
  return {owned.get(), [held = owned](Storage*) mutable { held.reset(); }};
}

std::shared_ptr<Storage> copy_of(const Storage& storage) {
  auto copy = std::make_shared<Storage>(storage.bytes(), storage.device());
  gpu::copy_bytes(copy->data(), copy->device(), storage.data(), storage.device(), storage.bytes());
  return copy;
}

std::vector<ops::Argument> arguments_in(const ir::Node& node, Frame& frame) {
  return ops::arguments_of(
      node, [&](ir::Value value) -> const Tensor& { return frame[value]; },
      [](const Tensor& size) { return Dim(size.as_int()); });
}

}  // namespace

int64_t replays_of_thread() { return thread_replays; }

void PlacedNode::run(Frame& frame, const Context& context) const {
  TensorList results = kind == Kind::known ? known : run_node(*node, frame, context);
  for (size_t i = 0; i < results.size(); ++i) frame[node->results[i]] = std::move(results[i]);
}

void PlacedNode::release(Frame& frame) const {
  for (const ir::Value value : dying) frame[value] = {};
}

struct Stretch::Recorded {
  static constexpr size_t kNone = SIZE_MAX;

  struct Buffer {
    std::shared_ptr<Storage> storage;
    size_t output;    // the first that lies in it
    bool is_private;  // a constant or a staged input lies in it too, so it is never lent
  };
  struct Result {
    TensorMeta meta;
    Layout layout;  // in an input, the offset counts from that input's first element, in bytes
    size_t buffer = kNone;
    size_t input = kNone;
  };

  std::unique_ptr<gpu::Recording> work;
  std::vector<Tensor> staged;  // by input; undefined for one that is built in
  bool joins_short_inputs = false;
  Tensor from_host;  // all the staged inputs from the host, which go up in one copy
  std::string uploaded;
  std::vector<Buffer> buffers;
  std::vector<Result> results;  // by output
};

Stretch::Stretch(std::span<PlacedNode> nodes) : nodes_(nodes) {
  std::unordered_set<ir::Value> seen;
  for (const PlacedNode& placed : nodes) {
    if (placed.kind == Kind::card) {
      ++card_nodes_;
      ir::for_each_use(*placed.node, [&](ir::Value use) {
        if (seen.insert(use).second) inputs_.push_back({use});
      });
      seen.insert(placed.node->results.begin(), placed.node->results.end());
    }
    for (const ir::Value value : placed.dying) seen.erase(value);
  }
  for (const PlacedNode& placed : nodes) {
    for (const ir::Value result : placed.node->results) {
      if (placed.kind == Kind::card && seen.contains(result)) outputs_.push_back({result});
    }
  }
}

Stretch::~Stretch() { drop_recording(); }

void Stretch::drop_recording() {
  if (const std::shared_ptr<Recorded> recorded = recorded_.lock()) gpu::forget(recorded.get());
}

bool Stretch::run(Frame& frame, const Context& context) {
  for (const PlacedNode& placed : nodes_) {
    if (placed.kind != Kind::card) placed.run(frame, context);
  }
  observe(frame);
  std::shared_ptr<Recorded> recorded = recorded_.lock();
  // After memory has run out or a setting has changed, the kernels choose again in a plain run.
  const bool was_dropped = was_replayed_ && !recorded;
  if (recorded && !still_holds(*recorded)) gpu::forget(std::exchange(recorded, {}).get());
  bool found_barrier = false;
  if (!recorded && !was_dropped && is_worth_recording(frame))
    recorded_ = recorded = record(frame, context, found_barrier);

  was_replayed_ = recorded != nullptr;
  if (recorded) replay(*recorded, frame, context.device);
  for (const PlacedNode& placed : nodes_) {
    if (!recorded && (placed.kind == Kind::card || placed.kind == Kind::barrier)) placed.run(frame, context);
    placed.release(frame);
  }
  for (Output& output : outputs_) output.last = frame[output.value].storage();
  return !found_barrier;
}

// What a kernel would have to upload cannot be built in.
void Stretch::find_host_operands(Frame& frame) {
  std::unordered_map<ir::Value, Input*> on_host;
  for (Input& input : inputs_) {
    if (!is_gpu(frame[input.value].device())) on_host.emplace(input.value, &input);
  }
  for (const PlacedNode& placed : nodes_) {
    for (size_t i = 0; placed.kind == Kind::card && i < placed.node->operands.size(); ++i) {
      ir::for_each_use({nullptr, {placed.node->operands[i]}}, [&](ir::Value use) {
        const auto found = on_host.find(use);
        if (found == on_host.end() || ops::stays_on_host(ops::operator_of(*placed.node), i, frame[use])) return;
        found->second->may_be_built_in = false;
      });
    }
  }
}

void Stretch::observe(Frame& frame) {
  if (runs_++ == 0) find_host_operands(frame);
  for (Input& input : inputs_) {
    const Tensor& tensor = frame[input.value];
    if (is_gpu(tensor.device())) {
      input.history.note(tensor.bytes() != input.address || tensor.strides() != input.strides);
      input.address = tensor.bytes();
      input.strides = tensor.strides();
    } else {
      const Tensor dense = contiguous_on(tensor, tensor.dtype(), {});
      const std::string_view bytes(reinterpret_cast<const char*>(dense.bytes()), dense.nbytes());
      input.history.note(bytes != input.bytes);
      input.bytes = bytes;
    }
  }
  for (Output& output : outputs_) output.history.note(!output.last.expired());
}

bool Stretch::still_holds(const Recorded& recorded) {
  bool holds = true;
  const auto surprise = [&](History& history) {
    ++history.surprises;
    holds = false;
  };
  for (size_t i = 0; i < inputs_.size(); ++i) {
    History& history = inputs_[i].history;
    if (!recorded.staged[i].defined()) {
      if (history.calm == 0) surprise(history);
    } else if (inputs_[i].may_be_built_in && history.is_reliable(kCalmToBuildIn) && recordings_ < kFreeRecordings) {
      // A short one is not worth a recording if it shares a launch, or is likely to move again.
      holds =
          holds && ShortCopies::is_short(recorded.staged[i]) && (recorded.joins_short_inputs || history.surprises >= 2);
    }
  }
  for (const Recorded::Buffer& buffer : recorded.buffers) {
    if (!buffer.is_private && buffer.storage.use_count() > 1) surprise(outputs_[buffer.output].history);
  }
  return holds;
}

bool Stretch::is_worth_recording(Frame& frame) const {
  if (runs_ < 2 || recordings_ >= kFreeRecordings + runs_ / kRunsPerRecording) return false;
  int64_t copied_bytes = 0;
  for (const Input& input : inputs_) copied_bytes += input.history.is_reliable() ? 0 : frame[input.value].nbytes();
  return card_nodes_ > 1 && copied_bytes <= card_nodes_ * kCopiedBytesPerKernel;
}

void Stretch::stage_inputs(Recorded& recorded, Frame& frame, Device device) const {
  const auto is_staged = [](const Input& input) { return !input.may_be_built_in || !input.history.is_reliable(); };
  const auto room = [](const Input& input) { return (input.bytes.size() / kHostAlignment + 1) * kHostAlignment; };
  size_t host_bytes = 0;
  for (const Input& input : inputs_) {
    if (is_staged(input) && !is_gpu(frame[input.value].device())) host_bytes += room(input);
  }
  recorded.from_host = Tensor::empty({static_cast<int64_t>(host_bytes)}, DType::uint8, device);
  recorded.joins_short_inputs = ShortCopies::kLeastJoined <= std::ranges::count_if(inputs_, [&](const Input& input) {
                                  return is_staged(input) && ShortCopies::is_short(frame[input.value]);
                                });
  size_t offset = 0;
  for (const Input& input : inputs_) {
    const Tensor& given = frame[input.value];
    Tensor& staged = recorded.staged.emplace_back();
    if (!is_staged(input)) continue;
    if (is_gpu(given.device())) {
      staged = Tensor::empty(given.meta(), device);
    } else {
      const Layout layout{contiguous_strides(given.shape()), static_cast<int64_t>(offset) / item_size(given.dtype())};
      staged = Tensor::from_storage(given.meta(), recorded.from_host.storage(), layout);
      offset += room(input);
    }
  }
}

// If it throws, `current` is the node that did.
void Stretch::queue_nodes(Frame& frame, const Context& context, const Replacements& replacements,
                          PlacedNode*& current) const {
  for (PlacedNode& placed : nodes_) {
    if (placed.kind == Kind::card) {
      current = &placed;
      const ops::Operator& op = ops::operator_of(*placed.node);
      std::vector<ops::Argument> arguments = arguments_in(*placed.node, frame);
      for (ops::Argument& argument : arguments) {
        for (Tensor& tensor : ops::tensors_in(argument)) {
          if (const auto found = replacements.find(&tensor.impl()); found != replacements.end()) tensor = found->second;
        }
      }
      TensorList results = ops::evaluate(op, context, arguments, ops::infer_outputs(op, arguments));
      for (size_t i = 0; i < results.size(); ++i) frame[placed.node->results[i]] = std::move(results[i]);
    }
    placed.release(frame);
  }
  current = nullptr;
}

std::shared_ptr<Stretch::Recorded> Stretch::record(Frame& frame, const Context& context, bool& found_barrier) {
  ++recordings_;
  auto recorded = std::make_shared<Recorded>();
  stage_inputs(*recorded, frame, context.device);
  // Held, or the recording could take an input's memory for itself.
  std::vector<Tensor> given;
  Replacements replacements;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    given.push_back(frame[inputs_[i].value]);
    if (recorded->staged[i].defined()) replacements.emplace(&given.back().impl(), recorded->staged[i]);
  }

  PlacedNode* current = nullptr;
  recorded->work = gpu::capture(context.device.index, [&] {
    try {
      queue_nodes(frame, context, replacements, current);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::out_of_memory) current = nullptr;  // that is no fault of the node's
      throw;
    }
  });
  for (size_t i = 0; i < inputs_.size(); ++i) frame[inputs_[i].value] = std::move(given[i]);

  if (!recorded->work) {
    found_barrier = current != nullptr;
    if (found_barrier) current->kind = Kind::barrier;
    recordings_ += kFreeRecordings;  // whatever else has stopped it is unlikely to pass soon
    for (const Output& output : outputs_) frame[output.value] = {};
    return nullptr;
  }
  keep_outputs(*recorded, frame);
  gpu::keep_while_memory_lasts(recorded);
  return recorded;
}

void Stretch::keep_outputs(Recorded& recorded, Frame& frame) const {
  std::unordered_map<const Storage*, size_t> inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!recorded.staged[i].defined()) inputs.emplace(frame[inputs_[i].value].storage().get(), i);
  }
  std::unordered_map<const Storage*, size_t> buffers;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Tensor tensor = std::exchange(frame[outputs_[i].value], {});
    Recorded::Result result{tensor.meta(), tensor.layout()};
    if (const auto input = inputs.find(tensor.storage().get()); input != inputs.end()) {
      result.input = input->second;
      result.layout.offset = tensor.bytes() - inputs_[result.input].address;
    } else {
      const auto [buffer, is_new] = buffers.try_emplace(tensor.storage().get(), recorded.buffers.size());
      if (is_new) recorded.buffers.push_back({tensor.storage(), i});
      result.buffer = buffer->second;
    }
    recorded.results.push_back(std::move(result));
  }
  for (Recorded::Buffer& buffer : recorded.buffers) buffer.is_private = buffer.storage.use_count() > 1;
}

void Stretch::replay(Recorded& recorded, Frame& frame, Device device) const {
  const gpu::Stream& stream = gpu::current_stream(device.index);
  std::string from_host(recorded.from_host.numel(), '\0');
  ShortCopies short_inputs;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Tensor& given = frame[inputs_[i].value];
    const Tensor& staged = recorded.staged[i];
    if (!is_gpu(given.device())) {
      const std::string& bytes = inputs_[i].bytes;
      if (staged.defined()) from_host.replace(staged.bytes() - recorded.from_host.bytes(), bytes.size(), bytes);
    } else if (staged.defined()) {
      if (!short_inputs.add(given, staged)) copy_anywhere(given, staged);
    } else {
      gpu::note_use(given.bytes(), stream);
    }
  }
  short_inputs.run();
  if (from_host != recorded.uploaded) {
    gpu::copy_bytes(recorded.from_host.bytes(), device, from_host.data(), {}, from_host.size());
    recorded.uploaded = std::move(from_host);
  }
  for (const Recorded::Buffer& buffer : recorded.buffers) gpu::wait_for_other_uses(buffer.storage->data(), stream);

  recorded.work->replay();
  ++thread_replays;

  std::vector<std::shared_ptr<Storage>> storages;
  for (const auto& [storage, output, is_private] : recorded.buffers) {
    storage->note_write(false);
    storages.push_back(!is_private && outputs_[output].history.is_reliable() ? lend(storage) : copy_of(*storage));
  }
  for (size_t i = 0; i < outputs_.size(); ++i) {
    auto [meta, layout, buffer, input] = recorded.results[i];
    const std::shared_ptr<Storage>& storage =
        input == Recorded::kNone ? storages[buffer] : frame[inputs_[input].value].storage();
    if (input != Recorded::kNone) {
      layout.offset = (inputs_[input].address + layout.offset - storage->data()) / item_size(meta.dtype);
    }
    frame[outputs_[i].value] = Tensor::from_storage(std::move(meta), storage, std::move(layout));
  }
}

}  // namespace sampan::runtime
