# Discrete Fourier transforms over `axes`. For n points, `scaling` is "none", "sqrt" (divide by the root of n) or "full".

- op: fft_c2c
  args: (Tensor x, int[] axes, bool forward, str scaling)
  dtypes: [complex]
  strided: true
  grad:
    x: fft_c2c(out_grad, axes, !forward, scaling)

# Forward. Along the last of `axes` only the n / 2 + 1 frequencies that are not negative are kept.
- op: fft_r2c
  args: (Tensor x, int[] axes, str scaling)
  dtypes: [float32, float64]
  strided: true
  grad:
    x: fft_r2c_gradient(out_grad, x.shape(), axes, scaling)

# The inverse of that, to `size` points along the last of `axes`.
- op: fft_c2r
  args: (Tensor x, int[] axes, Dim size, str scaling)
  dtypes: [complex]
  strided: true
  grad:
    x: fft_c2r_gradient(out_grad, x.shape(), axes, scaling)
