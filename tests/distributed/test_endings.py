"""Jobs that end before all their ranks are done."""

import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.distributed.jobs import LAUNCH

SAVING = """
import os, pathlib, signal, sys, time
rank = int(os.environ["PADDLE_TRAINER_ID"])
def save(*_):
    time.sleep(float(sys.argv[2]))
    print("saved")
    sys.exit()
if rank == 0:
    signal.signal(signal.SIGTERM, save)
pathlib.Path(f"ready{rank}").touch()
while rank == 1 and sys.argv[1] == "fail":
    if os.path.exists("ready0"):
        sys.exit(7)
time.sleep(60)
"""


@pytest.mark.parametrize(("cause", "status"), [("fail", 7), ("signal", 143)])
def test_a_rank_may_save_its_work_on_sigterm(run, tmp_path, cause, status):
    (tmp_path / "job.py").write_text(SAVING)
    with subprocess.Popen([*LAUNCH, "2", "job.py", cause, "0.5"], cwd=tmp_path, stdout=subprocess.PIPE) as launcher:
        while launcher.poll() is None and len(list(tmp_path.glob("ready*"))) < 2:
            time.sleep(0.05)
        if cause == "signal":
            launcher.terminate()
        assert launcher.communicate()[0] == b"saved\n" and launcher.returncode == status


def test_a_failure_on_another_host_leaves_the_first_time_to_save(run, tmp_path):
    (tmp_path / "job.py").write_text(SAVING)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        hosts = ["--master", f"127.0.0.1:{probe.getsockname()[1]}", "--nnodes", 2]
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda rank: run(*LAUNCH, 1, *hosts, "--rank", rank, "job.py", "fail", 0.5), [0, 1])
    assert (first.returncode, first.stdout, second.returncode) == (1, "saved\n", 7)


# Rank 2 leaves. What it did before must not be held against it, though rank 1 comes late to the same call.
LEAVING = """
import atexit, time, sampan, sampan.distributed as dist
rank, x = dist.get_rank(), sampan.ones([2])
if rank == 2:
    atexit.register(lambda: (time.sleep(2.2), dist.barrier(), dist.gather(x, None, 0)))
dist.init_parallel_env()
if rank < 2:
    dist.barrier()
    time.sleep(2.2 * rank)
    dist.gather(x, parts := [], 0)
if rank == 0:
    assert len(parts) == 3
    def outcome(call):
        try:
            call()
        except TimeoutError as error:
            return "has ended without it" in str(error)
    calls = [lambda: dist.recv(x, 2), lambda: dist.all_reduce(x)]
    raise SystemExit(f"noticed {list(map(outcome, calls))}")
"""


def test_nobody_waits_for_a_rank_that_has_ended(run, tmp_path):
    (tmp_path / "job.py").write_text(LEAVING)
    assert "noticed [True, True]" in run(*LAUNCH, 3, "job.py").stderr


def test_nobody_waits_for_a_rank_that_never_joined(run, tmp_path):
    (tmp_path / "job.py").write_text("import sampan.distributed as dist; dist.get_rank() or dist.init_parallel_env()")
    result = run(*LAUNCH, 2, "job.py")
    assert result.returncode == 1 and "Rank 1 ended without calling init_parallel_env()" in result.stderr
