import time

import pytest

import sampan
from sampan import device, distributed, nn


@pytest.mark.skipif(sampan.is_compiled_with_cuda(), reason="there is a GPU")
def test_a_machine_without_a_gpu():
    assert not (device.is_available() or sampan.cuda.is_available() or sampan.is_compiled_with_xpu())
    assert device.cuda.device_count() == 0
    assert device.get_all_custom_device_type() == sampan.get_cuda_rng_state() == []
    assert sampan.get_cudnn_version() is None
    assert sampan.get_device(sampan.ones([1])) == -1
    with pytest.raises(ValueError, match="max_memory_allocated needs a GPU"):
        device.cuda.max_memory_allocated()
    with pytest.raises(RuntimeError, match=r"\(Unavailable\)"):
        device.cuda.synchronize()
    with pytest.raises(ValueError, match="XPUPlace"):
        sampan.XPUPlace(0)
    with pytest.raises(ValueError, match="driver"), device.device_guard("gpu:0"):
        pass


def test_calling_the_module_names_a_device():
    named = sampan.device("cuda", 1)
    assert (named, named.type, named.index) == ("cuda:1", "cuda", 1)
    assert sampan.device(sampan.CPUPlace()) == sampan.get_default_device() == "cpu"
    assert sampan.to_tensor(1, place=sampan.device("cpu")).place == sampan.CPUPlace()
    with pytest.raises(ValueError, match="'abacus'"):
        sampan.device("abacus")


def test_streams_and_events():
    outer, inner = device.current_stream(), device.Stream()
    start, end = device.Event(enable_timing=True), device.Event(enable_timing=True)
    with device.stream_guard(inner):
        assert device.current_stream() is inner
        start.record()
        time.sleep(0.002)
        inner.record_event(end)
    assert device.current_stream() is outer
    assert start.elapsed_time(end) >= 2
    with pytest.raises(RuntimeError, match="enable_timing"):
        start.elapsed_time(inner.record_event())


def test_the_generator_of_a_device():
    device.manual_seed(3)
    state, first = device.get_rng_state(), sampan.rand([4]).tolist()
    device.set_rng_state(state)
    assert sampan.rand([4]).tolist() == first


def test_a_process_that_is_alone():
    distributed.init_parallel_env()
    assert (distributed.get_rank(), distributed.get_world_size(), distributed.ParallelEnv().nranks) == (0, 1, 1)
    assert device.is_compiled_with_distribute() and not distributed.is_initialized()
    wrapped = sampan.DataParallel(nn.Linear(2, 1))
    wrapped.set_state_dict({"weight": sampan.ones([2, 1]), "bias": sampan.ones([1])})
    assert list(wrapped.state_dict()) == ["weight", "bias"]
    with wrapped.no_sync():
        assert wrapped(sampan.ones([1, 2])).item() == 3


def test_one_of_several_processes_knows_its_rank_and_does_not_pretend_to_communicate(monkeypatch):
    monkeypatch.setenv("PADDLE_TRAINERS_NUM", "4")
    monkeypatch.setenv("PADDLE_TRAINER_ID", "2")
    assert (distributed.get_rank(), distributed.get_world_size()) == (2, 4)
    assert list(sampan.io.DistributedBatchSampler(range(8), 2)) == [[4, 5]]
    average = distributed.fleet.utils.hybrid_parallel_util.fused_allreduce_gradients
    for attempt in (lambda: sampan.DataParallel(nn.ReLU()), lambda: average([], None)):
        with pytest.raises(RuntimeError, match="not initialized"):
            attempt()
