import hashlib
import io
import os
import sys
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sampan
from sampan import hub
from sampan.utils import download


def md5(data):
    return hashlib.md5(data).hexdigest()


def tarred(files):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, body in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(body)
            archive.addfile(member, io.BytesIO(body))
    return data.getvalue()


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return data.getvalue()


def test_a_file_is_fetched_once_and_again_if_damaged(server, tmp_path, monkeypatch):
    monkeypatch.setattr(download, "WEIGHTS_HOME", str(tmp_path / "权重"))
    body = server.files["/w.pdparams?key=1"] = bytes(2048)
    fetch = lambda: Path(download.get_weights_path_from_url(f"{server.url}/w.pdparams?key=1", md5(body).upper()))  # noqa: E731
    assert fetch() == fetch() == tmp_path / "权重/w.pdparams"
    assert len(server.asked) == 1
    fetch().write_bytes(b"damaged")
    assert fetch().read_bytes() == body


@pytest.mark.parametrize(
    ("path", "checksum", "withheld", "cause"),
    [("/a", md5(b"other"), 0, "its md5 is"), ("/a", None, 5, "3 of 8 bytes"), ("/b/a", None, 0, "404")],
)
def test_a_failed_download_names_its_cause_and_keeps_the_old_file(server, tmp_path, path, checksum, withheld, cause):
    server.files["/a"], server.bytes_withheld = b"new", withheld
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(RuntimeError, match=cause):
        download.get_path_from_url(server.url + path, tmp_path, checksum, check_exist=False)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"a": b"old"}


@pytest.mark.parametrize("pack", [tarred, zipped])
@pytest.mark.parametrize(
    ("names", "result", "probe"),
    [(["one.txt"], "one.txt", ""), (["top/a", "top/b"], "top", "b"), (["a", "sub/b"], "pack", "sub/b")],
)
def test_archives_are_unpacked(server, tmp_path, pack, names, result, probe):
    server.files["/pack.bin"] = pack(dict.fromkeys(names, b"text"))
    for _ in range(2):
        path = download.get_path_from_url(f"{server.url}/pack.bin", str(tmp_path))
        assert path == str(tmp_path / result)
        assert Path(path, probe).read_bytes() == b"text"
    assert sorted(os.listdir(tmp_path)) == sorted(["pack.bin", result])


def test_many_who_ask_at_once_share_one_download(server, tmp_path):
    server.files["/pack.tgz"] = tarred({f"top/{number}": b"text" for number in range(50)})

    def count_files(_):
        return len(os.listdir(download.get_path_from_url(f"{server.url}/pack.tgz", str(tmp_path / "cache"))))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_files, range(4))) == [50] * 4
    assert len(server.asked) == 1


@pytest.mark.parametrize("path", ["/my 权重/w", "/my%20%E6%9D%83%E9%87%8D/w"])
def test_an_address_may_be_quoted_or_not(server, tmp_path, path):
    server.files["/my%20%E6%9D%83%E9%87%8D/w"] = b"text"
    assert Path(download.get_path_from_url(server.url + path, tmp_path)).read_bytes() == b"text"


@pytest.mark.parametrize("name", ["../outside", "top/../../outside"])
def test_an_archive_cannot_write_outside_its_folder(server, tmp_path, name):
    server.files["/pack.tgz"] = tarred({name: b"text"})
    with pytest.raises(ValueError, match="lead out"):
        download.get_path_from_url(f"{server.url}/pack.tgz", str(tmp_path / "cache"))
    assert [path.name for path in tmp_path.rglob("*")] == ["cache", "pack.tgz"]


def test_only_http_addresses_are_fetched(tmp_path):
    with pytest.raises(AssertionError, match="not an HTTP"):
        download.get_path_from_url((tmp_path / "a").as_uri(), str(tmp_path))


HUBCONF = b'''
dependencies = ["numpy"]
def _hidden(): pass
def tiny(width=2):
    """A small one."""
    import hub_neighbour
    return hub_neighbour.FACTOR * width
'''


def test_hub_runs_a_repository(server, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "HUB_DIR", str(tmp_path))
    monkeypatch.setattr(hub, "_SOURCES", {"github": (server.url + "/{owner}/{name}/{branch}.zip", "main")})
    server.files["/me/nets/main.zip"] = zipped({"nets/hubconf.py": HUBCONF, "nets/hub_neighbour.py": b"FACTOR = 3"})
    path_before = list(sys.path)
    assert hub.list("me/nets") == ["tiny"]
    assert hub.help("me/nets:main", "tiny") == "A small one."
    assert hub.load("me/nets", "tiny", width=5) == 15
    assert len(server.asked) == 1
    server.files["/me/nets/main.zip"] = zipped({"nets/hubconf.py": b"def newer(): pass"})
    assert hub.list("me/nets", force_reload=True) == ["newer"]
    with pytest.raises(RuntimeError, match="has no model 'tiny'"):
        hub.load("me/nets", "tiny")
    assert sys.path == path_before


def test_hub_names_what_a_local_folder_lacks(tmp_path):
    with pytest.raises(RuntimeError, match="has no hubconf.py"):
        hub.list(tmp_path, "local")
    (tmp_path / "hubconf.py").write_text("dependencies = ['no_such_package']")
    with pytest.raises(RuntimeError, match="not installed: no_such_package"):
        hub.list(tmp_path, "local")


def test_a_state_dict_is_checked_against_the_hash_in_its_name(server, tmp_path):
    sampan.save({"w": sampan.ones([2])}, str(tmp_path / "source"))
    body = (tmp_path / "source").read_bytes()
    name = f"/w-{hashlib.sha256(body).hexdigest()[:8]}.pdparams"
    server.files |= {name: body, "/w-00000000.pdparams": body}
    assert hub.load_state_dict_from_url(server.url + name, tmp_path, check_hash=True)["w"].tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="its sha256 is"):
        hub.load_state_dict_from_url(f"{server.url}/w-00000000.pdparams", tmp_path, check_hash=True)
