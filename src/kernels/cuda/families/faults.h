#pragma once

// How a kernel refuses its data, such as an index that is out of range. It leaves that element out and writes a note,
// which becomes an exception: at once, or for a replayed graph when the host next waits for the card. Each thread
// gets the notes of its own work, so that one request to a server does not fail for another's data.

#include <string>

#include "kernels/cuda/device/arguments.cuh"
#include "sampan/core/device.h"
#include "sampan/core/error.h"
#include "sampan/core/tensor.h"

namespace sampan::cuda {

// In `message`, {0} to {2} stand for the integers that the kernel reports, and {real} for the real number.
device::Alarm make_alarm(Device device, std::string_view operator_name, ErrorKind kind, std::string_view message);

// Waits for the kernels that were queued and raises what they reported, unless a graph is being captured.
void await_alarms(Device device);

// A graph may be replayed by any thread, so its kernels report to memory of its own. This takes that from the capture
// that has just ended; it is undefined if no kernel checks anything.
Tensor take_captured_fault();
// After a replay, hands what was reported there to this thread.
void pass_on_fault(const Tensor& captured);

}  // namespace sampan::cuda
