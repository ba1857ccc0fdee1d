"""Prior boxes, and boxes as offsets from them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.tensor import to_tensor
from sampan.tensor._size_checks import check_sizes, same_shape, same_size
from sampan.tensor._sizes import as_list
from sampan.vision.ops._boxes import cell_positions, check_boxes, corners, decode, extents

__all__ = ["box_coder", "prior_box"]


def box_coder(
    prior_box: Tensor,
    prior_box_var: Tensor | Sequence[float] | None,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Convert between boxes and their offsets from ``M`` priors. The result has no gradient.

    The offsets are the centre's shift over the prior's size and the logarithms of the sizes' ratios, divided by
    ``prior_box_var``. Encoding takes ``[N, 4]`` to ``[N, M, 4]``. Decoding takes ``[N, M, 4]``, or with ``axis=1``
    ``[M, N, 4]``. Unless ``box_normalized``, coordinates number pixels, both ends included.
    """
    if code_type not in ("encode_center_size", "decode_center_size") or axis not in (0, 1):
        raise ValueError(
            f"box_coder: code_type must be 'encode_center_size' or 'decode_center_size' and axis 0 or 1, "
            f"but they are {code_type!r} and {axis}."
        )
    encoding = code_type == "encode_center_size"
    check_boxes("box_coder", "prior_box", prior_box, 2)
    check_boxes("box_coder", "target_box", target_box, 2 if encoding else 3)
    priors, targets, margin = prior_box.detach(), target_box.detach(), int(not box_normalized)
    variance = [1.0] * 4 if prior_box_var is None else prior_box_var
    scales = variance.detach() if isinstance(variance, Tensor) else to_tensor(variance, priors.dtype)
    check_sizes(
        same_shape(dims_of(scales), [4] if scales.ndim == 1 else dims_of(priors)),
        "box_coder: prior_box_var must be 4 numbers, or 4 for each prior, not {}.",
        dims_of(scales),
    )
    if encoding:
        targets = _ops.unsqueeze(targets, 1)
        sizes = extents(priors, margin)
        shifts = ((targets[..., :2] + targets[..., 2:]) / 2 - (priors[:, :2] + sizes / 2)) / sizes
        return _ops.concat([shifts, _ops.log(abs(extents(targets, margin) / sizes))], 2) / scales
    check_sizes(
        same_size(dims_of(targets)[1 - axis], dims_of(priors)[0]),
        "box_coder: with axis={}, axis {} of target_box {} must have an item for each of the {} priors.",
        axis,
        1 - axis,
        dims_of(targets),
        dims_of(priors)[0],
    )
    if axis == 1:
        priors, scales = _ops.unsqueeze(priors, -2), _ops.unsqueeze(scales, -2)
    return decode(priors, targets * scales, margin)


def _prior_sizes(
    min_sizes: list[float], max_sizes: list[float], aspect_ratios: list[float], flip: bool, squares_first: bool
) -> list[list[float]]:
    ratios = [1.0]
    for ratio in aspect_ratios:
        if all(abs(ratio - known) >= 1e-6 for known in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    sizes = []
    for i, side in enumerate(min_sizes):
        small, *oblong = ([side * math.sqrt(ratio), side / math.sqrt(ratio)] for ratio in ratios)
        large = [[math.sqrt(side * max_sizes[i])] * 2] if max_sizes else []
        sizes += [small, *large, *oblong] if squares_first else [small, *oblong, *large]
    return sizes


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: float | Sequence[float],
    max_sizes: float | Sequence[float] | None = None,
    aspect_ratios: float | Sequence[float] = (1.0,),
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """SSD's priors for each cell of the features ``input``, as shares of ``image``, and ``variance`` for each.

    Both are ``[H, W, priors, 4]``. Each of ``min_sizes`` gives a square, a box for each other aspect ratio (with
    ``flip`` also for its reciprocal), and a square of side ``sqrt(min_size * max_size)``, which comes second with
    ``min_max_aspect_ratios_order``. Cells are ``steps`` pixels apart, in x and y; by default they span the image.
    """
    smallest, largest, ratios = as_list(min_sizes), as_list(max_sizes) if max_sizes else [], as_list(aspect_ratios)
    largest = largest if largest and largest[0] > 0 else []
    if input.ndim != 4 or image.ndim != 4:
        raise ValueError(
            f"prior_box: input and image must be 4-D, but are {list(input.shape)} and {list(image.shape)}."
        )
    if not smallest or min(smallest + largest + ratios) <= 0 or len(largest) not in (0, len(smallest)):
        raise ValueError(
            "(InvalidArgument) "
            f"prior_box: sizes and ratios must be positive, with a max size for each min size or for none, "
            f"but they are {min_sizes}, {max_sizes} and {aspect_ratios}."
        )
    if len(as_list(steps)) != 2 or len(as_list(variance)) != 4:
        raise ValueError(f"prior_box: there must be 2 steps and 4 variances, but they are {steps} and {variance}.")
    sizes = to_tensor(_prior_sizes(smallest, largest, ratios, flip, min_max_aspect_ratios_order), input.dtype)
    cells, pixels = (_ops.cast(_ops.from_dims(dims_of(x)[:1:-1]), input.dtype) for x in (input, image))
    step = to_tensor(steps, input.dtype) if all(steps) else pixels / cells
    centers = (cell_positions(dims_of(input)[2], dims_of(input)[3], input) + offset) * step
    boxes = corners(_ops.unsqueeze(centers, 2) / pixels, sizes / pixels)
    return _ops.clip(boxes, 0.0, 1.0) if clip else boxes, _ops.expand(to_tensor(variance, input.dtype), dims_of(boxes))
