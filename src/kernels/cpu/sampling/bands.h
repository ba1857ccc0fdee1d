#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sampan/core/tensor.h"

namespace sampan::cpu {

// A matrix whose rows each have one run of entries: result i blends `count[i]` sources from `first[i]` on.
struct Bands {
  int64_t sources = 0;
  int64_t taps = 0;  // the room for each row in `weights`
  std::vector<int64_t> first;
  std::vector<int64_t> count;
  std::vector<double> weights;

  Bands(int64_t results, int64_t sources, int64_t taps);
  static Bands identity(int64_t size);

  int64_t results() const { return static_cast<int64_t>(first.size()); }
  const double* row(int64_t result) const { return weights.data() + result * taps; }
  // A row's lowest source must come first, and the others lie within `taps` of it. A weight of zero is left out.
  void add(int64_t result, int64_t source, double weight);
  Bands transposed() const;
};

// One axis of the operator `interpolate`, whose declaration explains the settings.
struct Resizing {
  int64_t input;
  int64_t output;
  double scale;  // 0 for none
  const std::string& mode;
  const std::string& alignment;
  bool single_result_at_start;
  bool single_precision;

  Bands bands() const;
};

// Those of each axis that `interpolate` resizes.
std::vector<Bands> resizing_bands(const Tensor& input, const Tensor& output, const TensorList& scale,
                                  const std::string& mode, const std::string& alignment, bool channels_last);

}  // namespace sampan::cpu
