#include "kernels/cuda/device/recurrent.cuh"

#include "kernels/cpu/recurrent/cell.h"
#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/operands.h"
#include "kernels/cuda/libraries/products.h"
#include "sampan/core/windows.h"

namespace sampan::cuda {
namespace {

static_assert(static_cast<int>(CellKind::gru) == static_cast<int>(device::Cell::gru) &&
              static_cast<int>(CellKind::lstm) == static_cast<int>(device::Cell::lstm));

// Undefined for a tensor that is.
Tensor row(const Tensor& sequences, int64_t position) {
  if (!sequences.defined()) return {};
  return narrowed(sequences, 0, position, 1).alias({sequences.dim(1), sequences.dim(2)});
}

struct Sequences {
  const Tensor& hidden;
  const Tensor& cell;
  const Tensor& gates;
  const Tensor& lengths;
  CellKind kind;
  bool reverse;

  int64_t steps() const { return hidden.size(0) - 1; }
  int64_t blocks() const { return blocks_for(hidden.size(1) * hidden.size(2)); }
  // Where the input of the step that comes `count`th lies, and the state after that many steps.
  int64_t time(int64_t count) const { return reverse ? steps() - 1 - count : count; }
  int64_t state(int64_t count) const { return reverse ? steps() - count : count; }

  device::Step sizes() const {
    return {static_cast<device::Cell>(kind), static_cast<int>(gate_count(kind)), hidden.size(1),
            divisor(hidden.size(2))};
  }
  device::Step step(int64_t count) const {
    device::Step step = sizes();
    step.time = time(count);
    step.lengths = static_cast<device::Size*>(address(lengths));
    step.hidden_before = row(hidden, state(count)).bytes();
    step.cell_before = row(cell, state(count)).bytes();
    step.hidden = row(hidden, state(count + 1)).bytes();
    step.cell = row(cell, state(count + 1)).bytes();
    step.gates = row(gates, time(count)).bytes();
    return step;
  }
};

// Halves are declined, and come again as float32: a state would be rounded at every step.
bool recurrence(const KernelCall& call, const Tensor& x, const Tensor& first_hidden, const Tensor& first_cell,
                const Tensor& weight, const Tensor& bias, const Tensor& lengths, const std::string& mode,
                bool reverse) {
  if (is_half(x.dtype())) return false;
  const Sequences all{call.outputs[0], call.outputs[1], call.outputs[2], lengths, cell_kind(mode), reverse};
  copy(first_hidden, row(all.hidden, all.state(0)));
  if (first_cell.defined()) copy(first_cell, row(all.cell, all.state(0)));
  const Tensor product = Tensor::empty({x.dim(1), x.dim(2)}, x.dtype(), call.device);
  for (int64_t count = 0; count < all.steps(); ++count) {
    multiply(row(all.hidden, all.state(count)), transposed(weight), product);
    launch(call.device, {"recurrent.cuh", instance("step_cell", {x.dtype()})}, all.blocks(),
           device::StepCall{all.step(count), row(x, all.time(count)).bytes(), product.bytes(), bias.bytes()});
  }
  return true;
}

bool recurrence_grad(const KernelCall& call, const Tensor& hidden, const Tensor& cell, const Tensor& gates,
                     const Tensor& hidden_grad, const Tensor& cell_grad, const Tensor& weight, const Tensor& lengths,
                     const std::string& mode, bool reverse) {
  if (is_half(hidden.dtype())) return false;
  const TensorList& outputs = call.outputs;
  const Sequences all{hidden, cell, gates, lengths, cell_kind(mode), reverse};
  // The initial state's gradients are the running ones, once they have gone back through all steps.
  fill(outputs[2], 0);
  fill(outputs[3], 0);
  const Tensor product = Tensor::empty(outputs[2].shape(), hidden.dtype(), call.device);
  for (int64_t done = all.steps(); done >= 0; --done) {
    const Tensor x_grad = done > 0 ? row(outputs[0], all.time(done - 1)) : Tensor();
    const Tensor product_grad = done > 0 ? row(outputs[1], all.time(done - 1)) : Tensor();
    launch(
        call.device, {"recurrent.cuh", instance("step_cell_grad", {hidden.dtype()})}, all.blocks(),
        device::StepGradCall{done > 0 ? all.step(done - 1) : all.sizes(), row(hidden_grad, all.state(done)).bytes(),
                             address(row(cell_grad, all.state(done))), done < all.steps() ? product.bytes() : nullptr,
                             outputs[2].bytes(), outputs[3].bytes(), address(x_grad), address(product_grad)});
    if (done > 0) multiply(all.kind == CellKind::gru ? product_grad : x_grad, weight, product);
  }
  return true;
}

}  // namespace

void add_recurrent_kernels() {
  add_kernel("recurrence", typed<recurrence>);
  add_kernel("recurrence_grad", typed<recurrence_grad>);
}

}  // namespace sampan::cuda
