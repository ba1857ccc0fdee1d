#include "kernels/cpu/reduction/reduce.h"

#include <algorithm>
#include <cstring>

namespace sampan::cpu {
namespace {

// A pass shortens an axis by at most these factors. That bounds the rounding error, and gives threads work to share.
constexpr int64_t kRowBlock = 4096;
constexpr int64_t kColumnBlock = 128;
constexpr int64_t kColumnBytes = 4096;  // of totals at once
constexpr int64_t kGrain = 65536;

int64_t divide_up(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Takes [outer, length, inner] to [outer, blocks(), inner].
struct Pass {
  int64_t outer;
  int64_t length;
  int64_t inner;

  int64_t block() const { return inner == 1 ? kRowBlock : kColumnBlock; }
  int64_t blocks() const { return divide_up(length, block()); }
};

void run_pass(const Context& context, const Reducer& reducer, Pass pass, const Tensor& source, const Tensor& target) {
  const int64_t item = item_size(source.dtype());
  const std::byte* x = source.bytes();
  std::byte* out = target.bytes();
  const int64_t blocks = pass.blocks();
  if (pass.inner == 1 && blocks == 1) {
    // A row costs a few vectors' worth however short it is.
    return context.parallel_for(pass.outer, kGrain / (pass.length + 32), [&](int64_t begin, int64_t end) {
      reducer.rows(x + begin * pass.length * item, end - begin, pass.length, out + begin * item);
    });
  }
  const int64_t strip = std::min(pass.inner, kColumnBytes / item);
  const int64_t strips = divide_up(pass.inner, strip);
  const int64_t grain = divide_up(kGrain, std::min(pass.length, pass.block()) * strip);
  context.parallel_for(pass.outer * blocks * strips, grain, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const int64_t column = piece % strips * strip;
      const int64_t result_row = piece / strips;
      const int64_t first = result_row % blocks * pass.block();
      const int64_t count = std::min(pass.block(), pass.length - first);
      const std::byte* from = x + ((result_row / blocks * pass.length + first) * pass.inner + column) * item;
      std::byte* to = out + (result_row * pass.inner + column) * item;
      if (pass.inner == 1) {
        reducer.rows(from, 1, count, to);
      } else {
        reducer.columns(from, count, pass.inner, std::min(strip, pass.inner - column), to);
      }
    }
  });
}

}  // namespace

void reduce(const Context& context, const Reducer& reducer, const Tensor& x, AxisSet axes, const Tensor& out) {
  if (x.numel() == out.numel()) {
    std::memcpy(out.bytes(), x.bytes(), out.nbytes());
    return;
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
      Tensor next = left == out.numel() ? out : Tensor::empty({left}, x.dtype(), x.device());
      run_pass(context, reducer, pass, partial, next);
      partial = std::move(next);
    }
    if (axis < 0) break;
    pass.outer /= x.size(axis);
    pass.inner *= x.size(axis);
  }
}

}  // namespace sampan::cpu
