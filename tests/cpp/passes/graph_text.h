#pragma once

#include <gtest/gtest.h>

#include <string>

#include "sampan/ir/text.h"
#include "sampan/ir/verifier.h"
#include "sampan/ops/registry.h"

namespace sampan::passes {

inline ir::Graph parse_body(const std::string& body) { return ir::parse("graph {" + body + "}", ops::find_schema); }

inline void expect_rewrite(void (*pass)(ir::Graph&), const std::string& before, const std::string& after) {
  ir::Graph graph = parse_body(before);
  pass(graph);
  ir::verify(graph);
  EXPECT_EQ(ir::to_string(graph), ir::to_string(parse_body(after)));
}

}  // namespace sampan::passes
