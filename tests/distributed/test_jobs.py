import os
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import psutil
import pytest

import sampan
from sampan.distributed import fleet

HERE = Path(__file__).parent
LAUNCH = [sys.executable, "-m", "sampan.distributed.launch", "--nproc_per_node"]
MPIEXEC = [Path(sysconfig.get_path("scripts"), "mpiexec"), "-n", 2, sys.executable]

FAILING = """
import os, sys, time, sampan
def work():
    sampan.distributed.init_parallel_env()
    if sampan.distributed.get_rank() == 1:
        os.system("sleep 60 &") if "PADDLE_NNODES" in os.environ else None
        open("failed", "w").close()
        {}
    sampan.distributed.barrier()
if __name__ == "__main__":
    sampan.distributed.spawn(work, nprocs=2) if sys.argv[1:] else work()
"""


def left_in(folder):
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(folder)]


@pytest.fixture
def run(tmp_path):
    def run(*command):
        variables = {**os.environ, "UCX_TLS": "self,sm", "OPENBLAS_NUM_THREADS": "1"}
        command = list(map(str, command))
        return subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=90)

    yield run
    _, alive = psutil.wait_procs(left_in(tmp_path), timeout=3)
    for process in alive:
        process.kill()
    assert not alive


@pytest.mark.parametrize("count", [2, 4])
def test_ranks_agree_with_one_process(run, tmp_path, count):
    result = run(*LAUNCH, count, HERE / "on_each_rank.py")
    assert result.returncode == 0, result.stderr
    for rank in range(count):
        assert f"rank {rank} of {count} agrees" in (tmp_path / f"log/workerlog.{rank}").read_text()


@pytest.mark.parametrize(
    ("command", "fault", "shown"),
    [
        ([*LAUNCH, 2, "job.py"], "1 / 0", "ZeroDivisionError"),
        ([*LAUNCH, 2, "job.py"], "os.kill(os.getpid(), 9)", "Rank 1 was killed by SIGKILL"),
        ([*MPIEXEC, "job.py"], "sys.exit('gave up')", "gave up"),
        ([sys.executable, "job.py", "spawn"], "1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_failing_rank_ends_the_job(run, tmp_path, command, fault, shown):
    (tmp_path / "job.py").write_text(FAILING.format(fault))
    result = run(*command)
    assert result.returncode != 0 and shown in result.stderr
    assert time.time() - (tmp_path / "failed").stat().st_mtime < 10


def test_a_restarted_run_gives_the_same_weights(run, tmp_path):
    example = HERE.parents[1] / "examples/train_on_several_ranks.py"
    for name, epochs in (("whole", 2), ("resumed", 1), ("resumed", 2)):
        result = run(*LAUNCH, 2, example, "--epochs", epochs, "--checkpoint", name)
        assert result.returncode == 0, result.stderr
    assert "epoch 1" not in result.stdout
    whole, resumed = (sampan.load(str(tmp_path / name))["net"] for name in ("whole", "resumed"))
    assert [x.tolist() for x in whole.values()] == [x.tolist() for x in resumed.values()]


def test_what_is_not_offered_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="Parameter-server"):
        fleet.init()
    with pytest.raises(NotImplementedError, match="NCCL"):
        sampan.distributed.new_group(backend="nccl")
    with pytest.raises(NotImplementedError, match="pipeline"):
        fleet.DistributedStrategy().pipeline = True
