#pragma once

#include "elements.cuh"

namespace sampan::cuda::device {

struct PassOnCall {
  const Fault* from;
  Fault* to;
};

#ifdef __CUDACC_RTC__

inline void pass_on_fault(const PassOnCall& call) {
  if (threadIdx.x != 0 || call.from->rule == 0) return;
  const Fault& fault = *call.from;
  report({call.to, fault.rule}, fault.real, fault.integers[0], fault.integers[1], fault.integers[2]);
}

#endif

}  // namespace sampan::cuda::device
