// Many casts, which a GPU runs in one launch.

#include "kernels/transfer.h"
#include "ops/lowered/definition.h"
#include "sampan/core/gpu.h"
#include "sampan/core/placement.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

constexpr ir::Parameter kParameters[] = {{"inputs", Type::tensor_list}, {"dtype", Type::dtype}};

void infer(const Argument* arguments, MetaList& metas) {
  for (const Tensor& input : tensors_in(arguments[0])) metas.push_back({input.shape(), as<DType>(arguments[1])});
}

// It serves every device, since each result belongs beside its own input.
void run(const Context& context, const Argument* arguments, TensorList& outputs) {
  const std::span<const Tensor> inputs = tensors_in(arguments[0]);
  TensorList sources;
  TensorList targets;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Device device = inputs[i].device();
    if (device != outputs[i].device()) outputs[i] = Tensor::empty(outputs[i].meta(), device);
    if (is_gpu(device) && device == context.device && inputs[i].is_contiguous() && inputs[i].numel() > 0) {
      sources.push_back(inputs[i]);
      targets.push_back(outputs[i]);
    } else {
      copy_anywhere(context, inputs[i], outputs[i]);
    }
  }
  if (sources.empty()) return;
  const gpu::Argument argument = std::move(sources);
  gpu::run_kernel({"cast_together", context.device, {&argument, 1}, targets});
}

}  // namespace

constinit const Operator kCastTogether = make_operator("cast_together", kParameters, infer, run, true);

}  // namespace sampan::ops::lowered
