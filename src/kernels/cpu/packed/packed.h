#pragma once

// Convolutions and products, for float32, whose weights are laid out once and used many times. Images are contiguous
// and channels-last. The layout of the weights depends on the active instruction set; their size does not.

#include <optional>

#include "kernels/cpu/conv/problem.h"
#include "kernels/cpu/elementwise/fused.h"
#include "kernels/cpu/matrix/packing.h"

namespace sampan::cpu {

enum class PackedForm : uint8_t {
  panels,     // one group
  depthwise,  // a group for each channel
  // One group, 3 x 3 taps, stride and dilation 1: Winograd's algorithm, for 2 x 2 or 4 x 4 outputs at a time.
  winograd2,
  winograd4,
};

// Depthwise and Winograd forms need this many channels.
inline constexpr int64_t kLeastPackedChannels = 16;

// `weights` is [depth, outputs]; a convolution's depth runs over rows of taps, columns, and then input channels.
// For Winograd's forms the channels come first.
int64_t packed_size(PackedForm form, int64_t depth, int64_t outputs);
void pack_weights(const Context& context, PackedForm form, Matrix<const float> weights, int64_t depth, int64_t outputs,
                  float* packed);

// Where a result goes, and the elementwise steps that rewrite each part of it while that is still in cache.
struct PackedOutput {
  float* data() const { return tensor.data<float>(); }

  const Tensor& tensor;
  const float* bias;               // may be null
  const FusedProgram& epilogue;    // may have no steps
  std::span<const Tensor> inputs;  // the epilogue's, among them `tensor`
};

// One thread's means of running an output's epilogue.
class Finisher {
 public:
  explicit Finisher(const PackedOutput& output) : width_(output.tensor.size(-1)) {
    if (!output.epilogue.steps.empty()) loop_.emplace(output.epilogue, output.inputs, std::span(&output.tensor, 1));
  }

  void operator()(Range rows, Range columns) {
    if (!loop_) return;
    if (columns.size() == width_) return loop_->run(rows.begin * width_, rows.end * width_);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      loop_->run(row * width_ + columns.begin, row * width_ + columns.end);
    }
  }

 private:
  int64_t width_;
  std::optional<FusedLoop> loop_;
};

// `left` is [rows, depth] and contiguous.
void multiply_packed(const Context& context, const float* left, int64_t depth, const float* packed,
                     const PackedOutput& output);

void convolve_packed(const Context& context, PackedForm form, const ConvProblem& problem, const float* input,
                     const float* packed, const PackedOutput& output);

// `convolve_packed` for the depthwise form.
void convolve_each_channel(const Context& context, const ConvProblem& problem, const float* input, const float* packed,
                           const PackedOutput& output);

}  // namespace sampan::cpu
