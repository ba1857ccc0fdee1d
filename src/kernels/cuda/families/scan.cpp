#include "kernels/cuda/families/scan.h"

#include "kernels/cuda/device/scan.cuh"
#include "kernels/cuda/families/families.h"

namespace sampan::cuda {
namespace {

// In the widest type of its kind, so that a running result is rounded only once.
bool scan(const Tensor& x, Extents extents, std::string_view name, bool reverse, const Tensor& out) {
  if (is_complex(x.dtype()) || !are_on_card({x})) return false;
  const DType state = is_floating(x.dtype()) ? DType::float64 : DType::int64;
  const device::Lines lines = plan_lines(out.device(), extents, pack_width(x.dtype()), Cut::into_parts);
  const std::string function = format_text("scan<{}, {}, formulas::{}, {}>", type_name(x.dtype()),
                                           type_name(out.dtype()), name, type_name(state));
  Tensor totals;
  if (lines.parts.value > 1) {
    totals = Tensor::empty({lines.count}, state, out.device());
    launch(out.device(), {"scan.cuh", function}, blocks_for(lines),
           device::ScanCall{lines, x.bytes(), nullptr, totals.bytes(), reverse});
  }
  launch(out.device(), {"scan.cuh", function}, blocks_for(lines),
         device::ScanCall{lines, x.bytes(), out.bytes(), address(totals), reverse});
  return true;
}

bool cumsum(const KernelCall& call, const Tensor& x, int64_t axis, bool reverse) {
  return scan(x, around(x, axis), "Sum", reverse, call.outputs[0]);
}

bool cumprod(const KernelCall& call, const Tensor& x, int64_t axis) {
  return scan(x, around(x, axis), "Product", false, call.outputs[0]);
}

bool logcumsumexp(const KernelCall& call, const Tensor& x, int64_t axis) {
  return scan(x, around(x, axis), "LogSumExp", false, call.outputs[0]);
}

bool walk_in_order(const KernelCall& call, const Tensor& x, const Tensor& factor, int64_t axis, bool reverse,
                   bool largest) {
  if (is_complex(x.dtype()) || !are_on_card_as(x.dtype(), {x, factor})) return false;
  device::Lines lines = plan_lines(call.device, around(x, axis), 1, Cut::whole_lines);
  lines.team_bits = 0;
  launch(call.device, {"scan.cuh", instance(call.name, {x.dtype()})}, blocks_for(lines),
         device::InOrderCall{lines, x.bytes(), address(factor), call.outputs[0].bytes(), reverse, largest});
  return true;
}

bool linear_recurrence(const KernelCall& call, const Tensor& factor, const Tensor& term, int64_t axis, bool reverse) {
  return walk_in_order(call, term, factor, axis, reverse, false);
}

bool running_extreme_position(const KernelCall& call, const Tensor& x, int64_t axis, bool largest) {
  return walk_in_order(call, x, {}, axis, false, largest);
}

}  // namespace

void accumulate_lines(const Tensor& x, Extents extents, const Tensor& out) { scan(x, extents, "Sum", false, out); }

void add_scan_kernels() {
  add_kernel("cumsum", typed<cumsum>);
  add_kernel("cumprod", typed<cumprod>);
  add_kernel("logcumsumexp", typed<logcumsumexp>);
  add_kernel("linear_recurrence", typed<linear_recurrence>);
  add_kernel("running_extreme_position", typed<running_extreme_position>);
}

}  // namespace sampan::cuda
