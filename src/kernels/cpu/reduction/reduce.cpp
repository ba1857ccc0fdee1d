#include "kernels/cpu/reduction/reduce.h"

#include <algorithm>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {
namespace {

// A pass shortens an axis by at most these factors. That bounds the rounding error, and gives threads work to share.
constexpr int64_t kRowBlock = 4096;
constexpr int64_t kColumnBlock = 128;
constexpr int64_t kColumnBytes = 4096;  // of totals at once
constexpr int64_t kGrain = 65536;

// Takes [outer, length, inner] to [outer, blocks(), inner].
struct Pass {
  int64_t outer;
  int64_t length;
  int64_t inner;

  int64_t block() const { return inner == 1 ? kRowBlock : kColumnBlock; }
  int64_t blocks() const { return divide_up(length, block()); }
};

// Gives parts of the source in the reducer's type. A narrower one is converted a part at a time, never as a whole.
class Reader {
 public:
  Reader(const Tensor& source, DType dtype, int64_t capacity)
      : data_(source.bytes()),
        source_item_(item_size(source.dtype())),
        item_(item_size(dtype)),
        convert_(source.dtype() == dtype ? nullptr : row_converter(source.dtype(), dtype)),
        converted_(convert_ != nullptr ? capacity * item_ : 0) {}

  struct Part {
    const std::byte* data;
    int64_t stride;
  };

  // `count` rows of `width` elements, which start `stride` elements apart from `first` on.
  Part read(int64_t first, int64_t count, int64_t stride, int64_t width) const {
    const std::byte* const from = data_ + first * source_item_;
    if (convert_ == nullptr) return {from, stride};
    const int64_t runs = stride == width ? 1 : count;
    for (int64_t run = 0; run < runs; ++run) {
      convert_(from + run * stride * source_item_, source_item_, converted_.data() + run * width * item_, item_,
               count / runs * width);
    }
    return {converted_.data(), width};
  }

 private:
  const std::byte* data_;
  int64_t source_item_;
  int64_t item_;
  ConvertRow convert_;
  Workspace<std::byte> converted_;
};

void run_pass(const Context& context, const Reducer& reducer, Pass pass, const Tensor& source, const Tensor& target) {
  const int64_t item = item_size(target.dtype());
  std::byte* out = target.bytes();
  const int64_t blocks = pass.blocks();
  if (pass.inner == 1 && blocks == 1) {
    // A row costs a few vectors' worth however short it is.
    return context.parallel_for(pass.outer, kGrain / (pass.length + 32), [&](int64_t begin, int64_t end) {
      const Reader reader(source, target.dtype(), kRowBlock);
      const int64_t step = kRowBlock / pass.length;
      for (int64_t row = begin; row < end; row += step) {
        const int64_t count = std::min(step, end - row);
        reducer.rows(reader.read(row * pass.length, count, pass.length, pass.length).data, count, pass.length,
                     out + row * item);
      }
    });
  }
  const int64_t strip = std::min(pass.inner, kColumnBytes / item);
  const int64_t strips = divide_up(pass.inner, strip);
  const int64_t grain = divide_up(kGrain, std::min(pass.length, pass.block()) * strip);
  context.parallel_for(pass.outer * blocks * strips, grain, [&](int64_t begin, int64_t end) {
    const Reader reader(source, target.dtype(), std::min(pass.length, pass.block()) * strip);
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t column = piece % strips * strip;
      const int64_t result_row = piece / strips;
      const int64_t first = result_row % blocks * pass.block();
      const int64_t count = std::min(pass.block(), pass.length - first);
      const int64_t width = std::min(strip, pass.inner - column);
      const auto [from, stride] =
          reader.read((result_row / blocks * pass.length + first) * pass.inner + column, count, pass.inner, width);
      std::byte* to = out + (result_row * pass.inner + column) * item;
      if (pass.inner == 1) {
        reducer.rows(from, 1, count, to);
      } else {
        reducer.columns(from, count, stride, width, to);
      }
    }
  });
}

}  // namespace

void reduce(const Context& context, const Reducer& reducer, const Tensor& x, AxisSet axes, const Tensor& out) {
  if (x.numel() == out.numel()) {
    return row_converter(x.dtype(), out.dtype())(x.bytes(), item_size(x.dtype()), out.bytes(), item_size(out.dtype()),
                                                 x.numel());
  }
  // Each run of neighbouring reduced axes is taken as one, innermost first.
  Tensor partial = x;
  Pass pass{x.numel(), 1, 1};
  for (int64_t axis = x.rank() - 1; axis >= -1; --axis) {
    if (axis >= 0 && (axes.contains(axis) || x.size(axis) == 1)) {
      pass.outer /= x.size(axis);
      pass.length *= x.size(axis);
      continue;
    }
    for (; pass.length > 1; pass.length = pass.blocks()) {
      const int64_t left = pass.outer * pass.blocks() * pass.inner;
      Tensor next = left == out.numel() ? out : Tensor::empty({left}, out.dtype(), x.device());
      run_pass(context, reducer, pass, partial, next);
      partial = std::move(next);
    }
    if (axis < 0) break;
    pass.outer /= x.size(axis);
    pass.inner *= x.size(axis);
  }
}

}  // namespace sampan::cpu
