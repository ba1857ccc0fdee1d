"""Scaled dot-product attention."""

from __future__ import annotations

from sampan._core import Tensor, dims_of
from sampan.nn.functional._attention import attend_by_position, by_head, check_operands
from sampan.tensor._size_checks import check_sizes, same_shape

__all__ = ["scaled_dot_product_attention"]


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    training: bool = True,
    backend: str | None = None,
    scale: float | None = None,
    enable_gqa: bool = True,
    name: str | None = None,
) -> Tensor:
    """``softmax(query @ key.T * scale + attn_mask) @ value`` for each head of ``[batch, positions, heads, features]``.

    The batch axis may be left out. ``scale`` is ``features ** -0.5`` by default. A bool mask is true where a key takes
    part. ``is_causal`` takes the mask's place, and lets query ``i`` see the keys up to ``i``. With ``enable_gqa``, keys
    and values may have fewer heads, each serving a run of query heads.

    >>> x = sampan.ones([2, 5, 4, 8])
    >>> scaled_dot_product_attention(x, x, x, is_causal=True).shape
    paddle.Size([2, 5, 4, 8])
    """
    check_operands("scaled_dot_product_attention", query, key, value, (3, 4))
    if backend == "p2p":
        raise NotImplementedError("scaled_dot_product_attention: backend='p2p' spans processes, and is not offered.")
    heads = dims_of(query)[-2]
    check_sizes(
        enable_gqa or same_shape([dims_of(key)[-2], dims_of(value)[-2]], [heads, heads]),
        "scaled_dot_product_attention: without enable_gqa, query, key and value need as many heads, but their "
        "shapes are {}, {} and {}.",
        dims_of(query),
        dims_of(key),
        dims_of(value),
    )
    return attend_by_position(*by_head(query, key, value), attn_mask, scale, dropout_p if training else 0.0, is_causal)
