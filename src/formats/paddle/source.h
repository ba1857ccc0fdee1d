#pragma once

// A program of Paddle's as its file has it. Both formats are read into this, and nothing in it is trusted.

#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "sampan/formats/program.h"

namespace sampan::formats::paddle {

// Variables go by name. They may be assigned more than once, and from inside a block.
using Names = std::vector<std::string>;

// Paddle 2 names an operator's slots. In Paddle 3 they have only a position, and at most one variable.
struct Slot {
  std::string name;
  Names variables;
};

using Reals = SmallVector<double, 2>;

struct Attribute {
  std::string name;
  // A lone number is a list of one, and a bool is an integer.
  std::variant<IntList, Reals, std::string> value;
};

struct Operation;

struct Block {
  Names arguments;
  std::vector<Operation> operations;
  Names results;
};

struct Operation {
  std::string type;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::vector<Attribute> attributes;
  std::vector<Block> blocks;
};

// An input, an output or a weight.
struct Port {
  std::string name;
  std::string variable;
  bool is_parameter = true;
  bool trainable = true;
};

struct Source {
  ProgramFormat format;
  Block body;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Port> weights;
  std::unordered_map<std::string, TensorMeta> types;  // as declared, of the variables that are tensors
};

}  // namespace sampan::formats::paddle
