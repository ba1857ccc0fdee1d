#include "sampan/core/symbols.h"

#include <utility>

namespace sampan {

Dim SymbolTable::add_leaf() {
  symbols_.emplace_back();
  return Dim::symbol(static_cast<int64_t>(symbols_.size()) - 1);
}

Dim SymbolTable::combine(DimOp op, Dim left, Dim right) {
  if (op == DimOp::floor_divide && right.known() && right != 0) {
    // (n * 12) / 4 is n * 3, so that a reshape with a -1 in it keeps its batch symbol.
    const std::optional<Expression> product = expression(left);
    if (product && product->op == DimOp::multiply && product->right.known() &&
        product->right.value() % right.value() == 0) {
      return product->left * (product->right / right);
    }
  }
  // As a sum, it merges with others below: a convolution that keeps a size then keeps its symbol.
  if (op == DimOp::subtract && right.known() && std::in_range<int32_t>(right.value())) return left + (0 - right);
  if (op == DimOp::multiply || op == DimOp::add) {
    if (left.known()) std::swap(left, right);
    const std::optional<Expression> inner = expression(left);
    if (right.known() && inner && inner->op == op && inner->right.known()) {
      return apply(op, inner->left, apply(op, inner->right, right));
    }
  }
  const auto number = [](Dim dim) { return dim.known() ? dim.value() : dim.symbol_number(); };
  const auto [entry, added] =
      known_expressions_.try_emplace({op, left.known(), number(left), right.known(), number(right)});
  if (added) {
    entry->second = add_leaf();
    symbols_.back() = Expression{op, left, right};
  }
  return entry->second;
}

std::optional<SymbolTable::Expression> SymbolTable::expression(Dim symbol) const {
  if (symbol.known() || static_cast<size_t>(symbol.symbol_number()) >= symbols_.size()) return std::nullopt;
  return symbols_[symbol.symbol_number()];
}

SymbolTable*& SymbolTable::current() {
  thread_local SymbolTable* table = nullptr;
  return table;
}

}  // namespace sampan
