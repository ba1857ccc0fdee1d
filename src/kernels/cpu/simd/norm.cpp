#include "kernels/formulas/norm.h"
#include "kernels/cpu/norm_loops.h"
#include "kernels/cpu/simd/vector_loop.h"

namespace sampan::cpu::SAMPAN_ISA {
namespace {

template <class V>
void add_widened(double* totals, V v, int64_t count) {
  for (int64_t lane = 0; lane < count; ++lane) totals[lane] += v[lane];
}

template <class T>
[[gnu::flatten]] void channel_sums(ChannelRange range, const T* x, const T* y, const T* center, double* sums,
                                   double* products) {
  const int64_t channels = range.channels;
  const int64_t inner = range.inner;
  const auto add = [=](int64_t i, auto part, Vec<T> middle, Vec<T>& sum, Vec<T>& product) {
    const Vec<T> centered = part.fill_rest(part.read(x + i) - middle, 0);
    const Vec<T> factor = y != nullptr ? part.read(y + i) : centered;
    sum += factor;
    product += factor * centered;
  };
  if (inner == 1) {
    constexpr int64_t block = 64;
    for (int64_t first = range.begin; first < range.end; first += block) {
      for_each_vector<T>(0, channels, [&](int64_t c, auto part) {
        const Vec<T> middle = part.read(center + c);
        Vec<T> sum{};
        Vec<T> product{};
        for (int64_t row = first; row < smaller(first + block, range.end); ++row) {
          add(row * channels + c, part, middle, sum, product);
        }
        add_widened(sums + c, sum, part.count);
        add_widened(products + c, product, part.count);
      });
    }
    return;
  }
  for (int64_t row = range.begin, c = row % channels; row < range.end; ++row, c = c + 1 == channels ? 0 : c + 1) {
    const Vec<T> middle = splat(center[c]);
    const int64_t end = (row + 1) * inner;
    for (int64_t first = row * inner; first < end; first += kSumBlock) {
      Vec<T> sum{};
      Vec<T> product{};
      for_each_vector<T>(first, smaller(first + kSumBlock, end),
                         [&](int64_t i, auto part) { add(i, part, middle, sum, product); });
      sums[c] += add_lanes<T>(sum);
      products[c] += add_lanes<T>(product);
    }
  }
}

template <class T>
[[gnu::flatten]] void map_channels(ChannelRange range, const T* x, const T* y, ChannelMap<T> map, T* out) {
  const int64_t channels = range.channels;
  const int64_t inner = range.inner;
  if (inner == 1) {
    for (int64_t row = range.begin; row < range.end; ++row) {
      for_each_vector<T>(0, channels, [=](int64_t c, auto part) {
        const int64_t i = row * channels + c;
        Vec<T> v = formulas::mapped_channel(part.read(x + i), part.read(map.center + c), part.read(map.scale + c),
                                            part.read(map.shift + c));
        if (y != nullptr) v += part.read(y + i) * part.read(map.y_scale + c);
        part.write(out + i, v);
      });
    }
    return;
  }
  for (int64_t row = range.begin, c = row % channels; row < range.end; ++row, c = c + 1 == channels ? 0 : c + 1) {
    const T center = map.center[c];
    const T scale = map.scale[c];
    const T shift = map.shift[c];
    const T y_scale = y != nullptr ? map.y_scale[c] : 0;
    for_each_vector<T>(row * inner, (row + 1) * inner, [=](int64_t i, auto part) {
      Vec<T> v = formulas::mapped_channel(part.read(x + i), center, scale, shift);
      if (y != nullptr) v += part.read(y + i) * y_scale;
      part.write(out + i, v);
    });
  }
}

// Summing distances from the first element keeps the digits that a large common offset would take.
template <class T>
T row_mean(const T* x, int64_t size) {
  const T first = x[0];
  const double sum =
      sum_vectors<T>(size, [=](int64_t i, auto part) { return part.fill_rest(part.read(x + i) - first, 0); });
  return static_cast<T>(first + sum / static_cast<double>(size));
}

template <class T>
[[gnu::flatten]] void layer_norm(int64_t rows, int64_t size, const T* x, const T* weight, const T* bias, double epsilon,
                                 T* out) {
  const double share = 1 / static_cast<double>(size);
  for (int64_t row = 0; row < rows; ++row, x += size, out += size) {
    const T mean = row_mean(x, size);
    const double squares = sum_vectors<T>(size, [=](int64_t i, auto part) {
      const Vec<T> centered = part.fill_rest(part.read(x + i) - mean, 0);
      return centered * centered;
    });
    const auto scale = static_cast<T>(formulas::inverse_deviation(squares * share, epsilon));
    for_each_vector<T>(0, size, [=](int64_t i, auto part) {
      Vec<T> v = formulas::normalized(part.read(x + i), mean, scale);
      if (weight != nullptr) v *= part.read(weight + i);
      if (bias != nullptr) v += part.read(bias + i);
      part.write(out + i, v);
    });
  }
}

// Works the statistics out again, which costs less than storing them would complicate: the row is in the cache.
template <class T>
[[gnu::flatten]] void layer_norm_grad(int64_t rows, int64_t size, const T* x, const T* out_grad, const T* weight,
                                      double epsilon, T* x_grad, T* weight_grad, T* bias_grad) {
  const double share = 1 / static_cast<double>(size);
  for (int64_t row = 0; row < rows; ++row, x += size, out_grad += size, x_grad += size) {
    const T mean = row_mean(x, size);
    const auto weighted = [=](int64_t i, auto part) {
      return weight != nullptr ? part.read(out_grad + i) * part.read(weight + i) : part.read(out_grad + i);
    };
    double squares = 0;
    double grads = 0;
    double products = 0;
    for (int64_t first = 0; first < size; first += kSumBlock) {
      Vec<T> square{};
      Vec<T> grad{};
      Vec<T> product{};
      for_each_vector<T>(first, smaller(first + kSumBlock, size), [&](int64_t i, auto part) {
        const Vec<T> centered = part.fill_rest(part.read(x + i) - mean, 0);
        square += centered * centered;
        grad += weighted(i, part);
        product += weighted(i, part) * centered;
      });
      squares += add_lanes<T>(square);
      grads += add_lanes<T>(grad);
      products += add_lanes<T>(product);
    }
    const auto scale = static_cast<T>(formulas::inverse_deviation(squares * share, epsilon));
    const formulas::RowGradient<T> gradient(scale, grads, products, share);
    for_each_vector<T>(0, size, [=](int64_t i, auto part) {
      const Vec<T> normalized = formulas::normalized(part.read(x + i), mean, scale);
      const Vec<T> grad = part.read(out_grad + i);
      part.write(x_grad + i, gradient.x_grad(normalized, weighted(i, part)));
      part.write(weight_grad + i, part.read(weight_grad + i) + grad * normalized);
      part.write(bias_grad + i, part.read(bias_grad + i) + grad);
    });
  }
}

template <class T>
constexpr NormLoops<T> kTable{channel_sums<T>, map_channels<T>, layer_norm<T>, layer_norm_grad<T>};

}  // namespace

SAMPAN_DEFINE_LOOPS(NormLoops, kTable);

}  // namespace sampan::cpu::SAMPAN_ISA
