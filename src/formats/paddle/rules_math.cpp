#include <algorithm>
#include <cmath>
#include <numeric>

#include "formats/paddle/rules.h"
#include "sampan/core/windows.h"
#include "sampan/ops/activation.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/dispatch.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/linalg.h"
#include "sampan/ops/reduction.h"
#include "sampan/ops/registry.h"
#include "sampan/ops/scan.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle::rules {
namespace {

const ops::Operator& our_operator(const Call& call) { return *ops::find_operator(call.our_name()); }

Tensor call_ours(const Call& call, std::vector<ops::Argument> arguments) {
  return ops::dispatch_one(our_operator(call), arguments);
}

ops::Argument argument(const Call& call, const ir::Parameter& parameter) {
  using Type = ir::ParameterType;
  const std::string_view name = parameter.name;
  switch (parameter.type) {
    case Type::tensor_list: return ops::box(call.tensors(name));
    case Type::dim: return ops::box(call.size(name));
    case Type::dim_list: return ops::box(call.sizes(name));
    case Type::boolean: return ops::box(call.integer(name) != 0);
    case Type::integer: return ops::box(call.integer(name));
    case Type::integer_list: return ops::box(call.integers(name));
    case Type::real: return ops::box(call.real(name));
    default: return ops::box(call.tensor(name));
  }
}

// Sizes are followed through arithmetic only where it cannot overflow.
bool is_modest(Dim size) { return !size.known() || (size.value() > INT32_MIN && size.value() < INT32_MAX); }

std::optional<Shape> combined_sizes(std::string_view op, const Item& x, const Item& y) {
  if (!x.sizes || !y.sizes || x.sizes->empty() || y.sizes->empty()) return std::nullopt;
  Shape sizes;
  for (size_t i = 0; i < std::max(x.sizes->size(), y.sizes->size()); ++i) {
    const Dim a = (*x.sizes)[i % x.sizes->size()];
    const Dim b = (*y.sizes)[i % y.sizes->size()];
    if (!is_modest(a) || !is_modest(b)) return std::nullopt;
    if (op == "add") sizes.push_back(a + b);
    if (op == "subtract") sizes.push_back(a - b);
    if (op == "multiply") sizes.push_back(a * b);
    if (op == "floor_divide" && b != 0) sizes.push_back(a / b);
    if (op == "minimum") sizes.push_back(minimum(a, b));
    if (op == "maximum") sizes.push_back(maximum(a, b));
    if (sizes.size() == i) return std::nullopt;
  }
  return sizes;
}

// In Paddle 2, `axis` may say where the axes of the operand of lower rank start among the other's.
std::pair<Tensor, Tensor> aligned_operands(const Call& call) {
  Tensor x = call.tensor("x");
  Tensor y = call.tensor("y");
  const int64_t axis = call.integer("axis", -1);
  if (axis < 0 || x.rank() == y.rank()) return {x, y};
  const int64_t rank = std::max(x.rank(), y.rank());
  Tensor& lower = x.rank() < y.rank() ? x : y;
  Shape shape = lower.shape();
  while (axis > rank - std::ssize(shape) && !shape.empty() && shape.back() == 1) shape.pop_back();
  check(axis <= rank - std::ssize(shape), "axis {} does not fit the shapes {} and {}.", axis, x.shape(), y.shape());
  shape.resize(rank - axis, 1);
  if (shape != lower.shape()) lower = ops::reshape(lower, shape);
  return {x, y};
}

// Paddle computes in the tensor's dtype, so for integers a factor loses its fraction.
Tensor scalar_for(const Tensor& x, const Tensor& scalar) {
  if (!scalar.has_data()) return scalar.dtype() == x.dtype() ? scalar : ops::cast(scalar, x.dtype());
  if (is_inexact(x.dtype()) || !is_inexact(scalar.dtype())) return scalar;
  constexpr auto kLimit = static_cast<double>(Dim::kLimit);
  check(!std::isnan(scalar.as_double()), "NaN cannot be converted to {}.", x.dtype());
  return Tensor::number(static_cast<int64_t>(std::clamp(scalar.as_double(), -kLimit, kLimit)));
}

Item constant_item(const Tensor& number) {
  return {{},
          number.has_data() && number.dtype() == DType::int64 ? std::optional(Shape{number.as_int()}) : std::nullopt};
}

// `x` times or plus a scalar.
Item with_scalar(std::string_view op, const Item& x, const Tensor& scalar) {
  if (scalar.has_data() && scalar.as_double() == (op == "add" ? 0 : 1)) return x;
  return {op == "add" ? x.tensor + scalar : x.tensor * scalar, combined_sizes(op, x, constant_item(scalar))};
}

Tensor cast_to(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : ops::cast(x, dtype); }

Tensor flattened(const Tensor& x) { return ops::reshape(x, {element_count(x.shape())}); }

// None stands for all.
IntList reduced_axes(const Call& call) { return call.flag("reduce_all") ? IntList() : call.integers_or_none("axis"); }

}  // namespace

void direct(Call& call) {
  const ops::Operator& op = our_operator(call);
  std::vector<ops::Argument> arguments;
  for (const ir::Parameter& parameter : op.parameters) {
    const bool may_default = !call.has(parameter.name) && op.default_argument != nullptr;
    std::optional<ops::Argument> preset = may_default ? op.default_argument(arguments.size()) : std::nullopt;
    arguments.push_back(preset ? *std::move(preset) : argument(call, parameter));
  }
  for (const Tensor& result : ops::dispatch(op, arguments)) call.give(result);
}

void binary(Call& call) {
  const auto [x, y] = aligned_operands(call);
  Tensor result = call_ours(call, {x, y});
  call.give(Item{std::move(result), combined_sizes(call.our_name(), call.item("x"), call.item("y"))});
}

void divide(Call& call) {
  const auto [x, y] = aligned_operands(call);
  call.give(is_integer(x.dtype()) && is_integer(y.dtype()) ? ops::truncate_divide(x, y) : x / y);
}

void scale(Call& call) {
  const Item x = call.item("x");
  const Tensor factor = scalar_for(x.tensor, call.scalar("scale"));
  const Tensor bias = scalar_for(x.tensor, call.scalar("bias"));
  call.give(call.flag("bias_after_scale", true) ? with_scalar("add", with_scalar("multiply", x, factor), bias)
                                                : with_scalar("multiply", with_scalar("add", x, bias), factor));
}

void increment(Call& call) {
  const Item x = call.item("x");
  call.give(with_scalar("add", x, scalar_for(x.tensor, call.scalar("value"))));
}

void pow(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(ops::pow(x, scalar_for(x, call.scalar("y"))));
}

void round(Call& call) {
  const Tensor x = call.tensor("x");
  const double factor = std::pow(10.0, static_cast<double>(call.integer("decimals", 0)));
  call.give(factor == 1 ? ops::round(x) : cast_to(ops::round(x * factor) / factor, x.dtype()));
}

void clip(Call& call) {
  const Tensor x = call.tensor("x");
  // An open bound of an int32 tensor is saved as a float, which rounds to just outside its range.
  const auto bound = [&](const char* name) {
    Tensor value = scalar_for(x, call.scalar(name));
    if (!value.has_data() || x.dtype() != DType::int32) return value;
    return Tensor::number(std::clamp<int64_t>(value.as_int(), INT32_MIN, INT32_MAX));
  };
  const Tensor low = bound("min");
  call.give(ops::clip(x, low, bound("max")));
}

void cast(Call& call) {
  const Item x = call.item("x");
  const DType dtype = call.dtype("dtype");
  if (dtype == x.tensor.dtype()) return call.give(x);
  const bool keeps_sizes =
      x.sizes && (dtype == DType::int64 || (dtype == DType::int32 && std::ranges::all_of(*x.sizes, is_modest)));
  call.give(Item{ops::cast(x.tensor, dtype), keeps_sizes ? x.sizes : std::nullopt});
}

void add_n(Call& call) {
  const TensorList terms = call.tensors("x");
  check(!terms.empty(), "there must be a tensor to add.");
  call.give(std::accumulate(terms.begin() + 1, terms.end(), terms[0]));
}

void relu6(Call& call) { call.give(ops::hardtanh(call.tensor("x"), 0, call.real("threshold", 6))); }

void elu(Call& call) { call.give(ops::elu(call.tensor("x"), call.real("alpha"), 1, 1)); }

void selu(Call& call) { call.give(ops::elu(call.tensor("x"), call.real("alpha"), 1, call.real("scale"))); }

void celu(Call& call) { call.give(ops::elu(call.tensor("x"), call.real("alpha"), 1 / call.real("alpha"), 1)); }

void gelu(Call& call) { call.give((call.flag("approximate") ? ops::gelu_tanh : ops::gelu)(call.tensor("x"))); }

void swish(Call& call) {
  const Tensor x = call.tensor("x");
  const double beta = call.real("beta", 1);
  call.give(beta == 1 ? ops::silu(x) : x * ops::sigmoid(x * beta));
}

void hardswish(Call& call) {
  const Tensor x = call.tensor("x");
  const double offset = call.real("offset", 3);
  const double threshold = call.real("threshold", 6);
  const double divisor = call.real("scale", 6);
  const bool is_usual = offset == 3 && threshold == 6 && divisor == 6;
  call.give(is_usual ? ops::hardswish(x) : x * ops::hardtanh(x + offset, 0, threshold) / divisor);
}

void softsign(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(x / (ops::abs(x) + 1));
}

void log_sigmoid(Call& call) { call.give(-ops::softplus(-call.tensor("x"), 1, INFINITY)); }

void hardshrink(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(ops::where(ops::less_equal(ops::abs(x), call.scalar("threshold")), Tensor::number(0), x));
}

void softshrink(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(x - ops::hardtanh(x, -call.real("threshold"), call.real("threshold")));
}

void tanh_shrink(Call& call) { call.give(call.tensor("x") - ops::tanh(call.tensor("x"))); }

void thresholded_relu(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(ops::where(ops::greater_than(x, call.scalar("threshold")), x, Tensor::number(call.real("value", 0))));
}

void reduce(Call& call) {
  Tensor x = call.tensor("x");
  const bool converts = call.our_name() == "sum" && call.dtype("dtype", x.dtype()) != x.dtype();
  if (converts) x = ops::cast(x, call.dtype("dtype"));
  const Tensor result = call_ours(call, {x, ops::box(reduced_axes(call)), ops::box(call.flag("keepdim"))});
  call.give(call.our_name() == "sum" ? cast_to(result, call.dtype("dtype", result.dtype())) : result);
}

void arg_extreme(Call& call) {
  const Tensor x = call.tensor("x");
  const bool is_flat = call.flag("flatten");
  const bool keeps = call.flag("keepdims");
  Tensor result =
      call_ours(call, {is_flat ? flattened(x) : x, ops::box(is_flat ? 0 : call.integer("axis")), ops::box(keeps)});
  if (is_flat && keeps) result = ops::reshape(result, Shape(x.rank(), 1));
  call.give(cast_to(result, call.dtype("dtype", DType::int64)));
}

void cumsum(Call& call) {
  const bool is_flat = call.flag("flatten");
  const Tensor x = is_flat ? flattened(call.tensor("x")) : call.tensor("x");
  require_supported(!call.flag("exclusive"), "exclusive sums");
  call.give(cast_to(ops::cumsum(x, is_flat ? 0 : call.integer("axis"), call.flag("reverse")), x.dtype()));
}

void cumprod(Call& call) {
  const Tensor x = call.tensor("x");
  require_supported(!call.flag("exclusive") && !call.flag("reverse"), "exclusive or reversed products");
  call.give(cast_to(ops::cumprod(x, call.integer("dim")), x.dtype()));
}

void logsumexp(Call& call) {
  const Tensor x = call.tensor("x");
  const IntList axes = reduced_axes(call);
  const Tensor largest = ops::max(x, axes, true);
  const Tensor shift = ops::where(ops::isfinite(largest), largest, Tensor::number(0));
  const Tensor rest = ops::log(ops::sum(ops::exp(x - shift), axes, call.flag("keepdim")));
  call.give(rest + ops::reshape(shift, rest.shape()));
}

void p_norm(Call& call) {
  const Tensor x = ops::abs(call.tensor("x"));
  const double order = call.real("porder");
  const IntList axes = call.flag("asvector") ? IntList() : call.integers("axis");
  const bool keeps = call.flag("keepdim");
  if (std::isinf(order)) return call.give((order > 0 ? ops::max : ops::min)(x, axes, keeps));
  if (order == 0) return call.give(ops::sum(ops::sign(x), axes, keeps));
  if (order == 2) return call.give(ops::sqrt(ops::sum(x * x, axes, keeps)));
  call.give(ops::pow(ops::sum(ops::pow(x, Tensor::number(order)), axes, keeps), Tensor::number(1 / order)));
}

void frobenius_norm(Call& call) {
  const Tensor x = ops::abs(call.tensor("x"));
  call.give(ops::sqrt(ops::sum(x * x, reduced_axes(call), call.flag("keepdim"))));
}

void matmul(Call& call) {
  const Tensor product =
      ops::matmul(call.tensor("x"), call.tensor("y"), call.flag("transpose_x"), call.flag("transpose_y"));
  call.give(with_scalar("multiply", {product}, Tensor::number(call.real("alpha", 1))));
}

void mul(Call& call) {
  const auto halves = [&](const char* name, const char* setting) {
    const Tensor operand = call.tensor(name);
    const Dim* middle = operand.shape().begin() + existing_axis(call.integer(setting, 1), operand.rank());
    return std::pair(Shape(operand.shape().begin(), middle), Shape(middle, operand.shape().end()));
  };
  auto [rows, inner] = halves("x", "x_num_col_dims");
  const auto [depth, columns] = halves("y", "y_num_col_dims");
  const Tensor x = ops::reshape(call.tensor("x"), {element_count(rows), element_count(inner)});
  const Tensor y = ops::reshape(call.tensor("y"), {element_count(depth), element_count(columns)});
  rows.append(columns.begin(), columns.end());
  call.give(ops::reshape(ops::matmul(x, y), rows));
}

}  // namespace sampan::formats::paddle::rules
