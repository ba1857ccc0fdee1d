#pragma once

// Queues a kernel, which is compiled and loaded when a card first needs it.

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

// For a function of a file, such as "softmax<float>", that takes `call`.
template <class Call>
void launch(Device device, std::string_view file, const std::string& function, int64_t blocks, const Call& call) {
  launch(
      device, function,
      [&] { return KernelText{file, format_text("decltype(parameter_of({}))", function), function + "(call);"}; },
      blocks, &call);
}

// How many threads keep the card busy.
int64_t busy_threads(Device device);

}  // namespace sampan::cuda
