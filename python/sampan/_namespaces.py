"""What a public module does when asked for a name that it does not define.

It tries the table of inner paths, then a submodule, and then says that the name is not offered. No module has to ask
for this: Python's import sets each one on its parent, and a `Package` adopts what is set on it.
"""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from sampan._core import Tensor
from sampan._inner_paths import ABSENT_FROM_TENSOR, BORROWED

NOT_OFFERED = "if Paddle has it, Sampan does not offer it yet"
_PARENTS = {path.rpartition(".")[0] for path in BORROWED}


def _path_of(name: str) -> str:
    return name.partition(".")[2]


def _sources(module_name: str) -> Iterator[tuple[str, list[str]]]:
    """Each module that this one borrows from, and the names that it takes, or none if it takes all."""
    for entry in BORROWED.get(_path_of(module_name), ()):
        source, _, names = entry.partition(":")
        yield f"sampan.{source}".rstrip("."), names.split()


def borrowed_names(module_name: str) -> list[str]:
    return [
        name
        for source, names in _sources(module_name)
        for name in names or vars(importlib.import_module(source))
        if name[0] != "_"
    ]


def find(module: ModuleType, name: str) -> Any:
    """The module's `__getattr__`."""
    if name.isidentifier() and not name.startswith("__"):
        for source, names in _sources(module.__name__):
            if (not names or name in names) and hasattr(lender := importlib.import_module(source), name):
                return vars(module).setdefault(name, getattr(lender, name))
        child = f"{module.__name__}.{name}"
        if "__path__" in vars(module) and (child in sys.modules or importlib.util.find_spec(child)):
            return importlib.import_module(child)
    raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}; {NOT_OFFERED}")


class Package(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}":
            _adopt(value)

    def __reduce__(self) -> tuple[Any, ...]:
        """Picklers that send functions to other processes know plain modules only."""
        return importlib.import_module, (self.__name__,)


def _adopt(top: ModuleType) -> None:
    for name, module in list(sys.modules.items()):
        is_public = "._" not in name or name.endswith("_C_ops")
        if is_public and f"{name}.".startswith(f"{top.__name__}."):
            vars(module).setdefault("__getattr__", functools.partial(find, module))
            if _path_of(name) in _PARENTS:
                vars(module).setdefault("__path__", [])  # a file here, where Paddle has a package
            if type(module) is ModuleType and "__path__" in vars(module):
                module.__class__ = Package


class _InnerPathImporter:
    """Makes the modules of the table that have no file."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if not name.startswith("sampan.") or _path_of(name) not in BORROWED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]  # importlib.abc is slow to import

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__all__"] = borrowed_names(module.__name__)


class _AbsentMember:
    """Stands on `Tensor` for one name. A `__getattr__` there would slow the lookup of every other."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise AttributeError(f"Paddle's Tensor has the attribute {self._name!r}, but Sampan does not offer it yet")


def install() -> None:
    for name in set(ABSENT_FROM_TENSOR.split()) - set(vars(Tensor)):
        setattr(Tensor, name, _AbsentMember(name))
    sys.meta_path.append(_InnerPathImporter())  # last, so that a real file comes first
    _adopt(sys.modules["sampan"])
