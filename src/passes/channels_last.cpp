#include <unordered_map>

#include "passes/rewriter.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// Where each axis of [batch, channels, rows, columns] goes.
int64_t moved_axis(int64_t axis) {
  constexpr int64_t kMoved[] = {0, 3, 1, 2};
  return kMoved[(axis + 4) % 4];
}

// A node that moves gets a channels-last twin of its result. The result itself becomes a copy of that, which only stays
// if something that did not move reads it.
class Mover {
 public:
  Mover(Rewriter& graph, DeviceType device) : graph_(graph), device_(device) {}

  void visit(ir::Node node) {
    if (node.op->name == "dim_size" && twins_.contains(std::get<ir::Value>(node.operands[0]))) {
      node.operands = {twin(std::get<ir::Value>(node.operands[0])), moved_axis(std::get<int64_t>(node.operands[1]))};
    }
    const bool has_one_image = node.results.size() == 1 || node.op->name == "batch_norm_training";
    if (!node.regions.empty() || !has_one_image || !is_image(node.results[0]) || !move_operands(node)) {
      return graph_.keep(std::move(node));
    }
    const ir::Value result = node.results[0];
    TensorMeta type = graph_.type(result);
    type.shape = {type.shape[0], type.shape[2], type.shape[3], type.shape[1]};
    const ir::Value moved = node.results[0] = twins_[result] = graph_.add_value(std::move(type));
    const ir::Location location = node.location;
    graph_.keep(std::move(node));
    graph_.keep({ops::find_operator("assign"),
                 {graph_.add("transpose", {moved, IntList{0, 3, 1, 2}})},
                 {result},
                 {},
                 location});
  }

 private:
  bool is_image(ir::Value value) const { return graph_.type(value).rank() == 4 && graph_.type(value).list_depth == 0; }

  ir::Value twin(ir::Value value) {
    if (const auto found = twins_.find(value); found != twins_.end()) return found->second;
    const TensorMeta type = graph_.type(value);
    if (type.rank() == 0 || (type.rank() == 4 && validate_meta(type) == 1)) return value;
    if (validate_meta(type) == 1) return graph_.add("reshape", {value, fixed_sizes({1, 1, 1, 1})});
    for (int64_t rank = type.rank(); rank < 4; ++rank) value = graph_.add("unsqueeze", {value, IntList{0}});
    return graph_.add("transpose", {value, IntList{0, 2, 3, 1}});
  }

  bool move_operands(ir::Node& node) {
    const std::string_view name = node.op->name;
    bool follows = false;
    ir::for_each_use(node, [&](ir::Value use) { follows = follows || twins_.contains(use); });
    if (ops::operator_of(node).elementwise || name == "assign" || name == "cast" || name == "concat") {
      if (!follows) return false;
      if (name == "concat") operand(node, "axis") = moved_axis(setting<int64_t>(node, "axis"));
      ir::replace_uses(node, [&](ir::Value use) { return twin(use); });
      return true;
    }
    const auto* x = node.operands.empty() ? nullptr : std::get_if<ir::Value>(node.operands.data());
    if (x == nullptr || !(twins_.contains(*x) || starts_here(node)) || !move_settings(node)) return false;
    node.operands[0] = twin(*x);
    return true;
  }

  bool starts_here(const ir::Node& node) const {
    if (node.op->name != "conv" && node.op->name != "conv_input_grad") return false;
    const DType dtype = graph_.type(node.results[0]).dtype;
    // Tensor cores read channels last, so for any other order cuDNN transposes each image on the way in and out.
    if (device_ == DeviceType::gpu) return dtype != DType::float64;
    return graph_.is_steady(setting<ir::Value>(node, "weight")) && dtype == DType::float32;
  }

  // For the operators whose one image is their first operand.
  static bool move_settings(ir::Node& node) {
    const std::string_view name = node.op->name;
    if (name == "conv" || name == "conv_input_grad" || name == "max_pool" || name == "avg_pool" ||
        name == "interpolate") {
      const size_t axes =
          name == "conv" || name == "conv_input_grad" ? 2 : setting<std::vector<ir::Size>>(node, "size").size();
      if (axes != 2 || setting<bool>(node, "channels_last")) return false;
      operand(node, "channels_last") = true;
    } else if (name == "mean" || name == "sum" || name == "max") {
      for (int64_t& axis : std::get<IntList>(operand(node, "axis"))) axis = moved_axis(axis);
    } else if (name == "batch_norm" || name == "batch_norm_training") {
      operand(node, "axis") = moved_axis(setting<int64_t>(node, "axis"));
    } else {
      return false;
    }
    return true;
  }

  Rewriter& graph_;
  DeviceType device_;
  std::unordered_map<ir::Value, ir::Value> twins_;
};

}  // namespace

void move_channels_last(ir::Graph& graph, std::span<const ir::Value> weights, DeviceType device) {
  Rewriter rewriter(graph, weights);
  Mover mover(rewriter, device);
  rewriter.run([&](ir::Node node) { mover.visit(std::move(node)); });
}

}  // namespace sampan::passes
