#pragma once

// What a library keeps between calls: a handle and plans, for each thread and card.

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "kernels/cuda/memory.h"

namespace sampan::cuda {

// The calling thread's `State` for a card. A thread that ends leaves its own to the next. None is ever destroyed,
// since graphs may hold its kernels, and the driver may be gone by the time the process exits.
template <class State>
State& thread_state(const Card& card) {
  struct Spare {
    std::mutex mutex;
    std::vector<State*> states[kMaxCards];
  };
  static Spare& spare = *new Spare;
  struct Held {
    ~Held() {
      if (!is_usable_in_this_process()) return;
      const std::lock_guard lock(spare.mutex);
      for (int i = 0; i < kMaxCards; ++i) {
        if (states[i] != nullptr) spare.states[i].push_back(states[i]);
      }
    }
    State* states[kMaxCards] = {};
  };
  thread_local Held held;
  State*& state = held.states[card.index];
  if (state == nullptr) {
    const std::lock_guard lock(spare.mutex);
    if (std::vector<State*>& left = spare.states[card.index]; !left.empty()) {
      state = left.back();
      left.pop_back();
    }
  }
  if (state == nullptr) {
    refuse_capture();  // making a handle may wait for the card
    make_room(card);
    state = new State;
  }
  return *state;
}

// All that a plan depends on.
using PlanKey = std::vector<int64_t>;

template <class Plan>
class PlanCache {
 public:
  bool contains(const PlanKey& key) const { return entries_.contains(key); }

  // Null where `make` gave null, which is remembered too.
  Plan* find(const Card& card, const PlanKey& key, FunctionRef<std::unique_ptr<Plan>()> make) {
    auto found = entries_.find(key);
    if (found == entries_.end()) {
      if (entries_.size() >= limit_ && !is_capturing()) forget(card);
      make_room(card);
      found = entries_.emplace(key, Entry{make()}).first;
    }
    if (is_capturing()) found->second.is_in_graph = true;
    return found->second.plan.get();
  }

 private:
  static constexpr size_t kMostPlans = 4096;

  struct Entry {
    std::unique_ptr<Plan> plan;
    bool is_in_graph = false;
  };
  struct Hash {
    size_t operator()(const PlanKey& key) const {
      return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int64_t)});
    }
  };

  // A plan may own the code of its kernels, so it must outlive queued work, and any graph that recorded it.
  void forget(const Card& card) {
    gpu::synchronize(card.index);
    std::erase_if(entries_, [](const auto& item) { return !item.second.is_in_graph; });
    limit_ = entries_.size() + kMostPlans;
  }

  std::unordered_map<PlanKey, Entry, Hash> entries_;
  size_t limit_ = kMostPlans;
};

}  // namespace sampan::cuda
