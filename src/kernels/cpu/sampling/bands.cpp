#include "kernels/cpu/sampling/bands.h"

#include <algorithm>
#include <cmath>

namespace sampan::cpu {
namespace {

double triangle(double distance) { return std::max(1 - std::abs(distance), 0.0); }

// Keys's cubic convolution kernel, whose slope at 1 is `a`.
double cubic(double distance, double a) {
  const double d = std::abs(distance);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? (((d - 5) * d + 8) * d - 4) * a : 0;
}

double ratio_of(const Resizing& axis) {
  const auto input = static_cast<double>(axis.input);
  const auto output = static_cast<double>(axis.output);
  if (axis.alignment == "corners") return axis.output > 1 ? (input - 1) / (output - 1) : 0;
  if (axis.output == 1 && axis.single_result_at_start) return 0;
  return axis.scale > 0 ? 1 / axis.scale : input / output;
}

// Stretches the filter over all that a result covers, and leaves out what lies beyond the edges.
Bands antialiased(const Resizing& axis, double ratio, bool is_cubic) {
  const auto input = static_cast<double>(axis.input);
  const double stretch = std::max(ratio, 1.0);
  const double reach = (is_cubic ? 2 : 1) * stretch;
  Bands bands(axis.output, axis.input, static_cast<int64_t>(std::min(2 * reach + 2, input)));
  for (int64_t i = 0; i < axis.output; ++i) {
    const double center = ratio * (static_cast<double>(i) + 0.5);
    const auto begin = static_cast<int64_t>(std::clamp(center - reach + 0.5, 0.0, input));
    const auto end = static_cast<int64_t>(std::clamp(center + reach + 0.5, 0.0, input));
    const auto weight = [&](int64_t source) {
      const double distance = (static_cast<double>(source) + 0.5 - center) / stretch;
      return is_cubic ? cubic(distance, -0.5) : triangle(distance);
    };
    double total = 0;
    for (int64_t source = begin; source < end; ++source) total += weight(source);
    for (int64_t source = begin; source < end && total != 0; ++source) bands.add(i, source, weight(source) / total);
  }
  return bands;
}

}  // namespace

Bands::Bands(int64_t results, int64_t sources, int64_t taps)
    : sources(sources), taps(taps), first(results), count(results), weights(results * taps) {}

Bands Bands::identity(int64_t size) {
  Bands bands(size, size, 1);
  for (int64_t i = 0; i < size; ++i) bands.add(i, i, 1);
  return bands;
}

void Bands::add(int64_t result, int64_t source, double weight) {
  if (weight == 0) return;
  if (count[result] == 0) first[result] = source;
  count[result] = std::max(count[result], source - first[result] + 1);
  weights[result * taps + source - first[result]] += weight;
}

Bands Bands::transposed() const {
  std::vector<int64_t> first_reader(sources, -1);
  int64_t longest = 1;
  for (int64_t i = 0; i < results(); ++i) {
    for (int64_t source = first[i]; source < first[i] + count[i]; ++source) {
      if (first_reader[source] < 0) first_reader[source] = i;
      longest = std::max(longest, i - first_reader[source] + 1);
    }
  }
  Bands result(sources, results(), longest);
  for (int64_t i = 0; i < results(); ++i) {
    for (int64_t k = 0; k < count[i]; ++k) result.add(first[i] + k, i, row(i)[k]);
  }
  return result;
}

Bands Resizing::bands() const {
  const bool nearest = mode == "nearest";
  const bool is_cubic = mode.starts_with("cubic");
  // Paddle places samples in float32, and which pixel is the nearest depends on that.
  const auto rounded = [&](double value) { return nearest || single_precision ? static_cast<float>(value) : value; };
  const double ratio = rounded(ratio_of(*this));
  if (mode.ends_with("_antialias")) return antialiased(*this, ratio, is_cubic);

  const int64_t taps = nearest ? 1 : (is_cubic ? 4 : 2);
  const double half = alignment == "centers" ? 0.5 : 0;
  const double rounding = nearest && alignment != "starts" ? 0.5 : 0;
  const auto last = static_cast<double>(input - 1);
  Bands bands(output, input, taps);
  for (int64_t i = 0; i < output; ++i) {
    double place = rounded(ratio * (static_cast<double>(i) + half) - half) + rounding;
    place = is_cubic ? std::min(place, last + 2) : std::clamp(place, 0.0, last);
    const auto begin = static_cast<int64_t>(std::floor(place)) - (is_cubic ? 1 : 0);
    for (int64_t source = begin; source < begin + taps; ++source) {
      const double distance = static_cast<double>(source) - place;
      const double weight = nearest ? 1 : (is_cubic ? cubic(distance, -0.75) : triangle(distance));
      bands.add(i, std::clamp<int64_t>(source, 0, input - 1), weight);
    }
  }
  return bands;
}

std::vector<Bands> resizing_bands(const Tensor& input, const Tensor& output, const TensorList& scale,
                                  const std::string& mode, const std::string& alignment, bool channels_last) {
  const int64_t axes = input.rank() - 2;
  const bool starts_single = axes == 2 && !mode.ends_with("_antialias");
  const bool single_precision = input.dtype() != DType::float64 && is_floating(input.dtype());
  std::vector<Bands> by_axis;
  for (int64_t i = 0; i < axes; ++i) {
    const int64_t axis = i + (channels_last ? 1 : 2);
    const double factor = scale.empty() ? 0 : scale[i].as_double();
    check(scale.empty() || (factor > 1e-30 && factor < 1e30), "a scale must be positive and finite, but is {}.",
          factor);
    by_axis.push_back(
        Resizing{input.size(axis), output.size(axis), factor, mode, alignment, starts_single, single_precision}
            .bands());
  }
  return by_axis;
}

}  // namespace sampan::cpu
