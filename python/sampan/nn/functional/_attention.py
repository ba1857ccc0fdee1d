"""What every form of attention shares. Heads come before positions here: ``[..., heads, positions, features]``."""

from __future__ import annotations

import math

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DType, bfloat16, bool_, float16, int64, is_floating
from sampan.nn.functional._dropout import dropout
from sampan.tensor._size_checks import check_sizes
from sampan.tensor._sizes import Size, is_exactly


def swap_heads(x: Tensor) -> Tensor:
    """Exchange the axes of heads and positions."""
    rank = x.ndim
    return _ops.transpose(x, [*range(rank - 3), rank - 2, rank - 3, rank - 1])


def positions(count: Size) -> Tensor:
    return _ops.arange(0, count, 1, int64)


def causal_mask(queries: Size, keys: Size) -> Tensor:
    """True where key j may be seen by query i, which is for j <= i."""
    return _ops.tril(_ops.full([queries, keys], True, bool_), 0)


def check_operands(function: str, query: Tensor, key: Tensor, value: Tensor, ranks: tuple[int, ...]) -> None:
    if query.ndim not in ranks or not query.ndim == key.ndim == value.ndim:
        raise ValueError(
            f"{function}: query, key and value must all be {' or '.join(f'{rank}-D' for rank in ranks)}, "
            f"but their shapes are {list(query.shape)}, {list(key.shape)} and {list(value.shape)}."
        )


def share_heads(x: Tensor, heads: Size) -> Tensor:
    """Repeat each head of a key or value for its group of query heads."""
    *batch, own, length, width = dims_of(x)
    if is_exactly(own, heads) or is_exactly(own, 1):
        return x
    check_sizes(
        not is_exactly(own, 0) and (own is heads or heads % own == 0),
        "attention: {} query heads cannot be split evenly among {} key and value heads.",
        heads,
        own,
    )
    repeated = _ops.expand(_ops.unsqueeze(x, [x.ndim - 2]), [*batch, own, heads // own, length, width])
    return _ops.reshape(repeated, [*batch, heads, length, width])


def by_head(query: Tensor, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """From positions before heads, and with a key and a value for each head of the query."""
    heads = dims_of(query)[-2]
    return swap_heads(query), share_heads(swap_heads(key), heads), share_heads(swap_heads(value), heads)


def _factor(query: Tensor, scale: float | None) -> float | Tensor:
    return dims_of(query)[-1] ** -0.5 if scale is None else scale


def _additive(mask: Tensor, dtype: DType) -> Tensor:
    """A floating mask is added to the scaled products; a bool one is true where a key takes part."""
    if mask.dtype == bool_:
        return _ops.where(mask, 0.0, _ops.full([], -math.inf, dtype))
    if not is_floating(mask.dtype):
        raise TypeError(f"(InvalidType) attention: the mask must be bool or floating, but is {mask.dtype}.")
    return mask.astype(dtype)


def attention_scores(query: Tensor, key: Tensor, mask: Tensor | None, scale: float | None) -> Tensor:
    scores = _ops.matmul(query * _factor(query, scale), key, False, True)
    return scores if mask is None else scores + _additive(mask, scores.dtype)


def _is_worth_keeping_weights(operands: tuple[Tensor, Tensor, Tensor], causal: bool) -> bool:
    """The kernel's gradient computes them again, a fifth product. Long sequences repay that in memory, and causal ones
    in the products that it skips.
    """
    keys = dims_of(operands[1])[-2]
    is_short = isinstance(keys, int) and keys < (256 if causal else 2048)
    return is_short and _core.grad_enabled() and not all(x.stop_gradient for x in operands)


def attend_by_position(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    scale: float | None,
    dropout_p: float,
    causal: bool = False,
) -> Tensor:
    """The result of `attend` alone, with positions before heads."""
    fits_kernel = not dropout_p and query.ndim == 4 and query.dtype == key.dtype == value.dtype
    # On a GPU, cuDNN's fused kernels repay it at any length. They give no gradient for a mask.
    has_fixed_mask = causal or mask is None or mask.stop_gradient
    is_fused = query.dtype in (float16, bfloat16) and query.place.is_gpu_place() and has_fixed_mask
    if not fits_kernel or (not is_fused and _is_worth_keeping_weights((query, key, value), causal)):
        mask = causal_mask(dims_of(query)[-2], dims_of(key)[-2]) if causal else mask
        return swap_heads(attend(query, key, value, mask, scale, dropout_p)[0])
    operands = _ops.broadcast_tensors([swap_heads(x) for x in (query, key, value)], [1, 3])
    mask = None if mask is None or causal else _additive(mask, query.dtype)
    return _ops.attention(operands[0], operands[1], operands[2], mask, _factor(query, scale), causal)


def attend(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | None, dropout_p: float
) -> tuple[Tensor, Tensor]:
    """The result, and the weights that gave it."""
    weights = dropout(_ops.softmax(attention_scores(query, key, mask, scale), -1), dropout_p)
    return _ops.matmul(weights.astype(value.dtype), value), weights


def attend_within(
    query: Tensor, key: Tensor, value: Tensor, allowed: Tensor, scale: float | None, dropout_p: float
) -> tuple[Tensor, Tensor]:
    """`attend` under a bool mask that may leave a query no key at all. Its result is then zero."""
    sees_any = _ops.any(allowed, [-1], True)
    out, weights = attend(query, key, value, allowed | ~sees_any, scale, dropout_p)
    return _ops.where(sees_any, out, 0.0), _ops.where(sees_any, weights, 0.0)
