#include "kernels/cuda/families/reduction.h"

#include "kernels/cpu/reduction/axis_set.h"
#include "kernels/cuda/device/reduce.cuh"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"

namespace sampan::cuda {
namespace {

// A struct of formulas/reduction.h, and the dtype that it works in.
struct Method {
  std::string_view name;
  DType state;
  int64_t divisor = 1;
  bool squares = false;
};

DeviceFunction reducing_function(DType dtype, const Method& method) {
  return {"reduce.cuh",
          format_text("reduce<{}, formulas::{}, {}>", type_name(dtype), method.name, type_name(method.state))};
}

void reduce_lines(const Tensor& x, Extents extents, Method method, const Tensor& out) {
  const device::Lines lines = plan_lines(out.device(), extents, pack_width(x.dtype()), Cut::into_parts);
  const bool is_last = lines.parts.value == 1;
  const Tensor results = is_last ? out : Tensor::empty({lines.count}, method.state, out.device());
  launch(out.device(), reducing_function(x.dtype(), method), blocks_for(lines),
         device::ReduceCall{lines, x.bytes(), array(results), is_last ? method.divisor : 1, method.squares});
  method.squares = false;
  if (!is_last) reduce_lines(results, {extents.outer, lines.parts.value, extents.inner}, method, out);
}

// Each run of neighbouring axes takes a pass, from the innermost.
bool reduce(const Tensor& x, AxisSet axes, Method method, const Tensor& result) {
  if (!are_on_card({x}) || (is_complex(x.dtype()) && method.name != "Sum")) return false;
  // The two parts of a complex number are summed apart.
  Tensor rest = is_complex(x.dtype()) ? as_parts(x) : x;
  const Tensor out = is_complex(x.dtype()) ? as_parts(result) : result;
  if (x.numel() == 0) {
    reduce_lines(rest, {out.numel(), 0, 1}, method, out);
    return true;
  }
  Extents extents{x.numel(), 1, rest.numel() / x.numel()};
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    if (!axes.contains(axis) && x.size(axis) != 1 && extents.size != 1) {
      if (extents.outer * extents.inner == out.numel()) break;
      const Tensor partial = Tensor::empty({extents.outer * extents.inner}, method.state, out.device());
      reduce_lines(rest, extents, {method.name, method.state, 1, std::exchange(method.squares, false)}, partial);
      rest = partial;
      extents.size = 1;
    }
    extents.outer /= x.size(axis);
    (axes.contains(axis) ? extents.size : extents.inner) *= x.size(axis);
  }
  reduce_lines(rest, extents, method, out);
  return true;
}

bool sum(const KernelCall& call, const Tensor& x, const IntList& axis) {
  return reduce(x, {axis, x.rank()}, {"Sum", compute_dtype(x.dtype())}, call.outputs[0]);
}

bool sum_to(const KernelCall& call, const Tensor& x) {
  const Tensor& out = call.outputs[0];
  if (x.numel() == out.numel()) {
    copy(x.alias(out.shape()), out);
    return true;
  }
  return reduce(x, AxisSet::of_broadcast(out.shape(), x.rank()), {"Sum", compute_dtype(x.dtype())}, out);
}

bool mean(const KernelCall& call, const Tensor& x, const IntList& axis) {
  const Tensor& out = call.outputs[0];
  const int64_t count = x.dtype() == DType::boolean ? 1 : x.numel() / out.numel();  // any fraction but zero is true
  check(count != 0 || is_inexact(x.dtype()), ErrorKind::zero_division, "integer division by zero.");
  return reduce(x, {axis, x.rank()}, {"Sum", compute_dtype(x.dtype()), count}, out);
}

// In float64, where a product of float32 can stray far out of range and come back.
bool prod(const KernelCall& call, const Tensor& x, const IntList& axis) {
  return reduce(x, {axis, x.rank()}, {"Product", is_floating(x.dtype()) ? DType::float64 : DType::int64},
                call.outputs[0]);
}

bool extreme(const KernelCall& call, const Tensor& x, const IntList& axis) {
  const DType state = x.dtype() == DType::boolean ? x.dtype() : compute_dtype(x.dtype());
  return reduce(x, {axis, x.rank()}, {call.name == "max" ? "Maximum" : "Minimum", state}, call.outputs[0]);
}

bool truth(const KernelCall& call, const Tensor& x, const IntList& axis) {
  return reduce(contiguous_as(x, DType::boolean), {axis, x.rank()},
                {call.name == "any" ? "Maximum" : "Minimum", DType::boolean}, call.outputs[0]);
}

bool squared_l2_norm(const KernelCall& call, const Tensor& x) {
  return reduce(x, {{}, x.rank()}, {"Sum", compute_dtype(x.dtype()), 1, true}, call.outputs[0]);
}

bool extreme_position(const KernelCall& call, const Tensor& x, int64_t axis) {
  const Extents whole = around(x, axis);
  Extents extents = whole;
  Tensor candidates;
  do {
    const device::Lines lines = plan_lines(call.device, extents, pack_width(x.dtype()), Cut::into_parts);
    const Tensor found =
        lines.parts.value == 1 ? call.outputs[0] : Tensor::empty({lines.count}, DType::int64, call.device);
    launch(call.device, {"reduce.cuh", instance("find_extreme", {x.dtype()})}, blocks_for(lines),
           device::ExtremeCall{lines, x.bytes(), static_cast<device::Size*>(address(candidates)), whole.size,
                               found.data<device::Size>(), call.name == "argmax"});
    candidates = found;
    extents.size = lines.parts.value;
  } while (extents.size > 1);
  return true;
}

}  // namespace

void sum_lines(const Tensor& x, Extents extents, const Tensor& out, int64_t divisor) {
  reduce_lines(x, extents, {"Sum", compute_dtype(x.dtype()), divisor}, out);
}

DeviceFunction summing_function(DType dtype) { return reducing_function(dtype, {"Sum", compute_dtype(dtype)}); }

void add_reduction_kernels() {
  add_kernel("sum", typed<sum>);
  add_kernel("sum_to", typed<sum_to>);
  add_kernel("mean", typed<mean>);
  add_kernel("prod", typed<prod>);
  add_kernel("squared_l2_norm", typed<squared_l2_norm>);
  for (const char* const name : {"max", "min"}) add_kernel(name, typed<extreme>);
  for (const char* const name : {"all", "any"}) add_kernel(name, typed<truth>);
  for (const char* const name : {"argmax", "argmin"}) add_kernel(name, typed<extreme_position>);
}

}  // namespace sampan::cuda
