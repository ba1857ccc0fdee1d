#pragma once

// The kernels that Sampan compiles itself. Each function adds those of one file of this folder.

namespace sampan::cuda {

void add_copy_kernels();
void add_creation_kernels();
void add_elementwise_kernels();
void add_index_kernels();
void add_norm_kernels();
void add_optimizer_kernels();
void add_random_kernels();
void add_recurrent_kernels();
void add_reduction_kernels();
void add_resize_kernels();
void add_scan_kernels();
void add_shape_kernels();
void add_softmax_kernels();
void add_sort_kernels();
void add_validation_kernels();

inline void add_generated_kernels() {
  add_copy_kernels();
  add_creation_kernels();
  add_elementwise_kernels();
  add_index_kernels();
  add_norm_kernels();
  add_optimizer_kernels();
  add_random_kernels();
  add_recurrent_kernels();
  add_reduction_kernels();
  add_resize_kernels();
  add_scan_kernels();
  add_shape_kernels();
  add_softmax_kernels();
  add_sort_kernels();
  add_validation_kernels();
}

}  // namespace sampan::cuda
