#include "sampan/core/error.h"

#include <charconv>
#include <utility>

namespace sampan {
namespace {

const char* category(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid_argument: return "(InvalidArgument) ";
    case ErrorKind::out_of_range: return "(OutOfRange) ";
    case ErrorKind::type: return "(InvalidType) ";
    case ErrorKind::not_found: return "(NotFound) ";
    case ErrorKind::precondition: return "(PreconditionNotMet) ";
    case ErrorKind::unimplemented: return "(Unimplemented) ";
    case ErrorKind::out_of_memory: return "(ResourceExhausted) ";
    default: return "";
  }
}

}  // namespace

Error::Error(ErrorKind kind, std::string message) : kind_(kind), message_(std::move(message)) { compose(); }

void Error::name_operator(std::string_view name) {
  if (std::exchange(names_operator_, true)) return;
  message_ = std::string(name) + ": " + message_;
  compose();
}

void Error::add_note(std::string_view note) {
  message_.append("\n\n").append(note);
  compose();
}

void Error::compose() { text_ = category(kind_) + message_; }

namespace detail {

std::string number_text(double value) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, buffer + sizeof buffer, value).ptr};
}

std::string format(std::string_view pattern, std::initializer_list<Printable> values) {
  std::string text;
  for (const Printable& item : values) {
    const size_t hole = pattern.find("{}");
    if (hole == std::string_view::npos) break;
    text.append(pattern.substr(0, hole)).append(item.print(item.value));
    pattern.remove_prefix(hole + 2);
  }
  return text.append(pattern);
}

void fail(ErrorKind kind, std::string_view pattern, std::initializer_list<Printable> values) {
  throw Error(kind, format(pattern, values));
}

}  // namespace detail
}  // namespace sampan
