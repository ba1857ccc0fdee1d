# start, start + step, ... for `count` elements.
- op: progression
  args: (Dim count, Tensor start, Tensor step, DType dtype)
  non_differentiable: [start, step]

# Whole-number bounds, so that in a graph the length is an expression of their symbols.
- op: arange
  args: (Dim start, Dim end, Dim step, DType dtype)
  composite: true

# How many steps from `start` fall short of `end`, worked out in the precision of `dtype`.
- op: arange_length
  args: (Tensor start, Tensor end, Tensor step, DType dtype)

- op: linspace
  args: (Tensor start, Tensor stop, Dim num, DType dtype)
  non_differentiable: [start, stop]

# A 1-D int64 tensor.
- op: from_dims
  args: (Dim[] values)
