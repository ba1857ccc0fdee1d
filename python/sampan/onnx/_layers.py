"""Convolution, pooling, norms, resizing and recurrence. ONNX has its channels first."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sampan.onnx._builder import Builder, Operand, Size, Type, Value, require, translates


def _channels_first(g: Builder, x: Value, channels_last: bool) -> Operand:
    return g.transpose(x, [0, x.rank - 1, *range(1, x.rank - 1)]) if channels_last else x


def _channels_back(g: Builder, x: Operand, channels_last: bool) -> Operand:
    return g.transpose(x, [0, *range(2, len(g.results[0].shape)), 1]) if channels_last else x


def _are_known(sizes: list[Size]) -> bool:
    return all(isinstance(size, int) for size in sizes)


@translates()
def _conv(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    stride: list[int],
    padding: list[Size],
    dilation: list[int],
    groups: int,
    channels_last: bool,
) -> Operand:
    images = _channels_first(g, x, channels_last)
    if not _are_known(padding):
        images = g.node("Pad", images, g.sizes([0, 0, *padding[::2], 0, 0, *padding[1::2]]))
        padding = [0] * len(padding)
    pads = padding[::2] + padding[1::2]
    out = g.node("Conv", images, weight, bias or "", strides=stride, pads=pads, dilations=dilation, group=groups)
    return _channels_back(g, out, channels_last)


@translates()
def _conv_input_grad(
    g: Builder,
    y: Value,
    weight: Value,
    input_size: list[Size],
    stride: list[int],
    padding: list[Size],
    dilation: list[int],
    groups: int,
    channels_last: bool,
) -> Operand:
    # The size wanted may be known only as the graph runs, so it is cut from the largest that there can be.
    images = _channels_first(g, y, channels_last)
    extra = [step - 1 for step in stride]
    out = g.node(
        "ConvTranspose", images, weight, strides=stride, output_padding=extra, dilations=dilation, group=groups
    )
    starts = g.sizes(padding[::2])
    out = g.node("Slice", out, starts, g.node("Add", starts, g.sizes(input_size)), g.constant(range(2, y.rank)))
    return _channels_back(g, out, channels_last)


def _adaptive_windows(g: Builder, length: Operand, count: Operand) -> str:
    """``[length, count]``: whether each element is in each window."""
    one = g.constant(1)
    elements, windows = g.unsqueeze(g.count_to(length), 1), g.count_to(count)
    has_started = g.node("Greater", g.node("Mul", g.node("Add", elements, one), count), g.node("Mul", windows, length))
    has_not_ended = g.node("Less", g.node("Mul", elements, count), g.node("Mul", g.node("Add", windows, one), length))
    return g.node("And", has_started, has_not_ended)


def _adaptive_pool(g: Builder, x: Operand, size: list[Size]) -> Operand:
    if size == [1] * len(size):
        return g.node("GlobalMaxPool" if g.operator == "max_pool" else "GlobalAveragePool", x)
    for count in size:  # each axis in turn goes to the end, and is pooled there
        x = g.transpose(x, [0, 1, *range(3, len(size) + 2), 2])
        windows = _adaptive_windows(g, g.size_of(x, -1), g.size(count))
        if g.operator == "max_pool":
            candidates = g.node("Where", windows, g.unsqueeze(x, -1), g.number(-math.inf))
            x = g.node("ReduceMax", candidates, g.constant([-2]), keepdims=0)
        else:
            weights = g.cast(windows, g.dtype)
            x = g.node("Div", g.node("MatMul", x, weights), g.node("ReduceSum", weights, g.constant([0])))
    return x


def _padded_pool(
    g: Builder, x: Operand, padding: list[Any], overhang: list[int], exclusive: bool, **window: Any
) -> str:
    """Pools with the padding written out, since ONNX has no window that lies wholly in it."""

    def padded(images: Operand, before: list[int], after: list[int], fill: float) -> str:
        return g.node("Pad", images, g.constant([0, 0, *before, 0, 0, *after]), g.number(fill))

    before, after = padding[::2], [size + extra for size, extra in zip(padding[1::2], overhang, strict=True)]
    if g.operator == "max_pool":
        return g.node("MaxPool", padded(x, before, after, float(np.finfo(g.dtype).min)), **window)
    ones = g.node("Expand", g.number(1), g.node("Shape", x))
    counted = padded(padded(ones, before, padding[1::2], not exclusive), [0] * len(before), overhang, 0)
    sums, counts = (g.node("AveragePool", images, **window) for images in (padded(x, before, after, 0), counted))
    return g.node("Where", g.node("Greater", counts, g.number(0)), g.node("Div", sums, counts), g.number(0))


@translates("max_pool", "avg_pool")
def _pool(
    g: Builder,
    x: Value,
    size: list[Any],
    stride: list[Any],
    padding: list[Any],
    mode: str,
    channels_last: bool,
    exclusive: bool = True,
) -> Operand:
    images = _channels_first(g, x, channels_last)
    if mode == "adaptive":
        return _channels_back(g, _adaptive_pool(g, images, size), channels_last)
    require(_are_known(size + stride + padding), "a window that is computed as the graph runs")
    settings: dict[str, Any] = {"kernel_shape": size, "strides": stride}
    if mode == "same":
        settings["auto_pad"] = "SAME_UPPER"
    else:
        overhang = [step - 1 if mode == "ceil" else 0 for step in stride]
        if any(max(padding[2 * i], padding[2 * i + 1] + overhang[i]) >= taps for i, taps in enumerate(size)):
            return _channels_back(g, _padded_pool(g, images, padding, overhang, exclusive, **settings), channels_last)
        settings |= {"pads": padding[::2] + padding[1::2], "ceil_mode": mode == "ceil"}
    if g.operator == "avg_pool":
        settings["count_include_pad"] = not exclusive
    out = g.node("MaxPool" if g.operator == "max_pool" else "AveragePool", images, **settings)
    return _channels_back(g, out, channels_last)


def _or_filled(g: Builder, vector: Value | None, fill: float, shape: str) -> Operand:
    return g.node("Expand", g.number(fill), shape) if vector is None else g.cast(vector, g.dtype)


@translates()
def _batch_norm(
    g: Builder,
    x: Value,
    mean: Value,
    variance: Value,
    weight: Value | None,
    bias: Value | None,
    epsilon: float,
    axis: int,
) -> Operand:
    channels_last = axis % x.rank != 1
    shape = g.node("Shape", mean) if weight is None or bias is None else ""
    vectors = [_or_filled(g, weight, 1, shape), _or_filled(g, bias, 0, shape), mean, variance]
    out = g.node("BatchNormalization", _channels_first(g, x, channels_last), *vectors, epsilon=float(epsilon))
    return _channels_back(g, out, channels_last)


@translates()
def _layer_norm(
    g: Builder, x: Value, normalized_shape: list[Size], weight: Value | None, bias: Value | None, epsilon: float
) -> str:
    shape = g.sizes(normalized_shape)
    vectors = [g.reshape(_or_filled(g, vector, fill, shape), shape) for vector, fill in ((weight, 1), (bias, 0))]
    return g.node("LayerNormalization", x, *vectors, axis=-len(normalized_shape), epsilon=float(epsilon))


@translates()
def _group_norm(
    g: Builder, x: Value, groups: Size, weight: Value | None, bias: Value | None, epsilon: float, channels_last: bool
) -> list[Operand]:
    images = _channels_first(g, x, channels_last)
    rows = g.reshape(images, g.sizes([g.size_of(x, 0), groups, -1]))
    neutral = [_or_filled(g, None, fill, g.sizes([groups])) for fill in (1, 0)]
    out = g.reshape(g.node("InstanceNormalization", rows, *neutral, epsilon=float(epsilon)), g.node("Shape", images))
    for kind, vector in (("Mul", weight), ("Add", bias)):
        if vector is not None:
            out = g.node(kind, out, g.reshape(g.cast(vector, g.dtype), [-1] + [1] * (x.rank - 2)))
    return [_channels_back(g, out, channels_last)]


@translates()
def _interpolate(
    g: Builder, x: Value, size: list[Size], scale: list[Value], mode: str, alignment: str, channels_last: bool
) -> Operand:
    require("antialias" not in mode, "antialias")
    images = _channels_first(g, x, channels_last)
    shape = g.sizes([g.size_of(images, 0), g.size_of(images, 1), *size])
    settings = {
        "mode": mode,
        "nearest_mode": "floor" if alignment == "starts" else "round_prefer_ceil",
        "coordinate_transformation_mode": {
            "centers": "pytorch_half_pixel" if len(size) == 2 else "half_pixel",
            "starts": "asymmetric",
            "corners": "align_corners",
        }[alignment],
    }
    if not scale or alignment == "corners":
        return _channels_back(g, g.node("Resize", images, "", "", shape, **settings), channels_last)
    factors = [g.unsqueeze(g.scalar(factor, "float32"), 0) for factor in scale]
    out = g.node("Resize", images, "", g.node("Concat", g.constant([1, 1], "float32"), *factors, axis=0), **settings)
    # ONNX works the size out in float32, which can round the other way.
    lacking = g.node("Sub", shape, g.node("Shape", out))
    out = g.node("Pad", out, g.node("Concat", g.constant([0] * x.rank), lacking, axis=0), mode="edge")
    return _channels_back(g, out, channels_last)


@translates()
def _sample_points(g: Builder, x: Value, points: Value, nearest: bool, slopes: list[int]) -> Operand:
    require(x.rank == 4 and not slopes, "other than two spatial axes")
    sizes = g.cast(g.sizes([g.size_of(x, 2), g.size_of(x, 1)]), points.dtype)
    one = g.constant(1, points.dtype)
    grid = g.node("Sub", g.node("Div", g.node("Add", g.node("Add", points, points), one), sizes), one)
    out = g.node(
        "GridSample", _channels_first(g, x, True), g.unsqueeze(grid, 1), mode="nearest" if nearest else "bilinear"
    )
    return g.transpose(g.node("Squeeze", out, g.constant([2])), [0, 2, 1])


def _step(g: Builder, mode: str, inputs: Value, product: str, state: list[Value]) -> list[str]:
    """The next state, from the input's share of the gates and the hidden state's."""
    if mode == "GRU":
        given, own = (g.several(3, "Split", gates, axis=1, num_outputs=3) for gates in (inputs, product))
        reset, update = (g.node("Sigmoid", g.node("Add", given[i], own[i])) for i in range(2))
        candidate = g.node("Tanh", g.node("Add", given[2], g.node("Mul", reset, own[2])))
        return [g.node("Add", candidate, g.node("Mul", update, g.node("Sub", state[0], candidate)))]
    gates = g.node("Add", inputs, product)
    if mode != "LSTM":
        return [g.node("Tanh" if mode == "RNN_TANH" else "Relu", gates)]
    admit, keep, candidate, show = g.several(4, "Split", gates, axis=1, num_outputs=4)
    kept = g.node("Mul", g.node("Sigmoid", keep), state[1])
    cell = g.node("Add", kept, g.node("Mul", g.node("Sigmoid", admit), g.node("Tanh", candidate)))
    return [g.node("Mul", g.node("Sigmoid", show), g.node("Tanh", cell)), cell]


@translates()
def _recurrence(
    g: Builder,
    x: Value,
    first_hidden: Value,
    first_cell: Value | None,
    weight: Value,
    bias: Value,
    lengths: Value | None,
    mode: str,
    reverse: bool,
) -> list[str]:
    first = [first_hidden] if first_cell is None else [first_hidden, first_cell]
    body, matrix = g.inner(), Type(g.dtype, ("?", "?"))
    *state, inputs = (Value(g.new_name(), matrix) for _ in range(len(first) + 1))
    time = Value(g.new_name(), Type("int64"))
    following = _step(body, mode, inputs, body.node("Gemm", state[0], weight, bias, transB=1), state)
    if lengths is not None:
        running = body.unsqueeze(body.node("Less", time, body.cast(lengths, "int64")), 1)
        following = [body.node("Where", running, new, old) for new, old in zip(following, state, strict=True)]
    histories = g.several(
        2 * len(first),
        "Scan",
        *first,
        x,
        g.count_to(g.size_of(x, 0)),
        body=body.subgraph([*state, inputs, time], [(value, matrix) for value in following * 2]),
        num_scan_inputs=2,
        scan_input_directions=[int(reverse)] * 2,
        scan_output_directions=[int(reverse)] * len(first),
    )[len(first) :]
    parts = [[g.unsqueeze(start, 0), history] for start, history in zip(first, histories, strict=True)]
    return [g.node("Concat", *(reversed(pair) if reverse else pair), axis=0) for pair in parts]
