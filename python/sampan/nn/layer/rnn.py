"""Recurrent layers: a cell run over the steps of a batch of sequences, and stacks of those."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import int64
from sampan.framework.param_attr import ParamAttrLike
from sampan.nn import functional as F
from sampan.nn._stepping import choose_rows, run_steps, swap_first_axes
from sampan.nn.layer.container import LayerList
from sampan.nn.layer.layers import Layer
from sampan.nn.layer.rnn_cells import GRUCell, LSTMCell, RNNCellBase, SimpleRNNCell, fused_mode
from sampan.tensor._sizes import Size, is_exactly
from sampan.utils.layers_utils import flatten, map_structure

__all__ = ["GRU", "LSTM", "RNN", "BiRNN", "GRUCell", "LSTMCell", "RNNCellBase", "SimpleRNN", "SimpleRNNCell"]


def _weights_of(cells: Sequence[Any]) -> list[Tensor]:
    matrices = [weight for cell in cells for weight in (cell.weight_ih, cell.weight_hh)]
    return matrices + [bias for cell in cells for bias in (cell.bias_ih, cell.bias_hh)]


def _run_fused(cell: Any, mode: str, inputs: Tensor, states: Any, is_reverse: bool) -> tuple[Tensor, Any]:
    state = [_ops.unsqueeze(part, [0]) for part in flatten(states)]
    x = _ops.flip(inputs, [0]) if is_reverse else inputs
    out, *last = _ops.rnn(x, state, _weights_of([cell]), None, mode, 1, False)
    return _ops.flip(out, [0]) if is_reverse else out, (last[0][0], last[1][0]) if mode == "LSTM" else last[0][0]


def _run_stepwise(
    cell: Any, inputs: Any, states: Any, lengths: Tensor | None, is_reverse: bool, kwargs: dict[str, Any]
) -> tuple[Any, Any]:
    steps = dims_of(flatten(inputs)[0])[0]
    if is_exactly(steps, 0):
        raise ValueError("rnn: the sequences must have at least one step.")

    def step(number: Size, before: Any) -> tuple[Any, Any, Tensor | bool]:
        time = steps - 1 - number if is_reverse else number
        outputs, after = cell(map_structure(lambda x: _ops.select(x, 0, time), inputs), before, **kwargs)
        if lengths is not None:
            within = lengths.astype(int64) > time
            after = map_structure(lambda new, old: choose_rows(within, new, old), after, before)
        return outputs, after, number + 1 < steps

    outputs, states = run_steps(step, states)
    return map_structure(lambda x: _ops.flip(x, [0]), outputs) if is_reverse else outputs, states


def rnn(
    cell: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    is_reverse: bool = False,
    **kwargs: Any,
) -> tuple[Any, Any]:
    """Run ``cell`` over each step of ``inputs``, as `RNN` does."""
    if not time_major:
        inputs = map_structure(swap_first_axes, inputs)
    if initial_states is None:
        initial_states = cell.get_initial_states(batch_ref=inputs, batch_dim_idx=1)
    mode = fused_mode(cell)
    if mode is not None and sequence_length is None and not kwargs and inputs.ndim == 3:
        outputs, states = _run_fused(cell, mode, inputs, initial_states, is_reverse)
    else:
        outputs, states = _run_stepwise(cell, inputs, initial_states, sequence_length, is_reverse, kwargs)
    return outputs if time_major else map_structure(swap_first_axes, outputs), states


def birnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    initial_states: Any = None,
    sequence_length: Tensor | None = None,
    time_major: bool = False,
    **kwargs: Any,
) -> tuple[Any, tuple[Any, Any]]:
    """Run a cell each way over ``inputs``, as `BiRNN` does."""
    if initial_states is not None and len(initial_states) != 2:
        raise AssertionError(f"initial_states must have a state for each direction, but has {len(initial_states)}.")
    first_fw, first_bw = (None, None) if initial_states is None else initial_states
    forward, last_fw = rnn(cell_fw, inputs, first_fw, sequence_length, time_major, False, **kwargs)
    backward, last_bw = rnn(cell_bw, inputs, first_bw, sequence_length, time_major, True, **kwargs)
    return map_structure(lambda *both: _ops.concat(both, -1), forward, backward), (last_fw, last_bw)


def split_states(states: Any, bidirectional: bool = False, state_components: int = 1) -> list[Any]:
    """From ``[layers * directions, batch, size]``, or a tuple of those, to the states of each `RNN` or `BiRNN`."""
    cells = states.unbind(0) if state_components == 1 else list(zip(*(part.unbind(0) for part in states), strict=True))
    return list(zip(cells[::2], cells[1::2], strict=True)) if bidirectional else list(cells)


def concat_states(states: Any, bidirectional: bool = False, state_components: int = 1) -> Any:
    """The reverse of `split_states`."""
    tensors = flatten(states)
    parts = tuple(_ops.stack(tensors[first::state_components], 0) for first in range(state_components))
    return parts[0] if state_components == 1 else parts


class RNN(Layer):
    """Runs ``cell`` over ``[batch, steps, ...]``, or with ``time_major`` over ``[steps, batch, ...]``.

    Returns the outputs of all steps and the last state. Inputs, outputs and states may be nests of tensors. From its
    ``sequence_length`` on, a sequence keeps its state, though the cell still gives outputs.
    """

    def __init__(self, cell: Layer, is_reverse: bool = False, time_major: bool = False) -> None:
        super().__init__()
        self.cell = cell
        self.is_reverse = is_reverse
        self.time_major = time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        return rnn(self.cell, inputs, initial_states, sequence_length, self.time_major, self.is_reverse, **kwargs)


class BiRNN(Layer):
    """An `RNN` each way. Their outputs are joined on the last axis, and their states make a pair."""

    def __init__(self, cell_fw: Layer, cell_bw: Layer, time_major: bool = False) -> None:
        super().__init__()
        sizes = [getattr(cell, "input_size", None) for cell in (cell_fw, cell_bw)]
        if sizes[0] != sizes[1]:
            raise ValueError(f"BiRNN: the two cells must have the same input_size, but have {sizes}.")
        self.cell_fw = cell_fw
        self.cell_bw = cell_bw
        self.time_major = time_major

    def forward(
        self, inputs: Any, initial_states: Any = None, sequence_length: Tensor | None = None, **kwargs: Any
    ) -> tuple[Any, Any]:
        return birnn(self.cell_fw, self.cell_bw, inputs, initial_states, sequence_length, self.time_major, **kwargs)


class RNNBase(LayerList):
    """``num_layers`` recurrent layers, with dropout between them. ``mode`` is LSTM, GRU, RNN_TANH or RNN_RELU.

    Takes ``[batch, steps, input_size]``, or with ``time_major`` steps first. Returns the last layer's outputs and the
    final state, ``[num_layers * directions, batch, hidden_size]``. Without ``proj_size``, the outputs are zero from
    each ``sequence_length`` on.

    ``weight_ih_l0`` and its kin are second names for the cells' parameters. To replace one, assign to the cell's.
    As in Paddle, the cells are called, and their hooks run, only with ``proj_size``. `RNN` runs any cell's hooks.
    """

    def __init__(
        self,
        mode: str,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
    ) -> None:
        super().__init__()
        if direction not in ("forward", "bidirect", "bidirectional"):
            raise ValueError(f"direction should be forward or bidirect (or bidirectional), but is {direction!r}.")
        if mode not in ("LSTM", "GRU", "RNN_TANH", "RNN_RELU") or (proj_size and mode != "LSTM"):
            raise ValueError(f"There is no recurrent layer with mode={mode!r} and proj_size={proj_size}.")
        self.mode = mode
        self.input_size = input_size
        self.hidden_size = hidden_size
        self.dropout = dropout
        self.num_directions = 1 if direction == "forward" else 2
        self.time_major = time_major
        self.num_layers = num_layers
        self.state_components = 2 if mode == "LSTM" else 1
        self.proj_size = proj_size
        self.could_use_cudnn = not proj_size  # Paddle's name for running as one operator

        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        for number in range(num_layers):
            size = self.num_directions * (proj_size or hidden_size) if number else input_size
            cells = [self._make_cell(size, attrs) for _ in range(self.num_directions)]
            self.append(RNN(cells[0], False, time_major) if len(cells) == 1 else BiRNN(cells[0], cells[1], time_major))
        self._add_flat_names(attrs[2] is not False, attrs[3] is not False)

    def _make_cell(self, input_size: int, attrs: tuple[Any, Any, Any, Any]) -> Any:
        if self.mode == "LSTM":
            return LSTMCell(input_size, self.hidden_size, *attrs, self.proj_size)
        if self.mode == "GRU":
            return GRUCell(input_size, self.hidden_size, *attrs)
        return SimpleRNNCell(input_size, self.hidden_size, self.mode.removeprefix("RNN_").lower(), *attrs)

    def _add_flat_names(self, has_bias_ih: bool, has_bias_hh: bool) -> None:
        kinds = ["weight_ih", "weight_hh"] + ["bias_ih"] * has_bias_ih + ["bias_hh"] * has_bias_hh
        places = itertools.product(range(self.num_layers), ["", "_reverse"][: self.num_directions], kinds)
        # Paddle hands these names out by position, so that with a projection or without a bias some land on the wrong
        # parameter. Its checkpoints have them so.
        for (number, suffix, kind), parameter in zip(places, self.parameters(), strict=False):
            setattr(self, f"{kind}_l{number}{suffix}", parameter)

    def _stacked(self) -> list[Any]:
        """The recurrent layers, without any that a subclass adds after them."""
        return list(self)[: self.num_layers]

    def flatten_parameters(self) -> None:
        """In Paddle this lays the weights out for cuDNN. Here they need no preparing."""

    def forward(
        self, inputs: Tensor, initial_states: Any = None, sequence_length: Tensor | None = None
    ) -> tuple[Tensor, Any]:
        if inputs.ndim != 3:
            raise ValueError(
                f"{type(self).__name__} takes a 3-D batch of sequences, but got shape {list(inputs.shape)}."
            )
        if initial_states is None:
            rows = [self.num_layers * self.num_directions, dims_of(inputs)[1 if self.time_major else 0]]
            sizes = [self.proj_size or self.hidden_size, self.hidden_size][: self.state_components]
            initial_states = [_ops.full([*rows, size], 0, inputs.dtype) for size in sizes]
        state = flatten(initial_states)
        if not self.could_use_cudnn:
            return self._run_layers(inputs, state[0] if self.state_components == 1 else state, sequence_length)
        cells = [cell for layer in self._stacked() for cell in layer._sub_layers.values()]
        out, *last = _ops.rnn(
            inputs if self.time_major else swap_first_axes(inputs),
            state,
            _weights_of(cells),
            sequence_length,
            self.mode,
            self.num_layers,
            self.num_directions == 2,
            self.dropout if self.training else 0.0,
        )
        return out if self.time_major else swap_first_axes(out), last[0] if len(last) == 1 else tuple(last)

    def _run_layers(self, x: Tensor, state: Any, sequence_length: Tensor | None) -> tuple[Tensor, Any]:
        layout = self.num_directions == 2, self.state_components
        last: list[Any] = []
        for layer, first in zip(self._stacked(), split_states(state, *layout), strict=True):
            x, final = layer(F.dropout(x, self.dropout, training=self.training) if last else x, first, sequence_length)
            last.append(final)
        return x, concat_states(last, *layout)

    def extra_repr(self) -> str:
        defaults = {"num_layers": 1, "time_major": False, "dropout": 0}
        changed = [f"{name}={getattr(self, name)}" for name, value in defaults.items() if getattr(self, name) != value]
        return ", ".join([str(self.input_size), str(self.hidden_size), *changed])


class SimpleRNN(RNNBase):
    """A stack of `SimpleRNNCell` layers; see `RNNBase`. With ``direction="bidirect"`` each runs both ways."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        activation: str = "tanh",
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        if activation not in ("tanh", "relu"):
            raise ValueError(f"SimpleRNN: activation must be 'tanh' or 'relu', but is {activation!r}.")
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        mode = f"RNN_{activation.upper()}"
        super().__init__(mode, input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)
        self.activation = activation


class LSTM(RNNBase):
    """A stack of `LSTMCell` layers; see `RNNBase`. Its state is the pair ``(h, c)``.

    >>> out, (h, c) = LSTM(8, 16, num_layers=2, direction="bidirect")(sampan.ones([4, 10, 8]))
    >>> out.shape, h.shape
    (paddle.Size([4, 10, 32]), paddle.Size([4, 4, 16]))
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        proj_size: int = 0,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("LSTM", input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs, proj_size)


class GRU(RNNBase):
    """A stack of `GRUCell` layers; see `RNNBase`. With ``direction="bidirect"`` each runs both ways."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        direction: str = "forward",
        time_major: bool = False,
        dropout: float = 0.0,
        weight_ih_attr: ParamAttrLike = None,
        weight_hh_attr: ParamAttrLike = None,
        bias_ih_attr: ParamAttrLike = None,
        bias_hh_attr: ParamAttrLike = None,
        name: str | None = None,
    ) -> None:
        attrs = weight_ih_attr, weight_hh_attr, bias_ih_attr, bias_hh_attr
        super().__init__("GRU", input_size, hidden_size, num_layers, direction, time_major, dropout, *attrs)
