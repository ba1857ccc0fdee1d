"""Output layers for very many classes, which hold their weights and give the loss."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor
from sampan.framework.dtype import get_default_dtype
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn import functional as F
from sampan.nn.functional._many_class_losses import cluster_log_probs
from sampan.nn.layer.container import LayerList, ParameterList
from sampan.nn.layer.layers import Layer


class HSigmoidLoss(Layer):
    """The hierarchical sigmoid loss. With ``is_custom``, ``num_classes`` counts the given tree's inner nodes."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if num_classes < 2 and not is_custom:
            raise ValueError(f"HSigmoidLoss: num_classes must be at least 2, but is {num_classes}.")
        self._feature_size = feature_size
        self._num_classes = num_classes
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self._is_custom = is_custom
        self._is_sparse = is_sparse
        self._name = name
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self, input: Tensor, label: Tensor, path_table: Tensor | None = None, path_code: Tensor | None = None
    ) -> Tensor:
        return F.hsigmoid_loss(
            input, label, self._num_classes, self.weight, self.bias, path_table, path_code, self._is_sparse
        )


class AdaptiveLogSoftmaxWithLoss(Layer):
    """A softmax that scores rare classes in clusters, split at ``cutoffs``, each ``div_value`` times narrower.

    Classes must be numbered from the most frequent. It returns the labels' log-probabilities and the loss.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: ParamAttrLike = None,
        bias_attr: ParamAttrLike = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(dtype=get_default_dtype())
        if not cutoffs or any(
            not low < high == int(high) for low, high in itertools.pairwise([0, *cutoffs, n_classes])
        ):
            raise ValueError(
                f"AdaptiveLogSoftmaxWithLoss: cutoffs must be rising integers in [1, {n_classes}), but are {cutoffs}."
            )
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = [*map(int, cutoffs), n_classes]
        self.div_value = div_value
        self.is_head_bias = head_bias
        self._weight_attr = weight_attr
        self._bias_attr = bias_attr
        self.shortlist_size = self.cutoffs[0]
        self.n_clusters = len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        self.head_bias = self.create_parameter([self.head_size], bias_attr if head_bias else False, is_bias=True)
        self.tail_weights = LayerList()
        for depth, (low, high) in enumerate(itertools.pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**depth)
            shapes = [in_features, width], [width, high - low]
            self.tail_weights.append(ParameterList([self.create_parameter(shape, weight_attr) for shape in shapes]))

    def _tails(self) -> list[list[Tensor]]:
        return [list(pair.parameters()) for pair in self.tail_weights]

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        return F.adaptive_log_softmax_with_loss(
            input, label, self.head_weight, self._tails(), self.cutoffs, self.head_bias
        )

    def log_prob(self, input: Tensor) -> Tensor:
        """The log-probability of every class, as ``[N, n_classes]``."""
        head = F.log_softmax(F.linear(input, self.head_weight, self.head_bias))
        shortlist, *clusters = _ops.split(head, [self.shortlist_size] + [1] * self.n_clusters, -1)
        tails = [
            cluster + cluster_log_probs(input, pair) for cluster, pair in zip(clusters, self._tails(), strict=True)
        ]
        return _ops.concat([shortlist, *tails], -1)

    def predict(self, input: Tensor) -> Tensor:
        """The most probable class of each sample."""
        return _ops.argmax(self.log_prob(input), -1)
