"""Tensors made from sizes and numbers."""

import numpy as np

import sampan
from tests.ops.spec import ALL, DTYPE, FLOATING, REAL, Case, OpSpec, Raises, numpy_dtype, rand

A = np.array


def making(function, ref, *cases, errors=(), dtypes=ALL, **options):
    return OpSpec(function, ref=ref, cases=cases, errors=errors, dtypes=dtypes, **{"exact": True, **options})


def filled(value):
    return lambda shape, dtype="float32": np.full(shape, value, numpy_dtype(dtype))


def filled_like(value):
    return lambda x, dtype=None: np.full_like(x, value, dtype)


def has_shape(result, shape, dtype):
    assert (list(result.shape), result.dtype.name) == (shape, dtype)


def arange_ref(*bounds, dtype=None):
    exact = np.arange(*[np.asarray(bound).item() for bound in bounds])
    return exact.astype(numpy_dtype(dtype or ("int64" if exact.dtype.kind == "i" else "float32")))


def diag_ref(x, offset=0, padding_value=0):
    if x.ndim == 2:
        return np.diag(x, offset)
    return np.where(np.diag(np.ones(x.size, bool), offset), np.diag(x.ravel(), offset), x.dtype.type(padding_value))


SHAPES = [Case([2, 3], DTYPE), Case([], DTYPE), Case([0, 2], DTYPE), Case(3).only("float32"), Case([A(2), 1], DTYPE)]
MODELS = [Case(rand(2, 3, grad=False)), Case(rand(0, grad=False), "int32")]

FILLED = [
    making(
        sampan.zeros,
        filled(0),
        *SHAPES,
        errors=[Raises(ValueError, r"negative.*\[2, -1\]", [2, -1]), Raises(TypeError, r"integer.*float", [2.0])],
    ),
    making(sampan.ones, filled(1), *SHAPES),
    OpSpec(sampan.empty, check=has_shape, cases=SHAPES[:3], dtypes=ALL),
    making(sampan.zeros_like, filled_like(0), *MODELS),
    making(sampan.ones_like, filled_like(1), *MODELS),
    OpSpec(
        sampan.empty_like,
        check=lambda result, x: has_shape(result, list(x.shape), x.dtype.name),
        cases=[MODELS[0], Case(rand(0, grad=False))],
        dtypes=ALL,
    ),
    making(
        sampan.full,
        lambda shape, value, dtype=None: np.full(shape, value).astype(
            numpy_dtype(dtype or {bool: "bool", complex: "complex128"}.get(type(value), "float32"))
        ),
        Case([2, 3], 2.75, DTYPE),
        Case([0], 1, DTYPE),
        Case([2], 2**53 + 1, "int64").only("int64"),
        *(Case([2], value).only("float32") for value in (1, True, 1j, A([3]))),
    ),
    making(sampan.full_like, np.full_like, Case(rand(2, 3, grad=False), 2.75), Case(rand(0, grad=False), 1)),
    making(lambda x: x.clone().fill_(3), filled_like(3), Case(rand(2, 3)), Case(rand(0)), name="fill_"),
    making(lambda x: x.clone().zero_(), filled_like(0), Case(rand(2, 3)), Case(rand(0)), name="zero_"),
]

PATTERNS = [
    making(
        sampan.arange,
        arange_ref,
        Case(2, 9, 3, dtype=DTYPE),
        Case(9, 0, -4, dtype=DTYPE),
        Case(3, 1, dtype=DTYPE),
        Case(0.5, 2, 0.25, dtype=DTYPE).only(*FLOATING),
        *(
            Case(*bounds).only("float32")
            for bounds in [(1500,), (3.0,), (2**60, 2**60 + 3), (A(4, "int32"),), (A(7), A(0), A(-2)), (1, A(2.5), 0.5)]
        ),
        dtypes=REAL,
        errors=[
            Raises(ValueError, r"arange.*zero", 0, 3, 0),
            Raises(ValueError, r"arange.*steps of 0.0", 0, 3, 0.0),
            Raises(ValueError, r"arange.*must be above", -(2**63), 3 - 2**63),
            Raises(ValueError, r"arange.*inf", np.inf),
            Raises(ValueError, r"arange.*nan", A(np.nan)),
        ],
    ),
    making(
        sampan.linspace,
        lambda start, stop, num, dtype: np.linspace(start, stop, num).astype(numpy_dtype(dtype)),
        Case(0, 10, 4, DTYPE),
        Case(A(9.0), 1, A(5), DTYPE),
        Case(3, 8, 1, DTYPE),
        Case(0, 1, 0, DTYPE),
        dtypes=REAL,
        exact=False,
        out_dtype=DTYPE,
        errors=[Raises(ValueError, r"linspace.*-1", 0, 1, -1)],
    ),
    making(
        sampan.eye,
        lambda rows, columns, dtype: np.eye(rows, columns).astype(numpy_dtype(dtype)),
        Case(3, None, DTYPE),
        Case(2, 4, DTYPE),
        Case(0, 2, DTYPE),
        errors=[Raises(TypeError, r"eye.*-1", -1)],
    ),
    making(
        sampan.diag,
        diag_ref,
        Case(rand(3)),
        Case(rand(2), -2, 7),
        Case(rand()),
        Case(rand(3, 4), 1),
        Case(rand(0), 1),
        errors=[Raises(ValueError, r"diag.*\[1, 2, 3\]", rand(1, 2, 3))],
    ),
    making(
        sampan.meshgrid,
        lambda *vectors, indexing="ij": np.meshgrid(*vectors, indexing=indexing),
        Case(rand(2), rand(3)),
        Case(rand(2), rand(3), rand(), indexing="xy"),
        Case(rand(0), rand(2)),
        errors=[Raises(ValueError, r"meshgrid.*\[2, 2\]", rand(2, 2))],
    ),
    making(sampan.shape, lambda x: A(x.shape, "int64"), Case(rand(2, 0, 3)), Case(rand()), grad_order=0),
    making(sampan.numel, lambda x: np.int64(x.size), Case(rand(2, 3)), Case(rand()), Case(rand(0, 3)), grad_order=0),
]
