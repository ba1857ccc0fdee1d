"""The distribution of one choice among several."""

from __future__ import annotations

import math
from collections.abc import Callable

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.distribution._tools import Parameter, Shape, as_parameters, categories, check_same_kind
from sampan.distribution.distribution import Distribution


class Categorical(Distribution):
    """A choice among the positions of the last axis of ``logits``.

    As in Paddle, ``logits`` is read in two ways. ``sample``, ``entropy`` and ``kl_divergence`` take their
    softmax, while ``probs`` and ``log_prob`` divide them by their sum.
    """

    def __init__(self, logits: Parameter, name: str | None = None) -> None:
        (self.logits,) = as_parameters(logits)
        if self.logits.ndim == 0:
            raise ValueError("Categorical: logits needs an axis of categories, but is 0-D.")
        self.name = name or "Categorical"
        self.dtype = self.logits.dtype
        super().__init__(dims_of(self.logits)[:-1])

    def sample(self, shape: Shape = ()) -> Tensor:
        sizes = self._extend_shape(shape)
        draws = categories(_ops.softmax(self.logits, -1), math.prod(shape))
        return _ops.reshape(_ops.transpose(draws, [-1, *range(draws.ndim - 1)]), sizes)

    def _expectation(self, function: Callable[[Tensor], Tensor], keepdim: bool) -> Tensor:
        """Of a function of the log-probabilities, which may be infinite for a category that never occurs."""
        logs = _ops.log_softmax(self.logits, -1)
        return _ops.sum(_ops.exp(logs) * _ops.where(logs == -math.inf, 0, function(logs)), [-1], keepdim)

    def entropy(self) -> Tensor:
        return self._expectation(_ops.negative, False)

    def kl_divergence(self, other: Categorical) -> Tensor:
        """The divergence, with a last axis of size 1."""
        check_same_kind(Categorical, other)
        return self._expectation(lambda logs: logs - _ops.log_softmax(other.logits, -1), True)

    def probs(self, value: Tensor) -> Tensor:
        """The shares of the categories that ``value`` names. Its last axis lists them, and the others broadcast."""
        shares = self.logits / _ops.sum(self.logits, [-1], True)
        if shares.ndim == 1:
            return _ops.index_get(shares, [value])
        if value.ndim not in (1, shares.ndim):
            raise ValueError(
                f"Categorical: value must be 1-D or {shares.ndim}-D as logits is, but has shape {list(value.shape)}."
            )
        value = _ops.unsqueeze(value, list(range(shares.ndim - value.ndim)))
        shares, value = _ops.broadcast_tensors([shares, value], [-1])
        return _ops.take_along_axis(shares, value, -1)

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of ``probs``."""
        return _ops.log(self.probs(value))
