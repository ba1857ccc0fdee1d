"""What the tests of passes share: graphs that need no gradient, and holding them to eager code."""

import re

import numpy as np

import sampan
from sampan import nn
from sampan.nn import functional as F
from tests.graph.tracing import captured_call


def normal(*shape):
    return sampan.to_tensor(np.random.default_rng(sum(shape)).standard_normal(shape, "float32"))


def operators_run(call):
    return re.findall(r"= (?!constant)(\w+)\(", call.text_as_run())


def compiled(function, *inputs, unknown_sizes=False):
    with sampan.no_grad():
        return captured_call(function, *inputs, unknown_sizes=unknown_sizes)


def assert_runs_as_eager(call, function, *inputs, tolerance=0.0):
    with sampan.no_grad():
        expected = function(*inputs)
        expected = expected if isinstance(expected, list) else [expected]
        results = [*call(list(inputs)), *call(list(inputs))]  # the second run binds small kernels
        for got, want in zip(results, expected * 2, strict=True):
            assert got.is_contiguous() == want.is_contiguous()
            scale = np.abs(want.numpy()).max(initial=0) if tolerance else 0
            np.testing.assert_allclose(got.numpy(), want.numpy(), rtol=0, atol=tolerance * scale, strict=True)


def batch_norm(channels):
    layer = nn.BatchNorm2D(channels)
    for i, tensor in enumerate(layer.state_dict().values()):
        tensor.set_value(normal(channels, i + 1)[:, 0].abs() + 0.5)
    layer.eval()
    return layer


class Branchy(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem, self.norm = nn.Conv2D(3, 16, 3, padding=1), batch_norm(16)
        self.squeeze, self.last = nn.Conv2D(16, 16, 1), nn.Conv2D(32, 4, 1)

    def forward(self, x):
        x = F.max_pool2d(F.relu(self.norm(self.stem(x))), 2)
        gated = x * F.sigmoid(self.squeeze(x.mean(axis=[2, 3], keepdim=True)))
        return self.last(sampan.concat([x, gated], axis=1))
