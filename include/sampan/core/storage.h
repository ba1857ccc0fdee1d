#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "sampan/core/device.h"

namespace sampan {

// The memory behind a tensor and its views.
class Storage {
 public:
  Storage(size_t bytes, Device device);
  // Memory that belongs to someone else, kept alive by `owner` if there is one.
  Storage(void* data, size_t bytes, Device device, std::shared_ptr<void> owner);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  std::byte* data() const { return data_; }
  size_t bytes() const { return bytes_; }
  Device device() const { return device_; }

  // Points borrowed storage at other memory, which is how a plan reuses its tensors from run to run.
  void rebind(void* data) { data_ = static_cast<std::byte*>(data); }

  // Counts the writes that invalidate a tensor saved for a gradient.
  uint64_t version() const { return version_; }
  // Counts every write, an optimizer's and `set_value` too. Key anything cached from the contents on this.
  uint64_t write_count() const { return write_count_; }
  void note_write(bool visible_to_autograd) {
    ++write_count_;
    version_ += visible_to_autograd ? 1 : 0;
  }

  // Others can write foreign memory unseen, so nothing may be cached from it.
  bool is_foreign() const { return foreign_; }
  void mark_foreign() { foreign_ = true; }

 private:
  static constexpr size_t kInlineBytes = 64;

  std::byte* data_;
  size_t bytes_;
  uint64_t version_ = 0;
  uint64_t write_count_ = 0;
  std::shared_ptr<void> owner_;
  Device device_;
  bool allocated_ = false;
  bool foreign_ = false;
  alignas(16) std::byte inline_[kInlineBytes];  // spares scalars and tiny tensors the allocator
};

}  // namespace sampan
