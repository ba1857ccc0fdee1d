#include "kernels/cpu/declared/random.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/philox.h"
#include "kernels/cpu/random_settings.h"
#include "sampan/core/element_types.h"
#include "sampan/core/random.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kTileWords = 1024;
constexpr int64_t kGrainTiles = 16;

// The words for `count` samples from number `first` on, rounded up to whole groups.
struct Tile {
  const uint32_t* words;
  int64_t groups;
  int64_t first;
  int64_t count;

  uint64_t wide(int64_t i) const { return words[2 * i] | uint64_t{words[2 * i + 1]} << 32; }
  uint64_t below(uint64_t range, int64_t i) const {
    return formulas::integer_below(range, wide(2 * i), wide(2 * i + 1));
  }
};

// A sample's words depend only on the key and its number, so not on how threads share the tiles.
void for_each_tile(const Context& context, const Tensor& key, int64_t samples, int64_t words_each,
                   FunctionRef<void(const Tile&)> body) {
  const uint64_t seed = key.data<uint64_t>()[0];
  const uint64_t offset = key.data<uint64_t>()[1];
  const int64_t per_tile = kTileWords / words_each;
  const auto generate = SAMPAN_SELECT(philox_groups);
  context.parallel_for(divide_up(samples, per_tile), kGrainTiles, [&](int64_t begin, int64_t end) {
    alignas(64) uint32_t words[kTileWords];
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t count = std::min(per_tile, samples - tile * per_tile);
      const int64_t groups = divide_up(count * words_each, kPhiloxGroupWords);
      generate(seed, offset, tile * (kTileWords / 4), groups, words);
      body({words, groups, tile * per_tile, count});
    }
  });
}

// Fills a floating tensor with the float32 samples that `draw` makes of each tile.
void fill_from_floats(const Context& context, const Tensor& key, const Tensor& out,
                      FunctionRef<void(const Tile&, float*)> draw) {
  const ConvertRow convert = row_converter(DType::float32, out.dtype());
  const int64_t item = item_size(out.dtype());
  for_each_tile(context, key, out.numel(), 1, [&](const Tile& tile) {
    if (out.dtype() == DType::float32 && tile.count == kTileWords) return draw(tile, out.data<float>() + tile.first);
    alignas(64) float samples[kTileWords];
    draw(tile, samples);
    convert(reinterpret_cast<const std::byte*>(samples), sizeof(float), out.bytes() + tile.first * item, item,
            tile.count);
  });
}

template <class T, class Bits>
double largest_below(double bound) {
  const T nearest = convert<T>(bound);
  const double value = convert<double>(nearest);
  if (value < bound) return value;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  const Bits bits = std::bit_cast<Bits>(nearest);
  return convert<double>(std::bit_cast<T>(static_cast<Bits>(value > 0 ? bits - 1 : (bits | kSign) + 1)));
}

// Rounding could carry a uniform sample up to the bound that it must stay below.
double largest_sample(double low, double high, DType dtype) {
  if (!(low < high)) return std::numeric_limits<double>::infinity();
  switch (dtype) {
    case DType::float16: return largest_below<Float16, uint16_t>(high);
    case DType::bfloat16: return largest_below<BFloat16, uint16_t>(high);
    case DType::float32: return largest_below<float, uint32_t>(high);
    default: return largest_below<double, uint64_t>(high);
  }
}

void fill_normal(const Context& context, const Tensor& key, double mean, double stddev, const Tensor& out) {
  if (out.dtype() != DType::float64) {
    return fill_from_floats(context, key, out, [&](const Tile& tile, float* samples) {
      SAMPAN_SELECT(normal_floats)(tile.words, tile.groups, static_cast<float>(mean), static_cast<float>(stddev),
                                   samples);
    });
  }
  for_each_tile(context, key, out.numel(), 2, [&](const Tile& tile) {
    double* samples = out.data<double>() + tile.first;
    for (int64_t i = 0; i < tile.count; i += 2) {
      const auto pair = formulas::normal_double_pair(tile.wide(i), tile.wide(i + 1), mean, stddev);
      samples[i] = pair.first;
      if (i + 1 < tile.count) samples[i + 1] = pair.second;
    }
  });
}

template <class T>
void draw_bernoulli(const Tile& tile, const T* chances, T* out) {
  for (int64_t i = 0; i < tile.count; ++i) {
    const T chance = chances[tile.first + i];
    check(formulas::is_probability(chance), ErrorKind::out_of_range, "a probability must be in [0, 1], but one is {}.",
          chance);
    out[tile.first + i] = static_cast<T>(formulas::bernoulli_sample(tile.wide(i), chance));
  }
}

}  // namespace

UniformRange uniform_range(double low, double high, DType dtype) {
  check(std::abs(high - low) <=
            (dtype == DType::float64 ? std::numeric_limits<double>::max() : std::numeric_limits<float>::max()),
        "the distance from min {} to max {} must be finite in {}.", low, high, dtype);
  return {low, high - low, largest_sample(low, high, dtype)};
}

uint64_t integer_range(int64_t first, int64_t end, DType dtype) {
  check(first < end, "low must be less than high, but they are {} and {}.", first, end);
  check(dtype == DType::int64 || (first >= INT32_MIN && end - 1 <= INT32_MAX), ErrorKind::out_of_range,
        "the range [{}, {}) does not fit in int32.", first, end);
  return static_cast<uint64_t>(end) - static_cast<uint64_t>(first);
}

DropoutRule dropout_rule(double chance, bool upscale) {
  check(formulas::is_probability(chance), "p must be in [0, 1], but is {}.", chance);
  return {static_cast<uint64_t>(chance * 0x1p32), upscale ? 1 / (1 - chance) : 1};
}

void random_key(const Context& context, const Tensor& out) {
  const RandomKey key = take_random_key();
  out.data<uint64_t>()[0] = key.seed;
  out.data<uint64_t>()[1] = key.offset;
}

void uniform(const Context& context, const Tensor& key, const Shape& shape, const Tensor& low, const Tensor& high,
             DType dtype, const Tensor& out) {
  const UniformRange range = uniform_range(low.as_double(), high.as_double(), dtype);
  if (dtype != DType::float64) {
    return fill_from_floats(context, key, out, [&](const Tile& tile, float* samples) {
      SAMPAN_SELECT(uniform_floats)(tile.words, tile.groups, static_cast<float>(range.start),
                                    static_cast<float>(range.span), static_cast<float>(range.top), samples);
    });
  }
  for_each_tile(context, key, out.numel(), 2, [&](const Tile& tile) {
    double* samples = out.data<double>() + tile.first;
    for (int64_t i = 0; i < tile.count; ++i) {
      samples[i] =
          formulas::uniform_sample(formulas::double_fraction(tile.wide(i)), range.start, range.span, range.top);
    }
  });
}

void gaussian(const Context& context, const Tensor& key, const Shape& shape, const Tensor& mean, const Tensor& stddev,
              DType dtype, const Tensor& out) {
  if (!is_complex(dtype)) return fill_normal(context, key, mean.as_double(), stddev.as_double(), out);
  const Tensor parts =
      Tensor::from_storage({{2 * out.numel()}, real_dtype(dtype)}, out.storage(), {{1}, 2 * out.layout().offset});
  fill_normal(context, key, 0, stddev.as_double() / std::numbers::sqrt2, parts);
  const Tensor centre = contiguous_as(context, mean, dtype);
  const auto shift = [&]<class T>(const T* by) {
    std::for_each_n(out.data<T>(), out.numel(), [&](T& sample) { sample += *by; });
  };
  dtype == DType::complex64 ? shift(centre.data<Complex64>()) : shift(centre.data<Complex128>());
}

void randint(const Context& context, const Tensor& key, const Shape& shape, const Tensor& low, const Tensor& high,
             DType dtype, const Tensor& out) {
  const int64_t first = low.as_int();
  const uint64_t range = integer_range(first, high.as_int(), dtype);
  for_each_tile(context, key, out.numel(), 4, [&](const Tile& tile) {
    const auto draw = [&]<class T>(T* samples) {
      for (int64_t i = 0; i < tile.count; ++i) samples[tile.first + i] = static_cast<T>(first + tile.below(range, i));
    };
    dtype == DType::int64 ? draw(out.data<int64_t>()) : draw(out.data<int32_t>());
  });
}

// Fisher and Yates's shuffle, building as it goes. Each step needs the ones before, so it has one thread.
void randperm(const Context& context, const Tensor& key, Dim n, const Tensor& out) {
  auto* order = out.data<int64_t>();
  for_each_tile({context.device, 1}, key, out.numel(), 4, [&](const Tile& tile) {
    for (int64_t i = 0; i < tile.count; ++i) {
      const int64_t last = tile.first + i;
      order[last] = last;
      std::swap(order[last], order[tile.below(last + 1, i)]);
    }
  });
}

void bernoulli(const Context& context, const Tensor& x, const Tensor& key, const Tensor& out) {
  for_each_tile(context, key, out.numel(), 2, [&](const Tile& tile) {
    if (x.dtype() == DType::float32) return draw_bernoulli(tile, x.data<float>(), out.data<float>());
    draw_bernoulli(tile, x.data<double>(), out.data<double>());
  });
}

void dropout(const Context& context, const Tensor& x, const Tensor& key, const Tensor& p, bool upscale,
             const Tensor& out) {
  const DropoutRule rule = dropout_rule(p.as_double(), upscale);
  if (rule.threshold > UINT32_MAX) return copy(context, Tensor::number(0), out);
  const auto threshold = static_cast<uint32_t>(rule.threshold);
  const double scale = rule.scale;
  for_each_tile(context, key, out.numel(), 1, [&](const Tile& tile) {
    if (x.dtype() == DType::float32) {
      return SAMPAN_SELECT(dropout_floats)(tile.words, tile.count, threshold, static_cast<float>(scale),
                                           x.data<float>() + tile.first, out.data<float>() + tile.first);
    }
    const double* source = x.data<double>() + tile.first;
    double* target = out.data<double>() + tile.first;
    for (int64_t i = 0; i < tile.count; ++i)
      target[i] = formulas::after_dropout(source[i], tile.words[i], threshold, scale);
  });
}

}  // namespace sampan::cpu
