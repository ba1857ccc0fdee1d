#pragma once

#include <string>
#include <string_view>

namespace sampan::cuda {

// Generated: the text of a file of the folders `device` and `formulas`, by the name under which it is included.
std::string_view device_file(std::string_view name);

// `source` with each #include of such a file replaced by its text, once.
std::string with_includes(std::string_view source);

// What cuModuleLoadData takes, for a compute capability such as 90. It comes from the disk if it was compiled before.
std::string compile(const std::string& source, int capability);

}  // namespace sampan::cuda
