"""The adapters from Paddle's own argument orders. Each call was checked against PaddlePaddle 3.3.1."""

import numpy as np
import pytest
import scipy.special

import sampan
from sampan import _C_ops, _legacy_C_ops

X = np.random.RandomState(0).rand(4, 4).astype("float32")
ROWS = np.array([2, 0])
IMAGE = X[None, None]
BLOCKS = X.reshape(2, 2, 2, 2)
CPU = sampan.CPUPlace()


@pytest.mark.parametrize("convert", [lambda function: function, sampan.jit.to_static], ids=["eager", "graph"])
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("add_n", ([X, X, X],), 3 * X),
        ("argsort", (X, 1, True, False), [-np.sort(-X), np.argsort(-X)]),
        (
            "conv2d",
            (IMAGE, np.ones((1, 1, 2, 2), "float32"), [2, 2], [0, 0], "SAME", [1, 1], 1, "NCHW"),
            BLOCKS.sum((1, 3))[None, None],
        ),
        (
            "cross_entropy_with_softmax",
            (X[:2], ROWS[:, None], False, True, True, 0, -1),
            [scipy.special.softmax(X[:2], 1), [[-scipy.special.log_softmax(X[0])[2]], [0]]],
        ),
        ("cumsum", (X, 1, False, True, True), X.sum(1, keepdims=True) - X.cumsum(1)),
        (
            "depthwise_conv2d",
            (IMAGE, np.ones((1, 1, 2, 1), "float32"), [1, 1], [0, 0], "EXPLICIT", 1, [2, 1], "NCHW"),
            IMAGE[..., :2, :] + IMAGE[..., 2:, :],
        ),
        ("dropout", (X, None, 0.25, True, "downgrade_in_infer", 0, False), X * 0.75),
        ("elementwise_pow", (X, X), X**X),
        ("embedding", (ROWS, X, 2, False), X[ROWS] * [[0], [1]]),
        ("full", ([2], 3.0, sampan.int32, CPU), np.array([3, 3])),
        ("index_add", (X, ROWS, X[ROWS], 0), X * [[2], [1], [2], [1]]),
        (
            "layer_norm",
            (X, None, None, 0.1, 1),
            (X - X.mean(1, keepdims=True)) / np.sqrt(X.var(1, keepdims=True) + 0.1),
        ),
        ("logsumexp", (X, [0], False, True), scipy.special.logsumexp(X)),
        ("matmul", (X, X, True, False), X.T @ X),
        ("p_norm", (X, 3.0, 1, 1e-12, True, False), np.linalg.norm(X, 3, 1, keepdims=True)),
        (
            "pool2d",
            (IMAGE, [2, 2], [2, 2], [0, 0], False, True, "NCHW", "max", False, False, "EXPLICIT"),
            BLOCKS.max((1, 3))[None, None],
        ),
        (
            "pool2d",
            (IMAGE, [2, 2], [1, 1], [0, 0], False, True, "NHWC", "avg", True, False, "EXPLICIT"),
            IMAGE.mean(2, keepdims=True),
        ),
        ("prod", (X, [1], False, False), X.prod(1)),
        ("roll", (X, [1], []), np.roll(X, 1)),
        ("slice", (X, [0, 1], [1, 0], [2, 3], [1, 1], [0]), X[1, :3]),
        ("sum", (X, [], None, False), X.sum()),
        ("take_along_axis", (X, ROWS[None], 1), X[:1, ROWS]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_operators(name, arguments, expected, convert):
    given = sampan.utils.map_structure(lambda x: sampan.to_tensor(x) if isinstance(x, np.ndarray) else x, arguments)
    result = convert(lambda first: getattr(_C_ops, name)(first, *given[1:]))(given[0])
    for got, want in zip(result, expected, strict=True) if isinstance(expected, list) else [(result, expected)]:
        assert tuple(got.shape) == np.shape(want)
        np.testing.assert_allclose(got.numpy(), want, rtol=1e-5, atol=1e-6)


BOXES = np.array([[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 9, 9]], "float32")
SCORES = np.array([[1, 1, 1], [0.5, 0.75, 0.25], [0.5, 0.125, 0.625]], "float32")  # the first class is the background


@pytest.mark.parametrize(("limit", "found"), [(-1, [(1, 1), (1, 2), (2, 2), (2, 0)]), (2, [(1, 1), (2, 2)]), (0, [])])
def test_multiclass_nms(limit, found):
    boxes, scores = sampan.to_tensor(np.stack([BOXES] * 2)), sampan.to_tensor(np.stack([SCORES * 0, SCORES]))
    attributes = "score_threshold", 0.2, "nms_top_k", -1, "keep_top_k", limit, "nms_threshold", 0.5
    rows, indices, counts = _legacy_C_ops.multiclass_nms3(boxes, scores, None, *attributes)
    assert rows.tolist() == [[label, SCORES[label, box], *BOXES[box]] for label, box in found]
    assert indices.tolist() == [[3 + box] for _, box in found]
    assert counts.tolist() == [0, len(found)]


def test_boxes_with_no_area_suppress_nothing():
    crossing = sampan.to_tensor([[[0.0, 5, 9, 5], [3, 0, 3, 9]]])
    counts = _C_ops.multiclass_nms3(crossing, sampan.to_tensor([[[0.9, 0.8]]]), None, 0.1, -1, -1, background_label=-1)[
        2
    ]
    assert counts.tolist() == [2]


def test_multiclass_nms_with_a_box_for_each_class():
    boxes, counts = sampan.to_tensor(BOXES[:, None].repeat(3, 1)), sampan.to_tensor([1, 2], "int32")
    rows, indices, counts = _C_ops.multiclass_nms3(boxes, sampan.to_tensor(SCORES.T), counts, 0.2, -1, -1, 0.5)
    found = [(1, 0), (2, 0), (1, 1), (1, 2), (2, 2)]
    assert rows.tolist() == [[label, SCORES[label, box], *BOXES[box]] for label, box in found]
    assert indices.tolist() == [[3 * box + label] for label, box in found]
    assert counts.tolist() == [2, 3]
