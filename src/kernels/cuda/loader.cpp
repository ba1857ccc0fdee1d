#include "kernels/cuda/loader.h"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <vector>

#include "sampan/core/error.h"
#include "sampan/core/gpu.h"

namespace sampan::cuda {
namespace {

namespace fs = std::filesystem;

std::vector<std::string>& package_folders() {
  static std::vector<std::string> folders;
  return folders;
}

std::vector<fs::path> search_folders() {
  std::vector<fs::path> folders;
  const char* const setting = std::getenv("LD_LIBRARY_PATH");
  std::istringstream listed(setting != nullptr ? setting : "");
  for (std::string folder; std::getline(listed, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  for (const std::string& packages : package_folders()) {
    std::error_code absent;
    for (const fs::directory_entry& wheel : fs::directory_iterator(fs::path(packages) / "nvidia", absent)) {
      folders.push_back(wheel.path() / "lib");
    }
  }
  return folders;
}

std::vector<std::string> candidates(std::span<const char* const> files) {
  std::vector<std::string> paths;
  for (const fs::path& folder : search_folders()) {
    for (const char* const file : files) {
      std::error_code absent;
      if (fs::exists(folder / file, absent)) paths.push_back(folder / file);
    }
  }
  paths.insert(paths.end(), files.begin(), files.end());
  return paths;
}

void open_beside(const fs::path& library, std::string_view prefix) {
  std::error_code absent;
  for (const fs::directory_entry& file : fs::directory_iterator(library.parent_path(), absent)) {
    if (file.path().filename().native().starts_with(prefix)) dlopen(file.path().c_str(), RTLD_NOW | RTLD_LOCAL);
  }
}

}  // namespace

std::string Library::problem() {
  if (handle_.load() != nullptr) return {};
  std::string first_reason;
  for (const std::string& path : candidates(files_)) {
    if (void* const handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      if (companions_ != nullptr) open_beside(path, companions_);
      handle_.store(handle);
      return {};
    }
    if (first_reason.empty()) first_reason = dlerror();
  }
  return format_text("{} cannot be loaded ({}). {}", title_, first_reason, remedy_);
}

void* Library::symbol(const char* name) {
  const std::string reason = problem();
  check(reason.empty(), ErrorKind::precondition, "{}", reason);
  void* const address = dlsym(handle_.load(), name);
  check(address != nullptr, ErrorKind::precondition, "{} is too old: it has no {}. {}", title_, name, remedy_);
  return address;
}

}  // namespace sampan::cuda

void sampan::gpu::set_package_folders(std::vector<std::string> folders) {
  cuda::package_folders() = std::move(folders);
}
