"""A table of a network's layers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

import sampan
from sampan._core import Tensor
from sampan.hapi._observation import observe, shapes_of
from sampan.nn import Layer
from sampan.nn.layer.rnn import RNNBase
from sampan.static.input_spec import InputSpec
from sampan.utils._table import format_table
from sampan.utils.layers_utils import flatten

__all__ = ["summary"]


def _zeros(size: Any, dtype: Any) -> Any:
    """An input for one shape or spec, or a list of inputs for a list of those."""
    if isinstance(size, InputSpec):
        size, dtype = size.shape, dtype or size.dtype
    if not isinstance(size, list | tuple):
        raise TypeError(f"input_size must be a shape, an InputSpec or a list of them, but has {size!r}.")
    if any(isinstance(item, list | tuple | InputSpec) for item in size):
        dtypes = dtype if isinstance(dtype, list | tuple) else [dtype] * len(size)
        return [_zeros(item, own) for item, own in zip(size, dtypes, strict=True)]
    if sum(item in (None, -1) for item in size) > 1 or any(
        item is not None and item != -1 and item < 1 for item in size
    ):
        raise ValueError(f"summary: a shape needs positive sizes, of which one may be None or -1, but got {size}.")
    dtype = dtype[0] if isinstance(dtype, list | tuple) else dtype
    return sampan.zeros([1 if item in (None, -1) else item for item in size], dtype)


def _listed_layers(layer: Layer) -> Iterator[Layer]:
    """The leaves, and layers that have parameters of their own. A recurrent one stands for its cells."""
    if not layer._sub_layers or layer._parameters:
        yield layer
    if not isinstance(layer, RNNBase):
        for child in layer.children():
            yield from _listed_layers(child)


def _count(tensors: Iterable[Tensor]) -> int:
    return sum(math.prod(tensor.shape) for tensor in tensors)


def _megabytes(values: Any) -> float:
    return sum(math.prod(x.shape) * x.element_size() for x in flatten(values) if isinstance(x, Tensor)) / 2**20


def summary(net: Layer, input_size: Any = None, dtypes: Any = None, input: Any = None) -> dict[str, int]:
    """Print each layer's shapes and parameters, and return the ``total_params`` and ``trainable_params``.

    The network runs once, on ``input`` or on zeros of ``input_size``: a shape or ``InputSpec``, or a list with one for
    each argument. A size of None or -1 is taken as 1.
    """
    if input is None and input_size is None:
        raise ValueError("summary needs an input or an input_size.")
    if input is None:
        made = _zeros((input_size,) if isinstance(input_size, int | np.integer) else input_size, dtypes)
        inputs = made if isinstance(made, list) else [made]
    else:
        inputs = [input]

    rows: list[tuple[str, Any, Any, str]] = []
    calls: Counter[str] = Counter()
    activations = 0.0

    def note(layer: Layer, arguments: Any, output: Any) -> None:
        nonlocal activations
        calls[kind := type(layer).__name__] += 1
        own = layer.parameters(include_sublayers=isinstance(layer, RNNBase))
        rows.append((f"{kind}-{calls[kind]}", shapes_of(arguments), shapes_of(output), f"{_count(own):,}"))
        activations += 2 * _megabytes(output)  # each has a gradient

    observe(net, inputs, set(_listed_layers(net)), note)
    parameters = net.parameters()
    total, trainable = _count(parameters), _count(item for item in parameters if not item.stop_gradient)
    sizes = {"Input": _megabytes(inputs), "Forward/backward pass": activations, "Params": _megabytes(parameters)}
    print(format_table(["Layer (type)", "Input Shape", "Output Shape", "Param #"], rows))
    print(f"Total params: {total:,}\nTrainable params: {trainable:,}\nNon-trainable params: {total - trainable:,}")
    for name, size in sizes.items():
        print(f"{name} size (MB): {size:.2f}")
    print(f"Estimated Total Size (MB): {sum(sizes.values()):.2f}")
    return {"total_params": total, "trainable_params": trainable}
