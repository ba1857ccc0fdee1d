#include "kernels/cpu/selection.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/strided_loop.h"
#include "sampan/core/element_types.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrainRows = 16 << 10;

// Takes values, so that a caller's loop keeps them in registers.
[[noreturn, gnu::noinline]] void refuse_index(int64_t index, int64_t axis, int64_t size, ErrorKind kind) {
  fail(kind, "index {} is out of range for axis {} of size {}.", index, axis, size);
}

inline int64_t checked_position(int64_t index, int64_t axis, int64_t size, ErrorKind out_of_range) {
  if (!formulas::is_in_range(index, size)) refuse_index(index, axis, size, out_of_range);
  return formulas::from_front(index, size);
}

// Adds each index, checked and counted from the front, times `stride` to `rows`.
void add_offsets(const Context& context, const Tensor& index, int64_t axis, int64_t size, int64_t stride,
                 ErrorKind out_of_range, const Tensor& rows) {
  const Tensor wide = index.dtype() == DType::int64 ? index : contiguous_as(context, index, DType::int64);
  const StridedLoop loop(rows.shape(), {&wide, &rows});
  const int64_t step = loop.step(0) / item_size(DType::int64);
  loop.run(context, kGrainRows, [=](std::byte* const* operands, int64_t count) {
    const auto* positions = reinterpret_cast<const int64_t*>(operands[0]);
    auto* offsets = reinterpret_cast<int64_t*>(operands[1]);
    for (int64_t i = 0; i < count; ++i) {
      offsets[i] += checked_position(positions[i * step], axis, size, out_of_range) * stride;
    }
  });
}

// With a size known to the compiler, the copy of a row is one move. Zero stands for any size.
template <int64_t Bytes>
void gather_block(const std::byte* block, const int64_t* rows, int64_t count, int64_t row_bytes, std::byte* out) {
  const int64_t bytes = Bytes == 0 ? row_bytes : Bytes;
  for (int64_t i = 0; i < count; ++i) std::memcpy(out + i * bytes, block + rows[i] * bytes, bytes);
}

// `starts` has the first element of the line that each index reads from, whose elements are `stride` bytes apart.
template <int64_t Bytes>
void gather_elements(const Context& context, const Tensor& starts, const Tensor& indices, int64_t axis, int64_t size,
                     int64_t stride, const Tensor& out) {
  const StridedLoop loop(out.shape(), {&starts, &indices, &out});
  loop.run(context, kGrainRows, [&](std::byte* const* rows, int64_t count) {
    const int64_t bytes = Bytes == 0 ? item_size(out.dtype()) : Bytes;
    const int64_t step = loop.step(0);
    const std::byte* line = rows[0];
    const auto* positions = reinterpret_cast<const int64_t*>(rows[1]);
    std::byte* target = rows[2];
    const int64_t length = size;  // these two in locals, which the writes cannot alias
    const int64_t spacing = stride;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) {
      const int64_t position = checked_position(positions[i], axis, length, ErrorKind::out_of_range);
      std::memcpy(target + i * bytes, line + i * step + position * spacing, bytes);
    }
  });
}

// One of the `outer` blocks to update. Only rows from `first` up to `last` are this thread's.
struct BlockUpdate {
  std::byte* block;
  const int64_t* rows;
  int64_t count;
  const std::byte* values;
  int64_t row_bytes;
  int64_t first;
  int64_t last;

  template <class Body>
  void for_each_row(const Body& body) const {
    const BlockUpdate local = *this;  // which the writes cannot alias
    for (int64_t i = 0; i < local.count; ++i) {
      const int64_t row = local.rows[i];
      if (row >= local.first && row < local.last) {
        body(local.block + row * local.row_bytes, local.values + i * local.row_bytes);
      }
    }
  }
};
using UpdateBlock = void (*)(const BlockUpdate&);

template <int64_t Bytes>
void assign_block(const BlockUpdate& update) {
  const int64_t bytes = Bytes == 0 ? update.row_bytes : Bytes;
  update.for_each_row([=](std::byte* row, const std::byte* value) { std::memcpy(row, value, bytes); });
}

template <Combine How, class T>
T combined(T a, T b) {
  if constexpr (kIsHalf<T>) {
    return T(formulas::combined<How>(static_cast<float>(a), static_cast<float>(b)));
  } else {
    return formulas::combined<How>(a, b);
  }
}

template <Combine How, class T>
void combine_block(const BlockUpdate& update) {
  const int64_t length = update.row_bytes / static_cast<int64_t>(sizeof(T));
  update.for_each_row([=](std::byte* row, const std::byte* value) {
    auto* target = reinterpret_cast<T*>(row);
    const auto* source = reinterpret_cast<const T*>(value);
    int64_t i = 0;
    if constexpr (How == Combine::add && std::is_same_v<T, float>) {  // an embedding's gradient
      // NOLINTNEXTLINE(modernize-use-using): in an alias, Clang ignores the alignment
      typedef float Floats __attribute__((vector_size(16), aligned(4), may_alias));
      for (; i + 4 <= length; i += 4)
        *reinterpret_cast<Floats*>(target + i) += *reinterpret_cast<const Floats*>(source + i);
    }
    for (; i < length; ++i) target[i] = combined<How>(target[i], source[i]);
  });
}

UpdateBlock block_updater(Combine combine, DType dtype, int64_t row_bytes) {
  if (combine == Combine::assign) {
    return row_bytes == 4 ? assign_block<4> : (row_bytes == 8 ? assign_block<8> : assign_block<0>);
  }
  return visit_dtype(dtype, [&]<class T>() -> UpdateBlock {
    if constexpr (!kIsComplex<T> && !std::is_same_v<T, bool>) {
      if (combine == Combine::multiply) return combine_block<Combine::multiply, T>;
      if (combine == Combine::minimum) return combine_block<Combine::minimum, T>;
      if (combine == Combine::maximum) return combine_block<Combine::maximum, T>;
    }
    return combine_block<Combine::add, T>;
  });
}

}  // namespace

Selection select_by_indices(const Context& context, const Tensor& x, const TensorList& indices, int64_t axis,
                            ErrorKind out_of_range, Shape picks) {
  axis = normalize_axis(axis, x.rank());
  const int64_t after = axis + std::ssize(indices);
  Selection selection = unfilled_selection(x, indices, axis, std::move(picks), {});
  std::fill_n(selection.rows.data<int64_t>(), selection.rows.numel(), 0);
  for (int64_t i = after; i-- > axis;) {
    add_offsets(context, indices[i - axis], i, x.size(i), selection.extent, out_of_range, selection.rows);
    selection.extent *= x.size(i);
  }
  return selection;
}

Selection select_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis) {
  axis = normalize_axis(axis, x.rank());
  Selection selection{1, x.numel(), 1, Tensor::empty(indices.shape(), DType::int64), indices.shape()};
  if (indices.numel() == 0) return selection;
  // From the last axis outwards, each slice of offsets is the first one moved by the stride.
  const IntList strides = contiguous_strides(x.shape());
  auto* offsets = selection.rows.data<int64_t>();
  offsets[0] = 0;
  for (int64_t i = x.rank() - 1, done = 1; i >= 0; done *= indices.size(i--)) {
    const int64_t stride = i == axis ? 0 : strides[i];
    const int64_t slices = indices.size(i);
    for (int64_t slice = 1; slice < slices; ++slice) {
      for (int64_t k = 0; k < done; ++k) offsets[slice * done + k] = offsets[k] + slice * stride;
    }
  }
  const bool scalar = x.rank() == 0;
  add_offsets(context, indices, axis, scalar ? 1 : x.size(axis), scalar ? 1 : strides[axis], ErrorKind::out_of_range,
              selection.rows);
  return selection;
}

void read_rows(const Context& context, const Tensor& x, const Selection& selection, const Tensor& out) {
  const int64_t count = selection.rows.numel();
  const int64_t row_bytes = selection.inner * item_size(x.dtype());
  const auto gather = row_bytes == 4 ? gather_block<4> : (row_bytes == 8 ? gather_block<8> : gather_block<0>);
  const int64_t grain = std::min(kGrainRows, kCopyGrainBytes / row_bytes);
  context.parallel_for(selection.outer * count, grain, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin / count; begin < end; ++block) {
      const int64_t stop = std::min(end, (block + 1) * count);
      gather(x.bytes() + block * selection.extent * row_bytes, selection.rows.data<int64_t>() + (begin - block * count),
             stop - begin, row_bytes, out.bytes() + begin * row_bytes);
      begin = stop;
    }
  });
}

void read_along_axis(const Context& context, const Tensor& x, const Tensor& indices, int64_t axis, const Tensor& out) {
  if (x.rank() == 0) return read_along_axis(context, x.alias({1}), indices.alias({1}), 0, out.alias({1}));
  axis = normalize_axis(axis, x.rank());
  const int64_t item = item_size(x.dtype());
  Layout starts = x.layout();
  const int64_t stride = std::exchange(starts.strides[axis], 0) * item;
  const auto gather = item == 4 ? gather_elements<4> : (item == 8 ? gather_elements<8> : gather_elements<0>);
  gather(context, x.alias(out.shape(), std::move(starts)), contiguous_as(context, indices, DType::int64), axis,
         x.size(axis), stride, out);
}

void write_rows(const Context& context, const Tensor& x, const Selection& selection, const Tensor& value,
                Combine combine, const Tensor& out) {
  Tensor values = value;
  if (value.shape() != selection.shape || value.dtype() != out.dtype() || !value.is_contiguous()) {
    values = Tensor::empty(selection.shape, out.dtype());
    copy(context, value, values);
  }
  copy_unless_in_place(context, x, out);
  if (values.numel() == 0) return;

  // Threads share out the rows of the result, and each reads every index. For short rows in one block that reading
  // is most of the work, and a second thread gains nothing.
  const int64_t count = selection.rows.numel();
  const int64_t extent = selection.extent;
  const int64_t row_bytes = selection.inner * item_size(out.dtype());
  const int64_t rows = selection.outer * extent;
  const int parts = selection.outer == 1 && row_bytes < 64 ? 1 : context.parts(values.nbytes(), kCopyGrainBytes);
  const UpdateBlock update = block_updater(combine, out.dtype(), row_bytes);
  context.parallel_for(rows, rows / parts, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin / extent; block * extent < end; ++block) {
      update({out.bytes() + block * extent * row_bytes, selection.rows.data<int64_t>(), count,
              values.bytes() + block * count * row_bytes, row_bytes, begin - block * extent, end - block * extent});
    }
  });
}

}  // namespace sampan::cpu
