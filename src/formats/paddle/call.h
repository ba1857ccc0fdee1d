#pragma once

// One of Paddle's operations as a translation rule sees it, the same for both formats.

#include <optional>
#include <span>
#include <string_view>

#include "formats/paddle/source.h"
#include "sampan/core/function_ref.h"

namespace sampan::formats::paddle {

// The longest integer tensor that is followed as a list of sizes.
inline constexpr int64_t kMostSizes = 2 * kMaxRank;

// What a variable holds: a value of the graph being built, or a list of them.
//
// Paddle passes constants and sizes as tensors. They are followed here too, so that our operators get them as constants
// and symbols, and the tensors end up unused.
struct Item {
  Tensor tensor;
  std::optional<Shape> sizes;  // the elements, of a short integer tensor of at most one axis
  Tensor number;               // a weak scalar with data, if every element is that
  std::vector<Item> list;
};

// A tensor of `dtype` that holds `sizes`. With `is_scalar` there is one size, and no axis.
Item item_of_sizes(Shape sizes, DType dtype, bool is_scalar = false);

// The parts of `text` that are not empty.
std::vector<std::string_view> words(std::string_view text, char separator);

// How a rule's names for its arguments are found in an operation. The table gives one as text:
//
//   ours(x weight:Filter; low:t_min) Out Indices
//
// Before the semicolon come the inputs in Paddle 3's order, and after it the attributes that need another name. What
// follows a colon are Paddle's slots or attributes to try first; a slot also matches in another letter case.
// After the parenthesis come Paddle 2's output slots, by default Out, with a dash for one that is left unset.
struct Signature {
  explicit Signature(std::string_view text);

  std::string_view ours;
  std::vector<std::vector<std::string_view>> arguments;  // the name comes last
  size_t input_count = 0;
  std::vector<std::string_view> outputs;
};

// Each getter takes its argument from an input or an attribute, whichever the file has, and raises if it has neither
// and there is no `otherwise`.
class Call {
 public:
  using Lookup = FunctionRef<const Item&(const std::string&)>;

  Call(const Operation& operation, const Signature& signature, ProgramFormat format, Lookup lookup)
      : operation_(operation), signature_(signature), format_(format), lookup_(lookup) {}

  const std::string& type() const { return operation_.type; }
  std::string_view our_name() const { return signature_.ours; }
  bool is_pdmodel() const { return format_ == ProgramFormat::pdmodel; }

  bool has(std::string_view name) const { return has_input(name) || attribute(name) != nullptr; }
  bool has_input(std::string_view name) const { return input(name) != nullptr; }
  // With lists taken apart.
  std::vector<Item> items(std::string_view name) const;
  std::vector<Item> all_inputs() const;
  Item item(std::string_view name) const;
  TensorList tensors(std::string_view name) const;
  Tensor tensor(std::string_view name) const { return item(name).tensor; }
  Tensor optional_tensor(std::string_view name) const { return has_input(name) ? tensor(name) : Tensor(); }

  // These may be computed by the graph.
  Shape sizes(std::string_view name) const;
  Dim size(std::string_view name) const;
  // Weak if it is a constant.
  Tensor scalar(std::string_view name) const;

  // These must be constants.
  IntList integers(std::string_view name) const;
  IntList integers_or_none(std::string_view name) const { return has(name) ? integers(name) : IntList(); }
  int64_t integer(std::string_view name, std::optional<int64_t> otherwise = {}) const;
  bool flag(std::string_view name, bool otherwise = false) const { return integer(name, otherwise ? 1 : 0) != 0; }
  Reals reals(std::string_view name) const;
  double real(std::string_view name, std::optional<double> otherwise = {}) const;
  std::string text(std::string_view name, const char* otherwise = nullptr) const;
  DType dtype(std::string_view name, std::optional<DType> otherwise = {}) const;
  // The attribute's numbers as a tensor with data.
  Tensor data(std::string_view name, const Shape& shape, DType dtype) const;

  // Sets the next result.
  void give(Item item) { results.push_back(std::move(item)); }
  void give(Tensor tensor) { give(Item{std::move(tensor)}); }
  void give(const TensorList& list);

  std::vector<Item> results;

 private:
  // The position of the argument in the signature, if it is there.
  std::optional<size_t> position(std::string_view name) const;
  std::span<const std::string_view> spellings(const std::string_view& name) const;
  const Names* input(std::string_view name) const;
  const Attribute* attribute(std::string_view name) const;
  template <class T>
  const T& attribute_as(std::string_view name, const char* what) const;

  const Operation& operation_;
  const Signature& signature_;
  ProgramFormat format_;
  Lookup lookup_;
};

// Refuses a valid use of an operator that has no translation.
template <class... Values>
void require_supported(bool condition, const char* pattern, const Values&... values) {
  if (!condition) fail(ErrorKind::unimplemented, "Sampan cannot run it with {}.", format_text(pattern, values...));
}

}  // namespace sampan::formats::paddle
