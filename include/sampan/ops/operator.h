#pragma once

// An operator as data. The generator makes one from each YAML entry; docs/adding-an-operator.md explains the fields.

#include <optional>
#include <span>
#include <string>
#include <variant>

#include "sampan/core/context.h"
#include "sampan/core/tensor.h"
#include "sampan/ir/schema.h"

namespace sampan::ops {

using Argument = std::variant<Tensor, TensorList, Dim, Shape, bool, int64_t, double, DType, IntList, std::string>;
using Arguments = std::span<Argument>;

template <class T>
Argument box(const T& value) {
  return Argument(std::in_place_type<T>, value);
}

// The parameter's type fixes the alternative, so it is not checked again.
template <class T>
const T& as(const Argument& argument) {
  if (!std::holds_alternative<T>(argument)) __builtin_unreachable();
  return *std::get_if<T>(&argument);
}

// The tensors in one argument: none, one or many.
inline std::span<Tensor> tensors_in(Argument& argument) {
  if (auto* tensor = std::get_if<Tensor>(&argument)) return {tensor, tensor->defined() ? 1U : 0U};
  if (auto* list = std::get_if<TensorList>(&argument)) return {list->data(), list->size()};
  return {};
}
inline std::span<const Tensor> tensors_in(const Argument& argument) {
  return tensors_in(const_cast<Argument&>(argument));
}

// A set of arguments or outputs, by position.
using Mask = uint32_t;
constexpr bool contains(Mask mask, size_t position) { return ((mask >> position) & 1U) != 0; }

struct GradientCall {
  const Argument* arguments;
  const TensorList& outputs;
  const TensorList& output_grads;
  Mask needed;

  bool needs(size_t position) const { return contains(needed, position); }
};

struct Formula {
  TensorList (*compute)(const GradientCall&);
  std::span<const uint8_t> targets;  // the arguments whose gradients it gives
  Mask mentioned_arguments;
  Mask saved_arguments;  // those of them whose data it reads
  Mask mentioned_outputs;
  Mask saved_outputs;
};

// The twin writes this output into this argument.
struct Target {
  uint8_t argument;
  uint8_t output;
};

struct Operator : ir::Schema {
  using Kernel = void (*)(const Context&, const Argument*, TensorList& outputs);

  // An operator is a composite, or has a shape function and either a kernel or a view.
  void (*composite)(const Argument*, TensorList& outputs) = nullptr;
  void (*infer)(const Argument*, MetaList& metas) = nullptr;
  Kernel cpu_kernel = nullptr;  // a GPU's is found by the operator's name
  std::optional<Layout> (*view)(const Argument*, const Shape&) = nullptr;
  Tensor (*write_back)(const Argument*, const Tensor& out) = nullptr;
  std::optional<Argument> (*default_argument)(size_t position) = nullptr;

  std::span<const Formula> formulas;
  Mask differentiable = 0;
  Mask constant_outputs = 0;

  std::string_view twin;
  std::span<const Target> targets;

  Mask dtypes = 0;
  Mask promoted = 0;
  bool integers_as_float = false;
  bool elementwise = false;
  bool strided = false;
  bool widen = false;
  bool data_dependent = false;
  bool overwrites = false;
  bool untracked = false;
  bool may_copy = false;
  bool weak = false;
  bool lists = false;

  // The position in a mask of outputs: all of a list count as one.
  size_t output_bit(size_t output) const { return result_count == kAnyNumber ? 0 : output; }
};

}  // namespace sampan::ops
