#include "kernels/cuda/compiler/disk_cache.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "sampan/core/error.h"

namespace sampan::cuda {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kLargestEntry = uintmax_t{64} << 20;
constexpr uintmax_t kLargestTotal = uintmax_t{512} << 20;
constexpr uintmax_t kAddedBetweenTrims = uintmax_t{16} << 20;
constexpr std::string_view kExtension = ".kernel";
constexpr std::string_view kDraftExtension = ".kernel.XXXXXX";

uint64_t checksum(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3U;
  return hash;
}

fs::path cache_folder() {
  if (const char* const chosen = std::getenv("SAMPAN_KERNEL_CACHE")) return chosen;
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "sampan/kernels"}, {"HOME", ".cache/sampan/kernels"}}) {
    const char* const base = std::getenv(variable);
    if (base != nullptr && *base == '/') return fs::path(base) / below;
  }
  return {};
}

fs::path entry_path(const fs::path& folder, std::string_view key) {
  return folder / format_text("{}{}", checksum(key), kExtension);
}

std::string entry(std::string_view key, std::string_view image) {
  return format_text("sampan-kernel 1 {} {}\n", key.size(), checksum(image)).append(key).append(image);
}

// An entry, or the draft of one, which a process that was killed may have left. The folder may hold other files.
bool is_ours(std::string_view name) {
  const size_t digits = name.find_first_not_of("0123456789");
  if (digits == 0 || digits == std::string_view::npos) return false;
  name.remove_prefix(digits);
  return name == kExtension || (name.size() == kDraftExtension.size() && name.starts_with(".kernel."));
}

void trim(const fs::path& folder) {
  struct File {
    fs::file_time_type used;
    uintmax_t size;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code failure;
  for (fs::directory_iterator file(folder, failure); file != fs::directory_iterator(); file.increment(failure)) {
    if (!is_ours(file->path().filename().native())) continue;
    const uintmax_t size = file->file_size(failure);
    if (!failure) files.push_back({file->last_write_time(failure), size, file->path()});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  uintmax_t total = 0;
  for (const File& file : files) {
    total += file.size;
    if (total > kLargestTotal) fs::remove(file.path, failure);
  }
}

}  // namespace

std::optional<std::string> find_image(std::string_view key) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return std::nullopt;
  const fs::path path = entry_path(folder, key);
  std::error_code absent;
  const uintmax_t size = fs::file_size(path, absent);
  if (absent || size > kLargestEntry) return std::nullopt;
  std::string stored(size, '\0');
  std::ifstream(path, std::ios::binary).read(stored.data(), static_cast<std::streamsize>(size));
  const size_t line_end = stored.find('\n');
  if (line_end == std::string::npos || stored.size() - line_end - 1 <= key.size()) return std::nullopt;
  std::string image = stored.substr(line_end + 1 + key.size());
  // The driver trusts an image, and a damaged one could crash it.
  if (stored != entry(key, image)) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), absent);
  return image;
}

void keep_image(std::string_view key, std::string_view image) {
  const fs::path folder = cache_folder();
  if (folder.empty()) return;
  std::error_code failure;
  if (fs::create_directories(folder, failure)) fs::permissions(folder, fs::perms::owner_all, failure);
  const fs::path path = entry_path(folder, key);
  std::string draft = fs::path(path).replace_extension(kDraftExtension);
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  const std::string bytes = entry(key, image);
  const bool is_whole = write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes);
  const bool is_closed = close(descriptor) == 0;
  if (is_whole && is_closed) fs::rename(draft, path, failure);
  fs::remove(draft, failure);
  static std::atomic<uintmax_t> added = kAddedBetweenTrims;
  added += bytes.size();
  if (added > kAddedBetweenTrims) {
    added = 0;
    trim(folder);
  }
}

}  // namespace sampan::cuda
