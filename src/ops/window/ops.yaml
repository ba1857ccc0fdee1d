# Views that may reach an element more than once, or that read memory as another dtype.

# The windows of `size` elements along `axis`, `step` apart. Each lies along a new last axis.
- op: unfold
  args: (Tensor x, int axis, Dim size, Dim step)
  view: write_windows(x, out, axis, size, step)
  grad:
    x: unfold_gradient(out_grad, x.shape(), axis, size, step)

# `strides` and `offset` count the elements of x in row-major order.
- op: as_strided
  args: (Tensor x, int[] shape, int[] strides, int offset)
  view: write_strided(x, out, shape, strides, offset)
  may_copy: true
  grad:
    x: as_strided_gradient(out_grad, x.shape(), shape, strides, offset)

# The same bytes as another dtype. The last axis takes up any difference in size.
- op: view_dtype
  args: (Tensor x, DType dtype)
  view: view_dtype(out, x.dtype())
  may_copy: true
  non_differentiable: [x]

# The two parts along a new last axis, and back.
- op: as_real
  args: (Tensor x)
  dtypes: complex
  view: as_complex(out)
  grad:
    x: as_complex(out_grad)

- op: as_complex
  args: (Tensor x)
  dtypes: [float32, float64]
  view: as_real(out)
  may_copy: true
  grad:
    x: as_real(out_grad)
