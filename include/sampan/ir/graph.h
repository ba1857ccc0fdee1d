#pragma once

// A typed SSA graph with nested regions. A graph is pure: no node writes to a value. It is plain data, and copies
// freely.

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "sampan/core/function_ref.h"
#include "sampan/core/tensor.h"
#include "sampan/ir/schema.h"

namespace sampan::ir {

// An index into Graph::types.
enum class Value : int32_t {};

// One element of a `Dim[]` operand: a constant, or a weak int that is known when the graph runs.
using Size = std::variant<int64_t, Value>;

// What a node holds for one parameter of its operator:
//   Tensor: Value      Tensor?: Value or monostate      Tensor[]: vector<Value>      Data: Tensor, contiguous
//   Dim: int64_t or Value      Dim[]: vector<Size>      any other: a constant of that type
using Operand = std::variant<std::monostate, Value, std::vector<Value>, std::vector<Size>, Tensor, bool, int64_t,
                             double, DType, IntList, std::string>;

// A frame of the user's call stack. Nodes made by the same call share the frames above it.
struct SourceFrame {
  std::string file;
  int line = 0;
  std::string function;
  std::shared_ptr<const SourceFrame> caller;
};
// The innermost frame; null when unknown.
using Location = std::shared_ptr<const SourceFrame>;

struct Node;

// A list of nodes in order of execution. They may use any value defined before them, here or in an enclosing region.
struct Region {
  std::vector<Value> arguments;
  std::vector<Node> nodes;
  std::vector<Value> results;
};

struct Node {
  const Schema* op = nullptr;
  std::vector<Operand> operands;  // one for each of op->parameters
  std::vector<Value> results;
  std::vector<Region> regions;
  Location location;
};

struct Graph {
  // A size that is not known is a symbol, numbered within this graph; two sizes with one symbol are equal.
  std::vector<TensorMeta> types;
  Region body;

  Value add_value(TensorMeta type) {
    types.push_back(std::move(type));
    return static_cast<Value>(types.size() - 1);
  }
  const TensorMeta& type(Value value) const { return types[static_cast<size_t>(value)]; }
};

// Visits each value that `node` reads: its operands, and at any depth those of its regions' nodes and their results.
void for_each_use(const Node& node, FunctionRef<void(Value)> visit);
// The same, replacing each by what `replace` returns.
void replace_uses(Node& node, FunctionRef<Value(Value)> replace);
// Whether the node, or one inside it, has an effect.
bool has_effects(const Node& node);

// The stack as Python prints a traceback, outermost frame first.
std::string to_string(const SourceFrame& innermost);

}  // namespace sampan::ir
