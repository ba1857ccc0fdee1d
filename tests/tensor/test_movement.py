"""What the operator table cannot show of moving elements: shared memory, other call forms, and large tensors."""

import hypothesis.extra.numpy as npst
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan
import sampan.nn.functional as F

T = sampan.to_tensor

VIEWS = {
    "transpose": lambda x: x.transpose([1, 0]),
    "squeeze": lambda x: x.squeeze(),
    "unsqueeze": lambda x: x.unsqueeze(1),
    "flatten": lambda x: x.flatten(),
    "slice": lambda x: x.slice([1], [0], [2]),
    "strided_slice": lambda x: x.strided_slice([1], [2], [0], [-1]),
    "diagonal": lambda x: x.diagonal(),
    "unbind": lambda x: x.unbind(1)[0],
    "index by a 0-D tensor": lambda x: x[T(1)],
}
COPIES = {
    "flatten of a transpose": lambda x: x.T.flatten(),
    "concat": lambda x: sampan.concat([x]),
    "stack": lambda x: sampan.stack([x]),
    "split": lambda x: x.split(1)[0],
    "unstack": lambda x: x.unstack()[0],
    "tile": lambda x: x.tile([1]),
    "repeat_interleave": lambda x: x.repeat_interleave(1),
    "roll": lambda x: x.roll(0),
    "flip": lambda x: x.flip([]),
    "broadcast_tensors": lambda x: sampan.broadcast_tensors([x, x])[0],
    "meshgrid": lambda x: sampan.meshgrid(x[0])[0],
    "diag": lambda x: x.diag(),
    "pad": lambda x: F.pad(x[None], [0, 0], "reflect"),
    "dropout outside training": lambda x: F.dropout(x, training=False),
    "index by a list": lambda x: x[[1]],
}


@pytest.mark.parametrize("name", [*VIEWS, *COPIES])
def test_which_results_share_memory(name):
    x = sampan.ones([2, 3])
    result = {**VIEWS, **COPIES}[name](x)
    assert name in VIEWS or result.is_contiguous()
    result.zero_()
    assert (0 in x.numpy()) == (name in VIEWS)


@pytest.mark.parametrize("name", VIEWS)
def test_a_write_through_a_view_reaches_the_gradient(name):
    x = T(np.ones((2, 3)), stop_gradient=False)
    y = x * 1
    VIEWS[name](y).multiply_(T(3.0, "float64"))
    y.sum().backward()
    assert 3 in y.numpy()
    np.testing.assert_array_equal(x.grad.numpy(), y.numpy())


def test_views_in_place_change_the_shape_of_the_same_object():
    source = T(np.arange(6.0).reshape(2, 3), stop_gradient=False)
    x = source * 1
    assert x.unsqueeze_([0, -1]).transpose_(1, 2).squeeze_().t_().t_().flatten_() is x
    assert x.tolist() == [0, 3, 1, 4, 2, 5]
    x.backward(x.detach())
    assert source.grad.tolist() == source.tolist()


def test_calls_in_the_style_of_pytorch():
    x = sampan.arange(6.0).reshape([2, 3])
    assert sampan.zeros(2, 3).shape == sampan.randn(2, 3, dtype="float64").shape == sampan.ones(size=[2, 3]).shape
    assert sampan.transpose(input=x, dim0=0, dim1=1).tolist() == x.T.tolist()
    assert (
        x.gather(1, T([[0], [2]])).tolist() == sampan.gather(input=x, dim=1, index=T([[0], [2]])).tolist() == [[0], [5]]
    )
    assert x.index_select(1, T([1])).tolist() == x.index_select(T([1]), dim=1).tolist() == [[1], [4]]
    assert x.scatter(1, T([[2]]), value=9, reduce="add").tolist() == [[0, 1, 11], [3, 4, 5]]
    assert x.index_add(0, T([1]), x[:1], alpha=2).tolist() == [[0, 1, 2], [3, 6, 9]]
    out = sampan.empty([0])
    assert sampan.cat(tensors=[x, x], dim=1, out=out) is out and out.shape == [2, 6]
    assert not sampan.ones([1], requires_grad=True).stop_gradient


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize(
    ("shape", "perm"),
    [
        ((301, 523), (1, 0)),
        ((2, 35, 9, 31), (0, 2, 3, 1)),
        ((3, 17, 19, 3), (0, 3, 1, 2)),
        ((5, 9, 3, 14), (3, 2, 0, 1)),
    ],
)
def test_transposing_copies_across_tiles(dtype, shape, perm):
    array = np.random.default_rng(0).integers(0, 256, shape).astype(dtype)
    x = T(array)
    np.testing.assert_array_equal(x.transpose(perm).contiguous().numpy(), array.transpose(perm))
    np.testing.assert_array_equal(x[::-1, 1:].transpose(perm).clone().numpy(), array[::-1, 1:].transpose(perm))
    target = sampan.zeros_like(x)
    target.transpose(perm)[...] = T(array.transpose(perm))
    np.testing.assert_array_equal(target.numpy(), array)


def test_copies_of_many_short_rows_and_of_long_ones():
    array = np.arange(2100, dtype="float32").reshape(7, 100, 3)
    x = T(array)
    np.testing.assert_array_equal(x.repeat_interleave(2, -1).numpy(), array.repeat(2, -1))
    np.testing.assert_array_equal(
        sampan.concat([x[..., :2], x], -1).numpy(), np.concatenate([array[..., :2], array], -1)
    )
    wide = array.reshape(7, 300)
    np.testing.assert_array_equal(T(wide).flip(1).numpy(), wide[:, ::-1])
    np.testing.assert_array_equal(
        F.pad(T(wide), [1, 2, 3, 4], value=9).numpy(), np.pad(wide, [(1, 2), (3, 4)], constant_values=9)
    )


@pytest.mark.parametrize(("shape", "axis"), [((50, 67), 0), ((3, 50, 33), 1), ((40, 50), 1)])
def test_a_large_scatter_adds_in_the_order_of_its_indices(shape, axis):
    generator = np.random.default_rng(0)
    index = generator.integers(0, 50, 3000)
    values = generator.standard_normal((*shape[:axis], 3000, *shape[axis + 1 :]), "float32")
    expected = np.zeros(shape, "float32")
    np.add.at(np.moveaxis(expected, axis, 0), index, np.moveaxis(values, axis, 0))
    total = sampan.zeros(shape).index_add(T(index), axis, T(values))
    np.testing.assert_array_equal(total.numpy(), expected)
    np.testing.assert_array_equal(total.index_select(T(index), axis).numpy(), expected.take(index, axis))


@given(st.sampled_from(["int8", "int64", "float16", "float32", "float64"]), st.integers(1, 200), st.data())
def test_sorting_agrees_with_numpy(dtype, length, data):
    array = data.draw(npst.arrays(dtype, length))
    order = np.argsort(array, kind="stable")
    np.testing.assert_array_equal(T(array).argsort().numpy(), order)
    k = data.draw(st.integers(1, length))
    smallest = T(array).topk(k, largest=False)
    np.testing.assert_array_equal(smallest.indices.numpy(), order[:k])
    assert smallest.values.numpy().tobytes() == array[order[:k]].tobytes()


def test_a_float32_range_is_measured_in_float32():
    assert len(sampan.arange(1, 1.3, 0.1)) == len(sampan.arange(T(1), 1.3, 0.1)) == 3
    assert len(sampan.arange(1, 1.3, 0.1, "float64")) == len(np.arange(1, 1.3, 0.1))


def test_embedding_limits_the_norms_of_the_rows_that_it_reads():
    weight = T([[3.0, 4.0], [0.3, 0.4], [6.0, 8.0]], stop_gradient=False)
    rows = F.embedding(T([0, 1, 0]), weight, max_norm=1.0)
    np.testing.assert_allclose(weight.numpy(), [[0.6, 0.8], [0.3, 0.4], [6, 8]], rtol=1e-6)
    np.testing.assert_array_equal(rows.numpy(), weight.numpy()[[0, 1, 0]])


def test_embedding_scales_the_gradient_by_frequency():
    weight = sampan.ones([3, 1], requires_grad=True)
    F.embedding(T([1, 1, 0]), weight, scale_grad_by_freq=True).backward(T([[2.0], [4.0], [5.0]]))
    assert weight.grad.tolist() == [[5], [3], [0]]


def test_a_graph_refuses_to_squeeze_differently_from_eager_code():
    spec = [sampan.static.InputSpec([None, 1])]
    everything = sampan.jit.to_static(lambda x: x.squeeze(), spec, full_graph=True)
    first = sampan.jit.to_static(lambda x: x.squeeze(0), spec, full_graph=True)
    assert (everything(sampan.ones([2, 1])).shape, first(sampan.ones([1, 1])).shape) == ([2], [1])
    for converted, rows in [(everything, 1), (first, 2)]:
        with pytest.raises(ValueError, match="cannot change a result's rank"):
            converted(sampan.ones([rows, 1]))


def test_numpy_can_transpose_a_tensor_and_sizes_may_be_separate_arguments():
    x = sampan.reshape(sampan.expand(sampan.ones([3]), 2, 3), 1, 6)
    assert np.transpose(x).shape == (6, 1)


def test_masked_scatter_broadcasts_x_too():
    x, mask = sampan.to_tensor([1.0, 2.0]), sampan.to_tensor([[True, False], [False, True]])
    for function in (
        sampan.masked_scatter,
        sampan.jit.to_static(lambda *args: sampan.masked_scatter(*args), full_graph=True),
    ):
        assert function(x, mask, x * 10).tolist() == [[10, 2], [1, 20]]
        with pytest.raises((AssertionError, ValueError), match=r"picks 2 elements|the shape \[2\]"):
            function(x, mask, x[:1])
    with pytest.raises(TypeError, match="Tensor and float"):
        sampan.masked_scatter(x, mask, 1.0)
