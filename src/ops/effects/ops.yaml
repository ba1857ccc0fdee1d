# What a graph does besides computing. A message is `text` with each of `values` written out at its byte in `places`.

- op: print
  args: (Tensor[] values, str text, int[] places, int[] stop_gradients)
  <<: &effect {output: "Tensor[]", effects: true}
  non_differentiable: [values]

# `exception` is the host's name for a class.
- op: raise_if
  args: (Tensor condition, str exception, Tensor[] values, str text, int[] places, int[] stop_gradients)
  <<: *effect
  non_differentiable: [condition, values]

# Calls a function of the host. `sizes` has those of every result in turn, with -1 for any size.
- op: host_call
  args: (Tensor[] inputs, Data function, int[] dtypes, int[] ranks, Dim[] sizes)
  <<: *effect
  data_dependent: true
  non_differentiable: [inputs]

# `values` again, at a place where the host puts a gradient function or a hook on the tape. Where gradients are
# recorded, `autograd::replay` calls `function` with `values` and `others` in place of this.
- op: host_gradient
  args: (Tensor[] values, Tensor[] others, Data function)
  <<: *effect
  strided: true
  non_differentiable: [values]
  grad:
    others: fail_without_host_gradient()
