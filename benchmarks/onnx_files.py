"""The ONNX files that onnxruntime and OpenVINO run."""

import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from workloads import OCR_FOLDER


@contextlib.contextmanager
def exported(model: str) -> Iterator[str]:
    """From PyTorch, in a process of its own so that its threads do not stay."""
    with tempfile.TemporaryDirectory() as folder:
        script = "import sys, with_torch; with_torch.export_onnx(*sys.argv[1:])"
        subprocess.run(
            [sys.executable, "-c", script, model, f"{folder}/model.onnx"], cwd=Path(__file__).parent, check=True
        )
        yield f"{folder}/model.onnx"


def ocr_file(model: str) -> str:
    return f"{OCR_FOLDER}/onnx/{model}.onnx"
