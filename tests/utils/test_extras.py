"""A missing optional package names the extra that brings it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

USES = {
    "mpi4py": ("distributed", "from sampan.distributed import _mpi; _mpi.library()"),
    "onnx": ("onnx", "sampan.onnx.export(sampan.nn.ReLU(), 'net', [sampan.ones([1])])"),
    "cv2": ("opencv", "sampan.vision.image_load('image.png', 'cv2')"),
    "visualdl": ("visualdl", "sampan.utils.try_import('visualdl')"),
    "wandb": ("wandb", "sampan.callbacks.WandbCallback()"),
}


@pytest.mark.parametrize("module", USES)
def test_the_error_names_an_extra_that_exists(tmp_path, module):
    extra, use = USES[module]
    code = f"import sys; sys.modules[{module!r}] = None; import sampan; {use}"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert re.match(rf'ImportError: .*pip install "sampan\[{extra}\]"', result.stderr.splitlines()[-1]), result.stderr
    assert f"\n{extra} = [" in (Path(__file__).parents[2] / "pyproject.toml").read_text()
