#pragma once

// Several elementwise operators on float32 and bool, run one after another on tiles that stay in the first-level cache.
// Each uses the loop that it has on its own, so the results are the same to the bit.

#include <span>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/elementwise/kernel.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {

// Generated: the kernels of each family.
std::vector<std::span<const ElementwiseKernel>> elementwise_tables();
// Null unless the operator is elementwise.
const ElementwiseKernel* find_elementwise_kernel(std::string_view name);
// Null unless the operator is elementwise and has a loop over float32 vectors.
const ElementwiseKernel* find_fusable_kernel(std::string_view name);

// Stands for `cast` from or to a half in a graph for a GPU. It has no loops, and its step's dtype is the result's.
inline constexpr ElementwiseKernel kHalfCast{.name = "cast"};

// Its values are numbered: first the inputs, then the result of each step.
struct FusedProgram {
  static constexpr int kMaxSteps = 32;
  static constexpr int kMaxInputs = 16;

  struct Step {
    const ElementwiseKernel* kernel;
    SmallVector<int, ElementwiseKernel::kMaxInputs> inputs;
    SmallVector<double, 3> attributes;
    int output = -1;               // which of the program's outputs this is, if any
    int buffer = -1;               // else, where it is kept
    DType dtype = DType::float32;  // of its operands but the conditions; a graph for a GPU also has halves

    DType result_dtype() const { return cpu::result_dtype(kernel->result, dtype); }
  };

  // Call once the steps are complete.
  void assign_buffers();
  // Then there are no tiles for it, and the CPU runs it a step at a time.
  bool has_halves() const;

  int input_count = 0;
  int buffer_count = 0;
  std::vector<Step> steps;
};

// Runs a program over stretches of its outputs, on one thread. The outputs are contiguous and of one shape, to which
// the inputs broadcast. An input may be the output of the last step.
class FusedLoop {
 public:
  FusedLoop(const FusedProgram& program, std::span<const Tensor> inputs, std::span<const Tensor> outputs);

  void run(int64_t begin, int64_t end);

 private:
  // An input that is neither one number nor laid out as the outputs are.
  struct Strided {
    TileInput tile(int64_t begin, int64_t count, std::byte* buffer);
    int64_t row_offset(int64_t row) const;

    int input;
    const std::byte* data;
    int64_t item;
    ConvertRow copy_row;
    IntList sizes;  // with axes merged where they can be, the last first
    IntList steps;  // in bytes
    // A row that repeats, such as a bias, is spread over the buffer once.
    int64_t filled_offset = -1;
    int64_t filled_column = 0;
    int64_t filled_count = 0;
  };
  struct Direct {
    std::byte* data;
    int64_t step;  // in bytes; zero for one number
  };

  static Strided describe(int number, const Tensor& input, const Tensor& output);

  const FusedProgram& program_;
  Direct inputs_[FusedProgram::kMaxInputs];
  SmallVector<Direct, 4> outputs_;
  std::vector<Strided> strided_;
  int64_t tile_;
  Workspace<float> buffers_;
};

// Outputs may also differ in shape.
void run_fused(const Context& context, const FusedProgram& program, std::span<const Tensor> inputs,
               std::span<const Tensor> outputs);

}  // namespace sampan::cpu
