#include "autograd/control_flow/region_values.h"

#include <algorithm>

#include "sampan/ops/basic.h"
#include "sampan/ops/tape.h"
#include "sampan/ops/type_join.h"
#include "sampan/ops/views.h"

namespace sampan::autograd {
namespace {

// Whether every weak scalar of one dtype can become a number of the other without changing its kind for a poorer one.
bool widens(DType weak, DType other) {
  const auto kind = [](DType dtype) {
    return is_complex(dtype) ? 3 : is_floating(dtype) ? 2 : is_integer(dtype) ? 1 : 0;
  };
  return kind(weak) <= kind(other);
}

bool takes_number(const TensorMeta& type, const TensorMeta& number) {
  return number.weak && number.list_depth == 0 && type.list_depth == 0 && widens(number.dtype, type.dtype) &&
         may_equal(element_count(type.shape), 1);
}

}  // namespace

Tracer& active_tracer() {
  check(Tracer::active() != nullptr, ErrorKind::precondition, "no graph is being built.");
  return *Tracer::active();
}

Tensor to_condition(const Tensor& tensor) {
  check(!tensor.is_list() && may_equal(element_count(tensor.shape()), 1),
        "a condition must have one element, but this one is {}.", tensor.meta());
  const Tensor condition = ops::current(tensor);
  return condition.dtype() == DType::boolean ? condition : ops::cast(condition, DType::boolean);
}

TensorMeta common_type(const TensorMeta& a, const TensorMeta& b, const std::string& what) {
  if (const std::optional<TensorMeta> joined = ops::join_types(a, b)) return *joined;
  for (const auto& [type, number] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    if (takes_number(*type, *number))
      return *ops::join_types(*type, {Shape(type->shape.size(), 1), type->dtype, type->weak});
  }
  fail(ErrorKind::untraceable, "{} {} and {}, and a graph needs one dtype and rank for both.", what, a, b);
}

Tensor converted(const Tensor& tensor, const TensorMeta& type) {
  Tensor value = ops::current(tensor);
  if (!value.is_weak() || value.is_list()) return value;
  if (type.weak && type.dtype == value.dtype()) return value.is_traced() ? value : ops::constant(value);
  const Tensor filled = ops::full(Shape(type.shape.size(), 1), value, type.dtype);
  return type.weak ? ops::item(filled) : filled;
}

Tensor frozen(const Tensor& tensor) {
  Tensor copy = ops::snapshot(tensor);
  copy.impl().edge = ops::requires_grad(tensor) ? ops::gradient_edge(tensor) : tensor.impl().edge;
  copy.impl().stop_gradient = tensor.impl().stop_gradient;
  return copy;
}

std::string value_name(const ValueNames& names, size_t position) {
  return position < names.size() ? names[position] : format_text("value {}", position);
}

TensorList written_cells(const TraceBlock& block) {
  TensorList cells;
  for (const TraceBlock::Change& change : block.changes) {
    if (!change.tensor.impl().view && change.tensor.impl().value != Tracer::kLostValue) cells.push_back(change.tensor);
  }
  return cells;
}

void set_cell(const Tensor& cell, const Tensor& value) {
  TensorImpl& impl = cell.impl();
  impl.tracer->note_change(cell);
  impl.tracer->note_write();
  if (cell.is_list()) impl.meta = value.meta();
  impl.value = value.impl().value;
  impl.edge = value.impl().edge;
  impl.stop_gradient = value.impl().stop_gradient;
  ++impl.generation;
}

}  // namespace sampan::autograd
