#include "kernels/cpu/recurrent/loops.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class T>
[[gnu::always_inline]] inline Vec<T> tanh_lanes(Vec<T> v) {
  if constexpr (sizeof(T) == 4) {
    return tanh(v);
  } else {
    for (int i = 0; i < kLanes<T>; ++i) v[i] = __builtin_tanh(v[i]);
    return v;
  }
}

template <class T>
[[gnu::always_inline]] inline Vec<T> sigmoid_lanes(Vec<T> v) {
  if constexpr (sizeof(T) == 4) {
    return sigmoid(v);
  } else {
    for (int i = 0; i < kLanes<T>; ++i) v[i] = 1 / (1 + __builtin_exp(-v[i]));
    return v;
  }
}

template <class T>
void step_lstm(const CellStep<T>& s) {
  // In short loops, whose passes the processor can overlap. One long chain for each vector would leave it waiting.
  const int64_t n = s.size;
  for (int gate = 0; gate < 4; ++gate) {
    if (gate == 2) continue;
    for_each_vector<T>(gate * n, gate * n + n, [&](int64_t i, auto part) {
      part.write(s.gates + i, sigmoid_lanes<T>(part.read(s.x + i) + part.read(s.gates + i)));
    });
  }
  for_each_vector<T>(0, n, [&](int64_t i, auto part) {
    const Vec<T> candidate = tanh_lanes<T>(part.read(s.x + 2 * n + i) + part.read(s.gates + 2 * n + i));
    part.write(s.gates + 2 * n + i, candidate);
    part.write(s.cell + i,
               part.read(s.gates + n + i) * part.read(s.cell_before + i) + part.read(s.gates + i) * candidate);
  });
  for_each_vector<T>(0, n, [&](int64_t i, auto part) {
    part.write(s.hidden + i, part.read(s.gates + 3 * n + i) * tanh_lanes<T>(part.read(s.cell + i)));
  });
}

template <class T>
void step_gru(const CellStep<T>& s) {
  const int64_t n = s.size;
  for_each_vector<T>(0, n, [&](int64_t i, auto part) {
    const Vec<T> reset = sigmoid_lanes<T>(part.read(s.x + i) + part.read(s.gates + i));
    const Vec<T> update = sigmoid_lanes<T>(part.read(s.x + n + i) + part.read(s.gates + n + i));
    const Vec<T> product = part.read(s.gates + 2 * n + i);
    const Vec<T> candidate = tanh_lanes<T>(part.read(s.x + 2 * n + i) + reset * product);
    part.write(s.gates + i, reset);
    part.write(s.gates + n + i, update);
    part.write(s.gates + 2 * n + i, candidate);
    part.write(s.gates + 3 * n + i, product);
    part.write(s.hidden + i, (part.read(s.hidden_before + i) - candidate) * update + candidate);
  });
}

template <class T>
void step(CellKind kind, CellStep<T> s) {
  if (kind == CellKind::lstm) return step_lstm(s);
  if (kind == CellKind::gru) return step_gru(s);
  for_each_vector<T>(0, s.size, [&](int64_t i, auto part) {
    const Vec<T> sum = part.read(s.x + i) + part.read(s.hidden + i);
    part.write(s.hidden + i, kind == CellKind::tanh ? tanh_lanes<T>(sum) : (sum < 0 ? Vec<T>{} : sum));
  });
}

template <class T>
void lstm_gradient(const CellGradientStep<T>& s) {
  const int64_t n = s.size;
  for_each_vector<T>(0, n, [&](int64_t i, auto part) {
    const Vec<T> squashed = tanh_lanes<T>(part.read(s.cell + i));
    const Vec<T> input = part.read(s.gates + i);
    const Vec<T> forget = part.read(s.gates + n + i);
    const Vec<T> candidate = part.read(s.gates + 2 * n + i);
    const Vec<T> output = part.read(s.gates + 3 * n + i);
    const Vec<T> hidden_grad = part.read(s.hidden_grad + i);
    const Vec<T> cell_grad = part.read(s.cell_grad + i) + hidden_grad * output * (1 - squashed * squashed);
    part.write(s.x_grad + i, cell_grad * candidate * input * (1 - input));
    part.write(s.x_grad + n + i, cell_grad * part.read(s.cell_before + i) * forget * (1 - forget));
    part.write(s.x_grad + 2 * n + i, cell_grad * input * (1 - candidate * candidate));
    part.write(s.x_grad + 3 * n + i, hidden_grad * squashed * output * (1 - output));
    part.write(s.cell_grad + i, cell_grad * forget);
    part.write(s.hidden_grad + i, Vec<T>{});
  });
}

template <class T>
void gru_gradient(const CellGradientStep<T>& s) {
  const int64_t n = s.size;
  for_each_vector<T>(0, n, [&](int64_t i, auto part) {
    const Vec<T> reset = part.read(s.gates + i);
    const Vec<T> update = part.read(s.gates + n + i);
    const Vec<T> candidate = part.read(s.gates + 2 * n + i);
    const Vec<T> grad = part.read(s.hidden_grad + i);
    const Vec<T> candidate_grad = grad * (1 - update) * (1 - candidate * candidate);
    const Vec<T> reset_grad = candidate_grad * part.read(s.gates + 3 * n + i) * reset * (1 - reset);
    const Vec<T> update_grad = grad * (part.read(s.hidden_before + i) - candidate) * update * (1 - update);
    part.write(s.x_grad + i, reset_grad);
    part.write(s.x_grad + n + i, update_grad);
    part.write(s.x_grad + 2 * n + i, candidate_grad);
    part.write(s.product_grad + i, reset_grad);
    part.write(s.product_grad + n + i, update_grad);
    part.write(s.product_grad + 2 * n + i, candidate_grad * reset);
    part.write(s.hidden_grad + i, grad * update);
  });
}

template <class T>
void step_gradient(CellKind kind, CellGradientStep<T> s) {
  if (kind == CellKind::lstm) return lstm_gradient(s);
  if (kind == CellKind::gru) return gru_gradient(s);
  for_each_vector<T>(0, s.size, [&](int64_t i, auto part) {
    const Vec<T> hidden = part.read(s.hidden + i);
    const Vec<T> grad = part.read(s.hidden_grad + i);
    part.write(s.x_grad + i, kind == CellKind::tanh ? grad * (1 - hidden * hidden) : (hidden > 0 ? grad : Vec<T>{}));
    part.write(s.hidden_grad + i, Vec<T>{});
  });
}

template <class T>
void add(const T* source, T* target, int64_t count) {
  for_each_vector<T>(
      0, count, [=](int64_t i, auto part) { part.write(target + i, part.read(target + i) + part.read(source + i)); });
}

template <class T>
constexpr RecurrentLoops<T> kTable{step<T>, step_gradient<T>, add<T>};

}  // namespace

SAMPAN_DEFINE_LOOPS(RecurrentLoops, kTable);

}  // namespace sampan::cpu::SAMPAN_ISA
