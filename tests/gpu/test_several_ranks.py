"""Ranks that have a card each, joined by NCCL."""

import os
import sys
import textwrap
import time

import pytest

import sampan
from tests.distributed.jobs import LAUNCH, MPIEXEC, ON_RANKS, run  # noqa: F401

pytestmark = pytest.mark.usefixtures("two_cards")

# Simulated cards are slow, so they run only some of the checks unless SAMPAN_LONG_TESTS is set.
SAMPLES = {
    2: "check_collectives or only_one_rank or backward_goes_on or (overflow and p_g_os) or scaler or evaluate",
    4: "check_collectives or degrees1",
}
PRELUDE = """
import ctypes, os, warnings, pytest, sampan
from sampan import distributed as dist, nn, to_tensor as T
R = dist.get_rank()
def counted(name):
    return ctypes.CDLL("libcuda.so.1").simulatorCount(name.encode())
"""


@pytest.fixture
def job(run, tmp_path):  # noqa: F811
    def job(code, start=(*LAUNCH, 2, "--gpus", "0,1"), fails=False, **variables):
        (tmp_path / "job.py").write_text(PRELUDE + textwrap.dedent(code))
        result = run(*start, "job.py", **variables)
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return job


@pytest.mark.parametrize("count", [2, 4])
def test_ranks_agree_with_one_process(run, tmp_path, count):  # noqa: F811
    is_simulated = sampan.device.cuda.get_device_name(0).startswith("Simulated")
    if not is_simulated and sampan.device.cuda.device_count() < count:
        pytest.skip(f"there are not {count} cards")
    sample = ["-k", SAMPLES[count]] if is_simulated and not os.environ.get("SAMPAN_LONG_TESTS") else []
    cards = ",".join(map(str, range(count)))
    result = run(*LAUNCH, count, "--gpus", cards, *ON_RANKS, *sample, SIMULATED_CARDS=str(count))
    assert result.returncode == 0, result.stderr
    assert all(" passed" in (tmp_path / f"log/workerlog.{rank}").read_text() for rank in range(count))


def test_each_rank_gets_the_card_that_it_was_given(job):
    code = """
        dist.init_parallel_env()
        assert (sampan.get_device(), dist.ParallelEnv().device_id) == (f"gpu:{1 - R}", 1 - R)
        assert dist.get_backend() == "NCCL" and int(sampan.version.nccl()) > 22800
        # Tensors elsewhere: on the host, on the other card, and in a group that is told to use MPI.
        for place, group in (("cpu", None), (f"gpu:{R}", None), ("gpu", dist.new_group(backend="gloo"))):
            dist.all_reduce(x := T([R + 1.0], place=place), group=group)
            assert x.item() == 3 and x.place == T(0, place=place).place
        with pytest.raises(ValueError, match="whichever rank"):
            dist.irecv(T(0))
        dist.destroy_process_group()
    """
    job(code, (*LAUNCH, 2, "--gpus", "1,0"))


def test_contiguous_tensors_stay_on_their_cards(job, counted):
    job("""
        dist.init_parallel_env()
        x, parts = T([R + 1.0] * 100), [T([0.0] * 100) for _ in range(2)]
        net = sampan.DataParallel(nn.Linear(300, 300, bias_attr=False))
        net._layers.weight.grad = T([[float(R)] * 300] * 300)
        names = "uploads", "downloads", "nccl launches"
        before = list(map(counted, names))
        dist.all_reduce(x)
        dist.broadcast(x, 1)
        dist.all_gather(parts, x)
        net._reducer.finish()
        assert [counted(name) - earlier for name, earlier in zip(names, before)] == [0, 0, 4]
        assert parts[1 - R].tolist() == [3] * 100 and net._layers.weight.grad.numpy().max() == 0.5
        # A model that has gone leaves its communicator to the next.
        for _ in range(3):
            net = None
            net = sampan.DataParallel(nn.Linear(2, 2))
        assert counted("nccl communicators") == 2
    """)


def test_a_transfer_follows_the_work_of_the_current_stream(job):
    job("""
        dist.init_parallel_env()
        source = T([R + 1.0] * 1000)
        sampan.device.synchronize()
        with sampan.device.stream_guard(sampan.device.Stream()):
            task = dist.all_reduce(x := source.clone(), sync_op=False)
        assert task.wait() and x.tolist() == [3] * 1000
    """)


@pytest.mark.parametrize("is_chosen_first", [True, False])
def test_under_mpiexec_a_hosts_ranks_take_its_cards_in_turn(job, is_chosen_first):
    steps = ['sampan.set_device("gpu")', "dist.init_parallel_env()"]
    code = f"""
        {"; ".join(steps if is_chosen_first else steps[::-1])}
        net = sampan.DataParallel(nn.Linear(1, 1))
        net(T([[float(R)]])).backward()
        assert (sampan.get_device(), dist.get_backend()) == (f"gpu:{{R}}", "NCCL")
        assert net._layers.weight.grad.item() == 0.5
    """
    job(code, MPIEXEC)


def test_ranks_that_share_a_card_go_through_the_host(job):
    code = """
        sampan.set_device("gpu:0")
        with pytest.warns(RuntimeWarning, match="ranks 0 and 1 have the same card"):
            dist.init_parallel_env()
            net = sampan.DataParallel(nn.Linear(1, 1))
        net(T([[float(R)]])).backward()
        assert (dist.get_backend(), net._layers.weight.grad.item()) == ("MPI", 0.5)
        with pytest.raises(RuntimeError, match="NCCL cannot be used"):
            dist.new_group(backend="nccl")
    """
    job(code, MPIEXEC)


def test_spawn(job):
    code = """
        def work():
            dist.init_parallel_env()
            dist.all_reduce(x := T(R + 1))
            return str(x.place), x.item(), dist.get_backend()
        if __name__ == "__main__":
            results = [queue.get() for queue in dist.spawn(work, gpus="0,1").return_queues]
            assert results == [("Place(gpu:0)", 3, "NCCL"), ("Place(gpu:1)", 3, "NCCL")], results
    """
    job(code, [sys.executable])


def test_a_killed_rank_ends_the_job(job, tmp_path):
    code = """
        dist.init_parallel_env()
        if R == 1:
            open("failed", "w").close()
            os.kill(os.getpid(), 9)
        dist.all_reduce(T(1))
    """
    assert "Rank 1 was killed by SIGKILL" in job(code, fails=True).stderr
    assert time.time() - (tmp_path / "failed").stat().st_mtime < 10


def test_an_error_that_nccl_reports_later_is_raised(job, counted):
    job("""
        dist.init_parallel_env()
        group = dist.new_group()
        if R == 0:
            with pytest.raises(RuntimeError, match="NCCL cannot finish a transfer: a remote process"):
                dist.all_reduce(T(1), group=group)
        dist.destroy_process_group(group)
    """)


@pytest.mark.parametrize(
    ("mistake", "shown"),
    [("dist.send(T(1), 1 - R)", "would hang"), ("dist.all_reduce(T([1] * (R + 1)))", "NCCL calls differ")],
)
def test_the_simulator_notices_what_would_hang_real_cards(job, tmp_path, counted, mistake, shown):
    code = f"dist.init_parallel_env()\ntry:\n    {mistake}\nfinally:\n    dist.barrier()"
    job(code, fails=True, SIMULATED_NCCL_SECONDS="3")
    assert any(shown in log.read_text() for log in tmp_path.glob("log/*"))


@pytest.mark.parametrize(
    ("cards", "shown"), [("0,0", "different ones"), ("0,99", "different ones"), ("0", "each rank")]
)
def test_the_launcher_checks_its_cards(job, cards, shown):
    assert shown in job("", (*LAUNCH, 2, "--gpus", cards), fails=True).stderr
