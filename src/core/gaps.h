#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>
#include <utility>

namespace sampan {

// The free stretches of a space of addresses or offsets, with neighbours merged. Only `add` allocates.
template <class Position>
class Gaps {
 public:
  struct Gap {
    Position start;
    size_t size;
  };

  explicit Gaps(std::pmr::memory_resource* memory = std::pmr::new_delete_resource())
      : by_start_(memory), by_size_(memory) {}

  size_t total_size() const { return total_size_; }

  // These three give a gap of size zero if there is none.
  Gap smallest() const { return by_size_.empty() ? Gap{} : Gap{by_size_.begin()->second, by_size_.begin()->first}; }
  Gap largest() const { return by_size_.empty() ? Gap{} : Gap{by_size_.rbegin()->second, by_size_.rbegin()->first}; }
  Gap ending_at(Position end) const {
    auto gap = by_start_.lower_bound(end);
    if (gap == by_start_.begin()) return {end, 0};
    --gap;
    return gap->first + gap->second == end ? Gap{gap->first, gap->second} : Gap{end, 0};
  }

  // From the start of the smallest gap that has room.
  std::optional<Position> take(size_t size) noexcept {
    const auto best = by_size_.lower_bound({size, Position{}});
    if (best == by_size_.end()) return std::nullopt;
    const auto [room, start] = *best;
    replace({start, room}, {start + size, room - size});
    return start;
  }

  // Takes the last `size` of one of the gaps.
  void cut(Gap gap, size_t size) noexcept { replace(gap, {gap.start, gap.size - size}); }

  // Changes nothing if it throws.
  void add(Position start, size_t size) {
    const Gap before = ending_at(start);
    const auto next = by_start_.find(start + size);
    const Gap after{start + size, next != by_start_.end() ? next->second : 0};
    const Gap merged{before.start, before.size + size + after.size};
    if (before.size > 0) {
      cut(after, after.size);
      replace(before, merged);
    } else if (after.size > 0) {
      replace(after, merged);
    } else {
      insert(merged);
    }
  }

 private:
  void insert(Gap gap) {
    const auto entry = by_start_.emplace(gap.start, gap.size).first;
    try {
      by_size_.emplace(gap.size, gap.start);
    } catch (...) {
      by_start_.erase(entry);
      throw;
    }
    total_size_ += gap.size;
  }

  // The new gap takes over the old one's entries.
  void replace(Gap old, Gap gap) noexcept {
    if (old.size == 0) return;
    auto start_entry = by_start_.extract(old.start);
    auto size_entry = by_size_.extract({old.size, old.start});
    total_size_ = total_size_ - old.size + gap.size;
    if (gap.size == 0) return;
    start_entry.key() = gap.start;
    start_entry.mapped() = gap.size;
    size_entry.value() = {gap.size, gap.start};
    by_start_.insert(std::move(start_entry));
    by_size_.insert(std::move(size_entry));
  }

  std::pmr::map<Position, size_t> by_start_;
  std::pmr::set<std::pair<size_t, Position>> by_size_;
  size_t total_size_ = 0;
};

}  // namespace sampan
