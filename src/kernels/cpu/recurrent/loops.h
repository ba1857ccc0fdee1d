#pragma once

#include <cstdint>

#include "kernels/cpu/float_loops.h"

namespace sampan {

enum class CellKind : uint8_t { tanh, relu, gru, lstm };

namespace cpu {

// One step of one sequence. The saved gates of a GRU are its three, then the hidden state's share of the last.
template <class T>
struct CellStep {
  int64_t size;
  const T* x;
  const T* hidden_before;
  const T* cell_before;
  T* gates;  // holds the hidden state's share of each on entry. A simple cell has that in `hidden`.
  T* hidden;
  T* cell;
};

template <class T>
struct CellGradientStep {
  int64_t size;
  const T* gates;
  const T* hidden_before;
  const T* cell_before;
  const T* hidden;
  const T* cell;
  // Those of the state after the step on entry, and before it on exit, but for what passes through the weight.
  T* hidden_grad;
  T* cell_grad;
  T* x_grad;
  T* product_grad;  // only a GRU writes it
};

template <class T>
struct RecurrentLoops {
  void (*step)(CellKind kind, CellStep<T> step);
  void (*step_gradient)(CellKind kind, CellGradientStep<T> step);
  void (*add)(const T* source, T* target, int64_t count);
};
SAMPAN_DECLARE_LOOPS(RecurrentLoops)

}  // namespace cpu
}  // namespace sampan
