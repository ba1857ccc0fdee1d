#include <algorithm>
#include <unordered_map>

#include "passes/rewriter.h"
#include "sampan/ops/node_call.h"
#include "sampan/ops/registry.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

// Over one axis, a convolution of fewer channels is quicker along that axis.
constexpr int64_t kLeastLineChannels = 16;

// The transposes that take [batch, channels, ...] to channels-last, and back.
IntList to_last(int64_t rank) { return rank == 4 ? IntList{0, 2, 3, 1} : IntList{0, 2, 1}; }
IntList to_first(int64_t rank) { return rank == 4 ? IntList{0, 3, 1, 2} : IntList{0, 2, 1}; }

int64_t moved_axis(int64_t axis, int64_t rank) { return to_first(rank)[(axis + rank) % rank]; }

// An image has one or two axes after its channels. A node that moves gets a channels-last twin of each image that it
// makes. The image itself becomes a copy of that, which only stays if something that did not move reads it.
class Mover {
 public:
  Mover(Rewriter& graph, DeviceType device) : graph_(graph), device_(device) {}

  void visit(ir::Node node) {
    if (!node.regions.empty() || node.results.empty() || node.op->has_effects) return graph_.keep(std::move(node));
    if (ops::operator_of(node).view != nullptr) return visit_view(std::move(node));
    ir::replace_uses(node, [&](ir::Value use) { return stand_ins_.contains(use) ? stand_ins_.at(use) : use; });
    if (node.op->name == "dim_size" && twins_.contains(std::get<ir::Value>(node.operands[0]))) {
      const auto x = std::get<ir::Value>(node.operands[0]);
      node.operands = {twins_.at(x), moved_axis(std::get<int64_t>(node.operands[1]), rank_of(x))};
    }
    if (!is_image(node.results[0]) || !move_operands(node)) return graph_.keep(std::move(node));
    const std::vector<ir::Value> results = node.results;
    const ir::Location location = node.location;
    keep_as_twin(std::move(node));
    for (const ir::Value result : results) {
      if (!is_image(result)) continue;
      const ir::Value back = graph_.add("transpose", {twins_.at(result), to_first(rank_of(result))});
      graph_.keep({ops::find_operator("assign"), {back}, {result}, {}, location});
    }
  }

 private:
  int64_t rank_of(ir::Value value) const { return graph_.type(value).rank(); }
  bool is_image(ir::Value value) const {
    return (rank_of(value) == 3 || rank_of(value) == 4) && graph_.type(value).list_depth == 0;
  }
  bool has_twin(ir::Value value, int64_t rank) const { return twins_.contains(value) && rank_of(value) == rank; }

  // For a node whose operands have been moved.
  void keep_as_twin(ir::Node node) {
    for (ir::Value& result : node.results) {
      if (!is_image(result)) continue;
      TensorMeta type = graph_.type(result);
      std::rotate(type.shape.begin() + 1, type.shape.begin() + 2, type.shape.end());
      const ir::Value moved = graph_.add_value(std::move(type));
      twins_[std::exchange(result, moved)] = moved;
    }
    graph_.keep(std::move(node));
  }

  // The view itself stays as it is, since its strides can be seen if it is returned.
  void visit_view(ir::Node node) {
    const auto x = std::get<ir::Value>(node.operands[0]);
    const std::string_view name = node.op->name;
    if (twins_.contains(x) && (name == "transpose" || name == "strided_slice")) {
      ir::Node moved = node;
      moved.operands[0] = twins_.at(x);
      auto& axes = std::get<IntList>(moved.operands[1]);
      for (int64_t& axis : axes) axis = moved_axis(axis, rank_of(x));
      if (name == "strided_slice") {
        keep_as_twin(std::move(moved));
      } else {
        stand_ins_[node.results[0]] = std::ranges::is_sorted(axes) ? twins_.at(x) : graph_.add(name, moved.operands);
      }
    }
    graph_.keep(std::move(node));
  }

  // Of a value that is broadcast to an image of this rank.
  ir::Value twin(ir::Value value, int64_t rank) {
    if (has_twin(value, rank)) return twins_.at(value);
    const TensorMeta type = graph_.type(value);
    if (type.rank() == 0 || (type.rank() == rank && validate_meta(type) == 1)) return value;
    const ir::Node* const maker = graph_.maker(value);
    if (maker != nullptr && maker->op->name == "transpose" && setting<IntList>(*maker, "perm") == to_first(rank)) {
      return setting<ir::Value>(*maker, "x");
    }
    for (int64_t missing = rank - type.rank(); missing > 0; --missing)
      value = graph_.add("unsqueeze", {value, IntList{0}});
    return graph_.add("transpose", {value, to_last(rank)});
  }

  bool move_operands(ir::Node& node) {
    const std::string_view name = node.op->name;
    const int64_t rank = rank_of(node.results[0]);
    if (ops::operator_of(node).elementwise || name == "assign" || name == "cast" || name == "concat") {
      bool follows = false;
      ir::for_each_use(node, [&](ir::Value use) { follows = follows || has_twin(use, rank); });
      if (!follows) return false;
      if (name == "concat") operand(node, "axis") = moved_axis(setting<int64_t>(node, "axis"), rank);
      ir::replace_uses(node, [&](ir::Value use) { return twin(use, rank); });
      return true;
    }
    const auto* x = node.operands.empty() ? nullptr : std::get_if<ir::Value>(node.operands.data());
    if (x == nullptr || !(has_twin(*x, rank) || starts_here(node)) || !move_settings(node, rank)) return false;
    node.operands[0] = twin(*x, rank);
    return true;
  }

  bool starts_here(const ir::Node& node) const {
    if (node.op->name != "conv" && node.op->name != "conv_input_grad") return false;
    const auto weight = setting<ir::Value>(node, "weight");
    const TensorMeta type = graph_.type(weight);
    const DType dtype = graph_.type(node.results[0]).dtype;
    // Tensor cores read channels last, so for any other order cuDNN transposes each image on the way in and out.
    if (device_ == DeviceType::gpu) return type.rank() == 4 && dtype != DType::float64;
    return graph_.is_steady(weight) && dtype == DType::float32 &&
           (type.rank() == 4 || std::min(type.shape[0].value(), type.shape[1].value()) >= kLeastLineChannels);
  }

  // For the operators whose one image is their first operand.
  static bool move_settings(ir::Node& node, int64_t rank) {
    const std::string_view name = node.op->name;
    if (name == "conv" || name == "conv_input_grad" || name == "max_pool" || name == "avg_pool" ||
        name == "interpolate" || name == "group_norm") {
      if (setting<bool>(node, "channels_last")) return false;
      operand(node, "channels_last") = true;
    } else if (name == "mean" || name == "sum" || name == "max" || name == "min") {
      for (int64_t& axis : std::get<IntList>(operand(node, "axis"))) axis = moved_axis(axis, rank);
    } else if (name == "batch_norm" || name == "batch_norm_training" || name == "split" || name == "gather") {
      operand(node, "axis") = moved_axis(setting<int64_t>(node, "axis"), rank);
    } else if (name == "pad") {
      auto& paddings = std::get<std::vector<ir::Size>>(operand(node, "paddings"));
      std::rotate(paddings.begin() + 2, paddings.begin() + 4, paddings.end());
    } else {
      return false;
    }
    return true;
  }

  Rewriter& graph_;
  DeviceType device_;
  std::unordered_map<ir::Value, ir::Value> twins_;
  // Values that equal these transposes of images, and are views of their twins.
  std::unordered_map<ir::Value, ir::Value> stand_ins_;
};

}  // namespace

void move_channels_last(ir::Graph& graph, std::span<const ir::Value> weights, DeviceType device) {
  Rewriter rewriter(graph, weights);
  Mover mover(rewriter, device);
  rewriter.run([&](ir::Node node) { mover.visit(std::move(node)); });
}

}  // namespace sampan::passes
