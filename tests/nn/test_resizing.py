"""Interpolation and sampling where sizes, not values, are the point."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import sampan
from sampan import _core
from sampan.nn import functional as F
from sampan.static import InputSpec
from sampan.vision.ops import roi_align
from tests.ops.rows.resampling import interpolate_ref

SIDES = st.tuples(st.integers(1, 40), st.integers(1, 100))


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    SIDES, SIDES, st.sampled_from(["nearest", "bilinear", "bicubic"]), st.booleans(), st.sampled_from(["NCHW", "NHWC"])
)
def test_any_size_and_its_adjoint(old, new, mode, corners, layout):
    options = {"mode": mode, "align_corners": corners and mode != "nearest", "data_format": layout}
    x = sampan.randn([2, 3, *old] if layout == "NCHW" else [2, *old, 3])
    x.stop_gradient = False
    out = F.interpolate(x, new, **options)
    np.testing.assert_allclose(out.numpy(), interpolate_ref(x.numpy(), new, **options), atol=2e-4)
    weights = sampan.randn(out.shape)
    (grad,) = sampan.grad(out, x, weights)
    np.testing.assert_allclose((grad * x).sum().item(), (out * weights).sum().item(), rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize(("mode", "resample"), [("bilinear", Image.BILINEAR), ("bicubic", Image.BICUBIC)])
def test_antialiasing_is_pillows(mode, resample):
    x = sampan.rand([1, 1, 23, 40])
    expected = Image.fromarray(x.numpy()[0, 0]).resize((9, 7), resample)
    np.testing.assert_allclose(F.interpolate(x, [7, 9], mode=mode, antialias=True).numpy()[0, 0], expected, atol=1e-5)


def test_one_graph_serves_sizes_and_scales_that_are_computed():
    def resize(x, like, scale):
        return (
            F.interpolate(x, like.shape[2:], mode="bilinear"),
            F.interpolate(x, sampan.shape(like)[2:]),
            F.interpolate(x, scale_factor=scale, mode="bilinear"),
        )

    image = InputSpec([None, 2, None, None])
    converted = sampan.jit.to_static(resize, input_spec=[image, image, InputSpec([2])], full_graph=True)
    for size, scale in ((3, [1.5, 2.0]), (7, [0.6, 3.3])):
        inputs = sampan.rand([1, 2, size, 4]), sampan.rand([1, 2, 5, size]), sampan.to_tensor(scale)
        assert [out.tolist() for out in converted(*inputs)] == [out.tolist() for out in resize(*inputs)]


def test_values_that_are_not_finite_stay_where_they_are():
    line = np.arange(40, dtype="float32")
    line[[3, 20]] = np.inf, np.nan
    out = F.interpolate(sampan.to_tensor(line[None, None, None]), scale_factor=[1, 2])
    np.testing.assert_array_equal(out.numpy().ravel(), line.repeat(2))
    grid = sampan.to_tensor([[[[np.nan, 0], [np.inf, 0], [-1e30, 0], [0, 0]]]], "float32")
    np.testing.assert_array_equal(F.grid_sample(sampan.ones([1, 1, 2, 2]), grid).numpy().ravel(), [np.nan, 0, 0, 1])


def test_an_even_image_of_bytes_stays_even():
    assert set(F.interpolate(sampan.full([1, 1, 5, 7], 255, "uint8"), [33, 47], mode="bilinear").numpy().flat) == {255}


def test_arguments_in_pytorchs_order():
    x, weight, bias = sampan.rand([1, 2, 5, 5]), sampan.rand([2]), sampan.rand([2])
    expected = F.interpolate(x, scale_factor=0.5, mode="bilinear", recompute_scale_factor=True, antialias=True)
    assert F.interpolate(x, None, 0.5, "bilinear", False, True, True).tolist() == expected.tolist()
    assert F.group_norm(x, 2, weight, bias, 0.1).tolist() == F.group_norm(x, 2, 0.1, weight, bias).tolist()


def test_threads_do_not_change_results():
    x, grid = sampan.rand([3, 70, 30, 33]), sampan.rand([3, 20, 21, 2]) * 2.4 - 1.2
    x.stop_gradient = False
    boxes, counts = sampan.rand([60, 4]).cumsum(1) * 9, sampan.to_tensor([20, 10, 30])

    def results(threads):
        _core.set_thread_count(threads)
        outs = [F.interpolate(x, size, mode="bicubic") for size in ([67, 70], [11, 40])]
        outs += [F.grid_sample(x, grid), F.group_norm(x, 7), roi_align(x, boxes, counts, 5)]
        return [item.numpy() for out in outs for item in (out, *sampan.grad(out, x, out))]

    usual = _core.thread_count()
    try:
        np.testing.assert_equal(results(1), results(4))
    finally:
        _core.set_thread_count(usual)
