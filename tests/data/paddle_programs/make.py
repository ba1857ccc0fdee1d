"""Writes an archive of small exported models, with inputs and Paddle's outputs for them.

PaddlePaddle 3.3.1 wrote json.zip, and 2.6.2 wrote pdmodel.zip.
"""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn


class Applying(nn.Layer):
    """Returns what each of some layers makes of the input."""

    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.LayerList(layers)

    def forward(self, x):
        return paddle.utils.flatten([layer(x) for layer in self.layers])


def convolutions():
    return Applying(
        nn.Conv2D(4, 2, 3, stride=2, padding=1),
        nn.Conv2D(4, 4, 3, padding=[1, 2, 0, 1], groups=4),
        nn.Conv2D(4, 2, 3, stride=2, padding="SAME", groups=2),
        nn.Conv2D(4, 2, 2, padding="VALID", dilation=2),
        nn.Conv2D(4, 2, 3, padding=1, padding_mode="reflect"),
        nn.Conv2DTranspose(4, 2, 3, stride=2, padding=1, output_padding=1),
        nn.Conv2DTranspose(4, 4, 2, stride=2, groups=4),
        nn.MaxPool2D(3, 2, 1),
        nn.MaxPool2D(2, ceil_mode=True),
        nn.AvgPool2D(3, 2, 1, exclusive=False),
        nn.AvgPool2D(3, 2, "SAME"),
        nn.AdaptiveAvgPool2D(1),
        nn.AdaptiveAvgPool2D([2, 3]),
        nn.AdaptiveMaxPool2D(2),
        nn.PixelShuffle(2),
        nn.ChannelShuffle(2),
        nn.Pad2D([1, 0, 2, 1], value=0.5),
        nn.Pad2D([1, 0, 2, 1], mode="replicate"),
    )


def norms():
    return Applying(
        nn.BatchNorm2D(4),
        nn.BatchNorm(4, act="relu"),
        nn.GroupNorm(2, 4),
        nn.InstanceNorm2D(4),
        nn.PReLU(4),
        nn.PReLU(),
        nn.Dropout(0.3),
        nn.Dropout(0.3, mode="downscale_in_infer"),
    )


def resizing(x):
    like = paddle.shape(x)
    return [
        F.interpolate(x, scale_factor=2),
        F.interpolate(x, scale_factor=1.5),
        F.interpolate(x, size=[5, 4]),
        F.interpolate(x, size=like[2:] * 2, mode="bilinear"),
        F.interpolate(x, size=[like[3], 3], mode="bilinear", align_corners=True),
        F.interpolate(x, scale_factor=[1.3, 2], mode="bilinear", align_mode=1),
        F.interpolate(x, scale_factor=2, mode="bicubic"),
    ]


def sampling(x, grid):
    return [
        F.grid_sample(x, grid),
        F.grid_sample(x, grid, align_corners=False),
        F.grid_sample(x, grid, mode="nearest", padding_mode="border"),
    ]


def activations(x):
    plain = (
        "relu relu6 leaky_relu elu selu celu gelu silu swish mish sigmoid hardsigmoid hardswish hardtanh tanh softplus "
        "softsign log_sigmoid softmax log_softmax"
    )
    return [getattr(F, name)(x * 4) for name in plain.split()] + [F.gelu(x, approximate=True), F.softmax(x, 0)]


def arithmetic(x, y):
    unary = "abs exp floor ceil round sign sin cos tan atan sinh cosh erf square reciprocal expm1 isnan isinf isfinite"
    positive = "sqrt rsqrt log log2 log10 log1p"
    binary = (
        "add subtract multiply divide maximum minimum remainder equal not_equal less_than less_equal greater_than "
        "greater_equal"
    )
    whole = (x * 10).astype("int64")
    return [
        *[getattr(paddle, name)(x) for name in unary.split()],
        *[getattr(paddle, name)(x.abs()) for name in positive.split()],
        *[getattr(paddle, name)(x, y) for name in binary.split()],
        *[getattr(paddle, f"logical_{name}")(x > 0, y > 0) for name in ("and", "or", "xor")],
        paddle.logical_not(x > 0),
        (x > 0) & ~(y > 0) | (x < -1),
        x**2,
        x.abs() ** y,
        paddle.scale(x, 2.0, 1.0, bias_after_scale=False),
        1 - x / 3,
        whole * 3 + 1,
        whole.abs() // 3,
        whole % 4,
        x.clip(-0.5, 0.25),
        paddle.where(x > y, x, y),
        paddle.add_n([x, x, x]),
        paddle.matmul(x, x, transpose_y=True),
        paddle.bmm(x, x.transpose([0, 2, 1])),
    ]


def reductions(x):
    return [
        *[f(x, 1) for f in (paddle.sum, paddle.mean, paddle.max, paddle.min, paddle.prod, paddle.argmax)],
        x.sum([0, 2], keepdim=True),
        x.mean(),
        x.argmin(-1, keepdim=True, dtype="int32"),
        x.argmax(),
        (x > 0).sum(-1),
        (x > 0).any(1),
        (x > -1).all(),
        x.cumsum(1),
        *x.topk(2),
        x.argsort(1, descending=True),
        F.normalize(x),
    ]


def shapes(x):
    batch, rows = paddle.shape(x)[0], paddle.shape(x)[1]
    written = x.clone()
    written[:, 0] = 2.0
    written[:, 1:, :2] = x[:, 1:, 2:]
    return [
        x.reshape([0, -1]),
        x.reshape([batch * rows, 2, 2]),
        x.flatten(1),
        x.unsqueeze([0, -1]).squeeze([0]),
        x.transpose([2, 0, 1]),
        x[0],
        x[:, 1:, -1],
        x[:, : rows - 1],
        x[:, ::2, ::-1],
        paddle.concat([x, x * 2], -1),
        paddle.stack([x, x * 2], 1),
        *x.split(2, 2),
        *x.split([1, -1], 2),
        *x.unbind(2),
        *paddle.unstack(x, 2),
        x.tile([2, 1, 2]),
        x[:, :1].expand([-1, rows, 4]),
        x[:, :1].expand_as(x),
        x.flip([1]),
        x.roll(1, 2),
        x.tril(),
        x.triu(1),
        F.pad(x, [0, 0, 1, 2, 0, 1], value=3.0),
        paddle.full([batch, 2], 1.5),
        paddle.zeros_like(x) + paddle.ones([4]),
        paddle.arange(rows),
        paddle.arange(0, 1, 0.25, dtype="float32"),
        paddle.to_tensor([[1.5, 2.5]]) * x[0, 0, 0],
        *paddle.meshgrid(x[0, 0], x[0, :, 0]),
        paddle.shape(x).astype("int64"),
        written,
    ]


class Lookups(nn.Layer):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(3, 4, padding_idx=1)

    def forward(self, x, index):
        return [
            self.table(index),
            F.one_hot(index, 3),
            paddle.gather(x, index[0], axis=1),
            paddle.index_select(x, index[0], axis=2),
            paddle.gather_nd(x[0], paddle.stack([index[0], index[0] + 1], 1)),
            paddle.take_along_axis(x[0], index[:, :1].tile([1, 4]), 0, broadcast=False),
            paddle.nonzero(x > 0),
            paddle.masked_select(x, x > 0),
        ]


def assorted(x):
    first = (x[:, 0, 0] > 0).astype("int64")
    masked, picked = x.clone(), x.clone()
    masked[x > 0] = 0.5
    picked[:, paddle.to_tensor([0, 2])] = 1.5
    return [
        masked,
        picked,
        x[:, first],
        x[x > 0],
        x[:, :, paddle.to_tensor([3, 1])],
        x.masked_fill(x > 0, -1.0),
        x.repeat_interleave(2, 1),
        x.std(1),
        x.logsumexp(-1),
        x.amax(1),
        x.cumprod(1),
        x.sort(1),
        x.trunc(),
        x.numel(),
        x.norm(p=1, axis=-1),
        paddle.atan2(x, x.abs()),
        paddle.einsum("bij,bkj->bik", x, x),
        paddle.einsum("...j,...j->...", x, x[0]),
        paddle.einsum("bij->jb", x),
        paddle.eye(3, 4) + paddle.linspace(0, 1, 4),
        paddle.index_sample(x[:, 0], first[:, None]),
        paddle.put_along_axis(x[:, 0], first[:, None], x[:, 1, :1], 1, broadcast=False),
        paddle.scatter(x[0], paddle.to_tensor([2, 0]), paddle.ones([2, 4])),
        paddle.scatter_nd_add(x[0], paddle.to_tensor([[2], [2]]), paddle.ones([2, 4])),
        x.reshape((x[0, 0, :2] * 0 + paddle.to_tensor([0.0, -1.0])).astype("int32")) + 1,
        F.conv1d(x.transpose([0, 2, 1]), paddle.ones([2, 4, 2]), padding=1),
        F.max_pool1d(x, 2),
        F.unfold(x[:, None], 2, paddings=1),
        F.hardshrink(x),
        F.softshrink(x),
        F.tanhshrink(x),
        F.thresholded_relu(x),
        F.glu(x),
    ]


def spread_operands(x):
    column, rows = paddle.to_tensor([[2], [0]]), x[0].transpose([1, 0])
    results = [
        paddle.scatter(rows, column, rows[:2] * 2),
        paddle.scatter(rows, column * 0, rows[:2], overwrite=False),
        x[[0, 0], :, [1, 2]],
        paddle.linalg.norm(x, "fro", [1, 2], keepdim=True),
    ]
    if paddle.__version__.startswith("3"):
        results += [paddle.einsum("bij,bij->", x, x[:, :1]), paddle.einsum("bjk,bij->bik", x[:, :1], x)]
        results.append(paddle.scatter(rows, column, rows * 2))
    return results


class Decoding(nn.Layer):
    """Steps a cell until a condition on its data holds, as the decoders for tables and formulas do."""

    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(4, 4)
        self.decoder = nn.TransformerDecoderLayer(4, 2, 8, activation="gelu")

    def forward(self, x):
        steps = paddle.shape(x)[1]
        x = self.decoder(x, x, paddle.full([steps, steps], -1e9).triu(1))
        state = x[:, 0]
        outputs, total = paddle.zeros_like(x), paddle.zeros([])
        for i in range(steps):
            state, _ = self.cell(x[:, i], state)
            outputs[:, i] = state
            total += state.abs().mean()
            if total > 1.5:
                break
        return [outputs, state]


class Padded(nn.Layer):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(4, 3, direction="bidirect")

    def forward(self, x):
        return self.rnn(x, sequence_length=(x[:, :3, 0] > 0).sum(1).clip(1).astype("int32"))


def recurrent():
    return Applying(
        nn.LSTM(4, 3, 2, direction="bidirect"),
        nn.GRU(4, 3),
        nn.SimpleRNN(4, 3, activation="relu"),
        Padded(),
    )


def transformer():
    return Applying(nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8), 2))


def control_flow(x):
    if x.mean() > 0:  # noqa: SIM108
        y = x * 2
    else:
        y = x - 1
    steps = paddle.zeros([], "int64")
    while y.abs().sum() < 500:
        y = y * 2 if steps % 2 == 0 else y * 3
        steps += 1
    return [*y.split(2, -1), steps]


def growing_list(x):
    rows = []
    total = x[:, 0]
    for i in range(paddle.shape(x)[1]):
        total = total + x[:, i]
        rows.append(total)
    return [paddle.stack(rows, 1), paddle.concat(rows, 0)]


IMAGES = [(2, 4, 6, 7), (1, 4, 9, 5)]
SEQUENCES = [(2, 3, 4), (1, 5, 4), (3, 4, 4)]
# A function or what makes a layer, then the shapes of each input from run to run. Integers are below 3.
CASES = [
    (convolutions, IMAGES),
    (norms, IMAGES),
    (resizing, IMAGES),
    (sampling, IMAGES, [(2, 3, 4, 2), (1, 2, 5, 2)]),
    (activations, SEQUENCES),
    (arithmetic, SEQUENCES, [(4,)] * 3),
    (reductions, SEQUENCES),
    (shapes, SEQUENCES),
    (Lookups, SEQUENCES, [(2, 3), (1, 4), (3, 2)]),
    (assorted, SEQUENCES),
    (spread_operands, SEQUENCES),
    (Decoding, SEQUENCES),
    (recurrent, SEQUENCES),
    (transformer, SEQUENCES),
    (control_flow, SEQUENCES),
    (growing_list, SEQUENCES),
]
LAYERS = (convolutions, norms, Lookups, Decoding, recurrent, transformer)


def export(case, all_shapes, folder):
    random = np.random.default_rng(0)
    model = case() if case in LAYERS else case
    if case in LAYERS:
        model.eval()
        for weight in model.parameters():
            weight.set_value(random.uniform(0.1 if weight.ndim == 1 else -0.9, 0.9, weight.shape).astype("float32"))
    dtypes = ["float32", "int64" if case is Lookups else "float32"]
    arrays = {}
    for run, shapes in enumerate(zip(*all_shapes, strict=True)):
        inputs = [
            random.integers(0, 3, shape) if dtype == "int64" else random.normal(size=shape).astype(dtype)
            for shape, dtype in zip(shapes, dtypes, strict=False)
        ]
        arrays |= {f"{run}/input/{i}": array for i, array in enumerate(inputs)}
        arrays |= {f"{run}/output/{i}": y.numpy() for i, y in enumerate(model(*map(paddle.to_tensor, inputs)))}
    specs = [
        paddle.static.InputSpec([s[0] if len(set(s)) == 1 else None for s in zip(*shapes, strict=True)], dtype)
        for shapes, dtype in zip(all_shapes, dtypes, strict=False)
    ]
    paddle.jit.save(paddle.jit.to_static(model, input_spec=specs, full_graph=True), str(folder / case.__name__.lower()))
    np.savez(folder / case.__name__.lower(), **arrays)


def without_call_stacks(program):
    """Paddle 2 saves a stack with each operator, and so the paths of the machine that ran this."""
    from paddle.base.proto.framework_pb2 import ProgramDesc

    parsed = ProgramDesc.FromString(program)
    for attribute in (attribute for block in parsed.blocks for op in block.ops for attribute in op.attrs):
        if attribute.name == "op_callstack":
            attribute.strings[:] = ['  File "make.py"']
    return parsed.SerializeToString()


def main():
    suffix = "json" if paddle.__version__.startswith("3") else "pdmodel"
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(Path(__file__).with_name(f"{suffix}.zip"), "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for case, *all_shapes in CASES:
            export(case, all_shapes, Path(scratch))
        for path in sorted(Path(scratch).iterdir()):
            if path.suffix == ".pdmodel":
                path.write_bytes(without_call_stacks(path.read_bytes()))
            if path.suffix != ".info":
                archive.write(path, path.name)


if __name__ == "__main__":
    main()
