"""Layers as functions. Each call makes its own parameters, or shares those that its attributes name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

import sampan
from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.dtype import DTypeLike
from sampan.framework.param_attr import ParamAttr, ParamAttrLike
from sampan.nn._named_activations import activated
from sampan.static.effects import with_gradient
from sampan.static.nn._parameters import LayerParameters
from sampan.static.nn.sequence_lod import shifted_rows
from sampan.tensor._lod import offsets_of, with_offsets


def _constant(value: float) -> Any:
    return sampan.nn.initializer.Constant(value)


def _product(sizes: Sequence[int]) -> int:
    return -1 if -1 in sizes else math.prod(sizes)


def _channels(function: str, x: Tensor, layout: str) -> int:
    if x.ndim < 2 or layout not in ("NCHW", "NHWC"):
        raise ValueError(f"{function} needs channels in NCHW or NHWC, but got the shape {list(x.shape)} as {layout}.")
    return x.shape[1 if layout == "NCHW" else -1]


def fc(
    x: Tensor | Sequence[Tensor],
    size: int,
    num_flatten_dims: int = 1,
    weight_attr: Any = None,
    bias_attr: ParamAttrLike = None,
    activation: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``activation(x @ weight + bias)``, with the axes after the first ``num_flatten_dims`` flattened.

    Several inputs each get a weight, and their products are added.
    """
    inputs = [x] if isinstance(x, Tensor) else list(x)
    attrs = weight_attr if isinstance(weight_attr, (list, tuple)) else [weight_attr]
    if not inputs or len(attrs) not in (1, len(inputs)):
        raise ValueError(
            f"fc needs inputs, and a weight_attr for all or for each, but got {len(inputs)} and {len(attrs)}."
        )
    layer = LayerParameters("fc", name, inputs[0])
    products = []
    for item, attr in zip(inputs, attrs * len(inputs) if len(attrs) == 1 else attrs, strict=True):
        kept = item.ndim - 1 if num_flatten_dims == -1 else num_flatten_dims
        if not 0 <= kept < item.ndim:
            raise ValueError(f"fc: num_flatten_dims is {num_flatten_dims}, but x has the shape {list(item.shape)}.")
        weight = layer.weight([_product(item.shape[kept:]), size], attr)
        products.append((item if kept == item.ndim - 1 else item.flatten(kept), weight))
    linear = sampan.nn.functional.linear
    out = linear(*products[0], layer.bias([size], bias_attr))
    out = sum((linear(*product) for product in products[1:]), out)
    return with_offsets(activated(out, activation), offsets_of(inputs[0]))


def embedding(
    input: Tensor,
    size: Sequence[int],
    is_sparse: bool = False,
    is_distributed: bool = False,
    padding_idx: int | None = None,
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
) -> Tensor:
    """The row of a ``size`` table for each id, or zeros for ``padding_idx``."""
    table = LayerParameters("embedding", None, dtype=dtype).weight(size, param_attr)
    return with_offsets(sampan.nn.functional.embedding(input, table, padding_idx), offsets_of(input))


def sparse_embedding(
    input: Tensor,
    size: Sequence[int],
    padding_idx: int | None = None,
    is_test: bool = False,
    entry: object = None,
    table_class: str = "MemorySparseTable",
    param_attr: ParamAttrLike = None,
    dtype: DTypeLike = "float32",
    slot: int | None = None,
) -> Tensor:
    """`embedding`, with its table in this process. As in Paddle, a last axis of size 1 is dropped from the ids."""
    if entry is not None:
        raise NotImplementedError("sparse_embedding: an entry rule needs a parameter server, which is not offered.")
    ids = with_offsets(input.squeeze(-1), offsets_of(input)) if input.ndim > 1 and input.shape[-1] == 1 else input
    return embedding(ids, size, padding_idx=padding_idx, param_attr=param_attr, dtype=dtype)


def batch_norm(
    input: Tensor,
    act: str | None = None,
    is_test: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    data_layout: str = "NCHW",
    in_place: bool = False,
    name: str | None = None,
    moving_mean_name: str | None = None,
    moving_variance_name: str | None = None,
    do_model_average_for_mean_and_var: bool = True,
    use_global_stats: bool = False,
) -> Tensor:
    """``nn.functional.batch_norm``, by the running statistics with ``is_test`` or ``use_global_stats``."""
    shape = [_channels("batch_norm", input, data_layout)]
    layer = LayerParameters("batch_norm", name, input)
    weight, bias = layer.weight(shape, param_attr, _constant(1.0)), layer.bias(shape, bias_attr)
    mean, variance = (
        layer.weight(
            shape, ParamAttr(own, _constant(start), trainable=False, do_model_average=do_model_average_for_mean_and_var)
        )
        for own, start in ((moving_mean_name, 0.0), (moving_variance_name, 1.0))
    )
    training = not (is_test or use_global_stats)
    out = sampan.nn.functional.batch_norm(input, mean, variance, weight, bias, training, momentum, epsilon, data_layout)
    return activated(out, act)


def layer_norm(
    input: Tensor,
    scale: bool = True,
    shift: bool = True,
    begin_norm_axis: int = 1,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """``nn.functional.layer_norm`` over the axes from ``begin_norm_axis`` on."""
    shape = [_product(input.shape[begin_norm_axis:])]
    layer = LayerParameters("layer_norm", name, input)
    weight = layer.weight(shape, param_attr, _constant(1.0)) if scale else None
    bias = layer.bias(shape, bias_attr) if shift else None
    return activated(
        sampan.nn.functional.layer_norm(input, dims_of(input)[begin_norm_axis:], weight, bias, epsilon), act
    )


def group_norm(
    input: Tensor,
    groups: int,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    act: str | None = None,
    data_layout: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """``nn.functional.group_norm`` with a scale and a shift for each channel."""
    shape = [_channels("group_norm", input, data_layout)]
    layer = LayerParameters("group_norm", name, input)
    weight, bias = layer.weight(shape, param_attr, _constant(1.0)), layer.bias(shape, bias_attr)
    return activated(sampan.nn.functional.group_norm(input, groups, epsilon, weight, bias, data_layout), act)


def instance_norm(
    input: Tensor,
    epsilon: float = 1e-05,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    name: str | None = None,
) -> Tensor:
    """``nn.functional.instance_norm`` with a scale and a shift for each channel."""
    shape = [_channels("instance_norm", input, "NCHW")]
    layer = LayerParameters("instance_norm", name, input)
    weight, bias = layer.weight(shape, param_attr, _constant(1.0)), layer.bias(shape, bias_attr)
    spatial = input if input.ndim > 2 else input.unsqueeze(-1)
    return sampan.nn.functional.instance_norm(spatial, weight=weight, bias=bias, eps=epsilon).reshape(dims_of(input))


def spectral_norm(
    weight: Tensor, dim: int = 0, power_iters: int = 1, eps: float = 1e-12, name: str | None = None
) -> Tensor:
    """``weight`` over an estimate of its largest singular value, with axis ``dim`` as the rows."""
    matrix = weight.moveaxis(dim, 0).reshape([weight.shape[dim], -1])
    layer = LayerParameters("spectral_norm", name, weight)
    start = ParamAttr(initializer=sampan.nn.initializer.Normal(0.0, 1.0), trainable=False)
    u, v = (layer.weight([size], start) for size in matrix.shape)
    for _ in range(power_iters):
        v = u @ matrix.detach()
        v = v / ((v * v).sum().sqrt() + eps)
        u = matrix.detach() @ v
        u = u / ((u * u).sum().sqrt() + eps)
    return weight / (u @ matrix @ v)  # type: ignore[no-any-return]


def prelu(
    x: Tensor, mode: str, param_attr: ParamAttrLike = None, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """``leaky_relu`` with a learned slope for "all", for each "channel" or for each "element" of a sample."""
    if mode not in ("all", "channel", "element"):
        raise ValueError(f"prelu: mode must be 'all', 'channel' or 'element', but is {mode!r}.")
    layer = LayerParameters("prelu", name, x)
    if mode == "element":
        return _ops.prelu(x, layer.weight([1, *x.shape[1:]], param_attr, _constant(0.25)))
    channels_first = data_format[1:2] == "C"
    shape = [1] if mode == "all" else [1, x.shape[1], 1, 1] if channels_first else [1, 1, 1, x.shape[-1]]
    return sampan.nn.functional.prelu(x, layer.weight(shape, param_attr, _constant(0.25)).flatten(), data_format)


def bilinear_tensor_product(
    x: Tensor,
    y: Tensor,
    size: int,
    act: str | None = None,
    name: str | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
) -> Tensor:
    """``out[n, i] = x[n] @ weight[i] @ y[n] + bias[i]``."""
    layer = LayerParameters("bilinear_tensor_product", name, x)
    weight = layer.weight([size, x.shape[1], y.shape[1]], param_attr)
    return activated(sampan.nn.functional.bilinear(x, y, weight, layer.bias([1, size], bias_attr)), act)


def row_conv(
    input: Tensor, future_context_size: int, param_attr: ParamAttrLike = None, act: str | None = None
) -> Tensor:
    """``out[t] = sum(input[t + j] * weight[j])`` for ``j`` up to ``future_context_size``, within each sequence.

    ``input`` is ``[batch, time, features]``, or rows that form sequences.
    """
    shifts = range(future_context_size + 1)
    weight = LayerParameters("row_conv", None, input).weight([len(shifts), input.shape[-1]], param_attr)
    if input.ndim == 3:
        batch, time, features = dims_of(input)
        padded = sampan.concat([input, sampan.zeros([batch, future_context_size, features], input.dtype)], 1)
        later = [padded[:, shift : shift + time] for shift in shifts]
    else:
        later = shifted_rows("row_conv", input, shifts)
    terms = [rows * weight[shift] for shift, rows in enumerate(later)]
    return with_offsets(activated(sum(terms[1:], terms[0]), act), offsets_of(input))


def continuous_value_model(input: Tensor, cvm: Tensor, use_cvm: bool = True) -> Tensor:
    """Drop the first two columns, which count shows and clicks, or with ``use_cvm`` replace them by logarithms.

    Those are ``log(1 + show)`` and ``log(1 + click) - log(1 + show)``. As a parameter server expects, the gradient of
    the two columns is ``cvm`` itself.
    """
    logs = _ops.log(input[:, :2] + 1)
    out = sampan.concat([logs[:, :1], logs[:, 1:] - logs[:, :1], input[:, 2:]], 1) if use_cvm else input[:, 2:].clone()

    def backward(grad: Tensor) -> Tensor:
        return sampan.concat([cvm.detach(), grad[:, 2:] if use_cvm else grad], 1)

    return with_offsets(with_gradient("continuous_value_model", [input], [out], backward)[0], offsets_of(input))


def nce(
    input: Tensor,
    label: Tensor,
    num_total_classes: int,
    sample_weight: Tensor | None = None,
    param_attr: ParamAttrLike = None,
    bias_attr: ParamAttrLike = None,
    num_neg_samples: int | None = None,
    name: str | None = None,
    sampler: str = "uniform",
    custom_dist: Sequence[float] | None = None,
    seed: int = 0,
    is_sparse: bool = False,
) -> Tensor:
    """The noise-contrastive loss of each row, which tells its labels from ``num_neg_samples`` random classes.

    They are drawn by the ``sampler`` "uniform", "log_uniform" or "custom_dist".
    """
    if seed != 0:
        raise ValueError("nce draws from the program's random numbers; set its random_seed, or call paddle.seed.")
    if sampler not in ("uniform", "log_uniform", "custom_dist") or (sampler == "custom_dist" and custom_dist is None):
        raise ValueError(
            f"nce: sampler must be 'uniform', 'log_uniform', or 'custom_dist' with one, but is {sampler!r}."
        )
    if sampler == "custom_dist":
        shares = np.asarray(custom_dist, "float64")
    else:
        shares = (
            np.ones(num_total_classes) if sampler == "uniform" else np.log1p(1 / np.arange(1, num_total_classes + 1))
        )
    if shares.shape != (num_total_classes,):
        raise ValueError(f"nce: custom_dist needs {num_total_classes} entries, but has the shape {list(shares.shape)}.")
    shares = shares / shares.sum()
    layer, count = LayerParameters("nce", name, input), 10 if num_neg_samples is None else num_neg_samples
    weight = layer.weight([num_total_classes, input.shape[1]], param_attr)
    bias = layer.bias([num_total_classes, 1], bias_attr)
    draws = sampan.rand([dims_of(input)[0], count], "float64")
    noise = sampan.searchsorted(sampan.to_tensor(shares.cumsum()[:-1]), draws, right=True)

    def cost(classes: Tensor, is_true: bool) -> Tensor:
        logits = (weight[classes] * input.unsqueeze(1)).sum(-1)
        score = _ops.sigmoid(logits if bias is None else logits + bias[classes, 0])
        chance = sampan.to_tensor(shares * count, input.dtype)[classes]
        return -_ops.log((score if is_true else chance) / (score + chance)).sum(1, keepdim=True)

    loss = (cost(label, True) + cost(noise, False)) / (count + 1)
    return loss if sample_weight is None else loss * sample_weight.reshape([-1, 1])
