#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/faults.h"
#include "kernels/cuda/families/map.h"

namespace sampan::cuda {
namespace {

bool require(const KernelCall& call, const Tensor& x, const Tensor& condition, const std::string& rule) {
  const std::string message = rule + (is_inexact(x.dtype()) ? ", but got {real}." : ", but got {0}.");
  map("require", "if (!x1) report(call.alarm, convert<double>(x0), convert<Size>(x0)); const auto y0 = x0;",
      {x, condition}, {call.outputs[0]}, make_alarm(call.device, call.name, ErrorKind::invalid_argument, message));
  await_alarms(call.device);
  return true;
}

}  // namespace

void add_validation_kernels() { add_kernel("require", typed<require>); }

}  // namespace sampan::cuda
