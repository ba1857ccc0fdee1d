import numpy as np

import sampan.nn.functional as F
from tests.linalg import conv_reference
from tests.ops.spec import Case, OpSpec, Raises, rand


def window_ref(x, weight, stride, padding, dilation):
    axes = x.ndim - 2
    stride, dilation = np.broadcast_to(stride, axes), np.broadcast_to(dilation, axes)
    if padding == "SAME":
        sizes = np.array(x.shape[2:])
        total = np.maximum((-(-sizes // stride) - 1) * stride + weight.shape[2:] - sizes, 0)
        return stride, np.stack([total // 2, total - total // 2], 1), [1] * axes
    padding = np.array(0 if padding == "valid" else padding)
    return stride, np.broadcast_to(padding.reshape(axes, -1) if padding.ndim else padding, (axes, 2)), dilation


def in_either_format(reference):
    def wrapped(x, weight, bias=None, *, data_format="NCHW", **options):
        channels_last = data_format.endswith("C")
        out = np.moveaxis(reference(np.moveaxis(x, -1, 1) if channels_last else x, weight, **options), 1, -1)
        out = out if bias is None else out + bias.ravel()
        return out if channels_last else np.moveaxis(out, -1, 1)

    return wrapped


@in_either_format
def conv_ref(x, weight, stride=1, padding=0, dilation=1, groups=1):
    return conv_reference.conv(x, weight, *window_ref(x, weight, stride, padding, dilation), groups)


@in_either_format
def conv_transpose_ref(x, weight, stride=1, padding=0, output_padding=0, dilation=1, groups=1, output_size=None):
    stride, padding, dilation = window_ref(x, weight, stride, padding, dilation)
    smallest = (np.array(x.shape[2:]) - 1) * stride + (np.array(weight.shape[2:]) - 1) * dilation + 1 - padding.sum(1)
    sizes = smallest + output_padding if output_size is None else np.broadcast_to(output_size, x.ndim - 2)
    return conv_reference.conv_transpose(x, weight, sizes, stride, padding, dilation, groups)


IMAGE, FILTERS = rand(1, 2, 4, 5), rand(3, 2, 2, 3)

CONV_OPS = [
    OpSpec(
        F.conv2d,
        ref=conv_ref,
        tolerance=16,
        cases=[
            Case(rand(2, 2, 4, 5), FILTERS, rand(3)),
            Case(IMAGE, FILTERS, stride=(2, 1), padding=[1, 0, 2, 1], dilation=(1, 2)),
            Case(IMAGE, FILTERS, rand(1, 3, 1, 1), padding=[1, 2]),
            Case(IMAGE, FILTERS, stride=(3, 2), padding="SAME", dilation=2),
            Case(IMAGE, FILTERS, padding="valid", dilation=2),
            Case(rand(1, 3, 4, 4), rand(6, 2, 2, 2), rand(6), padding=1, groups=2, data_format="NHWC"),
            Case(rand(1, 3, 4, 3), rand(3, 1, 3, 3), rand(3), padding=1, stride=2, groups=3),
            Case(rand(0, 2, 4, 5), FILTERS, rand(3)),
            Case(rand(1, 2, 0, 5), FILTERS, rand(3), padding=1),
        ],
        errors=[
            Raises(ValueError, r"conv.*spans 7.*only 4", IMAGE, FILTERS, dilation=(6, 1)),
            Raises(ValueError, r"conv.*spans 5.*only 4", IMAGE, FILTERS, stride=2, dilation=(4, 1)),
            Raises(ValueError, r"conv.*stride.*\[1, 0\]", IMAGE, FILTERS, stride=[1, 0]),
            Raises(ValueError, r"conv.*stride.*\[0, 0\]", IMAGE, FILTERS, stride=0, padding="SAME"),
            Raises(ValueError, r"conv.*stride.*2\^31", IMAGE, FILTERS, stride=2**62),
            Raises(ValueError, r"conv2d.*stride.*1\.5", IMAGE, FILTERS, stride=1.5),
            Raises(ValueError, r"conv.*dilation.*\[0, 0\]", IMAGE, FILTERS, dilation=0),
            Raises(ValueError, r"conv.*padding.*-1", IMAGE, FILTERS, padding=-1),
            Raises(ValueError, r"conv2d.*padding.*\[1\]", IMAGE, FILTERS, padding=[1]),
            Raises(ValueError, r"conv2d.*'full'", IMAGE, FILTERS, padding="full"),
            Raises(ValueError, r"cannot be padded", IMAGE, FILTERS, padding=[[0, 0], [1, 0], [1, 1], [1, 1]]),
            Raises(ValueError, r"conv.*groups must be positive", IMAGE, FILTERS, groups=0),
            Raises(ValueError, r"conv.*has 2 channels.*takes 4", IMAGE, FILTERS, groups=2),
            Raises(ValueError, r"3 output channels.*2 groups", IMAGE, rand(3, 1, 2, 2), groups=2),
            Raises(ValueError, r"conv.*kernel size.*\[0, 3\]", IMAGE, rand(3, 2, 0, 3)),
            Raises(ValueError, r"conv.*bias.*\[4\]", IMAGE, FILTERS, rand(4)),
            Raises(ValueError, r"conv2d.*4-D", rand(2, 4, 5), FILTERS),
            Raises(ValueError, r"conv2d.*data_format", IMAGE, FILTERS, data_format="NCL"),
            Raises(
                ValueError, r"conv.*same dtype", rand(1, 2, 4, 5, dtype="float64"), rand(3, 2, 1, 1, dtype="float32")
            ),
        ],
    ),
    OpSpec(
        F.conv1d,
        ref=conv_ref,
        tolerance=16,
        cases=[
            Case(rand(2, 2, 7), rand(3, 2, 3), rand(3), padding=[1, 2], dilation=2),
            Case(rand(2, 7, 4), rand(2, 2, 2), stride=[3], padding="SAME", groups=2, data_format="NLC"),
            Case(rand(0, 2, 7), rand(3, 2, 3)),
        ],
        errors=[Raises(ValueError, r"conv1d.*3-D", IMAGE, FILTERS)],
    ),
    OpSpec(
        F.conv2d_transpose,
        ref=conv_transpose_ref,
        tolerance=16,
        cases=[
            Case(rand(2, 3, 2, 3), FILTERS, rand(2)),
            Case(rand(1, 3, 2, 3), FILTERS, stride=(3, 2), padding=[1, 0, 2, 1], output_padding=1, dilation=(1, 2)),
            Case(rand(1, 3, 2, 3), FILTERS, stride=2, padding="SAME"),
            Case(
                rand(1, 2, 3, 4), rand(4, 3, 2, 2), rand(6), stride=2, groups=2, output_size=[5, 6], data_format="NHWC"
            ),
            Case(rand(0, 3, 2, 3), FILTERS),
        ],
        errors=[
            Raises(ValueError, r"output_padding.*\[2, 2\]", rand(1, 3, 2, 3), FILTERS, stride=2, output_padding=2),
            Raises(ValueError, r"output_size", rand(1, 3, 2, 3), FILTERS, stride=2, output_size=[6, 7]),
            Raises(ValueError, r"not both", rand(1, 3, 2, 3), FILTERS, stride=2, output_size=5, output_padding=1),
            Raises(ValueError, r"would be \[-3, -1\]", rand(1, 3, 2, 3), FILTERS, padding=3),
            Raises(ValueError, r"has 2 channels.*takes 3", IMAGE, FILTERS),
        ],
    ),
    OpSpec(
        F.conv1d_transpose,
        ref=conv_transpose_ref,
        tolerance=16,
        cases=[
            Case(rand(2, 3, 4), rand(3, 2, 3), rand(2), stride=2, padding=[1, 2]),
            Case(rand(2, 4, 2), rand(2, 2, 3), stride=2, output_size=10, groups=2, data_format="NLC"),
            Case(rand(0, 3, 4), rand(3, 2, 3)),
        ],
    ),
    OpSpec(
        F.conv3d,
        ref=conv_ref,
        tolerance=16,
        cases=[
            Case(rand(2, 2, 4, 3, 3), rand(3, 2, 2, 2, 3), rand(3), stride=(2, 1, 1), padding=[1, 2, 0, 1, 1, 1]),
            Case(rand(1, 5, 2, 3, 4), rand(2, 2, 2, 1, 2), dilation=(3, 1, 1), groups=2, data_format="NDHWC"),
            Case(rand(1, 1, 5, 3, 3), rand(2, 1, 3, 2, 2), stride=2, padding="SAME"),
            Case(rand(0, 2, 3, 3, 3), rand(1, 2, 2, 2, 2)),
        ],
        errors=[
            Raises(ValueError, r"conv3d.*kernel size.*\[0, 1, 1\]", rand(1, 1, 2, 3, 3), rand(1, 1, 0, 1, 1)),
            Raises(ValueError, r"conv3d.*depth 3.*depth of 2", rand(1, 1, 2, 3, 3), rand(1, 1, 3, 1, 1)),
            Raises(ValueError, r"conv3d.*\[0, 1, 1\]", rand(1, 1, 2, 3, 3), rand(1, 1, 1, 1, 1), stride=[0, 1, 1]),
            Raises(ValueError, r"conv3d.*\[1, 2, 2, 3, 3\]", rand(1, 2, 2, 3, 3), rand(1, 3, 2, 1, 1)),
        ],
    ),
    OpSpec(
        F.conv3d_transpose,
        ref=conv_transpose_ref,
        tolerance=16,
        cases=[
            Case(rand(2, 3, 3, 2, 2), rand(3, 2, 3, 2, 2), rand(2), stride=2, padding=[1, 0, 1], output_padding=1),
            Case(
                rand(1, 2, 1, 2, 4),
                rand(4, 1, 2, 2, 1),
                stride=3,
                dilation=2,
                groups=2,
                output_size=[7, 3, 4],
                data_format="NDHWC",
            ),
            Case(rand(0, 1, 2, 2, 2), rand(1, 2, 2, 2, 2)),
        ],
        errors=[Raises(ValueError, r"output_size", rand(1, 1, 2, 2, 2), rand(1, 1, 2, 2, 2), output_size=[5, 3, 3])],
    ),
]
