# Written by tools/write_method_stub.py.
# ruff: noqa: E501, I001
# fmt: off

from collections.abc import Callable as _Callable
from collections.abc import Sequence as _Sequence
from sampan._core import Tensor
from sampan.framework.dtype import DTypeLike as _DTypeLike
from sampan.framework.place import Place as _Place
from sampan.framework.place import PlaceLike as _PlaceLike
from sampan.sparse._tensor import SparseTensor as _SparseTensor
from sampan.tensor._ordering import _TopK as __TopK
from sampan.tensor._sizes import Size as _Size
from sampan.tensor._sizes import Sizes as _Sizes
from sampan.tensor._twins import Operand as _Operand
from sampan.tensor.reductions import Axes as _Axes
from sampan.tensor.reshaping import ShapeLike as _ShapeLike
from typing import Any
import builtins

class TensorMethods:
    @property
    def T(self) -> Tensor:
        """The tensor with its axes in reverse order."""
    def abs(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The magnitude, which is real also for a complex ``x``."""
    def abs_(self, name: builtins.str | None = ...) -> Tensor:
        """``abs``, written into ``x``, which is returned."""
    def acos(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The inverse cosine, in radians."""
    def acos_(self, name: builtins.str | None = ...) -> Tensor:
        """``acos``, written into ``x``, which is returned."""
    def acosh(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The inverse hyperbolic cosine."""
    def acosh_(self, name: builtins.str | None = ...) -> Tensor:
        """``acosh``, written into ``x``, which is returned."""
    def add(self, y: _Operand, name: builtins.str | None = ..., *, alpha: builtins.float = ..., out: Tensor | None = ...) -> Tensor:
        """``x + alpha * y``."""
    def add_(self, y: _Operand, name: builtins.str | None = ..., *, alpha: builtins.float = ...) -> Tensor:
        """``add``, written into ``x``, which is returned."""
    def add_n(self, name: builtins.str | None = ...) -> Tensor:
        """The sum of tensors that have one shape. As in Paddle, ``[]`` and ``[1]`` count as one."""
    def addmm(self, x: Tensor, y: Tensor, beta: builtins.float = ..., alpha: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """Compute ``beta * input + alpha * (x @ y)``. With ``beta=0``, NaNs in ``input`` do not reach the result."""
    def addmm_(self, x: Tensor, y: Tensor, beta: builtins.float = ..., alpha: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """``addmm``, written to ``input``."""
    def all(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Whether every element along ``axis`` is nonzero."""
    def allclose(self, y: Tensor, rtol: builtins.float = ..., atol: builtins.float = ..., equal_nan: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Whether ``isclose`` holds everywhere, as a 0-D tensor."""
    def amax(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The same as ``max``."""
    def amin(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The same as ``min``."""
    def angle(self, name: builtins.str | None = ...) -> Tensor:
        """The argument of a complex number, in radians."""
    def any(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Whether some element along ``axis`` is nonzero."""
    def apply(self, func: _Callable[[Tensor], Tensor]) -> Tensor:
        """``func(self)``, for a tensor that needs no gradient."""
    def apply_(self, func: _Callable[[Tensor], Tensor]) -> Tensor:
        """``apply``, with this tensor becoming the result."""
    def argmax(self, axis: builtins.int | None = ..., keepdim: builtins.bool = ..., dtype: _DTypeLike = ..., name: builtins.str | None = ...) -> Tensor:
        """The index of the first greatest element, or of the first NaN. Without ``axis``, ``x`` is flattened."""
    def argmin(self, axis: builtins.int | None = ..., keepdim: builtins.bool = ..., dtype: _DTypeLike = ..., name: builtins.str | None = ...) -> Tensor:
        """The index of the first least element, or of the first NaN. Without ``axis``, ``x`` is flattened."""
    def argsort(self, axis: builtins.int = ..., descending: builtins.bool = ..., stable: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The int64 positions that would sort ``x`` along ``axis``. Equal elements always keep their order."""
    def argwhere(self) -> Tensor:
        """The coordinates of the elements that are not zero, a row each."""
    def as_complex(self, name: builtins.str | None = ...) -> Tensor:
        """Pairs along the last axis as complex numbers; a view if each pair lies side by side."""
    def as_real(self, name: builtins.str | None = ...) -> Tensor:
        """A view of the real and imaginary parts along a new last axis."""
    def as_strided(self, shape: _Sequence[builtins.int], stride: _Sequence[builtins.int], offset: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """A view of the memory that ``x`` lies in, from ``offset`` bytes after that memory's start."""
    def asin(self, name: builtins.str | None = ...) -> Tensor:
        """The inverse sine, in radians."""
    def asin_(self, name: builtins.str | None = ...) -> Tensor:
        """``asin``, written into ``x``, which is returned."""
    def asinh(self, name: builtins.str | None = ...) -> Tensor:
        """The inverse hyperbolic sine."""
    def asinh_(self, name: builtins.str | None = ...) -> Tensor:
        """``asinh``, written into ``x``, which is returned."""
    def atan(self, name: builtins.str | None = ...) -> Tensor:
        """The inverse tangent, in radians."""
    def atan2(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """The angle of the point ``(y, x)``, in radians."""
    def atan_(self, name: builtins.str | None = ...) -> Tensor:
        """``atan``, written into ``x``, which is returned."""
    def atanh(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The inverse hyperbolic tangent."""
    def atanh_(self, name: builtins.str | None = ...) -> Tensor:
        """``atanh``, written into ``x``, which is returned."""
    def atleast_1d(self, *inputs: Any, name: builtins.str | None = ...) -> Any:
        """Each input as a tensor, with a 0-D one viewed as a vector. Several give a list."""
    def atleast_2d(self, *inputs: Any, name: builtins.str | None = ...) -> Any:
        """Each input as a tensor, with a number or a vector viewed as one row. Several give a list."""
    def atleast_3d(self, *inputs: Any, name: builtins.str | None = ...) -> Any:
        """Each input as a tensor, with ``[n]`` viewed as ``[1, n, 1]`` and ``[m, n]`` as ``[m, n, 1]``."""
    def backward(self, grad_tensor: Tensor | None = ..., retain_graph: builtins.bool = ..., *, dump_backward_graph_path: builtins.str | None = ...) -> None:
        """Add the gradient of this tensor, weighted by ``grad_tensor`` or by ones, to the ``grad`` of each leaf."""
    def baddbmm(self, x: Tensor, y: Tensor, beta: builtins.float = ..., alpha: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """``beta * input + alpha * bmm(x, y)``. With ``beta=0``, NaNs in ``input`` do not reach the result."""
    def baddbmm_(self, x: Tensor, y: Tensor, beta: builtins.float = ..., alpha: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """``baddbmm``, written into ``x``, which is returned."""
    def bernoulli_(self, p: builtins.float | Tensor = ..., name: builtins.str | None = ...) -> Tensor:
        """Set each element to 1 with probability ``p``, and otherwise to 0."""
    def bfloat16(self) -> Tensor:
        """``astype("bfloat16")``."""
    def bincount(self, weights: Tensor | None = ..., minlength: _Size = ..., name: builtins.str | None = ...) -> Tensor:
        """How often each of 0, 1, ... occurs in ``x``, or the sum of its ``weights``, for ``minlength`` or more."""
    def bitwise_and(self, y: _Operand, out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``x & y``."""
    def bitwise_and_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``bitwise_and``, written into ``x``, which is returned."""
    def bitwise_invert(self, out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``~x``."""
    def bitwise_invert_(self, name: builtins.str | None = ...) -> Tensor:
        """``bitwise_not``, written into ``x``, which is returned."""
    def bitwise_left_shift(self, y: _Operand, is_arithmetic: builtins.bool = ..., out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``x << y``. Arithmetic and logical shifts to the left are the same."""
    def bitwise_left_shift_(self, y: _Operand, is_arithmetic: builtins.bool = ..., out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``bitwise_left_shift``, written into ``x``, which is returned."""
    def bitwise_not(self, out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``~x``."""
    def bitwise_not_(self, name: builtins.str | None = ...) -> Tensor:
        """``bitwise_not``, written into ``x``, which is returned."""
    def bitwise_or(self, y: _Operand, out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``x | y``."""
    def bitwise_or_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``bitwise_or``, written into ``x``, which is returned."""
    def bitwise_right_shift(self, y: _Operand, is_arithmetic: builtins.bool = ..., out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``x >> y``. An arithmetic shift brings in copies of the sign bit, and a logical one zeros."""
    def bitwise_right_shift_(self, y: _Operand, is_arithmetic: builtins.bool = ..., out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``bitwise_right_shift``, written into ``x``, which is returned."""
    def bitwise_xor(self, y: _Operand, out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``x ^ y``."""
    def bitwise_xor_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``bitwise_xor``, written into ``x``, which is returned."""
    @property
    def block(self) -> Any:
        """The block of the static program that made this variable."""
    def block_diag(self, name: builtins.str | None = ...) -> Tensor:
        """A matrix with the inputs along its diagonal, a vector as one row, and zeros elsewhere."""
    def bmm(self, y: Tensor, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Multiply ``[batch, m, k]`` by ``[batch, k, n]``, without broadcasting."""
    def bool(self) -> Tensor:
        """``astype("bool")``."""
    def broadcast_shape(self, y_shape: _Sequence[_Size]) -> builtins.list[Any]:
        """The shape that tensors of these two broadcast to. A size of -1 is unknown."""
    def broadcast_shapes(self, *shapes: _Sequence[_Size]) -> builtins.list[Any]:
        """``broadcast_shape`` of any number of shapes."""
    def broadcast_tensors(self, name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """Copies of the tensors, broadcast to one shape."""
    def broadcast_to(self, shape: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x``, broadcast to ``shape``, in which -1 keeps a size."""
    def bucketize(self, sorted_sequence: Tensor, out_int32: builtins.bool = ..., right: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The number of the bucket that each element falls in: ``searchsorted`` in 1-D boundaries."""
    def byte(self) -> Tensor:
        """``astype("uint8")``."""
    def cast(self, dtype: _DTypeLike) -> Tensor:
        """``x`` with its elements converted to ``dtype``."""
    def cast_(self, dtype: _DTypeLike) -> Tensor:
        """Make ``x`` itself a tensor of ``dtype``, and return it."""
    def cauchy_(self, loc: builtins.float | Tensor = ..., scale: builtins.float | Tensor = ..., name: builtins.str | None = ...) -> Tensor:
        """Fill with Cauchy samples whose median is ``loc``, and whose quartiles lie ``scale`` from it."""
    def cdist(self, y: Tensor, p: builtins.float = ..., compute_mode: builtins.str = ..., name: builtins.str | None = ...) -> Tensor:
        """The distance of each pair of rows: ``[..., P, M]`` and ``[..., R, M]`` give ``[..., P, R]``."""
    def cdouble(self) -> Tensor:
        """``astype("complex128")``."""
    def ceil(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Round up."""
    def ceil_(self, name: builtins.str | None = ...) -> Tensor:
        """``ceil``, written into ``x``, which is returned."""
    def cfloat(self) -> Tensor:
        """``astype("complex64")``."""
    def char(self) -> Tensor:
        """``astype("int8")``."""
    def cholesky(self, upper: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The triangular ``L`` with ``L @ L.H == x``, or with ``upper`` its adjoint. Only that triangle is read."""
    def cholesky_inverse(self, upper: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The inverse of ``A``, where ``x`` is ``cholesky(A, upper)``."""
    def cholesky_solve(self, y: Tensor, upper: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Solve ``A @ result == x``, where ``y`` is ``cholesky(A, upper)``."""
    def chunk(self, chunks: builtins.int, axis: _Size = ..., name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """Cut ``x`` along ``axis`` into ``chunks`` equal copies."""
    def clamp(self, min: Tensor | builtins.float | None = ..., max: Tensor | builtins.float | None = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Hold each element within ``[min, max]``. A floating bound makes an integer tensor floating."""
    def clamp_(self, min: Tensor | builtins.float | None = ..., max: Tensor | builtins.float | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``clip``, written into ``x``, which is returned."""
    def clip(self, min: Tensor | builtins.float | None = ..., max: Tensor | builtins.float | None = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Hold each element within ``[min, max]``. A floating bound makes an integer tensor floating."""
    def clip_(self, min: Tensor | builtins.float | None = ..., max: Tensor | builtins.float | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``clip``, written into ``x``, which is returned."""
    def clone(self, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x``, through which gradients flow."""
    def coalesce(self, name: builtins.str | None = ...) -> Tensor:
        """Of a sparse tensor, the entries in order. A dense one raises."""
    def cols(self) -> Tensor:
        """Of a sparse tensor, the column of each entry. A dense one raises."""
    def combinations(self, r: builtins.int = ..., with_replacement: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """A row for each choice of ``r`` elements, as ``itertools.combinations`` orders them."""
    def complex128(self) -> Tensor:
        """``astype("complex128")``."""
    def complex64(self) -> Tensor:
        """``astype("complex64")``."""
    def concat(self, axis: _Size = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Join tensors of one dtype along ``axis``, the only one in which their sizes may differ."""
    def cond(self, p: builtins.float | builtins.str | None = ..., name: builtins.str | None = ...) -> Tensor:
        """The condition number: a matrix's ``matrix_norm`` times its inverse's. For ``p`` of 2 or -2 it may be oblong."""
    def conj(self, name: builtins.str | None = ...) -> Tensor:
        """The complex conjugate; a copy of a real ``x``."""
    def contiguous(self) -> Tensor:
        """This tensor if its elements lie in row-major order, and else a copy in which they do."""
    def copy_(self, src: Tensor, blocking: builtins.bool = ..., *, non_blocking: builtins.bool = ...) -> Tensor:
        """Take a copy of the elements of ``src``, and its shape too, unseen by autograd."""
    def copysign(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """The magnitude of ``x`` with the sign of ``y``."""
    def copysign_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``copysign``, written into ``x``, which is returned."""
    def corrcoef(self, rowvar: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Pearson's correlation of each pair of rows, or of columns unless ``rowvar``."""
    def cos(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The cosine of an angle in radians."""
    def cos_(self, name: builtins.str | None = ...) -> Tensor:
        """``cos``, written into ``x``, which is returned."""
    def cosh(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The hyperbolic cosine."""
    def cosh_(self, name: builtins.str | None = ...) -> Tensor:
        """``cosh``, written into ``x``, which is returned."""
    def count_nonzero(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """How many elements are not zero."""
    def cov(self, rowvar: builtins.bool = ..., ddof: builtins.bool = ..., fweights: Tensor | None = ..., aweights: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """The covariance of each pair of rows, or of columns unless ``rowvar``; ``ddof`` makes the estimate unbiased."""
    def cpu(self) -> Tensor:
        """This tensor if it is in ordinary host memory, and else a copy there."""
    def create_tensor(self, name: builtins.str | None = ..., persistable: builtins.bool = ...) -> Tensor:
        """A 0-D tensor of ``dtype`` for ``assign`` or an ``out`` argument to fill."""
    def cross(self, y: Tensor, axis: builtins.int | None = ..., name: builtins.str | None = ...) -> Tensor:
        """The cross product of the vectors along ``axis``, which by default is the first of size 3."""
    def crows(self) -> Tensor:
        """Of a sparse tensor, where each row starts. A dense one raises."""
    def cuda(self, device_id: builtins.int | None = ..., blocking: builtins.bool = ...) -> Tensor:
        """This tensor if it is on that GPU, by default the current one, and else a copy there."""
    def cummax(self, axis: builtins.int | None = ..., dtype: _DTypeLike = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor]:
        """The greatest element so far, and its index in ``dtype``. Of equal elements the last counts, and a NaN stays."""
    def cummin(self, axis: builtins.int | None = ..., dtype: _DTypeLike = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor]:
        """The least element so far, and its index in ``dtype``. Of equal elements the last counts, and a NaN stays."""
    def cumprod(self, dim: builtins.int | None = ..., *, dtype: _DTypeLike | None = ..., out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """Running products along ``dim``."""
    def cumprod_(self, dim: builtins.int | None = ..., dtype: _DTypeLike | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``cumprod``, written into ``x``, which is returned."""
    def cumsum(self, axis: builtins.int | None = ..., dtype: _DTypeLike | None = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Running totals along ``axis``; without it, ``x`` is flattened. Integers are summed as int64 by default."""
    def cumsum_(self, axis: builtins.int | None = ..., dtype: _DTypeLike | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``cumsum``, written into ``x``, which is returned."""
    def cumulative_trapezoid(self, x: Tensor | None = ..., dx: builtins.float | None = ..., axis: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """``trapezoid`` from the first point to each later one."""
    data: Tensor
    def deg2rad(self, name: builtins.str | None = ...) -> Tensor:
        """Degrees as radians."""
    def dense_dim(self) -> builtins.int:
        """How many trailing axes are dense."""
    def detach_(self) -> Tensor:
        """Cut this tensor off from its history, and stop gradients at it."""
    @property
    def device(self) -> builtins.str:
        """The name of ``place``, such as ``"cpu"``."""
    def diag(self, offset: builtins.int = ..., padding_value: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """A matrix with the vector ``x`` on diagonal ``offset`` and ``padding_value`` elsewhere; or a matrix's diagonal."""
    def diag_embed(self, offset: builtins.int = ..., dim1: builtins.int = ..., dim2: builtins.int = ...) -> Tensor:
        """Square matrices in the axes ``dim1`` and ``dim2``, with the last axis of ``input`` on diagonal ``offset``."""
    def diagflat(self, offset: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """A square matrix with the flattened ``x`` on diagonal ``offset``."""
    def diagonal(self, offset: builtins.int = ..., axis1: builtins.int = ..., axis2: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """The elements whose index along ``axis2`` exceeds that along ``axis1`` by ``offset``, as a new last axis."""
    def diagonal_scatter(self, y: Tensor, offset: builtins.int = ..., axis1: builtins.int = ..., axis2: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with the part that ``diagonal`` would take replaced by ``y``."""
    def diff(self, n: builtins.int = ..., axis: builtins.int = ..., prepend: Tensor | None = ..., append: Tensor | None = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x[i + 1] - x[i]`` along ``axis``, taken ``n`` times, after joining ``prepend`` and ``append`` to the ends."""
    def digamma(self, name: builtins.str | None = ...) -> Tensor:
        """The derivative of ``lgamma``."""
    def digamma_(self, name: builtins.str | None = ...) -> Tensor:
        """``digamma``, written into ``x``, which is returned."""
    def dim(self) -> builtins.int:
        """The number of axes."""
    def dist(self, y: Tensor, p: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """The ``vector_norm`` of ``x - y``."""
    def div(self, y: _Operand, name: builtins.str | None = ..., *, rounding_mode: builtins.str | None = ..., out: Tensor | None = ...) -> Tensor:
        """``x / y``, which is floating unless ``rounding_mode`` is ``"trunc"`` or ``"floor"``."""
    def div_(self, y: _Operand, name: builtins.str | None = ..., *, rounding_mode: builtins.str | None = ...) -> Tensor:
        """``divide``, written into ``x``, which is returned."""
    def divide(self, y: _Operand, name: builtins.str | None = ..., *, rounding_mode: builtins.str | None = ..., out: Tensor | None = ...) -> Tensor:
        """``x / y``, which is floating unless ``rounding_mode`` is ``"trunc"`` or ``"floor"``."""
    def divide_(self, y: _Operand, name: builtins.str | None = ..., *, rounding_mode: builtins.str | None = ...) -> Tensor:
        """``divide``, written into ``x``, which is returned."""
    def dot(self, y: Tensor, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The inner product of two vectors, or of each pair of rows of two matrices. Nothing is conjugated."""
    def double(self) -> Tensor:
        """``astype("float64")``."""
    def dsplit(self, num_or_indices: _Sizes, name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """``tensor_split`` along axis 2."""
    def eig(self, name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor]:
        """The complex eigenvalues of a square matrix, and its eigenvectors as columns of length 1."""
    def eigvals(self, name: builtins.str | None = ...) -> Tensor:
        """The complex eigenvalues of a square matrix."""
    def eigvalsh(self, UPLO: builtins.str = ..., name: builtins.str | None = ...) -> Tensor:
        """The ascending eigenvalues of a Hermitian matrix, from the triangle that ``UPLO`` names."""
    def element_size(self) -> builtins.int:
        """The bytes that one element takes."""
    def eq(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x == y``, element by element."""
    def equal(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x == y``, element by element."""
    def equal_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``equal``, written into ``x``, which is returned."""
    def equal_all(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """Whether the shapes and all elements are equal, as a 0-D tensor."""
    def erf(self, name: builtins.str | None = ...) -> Tensor:
        """The error function."""
    def erfinv(self, name: builtins.str | None = ...) -> Tensor:
        """The inverse of ``erf``; NaN outside ``[-1, 1]``."""
    def erfinv_(self, name: builtins.str | None = ...) -> Tensor:
        """``erfinv``, written into ``x``, which is returned."""
    def exp(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``e`` to the power ``x``."""
    def exp_(self, name: builtins.str | None = ...) -> Tensor:
        """``exp``, written into ``x``, which is returned."""
    def expand(self, shape: _ShapeLike, name: builtins.str | None = ...) -> Tensor:
        """See `sampan.expand`. The sizes may also be separate arguments."""
    def expand_as(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x``, broadcast to the shape of ``y``."""
    def expm1(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``exp(x) - 1``, accurate near zero."""
    def exponential_(self, lam: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """Fill with exponential samples of rate ``lam``."""
    def fill_(self, value: builtins.complex | Tensor) -> Tensor:
        """Set every element to ``value``."""
    def fill_diagonal_(self, value: builtins.complex, offset: builtins.int = ..., wrap: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Set diagonal ``offset`` of a matrix to ``value``, or with more axes the places where all indices are equal."""
    def fill_diagonal_tensor(self, y: Tensor, offset: builtins.int = ..., dim1: builtins.int = ..., dim2: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """The same as ``diagonal_scatter``."""
    def fill_diagonal_tensor_(self, y: Tensor, offset: builtins.int = ..., dim1: builtins.int = ..., dim2: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """``fill_diagonal_tensor`` in place."""
    def flatten(self, start_axis: builtins.int = ..., stop_axis: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """Merge the axes from ``start_axis`` to ``stop_axis``, both included. It copies if they are not evenly spaced."""
    def flatten_(self, start_axis: builtins.int = ..., stop_axis: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """``flatten`` in place."""
    def flip(self, axis: _Sequence[builtins.int] | builtins.int, name: builtins.str | None = ...) -> Tensor:
        """Reverse the order of the elements along each of ``axis``."""
    def float(self) -> Tensor:
        """``astype("float32")``."""
    def float16(self) -> Tensor:
        """``astype("float16")``."""
    def float32(self) -> Tensor:
        """``astype("float32")``."""
    def float64(self) -> Tensor:
        """``astype("float64")``."""
    def floor(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Round down."""
    def floor_(self, name: builtins.str | None = ...) -> Tensor:
        """``floor``, written into ``x``, which is returned."""
    def floor_divide(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x // y``, rounded down as in Python."""
    def floor_divide_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``floor_divide``, written into ``x``, which is returned."""
    def floor_mod(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x % y``, which has the sign of ``y`` as in Python."""
    def floor_mod_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``remainder``, written into ``x``, which is returned."""
    def fmax(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """The greater of each pair, passing over a NaN."""
    def fmin(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """The lesser of each pair, passing over a NaN."""
    def frac(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x - trunc(x)``."""
    def frac_(self, name: builtins.str | None = ...) -> Tensor:
        """``frac``, written into ``x``, which is returned."""
    def frexp(self, name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor]:
        """The mantissa, of magnitude in ``[0.5, 1)``, and the exponent for which ``x == mantissa * 2**exponent``."""
    def gammainc(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The chance that a gamma variable of order ``x`` is below ``y``. Only ``y`` has a gradient."""
    def gammainc_(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``gammainc``, written into ``x``, which is returned."""
    def gammaincc(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``1 - gammainc(x, y)``, accurate also where that is small."""
    def gammaincc_(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``gammaincc``, written into ``x``, which is returned."""
    def gammaln(self, name: builtins.str | None = ...) -> Tensor:
        """The same as ``lgamma``."""
    def gammaln_(self, name: builtins.str | None = ...) -> Tensor:
        """``gammaln``, written into ``x``, which is returned."""
    def gather(self, index: Tensor, axis: _Size | None = ..., name: builtins.str | None = ..., out: Tensor | None = ...) -> Tensor:
        """The slices along ``axis``, 0 by default, that a 1-D ``index`` names. A 0-D index drops the axis."""
    def gather_nd(self, index: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The elements or slices of ``x`` whose leading coordinates lie along the last axis of ``index``."""
    def gcd(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The greatest common divisor, which is never negative."""
    def gcd_(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``gcd``, written into ``x``, which is returned."""
    def ge(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x >= y``, element by element."""
    def geometric_(self, probs: builtins.float | Tensor, name: builtins.str | None = ...) -> Tensor:
        """Fill with the numbers of trials up to and with the first success, at the chance ``probs``."""
    def get_device(self) -> builtins.int:
        """The number of the GPU that holds the data, or -1 for host memory."""
    def get_strides(self) -> builtins.list[builtins.int]:
        """The same as ``strides``."""
    def get_tensor(self) -> Any:
        """The data as a ``DenseTensor``, whose ``set`` writes to this tensor."""
    def gradient(self) -> Any:
        """``grad`` as an array, or None."""
    def greater(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x > y``, element by element."""
    def greater_equal(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x >= y``, element by element."""
    def greater_equal_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``greater_equal``, written into ``x``, which is returned."""
    def greater_than(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x > y``, element by element."""
    def greater_than_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``greater_than``, written into ``x``, which is returned."""
    def gt(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x > y``, element by element."""
    def half(self) -> Tensor:
        """``astype("float16")``."""
    def heaviside(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """One where ``x`` is positive, ``y`` where it is zero, and zero elsewhere."""
    def histogram(self, bins: builtins.int = ..., min: builtins.float = ..., max: builtins.float = ..., weight: Tensor | None = ..., density: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """How many elements fall in each of ``bins`` equal parts of ``[min, max]``, or of their range if the two are equal."""
    def histogram_bin_edges(self, bins: builtins.int = ..., min: builtins.float = ..., max: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """The ``bins + 1`` edges of equal parts of ``[min, max]``, which by default is the range of ``input``."""
    def histogramdd(self, bins: builtins.int | _Sequence[builtins.int] | _Sequence[Tensor] = ..., ranges: _Sequence[builtins.float] | None = ..., density: builtins.bool = ..., weights: Tensor | None = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, builtins.list[Tensor]]:
        """The histogram of points whose coordinates lie along the last axis of ``x``, and its edges for each coordinate."""
    def householder_product(self, tau: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The first columns of the product of ``I - tau[i] * v[i] @ v[i].H``, as many as ``x`` has."""
    def hsplit(self, num_or_indices: _Sizes, name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """``tensor_split`` along axis 1, or along a vector."""
    def hypot(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``sqrt(x**2 + y**2)``, without overflow on the way."""
    def hypot_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``hypot``, written into ``x``, which is returned."""
    def i0(self, name: builtins.str | None = ...) -> Tensor:
        """The modified Bessel function of the first kind and order 0."""
    def i0_(self, name: builtins.str | None = ...) -> Tensor:
        """``i0``, written into ``x``, which is returned."""
    def i0e(self, name: builtins.str | None = ...) -> Tensor:
        """``i0(x) * exp(-abs(x))``, without overflow on the way."""
    def i1(self, name: builtins.str | None = ...) -> Tensor:
        """The modified Bessel function of the first kind and order 1."""
    def i1e(self, name: builtins.str | None = ...) -> Tensor:
        """``i1(x) * exp(-abs(x))``, without overflow on the way."""
    def imag(self, name: builtins.str | None = ...) -> Tensor:
        """The imaginary part of a complex tensor."""
    def increment(self, value: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """Add ``value`` to the one element of ``x``, in place."""
    def index_add(self, index: Tensor, axis: builtins.int, value: Tensor, alpha: builtins.float = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """A copy of ``x`` with each slice of ``alpha * value`` along ``axis`` added to the one that ``index`` names."""
    def index_add_(self, index: Tensor, axis: builtins.int, value: Tensor, alpha: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """``index_add`` in place."""
    def index_fill(self, index: Tensor, axis: builtins.int, value: Tensor | builtins.complex, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with the slices along ``axis`` that ``index`` names set to ``value``."""
    def index_fill_(self, index: Tensor, axis: builtins.int, value: Tensor | builtins.complex, name: builtins.str | None = ...) -> Tensor:
        """``index_fill`` in place."""
    def index_put(self, indices: _Sequence[Tensor], value: Tensor, accumulate: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` after ``x[indices] = value``. With ``accumulate``, every value is added, repeats too."""
    def index_put_(self, indices: _Sequence[Tensor], value: Tensor, accumulate: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """``index_put`` in place."""
    def index_sample(self, index: Tensor) -> Tensor:
        """``result[i, j] = x[i, index[i, j]]``."""
    def index_select(self, index: Tensor, axis: builtins.int = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The slices along ``axis`` that a 1-D ``index`` names."""
    def indices(self) -> Tensor:
        """Of a sparse tensor, the place of each entry. A dense one raises."""
    def inner(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """Sum products over the last axes, giving ``x.shape[:-1] + y.shape[:-1]``. A single element just multiplies."""
    @property
    def inplace_version(self) -> builtins.int:
        """How many writes that autograd sees the storage has had."""
    def int(self) -> Tensor:
        """``astype("int32")``."""
    def int16(self) -> Tensor:
        """``astype("int16")``."""
    def int32(self) -> Tensor:
        """``astype("int32")``."""
    def int64(self) -> Tensor:
        """``astype("int64")``."""
    def int8(self) -> Tensor:
        """``astype("int8")``."""
    def inverse(self, name: builtins.str | None = ...) -> Tensor:
        """The inverse. A singular matrix is a ``ValueError``."""
    def is_coalesced(self) -> builtins.bool:
        """Of a sparse tensor, whether its entries are in order. A dense one raises."""
    def is_complex(self) -> builtins.bool:
        """Whether the dtype is complex."""
    @property
    def is_cuda(self) -> builtins.bool:
        """Whether the data is on a GPU."""
    def is_dense(self) -> builtins.bool:
        """Whether every element is stored, as opposed to a sparse tensor's."""
    def is_dist(self) -> builtins.bool:
        """Whether the tensor is spread over several processes."""
    def is_empty(self, name: builtins.str | None = ...) -> Tensor:
        """Whether ``x`` has no elements, as a 0-D tensor."""
    def is_floating_point(self) -> builtins.bool:
        """Whether the dtype is floating, which a complex one is not."""
    def is_integer(self) -> builtins.bool:
        """Whether the dtype is one of the integers, which bool is not."""
    def is_same_shape(self, y: Tensor) -> builtins.bool:
        """Whether the two have one shape."""
    def is_selected_rows(self) -> builtins.bool:
        """Whether only some rows are stored. Sampan's gradients are always dense."""
    def is_sparse(self) -> builtins.bool:
        """Whether only some entries are stored."""
    def is_sparse_coo(self) -> builtins.bool:
        """Whether it is sparse, with an index for each entry."""
    def is_sparse_csr(self) -> builtins.bool:
        """Whether it is sparse, with its entries stored by rows."""
    def is_tensor(self) -> builtins.bool:
        """Whether ``x`` is a Tensor, dense or sparse."""
    def isclose(self, y: Tensor, rtol: builtins.float = ..., atol: builtins.float = ..., equal_nan: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Where ``abs(x - y) <= atol + rtol * abs(y)``. An infinity is close only to itself."""
    def isfinite(self, name: builtins.str | None = ...) -> Tensor:
        """Where ``x`` is neither infinite nor NaN."""
    def isin(self, test_x: Tensor, assume_unique: builtins.bool = ..., invert: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Where an element of ``x`` is among those of ``test_x``; with ``invert``, where it is not."""
    def isinf(self, name: builtins.str | None = ...) -> Tensor:
        """Where ``x`` is infinite."""
    def isnan(self, name: builtins.str | None = ...) -> Tensor:
        """Where ``x`` is not a number."""
    def isneginf(self, name: builtins.str | None = ...) -> Tensor:
        """Where ``x`` is negative infinity."""
    def isposinf(self, name: builtins.str | None = ...) -> Tensor:
        """Where ``x`` is positive infinity."""
    def isreal(self, name: builtins.str | None = ...) -> Tensor:
        """Where ``x`` has no imaginary part."""
    def istft(self, n_fft: builtins.int, hop_length: builtins.int | None = ..., win_length: builtins.int | None = ..., window: Tensor | None = ..., center: builtins.bool = ..., normalized: builtins.bool = ..., onesided: builtins.bool = ..., length: _Size | None = ..., return_complex: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The signal whose ``stft`` is closest to ``x``, cut to at most ``length``. Some window must cover each sample."""
    def item(self, *args: builtins.int) -> Any:
        """One element as a Python number: the only one, or the one at a flat index or at an index for each axis."""
    @property
    def itemsize(self) -> builtins.int:
        """The bytes that one element takes."""
    def kron(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The Kronecker product: a block ``x[i] * y`` in the place of each element of ``x``."""
    def kthvalue(self, k: _Size, axis: builtins.int | None = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor]:
        """The ``k``-th smallest element along ``axis``, the last by default, and its index. ``k`` counts from 1."""
    layout: Any
    def lcm(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The least common multiple, which is never negative."""
    def lcm_(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``lcm``, written into ``x``, which is returned."""
    def ldexp(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``x * 2**y``, in float64 if either is, and otherwise in float32."""
    def ldexp_(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``ldexp``, written into ``x``, which is returned."""
    def le(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x <= y``, element by element."""
    def lerp(self, y: Tensor, weight: Tensor | builtins.float, name: builtins.str | None = ...) -> Tensor:
        """``x + weight * (y - x)``."""
    def lerp_(self, y: Tensor, weight: Tensor | builtins.float, name: builtins.str | None = ...) -> Tensor:
        """``lerp``, written into ``x``, which is returned."""
    def less(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x < y``, element by element."""
    def less_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``less_than``, written into ``x``, which is returned."""
    def less_equal(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x <= y``, element by element."""
    def less_equal_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``less_equal``, written into ``x``, which is returned."""
    def less_than(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x < y``, element by element."""
    def less_than_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``less_than``, written into ``x``, which is returned."""
    def lgamma(self, name: builtins.str | None = ...) -> Tensor:
        """The logarithm of the magnitude of the gamma function."""
    def lgamma_(self, name: builtins.str | None = ...) -> Tensor:
        """``lgamma``, written into ``x``, which is returned."""
    def lod(self) -> builtins.list[builtins.list[builtins.int]]:
        """``[offsets]``: the row at which each sequence starts, and then the end of the last. Empty if it has none."""
    @property
    def lod_level(self) -> builtins.int:
        """1 if the rows form sequences, and else 0."""
    def log(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The natural logarithm."""
    def log10(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The logarithm to base 10."""
    def log10_(self, name: builtins.str | None = ...) -> Tensor:
        """``log10``, written into ``x``, which is returned."""
    def log1p(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``log(1 + x)``, accurate near zero."""
    def log1p_(self, name: builtins.str | None = ...) -> Tensor:
        """``log1p``, written into ``x``, which is returned."""
    def log2(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The logarithm to base 2."""
    def log2_(self, name: builtins.str | None = ...) -> Tensor:
        """``log2``, written into ``x``, which is returned."""
    def log_(self, name: builtins.str | None = ...) -> Tensor:
        """``log``, written into ``x``, which is returned."""
    def log_normal_(self, mean: builtins.float = ..., std: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """Fill with samples whose logarithms are normal with this ``mean`` and ``std``."""
    def logaddexp(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``log(exp(x) + exp(y))``, without overflow on the way."""
    def logcumsumexp(self, axis: builtins.int | None = ..., dtype: _DTypeLike | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``log(cumsum(exp(x)))``, without overflow on the way."""
    def logical_and(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Where both are nonzero."""
    def logical_and_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``logical_and``, written into ``x``, which is returned."""
    def logical_not(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Where ``x`` is zero."""
    def logical_not_(self, name: builtins.str | None = ...) -> Tensor:
        """``logical_not``, written into ``x``, which is returned."""
    def logical_or(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Where either is nonzero."""
    def logical_or_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``logical_or``, written into ``x``, which is returned."""
    def logical_xor(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Where exactly one is nonzero."""
    def logical_xor_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``logical_xor``, written into ``x``, which is returned."""
    def logit(self, eps: builtins.float | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``log(x / (1 - x))``, with ``x`` first held to ``[eps, 1 - eps]`` if ``eps`` is given."""
    def logit_(self, eps: builtins.float | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``logit``, written into ``x``, which is returned."""
    def logsumexp(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``log(sum(exp(x)))`` over ``axis``, without overflow on the way."""
    def long(self) -> Tensor:
        """``astype("int64")``."""
    def lstsq(self, y: Tensor, rcond: builtins.float | None = ..., driver: builtins.str | None = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor, Tensor, Tensor]:
        """The shortest least-squares solution of ``x @ solution == y``, its residuals, and the rank and spectrum of x."""
    def lt(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x < y``, element by element."""
    def lu(self, pivot: builtins.bool = ..., get_infos: builtins.bool = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, ...]:
        """Both triangular factors in one matrix, and the row that each step swapped with, counted from 1."""
    def lu_unpack(self, y: Tensor, unpack_ludata: builtins.bool = ..., unpack_pivots: builtins.bool = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor, Tensor]:
        """``(P, L, U)`` from the two results of ``lu``. What is not asked for is empty."""
    @property
    def mT(self) -> Tensor:
        """The tensor with its last two axes exchanged."""
    def masked_fill(self, mask: Tensor, value: Tensor | builtins.float, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with ``value``, cast to its dtype, where ``mask`` is true. All are broadcast together."""
    def masked_fill_(self, mask: Tensor, value: Tensor | builtins.float, name: builtins.str | None = ...) -> Tensor:
        """``masked_fill`` in place."""
    def masked_scatter(self, mask: Tensor, value: Tensor, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with the first elements of ``value``, in order, where ``mask`` is true. The two broadcast."""
    def masked_scatter_(self, mask: Tensor, value: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``masked_scatter``, written into ``x``, which is returned."""
    def masked_select(self, mask: Tensor, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The elements where ``mask`` is true, in one dimension. The two are broadcast together."""
    def matmul(self, y: Tensor, transpose_x: builtins.bool = ..., transpose_y: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Multiply the matrices in the last two axes, broadcasting the others."""
    def matrix_power(self, n: builtins.int, name: builtins.str | None = ...) -> Tensor:
        """The product of ``n`` copies of a matrix, or of its inverse if ``n`` is negative."""
    def matrix_transpose(self, name: builtins.str | None = ...) -> Tensor:
        """A view with the last two axes exchanged."""
    def max(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The greatest element along ``axis``; NaN if there is one. Ties share the gradient evenly."""
    def maximum(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The greater of each pair; NaN if either is."""
    def mean(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, dtype: _DTypeLike | None = ..., out: Tensor | None = ...) -> Tensor:
        """The average over ``axis``, or over everything. That of integers is rounded toward zero."""
    def median(self, axis: builtins.int | None = ..., keepdim: builtins.bool = ..., mode: builtins.str = ..., name: builtins.str | None = ..., *, out: Tensor | builtins.tuple[Tensor, Tensor] | None = ...) -> Any:
        """The middle value along ``axis``, or NaN if there is a NaN."""
    def min(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The least element along ``axis``; NaN if there is one. Ties share the gradient evenly."""
    def minimum(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The lesser of each pair; NaN if either is."""
    def mm(self, mat2: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The same as ``matmul(input, mat2)``."""
    def mod(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x % y``, which has the sign of ``y`` as in Python."""
    def mod_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``remainder``, written into ``x``, which is returned."""
    def mode(self, axis: builtins.int = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor]:
        """The most frequent element along ``axis``, the smallest if there are several, and the last index that has it."""
    def moveaxis(self, source: builtins.int | _Sequence[builtins.int], destination: builtins.int | _Sequence[builtins.int], name: builtins.str | None = ...) -> Tensor:
        """Move each axis in ``source`` to its place in ``destination``. The others keep their order."""
    def msort(self, *, out: Tensor | None = ...) -> Tensor:
        """``sort`` along the first axis."""
    def mul(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x * y``."""
    def mul_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``multiply``, written into ``x``, which is returned."""
    def multi_dot(self, name: builtins.str | None = ...) -> Tensor:
        """The product of a chain of matrices, in the order that costs least. The first and the last may be vectors."""
    def multigammaln(self, p: builtins.int, name: builtins.str | None = ...) -> Tensor:
        """The logarithm of the multivariate gamma function of dimension ``p``."""
    def multigammaln_(self, p: builtins.int, name: builtins.str | None = ...) -> Tensor:
        """``multigammaln``, written into ``x``, which is returned."""
    def multinomial(self, num_samples: _Size = ..., replacement: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Draw int64 class numbers from a vector of weights, or from each row of a matrix. They need not add up to 1."""
    def multiplex(self, index: Tensor, name: builtins.str | None = ...) -> Tensor:
        """Row ``i`` of the result is row ``i`` of ``inputs[index[i, 0]]``."""
    def multiply(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x * y``."""
    def multiply_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``multiply``, written into ``x``, which is returned."""
    def mv(self, vec: Tensor, name: builtins.str | None = ...) -> Tensor:
        """Multiply the matrix ``x`` by the vector ``vec``."""
    def nan_to_num(self, nan: builtins.float = ..., posinf: builtins.float | None = ..., neginf: builtins.float | None = ..., name: builtins.str | None = ...) -> Tensor:
        """Replace NaNs and infinities; by default the latter become the dtype's largest finite numbers."""
    def nan_to_num_(self, nan: builtins.float = ..., posinf: builtins.float | None = ..., neginf: builtins.float | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``nan_to_num``, written into ``x``, which is returned."""
    def nanmean(self, axis: _Axes = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The average of the elements that are not NaN."""
    def nanmedian(self, axis: _Axes = ..., keepdim: builtins.bool = ..., mode: builtins.str = ..., name: builtins.str | None = ...) -> Any:
        """``median`` of the elements that are not NaN, in the dtype of ``x``. Where there is none, the index is -1."""
    def nanquantile(self, q: builtins.float | _Sequence[builtins.float] | Tensor, axis: _Axes = ..., keepdim: builtins.bool = ..., interpolation: builtins.str = ...) -> Tensor:
        """``quantile`` of the elements that are not NaN."""
    def nansum(self, axis: _Axes = ..., dtype: _DTypeLike | None = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """``sum``, with each NaN taken as zero."""
    def narrow(self, dim: builtins.int, start: _Size, length: _Size) -> Tensor:
        """Take exactly ``length`` elements from ``start`` along ``dim``."""
    def ndimension(self) -> builtins.int:
        """The number of axes."""
    def ne(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x != y``, element by element."""
    def neg(self, name: builtins.str | None = ...) -> Tensor:
        """``-x``."""
    def neg_(self, name: builtins.str | None = ...) -> Tensor:
        """``neg``, written into ``x``, which is returned."""
    def negative(self, name: builtins.str | None = ...) -> Tensor:
        """``-x``, for any dtype but bool."""
    def new_empty(self, size: _Sizes, *, dtype: _DTypeLike | None = ..., device: _PlaceLike | None = ..., requires_grad: builtins.bool = ..., pin_memory: builtins.bool = ...) -> Tensor:
        """A tensor of the shape ``size`` whose elements are not to be relied on, by default of this one's dtype."""
    def new_full(self, size: _Sizes, fill_value: builtins.complex | Tensor, *, dtype: _DTypeLike | None = ..., device: _PlaceLike | None = ..., requires_grad: builtins.bool = ..., pin_memory: builtins.bool = ...) -> Tensor:
        """A tensor of the shape ``size`` filled with ``fill_value``, by default of this one's dtype."""
    def new_ones(self, size: _Sizes, *, dtype: _DTypeLike | None = ..., device: _PlaceLike | None = ..., requires_grad: builtins.bool = ..., pin_memory: builtins.bool = ...) -> Tensor:
        """A tensor of the shape ``size`` filled with 1, by default of this one's dtype."""
    def new_zeros(self, size: _Sizes, *, dtype: _DTypeLike | None = ..., device: _PlaceLike | None = ..., requires_grad: builtins.bool = ..., pin_memory: builtins.bool = ...) -> Tensor:
        """A tensor of the shape ``size`` filled with 0, by default of this one's dtype."""
    def nextafter(self, y: Tensor, name: builtins.str | None = ...) -> Tensor:
        """The neighbour of ``x`` in the direction of ``y``, among the numbers that their dtype holds."""
    def nnz(self) -> Tensor:
        """Of a sparse tensor, the number of entries. A dense one raises."""
    def nonzero(self, as_tuple: builtins.bool = ..., *, out: Tensor | None = ...) -> Tensor | builtins.tuple[Tensor, ...]:
        """The coordinates of the elements that are not zero: a row each, or with ``as_tuple`` a tensor for each axis."""
    def norm(self, p: builtins.float | builtins.str | None = ..., axis: builtins.int | _Sequence[builtins.int] | None = ..., keepdim: builtins.bool = ..., *, out: Tensor | None = ..., dtype: _DTypeLike | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``matrix_norm`` if ``axis`` names two axes, and otherwise ``vector_norm``. By default, the root of the squares."""
    def normal_(self, mean: builtins.complex = ..., std: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """Fill with normal samples."""
    def not_equal(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x != y``, element by element."""
    def not_equal_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``not_equal``, written into ``x``, which is returned."""
    def numel(self, name: builtins.str | None = ...) -> Tensor:
        """The number of elements as a 0-D int64 tensor."""
    @property
    def offset(self) -> builtins.int:
        """How many bytes after the start of its memory the first element lies."""
    def ormqr(self, tau: Tensor, y: Tensor, left: builtins.bool = ..., transpose: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """``Q @ y``, or ``y @ Q`` unless ``left``, for the square ``Q`` of ``householder_product``; or with its adjoint."""
    def outer(self, y: Tensor, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The matrix of ``x[i] * y[j]``, with both flattened."""
    def pca_lowrank(self, q: builtins.int | None = ..., center: builtins.bool = ..., niter: builtins.int = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor, Tensor]:
        """``svd_lowrank`` after taking each column's mean away. The columns of ``V`` are the principal directions."""
    def permute(self, dims: _Sequence[builtins.int]) -> Tensor:
        """``transpose``, with the permutation as a list or as separate arguments."""
    def pin_memory(self, blocking: builtins.bool = ...) -> Tensor:
        """This tensor in pinned host memory. In a process with no GPU to gain from that, it is the tensor itself."""
    def pinv(self, rcond: builtins.float | Tensor = ..., hermitian: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The Moore-Penrose inverse. Singular values up to ``rcond`` times the largest count as zero."""
    @property
    def place(self) -> _Place:
        """The device that holds the data."""
    def polar(self, angle: Tensor, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The complex numbers with these magnitudes and angles."""
    def polygamma(self, n: builtins.int, name: builtins.str | None = ...) -> Tensor:
        """Derivative number ``n`` of ``digamma``."""
    def polygamma_(self, n: builtins.int, name: builtins.str | None = ...) -> Tensor:
        """``polygamma``, written into ``x``, which is returned."""
    def pow(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x ** y``. An integer to a negative power is rounded toward zero."""
    def pow_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``pow``, written into ``x``, which is returned."""
    def prod(self, axis: _Axes = ..., keepdim: builtins.bool = ..., dtype: _DTypeLike | None = ..., out: Tensor | None = ..., name: builtins.str | None = ...) -> Tensor:
        """The product over ``axis``, or over everything."""
    def put_along_axis(self, indices: Tensor, values: Tensor | builtins.float, axis: builtins.int, reduce: builtins.str = ..., include_self: builtins.bool = ..., broadcast: builtins.bool = ...) -> Tensor:
        """A copy of ``arr`` with ``values`` at the places that ``take_along_axis`` would read."""
    def put_along_axis_(self, indices: Tensor, values: Tensor | builtins.float, axis: builtins.int, reduce: builtins.str = ..., include_self: builtins.bool = ..., broadcast: builtins.bool = ...) -> Tensor:
        """``put_along_axis`` in place."""
    def qr(self, mode: builtins.str = ..., name: builtins.str | None = ...) -> Tensor | builtins.tuple[Tensor, Tensor]:
        """``(Q, R)`` with orthonormal columns in ``Q`` and ``R`` upper triangular."""
    def quantile(self, q: builtins.float | _Sequence[builtins.float] | Tensor, axis: _Axes = ..., keepdim: builtins.bool = ..., interpolation: builtins.str = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The value below which the fraction ``q`` of the elements lie, or NaN if there is a NaN."""
    def rad2deg(self, name: builtins.str | None = ...) -> Tensor:
        """Radians as degrees."""
    def random_(self, from_: builtins.int = ..., to: builtins.int | None = ..., *, generator: None = ...) -> Tensor:
        """Fill with whole numbers uniform in ``[from_, to)``. One bound is ``to``; with none, all that the dtype holds."""
    def rank(self) -> Tensor:
        """The number of axes as a 0-D int32 tensor."""
    def ravel(self) -> Tensor:
        """The elements in one dimension; a view where the strides allow."""
    def real(self, name: builtins.str | None = ...) -> Tensor:
        """A copy of the real part."""
    def reciprocal(self, name: builtins.str | None = ...) -> Tensor:
        """``1 / x``."""
    def reciprocal_(self, name: builtins.str | None = ...) -> Tensor:
        """``reciprocal``, written into ``x``, which is returned."""
    def reconstruct_from_(self, other: Tensor) -> None:
        """Become ``other`` in data and ``stop_gradient``."""
    def reduce_as(self, target: Tensor, name: builtins.str | None = ...) -> Tensor:
        """Sum over the axes along which ``target`` would be broadcast to ``x``, giving the shape of ``target``."""
    def register_hook(self, hook: _Callable[[Tensor], Tensor | None]) -> Any:
        """Call ``hook`` with each gradient of this tensor; what it returns, unless None, replaces the gradient."""
    def remainder(self, y: _Operand, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x % y``, which has the sign of ``y`` as in Python."""
    def remainder_(self, y: _Operand, name: builtins.str | None = ...) -> Tensor:
        """``remainder``, written into ``x``, which is returned."""
    def renorm(self, p: builtins.float, axis: builtins.int, max_norm: builtins.float) -> Tensor:
        """Scale each slice along ``axis`` whose ``p``-norm exceeds ``max_norm`` down to that norm."""
    def renorm_(self, p: builtins.float, axis: builtins.int, max_norm: builtins.float) -> Tensor:
        """``renorm``, written into ``x``, which is returned."""
    def repeat(self, repeats: _Sizes) -> Tensor:
        """``tile``, with the counts as a list or as separate arguments."""
    def repeat_interleave(self, repeats: _Size, axis: builtins.int | None = ..., name: builtins.str | None = ..., *, output_size: builtins.int | None = ...) -> Tensor:
        """Repeat each slice along ``axis``, or each element by default, where it stands."""
    requires_grad: builtins.bool
    def requires_grad_(self, requires_grad: builtins.bool = ...) -> Tensor:
        """Set ``requires_grad``, and return this tensor."""
    def reshape(self, shape: _ShapeLike, name: builtins.str | None = ...) -> Tensor:
        """See `sampan.reshape`. The sizes may also be separate arguments."""
    def reshape_(self, shape: _ShapeLike, name: builtins.str | None = ...) -> Tensor:
        """`reshape` in place."""
    def resize_(self, shape: _Sequence[builtins.int], fill_zero: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """Give ``x`` another shape, keeping its first elements. Any new ones are zero."""
    def retain_grads(self) -> None:
        """Make ``grad`` collect this tensor's gradient although it is not a leaf."""
    def reverse(self, axis: _Sequence[builtins.int] | builtins.int, name: builtins.str | None = ...) -> Tensor:
        """Reverse the order of the elements along each of ``axis``."""
    def roll(self, shifts: _Sizes, axis: _Sequence[builtins.int] | builtins.int | None = ..., name: builtins.str | None = ...) -> Tensor:
        """Move elements ``shifts`` places along ``axis``, round from the end to the start; by default, as if flattened."""
    def rot90(self, k: builtins.int = ..., axes: _Sequence[builtins.int] = ..., name: builtins.str | None = ...) -> Tensor:
        """Turn ``k`` quarter turns in the plane of two ``axes``, from the first toward the second."""
    def round(self, decimals: builtins.int = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Round to ``decimals`` places, with ties to the even neighbour. Integers stay as they are."""
    def round_(self, decimals: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """``round``, written into ``x``, which is returned."""
    def rsqrt(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``1 / sqrt(x)``."""
    def rsqrt_(self, name: builtins.str | None = ...) -> Tensor:
        """``rsqrt``, written into ``x``, which is returned."""
    def scale(self, scale: Tensor | builtins.float = ..., bias: builtins.float = ..., bias_after_scale: builtins.bool = ..., act: builtins.str | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``x * scale + bias``, or ``(x + bias) * scale``, in the dtype of ``x``; then the activation named ``act``."""
    def scale_(self, scale: Tensor | builtins.float = ..., bias: builtins.float = ..., bias_after_scale: builtins.bool = ..., act: builtins.str | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``scale``, written into ``x``, which is returned."""
    def scatter(self, index: Tensor, updates: Tensor, overwrite: builtins.bool = ..., name: builtins.str | None = ..., out: Tensor | None = ...) -> Tensor:
        """A copy of ``x`` with row ``index[i]`` set to ``updates[i]``, or without ``overwrite`` to the sum of its updates."""
    def scatter_(self, index: Tensor, updates: Tensor, overwrite: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """``scatter`` in place."""
    def scatter_add(self, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
        """A copy of ``input`` with ``src`` added at the places along ``dim`` that ``index`` gives."""
    def scatter_add_(self, dim: builtins.int, index: Tensor, src: Tensor) -> Tensor:
        """``scatter_add`` in place."""
    def scatter_nd(self, updates: Tensor, shape: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """``scatter_nd_add`` into zeros of ``shape``."""
    def scatter_nd_add(self, index: Tensor, updates: Tensor, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with ``updates`` added at the places that ``gather_nd`` would read."""
    def scatter_reduce(self, dim: builtins.int, index: Tensor, src: Tensor, reduce: builtins.str, *, include_self: builtins.bool = ...) -> Tensor:
        """``scatter_add`` with "sum", "prod", "mean", "amin" or "amax" of all that reach a place."""
    def select_scatter(self, values: Tensor, axis: builtins.int, index: _Size, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with slice ``index`` along ``axis`` replaced by ``values``."""
    def set_(self, source: Tensor | None = ..., shape: _Sequence[builtins.int] | None = ..., stride: _Sequence[builtins.int] | None = ..., offset: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """Make ``x`` share the memory of ``source``: as it is, or as ``as_strided`` would see it; by default, none."""
    def set_value(self, value: Any) -> None:
        """Overwrite the elements with those of a tensor or an array of this shape and dtype, unseen by autograd."""
    def sgn(self, name: builtins.str | None = ...) -> Tensor:
        """The same as ``sign``."""
    def shard_index(self, index_num: builtins.int, nshards: builtins.int, shard_id: builtins.int, ignore_value: builtins.int = ...) -> Tensor:
        """Cut the ids below ``index_num`` into ``nshards`` ranges; each id's place in one, or else ``ignore_value``."""
    def short(self) -> Tensor:
        """``astype("int16")``."""
    def sigmoid(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``1 / (1 + exp(-x))``."""
    def sigmoid_(self, name: builtins.str | None = ...) -> Tensor:
        """``sigmoid``, written into ``x``, which is returned."""
    def sign(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """``x / abs(x)``, and zero at zero."""
    def signbit(self, name: builtins.str | None = ...) -> Tensor:
        """Where the sign bit is set, as it is in ``-0.0``."""
    def sin(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The sine of an angle in radians."""
    def sin_(self, name: builtins.str | None = ...) -> Tensor:
        """``sin``, written into ``x``, which is returned."""
    def sinc(self, name: builtins.str | None = ...) -> Tensor:
        """``sin(pi * x) / (pi * x)``, and 1 at zero."""
    def sinc_(self, name: builtins.str | None = ...) -> Tensor:
        """``sinc``, written into ``x``, which is returned."""
    def sinh(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The hyperbolic sine."""
    def sinh_(self, name: builtins.str | None = ...) -> Tensor:
        """``sinh``, written into ``x``, which is returned."""
    @property
    def size(self) -> Any:
        """The number of elements."""
    def slice(self, axes: _Sequence[builtins.int], starts: _Sizes, ends: _Sizes) -> Tensor:
        """Take ``start:end`` along each of ``axes``. Bounds are clamped, and negative ones count from the end."""
    def slice_scatter(self, value: Tensor, axes: _Sequence[builtins.int], starts: _Sizes, ends: _Sizes, strides: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """A copy of ``x`` with the part that ``strided_slice`` would take replaced by ``value``."""
    def slogdet(self, name: builtins.str | None = ...) -> Tensor:
        """The sign of the determinant and the logarithm of its magnitude, stacked along a new first axis."""
    def softmax(self, dim: builtins.int | None = ..., dtype: _DTypeLike | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The softmax along ``dim``, which by default is 0 for an input of 0, 1 or 3 axes, and otherwise 1."""
    def solve(self, y: Tensor, left: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The solution of ``x @ result == y``, or unless ``left`` of ``result @ x == y``."""
    def sort(self, axis: builtins.int = ..., descending: builtins.bool = ..., stable: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The elements in order along ``axis``. The sort is always stable."""
    def sparse_dim(self) -> builtins.int:
        """How many leading axes are sparse."""
    def split(self, num_or_sections: _Sizes, axis: _Size = ..., name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """Cut ``x`` along ``axis`` into that many equal copies, or copies of those sizes, of which one may be -1."""
    def split_with_sizes(self, split_sizes: _Sequence[_Size], dim: builtins.int = ...) -> builtins.list[Tensor]:
        """Copies of consecutive parts along ``dim`` that have these sizes."""
    def sqrt(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The square root."""
    def sqrt_(self, name: builtins.str | None = ...) -> Tensor:
        """``sqrt``, written into ``x``, which is returned."""
    def square(self, name: builtins.str | None = ...) -> Tensor:
        """``x * x``."""
    def square_(self, name: builtins.str | None = ...) -> Tensor:
        """``square``, written into ``x``, which is returned."""
    def squeeze(self, axis: _Sizes | None = ..., name: builtins.str | None = ...) -> Tensor:
        """Drop those of ``axis`` that have size 1; by default, all such axes."""
    def squeeze_(self, axis: _Sizes | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``squeeze`` in place."""
    def stack(self, axis: builtins.int = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Join tensors of one shape and dtype along a new axis."""
    def stanh(self, scale_a: builtins.float = ..., scale_b: builtins.float = ..., name: builtins.str | None = ...) -> Tensor:
        """``scale_b * tanh(scale_a * x)``."""
    def std(self, axis: _Axes = ..., unbiased: builtins.bool = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The square root of ``var``."""
    def stft(self, n_fft: builtins.int, hop_length: builtins.int | None = ..., win_length: builtins.int | None = ..., window: Tensor | None = ..., center: builtins.bool = ..., pad_mode: builtins.str = ..., normalized: builtins.bool = ..., onesided: builtins.bool | None = ..., name: builtins.str | None = ...) -> Tensor:
        """The Fourier transform of each windowed frame: ``[batch, time]`` becomes ``[batch, frequencies, frames]``."""
    def stride(self, dim: builtins.int | None = ...) -> Any:
        """The step in elements along ``dim``, or a list of all of them."""
    def strided_slice(self, axes: _Sequence[builtins.int], starts: _Sizes, ends: _Sizes, strides: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """Take Python's ``start:end:stride`` along each of ``axes``."""
    def sub(self, y: _Operand, name: builtins.str | None = ..., *, alpha: builtins.float = ..., out: Tensor | None = ...) -> Tensor:
        """``x - alpha * y``."""
    def sub_(self, y: _Operand, name: builtins.str | None = ..., *, alpha: builtins.float = ...) -> Tensor:
        """``subtract``, written into ``x``, which is returned."""
    def subtract(self, y: _Operand, name: builtins.str | None = ..., *, alpha: builtins.float = ..., out: Tensor | None = ...) -> Tensor:
        """``x - alpha * y``."""
    def subtract_(self, y: _Operand, name: builtins.str | None = ..., *, alpha: builtins.float = ...) -> Tensor:
        """``subtract``, written into ``x``, which is returned."""
    def sum(self, axis: _Axes = ..., dtype: _DTypeLike | None = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The sum over ``axis``, or over everything. Without a ``dtype``, bool and int32 are summed as int64."""
    def svd_lowrank(self, q: builtins.int | None = ..., niter: builtins.int = ..., M: Tensor | None = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, Tensor, Tensor]:
        """``(U, S, V)`` for about the ``q`` largest singular values of ``x - M``, by ``niter`` random projections."""
    def swapaxes(self, perm: _Sequence[builtins.int], name: builtins.str | None = ...) -> Tensor:
        """``transpose`` under NumPy's name, usually called with two axes: ``swapaxes(x, 0, 2)``."""
    def swapdims(self, perm: _Sequence[builtins.int], name: builtins.str | None = ...) -> Tensor:
        """``transpose`` under NumPy's name, usually called with two axes: ``swapaxes(x, 0, 2)``."""
    def t(self, name: builtins.str | None = ...) -> Tensor:
        """Transpose a matrix. A 0-D or 1-D tensor is returned as it is."""
    def t_(self, name: builtins.str | None = ...) -> Tensor:
        """``t`` in place."""
    def take(self, index: Tensor, mode: builtins.str = ..., name: builtins.str | None = ...) -> Tensor:
        """The elements of the flattened ``x`` at ``index``. One out of range will "raise", "wrap" or "clip"."""
    def take_along_axis(self, indices: Tensor, axis: builtins.int, broadcast: builtins.bool = ..., *, out: Tensor | None = ...) -> Tensor:
        """For axis 1, ``result[i, j, k] = arr[i, indices[i, j, k], k]``."""
    def take_along_dim(self, indices: Tensor, axis: builtins.int, broadcast: builtins.bool = ..., *, out: Tensor | None = ...) -> Tensor:
        """For axis 1, ``result[i, j, k] = arr[i, indices[i, j, k], k]``."""
    def tan(self, name: builtins.str | None = ...) -> Tensor:
        """The tangent of an angle in radians."""
    def tan_(self, name: builtins.str | None = ...) -> Tensor:
        """``tan``, written into ``x``, which is returned."""
    def tanh(self, name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """The hyperbolic tangent."""
    def tanh_(self, name: builtins.str | None = ...) -> Tensor:
        """``tanh``, written into ``x``, which is returned."""
    def tensor_split(self, num_or_indices: _Sizes, axis: builtins.int = ..., name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """Copies of the parts along ``axis``: that many, the first ones longer if need be, or cut at those places."""
    def tensordot(self, y: Tensor, axes: builtins.int | _Sequence[Any] | Tensor = ..., name: builtins.str | None = ...) -> Tensor:
        """Sum products over pairs of axes; the result has the other axes of ``x``, then those of ``y``."""
    def tile(self, repeat_times: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """Repeat the whole of ``x`` that many times along each axis, counted from the last."""
    def to(self, *args: Any, **kwargs: Any) -> Tensor:
        """This tensor in another dtype or place: ``to(dtype)``, ``to(device, dtype=None)`` or ``to(other)``."""
    def to_dense(self) -> Tensor:
        """This tensor."""
    def to_sparse_coo(self, sparse_dim: builtins.int) -> _SparseTensor:
        """The entries of the first ``sparse_dim`` axes that are not all zero, with their indices."""
    def to_sparse_csr(self) -> _SparseTensor:
        """The elements of a matrix, or a batch of them, that are not zero, row by row."""
    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers."""
    def top_p_sampling(self, ps: Tensor, threshold: Tensor | None = ..., topp_seed: Tensor | None = ..., seed: builtins.int = ..., k: builtins.int = ..., mode: builtins.str = ..., return_top: builtins.bool = ..., name: builtins.str | None = ...) -> builtins.tuple[Tensor, ...]:
        """From each row of probabilities, draw one of the fewest likeliest classes that together reach its ``ps``."""
    def topk(self, k: _Size, axis: builtins.int | None = ..., largest: builtins.bool = ..., sorted: builtins.bool = ..., name: builtins.str | None = ..., *, out: builtins.tuple[Tensor, Tensor] | None = ...) -> __TopK:
        """The ``k`` largest or smallest ``values`` along ``axis``, the last by default, and their ``indices``."""
    def trace(self, offset: builtins.int = ..., axis1: builtins.int = ..., axis2: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """The sum of the elements that ``diagonal`` takes."""
    def transpose(self, perm: _Sequence[builtins.int], name: builtins.str | None = ...) -> Tensor:
        """Reorder the axes: axis ``i`` of the result is axis ``perm[i]`` of ``x``. Two axes to exchange will also do."""
    def transpose_(self, perm: _Sequence[builtins.int], name: builtins.str | None = ...) -> Tensor:
        """``transpose`` in place."""
    def trapezoid(self, x: Tensor | None = ..., dx: builtins.float | None = ..., axis: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """The integral of ``y`` along ``axis`` by the trapezoid rule, at the points ``x``, or ``dx`` (default 1) apart."""
    def tril(self, diagonal: _Size = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Each matrix with 0 above ``diagonal``, which counts upwards from the main one."""
    def tril_(self, diagonal: _Size = ..., name: builtins.str | None = ...) -> Tensor:
        """``tril`` in place."""
    def triu(self, diagonal: _Size = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Tensor:
        """Each matrix with 0 below ``diagonal``, which counts upwards from the main one."""
    def triu_(self, diagonal: _Size = ..., name: builtins.str | None = ...) -> Tensor:
        """``triu`` in place."""
    def true_divide(self, other: _Operand, *, out: Tensor | None = ...) -> Tensor:
        """``input / other``."""
    def trunc(self, name: builtins.str | None = ...) -> Tensor:
        """Round toward zero."""
    def trunc_(self, name: builtins.str | None = ...) -> Tensor:
        """``trunc``, written into ``input``, which is returned."""
    type: Any
    def type_as(self, other: Tensor) -> Tensor:
        """``astype`` with the dtype of ``other``."""
    def uint8(self) -> Tensor:
        """``astype("uint8")``."""
    def unbind(self, axis: builtins.int = ...) -> builtins.list[Tensor]:
        """The slices along ``axis``, each without that axis."""
    def unflatten(self, axis: builtins.int, shape: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """Split ``axis`` into axes of ``shape``, in which one size may be -1."""
    def unfold(self, axis: builtins.int, size: _Size, step: _Size, name: builtins.str | None = ...) -> Tensor:
        """A view of the windows of ``size`` elements along ``axis``, ``step`` apart. Each lies along a new last axis."""
    def uniform_(self, min: builtins.float = ..., max: builtins.float = ..., seed: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """Fill with samples uniform in ``[min, max)``."""
    def unique(self, return_index: builtins.bool = ..., return_inverse: builtins.bool = ..., return_counts: builtins.bool = ..., axis: builtins.int | None = ..., dtype: _DTypeLike = ..., sorted: builtins.bool = ..., name: builtins.str | None = ...) -> Any:
        """The distinct elements, or slices along ``axis``, always in ascending order."""
    def unique_consecutive(self, return_inverse: builtins.bool = ..., return_counts: builtins.bool = ..., axis: builtins.int | None = ..., dtype: _DTypeLike = ..., name: builtins.str | None = ...) -> Any:
        """The first of each run of equal elements, or slices along ``axis``. The other results are as for ``unique``."""
    def unsqueeze(self, axis: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """Insert an axis of size 1 at each of ``axis``, one after another."""
    def unsqueeze_(self, axis: _Sizes, name: builtins.str | None = ...) -> Tensor:
        """``unsqueeze`` in place."""
    def unstack(self, axis: builtins.int = ..., num: builtins.int | None = ...) -> builtins.list[Tensor]:
        """Copies of the slices along ``axis``, each without that axis. ``num`` says how many where a graph cannot tell."""
    def value(self) -> Tensor:
        """This tensor, which older code passes through to reach ``get_tensor``."""
    def values(self) -> Tensor:
        """Of a sparse tensor, the stored values. A dense one raises."""
    def vander(self, n: _Size | None = ..., increasing: builtins.bool = ..., name: builtins.str | None = ...) -> Tensor:
        """The matrix whose columns are the powers of ``x`` from ``n - 1`` down to 0, or upwards; square by default."""
    def var(self, axis: _Axes = ..., unbiased: builtins.bool | None = ..., keepdim: builtins.bool = ..., name: builtins.str | None = ..., *, correction: builtins.float = ..., out: Tensor | None = ...) -> Tensor:
        """The sum of squared deviations over ``count - correction``. ``unbiased=False`` is ``correction=0``."""
    def vecdot(self, y: Tensor, axis: builtins.int = ..., name: builtins.str | None = ...) -> Tensor:
        """``sum(conj(x) * y)`` along ``axis``, after broadcasting."""
    def view(self, shape_or_dtype: _Sizes | _DTypeLike, name: builtins.str | None = ...) -> Tensor:
        """The memory of ``x`` in another shape, or as another dtype. Unlike ``reshape``, it raises rather than copy."""
    def view_as(self, other: Tensor, name: builtins.str | None = ...) -> Tensor:
        """``view`` with the shape of ``other``."""
    def view_as_complex(self) -> Tensor:
        """The same as ``as_complex``."""
    def view_as_real(self) -> Tensor:
        """The same as ``as_real``."""
    def vsplit(self, num_or_indices: _Sizes, name: builtins.str | None = ...) -> builtins.list[Tensor]:
        """``tensor_split`` along axis 0 of at least two."""
    def where(self, x: _Operand | None = ..., y: _Operand | None = ..., name: builtins.str | None = ..., *, out: Tensor | None = ...) -> Any:
        """``x`` where the condition holds and ``y`` elsewhere. With neither, the indices at which it holds, by axis."""
    def where_(self, x: Tensor | None = ..., y: _Operand | None = ..., name: builtins.str | None = ...) -> Tensor:
        """``where``, written into ``x``, which is returned."""
    def zero_(self) -> Tensor:
        """Set every element to 0."""
