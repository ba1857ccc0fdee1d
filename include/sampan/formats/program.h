#pragma once

// A saved model is a pair of files: the program, and its weights. docs/formats.md describes both.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sampan/core/tensor.h"
#include "sampan/ir/graph.h"

namespace sampan {

struct Weight {
  std::string name;  // unique in its program
  Tensor data;
  bool is_parameter = true;  // or a buffer
  bool trainable = true;
};

enum class ProgramFormat : uint8_t {
  sampan,
  paddle_json,  // Paddle 3
  pdmodel,      // Paddle 2
};

struct Program {
  // Its arguments are the inputs, then the weights. Its results are the outputs, then one for each of `written`.
  ir::Graph graph;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<Weight> weights;
  // UTF-8 text in which the host language keeps the nesting of arguments and results.
  std::string structure;
  // The numbers of the arguments that a call overwrites.
  std::vector<int> written;
  // What it was loaded from. It is always saved in Sampan's.
  ProgramFormat format = ProgramFormat::sampan;
};

// What a program file says of itself, in its own format's terms.
struct ProgramSummary {
  struct Entry {
    std::string name;
    TensorMeta type;
  };

  ProgramFormat format = ProgramFormat::sampan;
  std::vector<Entry> inputs;
  std::vector<Entry> outputs;
  std::vector<Entry> weights;
  std::map<std::string, int64_t> operators;  // how often each occurs
  std::vector<std::string> missing;          // those of them that Sampan lacks
};

// Replaces the pair, in folders that exist. Wherever it fails or is killed, the old pair or the new one still loads.
// A program without weights has no weights file.
void save_program(const Program& program, const std::string& program_path, const std::string& weights_path);

// The default of parameter number `index`, if it has one. A file lacks the operands that are newer than it is.
using DefaultOperand = std::optional<ir::Operand> (*)(const ir::Schema& op, size_t index);

// Reads any of the formats, telling them by their contents, and raises an error that names the file and the cause.
// The graph is verified, and the weights are as its arguments describe them. In Sampan's format the types of other
// values are the file's claim, so infer them before a kernel relies on them; Paddle's programs come back traced.
Program load_program(const std::string& program_path, const std::string& weights_path, ir::SchemaLookup lookup,
                     DefaultOperand default_operand);

// Needs no weights, and also reads a program of Paddle's that cannot be loaded for want of operators.
ProgramSummary summarize_program(const std::string& path, ir::SchemaLookup lookup, DefaultOperand default_operand);

}  // namespace sampan
