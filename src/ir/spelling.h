#pragma once

// What the text form and saved programs spell alike.

#include <optional>
#include <string>
#include <string_view>

#include "sampan/ir/graph.h"

namespace sampan::ir {

// The graph with its values and symbols numbered from 0 in order of appearance, and without types that nothing has.
Graph renumbered(const Graph& graph);

// The IR's own operators, then the caller's. Null if there is none.
const Schema* find_schema(std::string_view name, SchemaLookup lookup);

// "%3".
std::string to_string(Value value);

// "4", "s0" for a symbol, or "?" for `Dim::unknown()`.
std::string size_text(Dim size);
std::optional<Dim> parse_size(std::string_view text);

// "1, 2.5, -inf": the elements of a contiguous tensor, in the fewest digits that read back the same. A bool is 0 or 1,
// and a complex number is its two parts.
std::string elements_text(const Tensor& data);
Tensor parse_elements(const TensorMeta& type, std::string_view text);

// Empty unless the whole text is one number that T can hold. T is int64_t, float or double.
template <class T>
std::optional<T> parse_number(std::string_view text);

}  // namespace sampan::ir
