#include "runtime/prepared_weights.h"

#include "core/brief_lock.h"
#include "kernels/cpu/isa.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"

namespace sampan::runtime {

struct PreparedWeights::Entry {
  struct Source {
    std::shared_ptr<Storage> storage;
    uint64_t write_count;
    Layout layout;
  };

  cpu::Isa isa = cpu::active_isa();
  std::vector<Source> sources;
  TensorList values;
};

PreparedWeights::PreparedWeights(ir::Graph preparation, std::vector<size_t> positions)
    : preparation_(std::move(preparation)), positions_(std::move(positions)) {}

bool PreparedWeights::is_current(const Entry& entry, const TensorList& arguments) const {
  for (size_t i = 0; i < positions_.size(); ++i) {
    const auto& [storage, write_count, layout] = entry.sources[i];
    const Tensor& weight = arguments[positions_[i]];
    if (weight.storage() != storage || storage->write_count() != write_count || storage->is_foreign() ||
        weight.layout().offset != layout.offset || weight.strides() != layout.strides) {
      return false;
    }
  }
  return entry.isa == cpu::active_isa();
}

TensorList PreparedWeights::extend(const TensorList& arguments, const Context& context) const {
  const auto swap_in = [&](std::shared_ptr<const Entry> next) {
    const BriefLock lock;
    entry_.swap(next);
    return next;  // so that it is freed outside the lock
  };
  std::shared_ptr<const Entry> entry = (BriefLock(), entry_);
  if (!entry || !is_current(*entry, arguments)) {
    entry.reset();
    swap_in(nullptr);
    const auto fresh = std::make_shared<Entry>();
    TensorList weights;
    for (const size_t position : positions_) {
      const Tensor& weight = arguments[position];
      fresh->sources.push_back({weight.storage(), weight.storage()->write_count(), weight.layout()});
      weights.push_back(weight);
    }
    fresh->values = preparation_.run(weights, context);
    // A later run may be on another stream.
    if (is_gpu(context.device)) gpu::current_stream(context.device.index).synchronize();
    swap_in(entry = fresh);
  }
  TensorList extended = arguments;
  extended.append(entry->values.begin(), entry->values.end());
  return extended;
}

}  // namespace sampan::runtime
