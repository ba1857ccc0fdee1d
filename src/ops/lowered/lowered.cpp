#include "ops/lowered/lowered.h"

#include "ops/lowered/definition.h"
#include "sampan/ops/node_call.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

constexpr ir::Parameter kFusedParameters[] = {{"inputs", Type::tensor_list}, {"fusion", Type::data}};

void infer_fused(const Argument* arguments, MetaList& metas) {
  infer_steps(held(as<Tensor>(arguments[1])), {}, arguments[0], metas);
}

void run_fused(const Context& context, const Argument* arguments, TensorList& outputs) {
  cpu::run_fused(context, held(as<Tensor>(arguments[1])).program, tensors_in(arguments[0]),
                 {outputs.data(), outputs.size()});
}

}  // namespace

void blame(Error& error, const Origin& origin) {
  error.name_operator(origin.op->name);
  note_location(error, origin.location);
  throw;
}

void infer_steps(const Fusion& fusion, std::vector<Shape> shapes, const Argument& tensors, MetaList& metas) {
  for (const Tensor& tensor : tensors_in(tensors)) shapes.push_back(tensor.shape());
  for (size_t i = 0; i < fusion.steps.size(); ++i) {
    const cpu::FusedProgram::Step& step = fusion.program.steps[i];
    Shape shape = shapes[step.inputs[0]];
    try {
      for (const int input : step.inputs) shape = broadcast_shapes(shape, shapes[input]);
    } catch (Error& error) {
      blame(error, fusion.steps[i]);
    }
    if (step.output >= 0) metas.push_back({shape, cpu::result_dtype(step.kernel->result, DType::float32)});
    shapes.push_back(std::move(shape));
  }
}

Tensor hold(Fusion fusion) {
  const auto owner = std::make_shared<Fusion>(std::move(fusion));
  return Tensor::from_storage({{0}, DType::uint8}, std::make_shared<Storage>(owner.get(), 0, Device{}, owner), {{1}});
}

const Fusion& held(const Tensor& data) { return *data.data<Fusion>(); }

constinit const Operator kFused = make_operator("fused", kFusedParameters, infer_fused, run_fused, true);

}  // namespace sampan::ops::lowered
