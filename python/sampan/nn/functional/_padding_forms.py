"""The lists that convolution and pooling accept as ``padding``."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any


def padding_sides(function: str, padding: Sequence[Any], axes: int, channels_last: bool) -> Sequence[Any]:
    """The padding before and after each of the ``axes`` spatial axes."""
    nested = [isinstance(item, list | tuple) for item in padding]
    if not any(nested) and len(padding) in (axes, 2 * axes):
        return padding if len(padding) == 2 * axes else [size for size in padding for _ in range(2)]
    if all(nested) and len(padding) == axes + 2 and all(len(pair) == 2 for pair in padding):
        batch, *pairs = padding
        if any(batch) or any(pairs.pop(-1 if channels_last else 0)):
            raise ValueError(f"{function}: the batch and channel axes cannot be padded, but padding is {padding}.")
        return [size for pair in pairs for size in pair]
    raise ValueError(
        f"{function}: padding must have {axes} or {2 * axes} integers, or {axes + 2} pairs, but is {padding}."
    )
