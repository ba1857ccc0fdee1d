#include "ops/decoding/rules.h"

namespace sampan::ops {

MetaList infer_viterbi_decode(const Tensor& potentials, const Tensor& transitions, const Tensor& lengths,
                              bool bounded) {
  check(potentials.rank() == 3, "potentials must be [batch, steps, tags], but has shape {}.", potentials.shape());
  const Dim batch = potentials.dim(0);
  const Dim tags = potentials.dim(2);
  check(may_be_at_least(tags, bounded ? 2 : 1), "potentials of shape {} has too few tags.", potentials.shape());
  check(may_equal(transitions.shape(), {tags, tags}) && transitions.dtype() == potentials.dtype(),
        "the transitions for {} must be [{}, {}] of that dtype, but are {}.", potentials.meta(), tags, tags,
        transitions.meta());
  check(may_equal(lengths.shape(), {batch}) && is_integer(lengths.dtype()), "lengths must be {} integers, but is {}.",
        batch, lengths.meta());
  return {{{batch}, potentials.dtype()}, {{batch, Dim::unknown()}, DType::int64}};
}

}  // namespace sampan::ops
