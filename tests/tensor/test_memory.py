"""Which functions share memory, and the members that change a tensor's data."""

import numpy as np
import pytest

import sampan
from sampan import _core
from tests.graph.tracing import leaf, traced


def numbers(*shape):
    return sampan.arange(int(np.prod(shape)), dtype="float32").reshape(shape)


def write_through_views(x):
    x = x.clone()
    x.unfold(1, 2, 3)[0] *= 2
    x.view([-1])[1] = 7
    x.reshape([-1, 2]).as_complex()[4] *= 1j
    return x


def test_writes_through_views_reach_the_base_its_gradient_and_a_graph():
    expected = [[0, 7, 2, 6, 8, 5], [6, 7, -9, 8, 10, 11]]
    slopes = [[2, 0, 1, 2, 2, 1], [1, 1, 1, -1, 1, 1]]
    for function in (write_through_views, lambda x: traced(write_through_views, x)(x)[0]):
        x = leaf(np.arange(12).reshape(2, 6))
        result = function(x)
        result.sum().backward()
        assert (result.tolist(), x.grad.tolist()) == (expected, slopes)


def test_a_write_through_as_strided_has_a_gradient():
    x, value = leaf([1, 2, 3, 4]), leaf(5)
    y = x * 1
    y.as_strided([2], [2], 8)[:] = value
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist(), value.grad.item()) == ([1, 5, 3, 5], [1, 0, 1, 0], 2)


@pytest.mark.parametrize("overlapping", [lambda x: x.unfold(0, 2, 1), lambda x: x.as_strided([2, 2], [1, 1])])
def test_a_write_to_overlapping_windows_is_refused_where_it_would_be_followed_wrongly(overlapping):
    x = numbers(3)
    overlapping(x)[0, 1] = 9
    assert x.tolist() == [0, 9, 2]
    with pytest.raises(RuntimeError, match="overlap"):
        overlapping(leaf([1, 2, 3]) * 1)[0, 1] = 9


def test_as_strided_counts_bytes_from_the_start_of_the_memory():
    x = numbers(2, 3)
    part = x.T[1:]
    assert (part.offset, part.stride(-1)) == (4, 3)
    with pytest.raises(ValueError, match="axis 2"):
        part.stride(2)
    assert part.as_strided([3], [1]).tolist() == [0, 1, 2]
    assert part.as_strided(part.shape, part.strides, part.offset).tolist() == part.tolist()
    with pytest.raises(ValueError, match="counts bytes"):
        x.as_strided([1], [1], 2)
    with pytest.raises(ValueError, match="as a whole"):
        sampan.from_numpy(np.arange(4.0)[::-1]).as_strided([4], [1])
    with pytest.raises(_core.TraceError):
        traced(lambda x: x.as_strided([1], [1]), x)


def test_view_never_copies_but_as_complex_may():
    with pytest.raises(ValueError, match=r"strides \[1, 3\] has no view"):
        numbers(2, 3).T.view(6)
    assert numbers(2, 3).view(3, -1).shape == numbers(6).view(size=[3, 2]).shape == [3, 2]
    assert numbers(5)[1:].reshape([2, 2]).as_complex().tolist() == [1 + 2j, 3 + 4j]
    assert sampan.to_tensor([0, 2], "uint8").view("bool").tolist() == [False, True]


def test_setting_data_shares_it_and_keeps_the_gradient_and_the_history():
    x = leaf([1, 2])
    y = x * 3
    earlier = y.data
    y.data = replacement = sampan.to_tensor([10.0, 20.0], "float64")
    (y * y).sum().backward()
    assert y._is_shared_buffer_with(replacement)
    assert (earlier.tolist(), earlier.stop_gradient, x.grad.tolist()) == ([3, 6], True, [60, 120])
    x.data = x.data - 1
    assert (x.tolist(), x.grad.tolist(), x.is_leaf, x.stop_gradient) == ([0, 1], [60, 120], True, False)
    x.data = numbers(3)
    x.sum().backward()
    assert x.grad.tolist() == [1, 1, 1]


def test_copy_writes_to_a_leaf_or_a_part_and_takes_a_new_shape():
    x, y = leaf([1, 2]), numbers(2, 2)
    assert x.copy_(leaf([3, 4])).tolist() == [3, 4]
    y[1].copy_(numbers(2), False)
    assert y.tolist() == [[0, 1], [0, 1]]
    assert y.copy_(numbers(3)).tolist() == [0, 1, 2]
    with pytest.raises(RuntimeError, match="dtype"):
        y.copy_(x)
    with pytest.raises(ValueError, match="must be a Tensor, but got ndarray"):
        y.copy_(y.numpy())


def test_set_and_resize():
    x, source = numbers(2), numbers(6)
    assert x.set_(source, [2, 2], offset=4).tolist() == [[1, 2], [3, 4]]
    assert x._is_shared_buffer_with(source)
    assert x.set_(source, [3], [2]).tolist() == [0, 2, 4]
    assert x.resize_([2, 2]).tolist() == [[0, 2], [4, 0]]
    assert x.resize_([1]).tolist() == [0]
    assert x.set_().shape == [0]
    with pytest.raises(ValueError, match="stop_gradient=False"):
        leaf([1]).resize_([2])


def test_detach_in_place_apply_and_get_tensor():
    y = leaf([1, 2]) * 2
    with pytest.raises(RuntimeError, match="needs gradients"):
        y.apply(abs)
    assert y.detach_() is y
    assert y.apply_(lambda t: t + 1).tolist() == [3, 5]
    y.value().get_tensor().set(np.array([7.0, 8.0]), sampan.CPUPlace())
    assert y.tolist() == np.array(y.get_tensor()).tolist() == [7, 8]
    y.reconstruct_from_(leaf([4]))
    assert (y.tolist(), y.requires_grad) == ([4], True)


def test_from_numpy_shares_what_it_can(tmp_path):
    array = np.arange(6.0).reshape(2, 3)
    sampan.from_numpy(array.T)[0] = -1
    assert array[:, 0].tolist() == [-1, -1]
    assert sampan.from_numpy(array.astype(">f8")).tolist() == array.tolist()
    array.tofile(tmp_path / "numbers")
    mapped = sampan.MmapStorage(tmp_path / "numbers", array.nbytes).get_slice("float64", 1, 5, 3)
    assert mapped.tolist() == [1, 4]
    mapped.zero_()
    assert np.fromfile(tmp_path / "numbers").tolist() == array.ravel().tolist()


def test_a_graph_takes_a_step_that_it_does_not_know_if_that_is_positive():
    graph = traced(lambda x, step: x[::step, 1::step], leaf([[1]]), sampan.to_tensor(1), unknown_sizes=True)
    for shape, step in [((5, 8), 3), ((2, 1), 2), ((0, 3), 1)]:
        array = np.arange(np.prod(shape)).reshape(shape)
        x, taken = leaf(array), np.zeros(shape)
        taken[::step, 1::step] = 1
        (result,) = graph(x, sampan.to_tensor(step))
        result.sum().backward()
        np.testing.assert_array_equal(result.numpy(), array[::step, 1::step])
        np.testing.assert_array_equal(x.grad.numpy(), taken)
    with pytest.raises(ValueError, match="step must be positive, but is -1"):
        graph(x, sampan.to_tensor(-1))


def test_the_underlying_tensor_is_saved_as_a_tensor_and_a_program_is_refused(tmp_path):
    x = numbers(3)
    assert x.type == sampan.base.core.VarDesc.VarType.DENSE_TENSOR
    sampan.save(x.get_tensor(), tmp_path / "x")
    assert sampan.load(tmp_path / "x").tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="save_inference_model"):
        sampan.save(sampan.static.Program(), tmp_path / "program")
