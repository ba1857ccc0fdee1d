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
    with pytest.raises(ValueError, match=r"\[1, 2\] and \[3\]"):
        graph(leaf([[1, 2]]), leaf([1, 2, 3]))


def test_check_shape():
    sampan.check_shape([2, np.int64(3), sampan.to_tensor(1)], "mine")
    with pytest.raises(TypeError, match="mine: a size"):
        sampan.check_shape([1.5], "mine")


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
