"""`sampan stand-in` and `sampan check`, in an environment of their own that borrows this one's packages."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import sampan
from sampan import _core
from sampan._command import main

WHICH_PADDLE = (
    "import os, paddle, paddle.nn.functional as F; print(paddle.__name__, F.__name__, os.getenv('PYTHONPATH'))"
)


@pytest.fixture
def environment(tmp_path):
    """Its `site-packages`, and a function that runs its Python."""
    venv.create(tmp_path / "venv", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}))
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if not entry.name.startswith(("paddle", "sampan-stand-in", "__pycache__")):
            (packages / entry.name).symlink_to(entry)
    (packages / "a-source-tree.pth").write_text(str(Path(sampan.__file__).parents[1]))
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def python(*arguments):
        command = [tmp_path / "venv/bin/python", *arguments]
        return subprocess.run(command, env=variables, cwd=tmp_path, capture_output=True, text=True)

    return packages, python


def test_install_then_remove(environment):
    packages, python = environment
    (packages / "paddle/libs").mkdir(parents=True)  # what uninstalling Paddle leaves
    for _ in range(2):
        assert python("-m", "sampan", "stand-in", "--install").returncode == 0
    assert python("-I", "-c", WHICH_PADDLE).stdout == "sampan sampan.nn.functional None\n"
    assert python("-c", "import sys; print('sampan' in sys.modules)").stdout == "False\n"
    for _ in range(2):
        assert python("-m", "sampan", "stand-in", "--remove").returncode == 0
    assert "No module named 'paddle.nn'" in python("-c", WHICH_PADDLE).stderr


def test_a_real_paddle_is_left_alone(environment):
    packages, python = environment
    python("-m", "sampan", "stand-in", "--install")
    (packages / "paddle").mkdir()
    (packages / "paddle/__init__.py").write_text("print('real')")
    assert python("-c", "import paddle").stdout == "real\n"
    python("-m", "sampan", "stand-in", "--remove")
    result = python("-m", "sampan", "stand-in", "--install")
    assert result.returncode == 1 and f"Paddle is installed at {packages / 'paddle'}" in result.stderr
    assert not (packages / "sampan-stand-in.pth").exists()


def test_check_reports_and_trains():
    result = subprocess.run([sys.executable, "-m", "sampan", "check"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    lines = dict(line.split(maxsplit=1) for line in result.stdout.splitlines())
    assert lines["cpu"].startswith(_core.active_isa()) and int(lines["threads"]) > 0
    assert "3.3.1" in lines["version"] and ("gpu" in lines or "gpu:0" in lines) and "works" in lines["training"]


def test_check_fails_when_training_does(monkeypatch, capsys):
    monkeypatch.setattr(sampan.optimizer.SGD, "step", lambda self: None)
    assert main(["check"]) == 1
    assert "on cpu, eagerly, left weights that are off" in capsys.readouterr().err
