#include <algorithm>
#include <cmath>

#include "formats/paddle/rules.h"
#include "ir/spelling.h"
#include "sampan/core/windows.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle::rules {
namespace {

// The most tensors that one is cut into.
constexpr int64_t kMostParts = 1 << 14;

bool may_hold_sizes(const Tensor& tensor) {
  const Dim count = element_count(tensor.shape());
  const bool is_index = tensor.dtype() == DType::int32 || tensor.dtype() == DType::int64;
  return is_index && tensor.rank() <= 1 && count.known() && count.value() <= kMostSizes;
}

// `x` with the same elements in another shape.
Item reshaped(const Item& x, Tensor tensor) {
  const bool keeps_sizes = may_hold_sizes(tensor);
  return {std::move(tensor), keeps_sizes ? x.sizes : std::nullopt, x.number};
}

Item filled(const Shape& shape, const Tensor& value, DType dtype) {
  Item item{ops::full(shape, value, dtype)};
  if (!value.has_data()) return item;
  // The number must be what the tensor holds.
  constexpr double kExact = 1LL << 53;
  const bool is_whole = value.dtype() == DType::int64 || (std::abs(value.as_double()) <= kExact);
  if (dtype == DType::float32 || dtype == DType::float64) item.number = Tensor::number(value.as_double());
  if (dtype == DType::int64 && is_whole) item.number = Tensor::number(value.as_int());
  if (dtype == DType::int32 && std::abs(value.as_double()) <= INT32_MAX) item.number = Tensor::number(value.as_int());
  if (item.number.defined() && may_hold_sizes(item.tensor)) {
    item.sizes = Shape(element_count(shape).value(), item.number.as_int());
  }
  return item;
}

// Paddle 2 also keeps the value as text, since its float cannot hold every int64.
Tensor fill_value(const Call& call) {
  const std::string text = call.has_input("value") ? "" : call.text("str_value", "");
  if (const auto whole = ir::parse_number<int64_t>(text)) return Tensor::number(*whole);
  if (const auto real = ir::parse_number<double>(text)) return Tensor::number(*real);
  return call.has("value") ? call.scalar("value") : Tensor::number(0);
}

// Paddle before 2.6 has an attribute for each dtype.
Tensor listed_values(const Call& call, const Shape& shape, DType dtype) {
  for (const char* name : {"fp32_values", "fp64_values", "int32_values", "int64_values", "bool_values"}) {
    if (call.has(name) && !call.reals(name).empty()) return call.data(name, shape, dtype);
  }
  return call.data("values", shape, dtype);
}

std::optional<Shape> joined_sizes(const std::vector<Item>& items, const Tensor& whole) {
  if (!may_hold_sizes(whole)) return std::nullopt;
  Shape sizes;
  for (const Item& item : items) {
    if (item.sizes) {
      sizes.append(item.sizes->begin(), item.sizes->end());
      continue;
    }
    const Tensor flat = ops::reshape(item.tensor, {-1});
    for (int64_t i = 0; i < flat.size(0); ++i) sizes.push_back(ops::to_dim(ops::select(flat, 0, i)));
  }
  return sizes;
}

// The bounds of a slice. Where an axis is dropped, only `start` counts.
struct Bounds {
  IntList axes;
  Shape starts;
  Shape ends;
  IntList steps;
  IntList dropped;  // in ascending order

  Bounds(const Call& call, const Tensor& x, const char* steps_name, const char* dropped_name)
      : axes(call.integers("axes")), starts(call.sizes("starts")), ends(call.sizes("ends")) {
    steps = call.has(steps_name) ? call.integers(steps_name) : IntList(axes.size(), 1);
    slice_shape(x.shape(), axes, starts, ends, steps);
    const uint64_t dropped_bits = axis_bits(call.integers_or_none(dropped_name), x.rank());
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i] = existing_axis(axes[i], x.rank());
      // Paddle 2 writes an open end as -1 when it steps backwards, and any other open end as the largest int32.
      if (call.is_pdmodel() && steps[i] < 0 && ends[i] == -1) ends[i] = -Dim::kLimit;
      if (ends[i] == INT32_MAX) ends[i] = Dim::kLimit;
      if (!has_axis(dropped_bits, axes[i])) continue;
      starts[i] = wrap_index(starts[i], x.dim(axes[i]));
      ends[i] = starts[i] + 1;
      steps[i] = 1;
    }
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      if (has_axis(dropped_bits, axis)) dropped.push_back(axis);
    }
  }
};

}  // namespace

void identity(Call& call) { call.give(call.item("x")); }

void combine(Call& call) { call.give(Item{.list = call.all_inputs()}); }

void take_apart(Call& call) { call.results = call.items("x"); }

void pick(Call& call) {
  const std::vector<Item> items = call.items("x");
  const int64_t index = call.integer("index");
  check(index >= 0 && index < std::ssize(items), "a list of {} has no item {}.", items.size(), index);
  call.give(items[index]);
}

void full(Call& call) {
  const Shape shape = call.sizes("shape");
  call.give(filled(shape, fill_value(call), call.dtype("dtype")));
}

void full_like(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(filled(x.shape(), fill_value(call), call.dtype("dtype", x.dtype())));
}

void full_batch_like(Call& call) {
  const Tensor x = call.tensor("input");
  Shape shape = call.sizes("shape");
  shape[existing_axis(call.integer("output_dim_idx", 0), std::ssize(shape))] =
      x.dim(existing_axis(call.integer("input_dim_idx", 0), x.rank()));
  call.give(filled(shape, fill_value(call), call.dtype("dtype")));
}

void constant_sizes(Call& call) { call.give(item_of_sizes(call.sizes("value"), call.dtype("dtype"))); }

void assign_value(Call& call) {
  const Tensor data = listed_values(call, call.sizes("shape"), call.dtype("dtype"));
  if (data.numel() == 1 && is_floating(data.dtype())) {
    return call.give(filled(data.shape(), Tensor::number(data.as_double()), data.dtype()));
  }
  Item item{ops::constant(data)};
  if (may_hold_sizes(data)) {
    Shape& sizes = item.sizes.emplace();
    for (int64_t i = 0; i < data.numel(); ++i) sizes.push_back(data.alias({}, {{}, i}).as_int());
  }
  call.give(std::move(item));
}

void arange(Call& call) {
  const DType dtype = call.dtype("dtype", call.tensor("start").dtype());
  if (std::ranges::all_of(call.all_inputs(), [](const Item& bound) { return is_integer(bound.tensor.dtype()); })) {
    return call.give(ops::arange(call.size("start"), call.size("end"), call.size("step"), dtype));
  }
  const Tensor start = call.scalar("start");
  const Tensor step = call.scalar("step");
  call.give(
      ops::progression(ops::to_dim(ops::arange_length(start, call.scalar("end"), step, dtype)), start, step, dtype));
}

void linspace(Call& call) {
  call.give(ops::linspace(call.scalar("start"), call.scalar("stop"), call.size("num"), call.dtype("dtype")));
}

void eye(Call& call) {
  const Dim rows = call.size("num_rows");
  const Dim columns = call.size("num_columns");
  const Tensor ones = ops::full({rows, columns == -1 ? rows : columns}, Tensor::number(1), call.dtype("dtype"));
  call.give(ops::tril(ops::triu(ones, 0), 0));
}

void shape(Call& call) {
  const Tensor x = call.tensor("input");
  check(!x.is_list(), "an array of tensors has no shape.");
  call.give(item_of_sizes(x.shape(), call.type() == "shape64" ? DType::int64 : DType::int32));
}

void numel(Call& call) { call.give(item_of_sizes({element_count(call.tensor("input").shape())}, DType::int64, true)); }

void reshape(Call& call) {
  const Item x = call.item("x");
  Shape shape = call.sizes("shape");
  for (int64_t axis = 0; axis < std::min(x.tensor.rank(), std::ssize(shape)); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.tensor.dim(axis);
  }
  // A shape that is data may hold a 0 or a -1 that shows only as the model runs.
  if (call.has_input("shape") &&
      std::ranges::any_of(call.items("shape"), [](const Item& item) { return !item.sizes; }) &&
      std::ranges::count(shape, Dim(-1)) == 0) {
    for (int64_t axis = 0; axis < std::min(x.tensor.rank(), std::ssize(shape)); ++axis) {
      shape[axis] = shape[axis] + (1 - minimum(maximum(shape[axis], 0 - shape[axis]), 1)) * x.tensor.dim(axis);
    }
    Dim rest = 1;
    for (const Dim size : shape) rest = rest * maximum(size, 1);
    for (Dim& size : shape) size = wrap_index(size, element_count(x.tensor.shape()) / rest + 1);
  }
  call.give(reshaped(x, ops::reshape(x.tensor, shape)));
}

void squeeze(Call& call) {
  const Item x = call.item("x");
  const IntList named = call.integers_or_none("axis");
  const uint64_t bits = axis_bits(named, x.tensor.rank());
  IntList axes;
  for (int64_t axis = 0; axis < x.tensor.rank(); ++axis) {
    const Dim size = x.tensor.dim(axis);
    if (named.empty() ? size == 1 : has_axis(bits, axis) && may_equal(size, 1)) axes.push_back(axis);
  }
  call.give(reshaped(x, ops::squeeze(x.tensor, axes, named.empty())));
}

void unsqueeze(Call& call) {
  const Item x = call.item("x");
  Tensor result = x.tensor;
  for (const int64_t axis : call.integers("axis")) result = ops::unsqueeze(result, {axis});
  call.give(reshaped(x, result));
}

void expand(Call& call) { call.give(ops::expand(call.tensor("x"), call.sizes("shape"))); }

void expand_as(Call& call) {
  call.give(ops::expand(call.tensor("x"), call.has_input("y") ? call.tensor("y").shape() : call.sizes("target_shape")));
}

void slice(Call& call) {
  const Item x = call.item("input");
  const Bounds bounds(call, x.tensor, "strides", "decrease_axis");
  Item result{ops::strided_slice(x.tensor, bounds.axes, bounds.starts, bounds.ends, bounds.steps)};
  if (x.sizes && bounds.axes.size() == 1 && is_known(bounds.starts) && is_known(bounds.ends)) {
    const auto [first, length] = resolve_slice(x.tensor.dim(0), bounds.starts[0], bounds.ends[0], bounds.steps[0]);
    Shape& sizes = result.sizes.emplace();
    for (int64_t i = 0; i < length.value(); ++i) sizes.push_back((*x.sizes)[first.value() + i * bounds.steps[0]]);
  }
  if (!bounds.dropped.empty()) result.tensor = ops::squeeze(result.tensor, bounds.dropped);
  call.give(std::move(result));
}

void set_value(Call& call) {
  const Tensor x = call.tensor("input");
  const Bounds bounds(call, x, "steps", "decrease_axes");
  Tensor value = call.has_input("value") ? call.tensor("value")
                                         : ops::constant(listed_values(call, call.sizes("shape"), x.dtype()));
  // The value is broadcast to the part without its dropped axes.
  Shape shape = value.shape();
  require_supported(call.integers_or_none("none_axes").empty() || element_count(shape) == 1, "a new axis in the index");
  const size_t rank = x.shape().size() - bounds.dropped.size();
  while (shape.size() > rank && may_equal(shape[0], 1)) shape.erase(shape.begin());
  while (shape.size() < rank) shape.insert(shape.begin(), 1);
  value = ops::unsqueeze(ops::reshape(value, shape), bounds.dropped);
  call.give(ops::slice_scatter(x, value, bounds.axes, bounds.starts, bounds.ends, bounds.steps));
}

void concat(Call& call) {
  const Tensor whole = ops::concat(call.tensors("x"), call.integer("axis", 0));
  call.give(Item{whole, joined_sizes(call.items("x"), whole)});
}

void stack(Call& call) {
  const Tensor whole = ops::stack(call.tensors("x"), call.integer("axis", 0));
  call.give(Item{whole, joined_sizes(call.items("x"), whole)});
}

void split(Call& call) {
  const Tensor x = call.tensor("x");
  const int64_t axis = existing_axis(call.integer("axis"), x.rank());
  const int64_t count = call.integer("num", 0);
  check(count >= 0 && count <= kMostParts, "num must be from 0 to {}, but is {}.", kMostParts, count);
  Shape sections = count > 0 ? Shape(count, x.dim(axis) / count) : call.sizes("sections");
  if (Dim* open = std::ranges::find(sections, Dim(-1)); open != sections.end()) {
    Dim rest = x.dim(axis) - 1;
    for (const Dim section : sections) rest = rest - section;
    *open = rest;
  }
  call.give(ops::split(x, sections, axis));
}

void unbind(Call& call) {
  const Item x = call.item("x");
  const int64_t axis = existing_axis(call.integer("axis", 0), x.tensor.rank());
  const int64_t count = x.tensor.dim(axis).known() ? x.tensor.size(axis) : call.integer("num");
  check(count > 0 && count <= kMostParts, "there must be from 1 to {} parts, but there are {}.", kMostParts, count);
  Item parts;
  for (const Tensor& part : ops::split(x.tensor, Shape(count, 1), axis)) {
    parts.list.push_back({ops::squeeze(part, {axis})});
    if (x.sizes) parts.list.back().sizes = Shape{(*x.sizes)[parts.list.size() - 1]};
  }
  call.give(std::move(parts));
}

void roll(Call& call) {
  const Tensor x = call.tensor("x");
  const IntList axes = call.integers_or_none("axis");
  if (!axes.empty()) return call.give(ops::roll(x, call.sizes("shifts"), axes));
  call.give(ops::reshape(ops::roll(ops::reshape(x, {-1}), call.sizes("shifts"), {0}), x.shape()));
}

void triangle(Call& call) {
  call.give(
      (call.flag("lower", call.type() == "tril") ? ops::tril : ops::triu)(call.tensor("x"), call.size("diagonal")));
}

void pad(Call& call) { call.give(ops::pad(call.tensor("x"), call.sizes("paddings"), call.scalar("pad_value"))); }

void meshgrid(Call& call) {
  TensorList grids = call.tensors("x");
  check(std::ssize(grids) <= kMaxRank, "there can be at most {} tensors, but there are {}.", kMaxRank, grids.size());
  for (size_t axis = 0; axis < grids.size(); ++axis) {
    Shape shape(grids.size(), 1);
    shape[axis] = element_count(grids[axis].shape());
    grids[axis] = ops::reshape(grids[axis], shape);
  }
  call.give(ops::broadcast_tensors(grids));
}

void broadcast_tensors(Call& call) { call.give(ops::broadcast_tensors(call.tensors("x"))); }

}  // namespace sampan::formats::paddle::rules
