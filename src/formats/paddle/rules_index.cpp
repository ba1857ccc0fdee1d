#include "formats/paddle/rules.h"
#include "sampan/core/windows.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/index.h"
#include "sampan/ops/list.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle::rules {
namespace {

// Paddle takes a column for a vector.
Tensor row_numbers(const Call& call) {
  const Tensor index = call.tensor("index");
  return index.rank() == 2 && index.dim(1) == 1 ? ops::reshape(index, {index.dim(0)}) : index;
}

}  // namespace

void gather(Call& call) { call.give(ops::gather(call.tensor("x"), row_numbers(call), call.integer("axis", 0))); }

void scatter(Call& call) {
  const Tensor index = row_numbers(call);
  Tensor updates = call.tensor("updates");
  // Rows beyond the length of the index go unused.
  if (index.rank() == 1 && updates.rank() > 0 && updates.dim(0) != index.dim(0)) {
    updates = ops::strided_slice(updates, {0}, {0}, {index.dim(0)}, {1});
  }
  call.give(ops::scatter(call.tensor("x"), index, updates, call.flag("overwrite", true)));
}

void index_sample(Call& call) { call.give(ops::take_along_axis(call.tensor("x"), call.tensor("index"), 1)); }

void index_put(Call& call) {
  const Tensor x = call.tensor("x");
  TensorList indices;
  for (const Tensor& index : call.tensors("indices")) {
    if (index.dtype() != DType::boolean) {
      indices.push_back(index);
      continue;
    }
    check(index.rank() <= x.rank() - std::ssize(indices), "a mask of shape {} does not fit the shape {}.",
          index.shape(), x.shape());
    const Dim* first = x.shape().begin() + indices.size();
    const Tensor places = ops::mask_indices(index, Shape(first, first + index.rank()));
    for (int64_t axis = 0; axis < index.rank(); ++axis) indices.push_back(ops::select(places, 0, axis));
  }
  call.give(ops::index_put(x, indices, call.tensor("value"), call.flag("accumulate")));
}

void masked_select(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor mask = call.tensor("mask");
  const Shape shape = broadcast_shapes(x.shape(), mask.shape());
  const auto flat = [&](const Tensor& tensor) {
    return ops::reshape(ops::expand(tensor, shape), {element_count(shape)});
  };
  call.give(ops::gather_nd(flat(x), ops::nonzero(flat(mask))));
}

void masked_fill(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(ops::where(call.tensor("mask"), ops::cast(call.tensor("value"), x.dtype()), x));
}

void put_along_axis(Call& call) {
  const std::string reduce = call.text("reduce", "assign");
  require_supported(
      reduce == "assign" || (reduce == "add" && call.flag("include_self", true) && call.flag("Include_self", true)),
      "this use of reduce='{}'", reduce);
  call.give(ops::put_along_axis(call.tensor("x"), call.tensor("indices"), call.tensor("value"), call.integer("axis"),
                                reduce == "add"));
}

void repeat_interleave(Call& call) {
  const Tensor x = call.tensor("x");
  const int64_t axis = existing_axis(call.integer("axis"), x.rank());
  Shape apart = x.shape();
  apart.insert(apart.begin() + axis + 1, call.size("repeats"));
  call.give(ops::flatten(ops::expand(ops::unsqueeze(x, {axis + 1}), apart), axis, axis + 1));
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
