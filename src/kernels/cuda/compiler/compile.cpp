#include "kernels/cuda/compiler/compile.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/cuda/api/nvrtc.h"
#include "kernels/cuda/compiler/disk_cache.h"
#include "sampan/core/error.h"

namespace sampan::cuda {
namespace {

void check_nvrtc(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) fail(ErrorKind::precondition, "NVRTC failed with {}.", nvrtcGetErrorString(result));
}

void append_expanded(std::string_view source, std::vector<std::string_view>& included, std::string& text) {
  constexpr std::string_view kInclude = "#include \"";
  while (!source.empty()) {
    const std::string_view line = source.substr(0, source.find('\n'));
    source.remove_prefix(std::min(line.size() + 1, source.size()));
    if (line.starts_with(kInclude)) {
      const std::string_view name = line.substr(kInclude.size(), line.size() - kInclude.size() - 1);
      if (std::find(included.begin(), included.end(), name) != included.end()) continue;
      included.push_back(name);
      append_expanded(device_file(name), included, text);
    } else if (line != "#pragma once") {
      text.append(line).append("\n");
    }
  }
}

// A card that is newer than NVRTC gets PTX for an older one, which its driver compiles.
std::string architecture_for(int capability) {
  int count = 0;
  check_nvrtc(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> supported(count);
  check_nvrtc(nvrtcGetSupportedArchs(supported.data()));
  int best = 0;
  for (const int candidate : supported) best = candidate <= capability ? std::max(best, candidate) : best;
  check(best != 0, ErrorKind::precondition, "this card's compute capability is {}, but NVRTC compiles only for {}.",
        capability, supported);
  return format_text("{}_{}", best == capability ? "sm" : "compute", best);
}

std::string fetch(nvrtcProgram program, const auto& get_size, const auto& get) {
  size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()));
  return bytes;
}

}  // namespace

std::string with_includes(std::string_view source) {
  std::vector<std::string_view> included;
  std::string text;
  append_expanded(source, included, text);
  return text;
}

std::string compile(const std::string& source, int capability) {
  const std::string architecture = architecture_for(capability);
  const std::string target = "--gpu-architecture=" + architecture;
  // Without contraction, fusing operators changes no bit.
  const char* const options[] = {target.c_str(), "--std=c++17", "--minimal", "--device-as-default-execution-space",
                                 "--fmad=false"};
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor));
  std::string key = format_text("// NVRTC {}.{}", major, minor);
  for (const char* const option : options) key.append(" ").append(option);
  key.append("\n").append(source);
  if (std::optional<std::string> image = find_image(key)) return std::move(*image);

  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const auto destroy = [](nvrtcProgram* finished) { nvrtcDestroyProgram(finished); };
  const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner(&program);
  if (const nvrtcResult result = nvrtcCompileProgram(program, std::size(options), options); result != NVRTC_SUCCESS) {
    const std::string log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
    fail(ErrorKind::precondition, "NVRTC cannot compile a kernel for {} ({}):\n{}", architecture,
         nvrtcGetErrorString(result), std::string_view(log).substr(0, log.find('\0')));
  }
  std::string image = architecture.starts_with("sm") ? fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN)
                                                     : fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
  keep_image(key, image);
  return image;
}

}  // namespace sampan::cuda
