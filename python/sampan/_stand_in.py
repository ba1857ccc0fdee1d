"""Makes `paddle` another name for `sampan`, module for module."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType

__all__ = ["stand_in"]

# Holds a `paddle` package that hands over to this module. It is on no path until the stand-in is asked for.
FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_stand_in_path")


def _own_name(name: str) -> str:
    return "sampan" + name.removeprefix("paddle")


def mirror_modules() -> None:
    """Enter each loaded module under Paddle's name too.

    Importing one by that name later would set it on its parent again, over a function of the same name.
    """
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "sampan":
            sys.modules["paddle" + name.removeprefix("sampan")] = module


class _Importer:
    """A finder and loader. Python's import returns whatever a loader leaves in `sys.modules`."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        own = importlib.util.find_spec(_own_name(name)) if name.partition(".")[0] == "paddle" else None
        if own is None:
            return None
        spec = ModuleSpec(name, self, origin=own.origin)  # type: ignore[arg-type]  # importlib.abc is slow to import
        spec.submodule_search_locations = own.submodule_search_locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module(_own_name(module.__name__))
        mirror_modules()

    def get_code(self, name: str) -> CodeType:
        """Serves `python -m paddle.<module>`."""
        source = f"__import__('runpy').run_module({_own_name(name)!r}, run_name='__main__', alter_sys=True)"
        return compile(source, f"<{name}>", "exec")


_IMPORTER = _Importer()


def install_importer() -> None:
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)


def pass_to_child_processes() -> None:
    inherited = os.environ.get("PYTHONPATH")
    entries = inherited.split(os.pathsep) if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([FOLDER, *(entry for entry in entries if entry != FOLDER)])


def stand_in() -> None:
    """From now on, make ``import paddle`` give Sampan, in this process and those that it starts.

    Nothing is written to disk, so an installed PaddlePaddle is still there for other processes.

    Raises:
        RuntimeError: if PaddlePaddle itself was already imported.
    """
    imported = sys.modules.get("paddle")
    if imported is not None and imported is not sys.modules["sampan"]:
        raise RuntimeError(
            f"Sampan cannot stand in for Paddle, which is already imported: {imported!r}. Call sampan.stand_in() "
            "before the first `import paddle`; in a notebook, restart the kernel first."
        )
    install_importer()
    if FOLDER not in sys.path:
        # multiprocessing gives its children this list in place of PYTHONPATH. The first entry stays the script's.
        sys.path.insert(1, FOLDER)
    pass_to_child_processes()
