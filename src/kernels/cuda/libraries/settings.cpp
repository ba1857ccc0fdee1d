#include "kernels/cuda/libraries/settings.h"

#include "sampan/core/gpu.h"

void sampan::gpu::apply(const Settings& settings) {
  const auto set = [](auto& setting, auto value) {
    if (setting.exchange(value) != value) forget_all();  // recorded graphs have the old one built in
  };
  set(cuda::library_settings.products_use_tf32, settings.products_use_tf32);
  set(cuda::library_settings.convolutions_use_tf32, settings.convolutions_use_tf32);
  set(cuda::library_settings.deterministic, settings.deterministic);
  set(cuda::library_settings.tunes_each_shape, settings.tunes_each_shape);
  set(cuda::library_settings.convolution_workspace_bytes, settings.convolution_workspace_bytes);
}
