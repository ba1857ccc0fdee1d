#include "ops/operands.h"
#include "ops/sampling/rules.h"

namespace sampan::ops {
namespace {

void check_gradient(const Tensor& y_grad, const Shape& shape) {
  check(may_equal(y_grad.shape(), shape), "y_grad must have the shape {}, but has {}.", shape, y_grad.shape());
}

Shape resized_shape(const TensorMeta& x, const Shape& size, const TensorList& scale, const std::string& mode,
                    const std::string& alignment, bool channels_last) {
  check(!size.empty() && size.size() <= 3 && x.shape.size() == size.size() + 2,
        "an input of shape {} cannot be resized to {}: it needs two more axes, and there may be 1 to 3 sizes.", x.shape,
        size);
  check(scale.empty() || scale.size() == size.size(), "there are {} scales for the size {}.", scale.size(), size);
  for (const Tensor& factor : scale) check_number("a scale", factor);
  check(mode == "nearest" || mode == "linear" || mode == "cubic" || mode == "linear_antialias" ||
            mode == "cubic_antialias",
        "mode must be 'nearest', 'linear' or 'cubic', or one of the last two with '_antialias', but is '{}'.", mode);
  check(alignment == "centers" || alignment == "starts" || alignment == "corners",
        "alignment must be 'centers', 'starts' or 'corners', but is '{}'.", alignment);
  check(mode == "nearest" || is_floating(x.dtype), ErrorKind::not_found,
        "mode '{}' needs a floating input, but got {}.", mode, x.dtype);
  Shape result = x.shape;
  for (size_t i = 0; i < size.size(); ++i) {
    Dim& extent = result[i + (channels_last ? 1 : 2)];
    check(may_be_at_least(extent, 1) && may_be_at_least(size[i], 1),
          "sizes must be positive, but an input of shape {} would be resized to {}.", x.shape, size);
    extent = size[i];
  }
  return result;
}

Shape sampled_shape(const TensorMeta& x, const Tensor& points, bool nearest, const IntList& slopes) {
  const int64_t axes = x.rank() - 2;
  check(axes >= 1 && axes <= 3 && points.rank() == 3 && may_equal(points.dim(2), axes) &&
            may_equal(points.dim(0), x.shape[0]),
        "images of shape {} need points of shape [{}, count, {}], but those have {}.", x.shape,
        x.shape.empty() ? Dim(0) : x.shape[0], axes, points.shape());
  check(points.dtype() == x.dtype || (is_half(x.dtype) && points.dtype() == DType::float32),
        "the points are {}, which does not go with images of {}.", points.dtype(), x.dtype);
  for (const int64_t axis : slopes) {
    check(!nearest && axis >= 0 && axis < axes, "there is no slope along coordinate {}.", axis);
  }
  return {unify(x.shape[0], points.dim(0)), points.dim(1), x.shape.back()};
}

Shape binned_shape(const Shape& shape, const Tensor& boxes, const Tensor& boxes_num, const IntList& size, double scale,
                   const std::string& mode) {
  check(shape.size() == 4, "x must be 4-D, but its shape is {}.", shape);
  check(boxes.rank() == 2 && may_equal(boxes.dim(1), 4) && is_floating(boxes.dtype()),
        "boxes must be floating and of shape [count, 4], but are {}.", boxes.meta());
  check(boxes_num.rank() == 1 && may_equal(boxes_num.dim(0), shape[0]) && boxes_num.dtype() == DType::int64,
        "boxes_num must have an int64 for each of the {} images, but is {}.", shape[0], boxes_num.meta());
  check(size.size() == 2 && size[0] > 0 && size[1] > 0, "output_size must be two positive sizes, but is {}.", size);
  check(scale > 0, "spatial_scale must be positive, but is {}.", scale);
  check(mode == "aligned" || mode == "unaligned" || mode == "sensitive",
        "mode must be 'aligned', 'unaligned' or 'sensitive', but is '{}'.", mode);
  const Dim shares = mode == "sensitive" ? Dim(size[0]) * size[1] : Dim(1);
  check(!shape[3].known() || shape[3].value() % shares.value() == 0, "{} channels cannot be shared among {} bins.",
        shape[3], shares);
  return {boxes.dim(0), size[0], size[1], shape[3] / shares};
}

}  // namespace

TensorMeta infer_interpolate(const Tensor& x, const Shape& size, const TensorList& scale, const std::string& mode,
                             const std::string& alignment, bool channels_last) {
  return {resized_shape(x.meta(), size, scale, mode, alignment, channels_last), x.dtype()};
}

TensorMeta infer_interpolate_grad(const Tensor& y_grad, const Shape& shape, const TensorList& scale,
                                  const std::string& mode, const std::string& alignment, bool channels_last) {
  check(y_grad.rank() >= 3, "y_grad must have at least 3 axes, but its shape is {}.", y_grad.shape());
  const Shape size = spatial_sizes(y_grad.shape(), channels_last);
  check_gradient(y_grad, resized_shape({shape, y_grad.dtype()}, size, scale, mode, alignment, channels_last));
  return {shape, y_grad.dtype()};
}

TensorMeta infer_sample_points(const Tensor& x, const Tensor& points, bool nearest, const IntList& slopes) {
  return {sampled_shape(x.meta(), points, nearest, slopes), x.dtype()};
}

TensorMeta infer_sample_points_grad(const Tensor& y_grad, const Tensor& points, const Shape& shape, bool nearest,
                                    const IntList& slopes) {
  check_gradient(y_grad, sampled_shape({shape, y_grad.dtype()}, points, nearest, slopes));
  return {shape, y_grad.dtype()};
}

TensorMeta infer_roi_average(const Tensor& x, const Tensor& boxes, const Tensor& boxes_num, const IntList& size,
                             double scale, const std::string& mode, int64_t samples) {
  // Far above real use; each sample costs time.
  check(samples <= 4096, "sampling_ratio must be at most 4096, but is {}.", samples);
  return {binned_shape(x.shape(), boxes, boxes_num, size, scale, mode), x.dtype()};
}

TensorMeta infer_roi_average_grad(const Tensor& y_grad, const Tensor& boxes, const Tensor& boxes_num,
                                  const Shape& shape, const IntList& size, double scale, const std::string& mode,
                                  int64_t samples) {
  const Tensor x = Tensor::placeholder({shape, y_grad.dtype()});
  check_gradient(y_grad, infer_roi_average(x, boxes, boxes_num, size, scale, mode, samples).shape);
  return x.meta();
}

TensorMeta infer_roi_argmax(const Tensor& x, const Tensor& boxes, const Tensor& boxes_num, const IntList& size,
                            double scale) {
  return {binned_shape(x.shape(), boxes, boxes_num, size, scale, "unaligned"), DType::int64};
}

}  // namespace sampan::ops
