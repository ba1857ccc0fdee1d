#pragma once

#include "kernels/cpu/adam_together.h"

namespace sampan::ops {

// Does what `adam_` or `amsgrad_` on each would, in one kernel. Returns false, with nothing written, where that kernel
// does not serve or one of the calls would raise.
bool try_adam_together(std::span<const cpu::AdamTensors> all, const cpu::AdamSettings& settings);

}  // namespace sampan::ops
