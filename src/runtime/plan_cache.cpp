#include "runtime/plan_cache.h"

#include <algorithm>

namespace sampan::runtime {
namespace {

constexpr size_t kMostPlans = 8;

// A collision costs only time.
uint64_t hash_of_shapes(const Segment& segment, Frame& frame) {
  uint64_t hash = 0;
  const auto add = [&](int64_t number) { hash = (hash + static_cast<uint64_t>(number)) * 0x9e3779b97f4a7c15U + 1; };
  for (size_t i = 0; i < segment.inputs.size(); ++i) {
    const Tensor& input = frame[segment.inputs[i]];
    for (const Dim size : input.shape()) add(size.value());
    for (const int64_t stride : input.strides()) add(stride);
    for (int64_t byte = 0; segment.keyed[i] && byte < input.nbytes(); ++byte)
      add(static_cast<int>(input.bytes()[byte]));
  }
  return hash;
}

}  // namespace

Plan& PlanCache::plan_for(const Segment& segment, Frame& frame) {
  auto found = std::ranges::find_if(plans_, [&](const auto& plan) { return plan->fits(frame); });
  if (found == plans_.end()) found = add(segment, frame);
  std::rotate(plans_.begin(), found, found + 1);
  return *plans_.front();
}

PlanCache::Plans::iterator PlanCache::add(const Segment& segment, Frame& frame) {
  const uint64_t hash = hash_of_shapes(segment, frame);
  const bool is_new = segment.resizes && std::ranges::count(visitors_, hash) == 0;
  if (is_new) {
    if (visitors_.size() == kMostPlans) visitors_.erase(visitors_.begin());
    visitors_.push_back(hash);
    const auto shared = std::ranges::find(plans_, shared_, &std::unique_ptr<Plan>::get);
    if (shared != plans_.end()) {
      if ((*shared)->resize(frame)) return shared;
      plans_.erase(shared);
    }
    shared_ = nullptr;
  }
  if (plans_.size() == kMostPlans) {
    if (plans_.back().get() == shared_) shared_ = nullptr;
    plans_.pop_back();
  }
  plans_.push_back(std::make_unique<Plan>(segment, frame));
  if (is_new) shared_ = plans_.back().get();
  return plans_.end() - 1;
}

}  // namespace sampan::runtime
