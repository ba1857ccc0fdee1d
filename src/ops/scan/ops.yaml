# Running results along one axis. cumsum is among the reductions.

# out[i] = term[i] + factor[i] * out[i - 1], from out[0] = term[0]; with `reverse`, from the other end.
# The gradients of scans are written in it, its own too, so none of them divides by an element.
- op: linear_recurrence
  args: (Tensor factor, Tensor term, int axis, bool reverse = false)
  dtypes: [floating, complex]
  promote: [factor, term]
  grad:
    factor, term: linear_recurrence_gradient(out_grad, factor, out, axis, reverse)

- op: cumprod
  args: (Tensor x, int axis)
  dtypes: [integer, floating, complex]
  infer: infer_scan
  grad:
    x: cumprod_gradient(out_grad, x, out, axis)

- op: logcumsumexp
  args: (Tensor x, int axis)
  dtypes: floating
  promote: [x]
  integers_as_float: true
  infer: infer_scan
  grad:
    x: logcumsumexp_gradient(out_grad, x, out, axis)

# Where the extreme so far lies. The last of equal elements wins, and a NaN counts as the most extreme.
- op: running_extreme_position
  args: (Tensor x, int axis, bool largest)
  dtypes: [bool, integer, floating]
