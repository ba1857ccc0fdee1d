#include "kernels/cuda/device/norm.cuh"

#include "kernels/cuda/families/copy.h"
#include "kernels/cuda/families/families.h"
#include "kernels/cuda/families/map.h"
#include "kernels/cuda/families/reduction.h"

namespace sampan::cuda {
namespace {

Tensor or_number(const Tensor& tensor, double missing) { return tensor.defined() ? tensor : Tensor::number(missing); }
Tensor reshaped(const Tensor& tensor, const Shape& shape) { return tensor.defined() ? tensor.alias(shape) : tensor; }

bool fill_with_zeros(const Tensor& first, const Tensor& second) {
  fill(first, 0);
  fill(second, 0);
  return true;
}

// out = (x - center) * scale + shift + y * y_scale, with an entry for each channel of each sample.
struct Factors {
  Tensor center, scale, shift, y_scale;
};

// A tensor seen as [samples, repeats, channels, inner]. Statistics are for each sample's groups of `members` channels.
struct Channels {
  const Tensor& x;
  int64_t samples;
  int64_t repeats;
  int64_t channels;
  int64_t inner;
  int64_t members;
  bool rectifies = false;
  Tensor addend;

  DType wide() const { return compute_dtype(x.dtype()); }
  Tensor scratch(Shape shape) const { return Tensor::empty(std::move(shape), wide(), x.device()); }
  Shape by_channel() const { return {samples, channels / members, members}; }
  Shape by_group() const { return {samples, channels / members, 1}; }
  Shape of_weight() const { return {channels / members, members}; }
  double share() const { return 1 / static_cast<double>(repeats * inner * members); }

  device::Lines lines() const {
    const Extents extents =
        inner == 1 ? Extents{samples, repeats, channels} : Extents{samples * repeats * channels, inner, 1};
    return plan_lines(x.device(), extents, pack_width(x.dtype()), Cut::into_parts);
  }

  void merge(std::string_view part, const Tensor& parts, int64_t part_count, int64_t together, const Tensor& first,
             const Tensor& second) const {
    const int64_t neighbours = inner == 1 ? together : together * part_count;
    const device::Lines lines = plan_lines(
        x.device(), {first.numel(), (inner == 1 ? part_count : repeats) * neighbours, 1}, 1, Cut::whole_lines);
    launch(x.device(), {"norm.cuh", format_text("merge_parts<{}>", instance(part, {wide()}))}, blocks_for(lines),
           device::MergeCall{lines, parts.bytes(), divisor(channels / together), divisor(neighbours), first.bytes(),
                             second.bytes()});
  }

  void measure(const Tensor& mean, const Tensor& variance) const {
    const device::Lines cut = lines();
    const Tensor parts = scratch({cut.count, 3});
    launch(x.device(), {"norm.cuh", instance("measure_parts", {x.dtype()})}, blocks_for(cut),
           device::MomentsCall{cut, x.bytes(), parts.bytes()});
    merge("Moments", parts, cut.parts.value, members, mean, variance);
  }

  // For each channel of each sample, the sums of y_grad * (x - mean) and of y_grad. With an `inverse`, the statistics
  // are for each repeat, and x is normalised by them.
  void sum_gradients(const Tensor& y_grad, const Tensor& mean, const Tensor& inverse, const Tensor& products,
                     const Tensor& sums) const {
    const device::Lines cut = lines();
    const Tensor parts = scratch({cut.count, 2});
    launch(x.device(), {"norm.cuh", instance("sum_gradient_parts", {x.dtype()})}, blocks_for(cut),
           device::GradientSumsCall{cut, x.bytes(), y_grad.bytes(), mean.bytes(), address(inverse), divisor(members),
                                    divisor(mean.numel()), parts.bytes()});
    merge("Pair", parts, cut.parts.value, 1, products, sums);
  }

  void apply(const Factors& factors, const Tensor& y, const Tensor& out) const {
    launch(x.device(), {"norm.cuh", instance("map_channels", {x.dtype()})},
           blocks_for(divide_up(x.numel(), pack_width(x.dtype()))),
           device::AffineCall{x.numel(), divisor(x.numel() / samples), divisor(channels), divisor(inner), x.bytes(),
                              address(y), factors.center.bytes(), factors.scale.bytes(), factors.shift.bytes(),
                              address(factors.y_scale), out.bytes(), rectifies, address(addend)});
  }

  void normalize(const Tensor& mean, const Tensor& variance, const Tensor& weight, const Tensor& bias, double epsilon,
                 const Tensor& out) const {
    const Factors factors{scratch(by_channel()), scratch(by_channel()), scratch(by_channel()), {}};
    map("norm_factors", R"(using T = decltype(widen(x0));
    const T y0 = widen(x0), y2 = convert<T>(x3);
    const T y1 = formulas::channel_scale(convert<T>(x2), convert<T>(x1), T(x4));)",
        {mean.alias(by_group()), variance.alias(by_group()), or_number(reshaped(weight, of_weight()), 1),
         or_number(reshaped(bias, of_weight()), 0), Tensor::number(epsilon)},
        {factors.center, factors.scale, factors.shift});
    apply(factors, {}, out);
  }

  // `grads` are those of x, and of the weight and the bias for each channel of each sample.
  void back_propagate(const Tensor& y_grad, const Tensor& mean, const Tensor& variance, const Tensor& weight,
                      double epsilon, double share, const TensorList& grads) const {
    const Tensor products = scratch(by_channel());
    sum_gradients(y_grad, mean, {}, products, grads[2]);
    const Factors factors{scratch(by_channel()), scratch(by_channel()), scratch(by_channel()), scratch(by_channel())};
    map("norm_grad_factors", R"(const double inverse = formulas::inverse_deviation<double>(x1, x5);
    const auto gradient = formulas::channel_gradient(convert<double>(x2), inverse, x3, x4, x6);
    const double y0 = x0, y1 = gradient.scale, y2 = gradient.shift, y3 = gradient.y_scale, y4 = gradient.weight_grad;)",
        {mean.alias(by_group()), variance.alias(by_group()), or_number(reshaped(weight, of_weight()), 1),
         grads[2].alias(by_channel()), products, Tensor::number(epsilon), Tensor::number(share)},
        {factors.center, factors.scale, factors.shift, factors.y_scale, grads[1].alias(by_channel())});
    if (members > 1) {
      for (const Tensor& factor : {factors.scale, factors.shift}) add_up_groups(factor);
    }
    apply(factors, y_grad, grads[0]);
  }

  // Gives each channel the sum over its group.
  void add_up_groups(const Tensor& factor) const {
    const Tensor totals = scratch(by_group());
    sum_lines(factor, {totals.numel(), members, 1}, totals);
    copy(totals, factor);
  }
};

Channels over_batch(const Tensor& x, int64_t axis) {
  const Extents extents = around(x, axis);
  return {x, 1, extents.outer, extents.size, extents.inner, 1};
}

Channels by_sample(const Tensor& x, int64_t groups, bool channels_last) {
  const int64_t channels = x.size(channels_last ? -1 : 1);
  const int64_t pixels = x.numel() / x.size(0) / channels;
  return {x, x.size(0), channels_last ? pixels : 1, channels, channels_last ? 1 : pixels, channels / groups};
}

bool batch_norm(const KernelCall& call, const Tensor& x, const Tensor& mean, const Tensor& variance,
                const Tensor& weight, const Tensor& bias, double epsilon, int64_t axis) {
  over_batch(x, axis).normalize(mean, variance, weight, bias, epsilon, call.outputs[0]);
  return true;
}

bool train(const Channels& channels, const Tensor& mean, const Tensor& variance, const Tensor& weight,
           const Tensor& bias, double epsilon, double momentum, const TensorList& outputs) {
  if (channels.repeats * channels.inner <= 1) {
    copy(channels.x, outputs[0]);
    for (size_t i = 1; i < outputs.size(); ++i) copy(i % 2 == 1 ? mean : variance, outputs[i]);
    return true;
  }
  channels.measure(outputs[3], outputs[4]);
  channels.normalize(outputs[3], outputs[4], weight, bias, epsilon, outputs[0]);
  map("running_statistics", R"(const double y0 = formulas::running_statistic(widen(x0), x2, x4);
    const double y1 = formulas::running_statistic(widen(x1), x3, x4);)",
      {mean, variance, outputs[3], outputs[4], Tensor::number(momentum)}, {outputs[1], outputs[2]});
  return true;
}

bool batch_norm_training(const KernelCall& call, const Tensor& x, const Tensor& mean, const Tensor& variance,
                         const Tensor& weight, const Tensor& bias, double epsilon, int64_t axis, double momentum) {
  return train(over_batch(x, axis), mean, variance, weight, bias, epsilon, momentum, call.outputs);
}

bool rectified_norm(const KernelCall& call, const Tensor& addend, const Tensor& x, const Tensor& mean,
                    const Tensor& variance, const Tensor& weight, const Tensor& bias, double epsilon, int64_t axis,
                    double momentum) {
  Channels channels = over_batch(x, axis);
  channels.rectifies = true;
  channels.addend = addend;
  return train(channels, mean, variance, weight, bias, epsilon, momentum, call.outputs);
}

bool batch_norm_grad(const KernelCall& call, const Tensor& x, const Tensor& y_grad, const Tensor& mean,
                     const Tensor& variance, const Tensor& weight, double epsilon, int64_t axis, bool training) {
  const TensorList& outputs = call.outputs;
  const Channels channels = over_batch(x, axis);
  if (x.numel() == 0 || (training && channels.repeats * channels.inner == 1)) {
    copy(y_grad, outputs[0]);
    return fill_with_zeros(outputs[1], outputs[2]);
  }
  if (y_grad.dtype() != x.dtype()) return false;
  // The running statistics do not depend on x.
  channels.back_propagate(y_grad, contiguous_as(mean, channels.wide()), contiguous_as(variance, channels.wide()),
                          weight, epsilon, training ? channels.share() : 0, outputs);
  return true;
}

bool group_norm(const KernelCall& call, const Tensor& x, Dim groups, const Tensor& weight, const Tensor& bias,
                double epsilon, bool channels_last) {
  const TensorList& outputs = call.outputs;
  if (x.numel() == 0) return fill_with_zeros(outputs[1], outputs[2]);
  const Channels channels = by_sample(x, groups.value(), channels_last);
  channels.measure(outputs[1], outputs[2]);
  channels.normalize(outputs[1], outputs[2], weight, bias, epsilon, outputs[0]);
  return true;
}

bool group_norm_grad(const KernelCall& call, const Tensor& x, const Tensor& y_grad, const Tensor& mean,
                     const Tensor& variance, const Tensor& weight, double epsilon, bool channels_last) {
  const TensorList& outputs = call.outputs;
  if (x.numel() == 0) return fill_with_zeros(outputs[1], outputs[2]);
  if (y_grad.dtype() != x.dtype()) return false;
  const Channels channels = by_sample(x, mean.size(1), channels_last);
  channels.back_propagate(y_grad, mean, variance, weight, epsilon, channels.share(), outputs);
  return true;
}

device::Lines rows_of(const Tensor& x, const Shape& normalized_shape) {
  const int64_t size = element_count(normalized_shape).value();
  return plan_lines(x.device(), {x.numel() / size, size, 1}, pack_width(x.dtype()), Cut::whole_lines);
}

bool layer_norm(const KernelCall& call, const Tensor& x, const Shape& normalized_shape, const Tensor& weight,
                const Tensor& bias, double epsilon) {
  const DType dtype = weight.defined() ? weight.dtype() : (bias.defined() ? bias.dtype() : x.dtype());
  if (!are_on_card_as(dtype, {weight, bias})) return false;
  const device::Lines lines = rows_of(x, normalized_shape);
  launch(call.device, {"norm.cuh", instance("layer_norm", {x.dtype(), dtype})}, blocks_for(lines),
         device::LayerNormCall{lines, x.bytes(), address(weight), address(bias), call.outputs[0].bytes(), epsilon});
  return true;
}

bool layer_norm_grad(const KernelCall& call, const Tensor& x, const Tensor& y_grad, const Shape& normalized_shape,
                     const Tensor& weight, double epsilon) {
  const TensorList& outputs = call.outputs;
  if (x.numel() == 0) return fill_with_zeros(outputs[1], outputs[2]);
  if (y_grad.dtype() != x.dtype()) return false;
  const device::Lines lines = rows_of(x, normalized_shape);
  const Channels columns{x, 1, lines.count, lines.size, 1, 1};
  const Tensor mean = columns.scratch({lines.count});
  const Tensor inverse = columns.scratch({lines.count});
  launch(call.device, {"norm.cuh", instance("layer_norm_grad", {x.dtype(), (weight.defined() ? weight : x).dtype()})},
         blocks_for(lines),
         device::LayerNormCall{lines, x.bytes(), address(weight), nullptr, outputs[0].bytes(), epsilon, y_grad.bytes(),
                               mean.bytes(), inverse.bytes()});
  columns.sum_gradients(y_grad, mean, inverse, outputs[1], outputs[2]);
  return true;
}

}  // namespace

void add_norm_kernels() {
  add_kernel("batch_norm", typed<batch_norm>);
  add_kernel("batch_norm_training", typed<batch_norm_training>);
  add_kernel("rectified_norm", typed<rectified_norm>);
  add_kernel("batch_norm_grad", typed<batch_norm_grad>);
  add_kernel("group_norm", typed<group_norm>);
  add_kernel("group_norm_grad", typed<group_norm_grad>);
  add_kernel("layer_norm", typed<layer_norm>);
  add_kernel("layer_norm_grad", typed<layer_norm_grad>);
}

}  // namespace sampan::cuda
