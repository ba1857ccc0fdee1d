"""A case of a row made concrete for one dtype, and the comparison of results."""

import contextlib
import warnings

import numpy as np

import sampan
from tests.ops.spec import COMPLEX, DTYPE, FLOATING, INEXACT, Input, numpy_dtype

TOLERANCE = {
    "float16": 4e-3,
    "bfloat16": 3e-2,
    "float32": 1e-5,
    "float64": 1e-10,
    "complex64": 1e-5,
    "complex128": 1e-10,
}


def flatten(nest):
    return [leaf for item in nest for leaf in flatten(item)] if isinstance(nest, list | tuple) else [nest]


def map_leaves(function, nest):
    if isinstance(nest, list | tuple):
        items = [map_leaves(function, item) for item in nest]
        return items if isinstance(nest, list) else tuple(items)
    if isinstance(nest, dict):
        return {key: map_leaves(function, item) for key, item in nest.items()}
    return function(nest)


def dtype_name(tensor):
    return str(tensor.dtype).rpartition(".")[2]


def to_tensor(array, requires_grad=False):
    array = np.asarray(array)
    name = array.dtype.name
    tensor = sampan.to_tensor(array.astype("float32") if name == "bfloat16" else array, dtype=name)
    tensor.stop_gradient = not requires_grad
    return tensor


def to_array(result):
    """A tensor as an array of its own dtype; anything else unchanged."""
    if not isinstance(result, sampan.Tensor):
        return result
    array = result.numpy()
    return array.view(numpy_dtype("bfloat16")) if dtype_name(result) == "bfloat16" else array


def widen(array):
    name = array.dtype.name
    return array.astype("complex128" if name in COMPLEX else "float64") if name in INEXACT else array


def assert_close(actual, expected, dtype, allowance=1, what="result"):
    """`actual` has `dtype`, and the shape and, up to that dtype's rounding, the values of `expected`."""
    expected = np.asarray(expected)
    if not isinstance(actual, np.ndarray):
        np.testing.assert_equal(actual, expected, err_msg=what)
        return
    assert actual.dtype.name == dtype, f"{what} is {actual.dtype.name}, not {dtype}"
    assert actual.shape == expected.shape, f"{what} has shape {actual.shape}, not {expected.shape}"
    if dtype not in INEXACT:
        np.testing.assert_array_equal(actual, expected, err_msg=what)
        return
    with np.errstate(all="ignore"):
        expected = widen(expected.astype(actual.dtype))
        magnitudes = np.abs(expected[np.isfinite(expected)])
    # The error of a sum follows the size of its terms, for which the typical result stands in.
    scale = max(1, np.median(magnitudes)) if magnitudes.size else 1
    tolerance = TOLERANCE[dtype] * allowance
    np.testing.assert_allclose(widen(actual), expected, rtol=tolerance, atol=tolerance * scale, err_msg=what)


def assert_all_close(actual, expected, allowance=1, what="result"):
    """Two runs of the same function gave the same list of arrays."""
    assert len(actual) == len(expected), f"{len(actual)} {what}s, not {len(expected)}"
    for number, (got, wanted) in enumerate(zip(actual, expected, strict=True)):
        assert_close(got, wanted, np.asarray(wanted).dtype.name, allowance, f"{what} {number}")


class Sample:
    def __init__(self, row, case, dtype, label):
        self.row = row
        self.case = case
        self.dtype = dtype
        self.label = label
        self.inputs = []
        self.follows_dtype = False
        map_leaves(self._collect, (case.args, case.kwargs))
        generator = np.random.default_rng(0)
        self.arrays = [item.make(generator, dtype) for item in self.inputs]
        self.differentiable = [
            row.grad_order > 0 and item.grad and array.dtype.name in INEXACT
            for item, array in zip(self.inputs, self.arrays, strict=True)
        ]

    def _collect(self, leaf):
        if isinstance(leaf, np.ndarray):
            self.inputs.append(Input(leaf.shape, lambda *_: leaf, leaf.dtype.name, grad=False))
        elif isinstance(leaf, Input):
            self.inputs.append(leaf)
        self.follows_dtype |= leaf is DTYPE or (isinstance(leaf, Input) and leaf.dtype is None)

    @contextlib.contextmanager
    def named(self, detail=""):
        """Says which sample a failure belongs to."""
        try:
            yield
        except Exception as error:
            shapes = [list(array.shape) for array in self.arrays]
            raise AssertionError(f"{self.label}, {self.dtype}, inputs {shapes} {detail}: {error}") from error

    def arguments(self, inputs, dtype=None):
        """The case's args and kwargs, with `inputs` in the places of its tensors."""
        remaining = iter(inputs)

        def fill(leaf):
            if leaf is DTYPE:
                return dtype or self.dtype
            return next(remaining) if isinstance(leaf, Input | np.ndarray) else leaf

        return map_leaves(fill, (self.case.args, self.case.kwargs))

    def tensors(self, requires_grad=False, make=to_tensor):
        return [make(a, requires_grad and wanted) for a, wanted in zip(self.arrays, self.differentiable, strict=True)]

    def reseed(self):
        if self.row.check:
            sampan.seed(0)

    def call(self, tensors, function=None, dtype=None):
        args, kwargs = self.arguments(tensors, dtype)
        self.reseed()
        return (function or self.row.function)(*args, **kwargs)

    def verify(self, result):
        """Holds the result of a call to the row's reference or checker."""
        result = map_leaves(to_array, result)
        if self.row.check:
            args, kwargs = self.arguments(self.arrays)
            self.row.check(result, *args, **kwargs)
            return
        actual, expected = flatten(result), self._reference()
        assert len(actual) == len(expected), f"{len(actual)} results, not {len(expected)}"
        allowance = 0 if self.row.exact else self.row.tolerance
        for number, dtype in enumerate(self._expected_dtypes(expected)):
            assert_close(actual[number], expected[number], dtype, allowance, f"result {number}")

    def check_values(self):
        """A call gives what the row expects, and leaves its inputs as they were."""
        with self.named():
            tensors = self.tensors()
            self.verify(self.call(tensors))
            assert_all_close([to_array(tensor) for tensor in tensors], self.arrays, 0, "input after the call")

    def _reference(self):
        arrays = [
            array.copy() if self.row.exact or item.dtype else widen(array.copy())
            for item, array in zip(self.inputs, self.arrays, strict=True)
        ]
        args, kwargs = self.arguments(arrays)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # NumPy's, on empty inputs and invalid values
            return [np.asarray(item) for item in flatten(self.row.ref(*args, **kwargs))]

    def _expected_dtypes(self, expected):
        stated = self.case.result_dtypes or self.row.out_dtype
        if stated:
            names = flatten(stated(self.dtype) if callable(stated) else stated)
            names = [self.dtype if name is DTYPE else name for name in names]
            assert len(names) in (1, len(expected)), f"{len(names)} dtypes are stated for {len(expected)} results"
            return names * len(expected) if len(names) == 1 else names
        names = [array.dtype.name for array in expected]
        if self.row.exact:
            return names
        candidates = [self.dtype] * self.follows_dtype + [array.dtype.name for array in self.arrays]
        working = next((name for name in candidates if name in INEXACT), "float32")
        double = working in ("float64", "complex128")
        meaning = {
            "float64": working if working in FLOATING else "float64" if double else "float32",
            "complex128": "complex128" if double else "complex64",
        }
        return [meaning.get(name, name) for name in names]


def samples(row, dtypes=None):
    """Each case of the row, for each of its dtypes that is among `dtypes`."""
    return [
        Sample(row, case, dtype, f"case {number}")
        for number, case in enumerate(row.cases)
        for dtype in row.dtypes
        if dtype in case.dtypes and (dtypes is None or dtype in dtypes)
    ]


def usual_dtype(row, case):
    shared = [dtype for dtype in row.dtypes if dtype in case.dtypes] or case.dtypes
    return next((dtype for dtype in ("float32", "float64", "int64") if dtype in shared), shared[0])


def usual_samples(row):
    """Each case of the row once, in float32 where it may be."""
    return [Sample(row, case, usual_dtype(row, case), f"case {number}") for number, case in enumerate(row.cases)]
