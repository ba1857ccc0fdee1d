#pragma once

#include "kernels/cuda/card.h"

namespace sampan::cuda {

inline CUstream handle_of(const gpu::Stream& stream) {
  return reinterpret_cast<CUstream>(stream.handle());  // NOLINT(performance-no-int-to-ptr): Python passes numbers
}

// False while all work has gone on the default streams.
bool has_several_streams();

// Later work on `waiting` comes after all that is queued on `first`. They may be of different cards.
void order_streams(const gpu::Stream& first, const gpu::Stream& waiting);

// The stream that this thread is capturing, which `Card::stream` then gives; else null.
CUstream& capturing_stream();

}  // namespace sampan::cuda
