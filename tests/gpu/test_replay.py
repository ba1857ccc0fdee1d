"""A graph that is replayed gives what its operators give one by one, whatever changes between the runs."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sampan
from sampan import device, nn
from sampan.jit import to_static

pytestmark = pytest.mark.usefixtures("gpu")

RUNS = 10


def chain(x, y):
    hidden = sampan.tanh(x * y + 1).T.clone()
    return hidden.sum(0) * 2, hidden - 1, x[1:]


def expected_chain(x, y):
    hidden = np.tanh(x * y + 1).T
    return hidden.sum(0) * 2, hidden - 1, x[1:]


def assert_same(tensors, arrays):
    for tensor, array in zip(tensors, arrays, strict=True):
        np.testing.assert_allclose(tensor.numpy(), array, rtol=1e-4, atol=1e-5)


def random(*shape):
    return np.random.randn(*shape).astype("float32")


STEPS = st.sampled_from(["run", "run", "keep", "new x", "write y", "new y", "other shape", "empty cache"])


@settings(max_examples=15)
@given(st.lists(STEPS, min_size=15, max_size=40))
def test_any_order_of_calls_and_changes(steps):
    converted = to_static(chain, full_graph=True)
    arrays = [random(3, 4), random(4)]
    x, y = map(sampan.to_tensor, arrays)
    kept = []
    for step in steps:
        if step in ("new x", "other shape"):
            arrays[0] = random(8 - len(x) if step == "other shape" else len(x), 4)
            x = sampan.to_tensor(arrays[0])
        elif step in ("write y", "new y"):
            arrays[1] = random(4)
            y = y.copy_(sampan.to_tensor(arrays[1])) if step == "write y" else sampan.to_tensor(arrays[1])
        elif step == "empty cache":
            device.cuda.empty_cache()
        kept.append((converted(x, y), expected_chain(*arrays)))
        if step != "keep":
            assert_same(*kept.pop())
    for results, expected in kept:
        assert_same(results, expected)


def test_a_steady_call_is_one_launch_and_no_copy(counted):
    converted, x, y = to_static(chain, full_graph=True), sampan.randn([3, 4]), sampan.randn([4])
    for _ in range(RUNS):
        converted(x, y)
    before = {name: counted(name) for name in ("graphs", "allocations", "copies", "uploads", "downloads", "waits")}
    launches = counted("graph launches")
    for _ in range(5):
        converted(x, y)
    assert counted("graph launches") == launches + 5
    assert {name: counted(name) for name in before} == before
    assert counted("refusals") == 0


def test_replaying_can_be_switched_off(counted, monkeypatch):
    monkeypatch.setenv("SAMPAN_CUDA_GRAPHS", "0")
    converted, arrays = to_static(chain, full_graph=True), (random(3, 4), random(4))
    for _ in range(RUNS):
        assert_same(converted(*map(sampan.to_tensor, arrays)), expected_chain(*arrays))
    assert counted("graphs") == 0


def losses_of(convert, calls=1):
    sampan.seed(0)
    net = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1D(8), nn.Tanh(), nn.Dropout(0.3), nn.Linear(8, 1))
    net = to_static(net, full_graph=True) if convert else net
    optimizer = sampan.optimizer.Momentum(0.02, parameters=net.parameters())
    batches = [sampan.randn([6, 4]) for _ in range(2 * RUNS)]
    losses = []
    for batch in batches:
        losses.append(sum((net(batch + call) ** 2).mean() for call in range(calls)))
        losses[-1].backward()
        optimizer.step()
        optimizer.clear_grad()
    return [float(loss) for loss in losses]


@pytest.mark.parametrize("calls", [1, 2])
def test_training_follows_eager_with_new_batches_and_new_random_numbers(calls):
    np.testing.assert_allclose(losses_of(True, calls), losses_of(False, calls), rtol=2e-3)


def test_both_passes_of_training_are_replayed(counted):
    losses_of(True)
    assert counted("graph launches") == 2 * (2 * RUNS - 2)
    assert counted("graphs") <= 5


def test_numbers_from_the_host_that_change():
    @to_static(full_graph=True)
    def scaled(x, factor, shift):
        return (x * float(factor)).T.clone() + shift, sampan.full([2], float(factor) + 1)

    x = random(2, 2)
    on_card = sampan.to_tensor(x)
    for factor in [2.0] * RUNS + [*map(float, range(RUNS))]:
        shift = np.float32([factor, 1])
        results = scaled(on_card, sampan.to_tensor(factor, place="cpu"), sampan.to_tensor(shift, place="cpu"))
        assert_same(results, [(x * factor).T + shift, [factor + 1] * 2])


def around_the_cpu(x):
    inverse = sampan.linalg.inv((x * 2).T.clone() + 5 * sampan.eye(3))
    return (inverse * float(inverse.sum())).T.clone().sum(0)


@pytest.mark.filterwarnings("ignore:.*no GPU kernel")
def test_work_on_the_cpu_cuts_a_graph_in_parts():
    converted = to_static(around_the_cpu, full_graph=True)
    for _ in range(RUNS):
        x = sampan.rand([3, 3])
        assert_same([converted(x)], [around_the_cpu(x.cpu()).numpy()])


@pytest.mark.filterwarnings("ignore:.*no GPU kernel")
def test_the_parts_are_replayed(counted):
    converted, x = to_static(around_the_cpu, full_graph=True), sampan.rand([3, 3])
    for _ in range(RUNS):
        converted(x)
    launches = counted("graph launches")
    converted(x)
    assert (counted("graph launches") - launches, counted("refusals")) == (3, 0)  # cut by inv and by float


def test_loops_branches_and_their_gradients():
    def accumulate(x, limit):
        total, rows = sampan.zeros([4]), []
        for i in range(limit):
            total = sampan.tanh(total + x[i] * 2) if x[i].sum() > 0 else total.flip(0) - x[i]
            rows.append(total)
        return sampan.stack(rows).sum(0) * total

    array, outcomes = random(RUNS, 4), []
    for function, place in ((to_static(accumulate, full_graph=True), "gpu"), (accumulate, "cpu")):
        with device.device_guard(place):
            x = sampan.to_tensor(array, stop_gradient=False)
            result = function(x, sampan.to_tensor(RUNS))
            result.sum().backward()
        outcomes.append((result, x.grad))
    assert outcomes[0][1].is_cuda
    assert_same(outcomes[0], [tensor.numpy() for tensor in outcomes[1]])


def test_one_function_serves_every_place(two_cards):
    converted, arrays = to_static(chain, full_graph=True), (random(3, 4), random(4))
    for place in ["gpu:1", "cpu", "gpu:0"] * 4:
        results = converted(*(sampan.to_tensor(array, place=place) for array in arrays))
        assert {result.place for result in results} == {sampan.ones([1], device=place).place}
        assert_same(results, expected_chain(*arrays))


def test_a_graph_may_move_tensors(tmp_path):
    @to_static(full_graph=True)
    def there_and_back(x):
        return ((x * 2).cuda() * 3).cpu() + 1

    sampan.set_device("cpu")
    x = sampan.to_tensor([1.0], stop_gradient=False)
    result = there_and_back(x)
    result.backward()
    assert (result.tolist(), result.is_cuda, x.grad.tolist(), x.grad.is_cuda) == ([7], False, [6], False)
    sampan.jit.save(there_and_back, str(tmp_path / "model"), [x])
    assert "to_device" not in (tmp_path / "model.json").read_text()


def test_a_result_that_another_stream_still_reads_is_not_overwritten():
    converted, x, y = to_static(chain, full_graph=True), sampan.ones([3, 4]), sampan.ones([4])
    side = device.Stream()
    for _ in range(RUNS):
        converted(x, y)
    result = converted(x, y)[1]
    side.wait_stream(device.current_stream())
    with device.stream_guard(side):
        copy = result.clone()
    del result
    converted(x, y.zero_())[1].numpy()
    side.synchronize()
    assert_same([copy], [np.full([4, 3], np.tanh(2) - 1)])


def test_threads_record_and_replay_while_another_waits_for_the_card():
    def long_chain(x):
        for _ in range(100):
            x = x.flip(0) + 1
        return x

    converted = to_static(long_chain, full_graph=True)
    converted(sampan.zeros([2]))

    def serve(start):
        with device.stream_guard(device.Stream()):
            return [converted(sampan.full([2], start + run)).tolist() for run in range(RUNS)]

    with ThreadPoolExecutor(3) as pool:
        answers = [pool.submit(serve, start) for start in range(6)]
        while not all(answer.done() for answer in answers):
            device.synchronize()
    for start, answer in enumerate(answers):
        assert answer.result() == [[start + run + 100] * 2 for run in range(RUNS)]


def test_a_changed_setting_reaches_a_replayed_graph():
    converted = to_static(lambda x: (x @ x - 64).T.clone(), full_graph=True)
    x = sampan.full([64, 64], 1 + 2**-12)  # which TF32 rounds to 1
    for allowed in (True, False):
        sampan.set_flags({"FLAGS_cublas_allow_tf32": allowed})
        for _ in range(4):
            assert_same([converted(x)], [(x @ x - 64).numpy()])


def test_recordings_give_way_to_each_other_when_memory_is_short(counted):
    gc.collect()
    device.cuda.empty_cache()
    ballast = sampan.empty([device.cuda.mem_get_info()[0] - 3 * 2**20], "uint8")
    length = int(0.6 * device.cuda.mem_get_info()[0]) // 4
    first = to_static(lambda x: x.expand([length])[-2:].clone() + 1, full_graph=True)
    second = to_static(lambda x: x.expand([length])[-2:].clone() - 1, full_graph=True)
    x = sampan.ones([1])
    for function, expected in [(first, 2)] * 4 + [(second, 0)] * 4 + [(first, 2)] * 2:
        assert function(x).tolist() == [expected] * 2
    assert counted("graphs") == 3
    del ballast


def with_a_large_step(length):
    """The step comes after others, so that a capture has work in it by then."""
    return to_static(lambda x: (x.flip(0) + 1).expand([length])[-2:].clone() * 2, full_graph=True)


@pytest.mark.parametrize("is_cached", [False, True])
def test_running_out_of_memory_during_a_capture(counted, is_cached):
    """If the cache has the memory, the call is run plainly, which can take it back. Else the program gets the error."""
    function, x = with_a_large_step(2**18), sampan.ones([1])
    for _ in range(2):
        function(x)
    gc.collect()
    device.cuda.empty_cache()
    ballast = [sampan.empty([(device.cuda.mem_get_info()[0] - 2**19) // 2**21 * 2**21], "uint8")]
    while device.cuda.mem_get_info()[0] > 2**19:
        ballast.append(sampan.empty([2**18], "uint8"))
    if is_cached:
        ballast.clear()
        assert function(x).tolist() == [4, 4]
    else:
        with pytest.raises(MemoryError, match="cannot allocate 1048576 bytes on gpu:0"):
            function(x)
        ballast.clear()
    assert (counted("captures"), counted("graphs"), counted("refusals")) == (1, 0, 0)
    for _ in range(150):  # a recording is tried again only after a while
        assert function(x).tolist() == [4, 4]
    assert counted("graphs") == 1


def test_recordings_give_their_memory_back():
    converted, x, y = to_static(chain, full_graph=True), sampan.randn([300, 400]), sampan.randn([400])
    gc.collect()
    device.cuda.empty_cache()
    before = device.cuda.memory_reserved()
    for _ in range(4):
        converted(x, y)
    device.cuda.empty_cache()
    assert device.cuda.memory_reserved() == before
