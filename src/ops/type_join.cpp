#include "sampan/ops/type_join.h"

namespace sampan::ops {

std::optional<TensorMeta> join_types(const TensorMeta& a, const TensorMeta& b) {
  if (a.list_depth != b.list_depth) return std::nullopt;
  if (a.blank || b.blank) return a.blank ? b : a;
  if (a.dtype != b.dtype || a.weak != b.weak || a.rank() != b.rank()) return std::nullopt;
  TensorMeta joined = a;
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] != b.shape[axis]) joined.shape[axis] = Dim::unknown();
  }
  return joined;
}

}  // namespace sampan::ops
