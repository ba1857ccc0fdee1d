import numpy as np

import sampan
import sampan.nn.functional as F
from tests.ops.spec import FLOATING, INEXACT, Case, OpSpec, Raises, rand, values

DTYPES = ("int32", "int64", *INEXACT)


def matmul_ref(x, y, transpose_x=False, transpose_y=False):
    x = x.swapaxes(-1, -2) if transpose_x and x.ndim > 1 else x
    y = y.swapaxes(-1, -2) if transpose_y and y.ndim > 1 else y
    return x @ y


def addmm_ref(input, x, y, beta=1.0, alpha=1.0):
    return alpha * (x @ y) + (beta * input if beta else 0)


LINALG_OPS = [
    OpSpec(
        sampan.matmul,
        ref=matmul_ref,
        dtypes=DTYPES,
        tolerance=4,
        cases=[
            Case(rand(2, 3), rand(3, 5)),
            Case(rand(3, 2), rand(3, 5), transpose_x=True),
            Case(rand(2, 2, 3), rand(5, 3), transpose_y=True),
            Case(rand(2, 3, 4), rand(5, 3), True, True),
            Case(rand(2, 1, 2, 3), rand(3, 3, 4)),
            Case(rand(2, 3), rand(2, 3, 4)),
            Case(rand(3), rand(3), True, True),
            Case(rand(3), rand(2, 4, 3), True, True),
            Case(rand(3), rand(3, 4)),
            Case(rand(2, 4, 3), rand(3)),
            Case(rand(2, 3, 4), rand(3), True, True),
            Case(rand(2, 0), rand(0, 3)),
            Case(rand(0, 2, 3), rand(3, 4)),
            Case(rand(2, 3), rand(3, 2, dtype="int64")).only("float32").returns("float32"),
            Case(rand(2, 3, dtype="float64"), rand(3, 2)).only("complex128"),
        ],
        errors=[
            Raises(ValueError, r"matmul.*\[2, 3\] has 3 columns.*\[4, 5\] has 4 rows", rand(2, 3), rand(4, 5)),
            Raises(ValueError, r"matmul.*at least 1-D", rand(), rand(3)),
            Raises(ValueError, r"matmul.*broadcast", rand(2, 2, 3), rand(3, 3, 5)),
            Raises(ValueError, r"float32 and float64", rand(2, 2, dtype="float32"), rand(2, 2, dtype="float64")),
            Raises(RuntimeError, r"matmul.*bool", rand(2, 2, dtype="bool"), rand(2, 2, dtype="bool")),
        ],
    ),
    OpSpec(sampan.mm, ref=np.matmul, tolerance=4, cases=[Case(rand(2, 3), rand(3, 4)), Case(rand(0, 3), rand(3))]),
    OpSpec(
        sampan.bmm,
        ref=np.matmul,
        tolerance=4,
        cases=[Case(rand(2, 4, 3), rand(2, 3, 5)), Case(rand(0, 4, 3), rand(0, 3, 5))],
        errors=[
            Raises(ValueError, r"bmm.*3-D", rand(2, 3), rand(3, 2)),
            Raises(ValueError, r"bmm.*batch size", rand(1, 2, 3), rand(2, 3, 2)),
        ],
    ),
    OpSpec(
        sampan.mv,
        ref=np.matmul,
        tolerance=4,
        cases=[Case(rand(4, 3), rand(3)), Case(rand(2, 0), rand(0))],
        errors=[Raises(ValueError, r"mv.*vec 1-D", rand(2, 3), rand(3, 1))],
    ),
    OpSpec(
        sampan.dot,
        ref=lambda x, y: (x * y).sum(-1, dtype=x.dtype),
        dtypes=DTYPES,
        tolerance=4,
        cases=[Case(rand(5), rand(5)), Case(rand(2, 3), rand(2, 3)), Case(rand(0), rand(0))],
        errors=[
            Raises(RuntimeError, r"dot.*\[3\] and \[1\]", rand(3), rand(1)),
            Raises(RuntimeError, r"dot.*1-D or 2-D", rand(2, 2, 3), rand(2, 2, 3)),
        ],
    ),
    OpSpec(
        sampan.inner,
        ref=np.inner,
        tolerance=4,
        cases=[
            Case(rand(2, 3), rand(2, 4, 3)),
            Case(rand(3), rand(3)),
            Case(rand(), rand(4)),
            Case(rand(2, 0), rand(3, 0)),
        ],
    ),
    OpSpec(
        sampan.outer,
        ref=np.outer,
        dtypes=DTYPES,
        cases=[Case(rand(2, 3), rand(2)), Case(rand(), rand(0))],
    ),
    OpSpec(
        sampan.addmm,
        ref=addmm_ref,
        tolerance=8,
        cases=[
            Case(rand(3, 2), rand(3, 4), rand(4, 2)),
            Case(rand(2), rand(3, 4), rand(4, 2), beta=0.5, alpha=-2.0),
            Case(rand(3, 1), rand(3, 0), rand(0, 2), 2.0),
            Case(values([np.nan, np.inf], grad=False), rand(3, 4), rand(4, 2), beta=0.0),
        ],
        errors=[
            Raises(ValueError, r"addmm.*does not broadcast", rand(3, 2), rand(1, 4), rand(4, 2)),
            Raises(ValueError, r"addmm.*1-D or 2-D", rand(), rand(3, 4), rand(4, 2)),
        ],
    ),
    OpSpec(
        lambda input, x, y: sampan.addmm_(input.clone(), x, y, alpha=0.5),
        name="addmm_",
        ref=lambda input, x, y: input + 0.5 * (x @ y),
        tolerance=8,
        cases=[Case(rand(3, 2), rand(3, 4), rand(4, 2)), Case(rand(0, 2), rand(0, 4), rand(4, 2))],
    ),
    OpSpec(
        F.linear,
        ref=lambda x, weight, bias=0: x @ weight + bias,
        dtypes=DTYPES,
        tolerance=8,
        cases=[
            Case(rand(4, 3), rand(3, 2), rand(2)),
            Case(rand(2, 4, 3), rand(3, 5), rand(5)),
            Case(rand(3), rand(3, 2), rand(1)),
            Case(rand(4, 3), rand(3, 2)),
            Case(rand(4, 3), rand(3, 2), rand(4, 1)).only(*FLOATING),
            Case(rand(2, 4, 3), rand(2, 3, 2), rand(2)).only(*FLOATING),
            Case(rand(4, 0), rand(0, 2), rand(2)),
            Case(rand(0, 3), rand(3, 2), rand(2)),
        ],
        errors=[
            Raises(ValueError, r"linear.*has 3 features.*takes 4", rand(2, 3), rand(4, 2)),
            Raises(ValueError, r"linear.*bias.*\[3\]", rand(4, 3), rand(3, 2), rand(3)),
            Raises(ValueError, r"float64 and float32", rand(2, 2, dtype="float64"), rand(2, 2, dtype="float32")),
        ],
    ),
]
