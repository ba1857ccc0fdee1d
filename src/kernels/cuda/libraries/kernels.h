#pragma once

// The kernels that go through cuBLASLt and cuDNN. Each function adds those of one file of this folder.

namespace sampan::cuda {

void add_product_kernels();
void add_convolution_kernels();
void add_pooling_kernels();
void add_fused_attention_kernels();
void add_composed_attention_kernels();

inline void add_library_kernels() {
  add_product_kernels();
  add_convolution_kernels();
  add_pooling_kernels();
  add_fused_attention_kernels();
  add_composed_attention_kernels();
}

}  // namespace sampan::cuda
