# softmax(scale * query key^T + mask) value, for each head of [batch, positions, heads, features]. `mask` broadcasts to
# [batch, heads, queries, keys]. With `causal`, query i sees only the keys up to i. The weights are never all in memory.
- op: attention
  args: (Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor scale, bool causal)
  dtypes: [floating]
  strided: true
  widen: true
  non_differentiable: [scale]
  grad:
    query, key, value, mask: attention_gradients(query, key, value, mask, scale, causal, out_grad, needs(mask))

- op: attention_grad
  args: (Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor scale, bool causal, Tensor result_grad)
  output: (query_grad, key_grad, value_grad)
  dtypes: [floating]
  strided: true
  widen: true
