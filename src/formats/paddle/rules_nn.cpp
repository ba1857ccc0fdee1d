// Models are run for inference: norms use their running statistics, and dropout drops nothing.

#include "formats/paddle/rules.h"
#include "sampan/core/windows.h"
#include "sampan/ops/activation.h"
#include "sampan/ops/arithmetic.h"
#include "sampan/ops/basic.h"
#include "sampan/ops/conv.h"
#include "sampan/ops/creation.h"
#include "sampan/ops/index.h"
#include "sampan/ops/norm.h"
#include "sampan/ops/pool.h"
#include "sampan/ops/recurrent.h"
#include "sampan/ops/shape.h"

namespace sampan::formats::paddle::rules {
namespace {

// A batch of images, or of anything else with a channel axis.
struct Images {
  Tensor tensor;
  bool channels_last;

  Images(const Call& call, const char* name)
      : tensor(call.tensor(name)), channels_last(call.text("data_format", "NCHW").ends_with('C')) {
    check(tensor.rank() >= 2, "{} must have a batch axis and a channel axis, but its shape is {}.", name,
          tensor.shape());
  }

  size_t axes() const { return tensor.shape().size() - 2; }
  int64_t channel_axis() const { return channels_last ? tensor.rank() - 1 : 1; }
  int64_t first_axis() const { return channels_last ? 1 : 2; }
  Shape sizes() const {
    return {tensor.shape().begin() + first_axis(), tensor.shape().begin() + first_axis() + axes()};
  }

  // A vector shaped to go with the channels.
  Tensor per_channel(const Tensor& vector) const {
    Shape shape(channels_last ? 1 : axes() + 1, 1);
    shape[0] = -1;
    return ops::reshape(vector, shape);
  }

  template <class List>
  List for_each_axis(List list, const char* name) const {
    check(list.size() == axes(), "{} must have {} items for the shape {}, but is {}.", name, axes(), tensor.shape(),
          list);
    return list;
  }
};

// Before and after each axis, unless the padding is SAME.
Shape explicit_padding(const Call& call, const Images& x) {
  Shape given = call.sizes("paddings");
  if (call.text("padding_algorithm", "EXPLICIT") != "EXPLICIT") return Shape(2 * x.axes(), 0);
  if (given.size() == 2 * x.axes()) return given;
  Shape padding;
  for (const Dim size : x.for_each_axis(given, "paddings")) padding.resize(padding.size() + 2, size);
  return padding;
}

struct Convolution {
  Images x;
  Tensor filter;
  IntList strides;
  IntList dilations;
  Shape padding;

  explicit Convolution(const Call& call)
      : x(call, "input"),
        filter(call.tensor("filter")),
        strides(x.for_each_axis(call.integers("strides"), "strides")),
        dilations(x.for_each_axis(call.integers("dilations"), "dilations")),
        padding(explicit_padding(call, x)) {
    check(filter.rank() == x.tensor.rank(), "a filter of shape {} does not fit the shape {}.", filter.shape(),
          x.tensor.shape());
    require_supported(call.text("fuse_activation", "").empty() && !call.flag("fuse_relu") &&
                          !call.flag("fuse_residual_connection") && !call.flag("fuse_relu_before_depthwise_conv"),
                      "an activation or a sum fused into it");
    if (call.text("padding_algorithm", "EXPLICIT") != "SAME") return;
    for (size_t i = 0; i < x.axes(); ++i) {
      const Dim size = x.sizes()[i];
      const Dim total =
          strides[i] == 1 ? taps(i) - 1 : maximum((size - 1) / strides[i] * strides[i] + taps(i) - size, 0);
      padding[2 * i] = total / 2;
      padding[2 * i + 1] = total - total / 2;
      dilations[i] = 1;
    }
  }

  Dim taps(size_t axis) const { return filter.shape()[axis + 2]; }
};

struct Pooling {
  Images x;
  Shape size;
  Shape strides;
  Shape padding;
  std::string mode = "adaptive";

  explicit Pooling(const Call& call) : x(call, "x"), size(call.sizes("kernel_size")) {
    if (call.flag("global_pooling")) size = Shape(x.axes(), 1);
    if (call.flag("global_pooling") || call.flag("adaptive")) return;
    strides = call.sizes("strides");
    padding = explicit_padding(call, x);
    mode = call.flag("ceil_mode") ? "ceil" : "floor";
    if (call.text("padding_algorithm", "EXPLICIT") == "SAME") mode = "same";
  }
};

// Splits the channels into `parts`, for a rule that moves them about. The result has its channels first.
Tensor with_channels_split(const Images& x, const Shape& parts) {
  check(x.axes() == 2, "x must be 4-D, but its shape is {}.", x.tensor.shape());
  Shape shape{x.tensor.dim(0)};
  shape.append(parts.begin(), parts.end());
  for (const Dim size : x.sizes()) shape.push_back(size);
  return ops::reshape(x.channels_last ? ops::transpose(x.tensor, {0, 3, 1, 2}) : x.tensor, shape);
}

Tensor in_layout_of(const Images& x, const Tensor& channels_first) {
  return x.channels_last ? ops::transpose(channels_first, {0, 2, 3, 1}) : channels_first;
}

}  // namespace

void conv(Call& call) {
  const auto [x, filter, strides, dilations, padding] = Convolution(call);
  call.give(ops::conv(x.tensor, filter, call.optional_tensor("bias"), strides, padding, dilations,
                      call.integer("groups", 1), x.channels_last));
}

void conv_transpose(Call& call) {
  const Convolution convolution(call);
  const auto& [x, filter, strides, dilations, padding] = convolution;
  Shape sizes = call.has("output_size") ? call.sizes("output_size") : Shape();
  if (sizes.empty()) {
    IntList extra = call.integers_or_none("output_padding");
    extra.resize(x.axes(), 0);
    for (size_t i = 0; i < x.axes(); ++i) {
      const Dim margin = (convolution.taps(i) - 1) * dilations[i] + 1 + extra[i] - padding[2 * i] - padding[2 * i + 1];
      sizes.push_back(x.sizes()[i] * strides[i] + (margin - strides[i]));
    }
  }
  const Tensor out = ops::conv_input_grad(x.tensor, filter, sizes, strides, padding, dilations,
                                          call.integer("groups", 1), x.channels_last);
  call.give(call.has_input("bias") ? out + x.per_channel(call.tensor("bias")) : out);
}

void pool(Call& call) {
  const auto [x, size, strides, padding, mode] = Pooling(call);
  const std::string type = call.text("pooling_type");
  require_supported(type == "max" || type == "avg", "pooling_type '{}'", type);
  call.give(type == "max"
                ? ops::max_pool(x.tensor, size, strides, padding, mode, x.channels_last)
                : ops::avg_pool(x.tensor, size, strides, padding, mode, x.channels_last, call.flag("exclusive", true)));
}

void max_pool_with_index(Call& call) {
  const auto [x, size, strides, padding, mode] = Pooling(call);
  for (const int64_t step : call.integers_or_none("dilations")) require_supported(step == 1, "a dilation of {}", step);
  call.give(ops::max_pool(x.tensor, size, strides, padding, mode, x.channels_last));
  call.give(ops::max_pool_mask(x.tensor, size, strides, padding, mode, x.channels_last));
}

void batch_norm(Call& call) {
  const Images x(call, "x");
  require_supported(call.flag("use_global_stats") || !call.flag("trainable_statistics"), "the batch's own statistics");
  call.give(ops::batch_norm(x.tensor, call.tensor("mean"), call.tensor("variance"), call.optional_tensor("scale"),
                            call.optional_tensor("bias"), call.real("epsilon"), x.channel_axis()));
}

void layer_norm(Call& call) {
  const Tensor x = call.tensor("x");
  const Shape normalized(x.shape().begin() + existing_axis(call.integer("begin_norm_axis"), x.rank()), x.shape().end());
  call.give(ops::layer_norm(x, normalized, call.optional_tensor("scale"), call.optional_tensor("bias"),
                            call.real("epsilon")));
}

void group_norm(Call& call) {
  const Images x(call, "x");
  const Dim groups = call.type() == "instance_norm" ? x.tensor.dim(x.channel_axis()) : call.integer("groups");
  call.give(ops::group_norm(x.tensor, groups, call.optional_tensor("scale"), call.optional_tensor("bias"),
                            call.real("epsilon"), x.channels_last)[0]);
}

void prelu(Call& call) {
  const std::string mode = call.text("mode");
  Tensor alpha = call.tensor("alpha");
  if (mode == "all") alpha = ops::reshape(alpha, {});
  if (mode == "channel") alpha = Images(call, "x").per_channel(alpha);
  call.give(ops::prelu(call.tensor("x"), alpha));
}

void dropout(Call& call) {
  const Tensor x = call.tensor("x");
  call.give(call.text("mode", "downgrade_in_infer") == "upscale_in_train" ? x : x * (1 - call.scalar("p")));
}

void pad3d(Call& call) {
  const Images x(call, "x");
  const Shape last_first = call.sizes("paddings");
  check(x.axes() == 3 && last_first.size() == 6, "the paddings {} do not fit the shape {}.", last_first,
        x.tensor.shape());
  const std::string mode = call.text("mode", "constant");
  Shape padding(10, 0);
  Tensor out = x.tensor;
  for (int64_t i = 0; i < 3; ++i) {
    const int64_t axis = x.first_axis() + 2 - i;
    const Dim before = padding[2 * axis] = last_first[2 * i];
    const Dim after = padding[2 * axis + 1] = last_first[2 * i + 1];
    if (mode != "constant" && (before != 0 || after != 0)) {
      out = ops::index_select(out, ops::pad_indices(out.dim(axis), before, after, mode), axis);
    }
  }
  call.give(mode == "constant" ? ops::pad(out, padding, call.scalar("pad_value")) : out);
}

void pixel_shuffle(Call& call) {
  const Images x(call, "x");
  const Dim factor = call.integer("upscale_factor");
  const Tensor parts = with_channels_split(x, {x.tensor.dim(x.channel_axis()) / (factor * factor), factor, factor});
  const Shape shape{parts.dim(0), parts.dim(1), parts.dim(4) * factor, parts.dim(5) * factor};
  call.give(in_layout_of(x, ops::reshape(ops::transpose(parts, {0, 1, 4, 2, 5, 3}), shape)));
}

void channel_shuffle(Call& call) {
  const Images x(call, "x");
  const Dim groups = call.integer("groups");
  const Tensor parts = with_channels_split(x, {groups, x.tensor.dim(x.channel_axis()) / groups});
  call.give(in_layout_of(x, ops::flatten(ops::transpose(parts, {0, 2, 1, 3, 4}), 1, 2)));
}

void unfold(Call& call) {
  const Images x(call, "x");
  const Shape padding = call.sizes("paddings");
  check(x.axes() == 2 && padding.size() == 4, "the paddings {} do not fit the shape {}.", padding, x.tensor.shape());
  Tensor out = ops::pad(x.tensor, {0, 0, 0, 0, padding[0], padding[2], padding[1], padding[3]}, Tensor::number(0));
  // Each spatial axis becomes two: the place in a window, and the window.
  for (const int64_t i : {1, 0}) {
    const Dim taps = x.for_each_axis(call.sizes("kernel_sizes"), "kernel_sizes")[i];
    const Dim stride = x.for_each_axis(call.sizes("strides"), "strides")[i];
    const Dim dilation = x.for_each_axis(call.sizes("dilations"), "dilations")[i];
    const Tensor offsets = ops::unsqueeze(ops::arange(0, taps * dilation, dilation, DType::int64), {1});
    const Tensor starts = ops::arange(0, out.dim(2 + i) - (taps - 1) * dilation, stride, DType::int64);
    out = ops::index_get(out, {offsets + starts}, 2 + i);
  }
  call.give(ops::flatten(ops::flatten(ops::transpose(out, {0, 1, 2, 4, 3, 5}), 4, 5), 1, 3));
}

void rnn(Call& call) {
  const TensorList results = ops::rnn(call.tensor("input"), call.tensors("PreState"), call.tensors("WeightList"),
                                      call.optional_tensor("SequenceLength"), call.text("mode"),
                                      call.integer("num_layers"), call.flag("is_bidirec"));
  call.give(results[0]);
  call.give(Item());  // the state of its dropout
  call.give(TensorList(results.begin() + 1, results.end()));
}

}  // namespace sampan::formats::paddle::rules
