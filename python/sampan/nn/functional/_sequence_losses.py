"""Losses that sum over every alignment of an input sequence with its labels."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import int64, is_floating
from sampan.nn.functional._reduction import check_reduction, reduce
from sampan.tensor._precision import narrowed, widened


def _targets(
    function: str, labels: Tensor, input_lengths: Tensor, label_lengths: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    if any(is_floating(item.dtype) for item in (labels, input_lengths, label_lengths)):
        raise ValueError(
            f"{function}: labels and lengths must be integers, "
            f"but are {labels.dtype}, {input_lengths.dtype} and {label_lengths.dtype}."
        )
    return labels.astype(int64), _ops.flatten(input_lengths.astype(int64)), _ops.flatten(label_lengths.astype(int64))


def ctc_loss(
    log_probs: Tensor,
    labels: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    reduction: str = "mean",
    norm_by_times: bool = False,
    zero_infinity: bool = False,
) -> Tensor:
    """Connectionist temporal classification: minus the log-probability of all paths that spell ``labels``.

    Despite its name, ``log_probs`` holds logits, as ``[time, batch, classes]``; ``labels`` is ``[batch, length]``.
    "mean" first divides each loss by its number of labels. ``norm_by_times`` divides only the gradient, by the input's
    length. A sequence too short for its labels has the loss 0, as has with ``zero_infinity`` one whose paths are all
    impossible.
    """
    check_reduction("ctc_loss", reduction, AssertionError)
    labels, steps, lengths = _targets("ctc_loss", labels, input_lengths, label_lengths)
    losses = _ops.ctc_loss(_ops.log_softmax(widened(log_probs)), labels, steps, lengths, blank)
    if norm_by_times:
        losses = _ops.set_value(losses / _ops.maximum(steps, 1).astype(losses.dtype), losses)
    if zero_infinity:
        losses = _ops.where(_ops.isinf(losses), 0.0, losses)
    if reduction == "mean":
        losses = losses / _ops.maximum(lengths, 1).astype(losses.dtype)
    return narrowed(reduce("ctc_loss", losses, reduction), log_probs)


def rnnt_loss(
    input: Tensor,
    label: Tensor,
    input_lengths: Tensor,
    label_lengths: Tensor,
    blank: int = 0,
    fastemit_lambda: float = 0.001,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """The transducer loss (Graves, 2012) of the log-probabilities ``input``, ``[batch, time, length + 1, classes]``.

    FastEmit multiplies the gradient of the labels, but not of the blanks, by ``1 + fastemit_lambda``.
    """
    targets = _targets("rnnt_loss", label, input_lengths, label_lengths)
    return reduce("rnnt_loss", _ops.rnnt_loss(input, *targets, blank, fastemit_lambda), reduction)
