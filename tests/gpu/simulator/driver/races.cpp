#include "driver/races.h"

#include <algorithm>
#include <span>

namespace simulator {

Races::Byte& Races::history_of(const std::byte* address) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  if (number / kPageBytes != last_number_) {
    last_number_ = number / kPageBytes;
    std::unique_ptr<Byte[]>& page = pages_[last_number_];
    if (page == nullptr) page = std::make_unique<Byte[]>(kPageBytes);
    last_page_ = page.get();
  }
  return last_page_[number % kPageBytes];
}

const char* Races::before_read(unsigned thread, Memory memory, const void* address, size_t bytes) {
  for (const std::byte& byte : std::span(static_cast<const std::byte*>(address), bytes)) {
    Byte& history = history_of(&byte);
    if (is_unordered(history.write, thread, memory)) return "a race: a read of what another thread writes";
    if (is_of_other_block(history.write)) return "a read of shared memory that the block has not written";
    if (!is_unordered(history.read, thread, memory)) {
      history.read = {stretch_, thread};
    } else {
      history.read.thread = kSeveral;
    }
  }
  return nullptr;
}

const char* Races::before_write(unsigned thread, Memory memory, const void* address, size_t bytes) {
  for (const std::byte& byte : std::span(static_cast<const std::byte*>(address), bytes)) {
    Byte& history = history_of(&byte);
    if (is_unordered(history.read, thread, memory)) return "a race: a write of what another thread reads";
    if (!is_unordered(history.write, thread, memory)) {
      history.write = {stretch_, thread};
    } else {
      history.write.thread = kSeveral;
      overwritten_.push_back({&byte, byte});
    }
  }
  return nullptr;
}

const char* Races::after_turn() {
  const bool are_same = std::ranges::all_of(overwritten_, [](Overwritten old) { return *old.address == old.value; });
  overwritten_.clear();
  return are_same ? nullptr : "a race: two threads write different values";
}

}  // namespace simulator
