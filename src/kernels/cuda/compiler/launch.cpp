#include "kernels/cuda/compiler/launch.h"

#include <algorithm>
#include <cctype>
#include <mutex>
#include <unordered_map>

#include "kernels/cuda/card.h"
#include "kernels/cuda/compiler/compile.h"
#include "kernels/cuda/device/arguments.cuh"
#include "kernels/cuda/memory.h"

namespace sampan::cuda {
namespace {

// Enough that the last, partly filled round of blocks does not show.
constexpr int64_t kBlocksPerMultiprocessor = 256;
constexpr size_t kLongestName = 100;

struct Functions {
  std::mutex mutex;
  std::unordered_map<std::string, CUfunction> by_key;
};

std::string kernel_name(std::string_view key) {
  std::string name = "sampan_";
  for (const char letter : key.substr(0, kLongestName)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (name.back() != '_') {
      name += '_';
    }
  }
  return name.back() == '_' ? name.substr(0, name.size() - 1) : name;
}

CUfunction load(const Card& card, const std::string& name, const KernelText& text) {
  std::string source = format_text("#include \"{}\"\n", text.file);
  source += "// The kernel.\nnamespace sampan::cuda::device {\n";
  source += format_text("extern \"C\" __global__ void __launch_bounds__(kThreads) {}(const __grid_constant__ {} call)",
                        name, text.parameter);
  source += " {\n" + text.body + "\n}\n}\n";
  const std::string image = compile(with_includes(source), card.properties.major * 10 + card.properties.minor);
  make_room(card);
  CUmodule module = nullptr;  // stays loaded, since a graph may hold its function
  check_driver(cuModuleLoadData(&module, image.data()), "load a kernel");
  CUfunction function = nullptr;
  check_driver(cuModuleGetFunction(&function, module, name.c_str()), "find a kernel in its module");
  return function;
}

CUfunction find_function(const Card& card, const std::string& key, FunctionRef<KernelText()> text) {
  static auto* const all = new Functions[kMaxCards];  // a daemon thread may still compute while the process exits
  Functions& functions = all[card.index];
  {
    const std::lock_guard lock(functions.mutex);
    if (const auto found = functions.by_key.find(key); found != functions.by_key.end()) return found->second;
  }
  // Two threads may both compile a kernel, which is better than all waiting for one.
  CUfunction function = load(card, kernel_name(key), text());
  const std::lock_guard lock(functions.mutex);
  return functions.by_key.try_emplace(key, function).first->second;
}

}  // namespace

void launch(Device device, const std::string& key, FunctionRef<KernelText()> text, int64_t blocks, const void* call) {
  if (blocks == 0) return;
  const Card& card = use_card(device);
  const auto grid = static_cast<unsigned>(std::min(blocks, card.properties.multiprocessors * kBlocksPerMultiprocessor));
  void* parameters[] = {const_cast<void*>(call)};
  check_driver(cuLaunchKernel(find_function(card, key, text), grid, 1, 1, device::kThreads, 1, 1, 0, card.stream(),
                              parameters, nullptr),
               "launch a kernel");
}

int64_t busy_threads(Device device) { return int64_t{gpu::properties(device.index).multiprocessors} * 1024; }

}  // namespace sampan::cuda
