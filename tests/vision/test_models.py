"""One of each family, against figures from PaddlePaddle 3.3.1. tools/compare_vision_models.py checks them all."""

import hashlib
import zlib

import numpy as np
import pytest

import sampan
from sampan.utils import download
from sampan.vision import models
from sampan.vision.models import _pretrained

NOISE = np.random.RandomState(0).standard_normal(10007).astype("float32")
# The image's size; the options; a checksum of the keys and shapes; the output's norm, and its product with the noise.
PADDLE = [
    ("LeNet", 28, {}, 875690405, 2.3033, -0.723699),
    ("alexnet", 67, {"num_classes": 0}, 4170794222, 2.24455, 2.00076),
    ("densenet121", 32, {}, 3879616380, 4.72067, 3.67652),
    ("googlenet", 224, {}, 4145965052, 6.54928, -15.4086),
    ("inception_v3", 75, {}, 3305150338, 3.92602, -3.56333),
    ("mobilenet_v1", 32, {"scale": 0.25}, 1277786792, 4.77981, -1.89202),
    ("mobilenet_v2", 32, {"scale": 0.35}, 2593597619, 6.47515, -0.156247),
    ("mobilenet_v3_large", 32, {"scale": 0.5}, 2843455203, 4.25368, -0.303664),
    ("mobilenet_v3_small", 32, {"scale": 0.5}, 169113233, 3.90544, 1.39109),
    ("resnet18", 32, {}, 3063122409, 11.5232, 9.16246),
    ("resnext50_32x4d", 32, {}, 3878863762, 9.16032, 15.9037),
    ("shufflenet_v2_x0_25", 32, {}, 128291762, 5.51137, -5.12475),
    ("squeezenet1_0", 40, {}, 1305229462, 2.06559, -1.02347),
    ("squeezenet1_1", 32, {}, 2092659915, 2.05982, -1.07849),
    ("vgg11", 32, {"num_classes": 0, "batch_norm": True}, 1471610410, 21.8317, -41.0251),
]


def weight(key, shape):
    values = np.resize(np.roll(NOISE, zlib.crc32(key.encode())), shape)
    if len(shape) == 1:
        return values / 10 + key.endswith(("weight", "variance"))
    return values * np.float32((np.prod(shape[1:]) if len(shape) == 4 else shape[0]) ** -0.5)


@pytest.mark.parametrize(
    ("name", "size", "options", "layout", "norm", "product"), PADDLE, ids=[row[0] for row in PADDLE]
)
def test_keys_shapes_and_output_are_paddles(name, size, options, layout, norm, product):
    model = getattr(models, name)(**options).eval()
    shapes = [(key, list(value.shape)) for key, value in model.state_dict().items()]
    assert zlib.crc32(repr(shapes).encode()) == layout
    model.set_state_dict({key: weight(key, shape) for key, shape in shapes})
    result = model(sampan.to_tensor(np.resize(NOISE, (1, 1 if name == "LeNet" else 3, size, size))))
    flat = np.concatenate([part.numpy().ravel() for part in (result if isinstance(result, tuple) else [result])])
    assert [np.linalg.norm(flat), flat @ np.resize(NOISE, flat.size)] == pytest.approx([norm, product], abs=norm * 1e-4)


def test_a_saved_model_takes_any_batch_and_image_size(tmp_path):
    model = models.shufflenet_v2_x0_25(num_classes=5).eval()
    sampan.jit.save(model, str(tmp_path / "m"), [sampan.static.InputSpec([None, 3, None, None])])
    x = sampan.randn([2, 3, 40, 33])
    np.testing.assert_allclose(sampan.jit.load(str(tmp_path / "m"))(x).numpy(), model(x).numpy(), rtol=1e-3, atol=1e-5)


def test_pretrained_weights_are_fetched_and_loaded(server, tmp_path, monkeypatch):
    trained = models.squeezenet1_1()
    sampan.save(trained.state_dict(), str(tmp_path / "source"))
    body = server.files["/w.pdparams"] = (tmp_path / "source").read_bytes()
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path))
    monkeypatch.setattr(
        _pretrained, "WEIGHTS", {"squeezenet1_1": (f"{server.url}/w.pdparams", hashlib.md5(body).hexdigest())}
    )
    assert models.squeezenet1_1(pretrained=True)._conv.weight.tolist() == trained._conv.weight.tolist()
    with pytest.raises(AssertionError, match="No weights are published for mobilenet_v1_x0.25"):
        models.mobilenet_v1(pretrained=True, scale=0.25)
