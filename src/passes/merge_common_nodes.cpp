#include <string>
#include <unordered_map>

#include "passes/substitution.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// Larger constants are told apart by address.
constexpr int64_t kLargestComparedBytes = 256;

// Equal nodes have equal keys. Floats count by their bits, so that 0.0 and -0.0 stay apart.
struct KeyWriter {
  std::string key;

  template <class T>
  void operator()(const T& value) {
    if constexpr (requires { value.begin(); }) {
      (*this)(value.size());
      for (const auto& item : value) (*this)(item);
    } else if constexpr (requires { value.index(); }) {
      (*this)(static_cast<uint8_t>(value.index()));
      std::visit(*this, value);
    } else if constexpr (std::is_same_v<T, Tensor>) {
      (*this)(to_string(value.meta()));
      if (value.nbytes() > kLargestComparedBytes) return (*this)(reinterpret_cast<uintptr_t>(value.bytes()));
      key.append(reinterpret_cast<const char*>(value.bytes()), value.nbytes());
    } else if constexpr (!std::is_same_v<T, std::monostate>) {
      key.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
  }
};

std::string key_of(const ir::Node& node) {
  KeyWriter writer;
  writer(reinterpret_cast<uintptr_t>(node.op));
  writer(node.operands);
  return std::move(writer.key);
}

}  // namespace

void merge_common_nodes(ir::Graph& graph) {
  const auto is_candidate = [](const ir::Node& node) { return node.regions.empty() && !node.op->has_effects; };
  std::unordered_map<std::string, const ir::Node*> seen;
  Substitution substitution(graph);
  const auto merge = [&](const ir::Node& node) {
    if (!is_candidate(node)) return false;
    const auto [entry, added] = seen.try_emplace(key_of(node), &node);
    for (size_t i = 0; !added && i < node.results.size(); ++i) {
      substitution.replace(node.results[i], entry->second->results[i]);
    }
    return !added;
  };
  const auto forget = [&](const ir::Region& region) {
    if (&region == &graph.body) return;
    for (const ir::Node& node : region.nodes) {
      if (node.op != nullptr && is_candidate(node)) seen.erase(key_of(node));
    }
  };
  substitution.walk(graph.body, merge, forget);
}

}  // namespace sampan::passes
