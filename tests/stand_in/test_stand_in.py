import os
import subprocess
import sys
import textwrap

import pytest

import sampan


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder of its own, with something installed as Paddle."""
    installed = tmp_path / "site" / "paddle"
    installed.mkdir(parents=True)
    (installed / "__init__.py").write_text("is_the_real_one = True")
    inherited = [entry for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    path = os.pathsep.join([str(installed.parent), *(entry for entry in inherited if "_stand_in_path" not in entry)])

    def run(*arguments, status=0, **files):
        for name, source in files.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


ALIASES = """
    import importlib.util, multiprocessing, pickle, subprocess, sys

    def name_of_paddle():
        import paddle.nn.functional
        return paddle.nn.functional.__name__

    if __name__ == "__main__":
        if "--notebook" in sys.argv:
            import sampan
            sampan.stand_in()
            sampan.stand_in()
        assert importlib.util.find_spec("paddle") is not None
        assert "paddle" not in sys.modules

        import paddle.nn.functional as F
        from paddle.optimizer import Adam
        import paddle, sampan
        assert paddle is sampan and F is sampan.nn.functional and Adam is sampan.optimizer.Adam
        assert sampan.nn.__spec__.name == sampan.nn.__name__ == "sampan.nn"
        assert importlib.import_module("paddle.__main__") is sys.modules["sampan.__main__"]
        assert importlib.util.find_spec("paddle.no_such_module") is None
        assert paddle.__version__ == paddle.version.full_version == "3.3.1"

        layer = pickle.loads(pickle.dumps(paddle.nn.Linear(2, 3)))
        assert type(layer) is sampan.nn.Linear and layer.weight.shape == [2, 3]
        assert pickle.loads(b"cpaddle.nn\\nLinear\\n.") is sampan.nn.Linear

        subprocess.run([sys.executable, "-c", "import paddle, sampan; assert paddle is sampan"], check=True)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            assert pool.apply(name_of_paddle) == "sampan.nn.functional"
"""


@pytest.mark.parametrize("command", ["-m sampan script.py", "script.py --notebook"])
def test_paddle_is_sampan_here_and_in_children(python, command):
    python(*command.split(), script=ALIASES)


REPORT = "import sys; print(__name__, sys.argv, sys.path[0], sys.flags.optimize); raise ValueError('no')"


@pytest.mark.parametrize("target", [["script.py"], ["-m", "script"], ["-c", REPORT]], ids=["file", "module", "code"])
def test_runs_as_python_does(python, target):
    plain = python("-O", *target, "-m", "two words", script=REPORT, status=1)
    ours = python("-Om", "sampan", *target, "-m", "two words", status=1)
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)


def test_exit_status_is_the_scripts(python):
    python("-m", "sampan", "-c", "raise SystemExit(7)", status=7)


def test_usage_is_shown_without_arguments(python):
    assert "usage: python -m sampan" in python("-m", "sampan", status=2).stderr


def test_a_module_runs_under_paddles_name(python):
    assert "usage: python -m sampan" in python("-m", "sampan", "-m", "paddle.__main__", "--help").stdout


def test_an_installed_paddle_is_left_alone(python):
    code = "import sampan, paddle; print(paddle.is_the_real_one); sampan.stand_in()"
    done = python("-c", code, status=1)
    assert done.stdout == "True\n"
    assert "RuntimeError: Sampan cannot stand in for Paddle, which is already imported" in done.stderr


def test_version_has_three_integers():
    version = sampan.version
    assert f"{version.major}.{version.minor}.{version.patch}" == sampan.__version__
