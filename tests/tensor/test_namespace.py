"""The top level's helpers that compute nothing on tensors, and the layout of `sampan.tensor`."""

import inspect
import subprocess
import sys

import numpy as np
import pytest

import sampan
from tests.graph.tracing import leaf, traced


def test_submodules_and_methods_stay_out_of_the_top_level():
    assert not {"math", "manipulation", "reductions", "exp_", "create_array"} & set(dir(sampan))
    assert sampan.tensor.math.exp_ is sampan.tensor.exp_ is sampan.Tensor.exp_
    assert sampan.tensor.manipulation.unique is sampan.unique
    assert sampan.tensor([1, 2], dtype="int8").dtype == sampan.int8


def test_every_function_is_plain_python_with_a_docstring():
    functions = {name: getattr(sampan, name) for name in sampan.tensor.__all__}
    plain = {name for name, item in functions.items() if inspect.isfunction(item) and item.__doc__}
    assert functions.keys() - plain == {"MmapStorage", "Size", "Tensor"}


def test_scipy_is_imported_only_when_a_function_needs_it():
    code = """if True:
        import sys, sampan
        sampan.ones([1]).lgamma()
        assert "scipy" not in sys.modules
        assert sampan.zeros([1]).i0().item() == 1
    """
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_a_shape_stands_in_for_a_tuple():
    shape = sampan.ones([2, 3, 4]).shape
    assert shape == (2, 3, 4) == shape[:1] + (3,) + shape[2:]  # noqa: RUF005
    assert shape != (2, 3)
    assert ([5] + shape[1:]).numel() == 60  # noqa: RUF005


def test_limits_of_dtypes():
    assert repr(sampan.iinfo("uint8")) == "paddle.iinfo(min=0, max=255, bits=8, dtype=uint8)"
    half, single = sampan.finfo(sampan.bfloat16), sampan.finfo(type="complex64")
    assert (half.eps, half.max, half.tiny, half.bits) == (2**-7, (2 - 2**-7) * 2**127, 2**-126, 16)
    assert (single.eps, single.resolution, single.dtype) == (2**-23, 1e-6, "float32")
    for function, dtype in [(sampan.iinfo, "bool"), (sampan.finfo, "int32")]:
        with pytest.raises(ValueError, match=dtype):
            function(dtype)


def test_kinds_of_dtype():
    tests = sampan.is_integer, sampan.is_floating_point, sampan.is_complex
    kinds = [[test(sampan.to_tensor(value)) for test in tests] for value in (1, 1.0, 1j, True)]
    np.testing.assert_array_equal(kinds, np.eye(4, 3))


def test_broadcast_shapes():
    assert sampan.broadcast_shapes([2, 1, -1], [0, 1], (3,)) == [2, 0, 3]
    with pytest.raises(ValueError, match=r"\[2\] and \[3\]"):
        sampan.broadcast_shape([2], [3])
    graph = traced(
        lambda x, y: sampan.ones(sampan.broadcast_shape(x.shape, y.shape)), leaf([[1]]), leaf([1]), unknown_sizes=True
    )
    assert graph(leaf([[1], [2]]), leaf([1, 2, 3]))[0].shape == [2, 3]


def test_check_shape():
    sampan.check_shape([2, np.int64(3), sampan.to_tensor(1)], "mine")
    with pytest.raises(TypeError, match="mine: a size"):
        sampan.check_shape([1.5], "mine")


def test_to_and_the_casts_by_name():
    x = leaf([1.5, -2])
    assert x.to("cpu") is x.to(x) is x.double() is x
    assert x.to(x.place, copy=True) is not x
    results = x.to("int32"), x.to("cpu", sampan.int), x.to(other=x.int()), x.type_as(x.int32())
    assert all((result.dtype, result.tolist()) == (sampan.int32, [1, -2]) for result in results)
    assert not x.to(dtype="float16", non_blocking=True).stop_gradient
    with pytest.raises(ValueError, match="gpu"):
        x.to("gpu")
    with pytest.raises(TypeError, match="takes a dtype"):
        x.to("int32", dtype="int64")


def test_constructors():
    assert sampan.Tensor(2, 3).shape == sampan.LongTensor(2, 3).shape == [2, 3]
    assert sampan.ByteTensor([1, 2]).dtype == sampan.uint8
    named = sampan.Tensor(value=np.ones(2), name="w", stop_gradient=False, place=sampan.CPUPlace())
    assert (named.name, named.dtype, named.requires_grad) == ("w", sampan.float64, True)
    assert sampan.asarray([1.0], requires_grad=True).requires_grad
    assert sampan.tensor.fill_constant([2], "int32", 3).tolist() == [3, 3]
    x = sampan.ones([2])
    assert sampan.cast_(x, "int64") is x
    assert x.dtype == sampan.int64


def test_the_median_takes_the_lower_under_pytorchs_keywords_and_shares_its_gradient_among_ties():
    x = leaf([[1, 2, 4, 9], [2, 2, 2, 5]])
    assert sampan.median(x, dim=1)[0].tolist() == [2, 2]
    sampan.median(x, axis=1).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), [[0, 1 / 2, 1 / 2, 0], [1 / 3, 1 / 3, 1 / 3, 0]])


def test_polygamma_far_left_of_zero_returns_at_once():
    assert sampan.polygamma(leaf(-1e15 + 0.5), 1).item() == pytest.approx(np.pi**2)


def test_a_size_to_a_negative_power_is_a_float_or_an_error():
    x = leaf([1, 1, 1, 1])
    assert traced(lambda x: x * x.shape[0] ** -1, x, unknown_sizes=True)(x)[0].tolist() == [0.25] * 4
    graph = traced(lambda x: x * 2 ** (4 - x.shape[0]), x, unknown_sizes=True)
    assert graph(x[:2])[0].tolist() == [4, 4]
    with pytest.raises(ValueError, match="to the power -1 is a float"):
        graph(leaf([1] * 5))


def test_logsumexp_over_a_size_that_turns_out_to_be_zero():
    graph = traced(lambda x: x.logsumexp(1), leaf([[1]]), unknown_sizes=True)
    assert graph(leaf(np.zeros((2, 0))))[0].tolist() == [-np.inf] * 2


def test_listed_tensors_keep_their_dtype_and_listed_numbers_take_a_literals():
    double = sampan.ones([2], "float64")
    assert sampan.to_tensor([double]).dtype == traced(lambda x: sampan.to_tensor([x]), double)(double)[0].dtype
    assert sampan.to_tensor([double]).dtype == sampan.assign([1.5]).dtype == sampan.float64
    assert sampan.to_tensor([double.bfloat16() * 2]).tolist() == [[2, 2]]
    assert sampan.to_tensor([np.int32(1)]).dtype == sampan.int64


def test_numpy_can_transpose_a_tensor_and_sizes_may_be_separate_arguments():
    x = sampan.reshape(sampan.expand(sampan.ones([3]), 2, 3), 1, 6)
    assert np.transpose(x).shape == (6, 1)


def test_pytorchs_forms_in_compat():
    compat, x = sampan.compat, leaf([[3, 1, 2], [1, 5, 4]])
    assert [part.tolist() for part in compat.max(x, 1)] == [[3, 5], [0, 1]]
    assert compat.min(x, dim=0, keepdim=True).indices.tolist() == [[1, 0, 0]]
    assert (compat.min(x).item(), compat.max(x, other=x * 0 + 4).sum().item()) == (1, 25)
    assert compat.sort(x, descending=True).indices.tolist() == [[0, 2, 1], [1, 2, 0]]
    assert [part.shape for part in sampan.functional.split(x, 2, 1)] == [[2, 2], [2, 1]]
    assert (compat.median(x).item(), compat.nanmedian(x, 1).values.tolist()) == (2, [2, 4])
    assert compat.unique(x, return_counts=True)[1].tolist() == [2, 1, 1, 1, 1]
    assert compat.equal(x, x.int())
    assert not compat.equal(x, x.T)
    assert compat.seed() == sampan.random.initial_seed()
    assert compat.nn.functional.softmax is sampan.special.softmax
