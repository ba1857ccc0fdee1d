#include "kernels/cuda/compiler/launch.h"

#include <algorithm>
#include <cctype>
#include <future>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "kernels/cuda/card.h"
#include "kernels/cuda/compiler/compile.h"
#include "kernels/cuda/device/arguments.cuh"
#include "kernels/cuda/memory.h"

namespace sampan::cuda {
namespace {

// Enough that the last, partly filled round of blocks does not show.
constexpr int64_t kBlocksPerMultiprocessor = 256;
constexpr size_t kLongestName = 100;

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

// Needs no context, so any thread may call it.
std::string image_of(const Card& card, const std::string& key, const KernelText& text) {
  std::string source = format_text("#include \"{}\"\n", text.file);
  source += "// The kernel.\nnamespace sampan::cuda::device {\n";
  source += format_text("extern \"C\" __global__ void __launch_bounds__(kThreads) {}(const __grid_constant__ {} call)",
                        kernel_name(key), text.parameter);
  source += " {\n" + text.body + "\n}\n}\n";
  return compile(with_includes(source), card.properties.major * 10 + card.properties.minor);
}

// Those that a card has loaded. Two threads may both compile one, which is better than all waiting for it.
class Functions {
 public:
  static Functions& of(const Card& card) {
    static auto* const all = new Functions[kMaxCards];  // a daemon thread may still compute while the process exits
    return all[card.index];
  }

  CUfunction find(const std::string& key) {
    const std::lock_guard lock(mutex_);
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? found->second : nullptr;
  }

  CUfunction load(const Card& card, const std::string& key, const std::string& image) {
    make_room(card);
    CUmodule module = nullptr;  // stays loaded, since a graph may hold its function
    check_driver(cuModuleLoadData(&module, image.data()), "load a kernel");
    CUfunction function = nullptr;
    check_driver(cuModuleGetFunction(&function, module, kernel_name(key).c_str()), "find a kernel in its module");
    const std::lock_guard lock(mutex_);
    return by_key_.try_emplace(key, function).first->second;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, CUfunction> by_key_;
};

}  // namespace

void launch(Device device, const std::string& key, FunctionRef<KernelText()> text, int64_t blocks, const void* call) {
  if (blocks == 0) return;
  const Card& card = use_card(device);
  const auto grid = static_cast<unsigned>(std::min(blocks, card.properties.multiprocessors * kBlocksPerMultiprocessor));
  Functions& loaded = Functions::of(card);
  CUfunction function = loaded.find(key);
  if (function == nullptr) function = loaded.load(card, key, image_of(card, key, text()));
  void* parameters[] = {const_cast<void*>(call)};
  check_driver(cuLaunchKernel(function, grid, 1, 1, device::kThreads, 1, 1, 0, card.stream(), parameters, nullptr),
               "launch a kernel");
}

void prepare(Device device, std::span<const DeviceFunction> functions) {
  const Card& card = use_card(device);
  Functions& loaded = Functions::of(card);
  std::vector<std::pair<const std::string*, std::future<std::string>>> images;
  for (const DeviceFunction& function : functions) {
    if (loaded.find(function.name) != nullptr) continue;
    images.emplace_back(&function.name, std::async([&] { return image_of(card, function.name, function.text()); }));
  }
  for (auto& [name, image] : images) loaded.load(card, *name, image.get());
}

int64_t busy_threads(Device device) { return int64_t{gpu::properties(device.index).multiprocessors} * 1024; }

}  // namespace sampan::cuda
