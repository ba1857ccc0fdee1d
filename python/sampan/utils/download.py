"""Fetching files once, checking them, and unpacking them."""

from __future__ import annotations

import contextlib
import hashlib
import importlib
import os
import posixpath
import shutil
import string
import tarfile
import tempfile
import urllib.parse
import zipfile
from collections.abc import Iterable, Iterator

from sampan.framework.atomic_file import replacing

__all__ = ["get_weights_path_from_url"]

# Paddle's own folder, so that what it has fetched is not fetched again.
WEIGHTS_HOME = os.path.expanduser("~/.cache/paddle/hapi/weights")
DOWNLOAD_RETRY_LIMIT = 3
_TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 20


def is_url(path: str) -> bool:
    """Whether ``path`` is an HTTP or HTTPS address."""
    return path.lower().startswith(("http://", "https://"))


def get_weights_path_from_url(url: str, md5sum: str | None = None) -> str:
    """Return the path of the file at ``url`` under ``WEIGHTS_HOME``, fetching it unless it is there with that MD5."""
    return get_path_from_url(url, WEIGHTS_HOME, md5sum)


def get_path_from_url(
    url: str,
    root_dir: str,
    md5sum: str | None = None,
    check_exist: bool = True,
    decompress: bool = True,
    method: str = "get",
) -> str:
    """Return the path of the file at ``url`` under ``root_dir``, fetching it unless it is there with that MD5.

    A tar or zip archive is unpacked beside it, and the result's path is returned. Either ``method`` uses ``urllib``.
    """
    if not is_url(url):
        raise AssertionError(f"{url!r} is not an HTTP or HTTPS address.")
    if method not in ("get", "wget"):
        raise AssertionError(f"method must be 'get' or 'wget', but is {method!r}.")
    path = os.path.join(root_dir, _file_name(url))
    if not (check_exist and _holds(path, md5sum)):
        with _alone_in(root_dir):
            if not (check_exist and _holds(path, md5sum)):  # another process may have been first
                _fetch(url, path, md5sum)
    return _decompress(path) if decompress and _is_archive(path) else path


def _download(url: str, path: str, md5sum: str | None = None, method: str = "get") -> str:
    return get_path_from_url(url, path, md5sum, decompress=False, method=method)


@contextlib.contextmanager
def _alone_in(folder: str) -> Iterator[None]:
    """The ranks of a job all ask for a file at once. They take turns, where the file system has locks."""
    import fcntl

    os.makedirs(folder or ".", exist_ok=True)
    descriptor = os.open(folder or ".", os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        with contextlib.suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do, if this process has forked
        os.close(descriptor)


def _file_name(url: str) -> str:
    name = posixpath.basename(urllib.parse.urlsplit(url).path)
    if name in ("", ".", ".."):
        raise ValueError(f"{url!r} names no file.")
    return name


def _digest(path: str, algorithm: str) -> str:
    digest = hashlib.new(algorithm, usedforsecurity=False)
    with open(path, "rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def md5file(fname: str) -> str:
    """The MD5 of a file, in hexadecimal."""
    return _digest(fname, "md5")


def _md5check(fullname: str, md5sum: str | None = None) -> bool:
    return md5sum is None or md5file(fullname) == md5sum.lower()


def _holds(path: str, md5sum: str | None) -> bool:
    return os.path.isfile(path) and _md5check(path, md5sum)


def _fetch(url: str, path: str, checksum: str | None = None, algorithm: str = "md5") -> None:
    """Write what is at `url` to `path`, once all of it has come and its digest starts with `checksum`."""
    import http.client
    import urllib.request

    from tqdm import tqdm

    if not is_url(url):
        raise ValueError(f"{url!r} is not an HTTP or HTTPS address.")
    address = urllib.parse.quote(url, safe=string.punctuation)  # spaces, and letters beyond ASCII
    for attempts_left in reversed(range(DOWNLOAD_RETRY_LIMIT)):
        try:
            with urllib.request.urlopen(address, timeout=_TIMEOUT_SECONDS) as response, replacing(path) as file:
                digest, expected = hashlib.new(algorithm, usedforsecurity=False), response.length
                with tqdm(desc=os.path.basename(path), total=expected, unit="B", unit_scale=True, disable=None) as bar:
                    while chunk := response.read(_CHUNK_BYTES):
                        digest.update(chunk)
                        bar.update(file.write(chunk))
                if expected is not None and file.tell() != expected:
                    raise OSError(f"only {file.tell()} of {expected} bytes arrived")
                if checksum is not None and not digest.hexdigest().startswith(checksum.lower()):
                    raise OSError(f"its {algorithm} is {digest.hexdigest()}, but should be {checksum}")
            return
        except (OSError, http.client.HTTPException) as error:
            if not attempts_left:
                raise RuntimeError(f"Could not download {url} to {path}: {error}") from error


def _is_archive(path: str) -> bool:
    # A file of zeros passes for an empty tar archive.
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            return any(archive)
    return zipfile.is_zipfile(path)


def _unpack(path: str, folder: str) -> None:
    """Nothing is written outside `folder`, whatever the members are called."""
    if tarfile.is_tarfile(path):
        # Filters came with Python 3.10.12 and 3.11.4. Debian 12 has 3.11.2.
        library = tarfile if hasattr(tarfile, "data_filter") else importlib.import_module("backports.tarfile")
        with library.open(path) as archive:
            archive.extractall(folder, filter="data")
    else:
        with zipfile.ZipFile(path) as zipped:
            zipped.extractall(folder)


def _top_names(path: str) -> set[str]:
    if tarfile.is_tarfile(path):
        with tarfile.open(path) as archive:
            names = archive.getnames()
    else:
        with zipfile.ZipFile(path) as zipped:
            names = zipped.namelist()
    return {posixpath.normpath(name).partition("/")[0] for name in names} - {"."}


def _decompress(fname: str) -> str:
    """Unpack an archive beside itself. Return its one file or folder, or else a folder named as the archive is."""
    if not _is_archive(fname):
        raise TypeError(f"{fname} is neither a tar nor a zip archive.")
    parent, tops = os.path.dirname(fname), _top_names(fname)
    if tops & {"", ".."}:
        raise ValueError(f"{fname} has members whose paths lead out of its folder.")
    single = tops.pop() if len(tops) == 1 else None
    target = os.path.join(parent, single) if single else os.path.splitext(fname)[0]
    if os.path.abspath(target) == os.path.abspath(fname):
        target += "_unpacked"
    with _alone_in(parent):
        # The rename comes last, so a target that is no older than its archive is whole.
        if os.path.exists(target) and os.path.getmtime(target) >= os.path.getmtime(fname):
            return target
        with tempfile.TemporaryDirectory(dir=parent or ".", prefix=".sampan-") as draft:
            _unpack(fname, unpacked := os.path.join(draft, "contents"))
            source = os.path.join(unpacked, single) if single else unpacked
            if os.path.isdir(target):
                shutil.copytree(source, target, dirs_exist_ok=True)  # the user may keep other files there
            else:
                os.replace(source, target)
        os.utime(target)
    return target


def _get_unique_endpoints(trainer_endpoints: Iterable[str]) -> set[str]:
    """One `host:port` for each host, which is the process that downloads for it."""
    return set({endpoint.partition(":")[0]: endpoint for endpoint in sorted(trainer_endpoints, reverse=True)}.values())
