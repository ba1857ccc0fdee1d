#include "ops/lowered/lowered.h"

#include <forward_list>

#include "ops/lowered/definition.h"
#include "sampan/ops/node_call.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

constexpr ir::Parameter kFusedParameters[] = {{"inputs", Type::tensor_list}, {"fusion", Type::data}};

void infer_fused(const Argument* arguments, MetaList& metas) {
  infer_steps(held(as<Tensor>(arguments[1])), nullptr, arguments[0], metas);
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

void infer_steps(const Fusion& fusion, const Shape* product, const Argument& tensors, MetaList& metas) {
  // Most steps have the shape of one of their operands, and only point to it.
  SmallVector<const Shape*, cpu::FusedProgram::kMaxInputs + cpu::FusedProgram::kMaxSteps> shapes;
  std::forward_list<Shape> broadcast;
  if (product != nullptr) shapes.push_back(product);
  for (const Tensor& tensor : tensors_in(tensors)) shapes.push_back(&tensor.shape());
  for (size_t i = 0; i < fusion.steps.size(); ++i) {
    const cpu::FusedProgram::Step& step = fusion.program.steps[i];
    const Shape* shape = shapes[step.inputs[0]];
    for (const int input : step.inputs) {
      const Shape* const other = shapes[input];
      if (other == shape || other->empty() || *other == *shape) continue;
      try {
        shape = shape->empty() ? other : &broadcast.emplace_front(broadcast_shapes(*shape, *other));
      } catch (Error& error) {
        blame(error, fusion.steps[i]);
      }
    }
    if (step.output >= 0) metas.push_back({*shape, step.result_dtype()});
    shapes.push_back(shape);
  }
}

Tensor hold(Fusion fusion) {
  const auto owner = std::make_shared<Fusion>(std::move(fusion));
  return Tensor::from_storage({{0}, DType::uint8}, std::make_shared<Storage>(owner.get(), 0, Device{}, owner), {{1}});
}

const Fusion& held(const Tensor& data) { return *data.data<Fusion>(); }

constinit const Operator kFused = make_operator("fused", kFusedParameters, infer_fused, run_fused, true);

}  // namespace sampan::ops::lowered
