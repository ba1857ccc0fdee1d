"""A Sphinx extension that writes docs/api: a page for each public namespace, from the package as it is imported.

Reading the source would not do, since many names and most of `Tensor`'s methods are attached at run time.
"""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import sampan

NAMESPACES = """
    amp amp.debugging audio audio.features audio.functional autograd callbacks compat device device.cuda distributed
    distributed.fleet distributed.fleet.meta_parallel distributed.sharding distributed.stream distribution fft geometric
    hub incubate incubate.autograd incubate.nn incubate.nn.functional incubate.optimizer inference io jit linalg metric
    nn nn.functional nn.init nn.initializer nn.utils onnx optimizer optimizer.lr profiler regularizer signal sparse
    sparse.nn sparse.nn.functional static static.nn sysconfig text utils utils.unique_name vision vision.datasets
    vision.models vision.ops vision.transforms
"""

_Homes = dict[type, str]  # the one name under which each class is described


def public_items(module: ModuleType) -> dict[str, Any]:
    names = vars(module).get("__all__") or [name for name in dir(module) if name[0] != "_"]
    items = {name: getattr(module, name) for name in sorted(names, key=str.lower)}
    return {name: item for name, item in items.items() if not inspect.ismodule(item)}


def homes_of_classes(modules: list[ModuleType]) -> _Homes:
    """By preference under a class's own name, in the namespace that defines it, or else at the top."""
    paths: dict[type, list[tuple[bool, bool, bool, str]]] = {}
    for module in modules:
        for name, item in public_items(module).items():
            if inspect.isclass(item):
                defines_it = module is not sampan and f"{item.__module__}.".startswith(f"{module.__name__}.")
                path = f"{module.__name__}.{name}"
                paths.setdefault(item, []).append((name != item.__name__, not defines_it, module is not sampan, path))
    return {item: min(candidates)[-1] for item, candidates in paths.items()} | {sampan.Tensor: "sampan.Tensor"}


def heading(text: str, rule: str) -> str:
    return f"{text}\n{rule * len(text)}"


def class_entry(name: str, item: type, homes: _Homes) -> str:
    """Members of a private base are shown here, and those of a public one behind a link."""
    bases = [base for base in item.__mro__[1:] if base in homes or not base.__module__.startswith("sampan")]
    stop_at = ", ".join(base.__name__ for base in bases)
    entry = f".. autoclass:: {name}\n   :members:\n   :inherited-members: {stop_at}"
    return f"{entry}\n\n   Derives from :class:`{homes[bases[0]]}`." if bases[0] in homes else entry


def module_page(module: ModuleType, homes: _Homes) -> Iterator[str]:
    yield heading(module.__name__, "=")
    yield f".. automodule:: {module.__name__}"
    sections: dict[str, list[str]] = {"Classes": [], "Functions": [], "Constants": []}
    for name, item in public_items(module).items():
        if not callable(item):
            sections["Constants"].append(f".. py:data:: {name}")
        elif not inspect.isclass(item):
            sections["Functions"].append(f".. autofunction:: {name}")
        elif homes[item] != f"{module.__name__}.{name}":
            sections["Classes"].append(f".. py:class:: {name}\n\n   The same as :class:`{homes[item]}`.")
        elif item is not sampan.Tensor:
            sections["Classes"].append(class_entry(name, item, homes))
    for title, entries in sections.items():
        if entries:
            yield from (heading(title, "-"), *entries)


def tensor_page(modules: list[ModuleType]) -> Iterator[str]:
    """A method that is also a function is described once, as the function."""
    members = {name: getattr(sampan.Tensor, name, None) for name in dir(sampan.Tensor) if name[0] != "_"}
    functions: dict[str, str] = {}
    for module in modules:
        for name, item in public_items(module).items():
            if members.get(name) is item:
                functions.setdefault(name, f":func:`~{module.__name__}.{name}`")
    own = [name for name, member in members.items() if member is not None and name not in functions]
    yield heading("sampan.Tensor", "=")
    yield f".. autoclass:: sampan.Tensor\n   :members: {', '.join(own)}"
    yield heading("Functions that are also methods", "-")
    yield "``x.reshape(shape)`` is ``sampan.reshape(x, shape)``, and likewise:"
    yield ", ".join(functions[name] for name in sorted(functions))


def index_page(modules: list[ModuleType]) -> Iterator[str]:
    yield heading("API reference", "=")
    yield "Under ``python -m sampan``, each name here is also the same name under ``paddle``."
    summaries = {module.__name__: (inspect.getdoc(module) or "").splitlines()[0] for module in modules}
    top, *rest = summaries.items()
    rows = [top, ("sampan.Tensor", "The array type, with its properties and methods."), *rest]
    yield ".. list-table::"
    yield from (f"   * - :doc:`{name}`\n     - {summary}" for name, summary in rows)
    yield ".. toctree::\n   :hidden:"
    yield "\n".join(f"   {name}" for name, _ in rows)


def write_pages(app: Any) -> None:
    modules = [sampan, *(importlib.import_module(f"sampan.{path}") for path in NAMESPACES.split())]
    homes = homes_of_classes(modules)
    pages = {module.__name__: module_page(module, homes) for module in modules}
    pages |= {"sampan.Tensor": tensor_page(modules), "index": index_page(modules)}
    folder = Path(app.srcdir, "api")
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.rst"):
        if stale.stem not in pages:
            stale.unlink()
    for name, paragraphs in pages.items():
        file, text = folder / f"{name}.rst", "\n\n".join(paragraphs) + "\n"
        if not file.exists() or file.read_text("utf-8") != text:  # Sphinx reads again what was written again
            file.write_text(text, "utf-8")


def setup(app: Any) -> dict[str, bool]:
    app.connect("builder-inited", write_pages)
    return {"parallel_read_safe": True}
