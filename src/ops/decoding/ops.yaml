# The best tag sequence of a linear-chain CRF for each row of potentials [batch, steps, tags]. The paths are as long as
# the longest of `lengths`, and zero past their own. With `bounded`, the last row of transitions scores the first tag
# of a path, and the row before that its last tag.
- op: viterbi_decode
  args: (Tensor potentials, Tensor transitions, Tensor lengths, bool bounded)
  output: (scores, paths)
  dtypes: [float32, float64]
  data_dependent: true
  non_differentiable: [scores, paths]
