#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sampan/formats/program.h"
#include "sampan/runtime/function.h"

namespace sampan::runtime {

// A saved model, loaded and checked. It can be run from any number of threads, unless a run writes to its weights.
class Model {
 public:
  // The program may be Sampan's, or Paddle's `.json` or `.pdmodel`.
  Model(const std::string& program_path, const std::string& weights_path);

  static ProgramSummary summarize(const std::string& program_path);

  // Its graph is empty: `function()` has it.
  const Program& program() const { return program_; }
  // Takes the inputs, then the weights.
  const Function& function() const { return *function_; }

  // Before any run: keeps the weights only in the form that the CPU's kernels read, which about halves the memory.
  // `program()` then has no data for them. A model that writes to its arguments stays as it is.
  void fix_weights(passes::Rounding rounding = passes::Rounding::none);

  // Before any run, and in place of `fix_weights`: has the model run on a GPU, with its float32 products in
  // `precision`.
  void move_to(Device device, DType precision = DType::float32);
  Device device() const { return device_; }

  // With the model's own weights, and with gradients off. Inputs are copied to its device, and the results are there.
  TensorList run(const TensorList& inputs, const Context& context = {}) const;

 private:
  void adopt(ir::Graph graph);

  Program program_;
  Device device_;
  std::unique_ptr<Function> function_;
  std::unique_ptr<Executable> fixed_;
};

}  // namespace sampan::runtime
