#pragma once

#include <memory>
#include <vector>

#include "sampan/core/function_ref.h"
#include "sampan/runtime/executable.h"

namespace sampan::runtime {

// A graph run as a few consecutive parts, so that each result is handed over soon after it is computed.
class StagedExecutable {
 public:
  // The last `urgent` results are handed over before all others.
  StagedExecutable(ir::Graph graph, size_t urgent, DeviceType device);

  // Calls `receive` once for each result, with its position.
  void run(TensorList arguments, FunctionRef<void(size_t, Tensor)> receive) const;

 private:
  struct Stage {
    std::unique_ptr<Executable> executable;
    std::vector<ir::Value> inputs;
    std::vector<ir::Value> outputs;
    std::vector<size_t> finished;  // positions among the graph's results
    std::vector<ir::Value> dying;  // values that no later stage reads
  };

  size_t value_count_;
  std::vector<ir::Value> arguments_;
  std::vector<ir::Value> results_;
  std::vector<Stage> stages_;
};

}  // namespace sampan::runtime
