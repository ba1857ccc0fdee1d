"""Finds NVIDIA's own files: in its wheels, or else in the toolkit. They are used here without a card or a driver."""

import os
import sys
from pathlib import Path


def folders(kind):
    """Those that hold headers, for "include", or libraries, for "lib"."""
    wheels = [folder for packages in sys.path for folder in sorted(Path(packages).glob(f"nvidia/*/{kind}"))]
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    return wheels or [toolkit / {"lib": "lib64"}.get(kind, kind)]


def find(kind, name):
    for folder in folders(kind):
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(f"NVIDIA's {name} is missing. Install it with: pip install --group cuda")
