# The gradient of a complex function is the incoming one times the conjugate of the derivative, as in Paddle.

# Arithmetic

- op: add
  args: (Tensor x, Tensor y)
  elementwise: x + y
  grad:
    x: out_grad
    y: out_grad

- op: subtract
  args: (Tensor x, Tensor y)
  elementwise: x - y
  grad:
    x: out_grad
    y: "-out_grad"

- op: multiply
  args: (Tensor x, Tensor y)
  elementwise: x * y
  grad:
    x: out_grad * conj(y)
    y: out_grad * conj(x)

- op: divide
  args: (Tensor x, Tensor y)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise:
    default: x / y
    divisor: y
  grad:
    x: out_grad / conj(y)
    y: "-out_grad * conj(x / y / y)"

- op: floor_divide
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer, floating]
  elementwise:
    default: floor_divide(x, y)
    divisor: y
  non_differentiable: [x, y]

- op: truncate_divide
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer, floating]
  elementwise:
    integer: truncate_divide(x, y)
    floating: trunc(x / y)
    divisor: y
  non_differentiable: [x, y]

- op: remainder
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer, floating]
  elementwise:
    default: modulo(x, y)
    divisor: y
  grad:
    x: out_grad
    y: "-out_grad * floor_divide(x, y)"

- op: pow
  args: (Tensor x, Tensor y)
  elementwise:
    default: pow(x, y)
    exponent: y
  grad:
    x: pow_base_gradient(out_grad, x, y)
    y: pow_exponent_gradient(out_grad, x, y)

- op: negative
  args: (Tensor x)
  elementwise: "-x"
  grad:
    x: "-out_grad"

- op: square
  args: (Tensor x)
  elementwise: x * x
  grad:
    x: out_grad * conj(x + x)

- op: reciprocal
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: 1 / x
  grad:
    x: "-out_grad * conj(square(out))"

- op: sqrt
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: sqrt(x)
  grad:
    x: out_grad / conj(out + out)

- op: rsqrt
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: 1 / sqrt(x)
  grad:
    x: out_grad * conj(square(out) * out * -0.5)

- op: scale
  args: (Tensor x, Tensor factor, Tensor bias)
  elementwise: x * factor + bias
  grad:
    x: out_grad * conj(factor)
    factor: out_grad * conj(x)
    bias: out_grad

# Starting from the nearer end makes both ends exact.
- op: lerp
  args: (Tensor x, Tensor y, Tensor weight)
  dtypes: floating
  integers_as_float: true
  elementwise: "abs(weight) < 0.5 ? x + weight * (y - x) : y - (1 - weight) * (y - x)"
  grad:
    x: out_grad * (1 - weight)
    y: out_grad * weight
    weight: out_grad * (y - x)

- op: hypot
  args: (Tensor x, Tensor y)
  dtypes: floating
  integers_as_float: true
  elementwise: hypot(x, y)
  grad:
    x: out_grad * x / nonzero_or_one(out)
    y: out_grad * y / nonzero_or_one(out)

- op: gcd
  args: (Tensor x, Tensor y)
  dtypes: integer
  elementwise: common_divisor(x, y)

# The e for which abs(x) / 2^e is in [0.5, 1). It is 0 for zero, infinities and NaN.
- op: binary_exponent
  args: (Tensor x)
  dtypes: floating
  elementwise: "x != 0 && x - x == 0 ? logb(x) + 1 : 0"
  non_differentiable: [x]

# Signs and rounding

- op: abs
  args: (Tensor x)
  elementwise:
    default: abs(x)
    result: real
  grad:
    x: out_grad * sign(x)

- op: sign
  args: (Tensor x)
  elementwise:
    default: "x > 0 ? 1 : (x < 0 ? -1 : (x == 0 ? 0 : x))"
    complex: "x == 0 ? 0 : x / abs(x)"
  grad:
    x: sign_gradient(out_grad, x)

- op: copysign
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer, floating]
  elementwise:
    integer: "y < 0 ? -abs(x) : abs(x)"
    floating: copysign(x, y)
  grad:
    x: out_grad * sign(x) * sign(out)
    y: zeros(y.meta())

- op: signbit
  args: (Tensor x)
  dtypes: [bool, integer, floating]
  elementwise:
    integer: x < 0
    floating: signbit(x)
    result: bool

- op: floor
  args: (Tensor x)
  dtypes: [bool, integer, floating]
  elementwise:
    integer: x
    floating: floor(x)
  grad:
    x: zeros(x.meta())

- op: ceil
  args: (Tensor x)
  dtypes: [bool, integer, floating]
  elementwise:
    integer: x
    floating: ceil(x)
  grad:
    x: zeros(x.meta())

- op: trunc
  args: (Tensor x)
  dtypes: [bool, integer, floating]
  elementwise:
    integer: x
    floating: trunc(x)
  grad:
    x: zeros(x.meta())

# Ties go to the even neighbour.
- op: round
  args: (Tensor x)
  elementwise:
    integer: x
    floating: rint(x)
    complex: Complex(rint(real(x)), rint(imag(x)))
  grad:
    x: zeros(x.meta())

# Selection

- op: where
  args: (Tensor condition, Tensor x, Tensor y)
  promote: [x, y]
  elementwise:
    default: "condition ? x : y"
    bool: "condition ? x : y"
  grad:
    x: only_where(condition, out_grad)
    y: except_where(condition, out_grad)

- op: maximum
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer, floating]
  elementwise:
    default: max(x, y)
    bool: x | y
  grad:
    x: share_if_greater(out_grad, x, y)
    y: share_if_greater(out_grad, y, x)

- op: minimum
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer, floating]
  elementwise:
    default: min(x, y)
    bool: x & y
  grad:
    x: share_if_greater(out_grad, y, x)
    y: share_if_greater(out_grad, x, y)

- op: clip
  args: (Tensor x, Tensor low, Tensor high)
  dtypes: [bool, integer, floating]
  elementwise: min(max(x, low), high)
  grad:
    x: clip_grad(out_grad, x, low, high)
    low: only_where(logical_and(less_than(x, low), less_equal(low, high)), out_grad)
    high: only_where(greater_than(maximum(x, low), high), out_grad)

- op: clip_grad
  args: (Tensor grad, Tensor x, Tensor low, Tensor high)
  dtypes: floating
  elementwise: "x >= low && x <= high ? grad : 0"
  non_differentiable: [x, low, high]
  grad:
    grad: clip_grad(out_grad, x, low, high)

# Exponentials and logarithms

- op: exp
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: exp(x)
  grad:
    x: out_grad * conj(out)

- op: expm1
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: expm1(x)
  grad:
    x: out_grad * conj(exp(x))

- op: log
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: log(x)
  grad:
    x: out_grad / conj(x)

- op: log1p
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: log1p(x)
  grad:
    x: out_grad / conj(x + 1)

- op: log2
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise:
    floating: log2(x)
    complex: log(x) * 1.4426950408889634
  grad:
    x: out_grad / conj(x * std::numbers::ln2)

- op: log10
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: log10(x)
  grad:
    x: out_grad / conj(x * std::numbers::ln10)

- op: erf
  args: (Tensor x)
  dtypes: floating
  integers_as_float: true
  elementwise: erf(x)
  grad:
    x: out_grad * exp(-square(x)) * (2 * std::numbers::inv_sqrtpi)

# Equal infinities have no difference.
- op: logaddexp
  args: (Tensor x, Tensor y)
  dtypes: floating
  integers_as_float: true
  elementwise: "x == y ? x + 0.6931471805599453 : max(x, y) + log1p(exp(-abs(x - y)))"
  grad:
    x: out_grad * exp(x - out)
    y: out_grad * exp(y - out)

# Trigonometric and hyperbolic functions

- op: sin
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: sin(x)
  grad:
    x: out_grad * conj(cos(x))

- op: cos
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: cos(x)
  grad:
    x: "-out_grad * conj(sin(x))"

- op: tan
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: tan(x)
  grad:
    x: out_grad * conj(1 + square(out))

- op: asin
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: asin(x)
  grad:
    x: out_grad * conj(rsqrt(1 - square(x)))

- op: acos
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: acos(x)
  grad:
    x: "-out_grad * conj(rsqrt(1 - square(x)))"

- op: atan
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: atan(x)
  grad:
    x: out_grad / conj(1 + square(x))

- op: atan2
  args: (Tensor x, Tensor y)
  dtypes: floating
  integers_as_float: true
  elementwise: atan2(x, y)
  grad:
    x: out_grad * y / nonzero_or_one(square(x) + square(y))
    y: "-out_grad * x / nonzero_or_one(square(x) + square(y))"

- op: sinh
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: sinh(x)
  grad:
    x: out_grad * conj(cosh(x))

- op: cosh
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: cosh(x)
  grad:
    x: out_grad * conj(sinh(x))

- op: tanh
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: tanh(x)
  grad:
    x: tanh_grad(out_grad, conj(out))

- op: tanh_grad
  args: (Tensor grad, Tensor y)
  dtypes: [floating, complex]
  elementwise: grad * (1 - y * y)
  grad:
    grad: tanh_grad(out_grad, conj(y))
    y: out_grad * conj(grad * y) * -2

- op: asinh
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: asinh(x)
  grad:
    x: out_grad * conj(rsqrt(square(x) + 1))

- op: acosh
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: acosh(x)
  grad:
    x: out_grad * conj(rsqrt(x - 1) * rsqrt(x + 1))

- op: atanh
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise: atanh(x)
  grad:
    x: out_grad / conj(1 - square(x))

# Complex numbers

# These two return a real argument itself, so that gradient rules can use them at no cost.
- op: conj
  args: (Tensor x)
  composite: true

- op: real
  args: (Tensor x)
  composite: true

- op: complex_conj
  args: (Tensor x)
  dtypes: complex
  elementwise: conj(x)
  grad:
    x: conj(out_grad)

- op: complex_real
  args: (Tensor x)
  dtypes: complex
  elementwise:
    default: real(x)
    result: real
  grad:
    x: out_grad

- op: imag
  args: (Tensor x)
  dtypes: complex
  elementwise:
    default: imag(x)
    result: real
  grad:
    x: out_grad * Tensor::number(0.0, 1.0)

- op: angle
  args: (Tensor x)
  dtypes: [floating, complex]
  integers_as_float: true
  elementwise:
    floating: "x < 0 ? 3.141592653589793 : (x == x ? 0 : x)"
    complex: arg(x)
    result: real
  grad:
    x: angle_gradient(out_grad, x)

- op: complex
  args: (Tensor x, Tensor y)
  dtypes: [float32, float64]
  elementwise:
    default: Complex(x, y)
    result: complex
  grad:
    x: real(out_grad)
    y: imag(out_grad)

# Comparisons and tests

- op: equal
  args: (Tensor x, Tensor y)
  elementwise:
    default: x == y
    result: bool

- op: not_equal
  args: (Tensor x, Tensor y)
  elementwise:
    default: x != y
    result: bool

- op: less_than
  args: (Tensor x, Tensor y)
  elementwise:
    default: x < y
    complex: precedes(x, y)
    result: bool

- op: less_equal
  args: (Tensor x, Tensor y)
  elementwise:
    default: x <= y
    complex: precedes(x, y) || x == y
    result: bool

- op: greater_than
  args: (Tensor x, Tensor y)
  elementwise:
    default: x > y
    complex: precedes(y, x)
    result: bool

- op: greater_equal
  args: (Tensor x, Tensor y)
  elementwise:
    default: x >= y
    complex: precedes(y, x) || x == y
    result: bool

- op: isnan
  args: (Tensor x)
  elementwise:
    default: x != x
    integer: "false"
    result: bool

- op: isinf
  args: (Tensor x)
  elementwise:
    integer: "false"
    floating: abs(x) == infinity
    complex: abs(real(x)) == infinity || abs(imag(x)) == infinity
    result: bool

- op: isfinite
  args: (Tensor x)
  elementwise:
    default: x - x == 0
    result: bool

# Logic and bits

- op: logical_and
  args: (Tensor x, Tensor y)
  elementwise:
    default: x != 0 && y != 0
    bool: x & y
    result: bool

- op: logical_or
  args: (Tensor x, Tensor y)
  elementwise:
    default: x != 0 || y != 0
    bool: x | y
    result: bool

- op: logical_xor
  args: (Tensor x, Tensor y)
  elementwise:
    default: (x != 0) != (y != 0)
    bool: x ^ y
    result: bool

- op: logical_not
  args: (Tensor x)
  elementwise:
    default: x == 0
    bool: x ^ 1
    result: bool

- op: bitwise_and
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer]
  elementwise:
    bool: x & y
    integer: x & y

- op: bitwise_or
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer]
  elementwise:
    bool: x | y
    integer: x | y

- op: bitwise_xor
  args: (Tensor x, Tensor y)
  dtypes: [bool, integer]
  elementwise:
    bool: x ^ y
    integer: x ^ y

- op: bitwise_not
  args: (Tensor x)
  dtypes: [bool, integer]
  elementwise:
    bool: x ^ 1
    integer: "~x"

- op: bitwise_left_shift
  args: (Tensor x, Tensor y)
  dtypes: integer
  elementwise: shift_left(x, y)

- op: bitwise_right_shift
  args: (Tensor x, Tensor y)
  dtypes: integer
  elementwise: shift_right(x, y)
