"""Models from a repository's ``hubconf.py``. That file is Python and is run, so use only those that you trust."""

from __future__ import annotations

import builtins
import contextlib
import importlib.util
import os
import re
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

from sampan.framework import io
from sampan.framework.place import CardScope, PlaceLike, check_place
from sampan.utils import download

__all__ = ["help", "list", "load", "load_state_dict_from_url"]

HUB_DIR = os.path.expanduser("~/.cache/paddle/hub")
# By source: the address of a branch's archive, and the default branch.
_SOURCES = {
    "github": ("https://github.com/{owner}/{name}/archive/{branch}.zip", "main"),
    "gitee": ("https://gitee.com/{owner}/{name}/repository/archive/{branch}.zip", "master"),
}


def _folder_of(repo: str, source: str, force_reload: bool) -> str:
    if source == "local":
        return os.fspath(repo)
    if source not in _SOURCES:
        raise ValueError(f"source must be 'github', 'gitee' or 'local', but is {source!r}.")
    if not (match := re.fullmatch(r"([\w.-]+)/([\w.-]+)(?::([\w./-]+))?", repo)):
        raise ValueError(f"a repository on {source} is named 'owner/name' or 'owner/name:branch', but got {repo!r}.")
    address, default_branch = _SOURCES[source]
    owner, name, branch = match[1], match[2], match[3] or default_branch
    folder = os.path.join(HUB_DIR, source, f"{owner}+{name}+{branch.replace('/', '+')}")
    url = address.format(owner=owner, name=name, branch=branch)
    return download.get_path_from_url(url, folder, check_exist=not force_reload)


@contextlib.contextmanager
def _hubconf(repo: str, source: str, force_reload: bool) -> Iterator[ModuleType]:
    """The repository's own modules can be imported until the block ends."""
    folder = _folder_of(repo, source, force_reload)
    path = os.path.join(folder, "hubconf.py")
    spec = importlib.util.spec_from_file_location("hubconf", path)
    if not (os.path.isfile(path) and spec and spec.loader):
        raise RuntimeError(f"{folder} has no hubconf.py.")
    module = sys.modules["hubconf"] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, folder)
    try:
        spec.loader.exec_module(module)
        if missing := [name for name in getattr(module, "dependencies", []) if not importlib.util.find_spec(name)]:
            raise RuntimeError(f"{path} needs packages that are not installed: {', '.join(missing)}.")
        yield module
    finally:
        sys.path.remove(folder)


def _entries(module: ModuleType) -> dict[str, Callable[..., Any]]:
    return {name: value for name, value in sorted(vars(module).items()) if callable(value) and name[0] != "_"}


def _entry(module: ModuleType, model: str) -> Callable[..., Any]:
    if model not in (entries := _entries(module)):
        raise RuntimeError(f"{module.__file__} has no model {model!r}. It has {[*entries]}.")
    return entries[model]


def list(repo_dir: str, source: str = "github", force_reload: bool = False) -> builtins.list[str]:
    """The names of a repository's models. ``repo_dir`` is ``"owner/name[:branch]"``, or a folder if it is local."""
    with _hubconf(repo_dir, source, force_reload) as module:
        return [*_entries(module)]


def help(repo_dir: str, model: str, source: str = "github", force_reload: bool = False) -> str | None:
    """The docstring of one of a repository's models."""
    with _hubconf(repo_dir, source, force_reload) as module:
        return _entry(module, model).__doc__


def load(repo_dir: str, model: str, source: str = "github", force_reload: bool = False, **kwargs: Any) -> Any:
    """Build one of a repository's models, with ``kwargs``."""
    with _hubconf(repo_dir, source, force_reload) as module:
        return _entry(module, model)(**kwargs)


def load_state_dict_from_url(
    url: str,
    model_dir: str | None = None,
    check_hash: bool = False,
    file_name: str | None = None,
    map_location: PlaceLike | None = None,
) -> Any:
    """Load the checkpoint at ``url``, which may be zipped, fetching it into ``model_dir`` unless it is there.

    With ``check_hash``, its name must be ``name-HASH.ext``, where ``HASH`` is how its SHA-256 starts.
    ``map_location="numpy"`` gives arrays in place of tensors.
    """
    as_arrays = map_location in ("numpy", "np")
    place = check_place(None if as_arrays else map_location)
    name = file_name or download._file_name(url)
    path = os.path.join(os.path.join(HUB_DIR, "checkpoints") if model_dir is None else model_dir, name)
    hashes = re.findall(r"-([0-9a-f]+)\.", name) if check_hash else [""]
    if not hashes:
        raise ValueError(f"check_hash needs a file named as 'name-HASH.ext' is, but this is {name!r}.")
    if not os.path.isfile(path) or (check_hash and not download._digest(path, "sha256").startswith(hashes[-1])):
        download._fetch(url, path, hashes[-1], "sha256")
    with CardScope(place._card):
        return io.load(download._decompress(path) if download._is_archive(path) else path, return_numpy=as_arrays)
