"""Compiling and the disk cache, as a new process sees them."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gpu.test_processes import run

ADD = """
    x = sampan.to_tensor([1.0, 2.0], place="gpu:0")
    assert (x + x).tolist() == [2.0, 4.0]
"""


def fnv1a(data):
    value = 0xCBF29CE484222325
    for byte in data:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def entry_after_a_run(folder):
    run(ADD, SAMPAN_KERNEL_CACHE=str(folder))
    (entry,) = folder.iterdir()
    return entry


def test_an_entry_has_version_1_of_the_format_and_is_used_again(tmp_path):
    entry = entry_after_a_run(tmp_path / "new")
    line, _, rest = entry.read_bytes().partition(b"\n")
    key_size, checksum = map(int, re.fullmatch(rb"sampan-kernel 1 (\d+) (\d+)", line).groups())
    assert (entry.name, checksum) == (f"{fnv1a(rest[:key_size])}.kernel", fnv1a(rest[key_size:]))
    assert entry.parent.stat().st_mode & 0o077 == 0
    written = entry.stat().st_ino
    assert entry_after_a_run(entry.parent).stat().st_ino == written


DAMAGE = {
    "emptied": lambda data: b"",
    "cut short": lambda data: data[:-100],
    "a changed image": lambda data: data[:-2000] + bytes([data[-2000] ^ 1]) + data[-1999:],
    "another kernel": lambda data: data.replace(b"return x + y;", b"return x - y;"),
    "a later version": lambda data: data.replace(b"sampan-kernel 1", b"sampan-kernel 2"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_compiled_again(tmp_path, damage):
    entry = entry_after_a_run(tmp_path)
    entry.write_bytes(damaged := DAMAGE[damage](entry.read_bytes()))
    assert entry_after_a_run(tmp_path).read_bytes() != damaged


def test_processes_that_race_leave_one_whole_entry(tmp_path):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run(ADD, SAMPAN_KERNEL_CACHE=str(tmp_path)), range(3)))
    (entry,) = tmp_path.iterdir()
    written = entry.stat().st_ino
    assert entry_after_a_run(tmp_path).stat().st_ino == written


def sparse_file(path, mebibytes, time):
    with path.open("wb") as file:
        file.truncate(mebibytes * 2**20)
    os.utime(path, (time, time))


def test_a_full_cache_loses_what_has_gone_unused_for_longest(tmp_path):
    used_again = entry_after_a_run(tmp_path)
    os.utime(used_again, (1, 1))
    kept = {"1.kernel": 300, "2.kernel": 200}
    lost = {"3.kernel": 20, "4.kernel.a1B2c3": 1, "5.kernel": 1}
    foreign = {"notes.kernel": 600, "6.kernel.old": 600, "7": 600}
    for age, (name, size) in enumerate({**kept, **lost, **foreign}.items()):
        sparse_file(tmp_path / name, size, 100 - age)
    before = set(tmp_path.iterdir())
    run(ADD + "    x * x", SAMPAN_KERNEL_CACHE=str(tmp_path))
    after = set(tmp_path.iterdir())
    assert {path.name for path in before - after} == set(lost)
    assert len(after - before) == 1


def test_a_loss_and_its_gradient_compile_only_what_they_launch(tmp_path):
    loss = """
        sampan.set_device("gpu:0")
        x = sampan.to_tensor([[1.0, 2.0]], stop_gradient=False)
        sampan.nn.functional.cross_entropy(x, sampan.to_tensor([1])).backward()
    """
    run(loss, SAMPAN_KERNEL_CACHE=str(tmp_path))
    names = {re.search(rb"\(kThreads\) sampan_(\w+?)_float", entry.read_bytes())[1] for entry in tmp_path.iterdir()}
    assert names == {b"weigh_labels", b"softmax", b"reduce", b"loss_grad"}


@pytest.mark.parametrize("setting", ["", os.path.join(os.devnull, "kernels")])
def test_kernels_run_without_a_cache(tmp_path, setting):
    run(ADD, SAMPAN_KERNEL_CACHE=setting, XDG_CACHE_HOME=str(tmp_path))
    assert not list(tmp_path.iterdir())


def test_the_cache_is_in_the_users_folder_by_default(tmp_path, monkeypatch):
    monkeypatch.delenv("SAMPAN_KERNEL_CACHE", raising=False)
    run(ADD, XDG_CACHE_HOME=str(tmp_path))
    assert len(list(tmp_path.glob("sampan/kernels/*.kernel"))) == 1


def test_a_card_that_is_newer_than_nvrtc_gets_ptx(tmp_path, counted):
    run(ADD, SAMPAN_KERNEL_CACHE=str(tmp_path), SIMULATED_CAPABILITY="130")
    assert b"--gpu-architecture=compute_90" in next(tmp_path.iterdir()).read_bytes()


def test_a_card_that_is_older_than_nvrtc_knows_is_named(counted):
    with pytest.raises(AssertionError, match=r"compute capability is 61, but NVRTC compiles only for \[75, "):
        run(ADD, SIMULATED_CAPABILITY="61")
