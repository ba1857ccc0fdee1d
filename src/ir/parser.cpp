#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "ir/spelling.h"
#include "sampan/ir/text.h"
#include "sampan/ir/verifier.h"

namespace sampan::ir {
namespace {

class Parser {
 public:
  Parser(std::string_view text, SchemaLookup lookup) : text_(text), rest_(text), lookup_(lookup) {}

  Graph run() && {
    try {
      check(word() == "graph", "expected 'graph'.");
      graph_.body = region(0);
      skip_space();
      check(rest_.empty(), "expected the end of the text.");
    } catch (const Error& error) {
      const auto line = std::count(text_.begin(), text_.end() - std::ssize(rest_), '\n') + 1;
      fail(error.kind(), "line {}: {}", line, error.message());
    }
    return std::move(graph_);
  }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() {
    for (take(rest_.find_first_not_of(" \t\r\n")); rest_.starts_with("//"); take(rest_.find_first_not_of(" \t\r\n"))) {
      take(rest_.find('\n'));
    }
  }

  bool at(char c) {
    skip_space();
    return rest_.starts_with(c);
  }

  bool accept(char c) { return at(c) && !take(1).empty(); }

  void expect(char c) { check(accept(c), "expected '{}'.", std::string_view(&c, 1)); }

  // A name or a number.
  std::string_view word() {
    skip_space();
    const auto is_part = [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '+' || c == '-' || c == '?';
    };
    const auto length = std::find_if_not(rest_.begin(), rest_.end(), is_part) - rest_.begin();
    check(length > 0, "expected a name or a number.");
    return take(static_cast<size_t>(length));
  }

  template <class T>
  T word_as(const char* what, std::optional<T> (*read)(std::string_view)) {
    const std::string_view text = word();
    if (const auto value = read(text)) return *value;
    fail(ErrorKind::invalid_argument, "expected {}, but found '{}'.", what, text);
  }

  int64_t integer() { return word_as("an integer", parse_number<int64_t>); }

  void separated(FunctionRef<void()> item) {
    for (item(); accept(',');) item();
  }

  void enclosed(char open, char close, FunctionRef<void()> item) {
    expect(open);
    if (!at(close)) separated(item);
    expect(close);
  }

  template <class List, class Read>
  List list(const Read& read) {
    List items;
    enclosed('[', ']', [&] { items.push_back(read()); });
    return items;
  }

  // The verifier finds a name that is never defined, or defined twice.
  Value value() {
    expect('%');
    const auto [entry, is_new] = values_.try_emplace(word());
    if (is_new) entry->second = graph_.add_value({});
    return entry->second;
  }

  TensorMeta element_type(std::string_view name) {
    if (!at('[')) {
      for (const DType dtype : {DType::boolean, DType::int64, DType::float64, DType::complex128}) {
        if (TensorMeta weak{{}, dtype, true}; to_string(weak) == name) return weak;
      }
    } else if (const auto dtype = parse_dtype(name)) {
      return {list<Shape>([&] { return word_as("a size", parse_size); }), *dtype};
    }
    fail(ErrorKind::invalid_argument, "expected a type, but found '{}'.", name);
  }

  TensorMeta type() {
    uint8_t depth = 0;
    std::string_view name = word();
    for (; name == "list" && depth < UINT8_MAX; ++depth, name = word()) expect('<');
    const bool blank = name == "blank";
    TensorMeta meta = element_type(blank ? word() : name);
    meta.list_depth = depth;
    meta.blank = blank;
    for (; depth > 0; --depth) expect('>');
    return meta;
  }

  Value definition() {
    const Value defined = value();
    expect(':');
    graph_.types[static_cast<size_t>(defined)] = type();
    return defined;
  }

  Tensor data() {
    const TensorMeta meta = type();
    expect('(');
    Tensor tensor = parse_elements(meta, take(rest_.find(')')));
    expect(')');
    return tensor;
  }

  std::string quoted() {
    expect('"');
    std::string text;
    for (std::string_view c = take(1); c != "\""; c = take(1)) {
      check(!c.empty(), "a string is not closed.");
      if (c == "\\") c = rest_.starts_with('n') ? (take(1), "\n") : take(1);
      text += c;
    }
    return text;
  }

  Operand operand(ParameterType type) {
    switch (type) {
      case ParameterType::tensor: return value();
      case ParameterType::optional_tensor:
        if (at('%')) return value();
        check(word() == "None", "expected a value or None.");
        return {};
      case ParameterType::tensor_list: return list<std::vector<Value>>([&] { return value(); });
      case ParameterType::data: return data();
      case ParameterType::dim: return at('%') ? Operand(value()) : Operand(integer());
      case ParameterType::dim_list:
        return list<std::vector<Size>>([&] { return at('%') ? Size(value()) : Size(integer()); });
      case ParameterType::boolean: {
        const std::string_view text = word();
        check(text == "true" || text == "false", "expected true or false, but found '{}'.", text);
        return text == "true";
      }
      case ParameterType::integer: return integer();
      case ParameterType::integer_list: return list<IntList>([&] { return integer(); });
      case ParameterType::real: return word_as("a number", parse_number<double>);
      case ParameterType::dtype: return word_as("a dtype", parse_dtype);
      case ParameterType::string: break;
    }
    return quoted();
  }

  std::vector<Operand> operands(const Schema& op) {
    std::vector<Operand> operands(op.parameters.size());
    enclosed('(', ')', [&] {
      const std::string_view name = word();
      const auto parameter = std::ranges::find(op.parameters, name, &Parameter::name);
      check(parameter != op.parameters.end(), "{} has no operand {}.", op.name, name);
      expect('=');
      operands[static_cast<size_t>(parameter - op.parameters.begin())] = operand(parameter->type);
    });
    for (size_t i = 0; i < operands.size(); ++i) {
      check(op.parameters[i].type == ParameterType::optional_tensor ||
                !std::holds_alternative<std::monostate>(operands[i]),
            "{} lacks its operand {}.", op.name, op.parameters[i].name);
    }
    return operands;
  }

  Region region(int depth) {
    check(depth <= kMaxNesting, "regions are nested more than {} deep.", kMaxNesting);
    Region result;
    expect('{');
    if (at('(')) enclosed('(', ')', [&] { result.arguments.push_back(definition()); });
    while (true) {
      Node node;
      if (at('%')) {
        separated([&] { node.results.push_back(definition()); });
        expect('=');
      }
      const std::string_view name = word();
      if (name == "yield" && node.results.empty()) break;
      node.op = find_schema(name, lookup_);
      if (node.op == nullptr) fail(ErrorKind::invalid_argument, "there is no operator {}.", name);
      node.operands = operands(*node.op);
      while (at('{')) node.regions.push_back(region(depth + 1));
      result.nodes.push_back(std::move(node));
    }
    if (at('%')) separated([&] { result.results.push_back(value()); });
    expect('}');
    return result;
  }

  std::string_view text_;
  std::string_view rest_;
  SchemaLookup lookup_;
  Graph graph_;
  std::unordered_map<std::string_view, Value> values_;
};

}  // namespace

Graph parse(std::string_view text, SchemaLookup lookup) {
  Graph graph = Parser(text, lookup).run();
  verify(graph);
  return graph;
}

}  // namespace sampan::ir
