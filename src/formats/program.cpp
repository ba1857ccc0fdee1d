#include "sampan/formats/program.h"

#include <algorithm>
#include <map>

#include "formats/file.h"
#include "formats/paddle/readers.h"
#include "formats/paddle/translator.h"
#include "formats/program_json.h"
#include "formats/weights_file.h"
#include "ir/spelling.h"
#include "sampan/ir/verifier.h"

namespace sampan {
namespace {

using namespace formats;  // NOLINT(google-build-using-namespace)

constexpr uint64_t kMaxProgramBytes = uint64_t{1} << 30;

// Two files cannot be replaced at once. A save writes both under staged names, the program first, and commits by
// renaming the program. Until it has renamed the weights too, a load finds them under their staged name.
std::string staged(const std::string& path) { return path + ".staged"; }

// Completes a save that committed, and discards one that did not.
void settle(const std::string& program_path, const std::string& weights_path) {
  if (exists(staged(program_path))) {
    remove_if_present(staged(weights_path));
    remove_if_present(staged(program_path));
  } else if (exists(staged(weights_path))) {
    rename_file(staged(weights_path), weights_path);
  }
}

// The position of each weight in the program, in the order of the file.
std::map<std::string_view, size_t> weights_by_name(const Program& program) {
  std::map<std::string_view, size_t> positions;
  for (const Weight& weight : program.weights) {
    check(positions.emplace(weight.name, positions.size()).second, "two weights are named {}.", weight.name);
  }
  return positions;
}

bool fits(const TensorMeta& type, const TensorMeta& wanted) {
  return type.dtype == wanted.dtype && type.list_depth == wanted.list_depth && may_equal(type.shape, wanted.shape);
}

void verify_signature(const Program& program) {
  const ir::Graph& graph = program.graph;
  ir::verify(graph);
  weights_by_name(program);
  const auto& [arguments, nodes, results] = graph.body;
  check(arguments.size() == program.input_names.size() + program.weights.size(),
        "the graph takes {} arguments, for {} inputs and {} weights.", arguments.size(), program.input_names.size(),
        program.weights.size());
  check(results.size() == program.output_names.size() + program.written.size(),
        "the graph gives {} results, for {} outputs and {} written arguments.", results.size(),
        program.output_names.size(), program.written.size());
  for (size_t i = 0; i < program.written.size(); ++i) {
    const auto number = static_cast<size_t>(program.written[i]);
    check(number < arguments.size(), "argument {} is written, but there are {}.", number, arguments.size());
    const TensorMeta& argument = graph.type(arguments[number]);
    const TensorMeta& result = graph.type(results[program.output_names.size() + i]);
    check(fits(result, argument), "argument {} is {}, but {} is written to it.", number, argument, result);
  }
}

void verify_weights(const Program& program) {
  size_t position = program.input_names.size();
  for (const auto& [name, data, is_parameter, trainable] : program.weights) {
    const TensorMeta& type = program.graph.type(program.graph.body.arguments[position++]);
    check(data.defined() && data.has_data(), "weight {} has no data.", name);
    check(fits(data.meta(), type), "weight {} is {}, but the graph takes {}.", name, data.meta(), type);
  }
}

void attach_weights(Program& program, const std::vector<Tensor>& tensors) {
  auto next = tensors.begin();
  for (const auto& [name, position] : weights_by_name(program)) program.weights[position].data = *next++;
  verify_weights(program);
}

template <class Body>
auto naming_file(const char* action, const std::string& path, const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    fail(error.kind(), "cannot {} {}: {}", action, path, error.message());
  }
}

void count_operators(const ir::Region& region, std::map<std::string, int64_t>& counts) {
  for (const ir::Node& node : region.nodes) {
    ++counts[std::string(node.op->name)];
    for (const ir::Region& inner : node.regions) count_operators(inner, counts);
  }
}

void check_path(const std::string& path) {
  check(path.find('\0') == std::string::npos, "the path {} is followed by a null character.", path.c_str());
}

void write_staged(const Program& program, const std::string& program_path, const std::string& weights_path) {
  File program_file = File::create(staged(program_path), program_path);
  Checksum checksum;
  if (!program.weights.empty()) {
    program_file.sync();  // its presence marks the staged weights as not committed
    File weights_file = File::create(staged(weights_path), weights_path);
    for (const auto& [name, position] : weights_by_name(program)) {
      write_weight(weights_file, program.weights[position].data);
    }
    weights_file.sync();
    checksum = weights_file.checksum();
  }
  const std::string text = naming_file("save", program_path, [&] { return encode_program(program, checksum); });
  check(text.size() <= kMaxProgramBytes,
        "cannot save {}: it would take {} bytes, and the limit is {}. Keep large constants as buffers.", program_path,
        text.size(), kMaxProgramBytes);
  program_file.write(text.data(), text.size());
  program_file.sync();
}

std::string read_program_text(const std::string& path) {
  File file = File::open(path);
  file.skip_crc();
  const uint64_t size = file.remaining();
  check(size > 0, "cannot load {}: it is empty.", path);
  std::string text = file.read(std::min<uint64_t>(kRecordZeros, size));
  check(text != std::string(kRecordZeros, '\0'),
        "cannot load {}: it holds weights, not a program. Are the two paths swapped?", path);
  check(size <= kMaxProgramBytes, "cannot load {}: it has {} bytes, but a program has at most {}.", path, size,
        kMaxProgramBytes);
  const size_t start = text.size();
  text.resize(size);
  file.read(&text[start], size - start);
  return text;
}

std::variant<DecodedProgram, paddle::Source> read_program(const std::string& path, ir::SchemaLookup lookup,
                                                          DefaultOperand default_operand) {
  const std::string text = read_program_text(path);
  return naming_file("load", path, [&]() -> std::variant<DecodedProgram, paddle::Source> {
    if (paddle::is_pdmodel(text)) return paddle::read_pdmodel(text);
    auto decoded = decode_program(text, lookup, default_operand);
    if (const auto* own = std::get_if<DecodedProgram>(&decoded)) verify_signature(own->program);
    return decoded;
  });
}

// Paddle's programs have no checksum of their weights, so the count, dtypes and shapes are all that can be compared.
Program load_paddle_program(const paddle::Source& source, const std::string& path, const std::string& weights_path) {
  Program program = naming_file("load", path, [&] { return paddle::translate(source, path); });
  if (program.weights.empty()) return program;
  File file = File::open(weights_path);
  file.skip_crc();
  const std::vector<Tensor> tensors = read_weights(file);
  try {
    check(tensors.size() == program.weights.size(), "it holds {} weights, but the program has {}.", tensors.size(),
          program.weights.size());
    attach_weights(program, tensors);
  } catch (const Error& error) {
    fail(error.kind(), "{} does not fit {}: {} Is it cut off, or from another model?", weights_path, path,
         error.message());
  }
  return program;
}

std::vector<Tensor> read_matching_weights(const std::string& path, const Checksum& expected,
                                          const std::string& program_path) {
  if (const std::string pending = staged(followed(path)); exists(pending) && !exists(staged(followed(program_path)))) {
    File file = File::open(pending);
    if (file.remaining() == expected.bytes) {
      std::vector<Tensor> tensors = read_weights(file);
      if (file.checksum() == expected) return tensors;
    }
  }
  File file = File::open(path);
  std::vector<Tensor> tensors = read_weights(file);
  const Checksum& found = file.checksum();
  check(found.bytes == expected.bytes, "{} is {}from another model: it has {} bytes, but {} was saved with {}.", path,
        found.bytes < expected.bytes ? "cut off, or is " : "", found.bytes, program_path, expected.bytes);
  check(found == expected, "{} is damaged, or is from another save: its checksum is not the one in {}.", path,
        program_path);
  return tensors;
}

}  // namespace

void save_program(const Program& program, const std::string& program_path, const std::string& weights_path) {
  check_path(program_path);
  check_path(weights_path);
  const std::string program_target = followed(program_path);
  const std::string weights_target = followed(weights_path);
  naming_file("save", program_path, [&] {
    check(program_target != weights_target, "the weights need a file of their own.");
    verify_signature(program);
    verify_weights(program);
  });

  const FolderLock lock(program_target, FolderLock::Mode::exclusive);
  settle(program_target, weights_target);
  try {
    write_staged(program, program_target, weights_target);
    rename_file(staged(program_target), program_target);
  } catch (...) {
    settle(program_target, weights_target);
    throw;
  }
  settle(program_target, weights_target);
  if (program.weights.empty()) remove_if_present(weights_path);
}

Program load_program(const std::string& program_path, const std::string& weights_path, ir::SchemaLookup lookup,
                     DefaultOperand default_operand) {
  check_path(program_path);
  check_path(weights_path);
  const FolderLock lock(followed(program_path), FolderLock::Mode::shared);
  auto read = read_program(program_path, lookup, default_operand);
  if (const auto* source = std::get_if<paddle::Source>(&read))
    return load_paddle_program(*source, program_path, weights_path);
  auto& decoded = std::get<DecodedProgram>(read);
  Program& program = decoded.program;
  program.graph = ir::renumbered(program.graph);  // bounds the numbers of its symbols
  if (program.weights.empty()) return std::move(program);

  const std::vector<Tensor> tensors = read_matching_weights(weights_path, decoded.weights_checksum, program_path);
  naming_file("load", program_path, [&] {
    check(tensors.size() == program.weights.size(), "it lists {} weights, but {} holds {}.", program.weights.size(),
          weights_path, tensors.size());
    attach_weights(program, tensors);
  });
  return std::move(program);
}

ProgramSummary summarize_program(const std::string& path, ir::SchemaLookup lookup, DefaultOperand default_operand) {
  check_path(path);
  const auto read = read_program(path, lookup, default_operand);
  if (const auto* source = std::get_if<paddle::Source>(&read)) return paddle::summarize(*source);
  const Program& program = std::get<DecodedProgram>(read).program;
  const ir::Graph& graph = program.graph;
  ProgramSummary summary;
  for (const ir::Value argument : graph.body.arguments) {
    const size_t position = summary.inputs.size() + summary.weights.size();
    if (position < program.input_names.size()) {
      summary.inputs.push_back({program.input_names[position], graph.type(argument)});
    } else {
      summary.weights.push_back({program.weights[summary.weights.size()].name, graph.type(argument)});
    }
  }
  for (const std::string& name : program.output_names) {
    summary.outputs.push_back({name, graph.type(graph.body.results[summary.outputs.size()])});
  }
  count_operators(graph.body, summary.operators);
  return summary;
}

}  // namespace sampan
