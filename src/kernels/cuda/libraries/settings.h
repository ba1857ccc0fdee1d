#pragma once

// `gpu::Settings`, in a form that any thread may read.

#include <atomic>
#include <cstdint>

namespace sampan::cuda {

struct LibrarySettings {
  std::atomic<bool> products_use_tf32{false};
  std::atomic<bool> convolutions_use_tf32{true};
  std::atomic<bool> deterministic{false};
  std::atomic<bool> tunes_each_shape{false};
  std::atomic<int64_t> convolution_workspace_bytes{int64_t{512} << 20};
};
inline constinit LibrarySettings library_settings;

}  // namespace sampan::cuda
