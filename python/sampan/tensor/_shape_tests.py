"""Questions about shapes that have an answer also when a graph does not know every size."""

from sampan._core import Tensor


def may_match(x: Tensor, y: Tensor) -> bool:
    """False if the shapes are known to differ."""
    return x.ndim == y.ndim and all(
        isinstance(a, Tensor) or isinstance(b, Tensor) or a == b for a, b in zip(x._dims, y._dims, strict=True)
    )


def has_one_element(x: Tensor) -> bool:
    """True if every size is known to be 1."""
    return all(isinstance(size, int) and size == 1 for size in x._dims)
