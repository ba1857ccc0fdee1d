#pragma once

#include <memory>
#include <vector>

#include "runtime/plan.h"

namespace sampan::runtime {

// Whether the segment is one for `GpuSegment` with the values that it has now.
bool involves_gpu(const Segment& segment, Frame& frame, const Context& context);

// Runs a segment whose tensors are on a GPU. The first runs with each set of shapes go an operator at a time. After
// those, each stretch of nodes that needs nothing back from the card is replayed as one recording.
//
// A recording keeps its memory, so the sets of shapes share an allowance. One more may be of any size, if it is the
// only one or keeps coming. The rest go on an operator at a time, in memory that they share.
class GpuSegment {
 public:
  explicit GpuSegment(const Segment& segment);
  ~GpuSegment();

  void run(Frame& frame, const Context& context);

 private:
  class Variant;

  void find_room(Variant& variant);

  const Segment& segment_;
  std::vector<std::vector<ir::Value>> dying_;       // by node: the segment's own values that nothing later reads
  std::vector<std::unique_ptr<Variant>> variants_;  // the one used last comes first
  int64_t runs_in_a_row_ = 0;                       // of that one
};

}  // namespace sampan::runtime
