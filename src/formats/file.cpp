#include "formats/file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "sampan/core/error.h"

namespace sampan::formats {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written in the machine's byte order");

// Small enough to be still in the cache when its checksum is taken.
constexpr size_t kChunkBytes = size_t{1} << 20;

// Entry [k][b] is the remainder of byte b followed by k zero bytes, so eight bytes are taken at a time.
constexpr auto kCrcTables = [] {
  std::array<std::array<uint32_t, 256>, 8> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1U) * 0xedb88320U);
      table[byte] = crc;
    }
  }
  return tables;
}();

[[noreturn]] void fail_on_errno(const char* action, const std::string& path, ErrorKind kind = ErrorKind::io) {
  const int code = errno;
  fail(kind, "cannot {} {}: {}.", action, path, std::generic_category().message(code));
}

template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

int open_folder_of(const std::string& path) {
  const std::string folder = path.substr(0, path.rfind('/') + 1) + ".";
  return ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

// Failure is let pass: some file systems cannot sync a folder.
void sync_folder_of(const std::string& path) {
  const int folder = open_folder_of(path);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

void Checksum::add(const void* data, size_t count) {
  const auto* next = static_cast<const unsigned char*>(data);
  uint32_t crc = ~crc32;
  bytes += count;
  for (; count >= 8; count -= 8, next += 8) {
    uint64_t word = 0;
    std::memcpy(&word, next, 8);
    word ^= crc;
    crc = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; ++i) crc ^= kCrcTables[7 - i][(word >> (8 * i)) & 0xffU];
  }
  for (; count > 0; --count) crc = (crc >> 8) ^ kCrcTables[0][(crc ^ *next++) & 0xffU];
  crc32 = ~crc;
}

File::File(std::string path, int descriptor, uint64_t size)
    : path_(std::move(path)), descriptor_(descriptor), size_(size) {}

File::~File() { close(descriptor_); }

File File::open(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    fail_on_errno("read", path, errno == ENOENT ? ErrorKind::not_found : ErrorKind::io);
  }
  check(S_ISREG(status.st_mode), "cannot read {}: it is not a regular file.", path);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_on_errno("read", path);
  return {path, descriptor, static_cast<uint64_t>(status.st_size)};
}

File File::create(const std::string& path, const std::string& original) {
  struct stat status{};
  const bool replaces = stat(original.c_str(), &status) == 0;
  check(!replaces || S_ISREG(status.st_mode), ErrorKind::io, "cannot write {}: it is not a regular file.", original);
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail_on_errno("write", original);
  if (replaces) fchmod(descriptor, status.st_mode & 0777U);
  return {original, descriptor, 0};
}

void File::read(void* data, size_t count) {
  for (auto* next = static_cast<char*>(data); count > 0;) {
    const ssize_t done = uninterrupted([&] { return ::read(descriptor_, next, std::min(count, kChunkBytes)); });
    if (done < 0) fail_on_errno("read", path_);
    check(done > 0, "{} is cut off after {} bytes.", path_, checksum_.bytes);
    if (takes_crc_) {
      checksum_.add(next, static_cast<size_t>(done));
    } else {
      checksum_.bytes += static_cast<uint64_t>(done);
    }
    next += done;
    count -= static_cast<size_t>(done);
  }
}

std::string File::read(size_t count) {
  std::string bytes(count, '\0');
  read(bytes.data(), count);
  return bytes;
}

void File::write(const void* data, size_t count) {
  for (const auto* next = static_cast<const char*>(data); count > 0;) {
    const ssize_t done = uninterrupted([&] { return ::write(descriptor_, next, std::min(count, kChunkBytes)); });
    if (done < 0) fail_on_errno("write", path_);
    checksum_.add(next, static_cast<size_t>(done));
    next += done;
    count -= static_cast<size_t>(done);
  }
}

void File::sync() {
  if (uninterrupted([&] { return fsync(descriptor_); }) != 0) fail_on_errno("write", path_);
}

FolderLock::FolderLock(const std::string& file_path, Mode mode) : descriptor_(open_folder_of(file_path)) {
  if (descriptor_ >= 0) uninterrupted([&] { return flock(descriptor_, mode == Mode::shared ? LOCK_SH : LOCK_EX); });
}

FolderLock::~FolderLock() {
  if (descriptor_ < 0) return;
  flock(descriptor_, LOCK_UN);  // closing would not release it while a forked child has the descriptor
  close(descriptor_);
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string followed(const std::string& path) {
  struct stat status{};
  char target[PATH_MAX];
  const bool is_link = lstat(path.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
  return is_link && realpath(path.c_str(), target) != nullptr ? target : path;
}

void rename_file(const std::string& from, const std::string& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) fail_on_errno("write", to);
  sync_folder_of(to);
}

void remove_if_present(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
  if (unlink(path.c_str()) != 0) fail_on_errno("remove", path);
  sync_folder_of(path);
}

}  // namespace sampan::formats
