#include "kernels/cpu/declared/recurrent.h"

#include <algorithm>

#include "kernels/cpu/elements.h"
#include "kernels/cpu/matrix/packing.h"
#include "kernels/cpu/matrix/product.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/recurrent/cell.h"
#include "kernels/cpu/workspace.h"

namespace sampan::cpu {
namespace {

// Of a weight, what one core's second-level cache can keep from step to step.
constexpr int64_t kCachedBytes = 512 << 10;
constexpr int64_t kCellGrain = 2048;

// A right operand that is packed once, for the products of all steps. A single row is quicker without tiles.
template <class T>
class StepWeight {
 public:
  StepWeight(Matrix<const T> matrix, int64_t depth, int64_t columns, int64_t steps, int64_t rows)
      : matrix_(matrix),
        depth_(depth),
        columns_(columns),
        width_(SAMPAN_SELECT(tile_shape<T>)().panel_width),
        is_packed_(steps > 1 && rows > 1),
        memory_(is_packed_ ? depth * round_up(columns, width_) : 0),
        panels_(is_packed_ ? pack_panels(matrix, depth, columns, memory_.data()) : Panels<T>{}) {}

  // Odd steps go through the panels backwards, and so begin with those that are still cached.
  void multiply(const Context& context, int64_t step, int64_t rows, const T* left, T* result, int64_t stride,
                Epilogue<T> epilogue) const {
    const Matrix<const T> strips{left, depth_, 1};
    if (!is_packed_) {
      return multiply_matrices<T>(context, {rows, columns_, depth_, result, stride, epilogue}, strips, matrix_);
    }
    const int threads = threads_for(context, static_cast<double>((rows + 2) * depth_ * columns_));
    const int64_t group = round_up(1 + kCachedBytes / 2 / (depth_ * static_cast<int64_t>(sizeof(T))), width_);
    run_tasks(threads, [&](int task) {
      const Range share = part_of(columns_, threads, task, width_);
      const int64_t groups = divide_up(share.size(), group);
      for (int64_t i = 0; i < groups; ++i) {
        const int64_t first = share.begin + group * (step % 2 == 0 ? i : groups - 1 - i);
        SAMPAN_SELECT(multiply_block<T>)
        ({rows, std::min(group, share.end - first), depth_, result + first, stride, shifted(epilogue, 0, first)},
         strips, {panels_.data + first / width_ * panels_.panel_stride, panels_.row_stride, panels_.panel_stride});
      }
    });
  }

 private:
  Matrix<const T> matrix_;
  int64_t depth_;
  int64_t columns_;
  int64_t width_;
  bool is_packed_;
  Workspace<T> memory_;
  Panels<T> panels_;
};

class Sequences {
 public:
  Sequences(const Tensor& hidden, const Tensor& lengths, const std::string& mode, bool reverse)
      : kind(cell_kind(mode)),
        steps(hidden.size(0) - 1),
        batch(hidden.size(1)),
        size(hidden.size(2)),
        width(gate_count(kind) * size),
        lengths_(data_or_null<int64_t>(lengths)),
        reverse_(reverse) {}

  // Where the input of the step that comes `count`th lies, and the state after that many steps.
  int64_t time(int64_t count) const { return reverse_ ? steps - 1 - count : count; }
  int64_t state(int64_t count) const { return reverse_ ? steps - count : count; }
  bool is_active(int64_t time, int64_t sequence) const { return lengths_ == nullptr || time < lengths_[sequence]; }

  // Null for a tensor that is left out.
  template <class T>
  T* row(const Tensor& tensor, int64_t position, int64_t sequence) const {
    return tensor.defined() ? tensor.data<T>() + (position * batch + sequence) * tensor.size(2) : nullptr;
  }

  // Threads take sequences of their own, and never meet, if there are enough and each can cache the whole weight.
  // Otherwise they share every step.
  void share(const Context& context, const Tensor& weight, FunctionRef<void(const Context&, Range)> run) const {
    const int threads = threads_for(context, static_cast<double>(weight.numel()) * static_cast<double>(steps * batch));
    if (batch < threads * (weight.nbytes() <= kCachedBytes ? 2 : 2 * kTileRows)) return run(context, {0, batch});
    run_tasks(threads, [&](int task) { run({context.device, 1}, part_of(batch, threads, task)); });
  }

  void for_each(const Context& context, Range rows, FunctionRef<void(int64_t)> visit) const {
    context.parallel_for(rows.size(), items_in(kCellGrain, size), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) visit(rows.begin + i);
    });
  }

  const CellKind kind;
  const int64_t steps;
  const int64_t batch;
  const int64_t size;
  const int64_t width;

 private:
  const int64_t* lengths_;
  bool reverse_;
};

}  // namespace

void recurrence(const Context& context, const Tensor& x, const Tensor& first_hidden, const Tensor& first_cell,
                const Tensor& weight, const Tensor& bias, const Tensor& lengths, const std::string& mode, bool reverse,
                const Tensor& hidden, const Tensor& cell, const Tensor& gates) {
  const Sequences all(hidden, lengths, mode, reverse);
  SAMPAN_WITH_LOOPS(RecurrentLoops, x.dtype(), [&]<class T>(const RecurrentLoops<T>& loops) {
    std::copy_n(first_hidden.data<T>(), first_hidden.numel(), all.row<T>(hidden, all.state(0), 0));
    if (first_cell.defined()) std::copy_n(first_cell.data<T>(), first_cell.numel(), all.row<T>(cell, all.state(0), 0));
    const StepWeight<T> right({weight.data<T>(), 1, all.size}, all.size, all.width, all.steps, all.batch);
    const bool is_gated = gates.size(2) != 0;
    all.share(context, weight, [&](const Context& within, Range rows) {
      for (int64_t count = 0; count < all.steps; ++count) {
        const int64_t time = all.time(count);
        const int64_t before = all.state(count);
        const int64_t after = all.state(count + 1);
        T* const product = is_gated ? all.row<T>(gates, time, rows.begin) : all.row<T>(hidden, after, rows.begin);
        right.multiply(within, count, rows.size(), all.row<T>(hidden, before, rows.begin), product,
                       is_gated ? gates.size(2) : all.size, {nullptr, bias.data<T>(), false});
        all.for_each(within, rows, [&](int64_t i) {
          const CellStep<T> step{all.size,
                                 all.row<T>(x, time, i),
                                 all.row<T>(hidden, before, i),
                                 all.row<T>(cell, before, i),
                                 all.row<T>(gates, time, i),
                                 all.row<T>(hidden, after, i),
                                 all.row<T>(cell, after, i)};
          if (all.is_active(time, i)) return loops.step(all.kind, step);
          std::fill_n(step.gates, gates.size(2), T{});
          std::copy_n(step.hidden_before, all.size, step.hidden);
          std::copy_n(step.cell_before, cell.size(2), step.cell);
        });
      }
    });
  });
}

void recurrence_grad(const Context& context, const Tensor& hidden, const Tensor& cell, const Tensor& gates,
                     const Tensor& hidden_grad, const Tensor& cell_grad, const Tensor& weight, const Tensor& lengths,
                     const std::string& mode, bool reverse, const Tensor& x_grad, const Tensor& product_grad,
                     const Tensor& first_hidden_grad, const Tensor& first_cell_grad) {
  const Sequences all(hidden, lengths, mode, reverse);
  SAMPAN_WITH_LOOPS(RecurrentLoops, hidden.dtype(), [&]<class T>(const RecurrentLoops<T>& loops) {
    // The initial state's gradients are the running ones, once they have gone back through all steps.
    std::fill_n(first_hidden_grad.data<T>(), first_hidden_grad.numel(), T{});
    std::fill_n(first_cell_grad.data<T>(), first_cell_grad.numel(), T{});
    const auto running = [](const Tensor& grad, int64_t i) { return grad.data<T>() + i * grad.size(1); };
    const auto take_in = [&](int64_t state, int64_t i) {
      loops.add(all.row<T>(hidden_grad, state, i), running(first_hidden_grad, i), all.size);
      if (cell_grad.defined()) loops.add(all.row<T>(cell_grad, state, i), running(first_cell_grad, i), cell.size(2));
    };
    const StepWeight<T> right({weight.data<T>(), all.size, 1}, all.width, all.size, all.steps, all.batch);
    const Tensor& left = all.kind == CellKind::gru ? product_grad : x_grad;
    all.share(context, weight, [&](const Context& within, Range rows) {
      for (int64_t count = all.steps - 1; count >= 0; --count) {
        const int64_t time = all.time(count);
        const int64_t before = all.state(count);
        const int64_t after = all.state(count + 1);
        all.for_each(within, rows, [&](int64_t i) {
          take_in(after, i);
          const CellGradientStep<T> step{all.size,
                                         all.row<T>(gates, time, i),
                                         all.row<T>(hidden, before, i),
                                         all.row<T>(cell, before, i),
                                         all.row<T>(hidden, after, i),
                                         all.row<T>(cell, after, i),
                                         running(first_hidden_grad, i),
                                         running(first_cell_grad, i),
                                         all.row<T>(x_grad, time, i),
                                         all.row<T>(product_grad, time, i)};
          if (all.is_active(time, i)) return loops.step_gradient(all.kind, step);
          std::fill_n(step.x_grad, all.width, T{});
          std::fill_n(step.product_grad, product_grad.size(2), T{});
        });
        right.multiply(within, count, rows.size(), all.row<T>(left, time, rows.begin),
                       running(first_hidden_grad, rows.begin), all.size, kAccumulate<T>);
      }
      all.for_each(within, rows, [&](int64_t i) { take_in(all.state(0), i); });
    });
  });
}

}  // namespace sampan::cpu
