# The commonest activations have their gradient as one operator, `<name>_grad`, which is differentiable in turn.

- op: relu
  args: (Tensor x)
  dtypes: floating
  elementwise: "x <= 0 ? 0 : x"
  grad:
    x: relu_grad(out_grad, out)

- op: relu_grad
  args: (Tensor grad, Tensor y)
  dtypes: floating
  elementwise: "y > 0 ? grad : 0"
  non_differentiable: [y]
  grad:
    grad: relu_grad(out_grad, y)

- op: leaky_relu
  args: (Tensor x, float negative_slope)
  dtypes: floating
  elementwise: "x < 0 ? x * negative_slope : x"
  grad:
    x: leaky_relu_grad(out_grad, x, negative_slope)

- op: leaky_relu_grad
  args: (Tensor grad, Tensor x, float negative_slope)
  dtypes: floating
  elementwise: "x < 0 ? grad * negative_slope : grad"
  non_differentiable: [x]
  grad:
    grad: leaky_relu_grad(out_grad, x, negative_slope)

- op: prelu
  args: (Tensor x, Tensor weight)
  dtypes: floating
  elementwise: "x > 0 ? x : x * weight"
  grad:
    x: where(x > 0, out_grad, out_grad * weight)
    weight: except_where(x > 0, out_grad * x)

- op: hardtanh
  args: (Tensor x, float low, float high)
  dtypes: floating
  elementwise: min(max(x, low), high)
  grad:
    x: hardtanh_grad(out_grad, out, low, high)

- op: hardtanh_grad
  args: (Tensor grad, Tensor y, float low, float high)
  dtypes: floating
  elementwise: "y > low && y < high ? grad : 0"
  non_differentiable: [y]
  grad:
    grad: hardtanh_grad(out_grad, y, low, high)

- op: hardsigmoid
  args: (Tensor x, float slope, float offset)
  dtypes: floating
  elementwise: min(max(x * slope + offset, 0), 1)
  grad:
    x: hardtanh_grad(out_grad * slope, out, 0, 1)

- op: hardswish
  args: (Tensor x)
  dtypes: floating
  elementwise: "m = -3 > x ? -3 : x; share = (m + 3) * 0.16666666666666666; m * (share < 1 ? share : 1)"
  grad:
    x: hardswish_grad(out_grad, x)

- op: hardswish_grad
  args: (Tensor grad, Tensor x)
  dtypes: floating
  elementwise: "x <= -3 ? 0 : (x >= 3 ? grad : grad * (x * 0.3333333333333333 + 0.5))"
  grad:
    grad: hardswish_grad(out_grad, x)
    x: hardtanh_grad(out_grad * grad / 3, x, -3, 3)

# Also SELU and CELU.
- op: elu
  args: (Tensor x, float alpha, float input_scale, float output_scale)
  dtypes: floating
  elementwise: "output_scale * (x > 0 ? x : alpha * expm1(x * input_scale))"
  grad:
    x: elu_gradient(out_grad, x, alpha, input_scale, output_scale)

- op: sigmoid
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: sigmoid(x)
  grad:
    x: sigmoid_grad(out_grad, conj(out))

- op: sigmoid_grad
  args: (Tensor grad, Tensor y)
  dtypes: [floating, complex]
  elementwise: grad * y * (1 - y)
  grad:
    grad: sigmoid_grad(out_grad, conj(y))
    y: out_grad * conj(grad * (1 - 2 * y))

- op: silu
  args: (Tensor x)
  dtypes: [floating, complex]
  elementwise: x * sigmoid(x)
  grad:
    x: silu_grad(out_grad, conj(x))

- op: silu_grad
  args: (Tensor grad, Tensor x)
  dtypes: [floating, complex]
  elementwise: s = sigmoid(x); grad * s * (1 + x * (1 - s))
  grad:
    grad: silu_grad(out_grad, conj(x))
    x: out_grad * conj(grad * silu_curvature(x))

- op: gelu
  args: (Tensor x)
  dtypes: floating
  elementwise: x * normal_cdf(x)
  grad:
    x: gelu_grad(out_grad, x)

- op: gelu_grad
  args: (Tensor grad, Tensor x)
  dtypes: floating
  elementwise: grad * (normal_cdf(x) + x * exp(-0.5 * x * x) * 0.3989422804014327)
  grad:
    grad: gelu_grad(out_grad, x)
    x: out_grad * grad * gelu_curvature(x)

# x (1 + tanh(u)) / 2 with u = sqrt(2 / pi) (x + 0.044715 x^3), written as x sigmoid(2 u).
- op: gelu_tanh
  args: (Tensor x)
  dtypes: floating
  elementwise: x * sigmoid(x * (1.5957691216057308 + 0.07135481627260025 * x * x))
  grad:
    x: gelu_tanh_grad(out_grad, x)

- op: gelu_tanh_grad
  args: (Tensor grad, Tensor x)
  dtypes: floating
  elementwise: >-
    s = sigmoid(x * (1.5957691216057308 + 0.07135481627260025 * x * x));
    grad * (s + s * (1 - s) * x * (1.5957691216057308 + 0.21406444881780073 * x * x))
  grad:
    grad: gelu_tanh_grad(out_grad, x)
    x: out_grad * grad * gelu_tanh_curvature(x)

- op: softplus
  args: (Tensor x, float beta, float threshold)
  dtypes: floating
  elementwise: "z = x * beta; z > threshold ? x : (max(z, 0) + log1p(exp(-abs(z)))) / beta"
  grad:
    x: where(x * beta > threshold, out_grad, out_grad * sigmoid(x * beta))

# x tanh(log(1 + e^x)), with the tanh of the logarithm worked out.
- op: mish
  args: (Tensor x)
  dtypes: floating
  elementwise: e = exp(min(x, 20)); n = e * (e + 2); x * (n / (n + 2))
  grad:
    x: out_grad * mish_slope(x)
