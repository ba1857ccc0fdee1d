// softmax(query * factor @ key' * factor + mask) @ value, over [batch, heads, positions, features], where the factors
// and the mask may be missing.

#include <unordered_map>

#include "passes/rewriter.h"
#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

const IntList kSwapHeads{0, 2, 1, 3};

class Gatherer {
 public:
  explicit Gatherer(Rewriter& graph) : graph_(graph) {}

  void visit(ir::Node node) {
    if (node.op->name == "matmul") gather(node);
    if (node.op->name == "reshape") join_heads_in_place(node);
    graph_.keep(std::move(node));
  }

 private:
  struct Factor {
    ir::Value number;
    bool divides;
  };

  static ir::Value x_of(const ir::Node& node) { return setting<ir::Value>(node, "x"); }
  static ir::Value y_of(const ir::Node& node) { return setting<ir::Value>(node, "y"); }

  const ir::Node* made_by(std::string_view name, ir::Value value) {
    const ir::Node* const maker = graph_.sole_maker(value);
    return maker != nullptr && maker->op->name == name ? maker : nullptr;
  }

  // The value before it was multiplied or divided by a constant, which joins `factors`.
  ir::Value unscaled(ir::Value value, std::vector<Factor>& factors) {
    const ir::Node* const divide = made_by("divide", value);
    const ir::Node* const maker = divide != nullptr ? divide : made_by("multiply", value);
    if (maker == nullptr) return value;
    const ir::Value number = y_of(*maker);
    if (graph_.change(number) != Change::never || graph_.type(number) != TensorMeta{{}, DType::float32}) return value;
    factors.push_back({number, divide != nullptr});
    return x_of(*maker);
  }

  void gather(ir::Node& node) {
    const ir::Node* const softmax = made_by("softmax", x_of(node));
    if (softmax == nullptr || setting<bool>(node, "transpose_x") || setting<bool>(node, "transpose_y")) return;
    if (const int64_t axis = setting<int64_t>(*softmax, "axis"); axis != -1 && axis != 3) return;
    const TensorMeta scores = graph_.type(x_of(*softmax));
    if (scores.rank() != 4 || scores.dtype != DType::float32) return;
    const ir::Node* const masking = made_by("add", x_of(*softmax));
    const ir::Operand mask = masking != nullptr ? ir::Operand(y_of(*masking)) : std::monostate();
    if (masking != nullptr && graph_.type(y_of(*masking)).dtype != scores.dtype) return;
    std::vector<Factor> factors;
    const ir::Node* const product =
        made_by("matmul", unscaled(x_of(masking != nullptr ? *masking : *softmax), factors));
    if (product == nullptr || setting<bool>(*product, "transpose_x")) return;
    const ir::Value query = unscaled(x_of(*product), factors);
    const ir::Value key = y_of(*product);
    const ir::Value value = y_of(node);
    const bool has_keys_in_rows = setting<bool>(*product, "transpose_y");

    // The operator broadcasts nothing but the mask, so the sizes must be known to agree.
    if (graph_.type(query).rank() != 4 || graph_.type(value).rank() != 4) return;
    const auto is = [&](ir::Value it, Dim rows, Dim columns) {
      return graph_.type(it) == TensorMeta{{scores.shape[0], scores.shape[1], rows, columns}, scores.dtype};
    };
    const Dim keys = scores.shape[3];
    const Dim features = graph_.type(query).shape[3];
    if (!is(query, scores.shape[2], features) ||
        !(has_keys_in_rows ? is(key, keys, features) : is(key, features, keys)) ||
        !is(value, keys, graph_.type(value).shape[3])) {
      return;
    }

    ir::Value scale = graph_.add_constant(1);
    for (const auto [number, divides] : factors) scale = graph_.add(divides ? "divide" : "multiply", {scale, number});
    const ir::Value result = by_position_[node.results[0]] =
        graph_.add("attention", {graph_.add("transpose", {query, kSwapHeads}),
                                 graph_.add("transpose", {key, has_keys_in_rows ? kSwapHeads : IntList{0, 3, 1, 2}}),
                                 graph_.add("transpose", {value, kSwapHeads}), mask, scale, false});
    node.op = ops::find_operator("assign");
    node.operands = {graph_.add("transpose", {result, kSwapHeads})};
  }

  // The operator's result is already laid out as this reshape would copy it.
  void join_heads_in_place(ir::Node& reshape) {
    const ir::Node* const swap = graph_.maker(x_of(reshape));
    if (swap == nullptr || swap->op->name != "transpose" || setting<IntList>(*swap, "perm") != kSwapHeads) return;
    const auto found = by_position_.find(x_of(*swap));
    if (found == by_position_.end()) return;
    const Shape from = graph_.type(found->second).shape;
    const Shape to = graph_.type(reshape.results[0]).shape;
    if (!to.empty() && to.back().known() && to.back() == from[2] * from[3]) operand(reshape, "x") = found->second;
  }

  Rewriter& graph_;
  std::unordered_map<ir::Value, ir::Value> by_position_;
};

}  // namespace

void gather_attention(ir::Graph& graph) {
  Rewriter rewriter(graph, {});
  Gatherer gatherer(rewriter);
  rewriter.run([&](ir::Node node) { gatherer.visit(std::move(node)); });
  remove_dead_code(graph);
}

}  // namespace sampan::passes
