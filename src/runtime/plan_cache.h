#pragma once

#include <memory>
#include <vector>

#include "runtime/plan.h"

namespace sampan::runtime {

// The plans of one segment. Shapes get a plan of their own only when they come back; those that are seen for the first
// time take turns with one plan, since resizing that costs a fraction of making another.
class PlanCache {
 public:
  Plan& plan_for(const Segment& segment, Frame& frame);

 private:
  using Plans = std::vector<std::unique_ptr<Plan>>;

  Plans::iterator add(const Segment& segment, Frame& frame);

  Plans plans_;  // the one used last comes first
  const Plan* shared_ = nullptr;
  SmallVector<uint64_t, 8> visitors_;  // hashes of the last shapes that `shared_` has had
};

}  // namespace sampan::runtime
