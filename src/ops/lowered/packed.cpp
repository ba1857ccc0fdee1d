// The operators that lay weights out, and those that read them.

#include "kernels/cpu/packed/packed.h"

#include <algorithm>
#include <array>

#include "kernels/cpu/declared/elementwise.h"
#include "ops/lowered/definition.h"

namespace sampan::ops::lowered {
namespace {

using Type = ir::ParameterType;

enum Position : uint8_t { kX, kWeights, kBias, kWeightShape = 5, kStride, kPadding, kDilation, kGroups, kForm, kCount };
constexpr Position kInputSize = kForm;

constexpr ir::Parameter kPackParameters[] = {
    {"weight", Type::tensor}, {"form", Type::integer}, {"groups", Type::integer}};
constexpr std::array<ir::Parameter, kCount> kConvParameters{{{"x", Type::tensor},
                                                             {"packed", Type::tensor},
                                                             {"bias", Type::optional_tensor},
                                                             {"inputs", Type::tensor_list},
                                                             {"fusion", Type::data},
                                                             {"weight_shape", Type::dim_list},
                                                             {"stride", Type::integer_list},
                                                             {"padding", Type::dim_list},
                                                             {"dilation", Type::integer_list},
                                                             {"groups", Type::integer},
                                                             {"form", Type::integer}}};
constexpr auto kTransposedParameters = [] {
  auto parameters = kConvParameters;
  parameters[kInputSize] = {"input_size", Type::dim_list};
  return parameters;
}();
constexpr auto kSeparableParameters = [] {
  std::array<ir::Parameter, 2 * kCount> parameters;
  std::copy_n(kConvParameters.begin(), kCount, std::copy_n(kConvParameters.begin(), kCount, parameters.begin()));
  parameters[kCount] = {"filtered", Type::optional_tensor};
  return parameters;
}();

constexpr auto kGatedParameters = [] {
  std::array<ir::Parameter, kCount + 1> parameters;
  *std::copy_n(kConvParameters.begin(), kCount, parameters.begin()) = {"gates", Type::tensor};
  return parameters;
}();

// With fewer pixels, threads do better to share the pointwise weights out.
constexpr int64_t kLeastSeparablePixels = 128;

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
  const int64_t size = cpu::packed_size(it.form, it.depth, it.outputs, as<int64_t>(arguments[2]));
  const bool as_pairs = it.form == cpu::PackedForm::pairs;
  metas.push_back({{as_pairs ? 2 * size : size}, as_pairs ? DType::bfloat16 : DType::float32});
}

void run_pack(const Context& context, const Argument* arguments, TensorList& outputs) {
  const WeightMatrix it(arguments);
  const cpu::Matrix<const float> rows{it.weight.data<float>(), it.weight.rank() == 2 ? it.outputs : 1,
                                      it.weight.rank() == 2 ? 1 : it.depth};
  cpu::pack_weights(context, it.form, rows, it.depth, it.outputs, reinterpret_cast<float*>(outputs[0].bytes()),
                    as<int64_t>(arguments[2]));
}

enum class Kind : uint8_t { linear, conv, transposed };

// One product with its epilogue. Its input is given apart, since that of a separable convolution's second is no
// operand.
class Product {
 public:
  Product(Kind kind, const Argument* arguments) : kind_(kind), arguments_(arguments) {}

  TensorMeta infer(const Tensor& x) const {
    const Shape shape = checked_shape(x);
    MetaList metas;
    infer_steps(fusion(), &shape, arguments_[kEpilogueInputs], metas);
    return metas.empty() ? TensorMeta{shape, DType::float32} : metas[0];
  }

  void run(const Context& context, const Tensor& x, const Tensor& out) const {
    Output output(context, *this, out);
    if (out.numel() == size(x)) return multiply(context, x, output.whole());
    // Sizes that the graph did not know have turned out to spread the product over a larger result.
    output.inputs[0] = Tensor::empty(checked_shape(x), DType::float32);
    multiply(context, x, {output.inputs[0], output.whole().bias, cpu::FusedProgram{}, {}});
    cpu::run_fused(context, fusion().program, output.whole().inputs, {&out, 1});
  }

  // For a depthwise convolution, whose epilogue reads single numbers only, and the pointwise one that follows it.
  void run_with(const Context& context, const Product& pointwise, const Tensor& x, const Tensor& out) const {
    const cpu::ConvProblem problem = conv_problem(x);
    const TensorMeta meta{{problem.batch, problem.rows.output, problem.columns.output, problem.groups}, DType::float32};
    const Tensor unstored = Tensor::placeholder(meta);
    const std::optional<cpu::Finish> finish = cpu::as_finish(Output(context, *this, unstored).whole());
    if (finish && out.numel() == pointwise.size(unstored) && problem.batch * problem.rows.output >= context.threads &&
        problem.batch * problem.pixels() >= kLeastSeparablePixels * context.threads) {
      return cpu::convolve_separable(context, problem, cpu::contiguous_as(context, x, DType::float32).data<float>(),
                                     weights(), *finish, pointwise.weights(), Output(context, pointwise, out).whole());
    }
    const Tensor filtered = Tensor::empty(meta);
    run(context, x, filtered);
    pointwise.run(context, filtered, out);
  }

  // For a pointwise convolution of `x` times a factor for each image and channel.
  void run_gated(const Context& context, const Tensor& x, const Tensor& gates, const Tensor& out) const {
    if (out.numel() == size(x)) {
      return cpu::multiply_gated(context, x.data<float>(), gates.data<float>(), gates.size(0), x.size(3), weights(),
                                 Output(context, *this, out).whole());
    }
    const Tensor gated = Tensor::empty(x.meta());
    cpu::multiply(context, x, gates, gated);
    run(context, gated, out);
  }

 private:
  // Holds what a `PackedOutput` refers to.
  struct Output {
    Output(const Context& context, const Product& product, const Tensor& out)
        : program(product.fusion().program), bias(product.get<Tensor>(kBias)), inputs{out} {
      if (bias.defined()) bias = cpu::contiguous_as(context, bias, DType::float32);
      for (const Tensor& input : tensors_in(product.arguments_[kEpilogueInputs])) {
        inputs.push_back(cpu::contiguous_as(context, input, input.dtype()));
      }
    }

    cpu::PackedOutput whole() const {
      return {inputs[0], bias.defined() ? bias.data<float>() : nullptr, program, {inputs.data(), inputs.size()}};
    }

    const cpu::FusedProgram& program;
    Tensor bias;
    SmallVector<Tensor, 8> inputs;
  };

  template <class T>
  const T& get(size_t position) const {
    return as<T>(arguments_[position]);
  }
  const Fusion& fusion() const { return held(get<Tensor>(kEpilogue)); }
  const float* weights() const { return reinterpret_cast<const float*>(get<Tensor>(kWeights).bytes()); }
  cpu::PackedForm form() const {
    if (get<Tensor>(kWeights).dtype() == DType::bfloat16) return cpu::PackedForm::pairs;
    return kind_ == Kind::conv ? static_cast<cpu::PackedForm>(get<int64_t>(kForm)) : cpu::PackedForm::panels;
  }
  int64_t weight_size(int axis) const { return get<Shape>(kWeightShape)[axis].value(); }

  // Of the result before its epilogue, by the plain operator's shape function.
  Shape checked_shape(const Tensor& x) const {
    SmallVector<Argument, 8> plain{x, Tensor::placeholder({get<Shape>(kWeightShape), DType::float32}),
                                   arguments_[kind_ == Kind::transposed ? kInputSize : kBias]};
    if (kind_ != Kind::linear) {
      plain.append(arguments_ + kStride, arguments_ + kForm);
      plain.push_back(box(true));
    }
    MetaList metas;
    try {
      fusion().product.op->infer(plain.data(), metas);
    } catch (Error& error) {
      blame(error, fusion().product);
    }
    return metas[0].shape;
  }

  // A transposed convolution is the gradient of this one.
  cpu::ConvProblem conv_problem(const Tensor& x) const {
    const auto axis = [&](int i) {
      const Dim* const padding = get<Shape>(kPadding).data() + 2 * i;
      cpu::ConvAxis it{
          x.size(i + 1),     x.size(i + 1), weight_size(i + 2), get<IntList>(kStride)[i], get<IntList>(kDilation)[i],
          padding[0].value()};
      if (kind_ == Kind::transposed) {
        it.input = get<Shape>(kInputSize)[i].value();
      } else {
        it.output = (it.input + it.padding + padding[1].value() - cpu::span_of(it, 1)) / it.stride + 1;
      }
      return it;
    };
    const int64_t groups = get<int64_t>(kGroups);
    cpu::ConvProblem problem{x.size(0),      groups,
                             weight_size(1), weight_size(0) / groups,
                             axis(0),        x.rank() == 4 ? axis(1) : cpu::kSinglePixel};
    // Work is cut between rows, so a line stands as a column; but depthwise filters run along rows.
    if (x.rank() == 3 && form() == cpu::PackedForm::depthwise) std::swap(problem.rows, problem.columns);
    return problem;
  }

  // The elements of `checked_shape`, without its checks.
  int64_t size(const Tensor& x) const {
    if (kind_ == Kind::linear) return x.numel() / weight_size(0) * weight_size(1);
    const cpu::ConvProblem it = conv_problem(x);
    return it.batch *
           (kind_ == Kind::conv ? it.pixels() * weight_size(0) : it.rows.input * it.columns.input * it.inputs);
  }

  // Whether the channels come first in memory, as those of a net's input do, and are too few to repay moving them.
  static bool is_few_planes(const Tensor& x) {
    return x.rank() == 4 && x.size(3) < cpu::kLeastPackedChannels && x.stride(2) == 1 && x.stride(1) == x.size(2) &&
           x.stride(3) == x.size(1) * x.size(2) && (x.size(0) == 1 || x.stride(0) == x.size(3) * x.stride(3));
  }

  void multiply(const Context& context, const Tensor& x, const cpu::PackedOutput& output) const {
    if (kind_ == Kind::conv && form() == cpu::PackedForm::panels && get<int64_t>(kGroups) == 1 && is_few_planes(x)) {
      return cpu::convolve_planes(context, conv_problem(x), x.data<float>(), weights(), output);
    }
    const Tensor dense = cpu::contiguous_as(context, x, DType::float32);
    const float* const input = dense.data<float>();
    switch (kind_) {
      case Kind::linear: return cpu::multiply_packed(context, form(), input, x.size(-1), weights(), output);
      case Kind::conv: return cpu::convolve_packed(context, form(), conv_problem(x), input, weights(), output);
      case Kind::transposed: return cpu::convolve_transposed(context, conv_problem(x), input, weights(), output);
    }
  }

  Kind kind_;
  const Argument* arguments_;
};

template <Kind kind>
void infer_product(const Argument* arguments, MetaList& metas) {
  metas.push_back(Product(kind, arguments).infer(as<Tensor>(arguments[kX])));
}

template <Kind kind>
void run_product(const Context& context, const Argument* arguments, TensorList& outputs) {
  Product(kind, arguments).run(context, as<Tensor>(arguments[kX]), outputs[0]);
}

void infer_separable(const Argument* arguments, MetaList& metas) {
  const Tensor filtered = Tensor::placeholder(Product(Kind::conv, arguments).infer(as<Tensor>(arguments[kX])));
  metas.push_back(Product(Kind::conv, arguments + kCount).infer(filtered));
}

void run_separable(const Context& context, const Argument* arguments, TensorList& outputs) {
  Product(Kind::conv, arguments)
      .run_with(context, {Kind::conv, arguments + kCount}, as<Tensor>(arguments[kX]), outputs[0]);
}

void run_gated(const Context& context, const Argument* arguments, TensorList& outputs) {
  Product(Kind::conv, arguments)
      .run_gated(context, as<Tensor>(arguments[kX]), as<Tensor>(arguments[kCount]), outputs[0]);
}

constexpr Operator strided(Operator op) {
  op.strided = true;
  return op;
}

}  // namespace

constinit const Operator kPack = make_operator("pack", kPackParameters, infer_pack, run_pack, false);
constinit const Operator kPackedLinear = make_operator("packed_linear", std::span(kConvParameters).first(kStride),
                                                       infer_product<Kind::linear>, run_product<Kind::linear>, false);
constinit const Operator kPackedConv =
    strided(make_operator("packed_conv", kConvParameters, infer_product<Kind::conv>, run_product<Kind::conv>, false));
constinit const Operator kPackedTransposedConv =
    make_operator("packed_transposed_conv", kTransposedParameters, infer_product<Kind::transposed>,
                  run_product<Kind::transposed>, false);
constinit const Operator kPackedGatedConv =
    make_operator("packed_gated_conv", kGatedParameters, infer_product<Kind::conv>, run_gated, false);
constinit const Operator kPackedSeparableConv =
    make_operator("packed_separable_conv", kSeparableParameters, infer_separable, run_separable, false);

}  // namespace sampan::ops::lowered
