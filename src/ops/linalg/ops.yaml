# NumPy's rules: leading axes broadcast, and a 1-D operand is a vector, which no flag transposes.
- op: matmul
  args: (Tensor x, Tensor y, bool transpose_x = false, bool transpose_y = false)
  dtypes: [int32, int64, floating, complex]
  strided: true
  grad:
    x: matmul_x_grad(out_grad, x.rank(), y, transpose_x, transpose_y)
    y: matmul_y_grad(out_grad, x, y.rank(), transpose_x, transpose_y)

# x [..., in] times weight [in, out], plus bias [out] or [1].
- op: linear
  args: (Tensor x, Tensor weight, Tensor? bias = None)
  dtypes: [int32, int64, floating, complex]
  strided: true
  grad:
    x: matmul(out_grad, conj(weight), false, true)
    weight: matmul_y_grad(out_grad, x, 2, false, false)
    bias: out_grad
