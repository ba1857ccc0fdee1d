#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "passes/gpu_passes.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

constexpr std::string_view kSwitches[] = {"merge",    "attention", "fold",   "pointwise", "layout", "pack",
                                          "winograd", "feed",      "select", "hoist",     "fuse",   "bind",
                                          "resize",   "epilogue",  "narrow", "heads"};

// SAMPAN_PASSES names those to leave out, as in "-fuse,-winograd".
class Choice {
 public:
  Choice() {
    const char* const setting = std::getenv("SAMPAN_PASSES");
    std::string text = setting != nullptr ? setting : "";
    std::replace(text.begin(), text.end(), ',', ' ');
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      const bool is_known =
          std::find(std::begin(kSwitches), std::end(kSwitches), word.substr(1)) != std::end(kSwitches);
      check(word[0] == '-' && is_known, "SAMPAN_PASSES has '{}', but takes a minus sign before any of {}.", word,
            std::span(kSwitches));
      off_.push_back(word.substr(1));
    }
  }

  bool has(std::string_view name) const { return std::find(off_.begin(), off_.end(), name) == off_.end(); }

 private:
  std::vector<std::string> off_;
};

}  // namespace

bool is_switched_on(std::string_view name) { return Choice().has(name); }

ir::Graph prepare_to_run(ir::Graph& graph, std::span<const ir::Value> weights, DeviceType device, Rounding rounding) {
  const Choice choice;
  remove_detach(graph);
  remove_dead_code(graph);
  if (choice.has("merge")) merge_common_nodes(graph);
  ir::Graph preparation;
  if (!weights.empty()) {
    if (choice.has("attention")) gather_attention(graph);
    if (choice.has("fold")) fold_into_weights(graph, weights);
    remove_dead_code(graph);
    if (choice.has("pointwise")) shorten_pointwise(graph, weights);
    remove_dead_code(graph);
    if (choice.has("layout")) move_channels_last(graph, weights, device);
    remove_dead_code(graph);
    if (choice.has("merge")) merge_common_nodes(graph);
    if (device == DeviceType::cpu && choice.has("pack")) pack_weights(graph, weights, choice.has("winograd"), rounding);
    if (device == DeviceType::gpu && choice.has("epilogue")) attach_epilogues(graph, weights);
    remove_dead_code(graph);
    preparation = split_preparation(graph, weights);
    remove_dead_code(graph);
  }
  if (device == DeviceType::gpu && choice.has("heads")) share_head_copies(graph, 2);
  if (device == DeviceType::gpu && choice.has("epilogue")) {
    accumulate_in_products(graph);
    finish_norms(graph);
  }
  if (choice.has("select")) select_numbers(graph);
  if (choice.has("hoist")) hoist_invariants(graph);
  if (choice.has("fuse")) fuse_elementwise(graph, device);
  if (device == DeviceType::gpu && choice.has("fuse")) gather_casts(graph);
  if (!weights.empty() && choice.has("feed")) feed_pointwise(graph);
  return preparation;
}

}  // namespace sampan::passes
