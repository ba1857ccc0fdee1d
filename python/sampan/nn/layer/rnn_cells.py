"""One step of a recurrent network. A cell maps ``(inputs, states)`` to ``(outputs, new states)``."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DTypeLike, as_dtype, get_default_dtype
from sampan.framework.param_attr import ParamAttr, ParamAttrLike
from sampan.nn import functional as F
from sampan.nn.initializer import Constant, Uniform
from sampan.nn.layer.layers import Layer
from sampan.utils.layers_utils import flatten, is_sequence

__all__ = ["GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNNCell"]


def _map_shapes(function: Callable[[Sequence[int]], Tensor], shapes: Any) -> Any:
    if isinstance(shapes, dict):
        return {key: _map_shapes(function, item) for key, item in shapes.items()}
    if not any(map(is_sequence, shapes)):
        return function(shapes)
    items = [_map_shapes(function, item) for item in shapes]
    return type(shapes)(*items) if hasattr(shapes, "_fields") else type(shapes)(items)


class RNNCellBase(Layer):
    """The base of cells. A subclass defines ``forward``, and ``state_shape`` if its states are to start as zeros."""

    def get_initial_states(
        self,
        batch_ref: Any,
        shape: Any = None,
        dtype: Any = None,
        init_value: float = 0.0,
        batch_dim_idx: int = 0,
    ) -> Any:
        """States full of ``init_value``, for as many sequences as ``batch_ref`` has on axis ``batch_dim_idx``.

        ``shape`` is one without the batch axis, or a nest of them, and is ``state_shape`` by default. ``dtype`` is one
        for all or a like nest, by default ``state_dtype`` or else the default dtype.
        """
        batch = dims_of(flatten(batch_ref)[0])[batch_dim_idx]
        if dtype is None:
            try:
                dtype = self.state_dtype
            except NotImplementedError:
                dtype = get_default_dtype()
        dtypes = iter(flatten(dtype))

        def filled(sizes: Sequence[int]) -> Tensor:
            own = sizes[1:] if len(sizes) > 0 and sizes[0] == -1 else sizes
            return _ops.full([batch, *own], init_value, as_dtype(next(dtypes) if is_sequence(dtype) else dtype))

        return _map_shapes(filled, self.state_shape if shape is None else shape)

    @property
    def state_shape(self) -> Any:
        """The shape of the state without its batch axis, or a nest of them."""
        raise NotImplementedError(f"{type(self).__name__} must define state_shape, or be given its initial states.")

    @property
    def state_dtype(self) -> Any:
        """The dtype of the states, or a nest of them."""
        raise NotImplementedError(f"{type(self).__name__} does not define state_dtype.")


class _LinearCell(RNNCellBase):
    """A cell whose gates are sums of a product with the input and one with the hidden state."""

    def __init__(
        self, input_size: int, hidden_size: int, gates: int, state_size: int, attrs: Sequence[ParamAttrLike]
    ) -> None:
        super().__init__()
        if hidden_size <= 0:
            raise ValueError(f"hidden_size of {type(self).__name__} must be greater than 0, but is {hidden_size}.")
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.weight_ih = self._make([gates * hidden_size, input_size], attrs[0])
        self.weight_hh = self._make([gates * hidden_size, state_size], attrs[1])
        self.bias_ih = self._make([gates * hidden_size], attrs[2])
        self.bias_hh = self._make([gates * hidden_size], attrs[3])

    def _make(self, shape: list[int], attr: ParamAttrLike) -> Any:
        is_bias = len(shape) == 1
        if attr is False:  # Paddle keeps a frozen parameter in its place, and its checkpoints have it
            attr = ParamAttr(initializer=Constant(0.0 if is_bias else 1.0), trainable=False)
        reach = 1 / math.sqrt(self.hidden_size)
        return self.create_parameter(shape, attr, is_bias=is_bias, default_initializer=Uniform(-reach, reach))

    def _products(self, inputs: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        return (
            F.linear(inputs, _ops.transpose(self.weight_ih, [1, 0]), self.bias_ih),
            F.linear(hidden, _ops.transpose(self.weight_hh, [1, 0]), self.bias_hh),
        )

    def _split(self, gates: Tensor, count: int) -> list[Tensor]:
        return _ops.split(gates, [self.hidden_size] * count, -1)

    def _mode(self) -> str | None:
        """The name of this arithmetic in the `rnn` operator, if it has one."""
        raise NotImplementedError

    @property
    def state_dtype(self) -> DTypeLike:
        return as_dtype(self.weight_hh.dtype)

    @property
    def state_shape(self) -> Any:
        return (self.hidden_size,)

    def extra_repr(self) -> str:
        return f"{self.input_size}, {self.hidden_size}"


class SimpleRNNCell(_LinearCell):
    """``h = activation(inputs @ weight_ih.T + bias_ih + h @ weight_hh.T + bias_hh)``, with "tanh" or "relu"."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNNCell: activation must be 'tanh' or 'relu', but is {activation!r}.")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, 1, hidden_size, attrs)
        self.activation = activation
        self._activation_fn: Callable[[Tensor], Tensor] = F.tanh if activation == "tanh" else F.relu

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        given, kept = self._products(inputs, self.get_initial_states(inputs) if states is None else states)
        hidden = self._activation_fn(given + kept)
        return hidden, hidden

    def _mode(self) -> str | None:
        return "RNN_TANH" if self._activation_fn is F.tanh else "RNN_RELU" if self._activation_fn is F.relu else None

    def extra_repr(self) -> str:
        return super().extra_repr() + ("" if self.activation == "tanh" else f", activation={self.activation}")


class LSTMCell(_LinearCell):
    """A long short-term memory cell, whose state is ``(h, c)``.

    The weights' rows are the gates i, f, g and o: ``c = sigmoid(f) * c + sigmoid(i) * tanh(g)``, and
    ``h = sigmoid(o) * tanh(c)``. With ``proj_size``, h is then multiplied by ``weight_ho`` to have that size.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        if proj_size and not 0 < proj_size < hidden_size:
            raise ValueError(f"proj_size must be in [0, hidden_size), but they are {proj_size} and {hidden_size}.")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, 4, proj_size or hidden_size, attrs)
        self.proj_size = proj_size
        if proj_size:
            self.weight_ho = self._make([hidden_size, proj_size], weight_hh_attr)
        self._gate_activation = F.sigmoid
        self._activation = F.tanh

    def forward(self, inputs: Tensor, states: Sequence[Tensor] | None = None) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        hidden, cell = self.get_initial_states(inputs) if states is None else states
        given, kept = self._products(inputs, hidden)
        admit, forget, candidate, show = self._split(given + kept, 4)
        cell = self._gate_activation(forget) * cell + self._gate_activation(admit) * self._activation(candidate)
        hidden = self._gate_activation(show) * self._activation(cell)
        if self.proj_size:
            hidden = _ops.matmul(hidden, self.weight_ho)
        return hidden, (hidden, cell)

    def _mode(self) -> str | None:
        is_standard = self._gate_activation is F.sigmoid and self._activation is F.tanh and not self.proj_size
        return "LSTM" if is_standard else None

    @property
    def state_shape(self) -> Any:
        return (self.proj_size or self.hidden_size,), (self.hidden_size,)


class GRUCell(_LinearCell):
    """A gated recurrent unit.

    The weights' rows are the gates r, z and c. With x and y for the products with the input and the state,
    ``c = tanh(x_c + sigmoid(r) * y_c)``, and ``h = sigmoid(z) * h + (1 - sigmoid(z)) * c``.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__(input_size, hidden_size, 3, hidden_size, attrs)
        self._gate_activation = F.sigmoid
        self._activation = F.tanh

    def forward(self, inputs: Tensor, states: Tensor | None = None) -> tuple[Tensor, Tensor]:
        hidden = self.get_initial_states(inputs) if states is None else states
        given, kept = (self._split(product, 3) for product in self._products(inputs, hidden))
        reset = self._gate_activation(given[0] + kept[0])
        update = self._gate_activation(given[1] + kept[1])
        candidate = self._activation(given[2] + reset * kept[2])
        hidden = (hidden - candidate) * update + candidate
        return hidden, hidden

    def _mode(self) -> str | None:
        return "GRU" if self._gate_activation is F.sigmoid and self._activation is F.tanh else None


def fused_mode(cell: Any) -> str | None:
    """The mode in which the `rnn` operator does all that calling ``cell`` would, if there is one."""
    if type(cell) not in (SimpleRNNCell, LSTMCell, GRUCell) or cell._forward_pre_hooks or cell._forward_post_hooks:
        return None
    mode: str | None = cell._mode()
    return mode
