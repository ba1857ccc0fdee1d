#pragma once

// What `if` and `while` share about the values that enter and leave their regions.

#include <string>

#include "sampan/autograd/control_flow.h"

namespace sampan::autograd {

Tracer& active_tracer();

// One bool, from any tensor of one element.
Tensor to_condition(const Tensor& tensor);

// The type that both can be converted to; `what` starts the error if there is none.
TensorMeta common_type(const TensorMeta& a, const TensorMeta& b, const std::string& what);
// Makes a weak scalar a graph value of that type. Any other tensor has it already.
Tensor converted(const Tensor& tensor, const TensorMeta& type);

// A value as it stands now, whatever is written to it later.
Tensor frozen(const Tensor& tensor);

std::string value_name(const ValueNames& names, size_t position);

// The outer tensors, other than views, that a block wrote.
TensorList written_cells(const TraceBlock& block);
// Gives a tensor of this or an enclosing block a new value.
void set_cell(const Tensor& cell, const Tensor& value);

// Enters a block for the length of a scope, with the writes that it has made.
class InBlock {
 public:
  InBlock(Tracer& tracer, TraceBlock& block) : tracer_(tracer), block_(block), scope_(tracer, block) {
    tracer_.swap_changes(block_);
  }
  InBlock(const InBlock&) = delete;
  InBlock& operator=(const InBlock&) = delete;
  ~InBlock() { tracer_.swap_changes(block_); }

 private:
  Tracer& tracer_;
  TraceBlock& block_;
  Tracer::BlockScope scope_;
};

}  // namespace sampan::autograd
