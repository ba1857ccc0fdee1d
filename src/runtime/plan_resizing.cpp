// Takes a plan to other input shapes by working its tensors out again in place. One that changes gets the plan's new
// generation, and only what reads such a tensor is looked at.

#include <algorithm>
#include <cstring>
#include <memory>

#include "runtime/plan.h"
#include "sampan/ops/execution.h"

namespace sampan::runtime {
namespace {

void set_layout(const Tensor& tensor, const Shape& shape, Layout layout, uint64_t generation) {
  TensorImpl& impl = tensor.impl();
  impl.generation = generation;
  impl.meta.shape = shape;
  impl.numel = validate_meta(impl.meta);
  impl.contiguous = is_contiguous(shape, layout.strides);
  impl.layout = std::move(layout);
}

// For a tensor that has its borrowed storage to itself. Views of it keep sharing that.
void resize_borrowing(const Tensor& tensor, const Shape& shape, IntList strides, uint64_t generation) {
  set_layout(tensor, shape, {std::move(strides)}, generation);
  Storage* const storage = tensor.storage().get();
  std::destroy_at(storage);
  std::construct_at(storage, nullptr, static_cast<size_t>(tensor.nbytes()), Device{}, nullptr);
}

// Results of earlier runs may still hold the old storage, so it is replaced and not written to.
void replace_known(const Tensor& known, const Tensor& by, uint64_t generation) {
  if (known.meta() == by.meta() && std::memcmp(known.bytes(), by.bytes(), by.nbytes()) == 0) return;
  known.impl() = by.impl();
  known.impl().generation = generation;
}

bool are_contiguous(const ops::Argument& argument) {
  return std::ranges::all_of(ops::tensors_in(argument), &Tensor::is_contiguous);
}

}  // namespace

bool Plan::derive_again(Derivation& derivation) {
  Step& step = (derivation.kind == Derivation::Kind::step ? steps_ : worked_out_)[derivation.number];
  if (step.index.defined()) return false;
  const auto has_changed = [&](const Tensor& tensor) { return tensor.impl().generation == generation_; };
  bool is_stale = derivation.uncopied.defined() && has_changed(derivation.uncopied);
  for (const auto& [size, number] : derivation.sizes) {
    *size = number.as_int();
    is_stale = is_stale || has_changed(number);
  }
  const auto reads_change = [&](const ops::Argument& it) {
    return std::ranges::any_of(ops::tensors_in(it), has_changed);
  };
  if (!is_stale && std::ranges::none_of(step.arguments, reads_change)) return true;

  const ops::Operator& op = *step.op;
  MetaList metas;
  op.infer(step.arguments.data(), metas);
  if (!std::ranges::equal(metas, step.outputs, {}, &TensorMeta::dtype, &Tensor::dtype)) return false;

  if (derivation.kind == Derivation::Kind::step) {
    if (!op.strided && !std::ranges::all_of(step.arguments, are_contiguous)) return false;
    for (size_t i = 0; i < metas.size(); ++i) {
      if (metas[i].shape == step.outputs[i].shape()) continue;
      validate_meta(metas[i]);
      resize_borrowing(step.outputs[i], metas[i].shape, contiguous_strides(metas[i].shape), generation_);
    }
  } else if (derivation.kind == Derivation::Kind::view) {
    const Shape& shape = metas.front().shape;
    if (derivation.uncopied.defined()) {
      std::vector<ops::Argument> direct = step.arguments;
      direct.front() = derivation.uncopied;
      if (op.view(direct.data(), shape)) return false;
    }
    std::optional<Layout> layout = op.view(step.arguments.data(), shape);
    if (!layout) return false;
    set_layout(step.outputs.front(), shape, std::move(*layout), generation_);
    step.outputs.front().impl().storage = ops::as<Tensor>(step.arguments.front()).storage();
  } else {
    if (!are_foldable(metas)) return false;
    for (size_t i = 0; i < metas.size(); ++i) metas[i].weak = step.outputs[i].is_weak();
    const TensorList results = ops::evaluate(op, {}, step.arguments, std::move(metas));
    for (size_t i = 0; i < results.size(); ++i) replace_known(step.outputs[i], results[i], generation_);
  }
  return true;
}

bool Plan::resize(Frame& frame) {
  bound_.reset();
  has_run_ = false;
  ++generation_;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Tensor& given = frame[segment_.inputs[i]];
    if (given.dtype() != inputs_[i].dtype() || given.is_weak() != inputs_[i].is_weak() || given.is_list()) return false;
    if (segment_.keyed[i]) {
      replace_known(inputs_[i], copy_of_number(given), generation_);
    } else if (!is_laid_out_alike(given, inputs_[i])) {
      resize_borrowing(inputs_[i], given.shape(), given.strides(), generation_);
    }
  }
  try {
    if (!std::ranges::all_of(derivations_, [&](Derivation& it) { return derive_again(it); })) return false;
    lay_out();
  } catch (const Error&) {
    return false;  // a new plan raises it again, and says where
  }
  for (Output& output : outputs_) {
    if (output.source == Output::Source::constant) output.constant = output.tensor.storage();
  }
  return true;
}

}  // namespace sampan::runtime
