#include "runtime/plan.h"

#include <algorithm>
#include <cstring>
#include <memory_resource>
#include <unordered_map>

#include "ops/kernel_watch.h"
#include "runtime/arena_layout.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/registry.h"

namespace sampan::runtime {
namespace {

// A result this small is computed while planning, if its operands are known by then.
constexpr int64_t kLargestFolded = 64;
// Bytes written, from which a run is worth letting other threads in.
constexpr size_t kLongPlanBytes = size_t{1} << 17;

Tensor borrowing(const TensorMeta& meta, IntList strides, Device device) {
  const auto bytes = static_cast<size_t>(validate_meta(meta) * item_size(meta.dtype));
  return Tensor::from_storage(meta, std::make_shared<Storage>(nullptr, bytes, device, nullptr), {std::move(strides)});
}

}  // namespace

Tensor tensor_at(const Tensor& model, std::shared_ptr<Storage> storage, const std::byte* data) {
  const int64_t offset = (data - storage->data()) / item_size(model.dtype());
  return Tensor::from_storage(model.meta(), std::move(storage), {model.strides(), offset});
}

class Plan::Builder {
 public:
  explicit Builder(Plan& plan) : plan_(plan) {
    const size_t count = plan.segment_.inputs.size() + plan.segment_.nodes.size();
    tensors_.reserve(count);
    buffers_.reserve(count);
    plan.inputs_.reserve(plan.segment_.inputs.size());
    plan.steps_.reserve(plan.segment_.nodes.size());
  }

  // Most inputs are weights, for which the tensor of an `earlier` plan serves again.
  void add_input(ir::Value value, const Tensor& given, bool keyed, const Tensor* earlier) {
    Tensor& planned = tensors_[value];
    if (keyed) {
      planned = Tensor::empty(given.meta());
      std::memcpy(planned.bytes(), given.bytes(), given.nbytes());
    } else {
      const bool is_unchanged = earlier != nullptr && is_laid_out_alike(given, *earlier);
      planned = is_unchanged ? *earlier : borrowing(given.meta(), given.strides(), given.device());
      buffers_[planned.storage().get()].input = plan_.inputs_.size();
    }
    plan_.inputs_.push_back(planned);
  }

  void add_node(const ir::Node& node) {
    const ops::Operator& op = ops::operator_of(node);
    const auto tensor_of = [&](ir::Value value) -> const Tensor& { return tensors_.at(value); };
    if (takes_any_index(node)) {
      const Tensor& index = tensor_of(std::get<ir::Value>(node.operands.back()));
      if (buffers_.contains(index.storage().get())) {
        const auto unknown = [](const Tensor&) { return Dim::unknown(); };
        tensors_[node.results[0]] = add_indexed_step(op, ops::arguments_of(node, tensor_of, unknown), index, node);
        return;
      }
    }
    std::vector<ops::Argument> arguments =
        ops::arguments_of(node, tensor_of, [](const Tensor& size) { return Dim(size.as_int()); });
    const TensorList results = outputs_of(op, std::move(arguments), node);
    for (size_t i = 0; i < results.size(); ++i) tensors_[node.results[i]] = results[i];
  }

  void finish() {
    for (const ir::Value value : plan_.segment_.outputs) plan_.outputs_.push_back(output(tensors_.at(value)));
    std::vector<LiveRange*> ranges;
    size_t written = 0;
    for (const std::shared_ptr<Storage>& storage : written_) {
      Buffer& buffer = buffers_.at(storage.get());
      written += std::min(storage->bytes(), kLongPlanBytes);
      if (buffer.escaping == kNone) ranges.push_back(&buffer.range);
    }
    plan_.arena_bytes_ = lay_out_arena(ranges);
    plan_.is_long_ = written >= kLongPlanBytes;
    for (const std::shared_ptr<Storage>& storage : written_) {
      const Buffer& buffer = buffers_.at(storage.get());
      if (buffer.escaping == kNone) plan_.placed_.push_back({storage, buffer.range.offset});
    }
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  // Memory that is not there yet. A tensor whose storage is no buffer is known while planning.
  struct Buffer {
    LiveRange range;
    size_t input = kNone;
    size_t escaping = kNone;
    std::shared_ptr<Storage> within;  // for a view that moves: the storage that it moves in, which is no such view
  };

  const std::shared_ptr<Storage>& holder_of(const Tensor& tensor) const {
    const auto found = buffers_.find(tensor.storage().get());
    return found != buffers_.end() && found->second.within ? found->second.within : tensor.storage();
  }

  // By the step that is added next.
  void note_read(const Tensor& tensor) {
    auto buffer = buffers_.find(tensor.storage().get());
    if (buffer != buffers_.end() && buffer->second.within) buffer = buffers_.find(buffer->second.within.get());
    if (buffer != buffers_.end()) buffer->second.range.last = plan_.steps_.size();
  }

  bool is_known(const ops::Argument& argument) const {
    const std::span<const Tensor> tensors = ops::tensors_in(argument);
    return std::none_of(tensors.begin(), tensors.end(),
                        [&](const Tensor& tensor) { return buffers_.contains(tensor.storage().get()); });
  }

  TensorList outputs_of(const ops::Operator& op, std::vector<ops::Argument> arguments, const ir::Node& node) {
    if (op.name == "constant") return {ops::as<Tensor>(arguments[0])};
    MetaList metas = ops::infer_outputs(op, arguments);
    if (op.view != nullptr) return {view(op, arguments, metas.front(), node)};
    const bool is_small = std::all_of(metas.begin(), metas.end(),
                                      [](const TensorMeta& meta) { return validate_meta(meta) <= kLargestFolded; });
    const auto has_operands = [&] {
      return std::all_of(arguments.begin(), arguments.end(),
                         [&](const ops::Argument& argument) { return is_known(argument); });
    };
    if (op.name == "dim_size" || (is_small && !op.has_effects && has_operands())) {
      return ops::evaluate(op, {}, arguments, std::move(metas));
    }
    for (ops::Argument& argument : arguments) {
      for (Tensor& tensor : ops::tensors_in(argument)) {
        if (!op.strided && !tensor.is_contiguous()) tensor = copy(tensor, node);
      }
    }
    return add_step(op, std::move(arguments), metas, node);
  }

  Tensor view(const ops::Operator& op, std::vector<ops::Argument>& arguments, const TensorMeta& meta,
              const ir::Node& node) {
    std::optional<Layout> layout = op.view(arguments.data(), meta.shape);
    if (!layout) {
      arguments[0] = copy(ops::as<Tensor>(arguments[0]), node);
      layout = op.view(arguments.data(), meta.shape);
    }
    return Tensor::from_storage(meta, ops::as<Tensor>(arguments[0]).storage(), layout.value());
  }

  Tensor copy(const Tensor& tensor, const ir::Node& node) {
    static const ops::Operator* const assign = ops::find_operator("assign");
    return add_step(*assign, {tensor}, {tensor.meta()}, node).front();
  }

  TensorList add_step(const ops::Operator& op, std::vector<ops::Argument> arguments, const MetaList& metas,
                      const ir::Node& node) {
    const size_t step = plan_.steps_.size();
    for (const ops::Argument& argument : arguments) {
      for (const Tensor& tensor : ops::tensors_in(argument)) note_read(tensor);
    }
    TensorList outputs;
    for (const TensorMeta& meta : metas) {
      validate_meta(meta);
      outputs.push_back(borrowing(meta, contiguous_strides(meta.shape), Device{}));
      written_.push_back(outputs.back().storage());
      buffers_[written_.back().get()].range = {written_.back()->bytes(), step, step};
    }
    plan_.steps_.push_back({&op, std::move(arguments), outputs, &node});
    return outputs;
  }

  Tensor add_indexed_step(const ops::Operator& op, std::vector<ops::Argument> arguments, const Tensor& index,
                          const ir::Node& node) {
    const MetaList metas = ops::infer_outputs(op, arguments);
    note_read(index);
    if (op.view == nullptr) {
      add_step(op, std::move(arguments), metas, node);
    } else {
      arguments.back() = Dim(0);
      const Tensor& parent = ops::as<Tensor>(arguments[0]);
      const Tensor moving =
          borrowing(metas.front(), op.view(arguments.data(), metas.front().shape).value().strides, parent.device());
      buffers_[moving.storage().get()].within = holder_of(parent);
      plan_.steps_.push_back({&op, std::move(arguments), {moving}, &node});
    }
    plan_.steps_.back().index = index;
    return plan_.steps_.back().outputs.front();
  }

  Output output(const Tensor& tensor) {
    const std::shared_ptr<Storage>& holder = holder_of(tensor);
    const auto found = buffers_.find(holder.get());
    if (found == buffers_.end()) return {tensor, Output::Source::constant, 0, holder};
    Buffer& buffer = found->second;
    if (buffer.input != kNone) return {tensor, Output::Source::input, buffer.input};
    if (buffer.escaping == kNone) {
      buffer.escaping = plan_.escaping_.size();
      plan_.escaping_.push_back(holder);
    }
    return {tensor, Output::Source::fresh, buffer.escaping};
  }

  Plan& plan_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<ir::Value, Tensor> tensors_{&memory_};
  std::pmr::unordered_map<const Storage*, Buffer> buffers_{&memory_};
  std::vector<std::shared_ptr<Storage>> written_;  // in order of their steps
};

Plan::Plan(const Segment& segment, Frame& frame, const Plan* earlier) : segment_(segment) {
  Builder builder(*this);
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    builder.add_input(segment.inputs[i], frame[segment.inputs[i]], segment.keyed[i],
                      earlier != nullptr ? &earlier->inputs_[i] : nullptr);
  }
  for (const ir::Node& node : segment.nodes) {
    try {
      builder.add_node(node);
    } catch (Error& error) {
      error.name_operator(node.op->name);
      ops::note_location(error, node.location);
      throw;
    }
  }
  builder.finish();
}

bool Plan::fits(Frame& frame) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Tensor& planned = inputs_[i];
    const Tensor& given = frame[segment_.inputs[i]];
    if (!is_laid_out_alike(given, planned)) return false;
    if (segment_.keyed[i] && std::memcmp(given.bytes(), planned.bytes(), given.nbytes()) != 0) return false;
  }
  return true;
}

void Plan::bind_memory(Frame& frame, std::byte* arena) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (!segment_.keyed[i]) inputs_[i].storage()->rebind(frame[segment_.inputs[i]].bytes());
  }
  if (std::exchange(bound_arena_, arena) != arena) {
    for (const Placed& placed : placed_) placed.storage->rebind(arena + placed.offset);
  }
}

void Plan::run_steps(const Context& context) {
  if (!std::exchange(has_run_, true) || !segment_.binds || context.device != Device{} || ops::kernels_are_watched()) {
    for (Step& step : steps_) step.run(context);
    return;
  }
  if (!bound_ || !bound_->is_current()) bound_ = bind_steps(steps_);
  bound_->run(context);
}

void Plan::run(Frame& frame, std::byte* arena, const Context& context) {
  bind_memory(frame, arena);
  SmallVector<std::shared_ptr<Storage>, 8> fresh;
  for (const std::shared_ptr<Storage>& storage : escaping_) {
    fresh.push_back(std::make_shared<Storage>(storage->bytes(), storage->device()));
    storage->rebind(fresh.back()->data());
  }

  const ops::LongWork work(is_long_);
  run_steps(context);

  for (size_t i = 0; i < outputs_.size(); ++i) {
    const auto& [tensor, source, number, constant] = outputs_[i];
    Tensor& result = frame[segment_.outputs[i]];
    if (constant == tensor.storage()) {
      result = tensor;
    } else {
      const std::shared_ptr<Storage>& storage = source == Output::Source::fresh ? fresh[number]
                                                : source == Output::Source::input
                                                    ? frame[segment_.inputs[number]].storage()
                                                    : constant;
      result = tensor_at(tensor, storage, tensor.bytes());
    }
  }
}

}  // namespace sampan::runtime
