// The numbers in the switches are the fields of Paddle's ProgramDesc; docs/formats.md lists them.

#include <algorithm>
#include <map>

#include "formats/paddle/readers.h"
#include "formats/protobuf.h"
#include "sampan/ir/verifier.h"

namespace sampan::formats::paddle {
namespace {

constexpr int64_t kTensorKind = 7;
constexpr int64_t kArrayKind = 13;

// The first field with this number, which must be a message; an empty one if there is none.
std::string_view part(std::string_view message, uint64_t number) {
  for (MessageReader reader(message); reader.next();) {
    if (reader.field() == number) return reader.bytes();
  }
  return {};
}

std::optional<TensorMeta> read_tensor_type(std::string_view message) {
  Shape shape;
  std::optional<DType> dtype;
  for (MessageReader reader(message); reader.next();) {
    if (reader.field() == 1) dtype = numbered_dtype(static_cast<uint64_t>(reader.integer()));
    if (reader.field() == 2) shape.push_back(reader.integer() < 0 ? Dim::unknown() : reader.integer());
  }
  return dtype ? std::optional(TensorMeta{std::move(shape), *dtype}) : std::nullopt;
}

Slot read_slot(std::string_view message) {
  Slot slot;
  for (MessageReader reader(message); reader.next();) {
    if (reader.field() == 1) slot.name = reader.bytes();
    if (reader.field() == 2) slot.variables.emplace_back(reader.bytes());
  }
  return slot;
}

// An attribute that the model computes is read as an input of that name.
void add_attribute(std::string_view message, Operation& operation) {
  Attribute attribute;
  Names variables;
  IntList integers;
  Reals reals;
  for (MessageReader reader(message); reader.next();) {
    switch (reader.field()) {
      case 1: attribute.name = reader.bytes(); break;
      case 3:
      case 6:
      case 10:
      case 11:
      case 12:
      case 13:
      case 15: integers.push_back(reader.integer()); break;
      case 4:
      case 7:
      case 16:
      case 19: reals.push_back(reader.real()); break;
      case 5: attribute.value = std::string(reader.bytes()); break;
      case 17:
      case 18: variables.emplace_back(reader.bytes()); break;
      case 20:
      case 21:
        for (MessageReader scalar(reader.bytes()); scalar.next();) {
          if (scalar.field() == 2 || scalar.field() == 3) integers.push_back(scalar.integer());
          if (scalar.field() == 4) reals.push_back(scalar.real());
        }
        break;
      default: break;
    }
  }
  if (!integers.empty()) attribute.value = std::move(integers);
  if (!reals.empty()) attribute.value = std::move(reals);
  if (variables.empty()) {
    operation.attributes.push_back(std::move(attribute));
  } else {
    operation.inputs.push_back({std::move(attribute.name), std::move(variables)});
  }
}

Operation read_operation(std::string_view message) {
  Operation operation;
  for (MessageReader reader(message); reader.next();) {
    switch (reader.field()) {
      case 1: operation.inputs.push_back(read_slot(reader.bytes())); break;
      case 2: operation.outputs.push_back(read_slot(reader.bytes())); break;
      case 3: operation.type = reader.bytes(); break;
      case 4: add_attribute(reader.bytes(), operation); break;
      default: break;
    }
  }
  return operation;
}

std::optional<int64_t> integer_attribute(const Operation& operation, std::string_view name) {
  const auto found = std::ranges::find(operation.attributes, name, &Attribute::name);
  const auto* integers = found != operation.attributes.end() ? std::get_if<IntList>(&found->value) : nullptr;
  return integers != nullptr && integers->size() == 1 ? std::optional(integers->front()) : std::nullopt;
}

void add_port(std::multimap<int64_t, Port>& ports, const Operation& operation, const std::vector<Slot>& slots) {
  check(slots.size() == 1 && slots[0].variables.size() == 1, "it is damaged: {} must name one variable.",
        operation.type);
  const std::string& name = slots[0].variables[0];
  ports.emplace(integer_attribute(operation, "col").value_or(0), Port{name, name});
}

class Reader {
 public:
  Source read(std::string_view program) {
    for (MessageReader reader(program); reader.next();) {
      if (reader.field() == 1) unread_blocks_.emplace(unread_blocks_.size(), reader.bytes());
    }
    source_.body = block(0, 0);
    for (auto& [column, input] : inputs_) source_.inputs.push_back(std::move(input));
    for (auto& [column, output] : outputs_) source_.outputs.push_back(std::move(output));
    for (auto& [name, weight] : weights_) source_.weights.push_back(std::move(weight));
    return std::move(source_);
  }

 private:
  Block block(int64_t number, int depth) {
    check(depth <= ir::kMaxNesting, "its blocks are nested more than {} deep.", ir::kMaxNesting);
    const auto message = unread_blocks_.extract(number);
    check(!message.empty(), "it is cut off or damaged: block {} is missing, or is used twice.", number);
    Block block;
    for (MessageReader reader(message.mapped()); reader.next();) {
      if (reader.field() == 3) declare(reader.bytes(), block);
      if (reader.field() != 4) continue;
      Operation operation = read_operation(reader.bytes());
      if (operation.type == "feed") {
        add_port(inputs_, operation, operation.outputs);
      } else if (operation.type == "fetch") {
        add_port(outputs_, operation, operation.inputs);
      } else {
        if (const auto inner = integer_attribute(operation, "sub_block")) {
          operation.blocks.push_back(this->block(*inner, depth + 1));
        }
        if (operation.type == "write_to_array" && !operation.outputs.empty()) {
          operation.inputs.push_back({"Array", operation.outputs[0].variables});
        }
        block.operations.push_back(std::move(operation));
      }
    }
    return block;
  }

  void declare(std::string_view message, Block& block) {
    Port port;
    std::string_view type;
    bool persistable = false;
    for (MessageReader reader(message); reader.next();) {
      switch (reader.field()) {
        case 1: port.name = port.variable = reader.bytes(); break;
        case 2: type = reader.bytes(); break;
        case 3: persistable = reader.integer() != 0; break;
        case 6: port.trainable = reader.integer() == 0; break;
        default: break;
      }
    }
    MessageReader kind(type);
    if (!kind.next() || kind.field() != 1) return;
    // No operator makes an array: it starts out empty.
    if (kind.integer() == kArrayKind) block.operations.push_back({"create_array", {}, {{"Out", {port.name}}}});
    if (kind.integer() != kTensorKind) return;
    if (auto meta = read_tensor_type(part(part(type, 3), 1))) source_.types.emplace(port.name, *std::move(meta));
    if (persistable) weights_.emplace(port.name, port);
  }

  Source source_{ProgramFormat::pdmodel};
  std::map<int64_t, std::string_view> unread_blocks_;
  std::multimap<int64_t, Port> inputs_;  // this and the next, by position
  std::multimap<int64_t, Port> outputs_;
  std::map<std::string, Port> weights_;  // an inner block may declare one again
};

}  // namespace

bool is_pdmodel(std::string_view bytes) {
  // The tag and length of the first block, then the tag of its index.
  return take_varint(bytes) == '\n' && take_varint(bytes) && take_varint(bytes) == '\b';
}

Source read_pdmodel(std::string_view bytes) { return Reader().read(bytes); }

}  // namespace sampan::formats::paddle
