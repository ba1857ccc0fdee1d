#pragma once

// The translations that are more than a change of names. Each reads a call, and gives its results in our operators.

#include "formats/paddle/call.h"

namespace sampan::formats::paddle::rules {

using Rule = void(Call&);

// rules_math.cpp. `direct` calls the operator that the signature names, with the arguments of the same names.
Rule direct, binary, divide, scale, pow, round, clip, cast, add_n, increment;
Rule relu6, elu, selu, celu, gelu, swish, hardswish, softsign, log_sigmoid;
Rule hardshrink, softshrink, tanh_shrink, thresholded_relu;
Rule reduce, arg_extreme, cumsum, cumprod, logsumexp, p_norm, frobenius_norm, matmul, mul;

// rules_einsum.cpp
Rule einsum;

// rules_shape.cpp
Rule identity, combine, pick, take_apart;
Rule full, full_like, full_batch_like, constant_sizes, assign_value, arange, linspace, eye, shape, numel;
Rule reshape, squeeze, unsqueeze, expand, expand_as, slice, set_value, concat, stack, split, unbind;
Rule roll, triangle, pad, meshgrid, broadcast_tensors;

// rules_index.cpp
Rule gather, scatter, index_sample, index_put, masked_select, masked_fill, put_along_axis;
Rule repeat_interleave, embedding, argsort;
Rule new_array, array_length, array_write, array_read, array_to_tensor;

// rules_nn.cpp
Rule conv, conv_transpose, pool, max_pool_with_index, batch_norm, layer_norm, group_norm, prelu, dropout;
Rule pad3d, pixel_shuffle, channel_shuffle, unfold, rnn;

// rules_sampling.cpp
Rule interpolate, grid_sample;

}  // namespace sampan::formats::paddle::rules
