#pragma once

// All that the core asks of the operating system.

#include <cstddef>
#include <cstdint>

namespace sampan::system {

// The cores that this process may use, given its affinity and its container's quota.
int available_cores();

size_t page_size();
// Null when there is not that much memory.
void* map_pages(size_t bytes);
// Any whole pages, whichever calls mapped them.
void unmap_pages(void* start, size_t bytes);

// The number by which Python, too, knows this thread.
uint64_t thread_id();

// Any of the three may be null.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

// Whether the C library can do `on_successful_exit`, which otherwise does nothing.
bool tells_exit_status();
// Has `function` called if this process, and not a fork of it, exits with the status 0.
void on_successful_exit(int (*function)());

}  // namespace sampan::system
