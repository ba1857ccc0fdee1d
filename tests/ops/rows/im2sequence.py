import numpy as np

from sampan import _C_ops
from tests.ops.spec import Case, OpSpec, Raises, rand


def im2sequence_ref(x, y, kernels, strides, paddings, out_stride):
    (kh, kw), (up, left, down, right) = kernels, paddings
    rows = []
    for n, image in enumerate(x):
        if y is not None and len(x) > 1:
            height, width = np.ceil(y[n] / out_stride).astype(int)
            image = image[:, :height, :width]
        image = np.pad(image, [(0, 0), (up, down), (left, right)])
        for top in range(0, image.shape[1] - kh + 1, strides[0]):
            rows += [
                image[:, top : top + kh, at : at + kw].ravel() for at in range(0, image.shape[2] - kw + 1, strides[1])
            ]
    return np.array(rows, x.dtype).reshape(-1, x.shape[1] * kh * kw)


PLAIN = [1, 1], [0, 0, 0, 0], [1, 1]

SEQUENCE_OPS = [
    OpSpec(
        _C_ops.im2sequence,
        ref=im2sequence_ref,
        cases=[
            Case(rand(2, 2, 4, 5), None, [2, 3], [2, 1], [1, 2, 0, 3], [1, 1]),
            Case(rand(3, 1, 4, 5), np.array([[7, 9], [1, 4], [4, 15]]), [2, 2], [1, 2], [0, 1, 0, 1], [2, 3]),
            Case(rand(1, 1, 2, 3), np.array([[1.0, 1.0]], "float32"), [1, 2], *PLAIN),
            Case(rand(0, 2, 3, 3), None, [2, 2], *PLAIN),
        ],
        errors=[
            Raises(ValueError, r"4-D.*\[2, 3, 3\]", rand(2, 3, 3), None, [1, 1], *PLAIN),
            Raises(ValueError, r"kernel \[4, 1\] is larger", rand(1, 1, 3, 3), None, [4, 1], *PLAIN),
            Raises(ValueError, r"strides.*\[0, 1\]", rand(1, 1, 3, 3), None, [1, 1], [0, 1], [0, 0, 0, 0], [1, 1]),
            Raises(ValueError, r"a height and a width", rand(2, 1, 3, 3), np.ones((3, 2)), [1, 1], *PLAIN),
            Raises(ValueError, r"image 0 a height of 4", rand(2, 1, 3, 3), np.full((2, 2), 4), [1, 1], *PLAIN),
        ],
    ),
]
