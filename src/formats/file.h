#pragma once

#include <cstdint>
#include <string>

namespace sampan::formats {

// Identifies the contents of a file.
struct Checksum {
  uint64_t bytes = 0;
  uint32_t crc32 = 0;  // as zlib computes it

  void add(const void* data, size_t count);
  bool operator==(const Checksum&) const = default;
};

// A regular file, read or written from its start. Errors name it.
class File {
 public:
  static File open(const std::string& path);
  // A new file that is meant to take the place of `original`, whose permissions it gets.
  static File create(const std::string& path, const std::string& original);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::string& path() const { return path_; }
  uint64_t remaining() const { return size_ - checksum_.bytes; }
  // Of what was read or written so far.
  const Checksum& checksum() const { return checksum_; }

  // From now on only the bytes are counted, which makes reading faster.
  void skip_crc() { takes_crc_ = false; }

  void read(void* data, size_t count);
  std::string read(size_t count);
  void write(const void* data, size_t count);
  // Returns once what was written is on the disk.
  void sync();

 private:
  File(std::string path, int descriptor, uint64_t size);

  std::string path_;
  int descriptor_;
  uint64_t size_;
  Checksum checksum_;
  bool takes_crc_ = true;
};

// Holds an advisory lock on the folder of a file, where the file system has such locks.
class FolderLock {
 public:
  enum class Mode : uint8_t { shared, exclusive };

  FolderLock(const std::string& file_path, Mode mode);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

bool exists(const std::string& path);
// Where a symbolic link leads; any other path unchanged.
std::string followed(const std::string& path);
// These two reach the disk before they return, so that a loss of power keeps their order.
void rename_file(const std::string& from, const std::string& to);
void remove_if_present(const std::string& path);

}  // namespace sampan::formats
