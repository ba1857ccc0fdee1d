#include "formats/weights_file.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string_view>

#include "kernels/cpu/copy.h"

namespace sampan::formats {
namespace {

// Paddle's number for each DType, in the order of our enumeration.
constexpr std::array<uint64_t, kDTypeCount> kPaddleDTypes = {0, 20, 21, 1, 2, 3, 4, 22, 5, 6, 23, 24};

// The description of a tensor is a protocol buffer message of two varint fields.
constexpr uint64_t kDTypeTag = 1 << 3;
constexpr uint64_t kSizeTag = 2 << 3;
constexpr uint32_t kMaxDescriptionBytes = 11 * (kMaxRank + 1);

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

std::optional<TensorMeta> parse_description(std::string_view bytes) {
  if (take_varint(bytes) != kDTypeTag) return std::nullopt;
  const auto* dtype = std::find(kPaddleDTypes.begin(), kPaddleDTypes.end(), take_varint(bytes));
  if (dtype == kPaddleDTypes.end()) return std::nullopt;
  TensorMeta meta{{}, static_cast<DType>(dtype - kPaddleDTypes.begin())};
  while (!bytes.empty()) {
    if (take_varint(bytes) != kSizeTag) return std::nullopt;
    const auto size = take_varint(bytes);
    if (!size || *size >= Dim::kLimit) return std::nullopt;
    meta.shape.push_back(static_cast<int64_t>(*size));
  }
  try {
    validate_meta(meta);
  } catch (const Error&) {
    return std::nullopt;
  }
  return meta;
}

Tensor read_weight(File& file, size_t number) {
  const auto damaged = [&] {
    const char* cause = number == 0 ? "not a weights file (.pdiparams)" : "damaged";
    return Error(ErrorKind::invalid_argument,
                 format_text("{} is {}: tensor {} has no valid header.", file.path(), cause, number));
  };
  const std::string zeros = file.read(std::min<uint64_t>(kRecordZeros, file.remaining()));
  if (zeros.find_first_not_of('\0') != std::string::npos) throw damaged();
  uint32_t length = 0;
  file.read(&length, sizeof length);
  const auto meta = length <= kMaxDescriptionBytes ? parse_description(file.read(length)) : std::nullopt;
  if (!meta) throw damaged();

  const auto bytes = static_cast<uint64_t>(validate_meta(*meta) * item_size(meta->dtype));
  check(bytes <= file.remaining(), "{} is cut off: tensor {}, {}, takes {} bytes, but {} are left.", file.path(),
        number, *meta, bytes, file.remaining());
  Tensor tensor = Tensor::empty(*meta);
  file.read(tensor.bytes(), bytes);
  const auto* first = tensor.data<uint8_t>();
  check(meta->dtype != DType::boolean || std::all_of(first, first + bytes, [](uint8_t byte) { return byte <= 1; }),
        "{} is damaged: tensor {} holds a bool that is neither 0 nor 1.", file.path(), number);
  return tensor;
}

}  // namespace

void write_weight(File& file, const Tensor& tensor) {
  std::string description;
  append_varint(description, kDTypeTag);
  append_varint(description, kPaddleDTypes[static_cast<size_t>(tensor.dtype())]);
  for (const int64_t size : tensor.sizes()) {
    append_varint(description, kSizeTag);
    append_varint(description, static_cast<uint64_t>(size));
  }
  const auto length = static_cast<uint32_t>(description.size());
  std::string header(kRecordZeros + sizeof length, '\0');
  std::memcpy(&header[kRecordZeros], &length, sizeof length);
  header += description;
  file.write(header.data(), header.size());

  const Tensor dense = cpu::contiguous_as(Context(), tensor, tensor.dtype());
  file.write(dense.bytes(), static_cast<size_t>(dense.nbytes()));
}

std::vector<Tensor> read_weights(File& file) {
  std::vector<Tensor> tensors;
  while (file.remaining() > 0) tensors.push_back(read_weight(file, tensors.size()));
  return tensors;
}

}  // namespace sampan::formats
