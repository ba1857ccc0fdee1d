# Special functions. All but lgamma are computed by the host's library; see kernels/cpu/numeric_library.h.

- op: lgamma
  args: (Tensor x)
  <<: &unary {dtypes: floating, promote: [x], integers_as_float: true, widen: true, infer: infer_special}
  grad:
    x: out_grad * polygamma(x, 0)

# Derivative number n + 1 of lgamma.
- op: polygamma
  args: (Tensor x, int n)
  <<: *unary
  infer: infer_polygamma
  grad:
    x: out_grad * polygamma(x, n + 1)

- op: erfinv
  args: (Tensor x)
  <<: *unary
  grad:
    x: out_grad * exp(square(out)) * 0.886226925452758

- op: i0
  args: (Tensor x)
  <<: *unary
  grad:
    x: out_grad * i1(x)

- op: i1
  args: (Tensor x)
  <<: *unary
  grad:
    x: out_grad * (i0(x) - bessel_over_argument(out, x))

- op: i0e
  args: (Tensor x)
  <<: *unary
  grad:
    x: out_grad * (i1e(x) - sign(x) * out)

- op: i1e
  args: (Tensor x)
  <<: *unary
  grad:
    x: out_grad * (i0e(x) - sign(x) * out - bessel_over_argument(out, x))

# The regularised incomplete gamma functions of order x at y. They have no gradient for the order, as in Paddle.
- op: gammainc
  args: (Tensor x, Tensor y)
  <<: &binary {dtypes: floating, promote: [x, y], integers_as_float: true, widen: true, infer: infer_incomplete_gamma}
  grad:
    y: out_grad * gamma_density(x, y)

- op: gammaincc
  args: (Tensor x, Tensor y)
  <<: *binary
  grad:
    y: "-out_grad * gamma_density(x, y)"
