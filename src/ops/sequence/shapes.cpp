#include "ops/operands.h"
#include "ops/sequence/rules.h"

namespace sampan::ops {
namespace {

TensorMeta losses(const Tensor& log_probs, Dim batch, const Tensor& labels, const Tensor& input_lengths,
                  const Tensor& label_lengths, int64_t blank) {
  check(labels.rank() == 2 && may_equal(labels.dim(0), batch) && labels.dtype() == DType::int64,
        "the labels must be int64, with a row for each of the {} sequences, but are {}.", batch, labels.meta());
  for (const Tensor* lengths : {&input_lengths, &label_lengths}) {
    check(may_equal(lengths->shape(), Shape{batch}) && lengths->dtype() == DType::int64,
          "there must be an int64 length for each of the {} sequences, but the lengths are {}.", batch,
          lengths->meta());
  }
  check(blank >= 0 && may_be_at_least(log_probs.dim(-1) - 1, blank), "blank must be one of the {} classes, but is {}.",
        log_probs.dim(-1), blank);
  return {{batch}, log_probs.dtype()};
}

TensorMeta gradient(const Tensor& log_probs, const Tensor& loss_grad, const TensorMeta& loss) {
  check_operand("loss_grad", loss_grad, loss.shape, loss.dtype);
  return {log_probs.shape(), log_probs.dtype()};
}

}  // namespace

TensorMeta infer_ctc_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
                          const Tensor& label_lengths, int64_t blank) {
  check(log_probs.rank() == 3, "log_probs must be [time, batch, classes], but its shape is {}.", log_probs.shape());
  return losses(log_probs, log_probs.dim(1), labels, input_lengths, label_lengths, blank);
}

TensorMeta infer_ctc_loss_grad(const Tensor& log_probs, const Tensor& loss_grad, const Tensor& labels,
                               const Tensor& input_lengths, const Tensor& label_lengths, int64_t blank) {
  return gradient(log_probs, loss_grad, infer_ctc_loss(log_probs, labels, input_lengths, label_lengths, blank));
}

TensorMeta infer_rnnt_loss(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths,
                           const Tensor& label_lengths, int64_t blank, double fastemit) {
  check(log_probs.rank() == 4, "the input must be [batch, time, labels + 1, classes], but its shape is {}.",
        log_probs.shape());
  return losses(log_probs, log_probs.dim(0), labels, input_lengths, label_lengths, blank);
}

TensorMeta infer_rnnt_loss_grad(const Tensor& log_probs, const Tensor& loss_grad, const Tensor& labels,
                                const Tensor& input_lengths, const Tensor& label_lengths, int64_t blank,
                                double fastemit) {
  return gradient(log_probs, loss_grad,
                  infer_rnnt_loss(log_probs, labels, input_lengths, label_lengths, blank, fastemit));
}

TensorMeta infer_trace_beams(const Tensor& parents) {
  check(parents.rank() == 3, "parents must be [time, batch, beams], but its shape is {}.", parents.shape());
  return {parents.shape(), parents.dtype()};
}

}  // namespace sampan::ops
