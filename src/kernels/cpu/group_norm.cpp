#include <algorithm>

#include "kernels/cpu/copy.h"
#include "kernels/cpu/declared/norm.h"
#include "kernels/cpu/elements.h"
#include "kernels/cpu/norm_loops.h"
#include "kernels/cpu/partition.h"
#include "kernels/cpu/workspace.h"
#include "kernels/formulas/norm.h"

namespace sampan::cpu {
namespace {

constexpr int64_t kGrain = 16384;

// Cuts x into the smallest consecutive blocks that hold whole groups: one group, or with channels last one sample.
// Each block is finished before the next, so that the later passes find it in the cache.
struct Blocks {
  int64_t all_channels;
  int64_t members;   // of a group
  int64_t channels;  // of a block
  int64_t pixels;
  int64_t count;
  ChannelRange range;

  Blocks(const Tensor& x, int64_t groups, bool channels_last)
      : all_channels(x.size(channels_last ? -1 : 1)),
        members(all_channels / groups),
        channels(channels_last ? all_channels : members),
        pixels(x.numel() / x.size(0) / all_channels),
        count(x.numel() / size()),
        range(channels_last || pixels == 1 ? ChannelRange{channels, 1, 0, pixels}
                                           : ChannelRange{channels, pixels, 0, channels}) {}

  int64_t size() const { return channels * pixels; }
  ChannelRange part(int index, int parts) const {
    return {range.channels, range.inner, range.end * index / parts, range.end * (index + 1) / parts};
  }
  // Counted through all samples.
  int64_t group(int64_t block, int64_t channel) const { return (block * channels + channel) / members; }
  double group_average(const double* totals) const {
    double total = 0;
    for (int64_t c = 0; c < members; ++c) total += totals[c];
    return total / static_cast<double>(members * pixels);
  }
};

// What one task knows of each channel of a block.
template <class T>
struct PerChannel {
  Workspace<double> totals;
  Workspace<T> factors;
  double *sums, *products;
  T *center, *scale, *shift, *y_scale;

  explicit PerChannel(int64_t count)
      : totals(2 * count),
        factors(4 * count),
        sums(totals.data()),
        products(sums + count),
        center(factors.data()),
        scale(center + count),
        shift(scale + count),
        y_scale(shift + count) {}

  void add_up(const NormLoops<T>& loops, const Blocks& blocks, const T* x, const T* y) const {
    std::fill_n(sums, 2 * blocks.channels, 0.0);
    loops.channel_sums(blocks.range, x, y, center, sums, products);
  }

  // The same without a `y`, with the range cut into `parts` for threads.
  void add_up_in_parts(const NormLoops<T>& loops, const Blocks& blocks, const T* x, int parts) const {
    if (parts == 1) return add_up(loops, blocks, x, nullptr);
    const int64_t size = 2 * blocks.channels;
    const Workspace<double> partial(parts * size);
    run_tasks(parts, [&](int part) {
      const Workspace<double> own(size);
      std::fill_n(own.data(), size, 0.0);
      loops.channel_sums(blocks.part(part, parts), x, nullptr, center, own.data(), own.data() + blocks.channels);
      std::copy_n(own.data(), size, partial.data() + part * size);
    });
    std::fill_n(sums, size, 0.0);
    for (int64_t i = 0; i < parts * size; ++i) sums[i % size] += partial.data()[i];
  }
};

void fill_zeros(const Context& context, const Tensor& first, const Tensor& second) {
  if (first.numel() == 0) return;
  for (const Tensor* target : {&first, &second}) copy(context, Tensor::number(0), *target);
}

}  // namespace

void group_norm(const Context& context, const Tensor& x, Dim groups, const Tensor& weight, const Tensor& bias,
                double epsilon, bool channels_last, const Tensor& out, const Tensor& group_mean,
                const Tensor& group_variance) {
  if (x.numel() == 0) return fill_zeros(context, group_mean, group_variance);
  const Blocks blocks(x, groups.value(), channels_last);
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    const T* weights = data_or_null<T>(weight);
    const T* biases = data_or_null<T>(bias);
    T* variances = group_variance.data<T>();
    // The threads share a lone block.
    const int parts =
        blocks.count == 1 ? context.parts(blocks.range.end, items_in(kGrain, blocks.size() / blocks.range.end)) : 1;
    context.parallel_for(blocks.count, items_in(kGrain, blocks.size()), [&](int64_t begin, int64_t end) {
      const PerChannel<T> each(blocks.channels);
      for (int64_t block = begin; block < end; ++block) {
        const T* values = x.data<T>() + block * blocks.size();
        std::fill_n(each.center, blocks.channels, T{0});
        // Sums about zero are exact enough unless a mean is several deviations away; then they are taken about it.
        bool far = true;
        for (int pass = 0; pass < 2 && far; ++pass) {
          each.add_up_in_parts(loops, blocks, values, parts);
          far = false;
          for (int64_t first = 0; first < blocks.channels; first += blocks.members) {
            const double error = blocks.group_average(each.sums + first);
            const double spread = blocks.group_average(each.products + first) - error * error;
            far |= !(error * error <= 8 * spread);
            const auto mean = static_cast<T>(each.center[first] + error);
            std::fill_n(each.center + first, blocks.members, mean);
            group_mean.data<T>()[blocks.group(block, first)] = mean;
            variances[blocks.group(block, first)] = static_cast<T>(spread < 0 ? 0 : spread);
          }
        }
        const int64_t offset = block * blocks.channels % blocks.all_channels;
        for (int64_t first = 0; first < blocks.channels; first += blocks.members) {
          const auto inverse =
              static_cast<T>(formulas::inverse_deviation<double>(variances[blocks.group(block, first)], epsilon));
          for (int64_t c = first; c < first + blocks.members; ++c) {
            each.scale[c] = weights != nullptr ? weights[offset + c] * inverse : inverse;
            each.shift[c] = biases != nullptr ? biases[offset + c] : 0;
          }
        }
        run_tasks(parts, [&](int part) {
          loops.map_channels(blocks.part(part, parts), values, nullptr, {each.center, each.scale, each.shift, nullptr},
                             out.data<T>() + block * blocks.size());
        });
      }
    });
  });
}

void group_norm_grad(const Context& context, const Tensor& x, const Tensor& y_grad, const Tensor& mean,
                     const Tensor& variance, const Tensor& weight, double epsilon, bool channels_last,
                     const Tensor& x_grad, const Tensor& weight_grad, const Tensor& bias_grad) {
  if (x.numel() == 0) return fill_zeros(context, weight_grad, bias_grad);
  const Blocks blocks(x, mean.size(1), channels_last);
  SAMPAN_WITH_LOOPS(NormLoops, x.dtype(), [&]<class T>(const NormLoops<T>& loops) {
    const T* weights = data_or_null<T>(weight);
    context.parallel_for(blocks.count, items_in(kGrain, blocks.size()), [&](int64_t begin, int64_t end) {
      const PerChannel<T> each(blocks.channels);
      for (int64_t block = begin; block < end; ++block) {
        const T* values = x.data<T>() + block * blocks.size();
        const T* grads = y_grad.data<T>() + block * blocks.size();
        for (int64_t first = 0; first < blocks.channels; first += blocks.members) {
          std::fill_n(each.center + first, blocks.members, mean.data<T>()[blocks.group(block, first)]);
        }
        each.add_up(loops, blocks, values, grads);
        const int64_t offset = block * blocks.channels % blocks.all_channels;
        for (int64_t first = 0; first < blocks.channels; first += blocks.members) {
          const double inverse =
              formulas::inverse_deviation<double>(variance.data<T>()[blocks.group(block, first)], epsilon);
          for (int64_t c = first; c < first + blocks.members; ++c) {
            // For a sum and a product of one, since the gradient is proportional to them.
            const formulas::ChannelGradient unit =
                formulas::channel_gradient(weights != nullptr ? weights[offset + c] : 1, inverse, 1, 1, 1);
            weight_grad.data<T>()[block * blocks.channels + c] = static_cast<T>(each.products[c] * unit.weight_grad);
            bias_grad.data<T>()[block * blocks.channels + c] = static_cast<T>(each.sums[c]);
            each.y_scale[c] = static_cast<T>(unit.y_scale);
            each.sums[c] *= unit.shift;
            each.products[c] *= unit.scale;
          }
          std::fill_n(each.scale + first, blocks.members, static_cast<T>(blocks.group_average(each.products + first)));
          std::fill_n(each.shift + first, blocks.members, static_cast<T>(blocks.group_average(each.sums + first)));
        }
        loops.map_channels(blocks.range, values, grads, {each.center, each.scale, each.shift, each.y_scale},
                           x_grad.data<T>() + block * blocks.size());
      }
    });
  });
}

}  // namespace sampan::cpu
