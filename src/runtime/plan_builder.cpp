// Works a segment out for one set of input shapes, a node at a time.

#include <algorithm>
#include <cstring>
#include <memory_resource>
#include <unordered_map>

#include "runtime/plan.h"
#include "runtime/run_node.h"
#include "sampan/ops/execution.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/registry.h"

namespace sampan::runtime {
namespace {

constexpr int64_t kLargestFolded = 64;

Tensor borrowing(const TensorMeta& meta, IntList strides, Device device) {
  const auto bytes = static_cast<size_t>(validate_meta(meta) * item_size(meta.dtype));
  return Tensor::from_storage(meta, std::make_shared<Storage>(nullptr, bytes, device, nullptr), {std::move(strides)});
}

}  // namespace

bool Plan::are_foldable(const MetaList& metas) {
  return std::ranges::all_of(metas, [](const TensorMeta& meta) { return validate_meta(meta) <= kLargestFolded; });
}

Tensor Plan::copy_of_number(const Tensor& number) {
  Tensor copy = Tensor::empty(number.meta());
  std::memcpy(copy.bytes(), number.bytes(), number.nbytes());
  return copy;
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

  void add_input(ir::Value value, const Tensor& given, bool keyed) {
    Tensor& planned = tensors_[value];
    planned = keyed ? copy_of_number(given) : borrowing(given.meta(), given.strides(), given.device());
    if (!keyed) buffers_[planned.storage().get()].input = plan_.inputs_.size();
    plan_.inputs_.push_back(planned);
  }

  void add_node(const ir::Node& node) {
    const ops::Operator& op = ops::operator_of(node);
    if (op.name == "constant") {
      tensors_[node.results[0]] = std::get<Tensor>(node.operands[0]);
      return;
    }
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
    note_computed_sizes(node);
    for (size_t i = 0; i < results.size(); ++i) tensors_[node.results[i]] = results[i];
  }

  void finish() {
    for (const ir::Value value : plan_.segment_.outputs) plan_.outputs_.push_back(output(tensors_.at(value)));
    for (const std::shared_ptr<Storage>& storage : written_) {
      const Buffer& buffer = buffers_.at(storage.get());
      if (buffer.escaping == kNone) plan_.placed_.push_back({storage, buffer.range});
    }
    plan_.lay_out();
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
    MetaList metas = ops::infer_outputs(op, arguments);
    if (op.view != nullptr) return {view(op, arguments, metas.front(), node)};
    const auto has_operands = [&] {
      return std::all_of(arguments.begin(), arguments.end(),
                         [&](const ops::Argument& argument) { return is_known(argument); });
    };
    if (op.name == "dim_size" || (are_foldable(metas) && !op.has_effects && has_operands())) {
      TensorList results = ops::evaluate(op, {}, arguments, std::move(metas));
      note_worked_out(Derivation::Kind::folded, {&op, std::move(arguments), results, &node});
      return results;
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
    Tensor uncopied;
    if (!layout) {
      uncopied = ops::as<Tensor>(arguments[0]);
      arguments[0] = copy(uncopied, node);
      layout = op.view(arguments.data(), meta.shape);
    }
    Tensor result = Tensor::from_storage(meta, ops::as<Tensor>(arguments[0]).storage(), layout.value());
    note_worked_out(Derivation::Kind::view, {&op, std::move(arguments), {result}, &node});
    plan_.derivations_.back().uncopied = std::move(uncopied);
    return result;
  }

  void note_worked_out(Derivation::Kind kind, Step step) {
    plan_.derivations_.push_back({kind, plan_.worked_out_.size()});
    plan_.worked_out_.push_back(std::move(step));
  }

  void note_step(Step step) {
    plan_.derivations_.push_back({Derivation::Kind::step, plan_.steps_.size()});
    plan_.steps_.push_back(std::move(step));
  }

  // For the node that was added last.
  void note_computed_sizes(const ir::Node& node) {
    Derivation& last = plan_.derivations_.back();
    Step& step = (last.kind == Derivation::Kind::step ? plan_.steps_ : plan_.worked_out_).back();
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const auto* value = std::get_if<ir::Value>(&node.operands[i]);
      Dim* const size = std::get_if<Dim>(&step.arguments[i]);
      if (value != nullptr && size != nullptr) last.sizes.emplace_back(size, tensors_.at(*value));
      const auto* sizes = std::get_if<std::vector<ir::Size>>(&node.operands[i]);
      for (size_t axis = 0; sizes != nullptr && axis < sizes->size(); ++axis) {
        if (const auto* item = std::get_if<ir::Value>(&(*sizes)[axis])) {
          last.sizes.emplace_back(&std::get<Shape>(step.arguments[i])[axis], tensors_.at(*item));
        }
      }
    }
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
    note_step({&op, std::move(arguments), outputs, &node});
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
      note_step({&op, std::move(arguments), {moving}, &node});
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

Plan::Plan(const Segment& segment, Frame& frame) : segment_(segment) {
  Builder builder(*this);
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    builder.add_input(segment.inputs[i], frame[segment.inputs[i]], segment.keyed[i]);
  }
  for (const ir::Node& node : segment.nodes) {
    try {
      builder.add_node(node);
    } catch (Error& error) {
      note_node(error, node);
      throw;
    }
  }
  builder.finish();
}

}  // namespace sampan::runtime
