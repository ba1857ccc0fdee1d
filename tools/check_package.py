"""Installs the last commit as a user would, into empty environments outside the checkout, and runs the main job there.

Each way compiles Sampan once. The wheel is built from the source archive by the first Python, and installed for all.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LARGEST_WHEEL = 10_000_000
SHIPPED = ["py.typed", "_core.pyi", "_ops.py", "_ops.pyi", "include/sampan/sampan.h", "include/sampan/ops/conv.h"]


def run(*command: str | Path, folder: Path) -> None:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(command, cwd=folder, env=variables, check=True)


def new_environment(python: str, work: Path) -> Path:
    """Returns its `bin`."""
    folder = Path(tempfile.mkdtemp(prefix="venv-", dir=work))
    run(python, "-m", "venv", folder, folder=work)
    return folder / "bin"


def pip_install(programs: Path, *requirements: str | Path) -> None:
    quietly = ["--quiet", "--disable-pip-version-check", "--no-compile"]
    run(programs / "python", "-m", "pip", "install", *quietly, *requirements, folder=programs)


def build(python: str, work: Path, with_wheel: bool) -> Path:
    programs = new_environment(python, work)
    pip_install(programs, "build")
    run("git", "clone", "--quiet", ROOT, "source", folder=work)
    # By default it makes the archive, and then the wheel from that.
    run(programs / "python", "-m", "build", *([] if with_wheel else ["--sdist"]), folder=work / "source")
    [built] = (work / "source/dist").glob("*.whl" if with_wheel else "*.tar.gz")
    print(f"== {built.name}: {built.stat().st_size / 1e6:.2f} MB", flush=True)
    return built


def check_wheel(wheel: Path) -> None:
    if wheel.stat().st_size > LARGEST_WHEEL:
        sys.exit(f"{wheel.name} is larger than {LARGEST_WHEEL:,} bytes.")
    _, _, python, abi, _ = wheel.stem.split("-")
    if python not in ("cp310", "cp311") and (python, abi) != ("cp312", "abi3"):
        sys.exit(f"{wheel.name} is not for the stable ABI of Python 3.12.")
    with zipfile.ZipFile(wheel) as archive:
        if missing := [name for name in SHIPPED if f"sampan/{name}" not in archive.namelist()]:
            sys.exit(f"{wheel.name} lacks {missing}.")


def install_and_use(requirement: str | Path, python: str, work: Path) -> None:
    print(f"== installing {requirement} for {python}", flush=True)
    programs = new_environment(python, work)
    pip_install(programs, requirement)
    run(programs / "sampan", "check", folder=work)
    run(programs / "sampan", "stand-in", "--install", folder=work)
    headers = "import os, paddle; os.stat(paddle.sysconfig.get_include() + '/sampan/sampan.h')"
    run(programs / "python", "-I", "-c", headers, folder=work)
    pip_install(programs, "scikit-learn")  # only for the example's images
    run(programs / "python", ROOT / "examples/train_and_serve.py", "--epochs=2", folder=work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=["wheel", "source", "git"])
    parser.add_argument("pythons", nargs="*", default=[sys.executable], metavar="PYTHON")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work in this new folder, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sampan-package-") as temporary:
        work = (options.keep or Path(temporary)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        requirement: str | Path = f"git+{ROOT.as_uri()}"
        if options.way != "git":
            requirement = build(options.pythons[0], work, with_wheel=options.way == "wheel")
        if options.way == "wheel":
            check_wheel(Path(requirement))
        for python in options.pythons:
            install_and_use(requirement, python, work)


if __name__ == "__main__":
    main()
