# A copy of x, if `condition` holds for each of its elements; otherwise an error that gives `rule` and the first element
# that breaks it. It is how a composed function checks data in a graph too. It has no effects, so its result must be used.
- op: require
  args: (Tensor x, Tensor condition, str rule)
  grad:
    x: out_grad
