#pragma once

// Paddle's .pdiparams: tensors one after another, without names.

#include <vector>

#include "formats/file.h"
#include "sampan/core/tensor.h"

namespace sampan::formats {

// Every record starts with this many zero bytes: two versions and a count of levels.
inline constexpr size_t kRecordZeros = 16;

void write_weight(File& file, const Tensor& tensor);
std::vector<Tensor> read_weights(File& file);

}  // namespace sampan::formats
