#include "kernels/cpu/declared/decoding.h"

#include <algorithm>
#include <vector>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/elements.h"

namespace sampan::cpu {
namespace {

// Writes the first `length` tags of `path`, and returns its score.
template <class T>
T best_path(const T* potentials, const T* transitions, int64_t tags, int64_t length, bool bounded, int64_t* path) {
  if (length == 0) return 0;
  std::vector<T> scores(potentials, potentials + tags);
  std::vector<T> next(tags);
  std::vector<int64_t> came_from((length - 1) * tags);
  const auto add = [&](const T* terms) {
    for (int64_t tag = 0; tag < tags; ++tag) scores[tag] += terms[tag];
  };
  if (bounded) add(transitions + (tags - 1) * tags);
  for (int64_t step = 1; step < length; ++step) {
    int64_t* const origins = came_from.data() + (step - 1) * tags;
    for (int64_t from = 0; from < tags; ++from) {
      for (int64_t to = 0; to < tags; ++to) {
        const T score = scores[from] + transitions[from * tags + to];
        if (from == 0 || score > next[to]) {
          next[to] = score;
          origins[to] = from;
        }
      }
    }
    scores.swap(next);
    add(potentials + step * tags);
  }
  if (bounded) add(transitions + (tags - 2) * tags);
  const auto best = std::max_element(scores.begin(), scores.end());
  path[length - 1] = best - scores.begin();
  for (int64_t step = length - 1; step > 0; --step) path[step - 1] = came_from[(step - 1) * tags + path[step]];
  return *best;
}

}  // namespace

TensorList viterbi_decode(const Context& context, const Tensor& potentials, const Tensor& transitions,
                          const Tensor& lengths, bool bounded) {
  const Tensor wide = contiguous_as(context, lengths, DType::int64);
  const int64_t* const counts = wide.data<int64_t>();
  const int64_t batch = potentials.size(0);
  const int64_t steps = potentials.size(1);
  const int64_t tags = potentials.size(2);
  int64_t longest = 0;
  for (int64_t i = 0; i < batch; ++i) {
    check(counts[i] >= 0 && counts[i] <= steps, ErrorKind::out_of_range,
          "each length must be in [0, {}], but that of sequence {} is {}.", steps, i, counts[i]);
    longest = std::max(longest, counts[i]);
  }
  const Tensor scores = Tensor::empty({batch}, potentials.dtype());
  const Tensor paths = Tensor::empty({batch, longest}, DType::int64);
  std::fill_n(paths.data<int64_t>(), paths.numel(), 0);
  context.parallel_for(batch, 1 + (1 << 16) / (1 + longest * tags * tags), [&](int64_t begin, int64_t end) {
    visit_float(scores.dtype(), [&]<class T>() {
      for (int64_t i = begin; i < end; ++i) {
        scores.data<T>()[i] = best_path(potentials.data<T>() + i * steps * tags, transitions.data<T>(), tags, counts[i],
                                        bounded, paths.data<int64_t>() + i * longest);
      }
    });
  });
  return {scores, paths};
}

}  // namespace sampan::cpu
