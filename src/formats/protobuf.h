#pragma once

// The little of the protocol buffer wire format that Paddle's files need.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sampan/core/dtype.h"

namespace sampan::formats {

void append_varint(std::string& bytes, uint64_t value);
std::optional<uint64_t> take_varint(std::string_view& bytes);

// Steps through the fields of a message. It raises where the bytes are no message.
class MessageReader {
 public:
  explicit MessageReader(std::string_view bytes) : rest_(bytes) {}

  bool next();
  uint64_t field() const { return tag_ >> 3; }
  int64_t integer() const;
  // A float or a double.
  double real() const;
  // Text, or a message.
  std::string_view bytes() const;

 private:
  std::string_view rest_;
  uint64_t tag_ = 0;
  uint64_t varint_ = 0;
  std::string_view payload_;
};

// Paddle's numbers for the dtypes.
uint64_t dtype_number(DType dtype);
std::optional<DType> numbered_dtype(uint64_t number);

}  // namespace sampan::formats
