// Prints the machine's float32 multiply-adds a second, and the bytes a second that it reads from memory.
// usage: machine THREADS

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr int kLanes = 16;
#elif defined(__AVX__)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Vec = float __attribute__((vector_size(4 * kLanes)));

constexpr int kChains = kLanes == 8 ? 12 : 14;  // more than the latency times the units, and fewer than the registers
constexpr long kSteps = 10'000'000;
constexpr size_t kBytes = size_t{1} << 30;  // far more than any cache

// The shortest of several runs of `work(thread)` on all threads at once.
template <class Work>
double best_seconds(int threads, const Work& work) {
  double best = 1e9;
  for (int run = 0; run < 10; ++run) {
    const auto start = std::chrono::steady_clock::now();
    {
      std::vector<std::jthread> running;
      for (int thread = 0; thread < threads; ++thread) running.emplace_back(work, thread);
    }
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void keep(Vec value) { [[maybe_unused]] volatile const Vec kept = value; }

void multiply_and_add(int thread) {
  const Vec factor = Vec{} + 1.0F / static_cast<float>(thread + 2);
  Vec chains[kChains];
  for (int i = 0; i < kChains; ++i) chains[i] = factor * static_cast<float>(i);
  for (long step = 0; step < kSteps; ++step) {
#pragma GCC unroll 16
    for (Vec& chain : chains) chain = chain * factor + factor;
  }
  for (const Vec chain : chains) keep(chain);
}

}  // namespace

int main(int, char** arguments) {
  const int threads = std::atoi(arguments[1]);
  const double multiply_adds = 1.0 * threads * kSteps * kChains * kLanes / best_seconds(threads, multiply_and_add);

  const std::vector<Vec> memory(kBytes / sizeof(Vec), Vec{} + 1);
  constexpr size_t kStreams = 4;  // one alone leaves the prefetchers idle
  const size_t length = memory.size() / threads / kStreams;
  const auto read = [&](int thread) {
    const Vec* const start = memory.data() + thread * kStreams * length;
    Vec sums[kStreams] = {};
    for (size_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
      for (size_t stream = 0; stream < kStreams; ++stream) sums[stream] += start[stream * length + i];
    }
    for (const Vec sum : sums) keep(sum);
  };
  std::printf("%g %g\n", multiply_adds, kBytes / best_seconds(threads, read));
}
