// The link between symbolic sizes and the weak ints that hold them when the graph runs.

#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/tracer.h"

namespace sampan {
namespace {

Tensor compute_size(DimOp op, const Tensor& a, const Tensor& b) {
  switch (op) {
    case DimOp::add: return a + b;
    case DimOp::subtract: return a - b;
    case DimOp::multiply: return a * b;
    case DimOp::floor_divide: return ops::floor_divide(a, b);
    case DimOp::minimum: return ops::minimum(a, b);
    case DimOp::maximum: return ops::maximum(a, b);
    case DimOp::broadcast: return ops::where(ops::equal(a, Tensor::number(1)), b, a);
    case DimOp::wrap: break;
  }
  return ops::where(ops::less_than(a, Tensor::number(0)), a + b, a);
}

}  // namespace

const Tensor* Tracer::find_symbol(Dim symbol, bool through_forward) const {
  for (const TraceBlock* block = current_; block != nullptr; block = block->parent) {
    const TraceBlock* source = through_forward ? block->forward : block;
    if (source == nullptr) continue;
    const auto found = source->symbols.find(symbol.symbol_number());
    if (found != source->symbols.end()) return &found->second;
  }
  return nullptr;
}

void Tracer::bind_symbol(Dim symbol, const Tensor& weak_int) {
  current_->symbols.emplace(symbol.symbol_number(), weak_int);
  value_symbols_.emplace(weak_int.impl().value, symbol);
}

// Reading a size at once, and not where it is needed, means that no tensor is kept alive for its shape alone.
void Tracer::name_sizes(const Tensor& tensor, bool all) {
  for (int64_t axis = 0; axis < tensor.rank() && !tensor.is_list(); ++axis) {
    const Dim dim = tensor.dim(axis);
    if (dim.known() || (!all && symbols_.expression(dim)) || find_symbol(dim, false) != nullptr) continue;
    bind_symbol(dim, ops::dim_size(tensor, axis));
  }
}

Tensor Tracer::number(Dim dim) {
  if (const Tensor* found = find_symbol(dim, false)) return *found;
  Tensor value;
  if (const Tensor* found = find_symbol(dim, true)) {
    value = visible(*found);
  } else if (const std::optional<SymbolTable::Expression> expression = symbols_.expression(dim)) {
    const Tensor left = ops::number(expression->left);
    value = compute_size(expression->op, left, ops::number(expression->right));
  } else {
    fail(ErrorKind::precondition, "an unknown size was used outside the graph, branch or loop that it belongs to.");
  }
  bind_symbol(dim, value);
  return value;
}

Dim Tracer::to_dim(const Tensor& weak_int) {
  const auto found = value_symbols_.find(weak_int.impl().value);
  const Dim symbol = found != value_symbols_.end() ? found->second : symbols_.add_leaf();
  // In the number's own block, since a shape made from it here may outlive this one.
  const BlockScope home(*this, block_of(weak_int));
  bind_symbol(symbol, weak_int);
  return symbol;
}

ir::Size Tracer::size_operand(Dim dim) {
  if (dim.known()) return dim.value();
  return use(number(dim));
}

}  // namespace sampan
