#pragma once

// Queues a kernel, which is compiled and loaded when a card first needs it.

#include <span>
#include <string>
#include <string_view>

#include "sampan/core/device.h"
#include "sampan/core/error.h"
#include "sampan/core/function_ref.h"

namespace sampan::cuda {

struct KernelText {
  std::string_view file;  // of the folder `device`
  std::string parameter;  // the type of the one parameter, which is named `call`
  std::string body;
};

// `key` stands for the text in this process, and gives the kernel the name that a profiler shows. `blocks` is how many
// would each have one piece of work; a kernel must loop, as it may get fewer.
void launch(Device device, const std::string& key, FunctionRef<KernelText()> text, int64_t blocks, const void* call);

// A function of one struct in a file of the folder `device`, such as "softmax<float>".
struct DeviceFunction {
  std::string_view file;
  std::string name;

  KernelText text() const { return {file, format_text("decltype(parameter_of({}))", name), name + "(call);"}; }
};

template <class Call>
void launch(Device device, const DeviceFunction& function, int64_t blocks, const Call& call) {
  launch(device, function.name, [&] { return function.text(); }, blocks, &call);
}

// For an operator that is about to launch several: compiles those that the card lacks side by side.
void prepare(Device device, std::span<const DeviceFunction> functions);

// How many threads keep the card busy.
int64_t busy_threads(Device device);

}  // namespace sampan::cuda
