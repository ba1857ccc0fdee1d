#include "ir/spelling.h"

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "sampan/core/element_types.h"

namespace sampan::ir {
namespace {

class Renumberer {
 public:
  explicit Renumberer(const Graph& old) : old_(old), values_(old.types.size(), kUnseen) {}

  Graph run() && {
    graph_.body = old_.body;
    visit(graph_.body);
    return std::move(graph_);
  }

 private:
  static constexpr Value kUnseen{-1};

  Value renumber(Value value) {
    const auto index = static_cast<size_t>(value);
    check(index < values_.size(), "{} has no type.", to_string(value));
    if (values_[index] == kUnseen) {
      TensorMeta type = old_.type(value);
      for (Dim& size : type.shape) {
        if (size.known() || size == Dim::unknown()) continue;
        const auto next = static_cast<int64_t>(symbols_.size());
        size = Dim::symbol(symbols_.try_emplace(size.symbol_number(), next).first->second);
      }
      values_[index] = graph_.add_value(std::move(type));
    }
    return values_[index];
  }

  void visit(std::vector<Value>& values) {
    for (Value& value : values) value = renumber(value);
  }

  void visit(Region& region) {
    visit(region.arguments);
    for (Node& node : region.nodes) {
      visit(node.results);
      std::vector<Region> regions = std::exchange(node.regions, {});  // or replace_uses would enter them too
      replace_uses(node, [&](Value value) { return renumber(value); });
      for (Region& inner : regions) visit(inner);
      node.regions = std::move(regions);
    }
    visit(region.results);
  }

  const Graph& old_;
  Graph graph_;
  std::vector<Value> values_;
  std::unordered_map<int64_t, int64_t> symbols_;
};

// The type through which an element is printed and read.
template <class T>
using Spelled = std::conditional_t<std::is_integral_v<T>, int64_t, std::conditional_t<kIsHalf<T>, float, T>>;

int64_t parts_per_element(DType dtype) { return is_complex(dtype) ? 2 : 1; }

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace

Graph renumbered(const Graph& graph) { return Renumberer(graph).run(); }

const Schema* find_schema(std::string_view name, SchemaLookup lookup) {
  if (name == kIf.name) return &kIf;
  return name == kWhile.name ? &kWhile : lookup(name);
}

std::string to_string(Value value) { return format_text("%{}", static_cast<int32_t>(value)); }

template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}
template std::optional<int64_t> parse_number(std::string_view);
template std::optional<float> parse_number(std::string_view);
template std::optional<double> parse_number(std::string_view);

std::string size_text(Dim size) {
  if (size.known()) return std::to_string(size.value());
  return size == Dim::unknown() ? "?" : format_text("s{}", size.symbol_number());
}

std::optional<Dim> parse_size(std::string_view text) {
  if (text == "?") return Dim::unknown();
  const bool symbolic = text.starts_with('s');
  const auto number = parse_number<int64_t>(text.substr(symbolic ? 1 : 0));
  if (!number || *number < 0 || (symbolic && *number > INT32_MAX)) return std::nullopt;
  return symbolic ? Dim::symbol(*number) : Dim(*number);
}

std::string elements_text(const Tensor& data) {
  std::string text;
  const int64_t count = data.numel() * parts_per_element(data.dtype());
  visit_dtype(real_dtype(data.dtype()), [&]<class T>() {
    if constexpr (!kIsComplex<T>) {
      for (int64_t i = 0; i < count; ++i) {
        char digits[32];
        char* end = std::to_chars(digits, std::end(digits), convert<Spelled<T>>(data.data<T>()[i])).ptr;
        text.append(i == 0 ? "" : ", ").append(digits, end);
      }
    }
  });
  return text;
}

Tensor parse_elements(const TensorMeta& type, std::string_view text) {
  check(is_known(type.shape) && type.list_depth == 0, "a constant is a tensor of known sizes, not {}.", type);
  const int64_t count = validate_meta(type) * parts_per_element(type.dtype);
  const int64_t given = trimmed(text).empty() ? 0 : std::count(text.begin(), text.end(), ',') + 1;
  check(given == count, "a constant of type {} takes {} numbers, but has {}.", type, count, given);
  Tensor data = Tensor::empty(type);
  visit_dtype(real_dtype(type.dtype), [&]<class T>() {
    if constexpr (!kIsComplex<T>) {
      for (int64_t i = 0; i < count; ++i) {
        const size_t comma = text.find(',');
        const auto number = parse_number<Spelled<T>>(trimmed(text.substr(0, comma)));
        if (!number || (std::is_integral_v<T> && convert<Spelled<T>>(convert<T>(*number)) != *number)) {
          fail(ErrorKind::invalid_argument, "number {} of a constant is not a valid {}.", i, type.dtype);
        }
        data.data<T>()[i] = convert<T>(*number);
        text.remove_prefix(comma + 1);
      }
    }
  });
  return data;
}

}  // namespace sampan::ir
