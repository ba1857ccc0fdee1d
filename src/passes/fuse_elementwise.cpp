#include <algorithm>
#include <unordered_map>

#include "ops/lowered/lowered.h"
#include "sampan/ops/node_call.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

using ops::lowered::Fusion;
constexpr size_t kNone = SIZE_MAX;

// Two sizes that are both unknown are most likely equal. The kernel copes if they are not.
bool are_alike(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](Dim x, Dim y) { return x == y || (!x.known() && !y.known()); });
}

bool is_packed(const ir::Node& node) {
  return node.op == &ops::lowered::kPackedConv || node.op == &ops::lowered::kPackedLinear ||
         node.op == &ops::lowered::kPackedTransposedConv;
}

// A group grows until a node outside it reads one of its values. So it can run in the place of its last member.
class RegionFuser {
 public:
  RegionFuser(const ir::Graph& graph, ir::Region& region, const std::vector<int>& uses, DeviceType device)
      : graph_(graph),
        nodes_(region.nodes),
        uses_(uses),
        takes_halves_(device == DeviceType::gpu),
        group_of_(nodes_.size(), kNone) {}

  void run() {
    for (size_t i = 0; i < nodes_.size(); ++i) place(i);
    for (const Group& group : groups_) {
      if (!group.members.empty()) replace(group);
    }
    std::erase_if(nodes_, [](const ir::Node& node) { return node.op == nullptr; });
  }

 private:
  struct Group {
    std::vector<size_t> members;    // in order
    std::vector<ir::Value> inputs;  // sorted
    bool is_open = true;
  };

  const Shape& shape_of(size_t node) const { return graph_.type(nodes_[node].results[0]).shape; }

  bool is_half_cast(const ir::Node& node) const {
    if (!takes_halves_ || node.op->name != "cast") return false;
    const TensorMeta& from = graph_.type(std::get<ir::Value>(node.operands[0]));
    const DType to = graph_.type(node.results[0]).dtype;
    const auto fits = [](DType dtype) { return dtype == DType::float32 || is_half(dtype); };
    return !from.weak && from.dtype != to && fits(from.dtype) && fits(to);
  }

  bool is_fusable(const ir::Node& node) const {
    if (is_half_cast(node)) return true;
    if (!node.regions.empty() || !ops::operator_of(node).elementwise) return false;
    const cpu::ElementwiseKernel* kernel = cpu::find_fusable_kernel(node.op->name);
    const std::optional<DType> dtype = kernel != nullptr ? dtype_of_operands(node, *kernel) : std::nullopt;
    return dtype && (*dtype == DType::float32 || (takes_halves_ && is_half(*dtype)));
  }

  // None unless all but the conditions have the same.
  std::optional<DType> dtype_of_operands(const ir::Node& node, const cpu::ElementwiseKernel& kernel) const {
    std::vector<DType> dtypes;
    ir::for_each_use(node, [&](ir::Value use) { dtypes.push_back(graph_.type(use).dtype); });
    const auto is_other = [&](DType dtype) { return dtype != dtypes.back(); };
    if (std::any_of(dtypes.begin() + kernel.conditions, dtypes.end(), is_other)) return std::nullopt;
    return dtypes.back();
  }

  Group* group_making(ir::Value value) {
    const auto found = makers_.find(value);
    return found == makers_.end() || group_of_[found->second] == kNone ? nullptr : &groups_[group_of_[found->second]];
  }

  bool take_over(Group& group, Group& other) {
    if (group.members.size() + other.members.size() > cpu::FusedProgram::kMaxSteps) return false;
    std::vector<ir::Value> inputs;
    std::set_union(group.inputs.begin(), group.inputs.end(), other.inputs.begin(), other.inputs.end(),
                   std::back_inserter(inputs));
    std::erase_if(inputs, [&](ir::Value input) { return group_making(input) == &other; });
    if (inputs.size() > cpu::FusedProgram::kMaxInputs) return false;
    group.inputs = std::move(inputs);
    for (const size_t member : std::exchange(other.members, {})) {
      group_of_[member] = &group - groups_.data();
      group.members.insert(std::upper_bound(group.members.begin(), group.members.end(), member), member);
    }
    return true;
  }

  void place(size_t i) {
    Group* mine = nullptr;
    if (is_fusable(nodes_[i])) {
      group_of_[i] = groups_.size();
      mine = &groups_.emplace_back(Group{{i}});
      ir::for_each_use(nodes_[i], [&](ir::Value use) { mine->inputs.push_back(use); });
      std::sort(mine->inputs.begin(), mine->inputs.end());
      mine->inputs.erase(std::unique(mine->inputs.begin(), mine->inputs.end()), mine->inputs.end());
    }
    ir::for_each_use(nodes_[i], [&](ir::Value use) {
      Group* const other = group_making(use);
      if (other == nullptr || other == mine) return;
      const bool joins = mine != nullptr && other->is_open && are_alike(shape_of(i), graph_.type(use).shape);
      if (!joins || !take_over(*mine, *other)) other->is_open = false;
    });
    for (const ir::Value result : nodes_[i].results) makers_[result] = i;
  }

  // How often the group reads `value`.
  int count_reads(const Group& group, ir::Value value) const {
    int count = 0;
    for (const size_t member : group.members)
      ir::for_each_use(nodes_[member], [&](ir::Value use) { count += use == value; });
    return count;
  }
  bool is_private(const Group& group, ir::Value value) const {
    return count_reads(group, value) == uses_[static_cast<size_t>(value)];
  }

  // The position of a packed product of which a group with this one result can be the epilogue.
  size_t find_product(const Group& group, ir::Value result) const {
    size_t product = kNone;
    for (const ir::Value input : group.inputs) {
      const auto maker = makers_.find(input);
      if (maker == makers_.end() || !is_packed(nodes_[maker->second]) || group_of_[maker->second] != kNone) continue;
      const bool fits =
          graph_.type(result).dtype == DType::float32 && are_alike(graph_.type(result).shape, graph_.type(input).shape);
      if (fits && is_private(group, input) && (product == kNone || maker->second > product)) product = maker->second;
    }
    return product;
  }

  Fusion compile(const Group& group, std::vector<ir::Value> values, const std::vector<ir::Value>& results) const {
    Fusion fusion{{static_cast<int>(values.size())}};
    const auto position = [](const std::vector<ir::Value>& among, ir::Value value) {
      const auto found = std::find(among.begin(), among.end(), value);
      return found == among.end() ? -1 : static_cast<int>(found - among.begin());
    };
    for (const size_t member : group.members) {
      const ir::Node& node = nodes_[member];
      cpu::FusedProgram::Step step{&cpu::kHalfCast, {}, {}, position(results, node.results[0])};
      step.dtype = graph_.type(node.results[0]).dtype;
      if (!is_half_cast(node)) {
        step.kernel = cpu::find_fusable_kernel(node.op->name);
        step.dtype = dtype_of_operands(node, *step.kernel).value_or(DType::float32);
      }
      for (const ir::Operand& operand : node.operands) {
        if (const auto* attribute = std::get_if<double>(&operand)) step.attributes.push_back(*attribute);
        if (const auto* value = std::get_if<ir::Value>(&operand)) step.inputs.push_back(position(values, *value));
      }
      values.push_back(node.results[0]);
      fusion.program.steps.push_back(std::move(step));
      fusion.steps.push_back({&ops::operator_of(node), node.location});
    }
    fusion.program.assign_buffers();
    return fusion;
  }

  void replace(const Group& group) {
    std::vector<ir::Value> results;
    for (const size_t member : group.members) {
      const ir::Value result = nodes_[member].results[0];
      if (member == group.members.back() || !is_private(group, result)) results.push_back(result);
    }
    const size_t product = results.size() == 1 ? find_product(group, results[0]) : kNone;
    if (product == kNone && group.members.size() == 1) return;

    std::vector<ir::Value> inputs = group.inputs;
    ir::Node node;
    if (product == kNone) {
      node = {&ops::lowered::kFused, {inputs, ops::lowered::hold(compile(group, inputs, results))}};
    } else {
      node = std::exchange(nodes_[product], {});
      std::iter_swap(inputs.begin(), std::find(inputs.begin(), inputs.end(), node.results[0]));
      Fusion fusion = compile(group, inputs, results);
      fusion.product = ops::lowered::held(std::get<Tensor>(node.operands[ops::lowered::kEpilogue])).product;
      node.operands[ops::lowered::kEpilogue] = ops::lowered::hold(std::move(fusion));
      node.operands[ops::lowered::kEpilogueInputs] = std::vector(inputs.begin() + 1, inputs.end());
    }
    node.results = std::move(results);
    for (const size_t member : group.members) nodes_[member] = {};
    nodes_[group.members.back()] = std::move(node);
  }

  const ir::Graph& graph_;
  std::vector<ir::Node>& nodes_;
  const std::vector<int>& uses_;
  bool takes_halves_;
  std::vector<size_t> group_of_;  // by node
  std::vector<Group> groups_;
  std::unordered_map<ir::Value, size_t> makers_;
};

void fuse_region(const ir::Graph& graph, ir::Region& region, const std::vector<int>& uses, DeviceType device) {
  RegionFuser(graph, region, uses, device).run();
  for (ir::Node& node : region.nodes) {
    for (ir::Region& inner : node.regions) fuse_region(graph, inner, uses, device);
  }
}

}  // namespace

void fuse_elementwise(ir::Graph& graph, DeviceType device) {
  std::vector<int> uses(graph.types.size());
  const auto count = [&](ir::Value value) { ++uses[static_cast<size_t>(value)]; };
  for (const ir::Node& node : graph.body.nodes) ir::for_each_use(node, count);
  std::for_each(graph.body.results.begin(), graph.body.results.end(), count);
  fuse_region(graph, graph.body, uses, device);
}

}  // namespace sampan::passes
