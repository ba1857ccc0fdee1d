"""Random functions: shapes, dtypes and ranges. tests/tensor/test_random.py holds their distributions to SciPy's."""

import numpy as np

import sampan
import sampan.nn.functional as F
from tests.ops.sample import widen
from tests.ops.spec import DTYPE, FLOATING, INEXACT, Case, OpSpec, Raises, nonzero, positive, rand, values


def drawn(result, shape, low=-np.inf, high=np.inf):
    """The samples have the shape, lie in [low, high), and are not all one value."""
    samples = widen(result).real
    assert list(result.shape) == list(shape)
    assert np.all((samples >= low) & (samples < high))
    assert samples.size < 10 or np.ptp(samples) > 0


def in_unit_range(result, shape, dtype):
    assert result.dtype.name == dtype
    drawn(result, shape, 0, 1)


def near_zero(result, shape, dtype):
    assert result.dtype.name == dtype
    drawn(result, shape, -7, 7)


def is_permutation(result, n, dtype="int64"):
    assert result.dtype.name == dtype
    np.testing.assert_array_equal(np.sort(result), np.arange(n))


def follows_certain_chances(result, x, p=None):
    chances = widen(x) if p is None else np.full(x.shape, p)
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    assert np.all((widen(result) == np.floor(chances)) | (widen(result) == np.ceil(chances)))


def is_dropped_out(result, x, p=0.5, axis=None, training=True, mode="upscale_in_train"):
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    result, x = widen(result), widen(x)
    kept = result != 0
    if not training:
        scale = 1 - p if mode == "downscale_in_infer" else 1
        assert kept.all()
    else:
        scale = 1 / (1 - p) if mode == "upscale_in_train" and p < 1 else 1
        assert (p == 1 or x.size == 0) == (not kept.any()) and (p == 0 or x.size == 0) == kept.all()
    np.testing.assert_allclose(result, x * kept * scale, rtol=2e-2)
    if axis is not None:
        others = tuple(i for i in range(x.ndim) if i not in np.atleast_1d(axis))
        np.testing.assert_array_equal(kept.all(others), kept.any(others))


def drops_channels(result, x, p=0.5, data_format="NC"):
    is_dropped_out(result, x, p, [0, data_format.index("C")])


SHAPES = [Case([3, 401], DTYPE), Case([], DTYPE), Case([0, 2], DTYPE)]
MODELS = [Case(rand(3, 5, grad=False)), Case(rand(0, grad=False))]

SAMPLERS = [
    OpSpec(
        sampan.rand,
        check=in_unit_range,
        cases=SHAPES,
        dtypes=INEXACT,
        errors=[Raises(RuntimeError, r"floating.*int32", [2], "int32")],
    ),
    OpSpec(sampan.randn, check=near_zero, cases=SHAPES, dtypes=INEXACT),
    OpSpec(sampan.standard_normal, check=near_zero, cases=SHAPES, dtypes=INEXACT),
    OpSpec(sampan.rand_like, check=lambda result, x: drawn(result, x.shape, 0, 1), cases=MODELS),
    OpSpec(sampan.randn_like, check=lambda result, x: drawn(result, x.shape, -7, 7), cases=MODELS),
    OpSpec(
        sampan.uniform,
        check=lambda result, shape, dtype, low, high, seed=0: drawn(result, shape, low, high),
        cases=[Case([2000], DTYPE, -3, -2), Case([20], DTYPE, 0, 8, 5), Case([0], DTYPE, 0, 1)],
        errors=[Raises(ValueError, r"uniform.*inf", [2], None, 0, np.inf)],
    ),
    OpSpec(
        lambda x: x.clone().uniform_(2, 3),
        check=lambda result, x: drawn(result, x.shape, 2, 3),
        cases=MODELS,
        name="uniform_",
    ),
    OpSpec(
        lambda x: x.clone().normal_(50, 2),
        check=lambda result, x: drawn(result, x.shape, 36, 64),
        cases=MODELS,
        name="normal_",
    ),
    OpSpec(
        sampan.normal,
        check=lambda result, mean, std, shape=None: drawn(result, shape or np.broadcast(mean, std).shape, 30, 70),
        cases=[
            Case(50, 2, [4, 5]).only("float32"),
            Case(rand(2, 3, low=49, high=51), positive(3)),
            Case(50.0, positive(4)),
            Case(rand(0), 1.0),
        ],
        errors=[Raises(ValueError, r"normal.*shape")],
    ),
    OpSpec(
        sampan.randint,
        check=lambda result, low, high, shape, dtype: drawn(
            result, shape, *((0, low) if high is None else (low, high))
        ),
        cases=[Case(-3, 4, [300], DTYPE), Case(5, None, [2, 6], DTYPE), Case(0, 1, [0], DTYPE)],
        dtypes=("int32", "int64"),
        errors=[
            Raises(ValueError, r"randint.*3 and 3", 3, 3),
            Raises(IndexError, r"randint.*int32", 0, 2**40, [1], "int32"),
        ],
    ),
    OpSpec(
        lambda x: sampan.randint_like(x, 2, 5),
        check=lambda result, x: drawn(result, x.shape, 2, 5),
        cases=MODELS,
        name="randint_like",
    ),
    OpSpec(
        sampan.randperm,
        check=is_permutation,
        cases=[Case(700, DTYPE), Case(1, DTYPE), Case(0, DTYPE)],
        dtypes=("int32", "int64", "float32"),
        errors=[Raises(RuntimeError, r"randperm.*-1", -1)],
    ),
    OpSpec(
        sampan.bernoulli,
        check=follows_certain_chances,
        cases=[Case(values([0, 1, 0.5, 1, 0], grad=False)), Case(rand(4, grad=False), 1.0), Case(rand(0, grad=False))],
        errors=[Raises(IndexError, r"bernoulli.*1.5", values([1.5]))],
    ),
    OpSpec(
        lambda x: x.clone().bernoulli_(1.0),
        check=lambda result, x: follows_certain_chances(result, x, 1),
        cases=MODELS,
        name="bernoulli_",
    ),
]

DROPOUT = [
    OpSpec(
        F.dropout,
        check=is_dropped_out,
        dtypes=FLOATING,
        cases=[
            Case(nonzero(3, 7)),
            Case(nonzero(21), 0.4, mode="downscale_in_infer"),
            Case(nonzero(2, 9), 0.5, 1),
            Case(nonzero(3), 0.25, training=False),
            Case(nonzero(3), 0.25, training=False, mode="downscale_in_infer"),
            Case(nonzero(3), 0),
            Case(nonzero(3), 1),
            Case(nonzero(0, 2)),
        ],
        inplace=lambda *args, **kwargs: F.dropout(*args, inplace=True, **kwargs),
        errors=[
            Raises(ValueError, r"dropout.*1.5", rand(2), 1.5),
            Raises(ValueError, r"dropout.*-0.5", rand(2), values(-0.5)),
            Raises(TypeError, r"dropout.*str", rand(2), "half"),
            Raises(ValueError, r"dropout.*axis 1", rand(2), axis=1),
            Raises(ValueError, r"dropout.*'up'", rand(2), mode="up"),
        ],
    ),
    OpSpec(
        F.dropout2d,
        check=drops_channels,
        cases=[Case(nonzero(2, 5, 1, 2)), Case(nonzero(2, 2, 1, 5), data_format="NHWC"), Case(nonzero(0, 1, 2, 2))],
        errors=[Raises(ValueError, r"dropout2d.*4-D.*\[2, 3\]", rand(2, 3))],
    ),
    OpSpec(F.dropout3d, check=drops_channels, cases=[Case(nonzero(2, 5, 1, 2, 1)), Case(nonzero(0, 1, 1, 2, 2))]),
]
