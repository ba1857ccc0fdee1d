#include "formats/paddle/rules.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/index.h"
#include "sampan/ops/list.h"

namespace sampan::formats::paddle::rules {

void gather(Call& call) {
  Tensor index = call.tensor("index");
  if (index.rank() == 2 && index.dim(1) == 1) index = ops::reshape(index, {index.dim(0)});
  call.give(ops::gather(call.tensor("x"), index, call.integer("axis", 0)));
}

void index_sample(Call& call) { call.give(ops::take_along_axis(call.tensor("x"), call.tensor("index"), 1)); }

void masked_select(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor mask = call.tensor("mask");
  const Shape shape = broadcast_shapes(x.shape(), mask.shape());
  const auto flat = [&](const Tensor& tensor) {
    return ops::reshape(ops::expand(tensor, shape), {element_count(shape)});
  };
  call.give(ops::gather_nd(flat(x), ops::nonzero(flat(mask))));
}

void embedding(Call& call) {
  call.give(ops::embedding(call.tensor("x"), call.tensor("weight"), call.integer("padding_idx", -1)));
}

void argsort(Call& call) {
  for (const Tensor& result : ops::sort(call.tensor("x"), call.integer("axis"), call.flag("descending")))
    call.give(result);
}

void new_array(Call& call) { call.give(ops::list_new(call.dtype("dtype", DType::float32))); }

void array_length(Call& call) {
  call.give(ops::full(call.is_pdmodel() ? Shape{1} : Shape(), ops::list_length(call.tensor("array")), DType::int64));
}

void array_write(Call& call) { call.give(ops::list_write(call.tensor("array"), call.tensor("i"), call.tensor("x"))); }

void array_read(Call& call) { call.give(ops::list_read(call.tensor("array"), call.tensor("i"))); }

void array_to_tensor(Call& call) {
  const Tensor array = call.tensor("array");
  call.give(ops::list_join(array, array, call.integer("axis"), call.flag("use_stack")));
}

}  // namespace sampan::formats::paddle::rules
