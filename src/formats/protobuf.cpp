#include "formats/protobuf.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "sampan/core/error.h"

namespace sampan::formats {
namespace {

// In the order of our enumeration.
constexpr std::array<uint64_t, kDTypeCount> kDTypeNumbers = {0, 20, 21, 1, 2, 3, 4, 22, 5, 6, 23, 24};

constexpr uint64_t kWireTypeBits = 7;
constexpr uint64_t kVarint = 0;
constexpr uint64_t kEightBytes = 1;
constexpr uint64_t kLengthFirst = 2;
constexpr uint64_t kFourBytes = 5;

uint64_t require_varint(std::string_view& bytes) {
  const std::optional<uint64_t> value = take_varint(bytes);
  if (!value) fail(ErrorKind::invalid_argument, "it is cut off or damaged: a number does not end.");
  return *value;
}

template <class T>
T read_as(std::string_view bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

}  // namespace

void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80U);
  bytes += static_cast<char>(value);
}

std::optional<uint64_t> take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

bool MessageReader::next() {
  if (rest_.empty()) return false;
  tag_ = require_varint(rest_);
  uint64_t length = 0;
  switch (tag_ & kWireTypeBits) {
    case kVarint: varint_ = require_varint(rest_); break;
    case kEightBytes: length = 8; break;
    case kLengthFirst: length = require_varint(rest_); break;
    case kFourBytes: length = 4; break;
    default: fail(ErrorKind::invalid_argument, "it is damaged: field {} has no valid type.", field());
  }
  check(length <= rest_.size(), "it is cut off or damaged: a part takes {} bytes, but {} are left.", length,
        rest_.size());
  payload_ = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return true;
}

int64_t MessageReader::integer() const {
  check((tag_ & kWireTypeBits) == kVarint, "it is damaged: field {} must hold an integer.", field());
  return static_cast<int64_t>(varint_);
}

double MessageReader::real() const {
  if ((tag_ & kWireTypeBits) == kFourBytes) return read_as<float>(payload_);
  check((tag_ & kWireTypeBits) == kEightBytes, "it is damaged: field {} must hold a real number.", field());
  return read_as<double>(payload_);
}

std::string_view MessageReader::bytes() const {
  check((tag_ & kWireTypeBits) == kLengthFirst, "it is damaged: field {} must hold text or a message.", field());
  return payload_;
}

uint64_t dtype_number(DType dtype) { return kDTypeNumbers[static_cast<size_t>(dtype)]; }

std::optional<DType> numbered_dtype(uint64_t number) {
  const auto* found = std::ranges::find(kDTypeNumbers, number);
  return found != kDTypeNumbers.end() ? std::optional(static_cast<DType>(found - kDTypeNumbers.begin())) : std::nullopt;
}

}  // namespace sampan::formats
