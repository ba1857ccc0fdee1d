#include "runtime/fixed_weights.h"

#include <algorithm>

#include "runtime/run_node.h"

namespace sampan::runtime {

TensorList prepare_for_good(ir::Graph& graph, TensorList weights, passes::Rounding rounding) {
  std::vector<ir::Value>& arguments = graph.body.arguments;
  const auto inputs = std::ssize(arguments) - std::ssize(weights);
  const std::vector<ir::Value> values(arguments.begin() + inputs, arguments.end());
  const ir::Graph preparation = passes::prepare_to_run(graph, values, DeviceType::cpu, rounding);

  // Node by node, since a plan would hold every weight to its end.
  const std::vector<ir::Node>& nodes = preparation.body.nodes;
  constexpr size_t kKept = SIZE_MAX;
  std::vector<size_t> last_use(graph.types.size());
  for (size_t i = 0; i < nodes.size(); ++i)
    ir::for_each_use(nodes[i], [&](ir::Value value) { last_use[static_cast<size_t>(value)] = i; });
  const auto keep = [&](ir::Value value) { last_use[static_cast<size_t>(value)] = kKept; };
  for (const ir::Node& node : graph.body.nodes) ir::for_each_use(node, keep);
  for (const ir::Value result : graph.body.results) keep(result);

  Frame frame(graph.types.size());
  for (size_t i = 0; i < values.size(); ++i) frame[values[i]] = std::move(weights[i]);
  for (size_t i = 0; i < nodes.size(); ++i) {
    TensorList results = run_node(nodes[i], frame, {});
    for (size_t j = 0; j < results.size(); ++j) frame[nodes[i].results[j]] = std::move(results[j]);
    ir::for_each_use(nodes[i], [&](ir::Value value) {
      if (last_use[static_cast<size_t>(value)] == i) frame[value] = {};
    });
  }

  const auto is_unused = [&](ir::Value value) { return last_use[static_cast<size_t>(value)] != kKept; };
  arguments.erase(std::remove_if(arguments.begin() + inputs, arguments.end(), is_unused), arguments.end());
  TensorList fixed;
  for (auto argument = arguments.begin() + inputs; argument != arguments.end(); ++argument) {
    fixed.push_back(frame[*argument]);
  }
  return fixed;
}

}  // namespace sampan::runtime
