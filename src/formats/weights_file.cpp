#include "formats/weights_file.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <string_view>

#include "formats/protobuf.h"
#include "kernels/transfer.h"

namespace sampan::formats {
namespace {

// The description of a tensor is a protocol buffer message of two varint fields.
constexpr uint64_t kDTypeTag = 1 << 3;
constexpr uint64_t kSizeTag = 2 << 3;
constexpr uint32_t kMaxDescriptionBytes = 11 * (kMaxRank + 1);

std::optional<TensorMeta> parse_description(std::string_view bytes) {
  if (take_varint(bytes) != kDTypeTag) return std::nullopt;
  const std::optional<DType> dtype = numbered_dtype(take_varint(bytes).value_or(UINT64_MAX));
  if (!dtype) return std::nullopt;
  TensorMeta meta{{}, *dtype};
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
  append_varint(description, dtype_number(tensor.dtype()));
  for (const int64_t size : tensor.sizes()) {
    append_varint(description, kSizeTag);
    append_varint(description, static_cast<uint64_t>(size));
  }
  const auto length = static_cast<uint32_t>(description.size());
  std::string header(kRecordZeros + sizeof length, '\0');
  std::memcpy(&header[kRecordZeros], &length, sizeof length);
  header += description;
  file.write(header.data(), header.size());

  const Tensor dense = contiguous_on(tensor, tensor.dtype(), {});
  file.write(dense.bytes(), static_cast<size_t>(dense.nbytes()));
}

std::vector<Tensor> read_weights(File& file) {
  std::vector<Tensor> tensors;
  while (file.remaining() > 0) tensors.push_back(read_weight(file, tensors.size()));
  return tensors;
}

}  // namespace sampan::formats
