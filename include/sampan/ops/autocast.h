#pragma once

// Automatic mixed precision: which floating operands are cast before an operator runs or is traced.

#include <atomic>
#include <unordered_map>

#include "sampan/ops/operator.h"

namespace sampan::ops {

// Only float32 and the halves are ever cast. Views and in-place twins keep their operands.
struct Autocast {
  enum class Rule : uint8_t {
    half,     // to `dtype`
    full,     // to float32
    promote,  // to float32, if some operands are that already
    keep,
  };

  DType dtype = DType::float16;
  Rule fallback = Rule::promote;
  std::unordered_map<const Operator*, Rule> rules;

  // This thread's policy, or null. Until one has been set, this costs no look-up of a thread's own storage.
  static const Autocast* active() { return ever_set.load(std::memory_order_relaxed) ? of_this_thread() : nullptr; }
  // The policy must outlive its use. Returns the one that was active.
  static const Autocast* activate(const Autocast* policy);

  void cast_operands(const Operator& op, Arguments arguments) const;

 private:
  static const Autocast* of_this_thread();
  static inline std::atomic<bool> ever_set{false};
};

// For code whose dtypes are settled already: gradient rules, and the operators of a graph.
class NoAutocast {
 public:
  NoAutocast() : outer_(Autocast::active()) {
    if (outer_ != nullptr) Autocast::activate(nullptr);
  }
  NoAutocast(const NoAutocast&) = delete;
  NoAutocast& operator=(const NoAutocast&) = delete;
  ~NoAutocast() {
    if (outer_ != nullptr) Autocast::activate(outer_);
  }

 private:
  const Autocast* outer_;
};

}  // namespace sampan::ops
