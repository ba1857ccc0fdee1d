#include "ops/list/rules.h"
#include "ops/operands.h"
#include "sampan/ir/verifier.h"
#include "sampan/ops/type_join.h"

namespace sampan::ops {
namespace {

const TensorMeta& list_type(const Tensor& list) {
  check(list.is_list(), ErrorKind::type, "expected a list, but got {}.", list.meta());
  return list.meta();
}

void check_index(const Tensor& index) {
  check(!index.is_list() && is_integer(index.dtype()) && may_be_one_element(index), ErrorKind::type,
        "an index into a list must be one integer, but is {}.", index.meta());
}

TensorMeta blank_list(DType dtype, int64_t depth) {
  check(depth >= 1 && depth <= ir::kMaxNesting, "lists nest from 1 to {} deep, but the depth is {}.", ir::kMaxNesting,
        depth);
  return {{}, dtype, false, static_cast<uint8_t>(depth), true};
}

// The type of the elements of a list of tensors that has had some.
TensorMeta tensor_elements(const Tensor& list) {
  check(list_type(list).list_depth == 1, ErrorKind::type, "expected a list of tensors, but got {}.", list.meta());
  check(!list.meta().blank, ErrorKind::out_of_range, "the list is empty.");
  return {list.shape(), list.dtype(), list.is_weak()};
}

TensorMeta joined(const TensorMeta& a, const TensorMeta& b) {
  const std::optional<TensorMeta> type = join_types(a, b);
  if (!type) fail(ErrorKind::type, "the elements of a list must agree in dtype and rank, but {} meets {}.", a, b);
  return *type;
}

}  // namespace

TensorMeta infer_list_new(DType dtype, int64_t depth) { return blank_list(dtype, depth); }

TensorMeta infer_list_length(const Tensor& list) {
  list_type(list);
  return {{}, DType::int64, true};
}

TensorMeta infer_list_detach(const Tensor& list) { return list_type(list); }

TensorMeta infer_list_write(const Tensor& list, const Tensor& index, const Tensor& item, bool sparse) {
  check_index(index);
  TensorMeta of_item = item.meta();
  ++of_item.list_depth;
  return joined(list_type(list), of_item);
}

TensorMeta infer_list_read(const Tensor& list, const Tensor& index) {
  check_index(index);
  if (list_type(list).list_depth == 1) return tensor_elements(list);
  TensorMeta element = list.meta();
  --element.list_depth;
  return element;
}

TensorMeta infer_list_shorten(const Tensor& list) { return list_type(list); }

TensorMeta infer_list_read_or_zeros(const Tensor& list, const Tensor& index, const Shape& shape, DType dtype,
                                    int64_t depth) {
  check_index(index);
  check(list_type(list).list_depth == depth + 1 && (list.meta().blank || list.dtype() == dtype), ErrorKind::type,
        "{} holds no elements of dtype {} and depth {}.", list.meta(), dtype, depth);
  return depth == 0 ? TensorMeta{shape, dtype} : infer_list_read(list, index);
}

TensorMeta infer_list_erase(const Tensor& list, const Tensor& index) {
  check_index(index);
  return list_type(list);
}

TensorMeta infer_list_add(const Tensor& x, const Tensor& y) { return joined(list_type(x), list_type(y)); }

TensorMeta infer_list_join(const Tensor& list, const Tensor& like, int64_t axis, bool stack) {
  TensorMeta out = tensor_elements(like);
  check(list_type(list).list_depth == 1, ErrorKind::type, "expected a list of tensors, but got {}.", list.meta());
  check(stack || out.rank() > 0, "0-D tensors cannot be concatenated; stack them.");
  axis = normalize_axis(axis, out.rank() + (stack ? 1 : 0));
  if (stack) out.shape.insert(out.shape.begin() + axis, 1);
  out.shape[axis] = Dim::unknown();
  out.weak = false;
  return out;
}

TensorMeta infer_list_split(const Tensor& x, const Tensor& like, int64_t axis, bool stack) {
  const TensorMeta whole = infer_list_join(like, like, axis, stack);
  check(!x.is_list() && x.dtype() == whole.dtype && may_equal(x.shape(), whole.shape), "{} is not {} joined.", x.meta(),
        like.meta());
  return like.meta();
}

}  // namespace sampan::ops
