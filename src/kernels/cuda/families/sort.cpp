#include "kernels/cuda/device/sort.cuh"

#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/lines.h"

namespace sampan::cuda {
namespace {

using device::kSortTile;

void run_network(Device device, device::SortEntry* entries, int64_t count, int64_t padded) {
  const auto run = [&](int64_t span, int64_t distance, int64_t last_span) {
    launch(device, {"sort.cuh", "sort_steps"},
           distance < kSortTile ? divide_up(count, kSortTile) : blocks_for(count / 2),
           device::SortCall{entries, count, padded, span, distance, last_span, entries, kSortTile});
  };
  run(2, 1, std::min<int64_t>(padded, kSortTile));
  for (int64_t span = int64_t{2} * kSortTile; span <= padded; span *= 2) {
    for (int64_t distance = span / 2; distance >= kSortTile / 2; distance /= 2) run(span, distance, span);
  }
}

// The first `kept` of each tile, which is a part of one line. `kept` is a power of two.
Tensor winners_of_tiles(const Tensor& entries, int kept) {
  const int64_t tiles = entries.numel() / kSortTile;
  Tensor winners = Tensor::empty({tiles * kept}, entries.dtype(), entries.device());
  launch(entries.device(), {"sort.cuh", "sort_steps"}, tiles,
         device::SortCall{entries.data<device::SortEntry>(), entries.numel(), kSortTile, 2, 1, kSortTile,
                          winners.data<device::SortEntry>(), kept});
  return winners;
}

// Fills each line of the outputs with the first elements of that line of `x` in order.
bool sort(const KernelCall& call, const Tensor& x, int64_t axis, bool descending) {
  if (!are_on_card({x})) return false;
  const Tensor& out = call.outputs[0];
  const auto [outer, size, inner] = around(x, axis);
  auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(size)));
  Tensor entries = Tensor::empty({outer * inner * padded}, DType::complex128, call.device);
  device::EntriesCall move{entries.numel(),
                           x.bytes(),
                           size,
                           divisor(inner),
                           divisor(padded),
                           entries.data<device::SortEntry>(),
                           descending,
                           divisor(around(out, axis).size)};
  const std::string function = instance("sort_entries", {x.dtype()});
  launch(call.device, {"sort.cuh", function}, blocks_for(move.count), move);
  const auto kept = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(move.kept.value)));
  for (; padded > kSortTile && kept < kSortTile; padded = padded / kSortTile * kept) {
    entries = winners_of_tiles(entries, static_cast<int>(kept));
  }
  move.entries = entries.data<device::SortEntry>();
  move.padded = divisor(padded);
  run_network(call.device, move.entries, entries.numel(), padded);
  move.count = out.numel();
  move.out = out.bytes();
  move.indices = call.outputs[1].data<device::Size>();
  launch(call.device, {"sort.cuh", function}, blocks_for(move.count), move);
  return true;
}

bool topk(const KernelCall& call, const Tensor& x, Dim k, int64_t axis, bool largest) {
  return sort(call, x, axis, largest);
}

bool searchsorted(const KernelCall& call, const Tensor& sequence, const Tensor& values, bool right) {
  if (!are_on_card_as(sequence.dtype(), {sequence, values})) return false;
  const int64_t row_values = sequence.rank() == 1 ? values.numel() : values.size(-1);
  launch(call.device, {"sort.cuh", instance("search_sorted", {values.dtype()})}, blocks_for(values.numel()),
         device::SearchCall{values.numel(), sequence.bytes(), values.bytes(), sequence.size(-1), divisor(row_values),
                            right, call.outputs[0].data<device::Size>()});
  return true;
}

}  // namespace

void add_sort_kernels() {
  add_kernel("sort", typed<sort>);
  add_kernel("topk", typed<topk>);
  add_kernel("searchsorted", typed<searchsorted>);
}

}  // namespace sampan::cuda
