#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/families/map.h"
#include "kernels/cuda/families/scan.h"
#include "kernels/cuda/families/selection.h"
#include "sampan/core/windows.h"

namespace sampan::cuda {
namespace {

constexpr ErrorKind kIndexError = ErrorKind::out_of_range;
constexpr ErrorKind kValueError = ErrorKind::invalid_argument;

bool read(const KernelCall& call, const Tensor& x, const Selection& selection) {
  read_rows(x, selection, call.outputs[0]);
  await_alarms(call.device);
  return true;
}

// A bad index raises before anything is written.
bool write(const KernelCall& call, const Tensor& x, const Selection& selection, const Tensor& value, Combine combine) {
  await_alarms(call.device);
  copy_unless_in_place(x, call.outputs[0]);
  write_rows(selection, value, combine, call.outputs[0]);
  return true;
}

Selection select_points(const KernelCall& call, const Tensor& x, const Tensor& index, ErrorKind out_of_range) {
  const Shape picks(index.shape().begin(), index.shape().end() - 1);
  return select_by_indices(call, x, coordinates_of_points(index), 0, out_of_range, picks);
}

// `skipped` selects nothing.
Tensor checked_ids(const KernelCall& call, const Tensor& x, int64_t classes, int64_t skipped) {
  Tensor ids = Tensor::empty(x.shape(), DType::int64, call.device);
  map("check_ids", R"(const bool fits = formulas::is_class(x0, x2);
    if (!fits) report(call.alarm, 0, x2, x1, x0);
    const Size y0 = fits && x0 != x3 ? x0 : -1;)",
      {x, positions(x.shape()), Tensor::number(classes), Tensor::number(skipped)}, {ids},
      make_alarm(call.device, call.name, kValueError, "each id must be in [0, {0}), but element {1} of x is {2}."));
  return ids;
}

bool index_get(const KernelCall& call, const Tensor& x, const TensorList& indices, int64_t axis) {
  return read(call, x, select_by_indices(call, x, indices, axis, kIndexError));
}

// It is a gradient, whose indices the forward pass has checked, so the host need not wait.
bool index_sum(const KernelCall& call, const Tensor& value, const TensorList& indices, int64_t axis) {
  const Tensor& out = call.outputs[0];
  fill(out, 0);
  write_rows(select_by_indices(call, out, indices, axis, kIndexError), value, Combine::add, out);
  return true;
}

bool index_put(const KernelCall& call, const Tensor& x, const TensorList& indices, const Tensor& value, bool accumulate,
               int64_t axis) {
  return write(call, x, select_by_indices(call, x, indices, axis, kIndexError), value, assign_or_add(accumulate));
}

bool gather(const KernelCall& call, const Tensor& x, const Tensor& index, int64_t axis) {
  return read(call, x, select_by_indices(call, x, {index}, axis, call.name == "gather" ? kIndexError : kValueError));
}

bool index_add(const KernelCall& call, const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value) {
  return write(call, x, select_by_indices(call, x, {index}, axis, kValueError), value, Combine::add);
}

bool scatter(const KernelCall& call, const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  const Selection selection = select_by_indices(call, x, {index}, 0, kIndexError);
  write(call, x, selection, overwrite ? updates : Tensor::number(0), Combine::assign);
  if (!overwrite) write_rows(selection, updates, Combine::add, call.outputs[0]);
  return true;
}

bool gather_nd(const KernelCall& call, const Tensor& x, const Tensor& index) {
  return read(call, x, select_points(call, x, index, kValueError));
}

bool scatter_nd_add(const KernelCall& call, const Tensor& x, const Tensor& index, const Tensor& updates) {
  return write(call, x, select_points(call, x, index, kIndexError), updates, Combine::add);
}

bool take_along_axis(const KernelCall& call, const Tensor& x, const Tensor& indices, int64_t axis) {
  return read(call, x, select_along_axis(call, x, indices, axis));
}

bool put_along_axis(const KernelCall& call, const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                    bool accumulate) {
  return write(call, x, select_along_axis(call, x, indices, axis), values, assign_or_add(accumulate));
}

bool reduce_along_axis(const KernelCall& call, const Tensor& x, const Tensor& indices, const Tensor& values,
                       int64_t axis, const std::string& reduce) {
  return write(call, x, select_along_axis(call, x, indices, axis), values, combine_named(reduce));
}

bool embedding(const KernelCall& call, const Tensor& x, const Tensor& weight, int64_t padding_idx) {
  return read(call, weight, {1, weight.size(0), weight.size(1), checked_ids(call, x, weight.size(0), padding_idx), {}});
}

bool one_hot(const KernelCall& call, const Tensor& x, Dim num_classes) {
  map("one_hot", "const bool y0 = x0 == x1;",
      {checked_ids(call, x, num_classes.value(), -1).alias({x.numel(), 1}), positions({num_classes})},
      {call.outputs[0].alias({x.numel(), num_classes})});
  await_alarms(call.device);
  return true;
}

// The coordinates of the true elements in row-major order: [count, rank] for nonzero, else [rank, count].
bool coordinates_of_true(const KernelCall& call, const Tensor& x) {
  const int64_t total = x.numel();
  const Tensor mask = contiguous_as(x, DType::boolean).alias({total});
  const Tensor counts = Tensor::empty({total}, DType::int64, call.device);
  accumulate_lines(mask, {total > 0 ? 1 : 0, total, 1}, counts);
  const int64_t count = total > 0 ? narrowed(counts, 0, total - 1, 1).as_int() : 0;
  const bool by_point = call.name == "nonzero";
  const Tensor out =
      Tensor::empty(by_point ? Shape{count, x.rank()} : Shape{x.rank(), count}, DType::int64, call.device);
  call.outputs.push_back(out);
  if (out.numel() == 0) return true;

  const Tensor places = Tensor::empty({total}, DType::int64, call.device);
  map("place_true", "const Size y0 = x0 ? x1 - 1 : -1, y1 = x2;", {mask, counts, positions({total})}, {counts, places});
  const Tensor found = Tensor::empty({count}, DType::int64, call.device);
  write_rows({1, count, 1, counts, {total}}, places, Combine::assign, found);
  const IntList strides = contiguous_strides(x.shape());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    map("coordinate", "const Size y0 = x0 / x1 % x2;",
        {found, Tensor::number(strides[axis]), Tensor::number(x.size(axis))},
        {out.alias({count}, select_layout(out, by_point ? 1 : 0, axis))});
  }
  return true;
}

bool pad_indices(const KernelCall& call, Dim size, Dim before, Dim after, const std::string& mode) {
  const Tensor& out = call.outputs[0];
  map("pad_indices", "const Size y0 = formulas::padding_source(x0 - x2, x1, x3, x4);",
      {positions(out.shape()), Tensor::number(size.value()), Tensor::number(before.value()),
       Tensor::number(mode == "reflect"), Tensor::number(mode == "circular")},
      {out});
  return true;
}

}  // namespace

void add_index_kernels() {
  add_kernel("index_get", typed<index_get>);
  add_kernel("index_sum", typed<index_sum>);
  add_kernel("index_put", typed<index_put>);
  for (const char* const name : {"gather", "index_select"}) add_kernel(name, typed<gather>);
  add_kernel("index_add", typed<index_add>);
  add_kernel("scatter", typed<scatter>);
  add_kernel("gather_nd", typed<gather_nd>);
  add_kernel("scatter_nd_add", typed<scatter_nd_add>);
  add_kernel("take_along_axis", typed<take_along_axis>);
  add_kernel("put_along_axis", typed<put_along_axis>);
  add_kernel("reduce_along_axis", typed<reduce_along_axis>);
  add_kernel("embedding", typed<embedding>);
  add_kernel("one_hot", typed<one_hot>);
  for (const char* const name : {"nonzero", "mask_indices"}) add_kernel(name, typed<coordinates_of_true>);
  add_kernel("pad_indices", typed<pad_indices>);
}

}  // namespace sampan::cuda
