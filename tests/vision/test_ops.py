"""What the operator rows in `tests/ops/rows/detection.py` do not reach."""

import numpy as np
import pytest
from PIL import Image

import sampan
from sampan.nn import functional as F
from sampan.vision import ops


@pytest.mark.parametrize(
    ("layer", "function"), [(ops.RoIAlign, ops.roi_align), (ops.RoIPool, ops.roi_pool), (ops.PSRoIPool, ops.psroi_pool)]
)
def test_region_layers(layer, function):
    inputs = sampan.rand([1, 4, 5, 5]), sampan.to_tensor([[1.0, 0, 7, 6]]), sampan.to_tensor([1], "int32")
    assert layer(2, 0.5)(*inputs).tolist() == function(*inputs, 2, 0.5).tolist()


def test_a_huge_box_costs_no_more_than_the_image():
    out = ops.roi_align(
        sampan.ones([1, 1, 4, 4]), sampan.to_tensor([[-1e11, -1e11, 1e11, 1e11]]), sampan.to_tensor([1]), 1
    )
    assert 0 < out.item() < 1e-20


def test_deformable_convolution_without_offsets_is_a_convolution():
    x, layer = sampan.rand([2, 4, 6, 5]), ops.DeformConv2D(4, 6, 3, stride=2, padding=1, groups=2)
    expected = F.conv2d(x, layer.weight, layer.bias, stride=2, padding=1, groups=2)
    np.testing.assert_allclose(layer(x, sampan.zeros([2, 18, 3, 3])).numpy(), expected.numpy(), atol=1e-5)


def test_priors_in_caffes_order_have_both_squares_first():
    x = sampan.ones([1, 1, 1, 1])
    boxes, _ = ops.prior_box(x, x, [2.0], [8.0], [4.0], min_max_aspect_ratios_order=True)
    assert (boxes[0, 0, :, 2:] - boxes[0, 0, :, :2]).tolist() == [[2, 2], [4, 4], [4, 1]]


def test_jpeg_files(tmp_path):
    path = tmp_path / "größe.jpg"
    Image.new("RGB", (5, 3), (200, 100, 50)).save(path)
    data = ops.read_file(path)
    assert bytes(data.tolist()) == path.read_bytes()
    np.testing.assert_allclose(ops.decode_jpeg(data).numpy().T, np.full((5, 3, 3), (200, 100, 50)), atol=2)
    assert ops.decode_jpeg(data, "gray").shape == [1, 3, 5]
    with pytest.raises(ValueError, match="40 bytes"):
        ops.decode_jpeg(data[:40])
