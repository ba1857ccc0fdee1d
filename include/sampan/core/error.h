#pragma once

#include <cstdint>
#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace sampan {

// Each kind becomes the Python exception named beside it.
enum class ErrorKind : uint8_t {
  invalid_argument,  // ValueError
  out_of_range,      // IndexError
  type,              // TypeError
  not_found,         // RuntimeError: no kernel for a dtype or a device
  precondition,      // RuntimeError
  unimplemented,     // NotImplementedError
  out_of_memory,     // MemoryError
  zero_division,     // ZeroDivisionError
  io,                // OSError
  untraceable,       // TraceError, a RuntimeError: valid eagerly, but a graph cannot hold it
};

class Error : public std::exception {
 public:
  Error(ErrorKind kind, std::string message);

  ErrorKind kind() const { return kind_; }
  // The text without its category, such as "(InvalidArgument)".
  const std::string& message() const { return message_; }
  const char* what() const noexcept override { return text_.c_str(); }

  // Starts the message with "name: ", unless an inner operator already has.
  void name_operator(std::string_view name);
  // Adds a paragraph, such as the source line that made a graph node.
  void add_note(std::string_view note);

 private:
  void compose();

  ErrorKind kind_;
  bool names_operator_ = false;
  std::string message_;
  std::string text_;
};

namespace detail {

std::string number_text(double value);

// A reference to a value and the way to print it, so that a check costs its caller little code.
struct Printable {
  const void* value;
  std::string (*print)(const void*);
};

template <class T>
std::string print(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value ? "True" : "False";
  } else if constexpr (std::is_integral_v<T>) {
    return std::to_string(value);
  } else if constexpr (std::is_floating_point_v<T>) {
    return number_text(value);
  } else if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return std::string(std::string_view(value));
  } else if constexpr (requires { value.begin(); }) {
    std::string text = "[";
    for (const auto& item : value) text.append(text.size() > 1 ? ", " : "").append(print(item));
    return text + "]";
  } else {
    return to_string(value);
  }
}

template <class T>
Printable printable(const T& value) {
  return {&value, [](const void* p) { return print(*static_cast<const T*>(p)); }};
}

std::string format(std::string_view pattern, std::initializer_list<Printable> values);
[[noreturn, gnu::cold]] void fail(ErrorKind kind, std::string_view pattern, std::initializer_list<Printable> values);

}  // namespace detail

// Replaces each "{}" by a value: a number, text, a range, or anything with a `to_string`.
template <class... Values>
std::string format_text(std::string_view pattern, const Values&... values) {
  return detail::format(pattern, {detail::printable(values)...});
}

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const char* pattern, const Values&... values) {
  detail::fail(kind, pattern, {detail::printable(values)...});
}

template <class... Values>
void check(bool condition, ErrorKind kind, const char* pattern, const Values&... values) {
  if (!condition) [[unlikely]] {
    fail(kind, pattern, values...);
  }
}

template <class... Values>
void check(bool condition, const char* pattern, const Values&... values) {
  check(condition, ErrorKind::invalid_argument, pattern, values...);
}

}  // namespace sampan
