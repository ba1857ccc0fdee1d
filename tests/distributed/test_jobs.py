import json
import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import time
import venv
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import sampan
from sampan.distributed import fleet
from tests.distributed.jobs import HERE, LAUNCH, MPIEXEC, ON_RANKS, still_running

FAILING = """
import os, sys, time, sampan
def work():
    sampan.distributed.init_parallel_env()
    if sampan.distributed.get_rank() == 1:
        os.system("sleep 60 &") if "PADDLE_NNODES" in os.environ else None
        with open("failed", "w") as file:
            file.write(open("/proc/self/maps").read())
        {}
    sampan.distributed.barrier()
if __name__ == "__main__":
    sampan.distributed.spawn(work, nprocs=2) if sys.argv[1:] else work()
"""


@pytest.mark.parametrize("count", [2, 4])
def test_ranks_agree_with_one_process(run, tmp_path, count):
    result = run(*LAUNCH, count, *ON_RANKS)
    assert result.returncode == 0, result.stderr
    for rank in range(count):
        assert " passed" in (tmp_path / f"log/workerlog.{rank}").read_text()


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
    shared = re.findall(r"/dev/shm/\S+", (tmp_path / "failed").read_text())
    assert not list(filter(os.path.exists, shared))


@pytest.mark.parametrize("waits_for_a_host", [False, True])
def test_a_killed_launcher_leaves_no_process(run, tmp_path, waits_for_a_host):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    hosts = ["--master", f"127.0.0.1:{port}", "--nnodes", "2", "--rank", "0"] if waits_for_a_host else []
    script = "touch started" if waits_for_a_host else "touch started; sleep 60"
    with subprocess.Popen([*LAUNCH, "1", *hosts, "sh", "-c", script], cwd=tmp_path) as launcher:
        while launcher.poll() is None and not (tmp_path / "started").exists():
            time.sleep(0.05)
        time.sleep(0.3)  # for a rank that ends, after which only mpiexec is left
        started = psutil.Process(launcher.pid).children(recursive=True)
        launcher.kill()
    assert started and not still_running(started)


LEAVING = """
import time, sampan, sampan.distributed as dist
world = dist.init_parallel_env()
dist.destroy_process_group()
dist.init_parallel_env()
try:
    dist.barrier(world)
except RuntimeError as error:
    print(error, "训练")
task = dist.all_reduce(x := sampan.ones([1_000_000]), sync_op=False)
if dist.get_rank() == 1:
    time.sleep(0.3)
    assert task.wait() and (x == 2).all()
"""


def test_a_rank_may_end_without_waiting_and_print_in_any_encoding(run, tmp_path):
    (tmp_path / "job.py").write_text(LEAVING, "utf-8")
    result = run("sh", "-c", '"$@" >shown', "sh", *LAUNCH, 2, "job.py", PYTHONIOENCODING="gbk")
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "shown").read_text("gbk").endswith("has been destroyed. 训练\n")


INTERRUPTED = """
import os, signal, time, psutil, sampan
def work(parent):
    os.kill(parent, signal.SIGINT)
    time.sleep(60)
if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        sampan.distributed.spawn(work, [os.getpid()], nprocs=1)
    except KeyboardInterrupt:
        print("left", psutil.Process().children())
"""


def test_ctrl_c_ends_the_ranks_of_spawn(run, tmp_path):
    (tmp_path / "job.py").write_text(INTERRUPTED)
    assert run(sys.executable, "job.py").stdout.endswith("left []\n")


def test_two_launchers_make_one_job(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        hosts = ["--master", f"127.0.0.1:{probe.getsockname()[1]}", "--nnodes", 2]
    (tmp_path / "job.py").write_text(
        "from sampan.distributed import fleet; print(fleet.init(None, True).util.all_gather(7))"
    )
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda rank: run(*LAUNCH, 1, *hosts, "--rank", rank, "job.py"), [1, 0]))
    assert [(result.returncode, result.stdout) for result in results] == [(0, "[7, 7]\n")] * 2, results


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["--rank", 1], "there are 1 hosts"),
        (["--master", "127.0.0.1:99999", "--nnodes", 2, "--rank", 0], "but is 99999"),
    ],
)
def test_hosts_that_cannot_be_are_refused(run, options, shown):
    result = run(*LAUNCH, 1, *options, "true")
    assert result.returncode == 2 and shown in result.stderr


def test_a_program_that_cannot_start_is_named(run):
    result = run(*LAUNCH, 1, "./absent")
    assert result.returncode == 127 and "No such file or directory: './absent'" in result.stderr


@pytest.mark.skipif(not shutil.which("mpiexec.openmpi"), reason="needs Debian's openmpi-bin")
def test_with_open_mpi(run, tmp_path):
    # An environment with the same packages, where the mpich wheel's mpiexec is not to be found.
    venv.create(tmp_path / "env", symlinks=True)
    (tmp_path / "env/bin/mpiexec").symlink_to(shutil.which("mpiexec.openmpi"))
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n")
    python = tmp_path / "env/bin/python"
    variables = {"MPI4PY_MPIABI": "openmpi", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_pml": "ob1"}
    variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    result = run(python, *LAUNCH[1:], 4, *ON_RANKS, **variables)
    assert result.returncode == 0, result.stderr
    (tmp_path / "job.py").write_text(FAILING.format("1 / 0"))
    for start in ([python, *LAUNCH[1:], 2], ["mpiexec.openmpi", "--oversubscribe", "-n", 2, python]):
        result = run(*start, "job.py", **variables)
        assert result.returncode != 0 and "ZeroDivisionError" in result.stderr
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
    with pytest.raises(NotImplementedError, match="'xccl'"):
        sampan.distributed.new_group(backend="xccl")
    with pytest.raises(NotImplementedError, match="pipeline"):
        fleet.DistributedStrategy().pipeline = True
    with pytest.warns(UserWarning, match="no key 'mp_degre'"):
        fleet.DistributedStrategy().hybrid_configs = {"mp_degre": 2}


def test_pickles_of_a_lone_process_still_work():
    group = pickle.loads(pickle.dumps(sampan.DataParallel(sampan.nn.Layer()).group))
    assert sampan.distributed.get_world_size(group) == 1
    older = b"csampan.distributed.fleet.meta_parallel\n_RandomStreams\n)\x81}Vstates_\n}sb."
    (tracker := pickle.loads(older)).add("mine", 3)
    assert tracker.seeds_ == {3}


@pytest.mark.skipif(sampan.is_compiled_with_cuda(), reason="there is a GPU")
def test_nccl_without_a_card_says_what_is_missing(run):
    with pytest.raises(NotImplementedError, match="NCCL works only between GPUs"):
        sampan.distributed.new_group(backend="nccl")
    result = run(*LAUNCH, 1, "--gpus", "0", "true")
    assert result.returncode == 2 and "gpu:0" in result.stderr


SURROUNDINGS = """
import json, os, paddle
before = paddle._core.thread_count()
paddle.distributed.init_parallel_env()
env = paddle.distributed.ParallelEnv()
facts = [before, paddle._core.thread_count(), env.rank, env.world_size, os.environ["PADDLE_LOCAL_RANK"]]
json.dump([*facts, env.trainer_endpoints.index(env.current_endpoint)], open(f"rank{env.rank}", "w"))
"""


def test_paddles_launcher_sets_its_variables_and_the_ranks_share_the_cores(run, tmp_path, monkeypatch):
    for name in ("OMP_NUM_THREADS", "SAMPAN_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "job.py").write_text(SURROUNDINGS)
    result = run(sys.executable, "-m", "sampan", "-m", "paddle.distributed.launch", "--nproc_per_node", 2, "job.py")
    assert result.returncode == 0, result.stderr
    for rank in range(2):
        cores, *facts = json.loads((tmp_path / f"rank{rank}").read_text())
        assert facts == [max(cores // 2, 1), rank, 2, str(rank), rank]
