#pragma once

// How a kernel refuses its data, such as an index that is out of range. It leaves that element out and writes a note,
// which becomes an exception: at once, or for a replayed graph when the host next waits for the card.

#include <string>

#include "kernels/cuda/device/arguments.cuh"
#include "sampan/core/device.h"
#include "sampan/core/error.h"

namespace sampan::cuda {

// In `message`, {0} to {2} stand for the integers that the kernel reports, and {real} for the real number.
device::Alarm make_alarm(Device device, std::string_view operator_name, ErrorKind kind, std::string_view message);

// Waits for the kernels that were queued and raises what they reported, unless a graph is being captured.
void await_alarms(Device device);

}  // namespace sampan::cuda
