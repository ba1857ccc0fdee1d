#pragma once

#include <string>

#include "sampan/core/error.h"

#include "kernels/cpu/recurrent/loops.h"

namespace sampan {

inline CellKind cell_kind(const std::string& mode) {
  if (mode == "LSTM") return CellKind::lstm;
  if (mode == "GRU") return CellKind::gru;
  if (mode == "RNN_TANH") return CellKind::tanh;
  check(mode == "RNN_RELU", "mode must be LSTM, GRU, RNN_TANH or RNN_RELU, but is {}.", mode);
  return CellKind::relu;
}

// These three are widths, in multiples of the hidden size.
inline int64_t gate_count(CellKind kind) { return kind == CellKind::lstm ? 4 : (kind == CellKind::gru ? 3 : 1); }
inline int64_t saved_gate_count(CellKind kind) { return gate_count(kind) == 1 ? 0 : 4; }
inline int64_t cell_count(CellKind kind) { return kind == CellKind::lstm ? 1 : 0; }

}  // namespace sampan
