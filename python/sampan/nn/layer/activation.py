"""Activation functions as layers."""

from __future__ import annotations

from sampan._core import Tensor
from sampan.framework.aliases import aliases
from sampan.framework.dtype import get_default_dtype
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn import functional as F
from sampan.nn.initializer import Constant
from sampan.nn.layer.describe import describe
from sampan.nn.layer.layers import Layer

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "GLU",
    "SELU",
    "Hardshrink",
    "Hardsigmoid",
    "Hardswish",
    "Hardtanh",
    "LeakyReLU",
    "LogSigmoid",
    "LogSoftmax",
    "Maxout",
    "Mish",
    "PReLU",
    "RReLU",
    "ReLU",
    "ReLU6",
    "Sigmoid",
    "Silu",
    "Softmax",
    "Softmax2D",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Swish",
    "Tanh",
    "Tanhshrink",
    "ThresholdedReLU",
]


class _Activation(Layer):
    _shown: tuple[str, ...] = ()  # the settings that `repr` lists

    def __init__(self, name: str | None = None) -> None:
        super().__init__()
        self._name = name

    @property
    def name(self) -> str | None:
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = name

    def extra_repr(self) -> str:
        return describe(**{key: getattr(self, f"_{key}") for key in self._shown}, name=self._name)


class ReLU(_Activation):
    """Computes ``max(x, 0)``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class ReLU6(_Activation):
    """Computes ``min(max(x, 0), 6)``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(x)


class LeakyReLU(_Activation):
    """Computes ``x`` where it is positive, and ``negative_slope * x`` elsewhere."""

    _shown = ("negative_slope",)

    def __init__(self, negative_slope: float = 0.01, name: str | None = None) -> None:
        super().__init__(name)
        self._negative_slope = negative_slope

    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self._negative_slope)


class ThresholdedReLU(_Activation):
    """Computes ``x`` where it is above ``threshold``, and ``value`` elsewhere."""

    _shown = ("threshold", "value")

    def __init__(self, threshold: float = 1.0, value: float = 0.0, name: str | None = None) -> None:
        super().__init__(name)
        self._threshold = threshold
        self._value = value

    def forward(self, x: Tensor) -> Tensor:
        return F.thresholded_relu(x, self._threshold, self._value)


class ELU(_Activation):
    """Computes ``x`` where it is positive, and ``alpha * (exp(x) - 1)`` elsewhere."""

    _shown = ("alpha",)

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._alpha = alpha

    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self._alpha)


class CELU(_Activation):
    """Computes ``x`` where it is positive, and ``alpha * (exp(x / alpha) - 1)`` elsewhere."""

    _shown = ("alpha",)

    def __init__(self, alpha: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._alpha = alpha

    def forward(self, x: Tensor) -> Tensor:
        return F.celu(x, self._alpha)


class SELU(_Activation):
    """Computes ``scale * elu(x, alpha)``."""

    _shown = ("scale", "alpha")

    def __init__(
        self, scale: float = 1.0507009873554805, alpha: float = 1.6732632423543772, name: str | None = None
    ) -> None:
        super().__init__(name)
        self._scale = scale
        self._alpha = alpha

    def forward(self, x: Tensor) -> Tensor:
        return F.selu(x, self._scale, self._alpha)


class GELU(_Activation):
    """Computes ``x`` times the normal distribution function of ``x``, or an approximation by tanh."""

    _shown = ("approximate",)

    def __init__(self, approximate: bool | str = False, name: str | None = None) -> None:
        super().__init__(name)
        self._approximate = approximate

    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x, self._approximate)


class GLU(_Activation):
    """Computes the first half of ``x`` along ``axis`` times the sigmoid of the second half."""

    _shown = ("axis",)

    @aliases(axis="dim")
    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.glu(x, self._axis)


class Silu(_Activation):
    """Computes ``x * sigmoid(x)``."""

    _shown = ("inplace",)

    def __init__(self, inplace: bool = False, name: str | None = None) -> None:
        super().__init__(name)
        self._inplace = inplace

    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x, self._inplace)


class Swish(_Activation):
    """Computes ``x * sigmoid(x)``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.swish(x)


class Mish(_Activation):
    """Computes ``x * tanh(softplus(x))``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.mish(x)


class Sigmoid(_Activation):
    """Computes ``1 / (1 + exp(-x))``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class LogSigmoid(_Activation):
    """Computes ``log(sigmoid(x))``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.log_sigmoid(x)


class Tanh(_Activation):
    """Computes the hyperbolic tangent."""

    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Tanhshrink(_Activation):
    """Computes ``x - tanh(x)``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.tanhshrink(x)


class Hardtanh(_Activation):
    """Computes ``x`` clipped to ``[min, max]``."""

    _shown = ("min", "max")

    def __init__(self, min: float = -1.0, max: float = 1.0, name: str | None = None) -> None:
        super().__init__(name)
        self._min = min
        self._max = max

    def forward(self, x: Tensor) -> Tensor:
        return F.hardtanh(x, self._min, self._max)


class Hardsigmoid(_Activation):
    """Computes ``x / 6 + 1 / 2`` clipped to ``[0, 1]``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.hardsigmoid(x)


class Hardswish(_Activation):
    """Computes ``x * relu6(x + 3) / 6``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.hardswish(x)


class Hardshrink(_Activation):
    """Computes ``x`` where its magnitude is above ``threshold``, and zero elsewhere."""

    _shown = ("threshold",)

    @aliases(threshold="lambd")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name)
        self._threshold = threshold

    def forward(self, x: Tensor) -> Tensor:
        return F.hardshrink(x, self._threshold)


class Softshrink(_Activation):
    """Computes ``x`` moved towards zero by ``threshold``, stopping there."""

    _shown = ("threshold",)

    @aliases(threshold="lambd")
    def __init__(self, threshold: float = 0.5, name: str | None = None) -> None:
        super().__init__(name)
        self._threshold = threshold

    def forward(self, x: Tensor) -> Tensor:
        return F.softshrink(x, self._threshold)


class Softplus(_Activation):
    """Computes ``log(1 + exp(beta * x)) / beta``, or ``x`` where ``beta * x`` is above ``threshold``."""

    _shown = ("beta", "threshold")

    def __init__(self, beta: float = 1, threshold: float = 20, name: str | None = None) -> None:
        super().__init__(name)
        self._beta = beta
        self._threshold = threshold

    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x, self._beta, self._threshold)


class Softsign(_Activation):
    """Computes ``x / (1 + abs(x))``."""

    def forward(self, x: Tensor) -> Tensor:
        return F.softsign(x)


class Softmax(_Activation):
    """Computes ``exp(x)``, scaled to sum to one along ``axis``."""

    _shown = ("axis",)

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self._axis)


class LogSoftmax(_Activation):
    """Computes the logarithm of the softmax along ``axis``."""

    _shown = ("axis",)

    def __init__(self, axis: int = -1, name: str | None = None) -> None:
        super().__init__(name)
        self._axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.log_softmax(x, self._axis)


class PReLU(_Activation):
    """A leaky ReLU whose slope is learned: one for all channels, or one for each."""

    _shown = ("num_parameters", "data_format", "init", "dtype")

    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: ParamAttrLike = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self._dtype = get_default_dtype()
        self._num_parameters = num_parameters
        self._init = init
        self._weight_attr = weight_attr
        self._data_format = data_format
        self._weight = self.create_parameter([num_parameters], weight_attr, default_initializer=Constant(init))

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self._data_format)


class Softmax2D(_Activation):
    """Computes the softmax over the channels at each pixel of ``[N, C, H, W]`` or ``[C, H, W]``."""

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim not in (3, 4):
            raise AssertionError(f"Softmax2D: x must be 3-D or 4-D, but its shape is {list(x.shape)}.")
        return F.softmax(x, -3)


class Maxout(_Activation):
    """Takes the greatest of every ``groups`` neighbouring channels."""

    _shown = ("groups", "axis")

    def __init__(self, groups: int, axis: int = 1, name: str | None = None) -> None:
        super().__init__(name)
        self._groups = groups
        self._axis = axis

    def forward(self, x: Tensor) -> Tensor:
        return F.maxout(x, self._groups, self._axis)


class RReLU(_Activation):
    """A leaky ReLU whose slopes are drawn from ``[lower, upper]`` while training, and are their average otherwise."""

    def __init__(self, lower: float = 0.125, upper: float = 0.3333333333333333, name: str | None = None) -> None:
        super().__init__(name)
        self._lower = lower
        self._upper = upper

    def forward(self, x: Tensor) -> Tensor:
        return F.rrelu(x, self._lower, self._upper, self.training)

    def extra_repr(self) -> str:
        return describe(
            lower=self._lower, upper=self._upper, training=self.training, dtype=self._dtype, name=self._name
        )
