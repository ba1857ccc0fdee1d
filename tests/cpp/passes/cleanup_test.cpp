#include "passes/graph_text.h"
#include "sampan/passes/passes.h"

namespace sampan::passes {
namespace {

TEST(RemoveDeadCode, DropsUnusedNodesAndBranchResults) {
  expect_rewrite(remove_dead_code, R"((%x: float32[2], %c: bool)
      %e: float32[2] = exp(x=%x)
      %a: float32[2], %b: float32[2] = if(condition=%c) { yield %x, %e } { %s: float32[2] = sin(x=%x) yield %s, %e }
      yield %a)",
                 R"((%x: float32[2], %c: bool)
      %a: float32[2] = if(condition=%c) { yield %x } { %s: float32[2] = sin(x=%x) yield %s }
      yield %a)");
}

TEST(RemoveDeadCode, KeepsEffectsAndWhatTheyRead) {
  const char* graph = R"((%x: float32[2])
      %e: float32[2] = exp(x=%x)
      print(values=[%e], text="", places=[0], stop_gradients=[1])
      yield %x)";
  expect_rewrite(remove_dead_code, graph, graph);
}

TEST(MergeCommonNodes, MergesEqualNodesButNotAcrossBranches) {
  expect_rewrite(merge_common_nodes, R"((%x: float32[2], %c: bool)
      %a: float32[2] = exp(x=%x)
      %r: float32[2] = if(condition=%c) { %b: float32[2] = exp(x=%x) %s: float32[2] = sin(x=%b) yield %s }
                                        { %t: float32[2] = sin(x=%a) yield %t }
      yield %r)",
                 R"((%x: float32[2], %c: bool)
      %a: float32[2] = exp(x=%x)
      %r: float32[2] = if(condition=%c) { %s: float32[2] = sin(x=%a) yield %s } { %t: float32[2] = sin(x=%a) yield %t }
      yield %r)");
}

TEST(MergeCommonNodes, TellsZerosApartBySign) {
  const char* graph = R"(%a: float = constant(value=float(0.0)) %b: float = constant(value=float(-0.0)) yield %a, %b)";
  expect_rewrite(merge_common_nodes, graph, graph);
}

}  // namespace
}  // namespace sampan::passes
