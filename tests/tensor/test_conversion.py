"""Tensors from and to Python, NumPy and DLPack."""

import gc

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import sampan
from tests.graph.tracing import leaf, traced

DTYPES = [
    "bool",
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float16",
    "float32",
    "float64",
    "complex64",
    "complex128",
]
ARRAYS = arrays.arrays(st.sampled_from(DTYPES), arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4))


@given(ARRAYS, st.booleans())
def test_an_array_of_any_strides_comes_back_the_same(array, reverse):
    array = np.flip(array.T) if reverse and array.ndim else array
    np.testing.assert_array_equal(sampan.to_tensor(array).numpy(), array, strict=True)


@given(ARRAYS)
def test_dlpack_goes_both_ways(array):
    np.testing.assert_array_equal(np.from_dlpack(sampan.from_dlpack(array.T)), array.T, strict=True)


def test_dlpack_shares_memory_and_keeps_it_alive():
    array = np.zeros(3, "float32")
    tensor = sampan.utils.dlpack.from_dlpack(sampan.utils.dlpack.to_dlpack(sampan.from_dlpack(array)))
    array[1] = 4
    del array
    gc.collect()
    assert tensor.tolist() == [0, 4, 0]


def test_to_tensor_and_numpy_copy():
    array = np.zeros(2, "float32")
    tensor = sampan.to_tensor(array)
    array[0] = tensor.numpy()[1] = 1
    assert tensor.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("data", "dtype"),
    [(1, "int64"), ([[1], [2]], "int64"), (True, "bool"), (1.5, "float32"), ([1, 2.5], "float32"), (1j, "complex64")],
)
def test_the_dtype_of_python_data(data, dtype):
    tensor = sampan.to_tensor(data)
    assert (tensor.dtype, tensor.tolist()) == (getattr(sampan, dtype), data)


def test_bfloat16_comes_from_ml_dtypes():
    tensor = sampan.to_tensor(np.array([1.5, -3.0], ml_dtypes.bfloat16))
    assert (tensor.dtype, tensor.astype("float32").tolist()) == (sampan.bfloat16, [1.5, -3])


@pytest.mark.parametrize("data", [[1.0], sampan.ones([1])])
def test_a_place_is_honoured_or_refused(data):
    assert sampan.to_tensor(data, place=sampan.CPUPlace()).place.is_cpu_place()
    with pytest.raises(ValueError, match="(?i)gpu"):
        sampan.to_tensor(data, place="gpu:0")


@pytest.mark.parametrize("data", [[[1], [2, 3]], "text", [None]])
def test_data_that_is_no_tensor_is_refused(data):
    with pytest.raises((ValueError, TypeError)):
        sampan.to_tensor(data)


@pytest.mark.parametrize("data", [[2**63], np.array([2**63], "uint64")])
def test_an_unsigned_integer_beyond_int64_stays_positive_as_a_float(data):
    assert sampan.to_tensor(data, "float32").tolist() == sampan.to_tensor(data, "bfloat16").tolist() == [2.0**63]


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


def test_listed_tensors_keep_their_dtype_and_listed_numbers_take_a_literals():
    double = sampan.ones([2], "float64")
    assert sampan.to_tensor([double]).dtype == traced(lambda x: sampan.to_tensor([x]), double)(double)[0].dtype
    assert sampan.to_tensor([double]).dtype == sampan.assign([1.5]).dtype == sampan.float64
    assert sampan.to_tensor([double.bfloat16() * 2]).tolist() == [[2, 2]]
    assert sampan.to_tensor([np.int32(1)]).dtype == sampan.int64
