import multiprocessing
import os
import random
import select
import signal
import subprocess
import sys
import time
import traceback

import numpy as np
import pytest

import sampan
from sampan import io

in_and_out_of_process = pytest.mark.parametrize("workers", [0, 2])


class Computed(io.Dataset):
    def __init__(self, function, size=6):
        self.function, self.size = function, size

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.size


class Shared(io.IterableDataset):
    def __iter__(self):
        info = io.get_worker_info()
        return iter(range(7) if info is None else range(info.id, 7, info.num_workers))


class RecordError(Exception):
    def __init__(self, file, line):
        super().__init__(f"{file}:{line}")
        self.line = line


def lists(loader):
    return [batch.tolist() for batch in loader]


@in_and_out_of_process
def test_batches_arrive_in_order_with_their_structure(workers):
    data = Computed(lambda i: (i, {"x": np.full(2, i, "uint8"), "t": sampan.to_tensor([i / 2])}, str(i)), 5)
    batches = list(io.DataLoader(data, batch_size=2, num_workers=workers))
    assert [batch[0].tolist() for batch in batches] == [[0, 1], [2, 3], [4]]
    _, fields, texts = batches[1]
    assert (fields["x"].dtype, fields["x"].tolist()) == (sampan.uint8, [[2, 2], [3, 3]])
    assert (fields["t"].tolist(), texts) == ([[1], [1.5]], ["2", "3"])
    assert multiprocessing.active_children() == []


@pytest.mark.parametrize("use_shared_memory", [False, True])
def test_large_batches(use_shared_memory):
    data = Computed(lambda i: (np.full(100_001, i, "int8"), np.arange(50_000.0) + i))
    loader = io.DataLoader(data, num_workers=2, use_shared_memory=use_shared_memory)
    for index, batch in zip(range(6), loader, strict=True):
        for field, expected in zip(batch, data[index], strict=True):
            np.testing.assert_array_equal(field.numpy()[0], expected)


def test_long_index_lists_do_not_deadlock():
    loader = io.DataLoader(range(600_000), batch_size=200_000, num_workers=1, use_shared_memory=False, timeout=20)
    assert [batch[-1].item() for batch in loader] == [199_999, 399_999, 599_999]


@in_and_out_of_process
def test_tensor_data_sets(workers):
    data = io.TensorDataset([sampan.arange(6).reshape([3, 2]), np.arange(3)])
    (batch,) = io.DataLoader(data, batch_sampler=[[2, 0]], num_workers=workers)
    assert lists(batch) == [[[4, 5], [0, 1]], [2, 0]]


def test_iterable_data_sets():
    assert lists(list(io.DataLoader(Shared(), batch_size=3))) == [[0, 1, 2], [3, 4, 5], [6]]
    loader = io.DataLoader(Shared(), batch_size=3, num_workers=2, persistent_workers=True)
    assert lists(loader) == lists(loader) == [[0, 2, 4], [1, 3, 5], [6]]
    assert len(list(io.DataLoader(io.ChainDataset([Shared(), Shared()]), batch_size=4, drop_last=True))) == 3


@in_and_out_of_process
def test_without_batching(workers):
    loader = io.DataLoader([np.arange(2), np.arange(3)], batch_size=None, collate_fn=np.flip, num_workers=workers)
    assert (len(loader), lists(loader)) == (2, [[1, 0], [2, 1, 0]])


@pytest.mark.parametrize(
    ("sample", "error", "message"),
    [
        (np.ones, ValueError, r"\(0,\), \(1,\)"),
        (range, RuntimeError, "fields"),
        (lambda _: None, TypeError, "NoneType"),
    ],
)
def test_samples_that_cannot_be_stacked(sample, error, message):
    with pytest.raises(error, match=message):
        list(io.DataLoader(Computed(sample), batch_size=2))


@in_and_out_of_process
@pytest.mark.parametrize("error", [KeyError("k"), RecordError("a.csv", 3), FileNotFoundError(2, "gone", "a.png")])
def test_an_exception_arrives_in_its_place_and_iteration_goes_on(workers, error):
    def read_record(index):
        if index == 1:
            raise error
        return index

    batches = iter(io.DataLoader(Computed(read_record, 3), num_workers=workers))
    assert next(batches).item() == 0
    with pytest.raises(type(error)) as caught:
        next(batches)
    assert (str(caught.value), vars(caught.value)) == (str(error), vars(error))
    assert "read_record" in "".join(traceback.format_exception(caught.value))
    assert lists(batches) == [[2]]


def test_an_exception_of_a_local_class_keeps_its_type():
    class LocalError(Exception):
        pass

    def fail(_):
        raise LocalError("no name to pickle")

    with pytest.raises(LocalError, match="no name"):
        list(io.DataLoader(range(2), num_workers=1, worker_init_fn=fail))


@in_and_out_of_process
def test_stop_iteration_does_not_end_the_epoch_quietly(workers):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(io.DataLoader(Computed(lambda _: next(iter(()))), num_workers=workers))


@pytest.mark.parametrize("persistent", [False, True])
def test_random_numbers_differ_between_workers_and_epochs_yet_repeat(persistent):
    data = Computed(lambda _: np.array([random.random(), np.random.rand(), sampan.rand([], "float64").item()]), 4)

    def two_epochs():
        np.random.seed(5)
        loader = io.DataLoader(data, num_workers=2, persistent_workers=persistent)
        return np.ravel([lists(loader), lists(loader)]).tolist()

    draws = two_epochs()
    assert len(set(draws)) == 24
    assert draws == two_epochs()


def test_persistent_workers_are_reused_and_an_abandoned_epoch_leaves_nothing():
    loader = io.DataLoader(Computed(lambda i: np.array([i, os.getpid()])), num_workers=2, persistent_workers=True)
    next(iter(loader))
    assert multiprocessing.active_children() == []
    assert lists(loader) == lists(loader)
    del loader
    assert multiprocessing.active_children() == []


def test_timeout():
    with pytest.raises(RuntimeError, match="timed out after 0.1 seconds"):
        list(io.DataLoader(Computed(lambda _: time.sleep(60)), num_workers=1, timeout=0.1))
    assert multiprocessing.active_children() == []


def test_a_dead_worker_is_an_error():
    with pytest.raises(RuntimeError, match="worker 0 .* signal 9"):
        list(io.DataLoader(Computed(lambda _: os.kill(os.getpid(), signal.SIGKILL)), num_workers=2))


def test_workers_do_not_outlive_a_killed_parent():
    script = """if True:
        import time, sampan
        def announce(_):
            print(flush=True)
            time.sleep(60)
        list(sampan.io.DataLoader(range(4), num_workers=1, worker_init_fn=announce))
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"\n"
        parent.kill()
        # The pipe ends once no process holds it.
        assert select.select([parent.stdout], [], [], 20)[0]
        assert parent.stdout.read() == b""
