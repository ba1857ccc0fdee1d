"""Changing the dtype of layers in place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from sampan import _ops
from sampan.framework.dtype import DTypeLike, as_dtype, dtype_name, is_complex, is_floating
from sampan.framework.mode import outside_program

if TYPE_CHECKING:
    from sampan.nn.layer.layers import Layer


@outside_program
def cast_layers(layers: Iterable[Layer], dtype: DTypeLike) -> None:
    """Each tensor stays the same object, so that optimizers and other holders follow."""
    target = as_dtype(dtype)
    for layer in layers:
        layer._dtype = dtype_name(target)
        for tensor in (*layer._parameters.values(), *layer._buffers.values()):
            if tensor is None or tensor.dtype == target:
                continue
            if is_floating(tensor.dtype) or (is_complex(tensor.dtype) and is_complex(target)):
                grad = tensor._stored_grad if tensor.is_leaf else None
                tensor._replace_data(_ops.cast(tensor.detach(), target))
                if grad is not None:
                    tensor.grad = _ops.cast(grad, target)


def cast_all_but(root: Layer, dtype: str, excluded: type | Sequence[type] | None) -> None:
    """With no classes ``excluded``, those that need float32 keep it."""
    layers = root.sublayers(include_self=True)
    if excluded is None:
        layers = [layer for layer in layers if dtype == "float32" or not layer._needs_full_precision]
    else:
        kinds = excluded if isinstance(excluded, type) else tuple(excluded)
        layers = [layer for layer in layers if not isinstance(layer, kinds)]
    cast_layers(layers, dtype)
