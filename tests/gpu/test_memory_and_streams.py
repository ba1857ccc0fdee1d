"""The allocator, and the order of work. A simulated card does work only when it must, which shows a missing wait."""

import ctypes
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

import sampan
from sampan import device
from sampan.device import cuda

MEGABYTE = 2**20


@pytest.fixture(autouse=True)
def empty(gpu):
    gc.collect()
    cuda.empty_cache()


def block(size):
    return sampan.zeros([size], "uint8", device="cpu").cuda()


def test_statistics_follow_the_tensors():
    allocated, reserved = cuda.memory_allocated(), cuda.memory_reserved()
    cuda.reset_max_memory_allocated()
    cuda.reset_max_memory_reserved()
    x = block(MEGABYTE)
    assert cuda.memory_allocated() == cuda.max_memory_allocated("gpu:0") == allocated + MEGABYTE
    del x
    assert (cuda.memory_allocated(0), cuda.memory_reserved()) == (allocated, reserved + MEGABYTE)
    cuda.empty_cache()
    assert (cuda.memory_reserved(), cuda.max_memory_reserved()) == (reserved, reserved + MEGABYTE)
    free, total = cuda.mem_get_info()
    assert 0 < free <= total == cuda.get_device_properties().total_memory


def test_both_peaks_of_every_card_are_forgotten_at_once():
    last = cuda.device_count() - 1
    sampan.empty([MEGABYTE], "uint8", device=f"gpu:{last}")
    cuda.empty_cache()
    assert cuda.max_memory_reserved(last) > cuda.memory_reserved(last)
    device.reset_peak_memory_stats()
    assert cuda.max_memory_allocated(last) == cuda.memory_allocated(last)
    assert cuda.max_memory_reserved(last) == cuda.memory_reserved(last)


def test_each_card_counts_its_own(two_cards):
    before = cuda.memory_allocated(0), cuda.memory_allocated(1)
    x = sampan.zeros([MEGABYTE], "uint8", device="gpu:1")
    assert (cuda.memory_allocated(0), cuda.memory_allocated(x.place)) == (before[0], before[1] + MEGABYTE)


def test_a_freed_block_serves_again_without_a_wait(counted):
    addresses = {block(MEGABYTE - 1000 * i).data_ptr() for i in range(5)}
    assert (len(addresses), counted("allocations"), counted("waits")) == (1, 1, 0)


def test_a_simulated_card_uses_its_addresses_again(counted):
    addresses = set()
    for _ in range(3):
        addresses.add(sampan.empty([64 * MEGABYTE], "uint8").data_ptr())
        cuda.empty_cache()
    assert (len(addresses), counted("allocations")) == (1, 3)


def test_shorter_sequences_use_the_blocks_of_longer_ones():
    before = cuda.memory_reserved()
    for megabytes in (16, 9, 5, 3, 16):
        tensors = [sampan.empty([megabytes * MEGABYTE], "uint8") for _ in range(4)]
        del tensors
    assert cuda.memory_reserved() == before + 4 * 16 * MEGABYTE


def test_a_split_block_goes_back_to_the_driver_only_as_a_whole():
    allocated, reserved = cuda.memory_allocated(), cuda.memory_reserved()
    sampan.empty([16 * MEGABYTE], "uint8")
    parts = [sampan.full([MEGABYTE], float(i)) for i in range(3)]
    assert cuda.memory_allocated() == allocated + 12 * MEGABYTE
    kept = parts[1]
    del parts
    cuda.empty_cache()
    assert cuda.memory_reserved() == reserved + 16 * MEGABYTE and (kept.numpy() == 1).all()
    del kept
    cuda.empty_cache()
    assert cuda.memory_reserved() == reserved


def test_a_small_tensor_does_not_hold_on_to_a_far_larger_block():
    reserved = cuda.memory_reserved()
    sampan.empty([64 * MEGABYTE], "uint8")
    kept = sampan.empty([2 * MEGABYTE], "uint8")
    cuda.empty_cache()
    assert cuda.memory_reserved() == reserved + kept.size


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from(["make", "make", "drop", "lend", "trim"]), st.integers(1, 40)), max_size=30))
def test_tensors_never_overlap_and_all_memory_comes_back(steps):
    cuda.empty_cache()
    reserved, side, live, copies = cuda.memory_reserved(), device.Stream(), {}, []
    for number, (step, size) in enumerate(steps):
        if step == "make":
            live[number] = sampan.full([size * MEGABYTE // 16], float(number))
        elif step == "trim":
            cuda.empty_cache()
        elif live:
            key = list(live)[size % len(live)]
            if step == "lend":
                side.wait_stream(device.current_stream())
                with device.stream_guard(side):
                    copies.append((key, live[key].clone()))
            del live[key]
    device.current_stream().synchronize()
    side.synchronize()
    assert all(np.all(tensor.numpy() == number) for number, tensor in [*live.items(), *copies])
    del live, copies
    cuda.empty_cache()
    assert cuda.memory_reserved() == reserved


def test_running_out_of_memory_is_survived():
    kept = sampan.to_tensor([1.0, 2.0])
    with pytest.raises(MemoryError, match=r"cannot allocate \d+ bytes on gpu:0"):
        sampan.zeros([cuda.get_device_properties().total_memory], "uint8")
    assert (kept * 2).tolist() == [2, 4]


def test_the_cache_gives_way_when_memory_runs_out():
    free, _ = cuda.mem_get_info()
    one = sampan.ones([1], "uint8")
    for share in (0.3, 0.8):
        assert sampan.zeros([int(free * share)], "uint8").place == one.place


@pytest.fixture
def full_card(counted):
    """The address of the only room that is left: an idle block of 64 MB."""
    start = sampan.empty([64 * MEGABYTE], "uint8").data_ptr()
    driver, filler = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert driver.cuMemAlloc_v2(ctypes.byref(filler), ctypes.c_size_t(cuda.mem_get_info()[0])) == 0
    yield start
    assert driver.cuMemFree_v2(filler) == 0


def test_a_full_card_refuses_only_what_fits_in_no_gap(full_card):
    first = sampan.empty([8 * MEGABYTE], "uint8")  # keeps the block from the driver
    assert first.data_ptr() == full_card
    allocated, reserved = cuda.memory_allocated(), cuda.memory_reserved()

    @given(st.lists(st.integers(-4, 16), max_size=30))
    @example([1, 16, 16, 16, 8, 0, -1, 16])
    def follows_a_map_of_megabytes(steps):
        live, taken = [], np.arange(64) < 8

        def megabytes_of(tensor):
            start = (tensor.data_ptr() - full_card) // MEGABYTE
            return taken[start : start + tensor.size // MEGABYTE]

        for size in steps:
            if size <= 0:
                if live:
                    megabytes_of(live.pop(size % len(live)))[:] = False
            elif sliding_window_view(~taken, size).all(1).any():
                live.append(sampan.empty([size * MEGABYTE], "uint8"))
                assert megabytes_of(live[-1]).tolist() == [False] * size
                megabytes_of(live[-1])[:] = True
            else:
                with pytest.raises(MemoryError, match=f" {reserved - cuda.memory_allocated()} are cached in pieces"):
                    sampan.empty([size * MEGABYTE], "uint8")
            assert cuda.memory_allocated() == allocated + taken[8:].sum() * MEGABYTE
            assert cuda.memory_reserved() == reserved

    follows_a_map_of_megabytes()


def test_a_stream_waits_for_another():
    x, side = sampan.zeros([4]), device.Stream()
    side.wait_stream(device.current_stream())
    with device.stream_guard(side):
        assert cuda.current_stream() == side != device.Stream()
        x.copy_(sampan.to_tensor([1.0, 2.0, 3.0, 4.0]))
    assert cuda.current_stream().cuda_stream == 0 != side.cuda_stream
    device.current_stream().wait_event(side.record_event())
    assert x.tolist() == [1, 2, 3, 4]


def test_a_device_guard_holds_inside_the_guard_of_another_devices_stream():
    sampan.set_device("cpu")
    with device.stream_guard(device.Stream("gpu:0")):
        with device.device_guard("cpu"):
            assert not sampan.ones([1]).is_cuda
        assert sampan.ones([1]).is_cuda
    assert sampan.get_device() == "cpu"


def test_a_block_is_not_used_again_while_another_stream_reads_it():
    x, side = sampan.to_tensor([1.0, 2.0]), cuda.Stream(priority=1)
    cuda.synchronize()
    with cuda.stream_guard(side):
        y = x.clone()
    del x
    others = [sampan.to_tensor([9.0, 9.0]) for _ in range(3)]
    assert others[0].tolist() == [9, 9]
    side.synchronize()
    assert side.query()
    assert y.tolist() == [1, 2]


def test_dlpack_hands_a_tensor_to_the_readers_stream():
    x, side = sampan.to_tensor([1.0, 2.0]), device.Stream()

    class Producer:
        __dlpack_device__ = x.__dlpack_device__

        def __dlpack__(self, **options):
            with device.stream_guard(cuda.get_stream_from_external(0)):
                return x.__dlpack__(**options)

    with device.stream_guard(side):
        assert sampan.from_dlpack(Producer()).tolist() == [1, 2]


def test_events_time_the_work_between_them():
    start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True, blocking=True)
    assert start.query()
    start.record()
    block(MEGABYTE)
    end.record()
    assert start.elapsed_time(end) > 0
    assert end.query()
    with pytest.raises(RuntimeError, match="enable_timing"):
        start.elapsed_time(cuda.current_stream().record_event())


def test_threads_share_the_device_and_not_the_stream():
    seen = []

    def work():
        seen.append((cuda.current_stream().cuda_stream, sampan.to_tensor([1, 2]).clone()))

    with device.stream_guard(device.Stream()):
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert [(stream, x.is_cuda, x.tolist()) for stream, x in seen] == [(0, True, [1, 2])] * 3


def test_bad_data_in_a_replayed_graph_fails_only_the_thread_that_gave_it():
    table = sampan.to_tensor([1.0, 2.0])
    pick = sampan.jit.to_static(lambda index: sampan.gather(table, index) * 2, full_graph=True)
    for _ in range(4):
        assert pick(sampan.to_tensor([1])).tolist() == [4]
    with ThreadPoolExecutor(1) as other:
        spoilt = other.submit(pick, sampan.to_tensor([5])).result()
        assert pick(sampan.to_tensor([0])).tolist() == [2]
        with pytest.raises(IndexError, match="index 5"):
            other.submit(spoilt.tolist).result()


def test_bad_data_is_reported_also_after_its_thread_has_ended():
    table = sampan.to_tensor([1.0, 2.0])
    pick = sampan.jit.to_static(lambda index: sampan.gather(table, index) * 2, full_graph=True)
    for _ in range(4):
        pick(sampan.to_tensor([1]))
    thread = threading.Thread(target=pick, args=[sampan.to_tensor([5])])
    thread.start()
    thread.join()
    with pytest.raises(IndexError, match="index 5"):
        for _ in range(1000):  # `join` may return before the thread's last destructors have run
            device.synchronize()
            time.sleep(0.01)
