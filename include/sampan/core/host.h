#pragma once

// How a running graph reaches the language that built it.

#include <memory>
#include <string>
#include <string_view>

#include "sampan/core/tensor.h"

namespace sampan {

class HostFunction {
 public:
  virtual ~HostFunction() = default;
  virtual TensorList operator()(const TensorList& arguments) = 0;
};

// A tensor that owns `function`, so that a node can hold it as a constant.
Tensor make_host_handle(std::unique_ptr<HostFunction> function);
// Null for any other tensor, such as a copy of a handle that was read from a file.
HostFunction* find_host_function(const Tensor& handle);

// The defaults write a tensor's type and first elements to standard output.
struct HostText {
  std::string (*describe)(const Tensor& value, bool stop_gradient);
  void (*write)(std::string_view text);
};
HostText& host_text();

// What a graph's own `raise` or `assert` throws.
class RaisedError : public Error {
 public:
  RaisedError(std::string type_name, std::string message)
      : Error(ErrorKind::precondition, std::move(message)), type_name_(std::move(type_name)) {}

  // The host's name for the exception's class.
  const std::string& type_name() const { return type_name_; }
  // Without the operator's name, which is not the user's.
  std::string_view text() const { return std::string_view(message()).substr(message().find(": ") + 2); }

 private:
  std::string type_name_;
};

}  // namespace sampan
