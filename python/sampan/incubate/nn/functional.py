"""The functions that Paddle runs as single GPU kernels. Here they are composed, and a graph fuses what it can."""

from __future__ import annotations

from typing import Any

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import float64, int64
from sampan.nn import functional as F
from sampan.nn.functional import swiglu
from sampan.nn.functional._attention import attention_scores, swap_heads
from sampan.nn.layer.transformer import _convert_attention_mask
from sampan.tensor._precision import narrowed, widened
from sampan.tensor._sizes import axis_position

__all__ = [
    "fused_bias_dropout_residual_layer_norm",
    "fused_dropout_add",
    "fused_feedforward",
    "fused_layer_norm",
    "fused_linear",
    "fused_linear_activation",
    "fused_matmul_bias",
    "fused_multi_head_attention",
    "fused_rms_norm",
    "fused_rotary_position_embedding",
    "swiglu",
]


def _plus(x: Tensor, term: Tensor | None) -> Tensor:
    return x if term is None else x + term


def _normed(x: Tensor, scale: Tensor | None, bias: Tensor | None, epsilon: float) -> Tensor:
    return _ops.layer_norm(x, dims_of(x)[-1:], scale, bias, epsilon)


def _refuse_ring(function: str, ring_id: int) -> None:
    if ring_id != -1:
        raise NotImplementedError(f"{function}: ring_id={ring_id} spans processes, and is not offered.")


def fused_matmul_bias(
    x: Tensor,
    y: Tensor,
    bias: Tensor | None = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    """``matmul(x, y, transpose_x, transpose_y) + bias``."""
    return F.linear(x.mT if transpose_x else x, y.mT if transpose_y else y, bias)


def fused_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, transpose_weight: bool = False, name: str | None = None
) -> Tensor:
    """``x @ weight + bias``. With ``transpose_weight``, the weight is ``[out_features, in_features]``."""
    return fused_matmul_bias(x, weight, bias, False, transpose_weight)


def fused_linear_activation(
    x: Tensor, y: Tensor, bias: Tensor, trans_x: bool = False, trans_y: bool = False, activation: str | None = None
) -> Tensor:
    """`fused_matmul_bias`, then "relu", or "gelu" in its approximation by tanh."""
    if activation not in (None, "none", "relu", "gelu"):
        raise ValueError(f"fused_linear_activation: activation must be 'relu', 'gelu' or None, but is {activation!r}.")
    out = fused_matmul_bias(x, y, bias, trans_x, trans_y)
    return F.relu(out) if activation == "relu" else F.gelu(out, True) if activation == "gelu" else out


def fused_dropout_add(
    x: Tensor, y: Tensor, p: float = 0.5, training: bool = True, mode: str = "upscale_in_train", name: str | None = None
) -> Tensor:
    """``dropout(x) + y``."""
    return F.dropout(x, p, training=training, mode=mode) + y


def fused_bias_dropout_residual_layer_norm(
    x: Tensor,
    residual: Tensor,
    bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-05,
    training: bool = True,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """``layer_norm(dropout(x + bias) + residual)``, over the last axis."""
    return _normed(
        fused_dropout_add(_plus(x, bias), residual, dropout_rate, training, mode), ln_scale, ln_bias, ln_epsilon
    )


def _norm_operands(
    function: str, x: Tensor, bias: Tensor | None, residual: Tensor | None, axis: int, quant_scale: float
) -> tuple[Tensor, list[Any]]:
    if quant_scale > 0:
        raise NotImplementedError(f"{function}: quantization is not offered, but quant_scale is {quant_scale}.")
    return _plus(_plus(x, bias), residual), dims_of(x)[axis_position(function, axis, x.ndim) :]


def fused_layer_norm(
    x: Tensor,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    epsilon: float,
    residual_alpha: float = 1.0,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, Tensor]:
    """The layer norm of ``x + bias + residual_alpha * residual`` from ``begin_norm_axis`` on, and that sum.

    With neither ``norm_weight`` nor ``norm_bias``, both results are the sum.
    """
    scaled = None if residual is None else residual * residual_alpha
    total, sizes = _norm_operands("fused_layer_norm", x, bias, scaled, begin_norm_axis, quant_scale)
    if norm_weight is None and norm_bias is None:
        return total, total
    return _ops.layer_norm(total, sizes, norm_weight, norm_bias, epsilon), total


def fused_rms_norm(
    x: Tensor,
    norm_weight: Tensor | None,
    norm_bias: Tensor | None,
    epsilon: float,
    begin_norm_axis: int = 1,
    bias: Tensor | None = None,
    residual: Tensor | None = None,
    quant_scale: float = -1,
    quant_round_type: int = 0,
    quant_max_bound: float = 0,
    quant_min_bound: float = 0,
) -> tuple[Tensor, Tensor]:
    """The RMS norm of ``x + bias + residual`` from ``begin_norm_axis`` on, and that sum."""
    total, sizes = _norm_operands("fused_rms_norm", x, bias, residual, begin_norm_axis, quant_scale)
    out = F.rms_norm(total, sizes, norm_weight, epsilon)[0]
    return out if norm_bias is None else out + _ops.reshape(norm_bias, sizes).astype(out.dtype), total


def fused_feedforward(
    x: Tensor,
    linear1_weight: Tensor,
    linear2_weight: Tensor,
    linear1_bias: Tensor | None = None,
    linear2_bias: Tensor | None = None,
    ln1_scale: Tensor | None = None,
    ln1_bias: Tensor | None = None,
    ln2_scale: Tensor | None = None,
    ln2_bias: Tensor | None = None,
    dropout1_rate: float = 0.5,
    dropout2_rate: float = 0.5,
    activation: str = "relu",
    ln1_epsilon: float = 1e-05,
    ln2_epsilon: float = 1e-05,
    pre_layer_norm: bool = False,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    name: str | None = None,
) -> Tensor:
    """A Transformer's feed-forward block. ``pre_layer_norm`` picks the norm before it over the one after."""
    _refuse_ring("fused_feedforward", ring_id)
    out = _normed(x, ln1_scale, ln1_bias, ln1_epsilon) if pre_layer_norm else x
    out = getattr(F, activation)(F.linear(out, linear1_weight, linear1_bias))
    out = F.linear(F.dropout(out, dropout1_rate, training=training, mode=mode), linear2_weight, linear2_bias)
    out = _plus(F.dropout(out, dropout2_rate, training=training, mode=mode), x if add_residual else None)
    return out if pre_layer_norm else _normed(out, ln2_scale, ln2_bias, ln2_epsilon)


def fused_multi_head_attention(
    x: Tensor,
    qkv_weight: Tensor,
    linear_weight: Tensor,
    pre_layer_norm: bool = False,
    pre_ln_scale: Tensor | None = None,
    pre_ln_bias: Tensor | None = None,
    ln_scale: Tensor | None = None,
    ln_bias: Tensor | None = None,
    pre_ln_epsilon: float = 1e-05,
    qkv_bias: Tensor | None = None,
    linear_bias: Tensor | None = None,
    cache_kv: Tensor | None = None,
    attn_mask: Tensor | None = None,
    dropout_rate: float = 0.5,
    attn_dropout_rate: float = 0.5,
    ln_epsilon: float = 1e-05,
    training: bool = True,
    mode: str = "upscale_in_train",
    ring_id: int = -1,
    add_residual: bool = True,
    num_heads: int = -1,
    transpose_qkv_wb: bool = False,
    name: str | None = None,
) -> Any:
    """A Transformer's self-attention block, with its norm and residual connection.

    ``qkv_weight`` is ``[3, heads, head size, features]``, or with ``transpose_qkv_wb`` ``[features, 3 * features]``.
    Given ``cache_kv``, ``[2, batch, heads, positions, head size]``, it also returns that with the new positions.
    """
    _refuse_ring("fused_multi_head_attention", ring_id)
    if x.ndim != 3 or qkv_weight.ndim != (2 if transpose_qkv_wb else 4) or (transpose_qkv_wb and num_heads <= 0):
        raise ValueError(
            f"fused_multi_head_attention: x must be 3-D, and qkv_weight 4-D or with transpose_qkv_wb and num_heads "
            f"2-D, but their shapes are {list(x.shape)} and {list(qkv_weight.shape)}."
        )
    heads = num_heads if transpose_qkv_wb else dims_of(qkv_weight)[1]
    weight = qkv_weight if transpose_qkv_wb else _ops.flatten(qkv_weight, 0, 2).mT
    out = _normed(x, pre_ln_scale, pre_ln_bias, pre_ln_epsilon) if pre_layer_norm else x
    out = F.linear(out, weight, None if qkv_bias is None else _ops.flatten(qkv_bias))
    qkv = _ops.transpose(
        _ops.reshape(out, [*dims_of(x)[:2], 3, heads, dims_of(out)[2] // (3 * heads)]), [2, 0, 3, 1, 4]
    )
    kv = qkv[1:] if cache_kv is None else _ops.concat([cache_kv, qkv[1:]], 3)
    weights = _ops.softmax(attention_scores(qkv[0], kv[0], _convert_attention_mask(attn_mask, qkv.dtype), None), -1)
    out = _ops.matmul(F.dropout(weights, attn_dropout_rate, training=training, mode=mode), kv[1])
    out = F.linear(_ops.flatten(swap_heads(out), 2, 3), linear_weight, linear_bias)
    out = _plus(F.dropout(out, dropout_rate, training=training, mode=mode), x if add_residual else None)
    out = out if pre_layer_norm else _normed(out, ln_scale, ln_bias, ln_epsilon)
    return out if cache_kv is None else (out, kv)


def _quarter_turn(x: Tensor, adjacent: bool) -> Tensor:
    """``(a, b)`` becomes ``(-b, a)`` in each pair of features."""
    half, axis = dims_of(x)[-1] // 2, -1 if adjacent else -2
    pairs = _ops.reshape(x, [*dims_of(x)[:-1], *([half, 2] if adjacent else [2, half])])
    return _ops.reshape(_ops.stack([-_ops.select(pairs, axis, 1), _ops.select(pairs, axis, 0)], axis), dims_of(x))


def fused_rotary_position_embedding(
    q: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    sin: Tensor | None = None,
    cos: Tensor | None = None,
    position_ids: Tensor | None = None,
    use_neox_rotary_style: bool = True,
    time_major: bool = False,
    rotary_emb_base: float = 10000.0,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Rotate the pairs of features of each ``[batch, positions, heads, features]`` by angles that grow with position.

    Pairs are neighbours with ``use_neox_rotary_style``, and else half the features apart. Pair ``i`` turns by
    ``position * rotary_emb_base ** (-2 * i / features)``, unless the tables ``sin`` and ``cos``, each ``[positions,
    features]``, are given. ``position_ids`` is ``[batch, positions]``.
    """
    if q.ndim != 4 or (sin is None) != (cos is None):
        raise ValueError(
            f"fused_rotary_position_embedding needs a 4-D q, not {list(q.shape)}, and both sin and cos or neither."
        )
    width = dims_of(q)[3]
    places = (
        _ops.arange(0, dims_of(q)[0 if time_major else 1], 1, int64).unsqueeze(0)
        if position_ids is None
        else position_ids
    )
    places = _ops.unsqueeze(places.mT if time_major else places, [2])
    if sin is None or cos is None:
        features = _ops.arange(0, width, 1, float64)
        pair = features // 2 if use_neox_rotary_style else features % (width // 2)
        angles = _ops.unsqueeze(places, [3]).astype(float64) * rotary_emb_base ** (pair * -2 / width)
        tables = [_ops.sin(angles), _ops.cos(angles)]
    else:
        tables = [_ops.index_get(_ops.flatten(table, 0, -2), [places], 0) for table in (sin, cos)]

    def rotated(x: Tensor) -> Tensor:
        wide = widened(x)
        turned = _quarter_turn(wide, use_neox_rotary_style)
        return narrowed(turned * tables[0].astype(wide.dtype) + wide * tables[1].astype(wide.dtype), x)

    return rotated(q), None if k is None else rotated(k), None if v is None else rotated(v)
