#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "sampan/core/allocator.h"

namespace sampan::cpu {

// Uninitialised, aligned memory for a scope inside a task. Unless it is large, it comes from a stack that the thread
// keeps: tasks that start together do not queue at the allocator, and each finds its memory in its own core's cache.
class WorkspaceBytes {
 public:
  WorkspaceBytes(int64_t count, size_t item_size);
  WorkspaceBytes(const WorkspaceBytes&) = delete;
  WorkspaceBytes& operator=(const WorkspaceBytes&) = delete;
  ~WorkspaceBytes();

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  size_t taken_ = 0;
  std::optional<Scratch<std::byte>> large_;
};

template <class T>
class Workspace {
 public:
  explicit Workspace(int64_t count) : bytes_(count, sizeof(T)) {}

  T* data() const { return reinterpret_cast<T*>(bytes_.data()); }

 private:
  WorkspaceBytes bytes_;
};

}  // namespace sampan::cpu
