import datetime
import functools

import numpy as np
import pytest

import sampan
from sampan import distributed as dist
from sampan import to_tensor as T
from sampan.distributed import fleet
from tests.distributed.on_ranks.training import RANKS, N, R

NEXT, PREVIOUS = (R + 1) % N, (R - 1) % N
LARGE = 100_000  # MPI copies a small message at once, which would hide one that is overwritten as it is sent


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "int64", "int16"])
def test_all_reduce_of_a_strided_view(dtype):
    for op, expected in ((dist.ReduceOp.SUM, sum), (dist.ReduceOp.MAX, max), (dist.ReduceOp.MIN, min)):
        whole = sampan.full([3, 2], R, dtype)
        dist.all_reduce(whole[:, 1], op, sync_op=False).wait()
        assert whole.astype("int64").tolist() == [[R, expected(RANKS)]] * 3


def test_all_reduce_is_exact_and_in_place():
    dist.all_reduce(large := T(2**58 + 1))
    assert large.item() == N * (2**58 + 1)
    address = (x := T([float(R)])).data_ptr()
    dist.all_reduce(x, dist.ReduceOp.AVG)
    assert (x.item(), x.data_ptr()) == ((N - 1) / 2, address)
    dist.all_reduce(z := T([R + 2j]))
    dist.all_reduce(either := T([R == 1, False, True]))
    dist.all_reduce(both := T([R == 1, False, True]), dist.ReduceOp.PROD)
    assert (z.item(), either.tolist(), both.tolist()) == (sum(RANKS) + 2j * N, [1, 0, 1], [0, 0, 1])
    dist.all_reduce(sampan.zeros([0]))


def test_collectives_with_a_root():
    dist.broadcast(x := T(R), 1)
    dist.reduce(y := T(R + 1), 1, dist.ReduceOp.PROD)
    assert (x.item(), y.item()) == (1, np.prod(range(1, N + 1)) if R == 1 else R + 1)
    dist.gather(T(R), some := [], 1)
    dist.scatter(x, [T(10 * R + i) for i in RANKS], 1)
    assert (list(map(int, some)), x.item()) == (RANKS if R == 1 else [], 10 + R)


def test_collectives_among_all():
    parts = [T(10 * R + i) for i in RANKS]
    dist.all_gather(every := [], T(R))
    dist.stream.all_gather(rows := sampan.zeros([N], "int64"), T(R))
    dist.reduce_scatter(y := T(0), parts)
    dist.alltoall(got := [], parts)
    assert list(map(int, every)) == rows.tolist() == RANKS
    assert (y.item(), list(map(int, got))) == (10 * sum(RANKS) + N * R, [10 * i + R for i in RANKS])


def test_a_result_may_be_one_of_the_inputs():
    def parts():
        return [sampan.full([LARGE], 10 * R + i, "int64") for i in RANKS]

    def values(*tensors):
        return [set(x.numpy().tolist()) for x in tensors]

    dist.scatter((given := parts())[0], given, 1)
    assert values(given[0]) == [{10 + R}]
    dist.reduce_scatter((given := parts())[0], given)
    assert values(given[0]) == [{10 * sum(RANKS) + N * R}]
    dist.alltoall(given := parts(), given)
    assert values(*given) == [{10 * i + R} for i in RANKS]
    dist.all_gather(given := parts(), given[R])
    assert values(*given) == [{11 * i} for i in RANKS]


def test_alltoall_single():
    dist.alltoall_single(even := sampan.zeros([N, 2], "int64"), T([[R, i] for i in RANKS]))
    assert even.tolist() == [[i, R] for i in RANKS]
    # Rank r sends r + i rows to rank i.
    sizes = [R + i for i in RANKS]
    sent = T(np.repeat([10 * R + i for i in RANKS], sizes))
    for call in (dist.alltoall_single, dist.stream.alltoall_single):
        call(got := sampan.zeros_like(sent), sent, sizes, sizes, sync_op=False).wait()
        assert got.tolist() == np.repeat([10 * i + R for i in RANKS], sizes).tolist()
    with pytest.raises(ValueError, match="does not make"):
        dist.alltoall_single(sampan.zeros([N + 1]), sampan.zeros([N + 1]))


def test_a_ring_of_sends():
    x = sampan.zeros([LARGE], "int64")
    calls = [dist.P2POp(dist.isend, sampan.full_like(x, R), NEXT), dist.P2POp(dist.irecv, x, PREVIOUS)]
    assert all(task.wait() for task in dist.batch_isend_irecv(calls)) and (x == PREVIOUS).all()
    if R % 2:
        dist.recv(x, PREVIOUS)
        assert (x == (R - 2) % N).all()
    else:
        dist.isend(x, NEXT).wait()


def test_objects():
    dist.all_gather_object(objects := [], {"rank": R})
    dist.broadcast_object_list(names := [str(R)], 1)
    dist.scatter_object_list(mine := [], RANKS, 0)
    assert (objects, names, mine) == ([{"rank": i} for i in RANKS], ["1"], [R])
    if R % 2:
        dist.recv_object_list(got := [None, None], PREVIOUS)
        assert got[0] == str(PREVIOUS) * LARGE and got[1].tolist() == [PREVIOUS]
    else:
        dist.send_object_list([str(R) * LARGE, T([R])], dst_in_group=NEXT)


def test_a_group_of_some_ranks():
    dist.all_reduce(x := T(R + 1), group=(group := dist.new_group([0, N - 1])))
    assert (x.item(), dist.get_world_size(group)) == ((N + 1, 2) if R in (0, N - 1) else (R + 1, -1))


def test_waiting_for_a_rank_that_never_sends_ends():
    group = dist.new_group(backend="mpi", timeout=datetime.timedelta(seconds=0.05))
    with pytest.raises(TimeoutError, match="receiving objects has waited"):
        dist.recv_object_list([None], NEXT, group)


def test_tensors_of_different_sizes_are_an_error():
    group = dist.new_group(backend="mpi")
    if R == 0:
        dist.send(sampan.zeros([2]), 1, group)
    elif R == 1:
        with pytest.raises(ValueError, match="rank 0 sent 16 bytes for a tensor of 24"):
            dist.recv(sampan.zeros([3]), 0, group)


@pytest.mark.parametrize("call", [dist.all_reduce, functools.partial(dist.broadcast, src=0)])
@pytest.mark.parametrize(
    ("size", "dtype", "shown"), [(3, "int32", "2 to 3"), (0, "int32", "0 to 2"), (2, "float32", "2 to 2")]
)
def test_a_collective_of_unlike_tensors_is_an_error_on_every_rank(call, size, dtype, shown):
    x = sampan.zeros([size], dtype) if R == 0 else sampan.zeros([2], "int32")
    with pytest.raises(ValueError, match=f"one size and dtype. They have {shown} elements"):
        call(x, group=dist.new_group(backend="mpi"))


def test_collectives_in_a_graph():
    @sampan.jit.to_static(full_graph=True)
    def total(x):
        x, parts = x + 1, []
        dist.all_reduce(x)
        dist.all_gather(parts, x)
        return sampan.concat(parts)

    assert [total(T([i])).tolist() for i in (1, 2)] == [[2 * N] * N, [3 * N] * N]


def test_fleet_util(capsys):
    fleet.init(fleet.UserDefinedRoleMaker(True, current_id=R, worker_num=N))
    assert (fleet.rank(), fleet.local_rank(), fleet.nranks()) == (R, R, N)
    assert fleet.util.all_reduce([R, -R], "max").tolist() == [N - 1, 0]
    shards = fleet.util.all_gather(fleet.util.get_file_shard(list("abcde")))
    assert list(map("".join, shards)) == {2: ["abc", "de"], 4: ["ab", "c", "d", "e"]}[N]
    fleet.util.print_on_rank("hello", 1)
    assert capsys.readouterr().out == "hello\n" * (R == 1)
    dist.gloo_init_parallel_env(R, N, "127.0.0.1:6070")
    dist.gloo_barrier()
    with pytest.raises(RuntimeError, match=f"was started as rank {R} of {N}"):
        dist.gloo_init_parallel_env(R, N + 1, "127.0.0.1:6070")
