#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/map.h"

namespace sampan::cuda {
namespace {

bool progression(const KernelCall& call, Dim count, const Tensor& start, const Tensor& step) {
  const bool is_whole = !is_inexact(start.dtype()) && !is_inexact(step.dtype());
  map("progression",
      is_whole ? "const auto y0 = static_cast<Size>(Bits(x0) + Bits(x2) * Bits(x1));"
               : "const double y0 = convert<double>(x0) + x2 * convert<double>(x1);",
      {start.alias({}), step.alias({}), positions({count})}, {call.outputs[0]});
  return true;
}

// Each half counts from its own end, so that both ends are exact.
bool linspace(const KernelCall& call, const Tensor& start, const Tensor& stop, Dim num) {
  map("linspace", R"(const double first = convert<double>(x0), last = convert<double>(x1), step = (last - first) / x3;
    const double y0 = x2 <= x3 / 2 ? first + x2 * step : last - (x3 - x2) * step;)",
      {start.alias({}), stop.alias({}), positions({num}), Tensor::number(std::max<int64_t>(num.value() - 1, 1))},
      {call.outputs[0]});
  return true;
}

}  // namespace

void add_creation_kernels() {
  add_kernel("progression", typed<progression>);
  add_kernel("linspace", typed<linspace>);
}

}  // namespace sampan::cuda
