// Samples that take a varying number of random words: the standard library's algorithms, fed from Philox.

#include <algorithm>
#include <limits>
#include <random>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/random.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/philox.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kTileSamples = 1024;
// Beyond this, the rejection tests lose their accuracy in float64.
constexpr double kLargestCount = 1e12;

// Each tile of samples has 2^32 blocks of the key's stream to itself, so threads do not change the result.
class TileEngine {
 public:
  using result_type = uint32_t;  // NOLINT(readability-identifier-naming): the standard's name

  TileEngine(const Tensor& key, int64_t tile)
      : seed_(key.data<uint64_t>()[0]), offset_(key.data<uint64_t>()[1]), block_(static_cast<uint64_t>(tile) << 32) {}

  static constexpr uint32_t min() { return 0; }
  static constexpr uint32_t max() { return UINT32_MAX; }

  uint32_t operator()() {
    if (next_ == kPhiloxGroupWords) {
      SAMPAN_SELECT(philox_groups)(seed_, offset_, block_, 1, words_);
      block_ += kPhiloxGroupBlocks;
      next_ = 0;
    }
    return words_[next_++];
  }

 private:
  alignas(64) uint32_t words_[kPhiloxGroupWords] = {};
  uint64_t seed_;
  uint64_t offset_;
  uint64_t block_;
  int64_t next_ = kPhiloxGroupWords;
};

void fill(const Context& context, const Tensor& key, const Tensor& out,
          FunctionRef<double(TileEngine&, int64_t)> draw) {
  const int64_t count = out.numel();
  const Tensor samples = Tensor::empty(out.shape(), DType::float64);
  context.parallel_for(divide_up(count, kTileSamples), 1, [&](int64_t begin, int64_t end) {
    for (int64_t tile = begin; tile < end; ++tile) {
      TileEngine engine(key, tile);
      for (int64_t i = tile * kTileSamples; i < std::min(count, (tile + 1) * kTileSamples); ++i) {
        samples.data<double>()[i] = draw(engine, i);
      }
    }
  });
  copy(context, samples, out);
}

}  // namespace

void poisson(const Context& context, const Tensor& x, const Tensor& key, const Tensor& out) {
  const Tensor rates = contiguous_as(context, x, DType::float64);
  fill(context, key, out, [&](TileEngine& engine, int64_t i) {
    const double rate = rates.data<double>()[i];
    check(rate >= 0 && rate <= kLargestCount, "a rate must be in [0, {}], but one is {}.", kLargestCount, rate);
    return rate == 0 ? 0 : static_cast<double>(std::poisson_distribution<int64_t>(rate)(engine));
  });
}

void standard_gamma(const Context& context, const Tensor& x, const Tensor& key, const Tensor& out) {
  const Tensor orders = contiguous_as(context, x, DType::float64);
  // A sample that underflowed to zero would have no logarithm.
  double least = x.dtype() == DType::float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  if (x.dtype() == DType::float16) least = 0x1p-24;
  fill(context, key, out, [&](TileEngine& engine, int64_t i) {
    const double order = orders.data<double>()[i];
    check(order >= 0 && std::isfinite(order), "an order must be finite and not negative, but one is {}.", order);
    return std::max(order == 0 ? 0 : std::gamma_distribution<double>(order)(engine), least);
  });
}

void binomial(const Context& context, const Tensor& count, const Tensor& prob, const Tensor& key, const Tensor& out) {
  const Tensor counts = contiguous_as(context, count, DType::float64);
  const Tensor chances = contiguous_as(context, prob, DType::float64);
  fill(context, key, out, [&](TileEngine& engine, int64_t i) {
    const double trials = counts.data<double>()[i];
    const double chance = chances.data<double>()[i];
    check(trials >= 0 && trials <= kLargestCount, "a count must be in [0, {}], but one is {}.", kLargestCount, trials);
    check(chance >= 0 && chance <= 1, "a probability must be in [0, 1], but one is {}.", chance);
    return static_cast<double>(std::binomial_distribution<int64_t>(static_cast<int64_t>(trials), chance)(engine));
  });
}

}  // namespace sampan::cpu
