#pragma once

// How cuBLAS and cuDNN may compute. Paddle's flags set these.

#include <atomic>
#include <cstdint>

namespace sampan::cuda {

struct LibrarySettings {
  // TF32 rounds the factors of a float32 product to ten bits.
  std::atomic<bool> products_use_tf32{false};
  std::atomic<bool> convolutions_use_tf32{true};
  std::atomic<bool> deterministic{false};
  std::atomic<int64_t> convolution_workspace_bytes{int64_t{512} << 20};
};
inline constinit LibrarySettings library_settings;

}  // namespace sampan::cuda
