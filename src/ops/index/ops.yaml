# An index is int32 or int64, and a negative one counts from the end. Where an operator overwrites a place twice, the
# last value stays and alone gets the gradient. Several operators here differ only in the exception that Paddle raises
# for an index out of range.

# `indices` are broadcast together, and pick along consecutive axes from `axis`: x[:, :, i, j] for axis 2.
- op: index_get
  args: (Tensor x, Tensor[] indices, int axis = 0)
  grad:
    x: index_sum(out_grad, indices, axis, x.shape())

# The adjoint of index_get: zeros of `shape`, with `value` added at `indices`.
- op: index_sum
  args: (Tensor value, Tensor[] indices, int axis, Dim[] shape)
  widen: true
  grad:
    value: index_get(out_grad, indices, axis)

# `value` is broadcast to the shape that index_get would give, and cast.
- op: index_put
  args: (Tensor x, Tensor[] indices, Tensor value, bool accumulate = false, int axis = 0)
  inplace: {x: out}
  grad:
    x: "accumulate ? out_grad : index_put(out_grad, indices, Tensor::number(0), false, axis)"
    value: "accumulate ? index_get(out_grad, indices, axis) : index_get_survivors(out_grad, indices, axis)"

- op: gather
  args: (Tensor x, Tensor index, int axis = 0)
  grad:
    x: index_sum(out_grad, {index}, axis, x.shape())

- op: index_select
  args: (Tensor x, Tensor index, int axis = 0)
  infer: infer_gather
  grad:
    x: index_sum(out_grad, {index}, axis, x.shape())

- op: index_add
  args: (Tensor x, Tensor index, int axis, Tensor value)
  inplace: {x: out}
  grad:
    x: out_grad
    value: index_select(out_grad, index, axis)

# Without `overwrite`, a row that is named becomes the sum of its updates.
- op: scatter
  args: (Tensor x, Tensor index, Tensor updates, bool overwrite = true)
  inplace: {x: out}
  grad:
    x: index_put(out_grad, {index}, Tensor::number(0), false, 0)
    updates: "overwrite ? index_get_survivors(out_grad, {index}, 0) : gather(out_grad, index, 0)"

- op: gather_nd
  args: (Tensor x, Tensor index)
  grad:
    x: scatter_nd_add(zeros(x.meta()), index, out_grad)

- op: scatter_nd_add
  args: (Tensor x, Tensor index, Tensor updates)
  grad:
    x: out_grad
    updates: gather_nd(out_grad, index)

# Along the other axes `indices` may be smaller than x, and then reaches its leading part.
- op: take_along_axis
  args: (Tensor x, Tensor indices, int axis)
  grad:
    x: put_along_axis(zeros(x.meta()), indices, out_grad, axis, true)

- op: put_along_axis
  args: (Tensor x, Tensor indices, Tensor values, int axis, bool accumulate = false)
  inplace: {x: out}
  grad:
    x: "accumulate ? out_grad : put_along_axis(out_grad, indices, Tensor::number(0), axis, false)"
    values: "accumulate ? take_along_axis(out_grad, indices, axis) : take_survivors(out_grad, indices, axis)"

# `reduce` is multiply, amin or amax, over the element of x and the values put there. It is apart from put_along_axis
# because its gradient saves its inputs.
- op: reduce_along_axis
  args: (Tensor x, Tensor indices, Tensor values, int axis, str reduce)
  dtypes: [integer, floating]
  grad:
    x, values: reduce_along_axis_gradient(out_grad, x, indices, values, out, axis, reduce)

# `padding_idx` is -1 for none.
- op: embedding
  args: (Tensor x, Tensor weight, int padding_idx = -1, bool scale_grad_by_freq = false)
  grad:
    weight: embedding_gradient(out_grad, x, weight.shape(), padding_idx, scale_grad_by_freq)

- op: one_hot
  args: (Tensor x, Dim num_classes)
  dtypes: [int32, int64]

# [count, rank]
- op: nonzero
  args: (Tensor x)
  data_dependent: true

# [rank, count], for a mask that indexes axes whose sizes are `shape`.
- op: mask_indices
  args: (Tensor mask, Dim[] shape)
  dtypes: [bool]
  data_dependent: true

# Each position in `repeats`, as many times as the value there says.
- op: repeat_indices
  args: (Tensor repeats, Dim size)
  data_dependent: true

# Both are stable, and take NaN as the largest value.
- op: sort
  args: (Tensor x, int axis = -1, bool descending = false)
  output: (out, indices)
  dtypes: [bool, integer, floating]
  grad:
    x: order_gradient(out_grad, indices, x.meta(), axis)
  non_differentiable: [indices]

- op: topk
  args: (Tensor x, Dim k, int axis = -1, bool largest = true)
  output: (out, indices)
  dtypes: [bool, integer, floating]
  grad:
    x: order_gradient(out_grad, indices, x.meta(), axis)
  non_differentiable: [indices]

# Where each element of a padded axis comes from. `mode` is reflect, replicate or circular.
- op: pad_indices
  args: (Dim size, Dim before, Dim after, str mode)
