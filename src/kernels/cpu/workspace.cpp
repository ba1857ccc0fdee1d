#include "kernels/cpu/workspace.h"

#include <memory>

#include "sampan/core/dim.h"

namespace sampan::cpu {
namespace {

constexpr size_t kStackBytes = 1 << 20;

struct Stack {
  alignas(Allocator::kAlignment) std::byte bytes[kStackBytes];
  size_t used = 0;
};

Stack& this_threads_stack() {
  thread_local const std::unique_ptr<Stack> stack(new Stack);  // untouched pages cost nothing
  return *stack;
}

}  // namespace

WorkspaceBytes::WorkspaceBytes(int64_t count, size_t item_size) {
  const auto size = static_cast<size_t>((Dim(count) * static_cast<int64_t>(item_size)).value());
  Stack& stack = this_threads_stack();
  if (size > kStackBytes - stack.used) {
    data_ = large_.emplace(static_cast<int64_t>(size)).data();
    return;
  }
  data_ = stack.bytes + stack.used;
  taken_ = (size + Allocator::kAlignment - 1) / Allocator::kAlignment * Allocator::kAlignment;
  stack.used += taken_;
}

WorkspaceBytes::~WorkspaceBytes() { this_threads_stack().used -= taken_; }

}  // namespace sampan::cpu
