#pragma once

#include "kernel_interface.h"

namespace simulator {

// Runs the blocks of a kernel one after another on the current card. Throws if a thread touches memory that it may not,
// races with another, or waits for one that never comes.
void run_blocks(const KernelEntry& kernel, unsigned blocks, unsigned threads, const void* parameter);

}  // namespace simulator
