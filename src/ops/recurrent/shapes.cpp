#include "kernels/cpu/recurrent/cell.h"
#include "ops/operands.h"
#include "ops/recurrent/rules.h"

namespace sampan::ops {

MetaList infer_recurrence(const Tensor& x, const Tensor& first_hidden, const Tensor& first_cell, const Tensor& weight,
                          const Tensor& bias, const Tensor& lengths, const std::string& mode, bool reverse) {
  const CellKind kind = cell_kind(mode);
  check(x.rank() == 3 && weight.rank() == 2, "x must be 3-D and weight 2-D, but their shapes are {} and {}.", x.shape(),
        weight.shape());
  check(first_cell.defined() == (kind == CellKind::lstm), "an LSTM, and only an LSTM, has a cell state.");
  const Dim steps = x.dim(0);
  const Dim batch = x.dim(1);
  const Dim size = weight.dim(1);
  const Dim width = size * gate_count(kind);
  const DType dtype = x.dtype();
  check_operand("the hidden state's weight", weight, {width, size}, dtype);
  check_operand("the hidden state's bias", bias, {width}, dtype);
  check_operand("the input's share of the gates", x, {steps, batch, width}, dtype);
  check_operand("the initial hidden state", first_hidden, {batch, size}, dtype);
  check_operand("the initial cell state", first_cell, {batch, size}, dtype);
  check_operand("sequence_length", lengths, {batch}, DType::int64);
  return {{{steps + 1, batch, size}, dtype},
          {{steps + 1, batch, size * cell_count(kind)}, dtype},
          {{steps, batch, size * saved_gate_count(kind)}, dtype}};
}

MetaList infer_recurrence_grad(const Tensor& hidden, const Tensor& cell, const Tensor& gates, const Tensor& hidden_grad,
                               const Tensor& cell_grad, const Tensor& weight, const Tensor& lengths,
                               const std::string& mode, bool reverse) {
  const CellKind kind = cell_kind(mode);
  check(hidden.rank() == 3 && gates.rank() == 3, "hidden and gates must be 3-D, but their shapes are {} and {}.",
        hidden.shape(), gates.shape());
  const Dim steps = gates.dim(0);
  const Dim batch = hidden.dim(1);
  const Dim size = hidden.dim(2);
  const Dim width = size * gate_count(kind);
  const DType dtype = hidden.dtype();
  check_operand("hidden", hidden, {steps + 1, batch, size}, dtype);
  check_operand("hidden_grad", hidden_grad, hidden.shape(), dtype);
  check_operand("cell", cell, {steps + 1, batch, size * cell_count(kind)}, dtype);
  check_operand("cell_grad", cell_grad, cell.shape(), dtype);
  check_operand("gates", gates, {steps, batch, size * saved_gate_count(kind)}, dtype);
  check_operand("weight", weight, {width, size}, dtype);
  check_operand("lengths", lengths, {batch}, DType::int64);
  return {{{steps, batch, width}, dtype},
          {{steps, batch, kind == CellKind::gru ? width : 0}, dtype},
          {{batch, size}, dtype},
          {{batch, cell.dim(2)}, dtype}};
}

}  // namespace sampan::ops
