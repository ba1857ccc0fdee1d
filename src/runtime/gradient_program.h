#pragma once

#include <map>
#include <memory>
#include <vector>

#include "runtime/staged_executable.h"
#include "sampan/runtime/executable.h"

namespace sampan::runtime {

// A graph cut in two for training: a forward part that also gives what the gradient reads, and a backward part.
class GradientProgram : public std::enable_shared_from_this<GradientProgram> {
 public:
  GradientProgram(std::shared_ptr<const ir::Graph> graph, const std::vector<bool>& wanted, DeviceType device);

  // Gives the graph's results, recorded as one node of the tape. The caller is about to write the arguments `written`.
  TensorList call(const TensorList& arguments, const std::vector<int>& written, const Context& context);

 private:
  class CallNode;

  struct Backward {
    std::unique_ptr<Executable> executable;
    std::unique_ptr<StagedExecutable> staged;  // in its place, where gradients are sent to other processes
    std::vector<size_t> reached;               // the argument that each of the gradients among its results is for
  };

  // The backward part when only some results have gradients, and only some arguments need them.
  const Backward& backward_for(const TensorList& grads, std::span<const bool> needed, bool staged);
  Backward make_backward(const TensorList& grads, std::span<const bool> needed, bool staged) const;

  std::shared_ptr<const ir::Graph> graph_;
  DeviceType device_;
  std::unique_ptr<Executable> forward_;
  ir::Graph backward_;  // takes the residuals, then what the joint graph takes for `seeded_`
  bool tracks_reach_ = false;
  std::vector<size_t> seeded_;
  std::vector<size_t> reached_;
  std::map<std::vector<bool>, std::unique_ptr<Backward>> backwards_;  // under a BriefLock
};

}  // namespace sampan::runtime
