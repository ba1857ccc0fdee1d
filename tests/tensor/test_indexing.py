"""`x[key]` and `x[key] = value`, held to NumPy on generated keys."""

import hypothesis.extra.numpy as npst
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sampan

BOUNDS = st.none() | st.integers(-6, 6) | st.sampled_from([-(2**70), -(2**63), 2**62, 2**70])
SLICES = st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([None, 1, 2, 3, -1, -2, 2**70, -(2**70)]))


@st.composite
def shapes_and_keys(draw):
    """A key whose arrays broadcast together: each has the shape `picks` or ones, and a mask has as many trues."""
    shape = draw(npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
    picks = draw(npst.array_shapes(min_dims=1, max_dims=2, min_side=0, max_side=3))
    key, axis, has_ellipsis = [], 0, False
    while draw(st.integers(0, 5)) and len(key) < 6:
        kind = draw(st.sampled_from(["int", "slice", "slice", "none", "ellipsis", "array", "array", "mask"]))
        if kind == "none":
            key.append(None)
        elif kind == "ellipsis" and not has_ellipsis:
            key.append(...)
            has_ellipsis, axis = True, draw(st.integers(axis, len(shape)))
        elif kind == "mask":
            sizes = shape[axis : axis + draw(st.integers(0, 2))]
            if np.prod(sizes) >= picks[-1]:
                flags = draw(st.permutations([i < picks[-1] for i in range(int(np.prod(sizes)))]))
                key.append(np.array(flags, bool).reshape(sizes))
                axis += len(sizes)
        elif axis < len(shape):
            positions = st.integers(-shape[axis], shape[axis] - 1) if shape[axis] else None
            if positions is None or kind not in ("int", "array"):
                key.append(draw(SLICES))
            elif kind == "int":
                key.append(draw(positions))
            else:
                key.append(
                    draw(npst.arrays("int64", draw(st.sampled_from([picks, picks[-1:], 1])), elements=positions))
                )
            axis += 1
    return shape, (*key, *[slice(None)] * (len(shape) - axis if has_ellipsis else 0))


def positions_read(shape, key):
    """Which flat positions the key reads. As in Paddle, integers are applied before the arrays."""
    taken = sum(item.ndim if np.asarray(item).dtype == bool else item is not None and item is not ... for item in key)
    spelled = [part for item in key for part in ([slice(None)] * (len(shape) - taken) if item is ... else [item])]
    first, rest = [], []
    for item in spelled:
        if isinstance(item, int):
            first.append(item)
        else:
            first += [slice(None)] * (item.ndim if np.asarray(item).dtype == bool else item is not None)
            rest.append(item)
    return np.arange(int(np.prod(shape))).reshape(shape)[(*first, ...)][(*rest, ...)]


def respelled(key, spelling):
    def convert(item):
        if spelling == "tensors" and isinstance(item, np.ndarray | int):
            return sampan.to_tensor(item)
        return item.tolist() if spelling == "lists" and isinstance(item, np.ndarray) and item.size else item

    return tuple(map(convert, key))


def numbers(shape, start=0):
    return np.arange(start, start + np.prod(shape), dtype="float64").reshape(shape)


SPELLINGS = st.sampled_from(["arrays", "tensors", "lists"])


@given(shapes_and_keys(), SPELLINGS)
def test_reading_and_its_gradient(shape_and_key, spelling):
    shape, key = shape_and_key
    read = positions_read(shape, key)
    x = sampan.to_tensor(numbers(shape), stop_gradient=False)
    result = x[respelled(key, spelling)]
    np.testing.assert_array_equal(result.numpy(), read.astype("float64"), strict=True)

    weights = numbers(read.shape, 1)
    result.backward(sampan.to_tensor(weights))
    expected = np.bincount(read.ravel(), weights.ravel(), x.size)
    np.testing.assert_array_equal(x.grad.numpy(), expected.reshape(shape))


@given(shapes_and_keys(), SPELLINGS, st.booleans(), st.booleans())
def test_assignment_and_its_gradients(shape_and_key, spelling, one_number, tracked):
    shape, key = shape_and_key
    read = positions_read(shape, key)
    values = numbers(() if one_number else read.shape, 1000)
    expected = numbers(shape).ravel()
    expected[read] = values

    x = sampan.to_tensor(numbers(shape), stop_gradient=not tracked)
    value = sampan.to_tensor(values, stop_gradient=not tracked)
    y = x.clone()
    y[respelled(key, spelling)] = value
    np.testing.assert_array_equal(y.numpy(), expected.reshape(shape))
    if tracked:
        weights = numbers(expected.shape, 1)
        y.backward(sampan.to_tensor(weights.reshape(shape)))
        np.testing.assert_array_equal(x.grad.numpy().ravel(), weights * (expected < 1000))
        np.testing.assert_array_equal(value.grad.numpy().ravel(), [weights[expected == v].sum() for v in values.flat])


@given(st.data(), npst.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4))
def test_basic_indexing_is_a_view(data, shape):
    key = data.draw(npst.basic_indices(shape, allow_newaxis=True))
    array = numbers(shape)
    x = sampan.to_tensor(array)
    view = x[key]
    assert view is not x
    view.fill_(-1)
    array[key] = -1
    np.testing.assert_array_equal(x.numpy(), array)


@given(shapes_and_keys())
def test_a_graph_with_unknown_sizes_reads_the_same(shape_and_key):
    shape, key = shape_and_key
    converted = sampan.jit.to_static(
        lambda x: x[key], [sampan.static.InputSpec([None] * len(shape), "float64")], full_graph=True
    )
    result = converted(sampan.to_tensor(numbers(shape)))
    np.testing.assert_array_equal(result.numpy(), positions_read(shape, key).astype("float64"), strict=True)


@given(shapes_and_keys(), st.booleans())
def test_a_graph_with_unknown_sizes_assigns_the_same(shape_and_key, one_number):
    shape, key = shape_and_key

    def assign(x, value):
        y = x * 2
        y[key] = value
        return y

    def run(function):
        inputs = [sampan.to_tensor(array, stop_gradient=False) for array in arrays]
        y = function(*inputs)
        y.backward(sampan.to_tensor(numbers(shape, 1)))
        return [item.tolist() for item in (y, inputs[0].grad, inputs[1].grad)]

    arrays = [numbers(shape), numbers(() if one_number else positions_read(shape, key).shape, 1000)]
    specs = [sampan.static.InputSpec([None] * array.ndim, "float64") for array in arrays]
    assert run(sampan.jit.to_static(assign, specs, full_graph=True)) == run(assign)


def test_symbolic_sizes_as_indices_and_bounds():
    def function(x):
        rows, columns = x.shape
        y = sampan.arange(rows * columns, dtype="float32").reshape([rows, columns])
        y[rows - 1, : columns // 2] = x[0, columns - 1]
        return y.roll(rows, 1).tril(rows - 2) + sampan.eye(rows, columns)

    converted = sampan.jit.to_static(function, [sampan.static.InputSpec([None, None])], full_graph=True)
    for shape in [(1, 1), (2, 5), (4, 3)]:
        x = sampan.rand(shape)
        assert converted(x).tolist() == function(x).tolist()


@pytest.mark.parametrize("step", [1, 2, -1, -3])
def test_bounds_that_a_graph_computes(step):
    def cut_and_pad(x, start, end):
        part = x[start:end:step]
        return part, sampan.ones(part.shape)  # sized by the symbol, not by the slice that ran

    specs = [
        sampan.static.InputSpec([None], "int64"),
        sampan.static.InputSpec([], "int64"),
        sampan.static.InputSpec([], "int64"),
    ]
    converted = sampan.jit.to_static(cut_and_pad, specs, full_graph=True)
    for size, start, end in np.ndindex(4, 11, 11):
        part, ones = converted(sampan.arange(size), sampan.to_tensor(start - 5), sampan.to_tensor(end - 5))
        assert part.tolist() == list(range(size))[start - 5 : end - 5 : step]
        assert ones.shape == part.shape


def test_an_integer_does_not_separate_arrays_as_it_does_in_numpy():
    assert sampan.zeros([2, 3, 4])[0, :, [1, 2]].shape == [3, 2]


def test_other_kinds_of_index():
    x = sampan.arange(10_001)[::48]
    assert x[[-1]].tolist() == [9984]
    assert x[np.int8(2)].item() == 96
    assert x[np.array([1, 2], "uint16")].tolist() == x[range(1, 3)].tolist() == [48, 96]
    assert x[[sampan.to_tensor(2), sampan.to_tensor(0)]].tolist() == [96, 0]
    assert x[[]].shape == [0]
    for huge in (2**70, -(2**70), np.array([2**64 - 1], "uint64")):
        with pytest.raises(IndexError):
            x[huge]


@pytest.mark.parametrize("target", [slice(1, None), slice(None, 0, -1), [1, 2, 3, 4]])
def test_a_value_may_overlap_its_target(target):
    array, x = numbers([5]), sampan.to_tensor(numbers([5]))
    array[target] = array[:-1].copy()
    x[target] = x[:-1]
    np.testing.assert_array_equal(x.numpy(), array)


def test_assigned_values_take_the_dtype_of_the_target():
    whole, double = sampan.zeros([3], "int32"), sampan.zeros([2], "float64")
    whole[0], whole[[1]], whole[whole == 0] = 2.7, sampan.to_tensor([-1.5]), 9.9
    double[:] = [0.1, 0.2]
    assert (whole.dtype, whole.tolist(), double.tolist()) == (sampan.int32, [2, -1, 9], [0.1, 0.2])


def test_a_bad_index_leaves_the_target_untouched():
    x = sampan.zeros([3])
    with pytest.raises(IndexError):
        x[[0, 1, 3]] = 1
    assert x.tolist() == [0, 0, 0]
