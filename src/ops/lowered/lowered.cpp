#include "ops/lowered/lowered.h"

#include "kernels/cpu/packed/packed.h"
#include "sampan/ops/node_call.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

constexpr ir::Parameter kFusedParameters[] = {{"inputs", Type::tensor_list}, {"fusion", Type::data}};
constexpr ir::Parameter kPackParameters[] = {{"weight", Type::tensor}, {"form", Type::integer}};
constexpr ir::Parameter kPackedParameters[] = {{"x", Type::tensor},
                                               {"packed", Type::tensor},
                                               {"bias", Type::optional_tensor},
                                               {"inputs", Type::tensor_list},
                                               {"fusion", Type::data},
                                               {"weight_shape", Type::dim_list},
                                               {"stride", Type::integer_list},
                                               {"padding", Type::dim_list},
                                               {"dilation", Type::integer_list},
                                               {"groups", Type::integer},
                                               {"form", Type::integer}};
enum Packed : uint8_t { kX, kWeights, kBias, kWeightShape = 5, kStride, kPadding, kDilation, kGroups, kForm };

[[noreturn]] void blame(Error& error, const Origin& origin) {
  error.name_operator(origin.op->name);
  note_location(error, origin.location);
  throw;
}

// `shapes` has those of the inputs.
void infer_steps(const Fusion& fusion, std::vector<Shape> shapes, MetaList& metas) {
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

std::vector<Shape> with_shapes_of(std::vector<Shape> shapes, const Argument& tensors) {
  for (const Tensor& tensor : tensors_in(tensors)) shapes.push_back(tensor.shape());
  return shapes;
}

void infer_fused(const Argument* arguments, MetaList& metas) {
  infer_steps(held(as<Tensor>(arguments[1])), with_shapes_of({}, arguments[0]), metas);
}

void run_fused(const Context& context, const Argument* arguments, TensorList& outputs) {
  cpu::run_fused(context, held(as<Tensor>(arguments[1])).program, tensors_in(arguments[0]),
                 {outputs.data(), outputs.size()});
}

struct WeightMatrix {
  explicit WeightMatrix(const Argument* arguments)
      : weight(as<Tensor>(arguments[0])),
        form(static_cast<cpu::PackedForm>(as<int64_t>(arguments[1]))),
        outputs(weight.size(weight.rank() == 2 ? 1 : 0)),
        depth(weight.numel() / outputs) {}

  const Tensor& weight;
  cpu::PackedForm form;
  int64_t outputs;
  int64_t depth;
};

void infer_pack(const Argument* arguments, MetaList& metas) {
  const WeightMatrix it(arguments);
  metas.push_back({{cpu::packed_size(it.form, it.depth, it.outputs)}, DType::float32});
}

void run_pack(const Context& context, const Argument* arguments, TensorList& outputs) {
  const WeightMatrix it(arguments);
  const cpu::Matrix<const float> rows{it.weight.data<float>(), it.weight.rank() == 2 ? it.outputs : 1,
                                      it.weight.rank() == 2 ? 1 : it.depth};
  cpu::pack_weights(context, it.form, rows, it.depth, it.outputs, outputs[0].data<float>());
}

// Of the result before its epilogue.
Shape product_shape(const Argument* arguments, bool is_conv) {
  const Origin& origin = held(as<Tensor>(arguments[kEpilogue])).product;
  std::vector<Argument> plain{arguments[kX], Tensor::placeholder({as<Shape>(arguments[kWeightShape]), DType::float32}),
                              arguments[kBias]};
  if (is_conv) {
    plain.insert(plain.end(), arguments + kStride, arguments + kForm);
    plain.push_back(box(true));
  }
  MetaList metas;
  try {
    origin.op->infer(plain.data(), metas);
  } catch (Error& error) {
    blame(error, origin);
  }
  return metas[0].shape;
}

template <bool is_conv>
void infer_packed(const Argument* arguments, MetaList& metas) {
  const Shape shape = product_shape(arguments, is_conv);
  infer_steps(held(as<Tensor>(arguments[kEpilogue])), with_shapes_of({shape}, arguments[kEpilogueInputs]), metas);
  if (metas.empty()) metas.push_back({shape, DType::float32});
}

cpu::ConvProblem conv_problem(const Argument* arguments, const Tensor& out) {
  const Tensor& x = as<Tensor>(arguments[kX]);
  const Shape& weight = as<Shape>(arguments[kWeightShape]);
  const int64_t groups = as<int64_t>(arguments[kGroups]);
  const auto axis = [&](int i) -> cpu::ConvAxis {
    return {x.size(i + 1),
            out.size(i + 1),
            weight[i + 2].value(),
            as<IntList>(arguments[kStride])[i],
            as<IntList>(arguments[kDilation])[i],
            as<Shape>(arguments[kPadding])[2 * i].value()};
  };
  return {x.size(0), groups, weight[1].value(), weight[0].value() / groups, axis(0), axis(1)};
}

// The elements of `product_shape`, without its checks.
template <bool is_conv>
int64_t product_size(const Argument* arguments) {
  const Tensor& x = as<Tensor>(arguments[kX]);
  const Shape& weight = as<Shape>(arguments[kWeightShape]);
  if constexpr (!is_conv) return x.numel() / weight[0].value() * weight[1].value();
  int64_t size = x.size(0) * weight[0].value();
  for (int i = 0; i < 2; ++i) {
    const Dim* const padding = as<Shape>(arguments[kPadding]).data() + 2 * i;
    const int64_t reach = (weight[i + 2].value() - 1) * as<IntList>(arguments[kDilation])[i];
    size *=
        (x.size(i + 1) + padding[0].value() + padding[1].value() - reach - 1) / as<IntList>(arguments[kStride])[i] + 1;
  }
  return size;
}

template <bool is_conv>
void multiply(const Context& context, const Argument* arguments, const cpu::PackedOutput& output) {
  const Tensor& x = as<Tensor>(arguments[kX]);
  const float* const packed = as<Tensor>(arguments[kWeights]).data<float>();
  if constexpr (is_conv) {
    cpu::convolve_packed(context, static_cast<cpu::PackedForm>(as<int64_t>(arguments[kForm])),
                         conv_problem(arguments, output.tensor), x.data<float>(), packed, output);
  } else {
    cpu::multiply_packed(context, x.data<float>(), x.size(-1), packed, output);
  }
}

template <bool is_conv>
void run_packed(const Context& context, const Argument* arguments, TensorList& outputs) {
  const cpu::FusedProgram& epilogue = held(as<Tensor>(arguments[kEpilogue])).program;
  const Tensor& bias = as<Tensor>(arguments[kBias]);
  const float* const offsets = bias.defined() ? bias.data<float>() : nullptr;
  SmallVector<Tensor, 8> inputs{outputs[0]};
  for (const Tensor& input : tensors_in(arguments[kEpilogueInputs])) inputs.push_back(input);
  if (outputs[0].numel() == product_size<is_conv>(arguments)) {
    return multiply<is_conv>(context, arguments, {outputs[0], offsets, epilogue, {inputs.data(), inputs.size()}});
  }
  // Sizes that the graph did not know have turned out to spread the product over a larger result.
  inputs[0] = Tensor::empty(product_shape(arguments, is_conv), DType::float32);
  multiply<is_conv>(context, arguments, {inputs[0], offsets, cpu::FusedProgram{}, {}});
  cpu::run_fused(context, epilogue, {inputs.data(), inputs.size()}, {outputs.data(), 1});
}

constexpr Operator make_operator(std::string_view name, std::span<const ir::Parameter> parameters,
                                 void (*infer)(const Argument*, MetaList&), Operator::Kernel kernel, bool is_fused) {
  Operator op;
  op.name = name;
  op.parameters = parameters;
  op.result_count = is_fused ? ir::Schema::kAnyNumber : 1;
  op.infer = infer;
  op.kernels[static_cast<int>(DeviceType::cpu)] = kernel;
  op.dtypes = ~Mask{0};
  op.strided = is_fused;
  return op;
}

}  // namespace

Tensor hold(Fusion fusion) {
  const auto owner = std::make_shared<Fusion>(std::move(fusion));
  return Tensor::from_storage({{0}, DType::uint8}, std::make_shared<Storage>(owner.get(), 0, Device{}, owner), {{1}});
}

const Fusion& held(const Tensor& data) { return *data.data<Fusion>(); }

constinit const Operator kFused = make_operator("fused", kFusedParameters, infer_fused, run_fused, true);
constinit const Operator kPack = make_operator("pack", kPackParameters, infer_pack, run_pack, false);
constinit const Operator kPackedLinear = make_operator("packed_linear", std::span(kPackedParameters).first(kStride),
                                                       infer_packed<false>, run_packed<false>, false);
constinit const Operator kPackedConv =
    make_operator("packed_conv", kPackedParameters, infer_packed<true>, run_packed<true>, false);

}  // namespace sampan::ops::lowered
