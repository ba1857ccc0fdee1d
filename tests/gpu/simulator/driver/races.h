#pragma once

// Finds two threads of a launch that touch one byte with no barrier between them, where one of them changes it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace simulator {

enum class Memory : uint8_t { global, shared };

class Races {
 public:
  void begin_block() { block_ = ++stretch_; }
  void pass_barrier() { ++stretch_; }

  // Each of these three gives the race that it has found, or null.
  const char* before_read(unsigned thread, Memory memory, const void* address, size_t bytes);
  const char* before_write(unsigned thread, Memory memory, const void* address, size_t bytes);
  // For when a thread has stopped, since several may write the same value.
  const char* after_turn();

 private:
  static constexpr size_t kPageBytes = 1024;
  static constexpr unsigned kSeveral = 1024;

  // A stretch is what a block does between two barriers. They count from 1.
  struct Visit {
    uint32_t stretch;
    unsigned thread;
  };
  struct Byte {
    Visit read;
    Visit write;
  };
  struct Overwritten {
    const std::byte* address;
    std::byte value;
  };

  Byte& history_of(const std::byte* address);
  bool is_of_other_block(Visit visit) const { return visit.stretch != 0 && visit.stretch < block_; }
  bool is_unordered(Visit visit, unsigned thread, Memory memory) const {
    return visit.stretch == stretch_ ? visit.thread != thread : memory == Memory::global && is_of_other_block(visit);
  }

  uint32_t stretch_ = 0;
  uint32_t block_ = 0;  // its first stretch
  std::unordered_map<uintptr_t, std::unique_ptr<Byte[]>> pages_;
  uintptr_t last_number_ = 0;
  Byte* last_page_ = nullptr;
  std::vector<Overwritten> overwritten_;
};

}  // namespace simulator
