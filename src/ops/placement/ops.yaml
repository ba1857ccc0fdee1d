# A copy of x on the GPU of that number, or with -1 in host memory. The sweep brings the gradient back.
- op: to_device
  args: (Tensor x, int card)
  strided: true
  data_dependent: true
  grad:
    x: out_grad
