#include <algorithm>

#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// Marks what is live from a work list, so that the cost is linear however loops nest.
class Liveness {
 public:
  explicit Liveness(const ir::Graph& graph) : definitions_(graph.types.size()), live_(graph.types.size()) {
    index(graph.body, kNone);
    for (const ir::Value result : graph.body.results) need(result);
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].node->op->has_effects) keep(i);
    }
    while (!pending_.empty()) {
      const Definition definition = definitions_[static_cast<size_t>(pending_.back())];
      pending_.pop_back();
      if (definition.node != kNone) need_definition(definition);
    }
  }

  void sweep(ir::Region& region) {
    for (ir::Node& node : region.nodes) {
      const bool kept = nodes_[swept_++].kept;
      for (ir::Region& inner : node.regions) sweep(inner);
      if (kept && !node.regions.empty()) drop_dead_results(node);
      if (!kept) node.op = nullptr;
    }
    std::erase_if(region.nodes, [](const ir::Node& node) { return node.op == nullptr; });
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  struct Entry {
    const ir::Node* node;
    size_t parent;
    bool kept = false;
  };
  // A loop's argument and its result have the same definition, and live and die together.
  struct Definition {
    size_t node = kNone;
    size_t position = 0;
  };

  void index(const ir::Region& region, size_t parent) {
    for (size_t i = 0; i < region.arguments.size(); ++i) {
      definitions_[static_cast<size_t>(region.arguments[i])] = {parent, i};
    }
    for (const ir::Node& node : region.nodes) {
      const size_t number = nodes_.size();
      nodes_.push_back({&node, parent});
      for (size_t i = 0; i < node.results.size(); ++i) definitions_[static_cast<size_t>(node.results[i])] = {number, i};
      for (const ir::Region& inner : node.regions) index(inner, number);
    }
  }

  void need(ir::Value value) {
    if (live_[static_cast<size_t>(value)]) return;
    live_[static_cast<size_t>(value)] = true;
    pending_.push_back(value);
  }

  void keep(size_t number) {
    for (; number != kNone && !nodes_[number].kept; number = nodes_[number].parent) {
      nodes_[number].kept = true;
      const ir::Node& node = *nodes_[number].node;
      if (node.regions.empty()) {
        ir::for_each_use(node, [&](ir::Value value) { need(value); });
        continue;
      }
      need(std::get<ir::Value>(node.operands[0]));
      if (node.op == &ir::kWhile) need(node.regions[0].results[0]);
    }
  }

  void need_definition(Definition definition) {
    keep(definition.node);
    const ir::Node& node = *nodes_[definition.node].node;
    const size_t i = definition.position;
    if (node.op == &ir::kWhile) {
      need(node.results[i]);
      need(std::get<std::vector<ir::Value>>(node.operands[1])[i]);
      need(node.regions[0].results[i + 1]);
    } else {
      for (const ir::Region& branch : node.regions) need(branch.results[i]);
    }
  }

  void drop_dead_results(ir::Node& node) const {
    const std::vector<ir::Value> results = node.results;
    const auto filter = [&](std::vector<ir::Value>& values, size_t first) {
      size_t end = first;
      for (size_t i = 0; i < results.size(); ++i) {
        if (live_[static_cast<size_t>(results[i])]) values[end++] = values[first + i];
      }
      values.resize(end);
    };
    filter(node.results, 0);
    if (node.op == &ir::kWhile) {
      filter(std::get<std::vector<ir::Value>>(node.operands[1]), 0);
      filter(node.regions[0].arguments, 0);
      filter(node.regions[0].results, 1);
    } else {
      for (ir::Region& branch : node.regions) filter(branch.results, 0);
    }
  }

  std::vector<Entry> nodes_;  // in the order of a walk that visits a node before its regions
  std::vector<Definition> definitions_;
  std::vector<bool> live_;
  std::vector<ir::Value> pending_;
  size_t swept_ = 0;
};

}  // namespace

void remove_dead_code(ir::Graph& graph) { Liveness(graph).sweep(graph.body); }

}  // namespace sampan::passes
