"""Random tensors. Each call takes the next Philox stream of the generator that ``seed`` starts.

``dtype`` defaults to ``get_default_dtype()``, or in a ``_like`` function to that of the input.
"""

from __future__ import annotations

from sampan import _ops
from sampan._core import Tensor, dims_of
from sampan.framework.aliases import aliases, write_out
from sampan.framework.dtype import DType, DTypeLike, as_dtype, is_complex
from sampan.framework.place import PlaceLike
from sampan.tensor._call_forms import spread_list
from sampan.tensor._new_tensors import deliver, device_like, dtype_or_default
from sampan.tensor._sizes import Size, Sizes, as_list
from sampan.tensor.methods import tensor_method

__all__ = [
    "bernoulli",
    "bernoulli_",
    "normal",
    "normal_",
    "rand",
    "rand_like",
    "randint",
    "randint_like",
    "randn",
    "randn_like",
    "randperm",
    "standard_normal",
    "uniform",
]

_PART_DTYPES = {DType.COMPLEX64: DType.FLOAT32, DType.COMPLEX128: DType.FLOAT64}


def stream_key(seed: int) -> Tensor:
    """A seed of its own names a stream that the shared generator, which counts from 0, never reaches."""
    return _ops.from_dims([seed, -1]) if seed else _ops.random_key()


def _uniform(key: Tensor, shape: Sizes, low: float | Tensor, high: float | Tensor, dtype: DTypeLike | None) -> Tensor:
    wanted = as_dtype(dtype_or_default(dtype))
    if wanted not in _PART_DTYPES:
        return _ops.uniform(key, shape, low, high, wanted)
    return _ops.assign(_ops.as_complex(_ops.uniform(key, [*as_list(shape), 2], low, high, _PART_DTYPES[wanted])))


def uniform(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    min: float | Tensor = 0,
    max: float | Tensor = 1.0,
    seed: int = 0,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Samples uniform in ``[min, max)``, in each part if complex. A ``seed`` other than 0 repeats them each time."""
    return deliver(_uniform, (stream_key(seed), shape, min, max, dtype), device, requires_grad, out)


@tensor_method
@aliases(min="from", max="to")
def uniform_(x: Tensor, min: float = 0, max: float = 1.0, seed: int = 0, name: str | None = None) -> Tensor:
    """Fill with samples uniform in ``[min, max)``."""
    return _ops.assign_(x, _uniform(stream_key(seed), dims_of(x), min, max, x.dtype))


@aliases(shape="size")
@spread_list(0)
def rand(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Samples uniform in ``[0, 1)``."""
    return deliver(_uniform, (_ops.random_key(), shape, 0, 1, dtype), device, requires_grad, out, pin_memory)


def rand_like(
    input: Tensor,
    name: str | None = None,
    *,
    dtype: DTypeLike | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """``rand`` with the shape of ``input``."""
    return rand(
        dims_of(input),
        input.dtype if dtype is None else dtype,
        device=device_like(input, device),
        requires_grad=requires_grad,
    )


def gaussian(
    shape: Sizes,
    mean: complex = 0.0,
    std: float = 1.0,
    seed: int = 0,
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Normal samples. A ``seed`` other than 0 gives the same ones each time."""
    return _ops.gaussian(stream_key(seed), shape, mean, std, dtype_or_default(dtype))


def standard_normal(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """Normal samples with mean 0 and variance 1, which the two parts of a complex one share."""
    return deliver(_ops.gaussian, (_ops.random_key(), shape, 0, 1, dtype_or_default(dtype)), device, requires_grad, out)


@aliases(shape="size")
@spread_list(0)
def randn(
    shape: Sizes,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Normal samples with mean 0 and variance 1."""
    return deliver(standard_normal, (shape, dtype), device, requires_grad, out, pin_memory)


@aliases(x="input")
def randn_like(
    x: Tensor,
    dtype: DTypeLike | None = None,
    name: str | None = None,
    *,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """``randn`` with the shape of ``x``."""
    return standard_normal(
        dims_of(x), x.dtype if dtype is None else dtype, device=device_like(x, device), requires_grad=requires_grad
    )


@aliases(shape="size")
def normal(
    mean: complex | Tensor = 0.0,
    std: float | Tensor = 1.0,
    shape: Sizes | None = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    """Normal samples. Where ``mean`` or ``std`` is a tensor, it gives the shape and the dtype, and gets a gradient."""
    tensors = [item for item in (mean, std) if isinstance(item, Tensor) and not item._is_weak]
    if tensors:
        noise = standard_normal(dims_of(_ops.broadcast_tensors(tensors, [])[0]), tensors[0].dtype)
        return write_out(noise * (std.astype(noise.dtype) if std is tensors[-1] else std) + mean, out)
    if shape is None:
        raise ValueError("normal: shape is needed unless mean or std is a tensor.")
    complex_mean = is_complex(mean.dtype) if isinstance(mean, Tensor) else isinstance(mean, complex)
    dtype = dtype_or_default(DType.COMPLEX64 if complex_mean else None)
    return write_out(_ops.gaussian(_ops.random_key(), shape, mean, std, dtype), out)


@tensor_method
def normal_(x: Tensor, mean: complex = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    """Fill with normal samples."""
    return _ops.assign_(x, _ops.gaussian(_ops.random_key(), dims_of(x), mean, std, x.dtype))


def randint(
    low: Size = 0,
    high: Size | None = None,
    shape: Sizes = [1],  # noqa: B006 - Paddle's default, and never written
    dtype: DTypeLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Integers uniform in ``[low, high)``, or with one bound in ``[0, low)``. They are int64 by default."""
    if high is None:
        low, high = 0, low
    return _ops.randint(_ops.random_key(), shape, low, high, DType.INT64 if dtype is None else dtype)


def randint_like(
    x: Tensor, low: Size = 0, high: Size | None = None, dtype: DTypeLike | None = None, name: str | None = None
) -> Tensor:
    """``randint`` with the shape of ``x``, in any dtype."""
    drawn = deliver(randint, (low, high, dims_of(x)), None, False, like=x)
    return drawn.astype(x.dtype if dtype is None else dtype)


def randperm(
    n: Size,
    dtype: DTypeLike = "int64",
    name: str | None = None,
    *,
    out: Tensor | None = None,
    device: PlaceLike | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """The integers from 0 to ``n - 1`` in random order."""
    return deliver(
        lambda: _ops.randperm(_ops.random_key(), n).astype(dtype), (), device, requires_grad, out, pin_memory
    )


def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """For each element of ``x``, 1 with that probability, or with ``p`` if it is given, and otherwise 0."""
    return _ops.bernoulli(x if p is None else _ops.full(dims_of(x), p, x.dtype), _ops.random_key())


@tensor_method
def bernoulli_(x: Tensor, p: float | Tensor = 0.5, name: str | None = None) -> Tensor:
    """Set each element to 1 with probability ``p``, and otherwise to 0."""
    return _ops.assign_(
        x, _ops.uniform(_ops.random_key(), dims_of(x), 0, 1, DType.FLOAT64) < _ops.cast(p, DType.FLOAT64)
    )
