#pragma once

#include <memory>
#include <vector>

#include "sampan/runtime/executable.h"

namespace sampan::runtime {

// What a graph derives from its weights alone, kept until one of them is written or replaced.
class PreparedWeights {
 public:
  // `positions` are those of the weights among the graph's arguments.
  PreparedWeights(ir::Graph preparation, std::vector<size_t> positions);

  // `arguments`, followed by the prepared values.
  TensorList extend(const TensorList& arguments, const Context& context) const;

 private:
  struct Entry;

  bool is_current(const Entry& entry, const TensorList& arguments) const;

  Executable preparation_;
  std::vector<size_t> positions_;
  mutable std::shared_ptr<const Entry> entry_;  // under a BriefLock
};

}  // namespace sampan::runtime
