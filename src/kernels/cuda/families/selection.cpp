#include "kernels/cuda/families/selection.h"

#include "kernels/cuda/device/selection.cuh"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/families/map.h"
#include "kernels/cuda/libraries/settings.h"

namespace sampan::cuda {
namespace {

// rows = start + index * stride, with the index checked and counted from the front.
void add_offsets(const KernelCall& call, const Tensor& start, const Tensor& index, int64_t axis, int64_t size,
                 int64_t stride, ErrorKind out_of_range, const Tensor& rows) {
  map("locate", R"(const bool fits = formulas::is_in_range(x1, x3);
    if (!fits) report(call.alarm, 0, x1, x2, x3);
    const Size y0 = fits && x0 >= 0 ? x0 + formulas::from_front(x1, x3) * x4 : -1;)",
      {start, index, Tensor::number(axis), Tensor::number(size), Tensor::number(stride)}, {rows},
      make_alarm(call.device, call.name, out_of_range, "index {0} is out of range for axis {1} of size {2}."));
}

void move_rows(const std::string& function, const Selection& selection, int width, const Tensor& whole,
               const Tensor& selected, const Tensor& last_picks = {}, Combine combine = {}) {
  const int64_t row_packs = divide_up(selection.inner, width);
  launch(selected.device(), {"selection.cuh", function},
         blocks_for(selection.outer * selection.rows.numel() * row_packs),
         device::SelectionCall{selection.outer, selection.extent, selection.inner, divisor(selection.rows.numel()),
                               divisor(row_packs), selection.rows.data<device::Size>(), whole.bytes(), selected.bytes(),
                               static_cast<device::Size*>(address(last_picks)), combine});
}

// Of picks that name one row, only the last writes.
void assign_rows(const Selection& selection, const Tensor& values, bool are_all_equal, const Tensor& out) {
  Tensor last_picks;
  if (!are_all_equal && selection.rows.numel() > 1) {
    last_picks = Tensor::empty({selection.extent}, DType::int64, out.device());
    fill(last_picks, 0);
    move_rows("find_last_picks", {1, selection.extent, 1, selection.rows, {}}, 1, out, values, last_picks);
  }
  move_rows(instance("assign_rows", {same_size_dtype(out.dtype())}), selection, pack_width(out.dtype()), out, values,
            last_picks);
}

}  // namespace

Selection select_by_indices(const KernelCall& call, const Tensor& x, const TensorList& indices, int64_t axis,
                            ErrorKind out_of_range, Shape picks) {
  axis = normalize_axis(axis, x.rank());
  const int64_t after = axis + std::ssize(indices);
  Selection selection = unfilled_selection(x, indices, axis, std::move(picks), call.device);
  if (indices.empty()) fill(selection.rows, 0);
  for (int64_t i = after; i-- > axis;) {
    add_offsets(call, i + 1 == after ? Tensor::number(0) : selection.rows, indices[i - axis], i, x.size(i),
                selection.extent, out_of_range, selection.rows);
    selection.extent *= x.size(i);
  }
  return selection;
}

Selection select_along_axis(const KernelCall& call, const Tensor& x, const Tensor& indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  Selection selection{1, x.numel(), 1, Tensor::empty(indices.shape(), DType::int64, call.device), indices.shape()};
  IntList strides = contiguous_strides(x.shape());
  const bool scalar = x.rank() == 0;
  const int64_t stride = scalar ? 1 : std::exchange(strides[axis], 0);
  add_offsets(call, positions(indices.shape(), strides), indices, axis, scalar ? 1 : x.size(axis), stride,
              ErrorKind::out_of_range, selection.rows);
  return selection;
}

void read_rows(const Tensor& x, const Selection& selection, const Tensor& out) {
  move_rows(instance("gather_rows", {same_size_dtype(x.dtype())}), selection, pack_width(x.dtype()),
            on_card(x, x.dtype(), out.device()), out);
}

void write_rows(const Selection& selection, const Tensor& value, Combine combine, const Tensor& out) {
  Tensor values = value;
  if (value.shape() != selection.shape || !are_on_card_as(out.dtype(), {value}) || !value.is_contiguous()) {
    values = Tensor::empty(selection.shape, out.dtype(), out.device());
    copy(value, values);
  }
  if (values.numel() == 0) return;
  if (combine == Combine::assign) return assign_rows(selection, values, value.numel() == 1, out);
  if (is_complex(out.dtype())) {
    const Selection parts{selection.outer, selection.extent, 2 * selection.inner, selection.rows, {2 * values.numel()}};
    return write_rows(parts, as_parts(values), combine, as_parts(out));
  }
  // A card has atomic instructions for these types.
  const Tensor wide = contiguous_as(out, compute_dtype(out.dtype()));
  const bool is_ordered = library_settings.deterministic && is_floating(out.dtype());
  move_rows(instance(is_ordered ? "combine_rows_in_order" : "combine_rows", {wide.dtype(), values.dtype()}), selection,
            1, wide, values, {}, combine);
  copy_unless_in_place(wide, out);
}

}  // namespace sampan::cuda
