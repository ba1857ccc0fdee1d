#include <algorithm>

#include "kernels/cpu/packed/packed.h"
#include "ops/lowered/lowered.h"
#include "passes/rewriter.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

bool is_conv(const ir::Node* node, cpu::PackedForm form) {
  return node != nullptr && node->op == &ops::lowered::kPackedConv &&
         setting<int64_t>(*node, "form") == static_cast<int64_t>(form);
}

}  // namespace

void join_separable(ir::Graph& graph) {
  Rewriter rewriter(graph, {});
  const auto is_number = [&](ir::Value value) { return validate_meta(rewriter.type(value)) == 1; };
  rewriter.run([&](ir::Node node) {
    if (is_conv(&node, cpu::PackedForm::panels)) {
      const auto& shape = setting<std::vector<ir::Size>>(node, "weight_shape");
      const ir::Node* const first = rewriter.sole_maker(setting<ir::Value>(node, "x"));
      if (shape[2] == ir::Size(1) && shape[3] == ir::Size(1) && keeps_pixels_in_place(node) &&
          is_conv(first, cpu::PackedForm::depthwise) &&
          std::ranges::all_of(setting<std::vector<ir::Value>>(*first, "inputs"), is_number)) {
        operand(node, "x") = std::monostate();
        node.operands.insert(node.operands.begin(), first->operands.begin(), first->operands.end());
        node.op = &ops::lowered::kPackedSeparableConv;
      }
    }
    rewriter.keep(std::move(node));
  });
  remove_dead_code(graph);
}

}  // namespace sampan::passes
