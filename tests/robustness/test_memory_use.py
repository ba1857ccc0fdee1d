"""Too much memory, very large tensors, and long runs. `SAMPAN_LONG_TESTS=1` runs them at full size."""

import gc
import sys
import tracemalloc

import numpy as np
import pytest

import sampan
from sampan import _core
from tests.robustness.children import LONG, run_child


@pytest.mark.parametrize(
    "allocate",
    [
        lambda x: sampan.zeros([2**50]) + x,
        lambda x: x.tile([2**25, 2**25]),
        lambda x: sampan.nn.functional.pad(x, [0, 2**50]),
        lambda x: sampan.arange(2**50),
    ],
)
def test_an_allocation_too_large_is_a_memory_error(allocate):
    x = sampan.ones([1])
    for function in (allocate, sampan.jit.to_static(allocate, full_graph=True)):
        with pytest.raises(MemoryError, match="cannot allocate"):
            function(x)


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2)])
@pytest.mark.parametrize("shape", [(3, 300, 700), (130, 5000, 1), (20000, 1, 7)])
def test_a_narrow_dtype_is_widened_a_part_at_a_time(shape, axis):
    values = np.random.default_rng(0).integers(-9, 9, shape, "int32")
    np.testing.assert_array_equal(sampan.to_tensor(values).sum(axis).numpy(), values.sum(axis))


def test_saving_makes_one_copy_and_loading_keeps_none(tmp_path):
    size, path = 10**7, tmp_path / "x.pdparams"
    x = sampan.ones([size], "uint8")
    gc.disable()
    tracemalloc.start()
    try:
        allocations = _core.memory_statistics()["allocations"]
        sampan.save({"x": x}, path)
        assert _core.memory_statistics()["allocations"] == allocations
        assert sampan.load(path)["x"].shape == [size]
        assert tracemalloc.get_traced_memory()[0] < size / 10
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.skipif(not LONG, reason="takes 5 GB")
def test_a_tensor_of_more_than_2_to_the_31_elements(tmp_path):
    def child():
        import resource

        import sampan

        resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2)  # room for two copies, and not for a wider one
        size = 2**31 + 6
        x = sampan.ones([size], "uint8")
        x[-2] = 9
        x[sampan.to_tensor([2**31 + 1])] = 5

        def verify(x):
            assert x.shape == [size] and x.sum().item() == (size + 12) % 256
            assert (x == 1).sum().item() == size - 2
            assert x[2**31 :].tolist() == [1, 5, 1, 1, 9, 1]
            assert x[[0, 2**31 + 1, -2]].tolist() == [1, 5, 9]
            assert x.argmax().item() == size - 2 and x.max().item() == 9
            assert (x == 1).reshape([2, -1]).sum(axis=1).tolist() == [size // 2, size // 2 - 2]
            assert x.reshape([-1, 2]).T[0, -1].item() == 9

        verify(x)
        sampan.save({"x": x}, "large.pdparams")
        del x
        verify(sampan.load("large.pdparams")["x"])

    run_child(tmp_path, child)
    (tmp_path / "large.pdparams").unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("work", "count"), [("train", 100_000), ("train_converted", 100_000), ("run_program", 100_000), ("convert", 10_000)]
)
def test_memory_stays_flat(tmp_path, work, count):
    def child(work, count):
        import gc
        import mmap
        import sys

        import numpy as np

        import sampan
        from sampan import nn, static

        if work == "run_program":
            sampan.enable_static()
        net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1D(8), nn.Dropout(), nn.Linear(8, 2))
        optimizer = sampan.optimizer.Adam(parameters=net.parameters())
        if work == "train_converted":
            net = sampan.jit.to_static(net, full_graph=True)
        if work == "run_program":
            optimizer.minimize(loss := net(static.data("x", [None, 4])).square().mean())
            (executor := static.Executor()).run(static.default_startup_program())

        def train(step):
            net(sampan.randn([2 + step % 7, 4])).square().mean().backward()
            optimizer.step()
            optimizer.clear_grad()

        def run_program(step):
            executor.run(feed={"x": np.ones((2 + step % 7, 4), "float32")}, fetch_list=[loss])

        def convert(step):
            def function(x):
                if x.sum() > step:
                    x = net(x)[:, :1] * x
                return x

            if warm > 4096:  # only then is the cache of rewritten code full before the first measurement
                function.__code__ = function.__code__.replace()
            sampan.jit.to_static(function, full_graph=True)(sampan.ones([2, 4])).sum().backward()

        def use_after(steps):
            for step in steps:
                {"run_program": run_program, "convert": convert}.get(work, train)(step)
            gc.collect()
            with open("/proc/self/statm") as sizes:
                return int(sizes.read().split()[1]) * mmap.PAGESIZE, sys.getallocatedblocks()

        warm = count // 2
        (resident, objects), (resident_after, objects_after) = use_after(range(warm)), use_after(range(warm, count))
        print(f"grew by {resident_after - resident} bytes and {objects_after - objects} objects")
        assert resident_after - resident < 1 << 20 and objects_after - objects < (count - warm) / 2

    print(run_child(tmp_path, child, work, count if LONG else count // 20).stdout)
