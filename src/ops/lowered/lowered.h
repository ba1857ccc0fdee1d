#pragma once

// Operators that only passes make. They are in no registry, so neither a caller nor a file can name them, and their
// operands are trusted.

#include "kernels/cpu/elementwise/fused.h"
#include "sampan/ir/graph.h"
#include "sampan/ops/operator.h"

namespace sampan::ops::lowered {

// The operator and the source line that a part of a lowered node came from, which its errors name.
struct Origin {
  const Operator* op = nullptr;
  ir::Location location;
};

struct Fusion {
  cpu::FusedProgram program;  // comes first: a card's kernel reads the `Data` as this
  std::vector<Origin> steps;
  Origin product;  // of a packed convolution or product
};

// A node holds its fusion as `Data`.
Tensor hold(Fusion fusion);
const Fusion& held(const Tensor& data);

// (Tensor[] inputs, Data fusion) -> Tensor[]
extern const Operator kFused;

// (Tensor weight, int form, int groups): a convolution's filters, or a [depth, outputs] matrix, in that
// `cpu::PackedForm`.
extern const Operator kPack;

// `linear` and the channels-last `conv`, for packed weights. The result is input 0 of the fusion's program, which has
// one output or no steps; `inputs` are its other ones.
//   (Tensor x, Tensor packed, Tensor? bias, Tensor[] inputs, Data fusion, Dim[] weight_shape)
extern const Operator kPackedLinear;
//   (the same..., int[] stride, Dim[] padding, int[] dilation, int groups, int form)
extern const Operator kPackedConv;
// The channels-last `conv_input_grad`, with a bias. See `cpu::convolve_transposed` for its weights.
//   (the same up to groups..., Dim[] input_size)
extern const Operator kPackedTransposedConv;
// The operands of two `kPackedConv`s: a depthwise one whose `inputs` are single numbers, and a pointwise one of its
// result, whose `x` is None.
extern const Operator kPackedSeparableConv;
// The operands of a pointwise `kPackedConv`, and `gates` to multiply `x` by first: [1 or its images, 1, 1, its
// channels].
extern const Operator kPackedGatedConv;
inline constexpr size_t kEpilogueInputs = 3;
inline constexpr size_t kEpilogue = 4;

// `linear` and `conv` for a GPU, with a sum after them. The addend has the result's type.
//   (Tensor? addend, the plain operator's arguments...)
extern const Operator kFinishedLinear;
extern const Operator kFinishedConv;
// The same for `batch_norm_training`, whose first result then goes through a ReLU. A channel is never one number.
extern const Operator kRectifiedNorm;
// (Tensor[] inputs, DType dtype) -> Tensor[], for a GPU. The inputs have one dtype.
extern const Operator kCastTogether;

}  // namespace sampan::ops::lowered
