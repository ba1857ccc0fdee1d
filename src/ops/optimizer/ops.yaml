# One step of an optimizer for one parameter. Each operator returns the new parameter and state; its twin writes them in
# place. `l2` times the parameter is added to the gradient. Running averages that become subnormal are set to zero.

- op: sgd
  args: (Tensor param, Tensor grad, Tensor learning_rate, float l2)
  dtypes: [floating]
  widen: true
  inplace: {param: out}
  untracked: true

# `grad_scale` multiplies the gradient before the decay is added.
- op: momentum
  args: (Tensor param, Tensor grad, Tensor learning_rate, Tensor velocity, float mu, bool nesterov, float l2, float grad_scale)
  output: (new_param, new_velocity)
  dtypes: [floating]
  widen: true
  inplace: {param: new_param, velocity: new_velocity}
  untracked: true

# At step t, counted from 1, the powers come in as beta^t. `decay` is AdamW's: it shrinks the parameter itself.
- op: adam
  args: >-
    (Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, Tensor beta1_pow, Tensor beta2_pow,
    float beta1, float beta2, float epsilon, float l2, float decay)
  output: (new_param, new_moment1, new_moment2, new_beta1_pow, new_beta2_pow)
  dtypes: [floating]
  widen: true
  inplace:
    {param: new_param, moment1: new_moment1, moment2: new_moment2, beta1_pow: new_beta1_pow, beta2_pow: new_beta2_pow}
  untracked: true

# Adam, dividing by the highest second moment so far.
- op: amsgrad
  args: >-
    (Tensor param, Tensor grad, Tensor learning_rate, Tensor moment1, Tensor moment2, Tensor moment2_max,
    Tensor beta1_pow, Tensor beta2_pow, float beta1, float beta2, float epsilon, float l2, float decay)
  output: (new_param, new_moment1, new_moment2, new_moment2_max, new_beta1_pow, new_beta2_pow)
  dtypes: [floating]
  widen: true
  inplace:
    param: new_param
    moment1: new_moment1
    moment2: new_moment2
    moment2_max: new_moment2_max
    beta1_pow: new_beta1_pow
    beta2_pow: new_beta2_pow
  untracked: true

# The sum of the squares of all elements, as float32 if x is narrower.
- op: squared_l2_norm
  args: (Tensor x)
  dtypes: [floating]
  widen: true
  grad:
    x: x * (out_grad * 2.0)
