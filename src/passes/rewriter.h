#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sampan/ir/graph.h"

namespace sampan::passes {

// How often a value may change from one run to the next.
enum class Change : uint8_t { never, with_weights, always };

// Rebuilds a graph node by node, for passes that add nodes. What they leave unused is for `remove_dead_code`.
class Rewriter {
 public:
  Rewriter(ir::Graph& graph, std::span<const ir::Value> weights);

  // `visit` is given each node in order, after those in its regions, and passes what is to stay to `keep`.
  void run(FunctionRef<void(ir::Node)> visit);

  void keep(ir::Node node);
  // Adds a node, at the source line of the one being visited. Its sizes may not depend on values.
  ir::Value add(std::string_view name, std::vector<ir::Operand> operands);
  ir::Value add(const ir::Schema& op, std::vector<ir::Operand> operands);
  ir::Value add_constant(float value);
  ir::Value add_value(TensorMeta type);

  TensorMeta type(ir::Value value) const { return graph_.type(value); }
  Change change(ir::Value value) const { return facts(value).change; }
  Change change_of(const ir::Node& node) const;
  // For the result of a node that is not kept.
  void note_change(ir::Value value, Change change) { facts(value).change = change; }
  bool is_steady(ir::Value value) const { return change(value) != Change::always; }
  // The node of the current region that makes `value`, if any. Good until the next `keep`.
  ir::Node* maker(ir::Value value);
  // The same, if the pass began with one use of it.
  ir::Node* sole_maker(ir::Value value);

 private:
  struct Facts {
    Change change = Change::always;
    int uses = 0;
    const ir::Region* region = nullptr;
    size_t position = 0;
  };

  const Facts& facts(ir::Value value) const { return facts_[static_cast<size_t>(value)]; }
  Facts& facts(ir::Value value) { return facts_[static_cast<size_t>(value)]; }
  void rebuild(ir::Region& region, FunctionRef<void(ir::Node)> visit);

  ir::Graph& graph_;
  std::vector<Facts> facts_;
  ir::Region* region_ = nullptr;
  ir::Location location_;
};

// A node's operand by the name of its parameter, which must exist.
ir::Operand& operand(ir::Node& node, std::string_view name);
// The same for a tensor, which may be an optional one.
std::optional<ir::Value> tensor_operand(const ir::Node& node, std::string_view name);
template <class T>
const T& setting(const ir::Node& node, std::string_view name) {
  return std::get<T>(operand(const_cast<ir::Node&>(node), name));
}
// For a convolution over two axes: whether it has neither strides nor padding.
bool keeps_pixels_in_place(const ir::Node& conv);
// Sizes that are all known.
std::vector<ir::Size> fixed_sizes(const Shape& shape);

}  // namespace sampan::passes
