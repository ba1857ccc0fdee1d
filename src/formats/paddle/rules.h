#pragma once

// The translations that are more than a change of names. Each reads a call, and gives its results in our operators.

#include "formats/paddle/call.h"

namespace sampan::formats::paddle::rules {

using Rule = void(Call&);

// rules_math.cpp. `direct` calls the operator that the signature names, with the arguments of the same names.
Rule direct, binary, divide, scale, pow, round, clip, cast, add_n, increment;
Rule relu6, elu, selu, celu, gelu, swish, hardswish, softsign, log_sigmoid;
Rule reduce, arg_extreme, cumsum, p_norm, matmul, mul;

// rules_shape.cpp
Rule identity, combine, pick, take_apart;
Rule full, full_like, full_batch_like, constant_sizes, assign_value, arange, linspace, shape, numel;
Rule reshape, squeeze, unsqueeze, expand, expand_as, slice, set_value, concat, stack, split, unbind;
Rule roll, triangle, pad, meshgrid;

// rules_index.cpp
Rule gather, index_sample, masked_select, embedding, argsort;
Rule new_array, array_length, array_write, array_read, array_to_tensor;

// rules_nn.cpp
Rule conv, conv_transpose, pool, max_pool_with_index, batch_norm, layer_norm, group_norm, prelu, dropout;
Rule pad3d, pixel_shuffle, channel_shuffle, interpolate, grid_sample, rnn;

}  // namespace sampan::formats::paddle::rules
