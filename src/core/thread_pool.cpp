#include "sampan/core/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/system.h"
#include "sampan/core/error.h"

namespace sampan {
namespace {

// Longer than the Python between two operators of a training step, and short enough not to be seen as load.
constexpr std::chrono::microseconds kSpinTime{500};

// Spins until `ready()` or for kSpinTime, and says which.
template <class Ready>
bool spin_until(const Ready& ready) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 256; ++i) {
      if (ready()) return true;
#if defined(__x86_64__)
      __builtin_ia32_pause();
#elif defined(__aarch64__)
      asm volatile("yield");
#endif
    }
    std::this_thread::yield();  // the thread being waited for may need this very core
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

class alignas(128) Worker {
 public:
  Worker() {
    std::thread([this] { serve(); }).detach();
  }

  void post(const FunctionRef<void(int)>& task, int index) {
    task_ = &task;
    index_ = index;
    publish(State::posted);
  }

  // Runs the task here if the worker has not begun it, so that a sleeping or descheduled worker delays nobody.
  std::exception_ptr finish() {
    if (claim()) {
      execute();
      state_.store(State::idle, std::memory_order_relaxed);
    } else {
      await(State::idle);
    }
    return std::exchange(error_, nullptr);
  }

 private:
  enum class State : uint8_t { idle, posted, running };

  [[noreturn]] void serve() {
    for (;;) {
      await(State::posted);
      if (claim()) {
        execute();
        publish(State::idle);
      }
    }
  }

  bool claim() {
    State expected = State::posted;
    return state_.compare_exchange_strong(expected, State::running);
  }

  void execute() {
    try {
      (*task_)(index_);
    } catch (...) {
      error_ = std::current_exception();
    }
  }

  void publish(State state) {
    state_.store(state);
    if (sleepers_.load() > 0) {
      const std::lock_guard lock(mutex_);
      changed_.notify_all();
    }
  }

  void await(State state) {
    const auto reached = [&] { return state_.load() == state; };
    while (!spin_until(reached)) {
      std::unique_lock lock(mutex_);
      ++sleepers_;
      // Any wake-up starts the spin again: a worker whose task was taken back should be awake for the next one.
      if (!reached()) changed_.wait(lock);
      --sleepers_;
    }
  }

  std::atomic<State> state_{State::idle};
  std::atomic<int> sleepers_{0};
  const FunctionRef<void(int)>* task_ = nullptr;
  int index_ = 0;
  std::exception_ptr error_;
  std::mutex mutex_;
  std::condition_variable changed_;
};

struct Pool {
  std::atomic<bool> busy{false};
  std::vector<std::unique_ptr<Worker>> workers;

  // Returns how many of the workers asked for exist, which is fewer if the system refuses a thread or its memory.
  int start_workers(int count) {
    try {
      while (std::ssize(workers) < count) workers.push_back(std::make_unique<Worker>());
    } catch (const std::exception&) {
      return static_cast<int>(workers.size());
    }
    return count;
  }
};

// Never destroyed, as its threads never end. A forked child has none of them, so it abandons the pool for a new one.
Pool& pool() {
  static Pool* current = [] {
    system::on_fork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

int initial_thread_count() {
  const int cores = system::available_cores();
  for (const char* name : {"SAMPAN_NUM_THREADS", "OMP_NUM_THREADS"}) {
    const char* text = std::getenv(name);
    const long count = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    if (count > 0) return static_cast<int>(std::min<long>(count, cores));
  }
  return cores;
}

std::atomic<int> chosen_thread_count{0};

}  // namespace

int thread_count() {
  int count = chosen_thread_count.load(std::memory_order_relaxed);
  if (count == 0) [[unlikely]] {
    count = initial_thread_count();
    chosen_thread_count.store(count, std::memory_order_relaxed);
  }
  return count;
}

void set_thread_count(int count) {
  check(count > 0, "the number of threads must be positive, but is {}.", count);
  chosen_thread_count.store(std::min(count, system::available_cores()), std::memory_order_relaxed);
}

void run_tasks(int count, FunctionRef<void(int)> task) {
  Pool& shared = pool();
  if (count <= 1 || shared.busy.exchange(true, std::memory_order_acquire)) {
    for (int i = 0; i < count; ++i) task(i);
    return;
  }
  const int helpers = shared.start_workers(std::min(count, thread_count()) - 1);
  const auto share = [&](int first) {
    for (int i = first; i < count; i += helpers + 1) task(i);
  };
  const FunctionRef<void(int)> posted = share;
  for (int i = 0; i < helpers; ++i) shared.workers[i]->post(posted, i + 1);
  std::exception_ptr error;
  try {
    share(0);
  } catch (...) {
    error = std::current_exception();
  }
  for (int i = 0; i < helpers; ++i) {
    const std::exception_ptr failure = shared.workers[i]->finish();
    if (!error) error = failure;
  }
  shared.busy.store(false, std::memory_order_release);
  if (error) std::rethrow_exception(error);
}

}  // namespace sampan
