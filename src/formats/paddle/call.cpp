#include "formats/paddle/call.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "formats/protobuf.h"
#include "kernels/cpu/copy.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle {
namespace {

bool same_letters(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](unsigned char x, unsigned char y) { return std::tolower(x) == std::tolower(y); });
}

void append_items(std::vector<Item>& items, const Item& item) {
  if (item.tensor.defined()) items.push_back(item);
  items.insert(items.end(), item.list.begin(), item.list.end());
}

int64_t whole_number(double value, std::string_view name) {
  check(value == std::trunc(value), "{} must be an integer, but is {}.", name, value);
  constexpr auto kLimit = static_cast<double>(Dim::kLimit);
  return static_cast<int64_t>(std::clamp(value, -kLimit, kLimit));
}

void append_sizes(Shape& sizes, const Item& item, std::string_view name) {
  if (item.sizes) return sizes.append(item.sizes->begin(), item.sizes->end());
  const Dim count = element_count(item.tensor.shape());
  require_supported(count.known() && count.value() <= kMostSizes, "{} of shape {}", name, item.tensor.shape());
  for (int64_t i = 0; i < count.value(); ++i) {
    sizes.push_back(item.number.defined() ? whole_number(item.number.as_double(), name)
                                          : ops::to_dim(ops::select(ops::reshape(item.tensor, {count}), 0, i)));
  }
}

}  // namespace

std::vector<std::string_view> words(std::string_view text, char separator) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) found.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return found;
}

Item item_of_sizes(Shape sizes, DType dtype, bool is_scalar) {
  Tensor tensor = ops::from_dims(sizes);
  if (is_scalar) tensor = ops::reshape(tensor, {});
  if (dtype != tensor.dtype()) tensor = ops::cast(tensor, dtype);
  return {std::move(tensor), std::move(sizes)};
}

Signature::Signature(std::string_view text) {
  const size_t open = text.find('(');
  const size_t close = text.find(')');
  const size_t middle = std::min(text.find(';'), close);
  ours = text.substr(0, open);
  const auto add = [&](std::string_view part) {
    for (const std::string_view argument : words(part, ' ')) {
      arguments.push_back(words(argument, ':'));
      std::rotate(arguments.back().begin(), arguments.back().begin() + 1, arguments.back().end());
    }
  };
  add(text.substr(open + 1, middle - open - 1));
  input_count = arguments.size();
  if (middle < close) add(text.substr(middle + 1, close - middle - 1));
  outputs = words(text.substr(close + 1), ' ');
  if (outputs.empty()) outputs = {"Out"};
}

std::optional<size_t> Call::position(std::string_view name) const {
  for (size_t i = 0; i < signature_.arguments.size(); ++i) {
    if (signature_.arguments[i].back() == name) return i;
  }
  return std::nullopt;
}

std::span<const std::string_view> Call::spellings(const std::string_view& name) const {
  const std::optional<size_t> at = position(name);
  return at ? std::span(signature_.arguments[*at]) : std::span(&name, 1);
}

const Names* Call::input(std::string_view name) const {
  const std::vector<Slot>& slots = operation_.inputs;
  if (!is_pdmodel()) {
    const size_t at = position(name).value_or(SIZE_MAX);
    const bool is_given = at < signature_.input_count && at < slots.size() && !slots[at].variables.empty();
    return is_given ? &slots[at].variables : nullptr;
  }
  for (const std::string_view spelling : spellings(name)) {
    for (const Slot& slot : slots) {
      if (!slot.variables.empty() && same_letters(slot.name, spelling)) return &slot.variables;
    }
  }
  return nullptr;
}

const Attribute* Call::attribute(std::string_view name) const {
  for (const std::string_view spelling : spellings(name)) {
    const auto found = std::ranges::find(operation_.attributes, spelling, &Attribute::name);
    if (found != operation_.attributes.end()) return &*found;
  }
  return nullptr;
}

template <class T>
const T& Call::attribute_as(std::string_view name, const char* what) const {
  const Attribute* found = attribute(name);
  if (found == nullptr) fail(ErrorKind::invalid_argument, "it lacks {}.", name);
  const T* value = std::get_if<T>(&found->value);
  if (value == nullptr) fail(ErrorKind::invalid_argument, "{} must be {}.", name, what);
  return *value;
}

std::vector<Item> Call::items(std::string_view name) const {
  const Names* variables = input(name);
  if (variables == nullptr) fail(ErrorKind::invalid_argument, "it lacks the input {}.", name);
  std::vector<Item> items;
  for (const std::string& variable : *variables) append_items(items, lookup_(variable));
  return items;
}

std::vector<Item> Call::all_inputs() const {
  std::vector<Item> items;
  for (const Slot& slot : operation_.inputs) {
    for (const std::string& variable : slot.variables) append_items(items, lookup_(variable));
  }
  return items;
}

Item Call::item(std::string_view name) const {
  std::vector<Item> found = items(name);
  check(found.size() == 1, "{} must be one tensor, but is {} of them.", name, found.size());
  return std::move(found[0]);
}

TensorList Call::tensors(std::string_view name) const {
  TensorList tensors;
  for (Item& item : items(name)) tensors.push_back(std::move(item.tensor));
  return tensors;
}

Shape Call::sizes(std::string_view name) const {
  Shape sizes;
  if (has_input(name)) {
    for (const Item& item : items(name)) append_sizes(sizes, item, name);
  } else if (const Attribute* found = attribute(name);
             found != nullptr && std::holds_alternative<Reals>(found->value)) {
    for (const double value : reals(name)) sizes.push_back(whole_number(value, name));
  } else {
    sizes = to_shape(attribute_as<IntList>(name, "integers"));
  }
  return sizes;
}

Dim Call::size(std::string_view name) const {
  const Shape found = sizes(name);
  check(found.size() == 1, "{} must be one integer, but is {}.", name, found);
  return found[0];
}

Tensor Call::scalar(std::string_view name) const {
  if (has_input(name)) {
    const Item found = item(name);
    if (found.number.defined()) return found.number;
    if (found.sizes && found.sizes->size() == 1) return ops::number(found.sizes->front());
    return ops::reshape(found.tensor, {});
  }
  const Attribute* found = attribute(name);
  const auto* whole = found != nullptr ? std::get_if<IntList>(&found->value) : nullptr;
  return whole != nullptr && whole->size() == 1 ? Tensor::number(whole->front()) : Tensor::number(real(name));
}

IntList Call::integers(std::string_view name) const {
  const Shape found = sizes(name);
  require_supported(is_known(found), "{} computed as the model runs", name);
  return to_ints(found);
}

int64_t Call::integer(std::string_view name, std::optional<int64_t> otherwise) const {
  if (otherwise && !has(name)) return *otherwise;
  const IntList found = integers(name);
  check(found.size() == 1, "{} must be one integer, but is {}.", name, found);
  return found[0];
}

Reals Call::reals(std::string_view name) const {
  Reals reals;
  if (has_input(name)) {
    for (const Item& item : items(name)) {
      require_supported(item.number.defined(), "{} computed as the model runs", name);
      reals.push_back(item.number.as_double());
    }
    return reals;
  }
  const Attribute* found = attribute(name);
  const auto* whole = found != nullptr ? std::get_if<IntList>(&found->value) : nullptr;
  if (whole == nullptr) return attribute_as<Reals>(name, "numbers");
  for (const int64_t value : *whole) reals.push_back(static_cast<double>(value));
  return reals;
}

double Call::real(std::string_view name, std::optional<double> otherwise) const {
  if (otherwise && !has(name)) return *otherwise;
  const Reals found = reals(name);
  check(found.size() == 1, "{} must be one number, but is {}.", name, found);
  return found[0];
}

std::string Call::text(std::string_view name, const char* otherwise) const {
  return otherwise != nullptr && attribute(name) == nullptr ? otherwise : attribute_as<std::string>(name, "text");
}

DType Call::dtype(std::string_view name, std::optional<DType> otherwise) const {
  const Attribute* found = attribute(name);
  std::optional<DType> dtype;
  bool is_unset = found == nullptr;
  if (!is_unset && std::holds_alternative<std::string>(found->value)) {
    is_unset = text(name).starts_with("Undefined");
    dtype = parse_dtype(text(name));
  } else if (!is_unset) {
    is_unset = integer(name) < 0;
    dtype = numbered_dtype(static_cast<uint64_t>(integer(name)));
  }
  if (is_unset) dtype = otherwise;
  if (!dtype) fail(ErrorKind::invalid_argument, "{} must be a dtype that Sampan has.", name);
  return *dtype;
}

Tensor Call::data(std::string_view name, const Shape& shape, DType dtype) const {
  const auto fill = [&](const auto& values, DType own) {
    check(element_count(shape) == std::ssize(values), "{} numbers cannot take the shape {}.", values.size(), shape);
    const Tensor tensor = Tensor::empty(shape, own);
    std::ranges::copy(values, tensor.data<std::decay_t<decltype(values[0])>>());
    return cpu::contiguous_as(Context(), tensor, dtype);
  };
  const Attribute* found = attribute(name);
  const auto* whole = found != nullptr ? std::get_if<IntList>(&found->value) : nullptr;
  return whole != nullptr ? fill(*whole, DType::int64) : fill(attribute_as<Reals>(name, "numbers"), DType::float64);
}

void Call::give(const TensorList& list) {
  Item item;
  for (const Tensor& tensor : list) item.list.push_back({tensor});
  give(std::move(item));
}

}  // namespace sampan::formats::paddle
