"""The vocabulary of the operator table. A module in `rows/` holds lists of rows, which `test_operators.py` runs.

    from tests.ops.spec import ALL, Case, OpSpec, Raises, rand

    SHAPE_OPS = [
        OpSpec(sampan.flip, ref=np.flip, dtypes=ALL,
               cases=[Case(rand(2, 3, 5), axis=1), Case(rand(), axis=()), Case(rand(0, 3), axis=0)],
               errors=[Raises(ValueError, r"flip.*axis", rand(2, 3), axis=2)]),
    ]

`pytest tests/ops -k "shape-flip"` runs that row.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace

import ml_dtypes
import numpy as np

BOOL = ("bool",)
SIGNED = ("int8", "int16", "int32", "int64")
INTEGER = ("uint8", *SIGNED)
HALF = ("float16", "bfloat16")
FLOAT_32_64 = ("float32", "float64")
FLOATING = HALF + FLOAT_32_64
COMPLEX = ("complex64", "complex128")
INEXACT = FLOATING + COMPLEX
REAL = INTEGER + FLOATING
NUMERIC = REAL + COMPLEX
ALL = BOOL + NUMERIC

# Among the arguments of a case, stands for the name of the dtype under test.
DTYPE = object()


def numpy_dtype(name):
    return np.dtype(ml_dtypes.bfloat16 if name == "bfloat16" else name)


@dataclass(frozen=True)
class Input:
    """A tensor argument. Every maker below takes the last three fields as keywords."""

    shape: tuple[int, ...]
    draw: Callable  # (NumPy generator, dtype name) -> values
    dtype: str | None = None  # None follows the dtype under test
    grad: bool = True  # whether to differentiate with respect to it, if it is floating or complex
    known: bool | tuple[int, ...] = False  # the axes (True: all) whose size a graph has to know

    def make(self, generator, dtype):
        dtype = self.dtype or dtype
        return np.asarray(self.draw(generator, dtype)).astype(numpy_dtype(dtype)).reshape(self.shape)

    def map(self, function):
        """The same input with `function` applied to its values, as to sort or normalise them."""
        return replace(self, draw=lambda generator, dtype: function(self.draw(generator, dtype)))


def rand(*shape, low=None, high=None, **options):
    """Uniform in [low, high], which by default is [-2, 2], or [-9, 9] for integers. Both parts of a complex number."""

    def draw(generator, dtype):
        if dtype == "bool":
            return generator.random(shape) < 0.5 if low is None or low <= 0 else np.ones(shape)
        reach = 9 if dtype in INTEGER else 2
        start, stop = -reach if low is None else low, reach if high is None else high
        if dtype in INTEGER:
            start = max(start, 0) if dtype == "uint8" else start
            return generator.integers(math.ceil(start), math.floor(stop), shape, endpoint=True)
        values = generator.uniform(start, stop, shape)
        return values + 1j * generator.uniform(start, stop, shape) if dtype in COMPLEX else values

    return Input(shape, draw, **options)


def positive(*shape, **options):
    """At least 0.25."""
    return rand(*shape, low=0.25, **options)


def nonzero(*shape, **options):
    """Of either sign, and at least 0.25 from zero."""

    def draw(generator, dtype):
        magnitudes = positive(*shape).draw(generator, dtype)
        return magnitudes if dtype in ("bool", "uint8") else magnitudes * generator.choice([-1, 1], shape)

    return Input(shape, draw, **options)


def distinct(*shape, **options):
    """Shuffled values without ties, as far as the dtype can tell that many apart."""

    def draw(generator, dtype):
        ranks = generator.permutation(math.prod(shape)).reshape(shape)
        if dtype in ("bool", "uint8"):
            return ranks
        centred = ranks - ranks.size // 2
        return centred if dtype in INTEGER else (centred + 0.5) / 2 ** max(ranks.size.bit_length() - 2, 0)

    return Input(shape, draw, **options)


def ints(*shape, low=0, high, dtype="int64", **options):
    """Integers in [low, high), as for indices and labels."""
    return Input(shape, lambda generator, _: generator.integers(low, high, shape), dtype, **options)


def bools(*shape, **options):
    return rand(*shape, dtype="bool", **options)


def values(data, **options):
    """The given numbers. Pass `grad=False` if they include kinks, ties or infinities."""
    return Input(np.shape(data), lambda *_: np.array(data), **options)


class Case:
    """The arguments of one call.

    An `Input` becomes a tensor, also inside lists and tuples. So does a NumPy array, which keeps its dtype and is not
    differentiated. Anything else is passed as it is.
    """

    def __init__(self, /, *args, **kwargs):
        self.args = args
        self.kwargs = kwargs
        self.dtypes = ALL
        self.result_dtypes = None

    def only(self, *dtypes):
        """This case for some of the row's dtypes: `.only("float32")`, `.only(*FLOATING)`."""
        case = copy.copy(self)
        case.dtypes = dtypes
        return case

    def returns(self, *dtypes):
        """This case with the dtype of each result stated. One serves for all; `DTYPE` is allowed."""
        case = copy.copy(self)
        case.result_dtypes = dtypes
        return case


class Raises:
    """A call that raises `error`, with a message in which the regular expression `pattern` is found."""

    def __init__(self, error, pattern, /, *args, **kwargs):
        self.error = error
        self.pattern = pattern
        self.case = Case(*args, **kwargs)


@dataclass
class OpSpec:
    """One function and what is expected of it. It returns a tensor, or nested lists or tuples of them.

    `ref` takes the same arguments with arrays for tensors. Inputs that follow the dtype under test reach it as float64
    or complex128 if they are inexact, and otherwise unchanged. The dtype of its result is the expected one, except that
    float64 and complex128 stand for the working precision: that of the dtype under test, or failing that of the first
    inexact input, or float32. `exact`, `out_dtype` and `Case.returns` override this.

    A random function has `check(result, *args, **kwargs)` instead, which asserts on arrays. It is seeded before each
    call, so its gradients and graphs are tested like any other's.

    A function that writes to an argument is wrapped in one that clones the argument and returns it.
    """

    function: Callable
    ref: Callable | None = None
    _: KW_ONLY
    cases: Sequence[Case]
    dtypes: Sequence[str] = FLOATING
    errors: Sequence[Raises] = ()
    name: str = ""  # the function's by default; needed for a lambda
    check: Callable | None = None
    inplace: Callable | None = None  # the twin that writes the result to its first argument
    exact: bool = False  # `ref` gets and gives arrays of the true dtypes, and the values must be identical
    out_dtype: str | Callable | None = None  # of every result, or a function from the dtype under test to theirs
    tolerance: float = 1  # multiplies the usual allowance for rounding
    grad_order: int = 2  # the highest order of gradient that exists
    known_sizes: bool = False  # a graph has to know every size; `known` on an input pins fewer
    no_empty: str = ""  # why no case has an empty input or result
    no_graph: str = ""  # why it cannot be part of a graph

    def __post_init__(self):
        self.name = self.name or self.function.__name__
        assert self.name != "<lambda>", "a row for a lambda needs a name"
        assert (self.ref is None) != (self.check is None), f"{self.name} needs either ref or check"
        for case in self.cases:
            assert set(case.dtypes) & set(self.dtypes), f"{self.name} has a case that no dtype runs"
        assert self.cases, f"{self.name} has no cases"


def composed(function, ref, *cases, dtypes=FLOAT_32_64, **options):
    """A row for a function made of operators whose own rows cover the other dtypes."""
    return OpSpec(function, ref, cases=cases, dtypes=dtypes, **options)


def moving(function, ref, *cases, dtypes=ALL, **options):
    """A function that only moves elements takes every dtype and is exact."""
    return OpSpec(function, ref=ref, cases=cases, dtypes=dtypes, exact=True, **options)
