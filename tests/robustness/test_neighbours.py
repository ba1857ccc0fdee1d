"""Sampan shares a process: with signal handlers, threads, forks and other frameworks."""

import importlib.util
import itertools
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sampan
from sampan import nn
from tests.robustness.children import run_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_importing_and_working_change_nothing_in_the_process(tmp_path):
    def child():
        import ctypes
        import os
        import platform
        import sys
        import warnings

        import numpy as np

        def state():
            with open("/proc/self/status") as status:
                signals = [line for line in status if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
            # The C library takes two signals of its own, 32 and 33, with the first thread.
            masks = [int(line.split()[1], 16) & ~(3 << 31) for line in signals]
            subnormal = float(np.float32(1e-38) / np.float32(8))
            rounding = ctypes.CDLL("libm.so.6").fegetround() if platform.libc_ver()[0] == "glibc" else 0
            return masks, subnormal, rounding, np.geterr(), sys.excepthook, dict(os.environ), os.listdir()

        before, threads, filters = state(), os.listdir("/proc/self/task"), list(warnings.filters)
        import sampan

        assert (state(), os.listdir("/proc/self/task"), warnings.filters) == (before, threads, filters)
        net = sampan.jit.to_static(sampan.nn.Linear(300, 300), full_graph=True)
        net(sampan.randn([300, 300])).tanh().sum().backward()
        sampan.optimizer.Adam(parameters=net.parameters()).step()
        assert state() == before

    result = run_child(tmp_path, child)
    assert result.stdout == result.stderr == ""


def test_a_fork_works_while_another_thread_computes(tmp_path):
    def child():
        import os
        import signal
        import threading

        import sampan

        x, layer = sampan.ones([200, 200]), sampan.nn.Linear(200, 200)
        net = sampan.jit.to_static(layer, full_graph=True)

        def work():
            with sampan.no_grad():
                layer.weight.set_value(x)  # so that the packed weights are made again
                served = net(x)
            return served[0, 0].item(), net(x)[0, 0].item(), (x @ x + sampan.rand([200, 200]) * 0)[0, 0].item()

        def keep_working():
            while not done.is_set():
                work()

        work()
        done = threading.Event()
        threading.Thread(target=keep_working).start()
        try:
            for _ in range(40):
                if os.fork() == 0:
                    signal.alarm(60)
                    os._exit(work() != (200, 200, 200))
                assert os.wait()[1] == 0
        finally:
            done.set()

    run_child(tmp_path, child)


def test_a_fork_works_while_another_thread_prepares_a_models_first_run(tmp_path):
    def child():
        import os
        import signal
        import threading

        import sampan

        class Counting(sampan.nn.Layer):  # a predictor prepares a model that writes to a buffer only as it runs
            def __init__(self):
                super().__init__()
                self.register_buffer("calls", sampan.zeros([1]))

            def forward(self, x):
                self.calls.add_(sampan.ones([1]))
                for _ in range(2000):
                    x = x + 1
                return x

        x = sampan.zeros([1])
        sampan.jit.save(Counting(), "net", [x])
        for _ in range(5):
            predictor = sampan.inference.create_predictor(sampan.inference.Config("net.json", "net.pdiparams"))
            first = threading.Thread(target=predictor.run, args=([x],))
            first.start()  # this thread goes on when that one lets go of the GIL
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(predictor.run([x])[0].item() != 2000)
            assert os.wait()[1] == 0
            first.join()

    run_child(tmp_path, child)


def test_a_fork_works_while_another_thread_feeds_a_predictor(tmp_path):
    def child():
        import os
        import signal
        import sys
        import threading

        import numpy as np

        import sampan

        sampan.jit.save(sampan.nn.ReLU(), "net", [sampan.zeros([1])])
        predictor = sampan.inference.create_predictor(sampan.inference.Config("net.json", "net.pdiparams"))
        handle, x = predictor.get_input_handle(predictor.get_input_names()[0]), np.ones(1, "float32")

        def keep_feeding():
            while True:
                handle.copy_from_cpu(x)

        sys.setswitchinterval(1e-5)
        threading.Thread(target=keep_feeding, daemon=True).start()
        for _ in range(40):
            if os.fork() == 0:
                signal.alarm(60)
                handle.copy_from_cpu(x)
                os._exit(0)
            assert os.wait()[1] == 0

    run_child(tmp_path, child)


def test_python_that_a_graph_calls_may_wait_for_another_threads_gradient(tmp_path):
    def child():
        import signal
        import threading

        import sampan
        from sampan.framework.effects import host_call

        weight, seed = sampan.zeros([400, 400]).requires_grad_(), sampan.ones([400, 400])

        def add_gradients(*results):
            for _ in range(500):
                weight.backward(seed)
            return results

        @sampan.jit.to_static(full_graph=True)
        def long_run(x):
            return host_call(add_gradients, [x @ x], [x])[0] @ x

        long_run(seed)
        signal.alarm(60)
        other = threading.Thread(target=add_gradients)
        other.start()
        long_run(seed)
        other.join()
        assert weight.grad.min().item() == 1500

    run_child(tmp_path, child)


def test_many_threads_get_their_own_answers():
    shared = sampan.jit.to_static(nn.Sequential(nn.Conv2D(16, 16, 3), nn.ReLU()), full_graph=True)

    def work(number):
        x = sampan.to_tensor(np.random.default_rng(number).random((2, 16, 8 + number % 5, 20), "float32"))
        with sampan.no_grad():
            served = shared(x)
        x.stop_gradient = False
        return served.numpy(), sampan.grad(shared(x).square().sum(), x)[0].numpy()

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(work, range(64)))
    for got, wanted in zip(itertools.chain(*together), itertools.chain(*map(work, range(64))), strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-4)


@pytest.mark.parametrize("loop", ["converted", "program"])
def test_ctrl_c_stops_an_endless_graph_loop(tmp_path, loop):
    def child(loop):
        import signal

        import sampan
        from sampan import static

        def count_down(x):
            return static.nn.while_loop(lambda x: x > 0, lambda x: [x - 1], [x])[0]

        if loop == "converted":
            converted = sampan.jit.to_static(count_down, full_graph=True)
        else:
            sampan.enable_static()
            result = count_down(static.data("x", []))
            sampan.disable_static()

        def run(start):
            x = sampan.to_tensor(start)
            return float(converted(x) if loop == "converted" else static.Executor().run(None, {"x": x}, [result])[0])

        run(3.0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)  # as Ctrl-C has, but on a timer
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            run(float("inf"))
        except KeyboardInterrupt:
            print("stopped, then", run(3.0))

    assert run_child(tmp_path, child, loop).stdout == "stopped, then 0.0\n"


def test_the_interpreter_exits_under_working_daemon_threads(tmp_path):
    def child():
        import builtins
        import threading
        import time

        import numpy as np

        import sampan

        class Lingering:
            """Lets the threads ask for the GIL while Python shuts down."""

            def __del__(self, sleep=time.sleep):
                sleep(0.2)

        class Index:
            def __index__(self):
                return pause(0)

        class Paused(sampan.autograd.PyLayer):
            forward = staticmethod(lambda context, x: x * 2)
            backward = staticmethod(lambda context, grad: pause(grad))

        def pause(value):
            time.sleep(0.02)
            return value

        @sampan.jit.to_static(full_graph=True)
        def endless(x):
            while x > 0:
                x = x + 1
            return x

        def leaf():
            return sampan.to_tensor([1.0], stop_gradient=False)

        def hooked():
            (x := leaf()).register_hook(pause)
            (x * 2).backward()

        def repeat(work):
            while True:
                work()

        x = sampan.ones([200, 200])
        converted = sampan.jit.to_static(lambda x: Paused.apply(x), full_graph=True)
        works = [
            lambda: x @ x,
            hooked,
            lambda: Paused.apply(leaf()).backward(),
            lambda: converted(leaf()).backward(),
            lambda: x[Index() :],
            lambda: x[[0, 1]] + np.float32(1),
            lambda: sampan.linalg.det(x),
        ]
        for work in works:
            work()
        endless(sampan.zeros([]))
        for work in [*works, lambda: endless(sampan.ones([]))]:
            threading.Thread(target=repeat, args=[work], daemon=True).start()
        builtins.lingering = Lingering()
        time.sleep(0.2)

    assert run_child(tmp_path, child).stderr == ""


def test_the_exit_outlasts_a_daemon_threads_fourier_transforms(tmp_path):
    def child():
        import atexit
        import builtins
        import os
        import threading
        import time

        import numpy as np

        import sampan

        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)

        def transform_for_ever():
            while True:
                results.append(sampan.fft.irfft2(sampan.fft.rfft2(x), norm="forward"))
                del results[:-1]
                has_transformed.set()

        @atexit.register  # before the first transform, so that it runs after Sampan's
        def wait_for_another():
            if os.getpid() == parent:
                has_transformed.clear()
                has_transformed.wait()
                print(np.allclose(results[-1].numpy(), x.numpy() * x.size, atol=1))

        x, results, has_transformed, parent = sampan.rand([300, 200]), [], threading.Event(), os.getpid()
        threading.Thread(target=transform_for_ever, daemon=True).start()
        has_transformed.wait()
        if os.fork() != 0:  # the child has no such thread to wait for
            assert os.wait()[1] == 0
            builtins.lingering = Lingering()

    assert run_child(tmp_path, child).stdout == "True\n"


@pytest.mark.parametrize("other", ["torch", "paddle"])
@pytest.mark.parametrize("order", [1, -1])
def test_beside_another_framework(tmp_path, other, order):
    def child(names):
        import importlib

        modules = [importlib.import_module(name) for name in names]
        for module, neighbour in (modules, modules[::-1]):
            x = module.ones([200, 200])
            assert float((x @ x)[0, 0]) == 200
            assert float(neighbour.from_dlpack(x).sum()) == 40000

    if importlib.util.find_spec(other) is None:
        pytest.skip(f"{other} is not installed")
    run_child(tmp_path, child, ["sampan", other][::order])
