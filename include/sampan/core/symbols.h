#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "sampan/core/dim.h"

namespace sampan {

// The symbolic sizes of one graph under construction: leaves, and expressions over them.
class SymbolTable {
 public:
  struct Expression {
    DimOp op;
    Dim left;
    Dim right;
  };

  Dim add_leaf();
  Dim combine(DimOp op, Dim left, Dim right);
  // Empty for a leaf.
  std::optional<Expression> expression(Dim symbol) const;

  // The table that this thread's `Dim` arithmetic uses. With none, arithmetic on a symbol gives `Dim::unknown()`.
  static SymbolTable*& current();

 private:
  std::vector<std::optional<Expression>> symbols_;
  std::map<std::tuple<DimOp, bool, int64_t, bool, int64_t>, Dim> known_expressions_;
};

}  // namespace sampan
