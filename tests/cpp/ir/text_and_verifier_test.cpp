#include "ir/sample_operators.h"
#include "sampan/ir/verifier.h"

namespace sampan::ir::sample {
namespace {

void expect_invalid(const std::string& body, const char* message) {
  expect_error([&] { parse("graph { (%x: float32[2], %c: bool, %n: int)\n" + body + " }", lookup); }, {message});
}

TEST(GraphText, PrintsWhatItParsed) { EXPECT_EQ(to_string(parse(kEverything, lookup)), kEverything); }

TEST(GraphText, NumbersValuesAndSymbolsInOrder) {
  Graph graph = parse("graph{(%x:int8[s7,s2,s7]) %sum:int8[s2]=add(y=%x,x=%x) // a comment\n yield %sum}", lookup);
  graph.body.nodes[0].location = std::make_shared<SourceFrame>(SourceFrame{"model.py", 12, "forward", nullptr});
  EXPECT_EQ(to_string(graph, true), R"(graph {
  (%0: int8[s0, s1, s0])
  %1: int8[s1] = add(x=%0, y=%0)  // model.py:12
  yield %1
}
)");
}

TEST(GraphText, ErrorsNameTheLine) {
  expect_invalid("%y: int = subtract() yield", "line 2: there is no operator subtract");
  expect_invalid("%y: int = add(x=%x) yield", "add lacks its operand y");
  expect_invalid("%y: int = add(z=%x) yield", "add has no operand z");
  expect_invalid("%y: float31[2] = add() yield", "expected a type");
  expect_invalid("%y: int8[-1] = add() yield", "expected a size");
  expect_invalid("%y: int8[] = constant(value=int8[](128)) yield", "not a valid int8");
  expect_invalid("%y: bool = constant(value=bool(2)) yield", "not a valid bool");
  expect_invalid("%y: int = constant(value=int8[99999999999999](1)) yield", "takes 99999999999999 numbers");
}

TEST(GraphText, RefusesEveryCutOffText) {
  const std::string_view text = kEverything;
  for (size_t size = 0; size + 1 < text.size(); ++size) EXPECT_THROW(parse(text.substr(0, size), lookup), Error);
}

TEST(Verifier, ValuesAreDefinedOnceAndDominateTheirUses) {
  expect_invalid("%y: int = add(x=%y, y=%n) yield", "add: %3 is used before it is defined");
  expect_invalid("%n: int = add(x=%n, y=%n) yield", "%2 is defined twice");
  expect_invalid("if(condition=%c) { %y: int = add(x=%n, y=%n) yield } { yield } yield %y", "outside the region");
  expect_invalid("%y: int = if(condition=%c) { yield %y } { yield %n } yield", "before it is defined");
}

TEST(Verifier, NodesFollowTheirSchema) {
  expect_invalid("add(x=%x, y=%x) yield", "gives 1 results, but has 0");
  expect_invalid("if(condition=%c) { yield } yield", "takes 2 regions, but has 1");

  const auto expect_damage = [](FunctionRef<void(Graph&, Node&)> damage, const char* message) {
    Graph graph = parse(kEverything, lookup);
    damage(graph, graph.body.nodes[4]);
    expect_error([&] { verify(graph); }, {message});
  };
  expect_damage([](Graph&, Node& node) { node.op = nullptr; }, "no operator");
  expect_damage([](Graph&, Node& node) { node.operands.pop_back(); }, "takes 10 operands, but has 9");
  expect_damage([](Graph&, Node& node) { node.operands[4] = 1.5; }, "flag is of the wrong kind");
  expect_damage([](Graph&, Node& node) { node.operands[0] = Value{-1}; }, "%-1 has no type");
  expect_damage([](Graph&, Node& node) { node.operands[2] = Value{0}; }, "a size must be one integer");
  expect_damage([](Graph& graph, Node&) { graph.types[0].weak = true; }, "a weak scalar cannot be");
}

TEST(Verifier, IfKeepsItsContract) {
  expect_invalid("if(condition=%x) { yield } { yield } yield", "the condition must be one bool");
  expect_invalid("if(condition=%c) { (%a: int) yield } { yield } yield", "a branch takes no arguments");
  expect_invalid("%y: int = if(condition=%c) { yield %n } { yield } yield", "0 yielded values for 1 results");
  expect_invalid("%y: float32[3] = if(condition=%c) { yield %x } { yield %x } yield", "float32[2] among the yielded");
}

TEST(Verifier, WhileKeepsItsContract) {
  expect_invalid("while(condition=%c, initial=[]) { yield } yield", "must yield the next condition");
  expect_invalid("while(condition=%c, initial=[]) { yield %n } yield", "the condition must be one bool");
  expect_invalid("%y: int = while(condition=%c, initial=[%n]) { yield %c, %n } yield", "for 0 arguments");
  expect_invalid("%y: int = while(condition=%c, initial=[%n]) { (%i: int) yield %c, %x } yield", "among the yielded");
}

TEST(Verifier, ABlankListJoinsAnyOther) {
  const auto join = [](const char* result) {
    const char* pattern =
        "graph { (%c: bool, %a: list<blank int>, %b: list<int8[2]>)"
        "%y: {} = if(condition=%c) { yield %a } { yield %b } yield }";
    parse(format_text(pattern, result), lookup);
  };
  join("list<int8[?]>");
  for (const char* wrong : {"list<blank int>", "list<int16[2]>", "int8[2]"}) EXPECT_THROW(join(wrong), Error);
}

TEST(Verifier, LimitsNesting) {
  std::string body = "yield";
  for (int i = 0; i < kMaxNesting; ++i) body = "if(condition=%c) { " + body + " } { yield } yield";
  Graph graph = parse("graph { (%c: bool) " + body + " }", lookup);
  Node outer{&kIf, {Value{0}}, {}, {Region{{}, graph.body.nodes, {}}, Region()}, nullptr};
  graph.body.nodes = {outer};
  expect_error([&] { verify(graph); }, {"nested more than 100 deep"});
  expect_error([&] { parse(to_string(graph), lookup); }, {"nested more than 100 deep"});
}

}  // namespace
}  // namespace sampan::ir::sample
