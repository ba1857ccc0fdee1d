#include "runtime/plan.h"

#include <algorithm>
#include <cstring>

#include "ops/kernel_watch.h"
#include "sampan/ops/execution.h"

namespace sampan::runtime {
namespace {

// Bytes written, from which a run is worth letting other threads in.
constexpr size_t kLongPlanBytes = size_t{1} << 17;

}  // namespace

Tensor tensor_at(const Tensor& model, std::shared_ptr<Storage> storage, const std::byte* data) {
  const int64_t offset = (data - storage->data()) / item_size(model.dtype());
  return Tensor::from_storage(model.meta(), std::move(storage), {model.strides(), offset});
}

void Plan::lay_out() {
  size_t written = 0;
  bool has_room = arena_bytes_ > 0;  // in the places of earlier shapes
  for (const auto& [storage, range] : placed_) {
    written += std::min(storage->bytes(), kLongPlanBytes);
    has_room = has_room && storage->bytes() <= range.bytes;
  }
  for (const std::shared_ptr<Storage>& storage : escaping_) written += std::min(storage->bytes(), kLongPlanBytes);
  is_long_ = written >= kLongPlanBytes;
  bound_arena_ = nullptr;
  if (has_room) return;

  std::vector<LiveRange*> ranges;
  ranges.reserve(placed_.size());
  for (auto& [storage, range] : placed_) {
    range.bytes = storage->bytes();
    ranges.push_back(&range);
  }
  arena_bytes_ = lay_out_arena(ranges);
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
    for (const Placed& placed : placed_) placed.storage->rebind(arena + placed.range.offset);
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
    const std::shared_ptr<Storage>* storage = &constant;
    if (source == Output::Source::fresh) storage = &fresh[number];
    if (source == Output::Source::input) storage = &frame[segment_.inputs[number]].storage();
    frame[segment_.outputs[i]] = tensor_at(tensor, *storage, tensor.bytes());
  }
}

}  // namespace sampan::runtime
