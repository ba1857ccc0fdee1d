#pragma once

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace sampan::cpu {

// Small whole numbers, whose sums are exact in any order. They end at a page that faults when it is read or written,
// and follow bytes that are checked at the end.
template <class T>
class GuardedBuffer {
 public:
  GuardedBuffer(int64_t count, uint32_t seed) : count_(count) {
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t usable = (count * sizeof(T) + kMargin + page - 1) / page * page;
    bytes_ = usable + page;
    start_ = static_cast<char*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start_ + usable, page, PROT_NONE);
    std::memset(start_, -1, usable);  // NaN
    data = reinterpret_cast<T*>(start_ + usable) - count;
    for (int64_t i = 0; i < count; ++i) {
      seed = seed * 1664525U + 1013904223U;
      data[i] = static_cast<T>(static_cast<int>(seed >> 16) % 7 - 3);
    }
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() {
    int changed = 0;
    for (size_t i = 1; i <= kMargin; ++i) changed += *(reinterpret_cast<unsigned char*>(data) - i) != 0xff;
    EXPECT_EQ(changed, 0) << "bytes before a buffer were written";
    munmap(start_, bytes_);
  }

  // The index of the first element that differs, or -1.
  int64_t mismatch(const T* expected) const {
    for (int64_t i = 0; i < count_; ++i) {
      if (data[i] != expected[i]) return i;
    }
    return -1;
  }

  T* data;

 private:
  static constexpr size_t kMargin = 256;

  int64_t count_;
  size_t bytes_;
  char* start_;
};

}  // namespace sampan::cpu
