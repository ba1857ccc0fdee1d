"""Messages along the edges of a graph, which run from ``src_index`` to ``dst_index``."""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.geometric.math import index_vector, reduce_rows
from sampan.tensor._size_checks import check_sizes, same_shape
from sampan.tensor._sizes import Size

_MESSAGES = {"add": _ops.add, "sub": _ops.subtract, "mul": _ops.multiply, "div": _ops.divide}
_REDUCTIONS = ("sum", "mean", "max", "min")


def _edges(function: str, src_index: Tensor, dst_index: Tensor) -> list[Tensor]:
    ends = [index_vector(function, "src_index", src_index), index_vector(function, "dst_index", dst_index)]
    shapes = [dims_of(end) for end in ends]
    check_sizes(same_shape(*shapes), "{}: the indices must be as long, but are {} and {}.", function, *shapes)
    return [_ops.require(end, end >= 0, f"{function}: an index cannot be negative") for end in ends]


def _combine(function: str, message_op: str, x: Tensor, y: Tensor) -> Tensor:
    """The features broadcast, with the edges as the first axis of both. They have at least one axis."""
    if message_op not in _MESSAGES:
        raise ValueError(f"{function}: message_op must be one of {tuple(_MESSAGES)}, but is {message_op!r}.")
    rank = max(x.ndim, y.ndim, 2)
    x, y = (_ops.unsqueeze(rows, list(range(1, 1 + rank - rows.ndim))) for rows in (x, y))
    return _MESSAGES[message_op](x, y)


def _receive(
    function: str, messages: Tensor, targets: Tensor, reduce_op: str, out_size: Size | None, nodes: Size
) -> Tensor:
    if reduce_op not in _REDUCTIONS:
        raise ValueError(f"{function}: reduce_op must be one of {_REDUCTIONS}, but is {reduce_op!r}.")
    if isinstance(out_size, Tensor):
        nodes = _ops.where(out_size > 0, out_size, nodes)
    elif out_size is not None and out_size > 0:
        nodes = out_size
    return reduce_rows(messages, targets, nodes, reduce_op)


def send_u_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    reduce_op: str = "sum",
    out_size: Size | None = None,
    name: str | None = None,
) -> Tensor:
    """Each node receives the "sum", "mean", "max" or "min" of the rows of ``x`` at its sources, or zero.

    The result has as many rows as ``x``, unless ``out_size`` is positive.
    """
    sources, targets = _edges("send_u_recv", src_index, dst_index)
    return _receive("send_u_recv", _ops.gather(x, sources, 0), targets, reduce_op, out_size, dims_of(x)[0])


def send_ue_recv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    reduce_op: str = "sum",
    out_size: Size | None = None,
    name: str | None = None,
) -> Tensor:
    """``send_u_recv``, with each message first combined with its edge's row of ``y``: "add", "sub", "mul" or "div"."""
    sources, targets = _edges("send_ue_recv", src_index, dst_index)
    check_sizes(
        same_shape(dims_of(sources), dims_of(y)[:1]),
        "send_ue_recv: y needs a row for each of {} edges, but is {}.",
        dims_of(sources)[0],
        dims_of(y),
    )
    messages = _combine("send_ue_recv", message_op, _ops.gather(x, sources, 0), y)
    return _receive("send_ue_recv", messages, targets, reduce_op, out_size, dims_of(x)[0])


def send_uv(
    x: Tensor, y: Tensor, src_index: Tensor, dst_index: Tensor, message_op: str = "add", name: str | None = None
) -> Tensor:
    """For each edge, the row of ``x`` at its source combined with the row of ``y`` at its target."""
    sources, targets = _edges("send_uv", src_index, dst_index)
    return _combine("send_uv", message_op, _ops.gather(x, sources, 0), _ops.gather(y, targets, 0))
