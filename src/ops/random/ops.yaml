# Only random_key has a state. The rest are pure functions of a key, the int64 pair (seed, offset) that names a stream
# of Philox numbers, so a graph may move or repeat them.

- op: random_key
  args: ()
  effects: true

# In [low, high).
- op: uniform
  args: (Tensor key, Dim[] shape, Tensor low, Tensor high, DType dtype)
  non_differentiable: [low, high]

# A complex result has the variance std^2 in all, half of it in each part.
- op: gaussian
  args: (Tensor key, Dim[] shape, Tensor mean, Tensor stddev, DType dtype)
  non_differentiable: [mean, stddev]

- op: randint
  args: (Tensor key, Dim[] shape, Tensor low, Tensor high, DType dtype)

- op: randperm
  args: (Tensor key, Dim n)

- op: bernoulli
  args: (Tensor x, Tensor key)
  dtypes: [floating]
  widen: true
  non_differentiable: [x]

# The gradient draws the mask again from the key, which costs less than keeping it.
- op: dropout
  args: (Tensor x, Tensor key, Tensor p, bool upscale = true)
  dtypes: [floating]
  widen: true
  inplace: {x: out}
  grad:
    x: dropout(out_grad, key, p, upscale)
  non_differentiable: [p]

# x holds the rates.
- op: poisson
  args: (Tensor x, Tensor key)
  dtypes: [floating]
  infer: infer_bernoulli
  grad:
    x: zeros(x.meta())

# x holds the orders; the scale is 1.
- op: standard_gamma
  args: (Tensor x, Tensor key)
  dtypes: [floating]
  infer: infer_bernoulli
  non_differentiable: [x]

- op: binomial
  args: (Tensor count, Tensor prob, Tensor key)
  dtypes: [integer, floating]
  non_differentiable: [count, prob]
