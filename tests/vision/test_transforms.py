import colorsys
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import sampan
from sampan.vision import transforms as T

_Y, _X = np.mgrid[:21, :30]
PIXELS = np.stack([_X * 8, _Y * 12, 240 - _X * 3 - _Y * 5], -1).astype("uint8")
KINDS = {"pil": Image.fromarray, "array": np.copy, "tensor": lambda pixels: sampan.to_tensor(pixels.transpose(2, 0, 1))}
each_kind = pytest.mark.parametrize("kind", KINDS)


def apply(transform, kind, pixels=PIXELS):
    result = transform(image := KINDS[kind](pixels))
    assert isinstance(result, type(image))
    array = result.numpy().transpose(1, 2, 0) if kind == "tensor" else np.atleast_3d(result)
    assert array.dtype == np.uint8
    return array.astype(int)


@each_kind
@given(margins=st.tuples(*[st.integers(0, 25)] * 4), mode=st.sampled_from(["constant", "edge", "reflect", "symmetric"]))
def test_pad(kind, margins, mode):
    left, top, right, bottom = margins
    expected = np.pad(
        PIXELS, [(top, bottom), (left, right), (0, 0)], mode, **({"constant_values": 9} if mode == "constant" else {})
    )
    np.testing.assert_array_equal(apply(T.Pad(margins, 9, mode), kind), expected)


def erased():
    pixels = PIXELS.copy()
    pixels[1:4, 2:6] = 7
    return pixels


@each_kind
@pytest.mark.parametrize(
    ("transform", "expected"),
    [
        (T.RandomHorizontalFlip(1), PIXELS[:, ::-1]),
        (T.RandomVerticalFlip(1), PIXELS[::-1]),
        (T.RandomVerticalFlip(0), PIXELS),
        (T.CenterCrop((9, 8)), PIXELS[6:15, 11:19]),
        (T.CenterCrop(np.array([9, 8])), PIXELS[6:15, 11:19]),
        (T.RandomCrop(np.array([21, 30])), PIXELS),
        (T.RandomRotation(np.zeros(2), center=(3, 4)), PIXELS),
        (lambda image: T.affine(image, 0, [0, 0], 1, 0, center=np.array([3, 4])), PIXELS),
        (lambda image: T.affine(image, 0, [0, 0], 1, 0, center=()), PIXELS),
        (T.BrightnessTransform(np.float32(0)), PIXELS),
        (T.Pad((1, -2, -3, 0)), np.pad(PIXELS[2:, :-3], [(0, 0), (1, 0), (0, 0)])),
        (T.CenterCrop((25, 8)), np.pad(PIXELS[:, 11:19], [(2, 2), (0, 0), (0, 0)])),
        (T.Resize((42, 90), "nearest"), PIXELS.repeat(2, 0).repeat(3, 1)),
        (lambda image: T.erase(image, 1, 2, 3, 4, 7), erased()),
        (
            lambda image: T.affine(image, 0, [3, 2], 1, 0, fill=5),
            np.pad(PIXELS, [(2, 0), (3, 0), (0, 0)], constant_values=5)[:21, :30],
        ),
    ],
)
def test_transforms_that_move_pixels(kind, transform, expected):
    np.testing.assert_array_equal(apply(transform, kind), expected)


@each_kind
def test_a_quarter_turn_is_anticlockwise(kind):
    turned = apply(lambda image: T.rotate(image, 90, expand=True), kind, PIXELS[:20])
    shift = kind == "array"  # OpenCV's pixels are centred on whole numbers, as in Paddle
    np.testing.assert_array_equal(turned[shift:], np.rot90(PIXELS[:20])[: 30 - shift])


@pytest.mark.parametrize(("kind", "tolerance"), [("array", 9), ("tensor", 2)])
@pytest.mark.parametrize(
    "transform",
    [
        T.Resize(34),
        lambda image: T.rotate(image, 25, "bilinear", center=(14, 9)),
        lambda image: T.affine(image, 20, [1, -1], 1.2, [10, -5], "bilinear", center=(14, 9)),
        lambda image: T.perspective(
            image, [[0, 0], [29, 0], [29, 20], [0, 20]], [[2, 3], [25, 1], [28, 18], [4, 16]], "bilinear"
        ),
    ],
)
def test_resampling_agrees_with_pillow_away_from_the_edges(kind, tolerance, transform):
    ours, pillows = apply(transform, kind), apply(transform, "pil")
    assert ours.shape == pillows.shape
    assert abs(T.center_crop(ours - pillows, 10)).max() <= tolerance


def test_a_turn_by_affine_undoes_one_by_rotate():
    turned = apply(lambda image: T.affine(T.rotate(image, 90), 90, [0, 0], 1, 0), "pil", PIXELS[:, :21])
    np.testing.assert_array_equal(turned, PIXELS[:, :21])


@each_kind
def test_colours(kind):
    def close(transform, expected, tolerance=1.5):
        np.testing.assert_allclose(apply(transform, kind), expected.clip(0, 255), atol=tolerance)

    luma = PIXELS @ np.array([[0.299], [0.587], [0.114]])
    close(T.Grayscale(), luma)
    close(T.Grayscale(3), luma.repeat(3, 2))
    close(T.BrightnessTransform((1.5, 1.5)), PIXELS * 1.5)
    grey = 74 if kind == "array" else luma.mean()
    close(T.ContrastTransform((0.5, 0.5)), (PIXELS + float(grey)) / 2)

    rgb = PIXELS[..., ::-1] if kind == "array" else PIXELS
    close(T.SaturationTransform((0.5, 0.5)), (PIXELS + rgb @ np.array([[0.299], [0.587], [0.114]])) / 2)
    hsv = np.apply_along_axis(lambda pixel: colorsys.rgb_to_hsv(*pixel / 255), 2, rgb)
    turned = np.apply_along_axis(lambda pixel: colorsys.hsv_to_rgb((pixel[0] - 0.2) % 1, *pixel[1:]), 2, hsv) * 255
    close(T.HueTransform((-0.2, -0.2)), turned[..., ::-1] if kind == "array" else turned, 1 if kind == "tensor" else 9)


def test_saturation_leaves_opacity_alone():
    assert (T.adjust_saturation(np.dstack([PIXELS, PIXELS[..., 0]]), 0)[..., 3] == PIXELS[..., 0]).all()


def test_the_usual_pipeline():
    mean, std = [0.4, 0.5, 0.6], [0.2, 0.3, 0.4]
    expected = ((PIXELS / 255 - mean) / std).transpose(2, 0, 1)
    tensor = T.Compose([T.ToTensor(), T.Normalize(mean, std)])(Image.fromarray(PIXELS))
    assert tensor.dtype == sampan.float32
    np.testing.assert_allclose(tensor.numpy(), expected, atol=1e-6)
    array = T.Compose([T.Transpose(), T.Normalize(mean, std, to_rgb=True)])(PIXELS[..., ::-1] / 255)
    np.testing.assert_allclose(array, expected, atol=1e-6)
    assert T.to_tensor(Image.fromarray(np.full((1, 2), 40000, "uint16"))).tolist() == [[[40000, 40000]]]


def test_a_palette_survives_padding():
    image = Image.fromarray(PIXELS).quantize(4)
    expected = np.pad(np.array(image.convert("RGB")), [(2, 2), (2, 2), (0, 0)], "edge")
    np.testing.assert_array_equal(T.pad(image, 2, padding_mode="edge").convert("RGB"), expected)


@pytest.mark.parametrize(
    ("transform", "total"),
    [
        (T.RandomResizedCrop(8), 24792),
        (T.RandomResizedCrop(8, (2, 3)), 24480),
        (T.RandomCrop((25, 8), 1, True), 69300),
        (T.ColorJitter(0.4, 0.4, 0.4, 0.2), 236956),
        (T.RandomRotation(40), 199665),
        (T.RandomAffine(30, (0.2, 0.2), (0.8, 1.2), (-5, 5, -9, 9)), 161716),
        # No pixel lands exactly on the image's edge here, where each CPU's rounding would decide whether it is filled.
        (T.RandomPerspective(1, 0.8, "bilinear"), 49682),
        (T.RandomErasing(1), 203938),
    ],
)
def test_a_seed_gives_paddles_augmentations(transform, total):
    random.seed(1)
    np.random.seed(1)
    assert np.array(transform(Image.fromarray(PIXELS)), "int64").sum() == pytest.approx(total, rel=1e-4)


@each_kind
def test_random_erasing_fills_one_rectangle(kind):
    changed = (apply(T.RandomErasing(1, (0.2, 0.2), (1, 1), "random"), kind) != PIXELS).any(2)
    assert changed.sum() == 11 * 11 == changed.any(0).sum() * changed.any(1).sum()


def test_gradients_pass_through_a_tensors_transforms():
    x = sampan.ones([2, 3, 4, 4])
    x.stop_gradient = False
    T.Compose([T.Pad(1), T.Resize(12, "nearest"), T.Normalize(0.0, 2.0)])(x).sum().backward()
    assert x.grad.unique().tolist() == [2]


def test_a_subclass_transforms_several_items_alike():
    class Shift(T.BaseTransform):
        def _get_params(self, inputs):
            return len(inputs)

        def _apply_image(self, image):
            return image + self.params

        _apply_mask = _apply_image

    assert Shift(("image", "mask"))((10, 20, "label")) == (13, 23, "label")
    with pytest.raises(NotImplementedError, match="_apply_depth"):
        Shift(["depth"])


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: T.hflip([1]), TypeError, "got a list"),
        (lambda: T.resize(PIXELS, 4, "box"), KeyError, "interpolation must be one of"),
        (lambda: T.pad(PIXELS, [1, 2, 3]), ValueError, "2 or 4 of them"),
        (lambda: T.pad(PIXELS, -11), ValueError, "leaves nothing of an image of 21x30"),
        (lambda: T.RandomCrop(25)(PIXELS), ValueError, "25x25 out of 21x30"),
        (lambda: T.HueTransform(0.7), ValueError, "hue must give a range"),
        (lambda: T.RandomRotation(-1), ValueError, "degrees"),
        (lambda: T.to_tensor(PIXELS, "NCHW"), ValueError, "data_format"),
    ],
)
def test_bad_arguments(call, error, text):
    with pytest.raises(error, match=text):
        call()
