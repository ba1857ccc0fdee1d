#include "kernels/cpu/recurrent/cell.h"
#include "ops/recurrent/gradients.h"
#include "ops/recurrent/rules.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/random.h"
#include "sampan/ops/recurrent.h"
#include "sampan/ops/shape.h"

namespace sampan::ops {

TensorList composite_rnn(const Tensor& x, const TensorList& state, const TensorList& weights, const Tensor& lengths,
                         const std::string& mode, int64_t layers, bool bidirectional, double dropout) {
  const int64_t components = 1 + cell_count(cell_kind(mode));
  const int64_t directions = bidirectional ? 2 : 1;
  const int64_t cells = std::ssize(weights) / 4;
  check(x.rank() == 3, "the input must be 3-D, but its shape is {}.", x.shape());
  check(layers > 0 && weights.size() % (4 * directions) == 0 && cells / directions == layers,
        "each cell has 4 weights, but there are {} for {} layers in {} directions.", weights.size(), layers,
        directions);
  check(std::ssize(state) == components, "the state of {} has {} tensors, but {} were given.", mode, components,
        state.size());
  TensorList initial = state;
  for (Tensor& part : initial) {
    check(part.rank() == 3 && may_equal(part.dim(0), cells),
          "an initial state must be [{}, batch, hidden_size], with a row for each layer and direction, but is {}.",
          cells, part.shape());
    if (!part.dim(0).known()) part = split(part, {Dim(cells)}, 0).front();  // which refuses any other number of rows
  }
  if (lengths.defined()) {
    check(is_integer(lengths.dtype()) && lengths.rank() == 1,
          "sequence_length must be a 1-D tensor of integers, but is {}.", lengths.meta());
  }
  const Tensor counts = lengths.defined() && lengths.dtype() != DType::int64 ? cast(lengths, DType::int64) : lengths;
  const Dim steps = x.dim(0);

  Tensor sequence = x;
  TensorList last[2];
  for (int64_t layer = 0; layer < layers; ++layer) {
    if (layer > 0 && dropout != 0) sequence = ops::dropout(sequence, random_key(), Tensor::number(dropout));
    TensorList outputs;
    for (int64_t direction = 0; direction < directions; ++direction) {
      const int64_t cell = layer * directions + direction;
      const Tensor* matrices = &weights[2 * cell];
      const Tensor* biases = &weights[2 * (cells + cell)];
      const bool reverse = direction == 1;
      const TensorList states = recurrence(
          linear(sequence, transpose(matrices[0], {1, 0}), biases[0]), select(initial[0], 0, cell),
          components == 2 ? select(initial[1], 0, cell) : Tensor(), matrices[1], biases[1], counts, mode, reverse);
      outputs.push_back(states_after(states[0], steps, reverse));
      for (int64_t i = 0; i < components; ++i) last[i].push_back(select(states[i], 0, reverse ? 0 : steps));
    }
    sequence = bidirectional ? concat(outputs, 2) : outputs[0];
  }
  // A copy, where it would be a view of what the gradient needs, leaves the caller free to write to it.
  if (counts.defined()) {
    sequence = where(within_lengths(counts, steps), sequence, Tensor::number(0.0));
  } else if (!bidirectional) {
    sequence = assign(sequence);
  }
  TensorList results{sequence};
  for (int64_t i = 0; i < components; ++i) results.push_back(stack(last[i], 0));
  return results;
}

}  // namespace sampan::ops
