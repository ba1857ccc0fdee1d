#pragma once

#include "sampan/core/function_ref.h"

namespace sampan {

// The threads that a kernel may use, the caller's included. It starts as SAMPAN_NUM_THREADS, else OMP_NUM_THREADS,
// else the cores that affinity and the container's quota allow, and never exceeds those cores.
int thread_count();
void set_thread_count(int count);

// Calls task(0) ... task(count - 1), and returns when all have ended; an exception reaches the caller.
// Task i runs on worker i where it can, so that it finds its data in the same cache each time. Tasks may also run one
// after another on the caller (in a nested call, or while another thread has the pool), so none may wait for another.
void run_tasks(int count, FunctionRef<void(int)> task);

}  // namespace sampan
