#pragma once

#include <cstdint>
#include <string>

namespace sampan {

enum class DimOp : uint8_t { add, subtract, multiply, floor_divide, minimum, maximum, broadcast, wrap };

// A size, index or bound: an integer, or in a graph a symbol that stands for one.
//
// Arithmetic on integers raises on overflow. On symbols it gives the symbol of the expression, which may be passed
// on to an operator; equal expressions give equal symbols.
class Dim {
 public:
  // Integers are held to this range, since the values below it encode symbols. Use -kLimit and kLimit for open bounds.
  static constexpr int64_t kLimit = int64_t{1} << 62;

  constexpr Dim() = default;
  // Saturates: no real size or index comes near the limit.
  constexpr Dim(int64_t value) : bits_(value < -kLimit ? -kLimit : value) {}  // NOLINT(google-explicit-constructor)

  // A size that follows from no other, as one that depends on data. A graph gives it a symbol of its own.
  static constexpr Dim unknown() { return symbol(-1); }
  static constexpr Dim symbol(int64_t number) {
    Dim dim;
    dim.bits_ = -kLimit - 2 - number;
    return dim;
  }

  constexpr bool known() const { return bits_ >= -kLimit; }
  // Only for a known size.
  constexpr int64_t value() const { return bits_; }
  // Only for a size that is not known; -1 for `unknown()`.
  constexpr int64_t symbol_number() const { return -kLimit - 2 - bits_; }

  // True when the two are the same integer or the same symbol. In a check, use `may_equal`.
  constexpr bool operator==(const Dim&) const = default;

 private:
  int64_t bits_ = 0;
};

Dim apply(DimOp op, Dim a, Dim b);

inline Dim operator+(Dim a, Dim b) { return apply(DimOp::add, a, b); }
inline Dim operator-(Dim a, Dim b) { return apply(DimOp::subtract, a, b); }
inline Dim operator*(Dim a, Dim b) { return apply(DimOp::multiply, a, b); }
// Rounds down, as Python's `//` does.
inline Dim operator/(Dim a, Dim b) { return apply(DimOp::floor_divide, a, b); }
inline Dim minimum(Dim a, Dim b) { return apply(DimOp::minimum, a, b); }
inline Dim maximum(Dim a, Dim b) { return apply(DimOp::maximum, a, b); }
// `a` unless it is 1, else `b`.
inline Dim broadcast(Dim a, Dim b) { return apply(DimOp::broadcast, a, b); }
// `index + size` for a negative index, else `index`.
inline Dim wrap_index(Dim index, Dim size) { return apply(DimOp::wrap, index, size); }

// False only when both are known and differ. What passes on a symbol is checked again when the graph runs.
constexpr bool may_equal(Dim a, Dim b) { return !a.known() || !b.known() || a == b; }
constexpr bool may_be_at_least(Dim a, Dim b) { return !a.known() || !b.known() || a.value() >= b.value(); }
// The more informative of two sizes that have to be equal.
constexpr Dim unify(Dim a, Dim b) { return b.known() ? b : a; }

// A symbol prints as "-1", as Paddle shows an unknown size.
std::string to_string(Dim dim);

}  // namespace sampan
