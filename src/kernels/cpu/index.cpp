#include "kernels/cpu/declared/index.h"

#include <algorithm>
#include <cstring>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/selection.h"

namespace sampan::cpu {
namespace {

constexpr ErrorKind kIndexError = ErrorKind::out_of_range;
constexpr ErrorKind kValueError = ErrorKind::invalid_argument;

Selection select_points(const Context& context, const Tensor& x, const Tensor& index, ErrorKind out_of_range) {
  const Shape picks(index.shape().begin(), index.shape().end() - 1);
  return select_by_indices(context, x, coordinates_of_points(index), 0, out_of_range, picks);
}

Tensor checked_ids(const Context& context, const Tensor& x, int64_t classes) {
  Tensor ids = contiguous_as(context, x, DType::int64);
  const int64_t* first = ids.data<int64_t>();
  for (int64_t i = 0, count = ids.numel(); i < count; ++i) {
    check(formulas::is_class(first[i], classes), "each id must be in [0, {}), but element {} of x is {}.", classes, i,
          first[i]);
  }
  return ids;
}

// The coordinates of the true elements in row-major order, as [count, rank] or, with `by_axis`, [rank, count].
Tensor coordinates_of_true(const Tensor& mask, bool by_axis) {
  const auto* flags = mask.data<uint8_t>();
  const int64_t total = mask.numel();
  const int64_t rank = mask.rank();
  int64_t count = 0;
  for (int64_t i = 0; i < total; ++i) count += flags[i] != 0 ? 1 : 0;
  Tensor out = Tensor::empty(by_axis ? Shape{rank, count} : Shape{count, rank}, DType::int64);
  if (out.numel() == 0) return out;

  const int64_t point_step = by_axis ? 1 : rank;
  const int64_t axis_step = by_axis ? count : 1;
  const int64_t length = mask.size(-1);
  auto* points = out.data<int64_t>();
  int64_t* columns = points + (rank - 1) * axis_step;
  IntList row(rank - 1);
  for (int64_t found = 0; found < count; flags += length) {
    const int64_t first = found;
    // Every column is written, and kept by moving on: a branch on a random mask would mispredict half the time.
    for (int64_t column = 0; column < length && found < count; ++column) {
      columns[found * point_step] = column;
      found += flags[column] != 0 ? 1 : 0;
    }
    for (int64_t axis = 0; axis < rank - 1; ++axis) {
      const int64_t coordinate = row[axis];
      for (int64_t i = first; i < found; ++i) points[i * point_step + axis * axis_step] = coordinate;
    }
    for (int64_t axis = rank - 2; axis >= 0 && ++row[axis] == mask.size(axis); --axis) row[axis] = 0;
  }
  return out;
}

}  // namespace

void index_get(const Context& context, const Tensor& x, const TensorList& indices, int64_t axis, const Tensor& out) {
  read_rows(context, x, select_by_indices(context, x, indices, axis, kIndexError), out);
}

void index_sum(const Context& context, const Tensor& value, const TensorList& indices, int64_t axis, const Shape& shape,
               const Tensor& out) {
  const Selection selection = select_by_indices(context, out, indices, axis, kIndexError);
  copy(context, Tensor::number(0), out);
  write_rows(context, out, selection, value, Combine::add, out);
}

void index_put(const Context& context, const Tensor& x, const TensorList& indices, const Tensor& value, bool accumulate,
               int64_t axis, const Tensor& out) {
  write_rows(context, x, select_by_indices(context, x, indices, axis, kIndexError), value, assign_or_add(accumulate),
             out);
}

void gather(const Context& context, const Tensor& x, const Tensor& index, int64_t axis, const Tensor& out) {
  read_rows(context, x, select_by_indices(context, x, {index}, axis, kIndexError), out);
}

void index_select(const Context& context, const Tensor& x, const Tensor& index, int64_t axis, const Tensor& out) {
  read_rows(context, x, select_by_indices(context, x, {index}, axis, kValueError), out);
}

void index_add(const Context& context, const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
               const Tensor& out) {
  write_rows(context, x, select_by_indices(context, x, {index}, axis, kValueError), value, Combine::add, out);
}

void scatter(const Context& context, const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite,
             const Tensor& out) {
  const Selection selection = select_by_indices(context, x, {index}, 0, kIndexError);
  if (overwrite) return write_rows(context, x, selection, updates, Combine::assign, out);
  write_rows(context, x, selection, Tensor::number(0), Combine::assign, out);
  write_rows(context, out, selection, updates, Combine::add, out);
}

void gather_nd(const Context& context, const Tensor& x, const Tensor& index, const Tensor& out) {
  read_rows(context, x, select_points(context, x, index, kValueError), out);
}

void scatter_nd_add(const Context& context, const Tensor& x, const Tensor& index, const Tensor& updates,
                    const Tensor& out) {
  write_rows(context, x, select_points(context, x, index, kIndexError), updates, Combine::add, out);
}

void take_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis, const Tensor& out) {
  read_along_axis(context, x, indices, axis, out);
}

void put_along_axis(const Context& context, const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                    bool accumulate, const Tensor& out) {
  write_rows(context, x, select_along_axis(context, x, indices, axis), values, assign_or_add(accumulate), out);
}

void reduce_along_axis(const Context& context, const Tensor& x, const Tensor& indices, const Tensor& values,
                       int64_t axis, const std::string& reduce, const Tensor& out) {
  write_rows(context, x, select_along_axis(context, x, indices, axis), values, combine_named(reduce), out);
}

void embedding(const Context& context, const Tensor& x, const Tensor& weight, int64_t padding_idx,
               bool scale_grad_by_freq, const Tensor& out) {
  const Tensor ids = checked_ids(context, x, weight.size(0));
  read_rows(context, weight, {1, weight.size(0), weight.size(1), ids, out.shape()}, out);
  if (padding_idx < 0) return;
  const int64_t row_bytes = weight.size(1) * item_size(weight.dtype());
  for (int64_t i = 0; i < ids.numel(); ++i) {
    if (ids.data<int64_t>()[i] == padding_idx) std::memset(out.bytes() + i * row_bytes, 0, row_bytes);
  }
}

void one_hot(const Context& context, const Tensor& x, Dim num_classes, const Tensor& out) {
  const Tensor ids = checked_ids(context, x, num_classes.value());
  copy(context, Tensor::number(0), out);
  for (int64_t i = 0; i < ids.numel(); ++i) out.data<float>()[i * num_classes.value() + ids.data<int64_t>()[i]] = 1;
}

Tensor nonzero(const Context& context, const Tensor& x) {
  return coordinates_of_true(contiguous_as(context, x, DType::boolean), false);
}

Tensor mask_indices(const Context& context, const Tensor& mask, const Shape& shape) {
  return coordinates_of_true(mask, true);
}

Tensor repeat_indices(const Context& context, const Tensor& repeats, Dim size) {
  const Tensor wide = contiguous_as(context, repeats, DType::int64);
  const int64_t* counts = wide.data<int64_t>();
  Dim total = 0;
  for (int64_t i = 0; i < wide.numel(); ++i) {
    check(counts[i] >= 0, "repeats cannot be negative, but element {} is {}.", i, counts[i]);
    total = total + counts[i];
  }
  Tensor out = Tensor::empty({total}, DType::int64);
  auto* next = out.data<int64_t>();
  for (int64_t i = 0; i < wide.numel(); ++i) next = std::fill_n(next, counts[i], i);
  return out;
}

void pad_indices(const Context& context, Dim size, Dim before, Dim after, const std::string& mode, const Tensor& out) {
  const bool reflects = mode == "reflect";
  const bool wraps = mode == "circular";
  for (int64_t i = 0; i < out.numel(); ++i) {
    out.data<int64_t>()[i] = formulas::padding_source(i - before.value(), size.value(), reflects, wraps);
  }
}

}  // namespace sampan::cpu
