"""Sums of products in Einstein's notation, computed as a chain of matrix products."""

from __future__ import annotations

import functools
import itertools
import math
import string
from collections.abc import Sequence
from typing import NamedTuple

from sampan import _core, _ops
from sampan._core import Tensor, dims_of
from sampan.tensor._precision import widened
from sampan.tensor._size_checks import check_sizes, same_shape, same_size
from sampan.tensor._sizes import Size, is_exactly

__all__ = ["einsum"]

# The axes under an ellipsis get labels that no equation can spell.
_ELLIPSIS_LABELS = "".join(map(chr, range(0x3B1, 0x3B1 + 32)))
# What a size that a graph does not know counts as, in choosing the order of the products.
_TYPICAL_SIZE = 32


class _Term(NamedTuple):
    """A tensor with a label for each axis."""

    tensor: Tensor
    labels: str

    @property
    def sizes(self) -> dict[str, Size]:
        return dict(zip(self.labels, dims_of(self.tensor), strict=True))

    def arranged(self, labels: str) -> Tensor:
        """The tensor with its axes in the order of ``labels``, and one of size 1 for each label that it lacks."""
        perm = [self.labels.index(label) for label in labels if label in self.labels]
        tensor = self.tensor if perm == sorted(perm) else _ops.transpose(self.tensor, perm)
        missing = [axis for axis, label in enumerate(labels) if label not in self.labels]
        return _ops.unsqueeze(tensor, missing) if missing else tensor


def _invalid(equation: str, reason: str) -> AssertionError:  # Paddle's type
    return AssertionError(f"einsum: invalid equation {equation!r}: {reason}.")


def _spelled_out(equation: str, part: str, rank: int) -> str:
    """The labels of ``rank`` axes. Those under an ellipsis are aligned at the end, as in broadcasting."""
    before, ellipsis, after = part.partition("...")
    if strange := set(before + after) - set(string.ascii_lowercase):
        raise _invalid(equation, f"{min(strange)!r} is neither a letter nor part of a single ellipsis")
    hidden = rank - len(before + after)
    if hidden < 0 or (hidden and not ellipsis):
        raise _invalid(equation, f"{part!r} does not fit an operand of {rank} dimensions")
    return before + _ELLIPSIS_LABELS[:hidden][::-1] + after


@functools.lru_cache(maxsize=1024)
def _parse(equation: str, ranks: tuple[int, ...]) -> tuple[list[str], str]:
    """The labels of each operand, and of the result."""
    left, arrow, right = equation.lower().replace(" ", "").partition("->")
    parts = left.split(",")
    if len(parts) != len(ranks):
        raise _invalid(equation, f"it has {len(parts)} operands, but {len(ranks)} were given")
    inputs = [_spelled_out(equation, part, rank) for part, rank in zip(parts, ranks, strict=True)]
    hidden = len(set("".join(inputs)) & set(_ELLIPSIS_LABELS))
    if not arrow:
        right = "..." + "".join(label for label in string.ascii_lowercase if left.count(label) == 1)
    if hidden and "..." not in right:
        raise _invalid(equation, "the result needs an ellipsis too")
    output = _spelled_out(equation, right, len(right.replace("...", "", 1)) + hidden)
    if unknown := set(output) - set("".join(inputs)):
        raise ValueError(
            "(InvalidArgument) "
            f"einsum: the result of {equation!r} has the label {min(unknown)!r}, which no operand has."
        )
    return inputs, output


def _check_operands(function: str, terms: Sequence[_Term]) -> None:
    sizes: dict[str, int] = {}
    for tensor, labels in terms:
        if tensor.dtype != terms[0].tensor.dtype:
            raise ValueError(
                "(InvalidArgument) "
                f"{function}: the operands must have one dtype, but have {[str(t.tensor.dtype) for t in terms]}."
            )
        for label, size in zip(labels, dims_of(tensor), strict=True):
            if isinstance(size, int) and size != 1 and sizes.setdefault(label, size) != size:
                raise ValueError(
                    "(InvalidArgument) "
                    f"{function}: axes of the sizes {sizes[label]} and {size} cannot run together; the shapes are "
                    f"{[list(term.tensor.shape) for term in terms]}."
                )


def _repeat(labels: str) -> tuple[int, int, str] | None:
    """Two axes with one label, if there are any, and the labels of the diagonal that they span."""
    for second, label in enumerate(labels):
        if (first := labels.index(label)) < second:
            return first, second, labels.replace(label, "", 2) + label
    return None


def _on_diagonals(term: _Term) -> _Term:
    tensor, labels = term
    while repeat := _repeat(labels):
        first, second, labels = repeat
        check_sizes(
            same_size(dims_of(tensor)[first], dims_of(tensor)[second]),
            "einsum: the label {} is on axes of unequal size in {}.",
            repr(labels[-1]),
            dims_of(term.tensor),
        )
        tensor = _ops.diagonal(tensor, 0, first, second)
    return _Term(tensor, labels)


def _as_output(term: _Term, labels: str) -> Tensor:
    """A label that the result has twice puts the values on a diagonal."""
    if (repeat := _repeat(labels)) is None:
        return term.arranged(labels)
    blank = _ops.full([term.sizes[label] for label in labels], 0, term.tensor.dtype)
    return _ops.diagonal_scatter(blank, _as_output(term, repeat[2]), 0, *repeat[:2])


def _summed(term: _Term, kept: str) -> _Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in kept]
    if not axes:
        return term
    return _Term(_ops.sum(term.tensor, axes).astype(term.tensor.dtype), _among(term.labels, kept))


def _among(labels: str, others: str) -> str:
    return "".join([label for label in labels if label in others])


def _apart_from(labels: str, others: str) -> str:
    return "".join([label for label in labels if label not in others])


def _as_matrices(term: _Term, batch: str, rows: str, columns: str) -> Tensor:
    tensor = term.arranged(batch + rows + columns)
    if len(rows) == len(columns) == 1:
        return tensor
    sizes, middle = dims_of(tensor), len(batch + rows)
    return _ops.reshape(
        tensor, [*sizes[: len(batch)], math.prod(sizes[len(batch) : middle]), math.prod(sizes[middle:])]
    )


def _broadcast(term: _Term, other_sizes: dict[str, Size], inner: str) -> _Term:
    """A size that a graph does not know may turn out to be 1, which a matrix product does not broadcast."""
    if not term.tensor._is_traced:
        return term
    sizes = [
        _ops.where(size == 1, other_sizes[label], size)
        if label in inner and isinstance(size, Tensor) and size is not other_sizes[label]
        else None
        for label, size in term.sizes.items()
    ]
    if all(size is None for size in sizes):
        return term
    return _Term(_ops.expand(term.tensor, [-1 if size is None else size for size in sizes]), term.labels)


def _contracted(x: _Term, y: _Term, kept: str) -> _Term:
    """The product of two terms, summed over the labels that are not ``kept``."""
    x_sizes, y_sizes = x.sizes, y.sizes
    # A label that one side broadcasts is summed on the other side alone.
    shared = "".join([a for a in _among(x.labels, y.labels) if is_exactly(x_sizes[a], 1) == is_exactly(y_sizes[a], 1)])
    x, y = _summed(x, kept + shared), _summed(y, kept + shared)
    inner = _apart_from(shared, kept)
    batch = _among(_among(x.labels, y.labels), kept)
    rows, columns = _apart_from(x.labels, y.labels), _apart_from(y.labels, x.labels)
    if not inner:
        labels = x.labels + columns
        return _Term(x.arranged(labels) * y.arranged(labels), labels)
    x, y = _broadcast(x, y_sizes, inner), _broadcast(y, x_sizes, inner)
    if len(inner) > 1 and _core.is_tracing():  # once the axes are merged, only their product would be compared
        runs = [[term.sizes[label] for label in inner] for term in (x, y)]
        check_sizes(
            same_shape(*runs), "(InvalidArgument) einsum: axes of the sizes {} and {} cannot run together.", *runs
        )
    product = _ops.matmul(_as_matrices(x, batch, rows, inner), _as_matrices(y, batch, inner, columns), False, False)
    if len(rows) != 1 or len(columns) != 1:
        outer = [x_sizes[label] for label in rows] + [y_sizes[label] for label in columns]
        product = _ops.reshape(product, dims_of(product)[:-2] + outer)
    return _Term(product, batch + rows + columns)


def _needed_after(terms: Sequence[_Term], pair: tuple[int, int], output: str) -> str:
    return output + "".join(term.labels for place, term in enumerate(terms) if place not in pair)


def _cheapest_pair(terms: Sequence[_Term], output: str) -> tuple[int, int]:
    """Greedily, the two terms whose product frees the most memory."""
    if len(terms) == 2:
        return 0, 1
    sizes: dict[str, int] = {}
    for term in terms:
        for label, size in term.sizes.items():
            sizes[label] = max(sizes.get(label, 0), size if isinstance(size, int) else _TYPICAL_SIZE)

    def growth(pair: tuple[int, int]) -> int:
        first, second = (terms[place].labels for place in pair)
        result = set(_among(first + second, _needed_after(terms, pair, output)))
        after, *before = (math.prod(sizes[label] for label in labels) for labels in (result, first, second))
        return after - sum(before)

    return min(itertools.combinations(range(len(terms)), 2), key=growth)


def einsum(equation: str, *operands: Tensor) -> Tensor:
    """Multiply the operands and sum, as ``equation`` says with a letter for each axis: ``"ij,jk->ik"``.

    Axes with one letter run together, and a size of 1 broadcasts. A letter that the result lacks is summed over.
    ``...`` stands for all other axes. Without ``->``, the result has the letters that appear once, in their order.
    As in Paddle, a capital is the same label as its small letter.

    >>> einsum("bqd,bkd->bqk", sampan.ones([2, 3, 8]), sampan.ones([2, 5, 8])).shape
    paddle.Size([2, 3, 5])
    """
    if len(operands) == 1 and isinstance(operands[0], list | tuple):
        operands = tuple(operands[0])
    if not all(isinstance(operand, Tensor) for operand in operands):
        raise TypeError(f"einsum: the operands must be tensors, but are {[type(item).__name__ for item in operands]}.")
    inputs, output = _parse(equation, tuple([operand.ndim for operand in operands]))
    return contract(f"einsum {equation!r}", operands, inputs, output)


def contract(function: str, operands: Sequence[Tensor], inputs: Sequence[str], output: str) -> Tensor:
    """``einsum``, given any one character for each axis of the operands and of the result."""
    if _core.autocast() is not None and len({x.dtype for x in operands}) > 1:
        operands = list(map(widened, operands))  # the products then cast them as the policy says
    terms = list(map(_Term, operands, inputs))
    _check_operands(function, terms)
    terms = list(map(_on_diagonals, terms))
    if len(terms) == 1:
        return _ops.assign(_as_output(_summed(terms[0], output), output))
    while len(terms) > 1:
        pair = _cheapest_pair(terms, output)
        product = _contracted(terms[pair[0]], terms[pair[1]], _needed_after(terms, pair, output))
        terms = [product, *(term for place, term in enumerate(terms) if place not in pair)]
    result = _as_output(terms[0], output)
    return result if result.is_contiguous() else _ops.assign(result)
