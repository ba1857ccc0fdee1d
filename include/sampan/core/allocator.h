#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "sampan/core/device.h"

namespace sampan {

class Allocator {
 public:
  static constexpr size_t kAlignment = 64;

  struct Statistics {
    size_t live_bytes = 0;
    size_t peak_live_bytes = 0;
    size_t cached_bytes = 0;
    uint64_t allocations = 0;
  };

  virtual ~Allocator() = default;
  // Never returns null: raises `out_of_memory`.
  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* block, size_t bytes) noexcept = 0;
  // Returns cached blocks to the system.
  virtual void trim() = 0;
  virtual Statistics statistics() const = 0;
};

// Raises for a device that this build or machine lacks.
Allocator& allocator_for(Device device);

// Uninitialised, aligned host memory for the length of a scope.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count)
      : bytes_(static_cast<size_t>(count) > SIZE_MAX / sizeof(T) ? SIZE_MAX : static_cast<size_t>(count) * sizeof(T)),
        data_(static_cast<T*>(allocator_for({}).allocate(bytes_))) {}
  Scratch(Scratch&& other) noexcept : bytes_(other.bytes_), data_(std::exchange(other.data_, nullptr)) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() {
    if (data_ != nullptr) allocator_for({}).deallocate(data_, bytes_);
  }

  T* data() const { return data_; }
  T& operator[](int64_t i) const { return data_[i]; }

 private:
  size_t bytes_;
  T* data_;
};

}  // namespace sampan
