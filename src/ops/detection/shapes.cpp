#include "ops/detection/rules.h"
#include "ops/operands.h"

namespace sampan::ops {
namespace {

void check_boxes(const Tensor& boxes) {
  check(boxes.rank() == 3 && may_equal(boxes.dim(2), 4), "boxes must be [batch, count, 4], but their shape is {}.",
        boxes.shape());
}

}  // namespace

TensorMeta infer_nms_mask(const Tensor& boxes, const Tensor& groups, double threshold, double eta, double margin,
                          int64_t limit) {
  check_boxes(boxes);
  const Shape shape{boxes.dim(0), boxes.dim(1)};
  check_operand("groups", groups, shape, DType::int64);
  return {shape, DType::boolean};
}

TensorMeta infer_nms_decay(const Tensor& boxes, const Tensor& scores, double threshold, int64_t limit, bool gaussian,
                           double sigma, double margin) {
  check_boxes(boxes);
  check(scores.rank() == 3 && may_equal(scores.dim(0), boxes.dim(0)) && may_equal(scores.dim(2), boxes.dim(1)) &&
            scores.dtype() == boxes.dtype(),
        "boxes of {} need scores of that dtype and the shape [batch, classes, count], but those are {}.", boxes.meta(),
        scores.meta());
  return {scores.shape(), scores.dtype()};
}

}  // namespace sampan::ops
