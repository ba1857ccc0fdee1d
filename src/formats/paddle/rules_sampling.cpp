#include <algorithm>
#include <cmath>

#include "formats/paddle/rules.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/elementwise.h"
#include "sampan/ops/sampling.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle::rules {
namespace {

// One for each axis, or none.
TensorList scales_of(const Call& call, size_t axes) {
  TensorList scales;
  if (call.has_input("scale") && !call.item("scale").number.defined()) {
    const Tensor given = ops::reshape(call.tensor("scale"), {-1});
    check(given.dim(0) == 1 || given.dim(0) == static_cast<int64_t>(axes),
          "there must be 1 or {} scales, but there are {}.", axes, given.dim(0));
    for (int64_t i = 0; i < given.size(0); ++i) scales.push_back(ops::select(given, 0, i));
  } else if (call.has("scale")) {
    for (const double scale : call.reals("scale")) {
      if (scale > 0) scales.push_back(Tensor::number(scale));
    }
  }
  if (scales.size() == 1) scales.resize(axes, scales[0]);
  check(scales.empty() || scales.size() == axes, "there must be {} scales, but there are {}.", axes, scales.size());
  return scales;
}

// Paddle 2 multiplies in float32, and Paddle 3 in float64. Where the product is exact, it stays an expression of sizes.
Dim scaled(Dim size, const Tensor& scale, DType precision) {
  for (int64_t denominator = 1; scale.has_data() && denominator <= 64; denominator *= 2) {
    const double numerator = scale.as_double() * static_cast<double>(denominator);
    if (numerator == std::floor(numerator) && numerator <= 1024)
      return size * static_cast<int64_t>(numerator) / denominator;
  }
  return ops::to_dim(ops::cast(ops::full({}, ops::number(size), precision) * scale, DType::int64));
}

}  // namespace

void interpolate(Call& call) {
  const Tensor x = call.tensor("x");
  check(x.rank() >= 3 && x.rank() <= 5, "x must have 3 to 5 axes, but its shape is {}.", x.shape());
  const size_t axes = x.shape().size() - 2;
  const bool channels_last = call.text("data_format", "NCHW").ends_with('C');
  Shape size;
  TensorList scales;
  if (call.has_input("SizeTensor") || call.has_input("OutSize")) {
    size = call.sizes(call.has_input("SizeTensor") ? "SizeTensor" : "OutSize");
  } else {
    scales = scales_of(call, axes);
    constexpr const char* kSizeNames[] = {"out_d", "out_h", "out_w"};
    for (size_t i = 0; i < axes; ++i) {
      const Dim from = x.shape()[i + (channels_last ? 1 : 2)];
      size.push_back(scales.empty() ? call.size(kSizeNames[3 - axes + i])
                                    : scaled(from, scales[i], call.is_pdmodel() ? DType::float32 : DType::float64));
    }
    // The first version of these operators takes its ratio from the sizes.
    if (call.is_pdmodel() && !call.type().ends_with("_v2")) scales.clear();
  }
  const bool is_nearest = call.type().starts_with("nearest");
  const bool is_cubic = call.type().starts_with("bicubic");
  const bool from_starts = is_nearest || (!is_cubic && call.integer("align_mode", 1) == 1);
  const char* alignment = call.flag("align_corners") ? "corners" : (from_starts ? "starts" : "centers");
  const char* mode = is_nearest ? "nearest" : (is_cubic ? "cubic" : "linear");
  call.give(ops::interpolate(x, size, scales, mode, alignment, channels_last));
}

void grid_sample(Call& call) {
  const Tensor x = call.tensor("x");
  const Tensor grid = call.tensor("grid");
  require_supported(x.rank() == 4 && grid.rank() == 4, "the shapes {} and {}", x.shape(), grid.shape());
  const std::string padding = call.text("padding_mode", "zeros");
  require_supported(padding == "zeros" || padding == "border", "padding_mode '{}'", padding);
  TensorList coordinates = ops::split(grid, {1, 1}, 3);
  for (int64_t i = 0; i < 2; ++i) {
    const Tensor size = ops::number(x.dim(3 - i));
    const Tensor last = ops::number(x.dim(3 - i) - 1);
    const Tensor fraction = (coordinates[i] + 1) * 0.5;
    coordinates[i] = call.flag("align_corners", true) ? fraction * last : fraction * size - 0.5;
    if (padding == "border") coordinates[i] = ops::clip(coordinates[i], Tensor::number(0), last);
  }
  const Tensor points = ops::flatten(ops::concat(coordinates, 3), 1, 2);
  const Tensor samples =
      ops::sample_points(ops::transpose(x, {0, 2, 3, 1}), points, call.text("mode", "bilinear") == "nearest");
  call.give(ops::reshape(ops::transpose(samples, {0, 2, 1}), {x.dim(0), x.dim(1), grid.dim(1), grid.dim(2)}));
}

}  // namespace sampan::formats::paddle::rules
