import threading

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sampan
from sampan.nn import functional as F
from tests.gpu.libraries.comparing import FLOATING, assert_agrees, assert_close, error_of, normal, on

SIZES = st.sampled_from([1, 1, 2, 3, 5, 8, 19, 0])
DTYPES = FLOATING | st.sampled_from(["float32", "complex64", "complex128"])


def turned(x):
    return x.transpose([*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


# For a shape: the shape of an array, and how to take a view of that with the first one.
LAYOUTS = {
    "dense": lambda shape: (shape, lambda x: x),
    "by columns": lambda shape: ([*shape[:-2], *shape[-2:][::-1]], lambda x: turned(x) if x.ndim > 1 else x),
    "reversed axes": lambda shape: (shape[::-1], lambda x: x.transpose(list(range(x.ndim))[::-1])),
    "unaligned rows": lambda shape: ([*shape[:-1], shape[-1] + 3], lambda x: x[..., 1:-2]),
    "every other": lambda shape: ([*shape[:-1], 2 * shape[-1]], lambda x: x[..., ::2]),
}
ANY_LAYOUT = st.sampled_from(list(LAYOUTS))


@settings(max_examples=max(150, settings().max_examples))
@given(
    batch=st.lists(st.tuples(st.sampled_from([1, 2, 3]), st.sampled_from(["both", "x", "y"])), max_size=3),
    sizes=st.tuples(SIZES, SIZES, SIZES),
    flips=st.tuples(st.booleans(), st.booleans()),
    ranks=st.tuples(st.sampled_from([1, 2, 3, 5, 5]), st.sampled_from([1, 2, 3, 5, 5])),
    layouts=st.tuples(ANY_LAYOUT, ANY_LAYOUT),
    dtype=DTYPES,
)
def test_matmul(batch, sizes, flips, ranks, layouts, dtype):
    rows, depth, columns = sizes
    arrays, views = [], []
    for name, matrix, flip, rank, layout in zip(
        "xy", ([rows, depth], [depth, columns]), flips, ranks, layouts, strict=True
    ):
        shape = [size if owner in ("both", name) else 1 for size, owner in batch] + matrix[:: -1 if flip else 1]
        stored, view = LAYOUTS[layout]([depth] if rank == 1 else shape[-rank:])
        arrays.append(normal(*stored, dtype=dtype, seed=len(arrays)))
        views.append(view)
    assert_agrees(lambda x, y: sampan.matmul(views[0](x), views[1](y), *flips), *arrays)


@settings(max_examples=max(80, settings().max_examples))
@given(st.lists(SIZES, min_size=1, max_size=4), SIZES, ANY_LAYOUT, st.sampled_from([*LAYOUTS, "one"]), FLOATING)
@example([2, 3, 19], 8, "reversed axes", "unaligned rows", "float16")
def test_linear(shape, outputs, layout, bias_layout, dtype):
    stored, view = LAYOUTS[layout](shape)
    bias, bias_view = LAYOUTS["dense"]([1]) if bias_layout == "one" else LAYOUTS[bias_layout]([outputs])
    arrays = [normal(*it, dtype=dtype, seed=i) for i, it in enumerate([stored, [shape[-1], outputs], bias])]
    assert_agrees(lambda x, weight, bias: F.linear(view(x), weight, bias_view(bias)), *arrays)


def test_a_real_operand_joins_a_complex_one():
    assert_agrees(sampan.matmul, normal(3, 5), normal(5, 2, dtype="complex64"))


def test_a_batch_larger_than_a_grid():
    x, y = normal(65540, 1, 2), normal(65540, 2, 2)
    assert_close(on("gpu:0", x) @ on("gpu:0", y), on("cpu", x @ y))


def test_a_large_operand_is_not_repeated_for_a_batch():
    x, y = normal(17, 1, 1, 1024), normal(1, 2, 1024, 512)
    on_card = on("gpu:0", x), on("gpu:0", y)
    sampan.device.cuda.reset_max_memory_allocated()
    assert_close(sampan.matmul(*on_card), on("cpu", x @ y))
    assert sampan.device.cuda.max_memory_allocated() - sampan.device.cuda.memory_allocated() < 17 * y.nbytes


@pytest.mark.parametrize(("dtype", "term"), [("float16", 2.0**-14), ("bfloat16", 2.0**-11)])
def test_halves_are_summed_in_float32(dtype, term):
    x = np.full((8, 4097), term / 16, "float32")
    x[:, 0] = 1
    got = on("gpu:0", x.astype(dtype)) @ on("gpu:0", np.ones((4097, 8), dtype))
    np.testing.assert_array_equal(got.cpu().astype("float32").numpy(), np.full((8, 8), 1 + 256 * term))


def test_tf32_is_used_only_when_allowed(flags):
    operands = normal(128, 128), normal(128, 128, seed=1)
    assert error_of(sampan.matmul, *operands) < 3e-6
    flags(cublas_allow_tf32=True)
    assert 3e-5 < error_of(sampan.matmul, *operands) < 2e-3
    sampan.base.core.set_cublas_switch(False)
    assert error_of(sampan.matmul, *operands) < 3e-6


def test_a_layer_is_one_call_whose_plan_is_kept(counted, gpu):
    layer, x = sampan.nn.Linear(23, 29), sampan.ones([2, 7, 23])
    for _ in range(3):
        layer(x)
    assert [counted(f"cublas {what}") for what in ("plans", "products", "epilogues")] == [1, 3, 3]


def test_threads_pass_their_handles_on(counted):
    x, sums = on("gpu:0", np.ones((3, 3), "float32")), []
    for _ in range(4):
        thread = threading.Thread(target=lambda: sums.append((x @ x).numpy().sum()))
        thread.start()
        thread.join()
    assert sums == [27] * 4 and counted("cublas products") == 4 and counted("cublas handles") < 4


def test_each_card_has_its_own_handle(two_cards):
    x = normal(4, 4)
    for place in ("gpu:0", "gpu:1", "gpu:0"):
        assert_close(on(place, x) @ on(place, x), on("cpu", x @ x))
