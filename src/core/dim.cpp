#include "sampan/core/dim.h"

#include <algorithm>

#include "sampan/core/error.h"
#include "sampan/core/symbols.h"

namespace sampan {
namespace {

int64_t evaluate(DimOp op, int64_t a, int64_t b) {
  int64_t result = 0;
  bool overflows = false;
  switch (op) {
    case DimOp::add: overflows = __builtin_add_overflow(a, b, &result); break;
    case DimOp::subtract: overflows = __builtin_sub_overflow(a, b, &result); break;
    case DimOp::multiply: overflows = __builtin_mul_overflow(a, b, &result); break;
    case DimOp::floor_divide:
      check(b != 0, "the size {} cannot be divided by zero.", a);
      return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
    case DimOp::minimum: return std::min(a, b);
    case DimOp::maximum: return std::max(a, b);
    case DimOp::broadcast: return a == 1 ? b : a;
    case DimOp::wrap: return a < 0 ? a + b : a;
  }
  check(!overflows && result >= -Dim::kLimit, "a size computed from {} and {} does not fit in 64 bits.", a, b);
  return result;
}

std::optional<Dim> simplify(DimOp op, Dim a, Dim b) {
  switch (op) {
    case DimOp::add:
      if (a == 0) return b;
      [[fallthrough]];
    case DimOp::subtract:
      if (b == 0) return a;
      break;
    case DimOp::multiply:
      if (a == 0 || b == 0) return Dim(0);
      if (a == 1) return b;
      [[fallthrough]];
    case DimOp::floor_divide:
      if (b == 1) return a;
      break;
    case DimOp::broadcast:
      if (a == 1 || (b.known() && b != 1)) return b;
      if (b == 1 || a.known()) return a;
      [[fallthrough]];
    case DimOp::minimum:
    case DimOp::maximum:
      if (a == b) return a;
      break;
    case DimOp::wrap:
      if (a.known()) return a.value() < 0 ? b + a : a;
      break;
  }
  return std::nullopt;
}

}  // namespace

Dim apply(DimOp op, Dim a, Dim b) {
  if (a.known() && b.known()) return evaluate(op, a.value(), b.value());
  if (const std::optional<Dim> simple = simplify(op, a, b)) return *simple;
  SymbolTable* table = SymbolTable::current();
  if (table == nullptr || a == Dim::unknown() || b == Dim::unknown()) return Dim::unknown();
  return table->combine(op, a, b);
}

std::string to_string(Dim dim) { return std::to_string(dim.known() ? dim.value() : -1); }

}  // namespace sampan
