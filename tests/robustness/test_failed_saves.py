"""A limit on the size of files stands for a full disk, and its signal kills a save in the middle of a write."""

import pytest

from tests.robustness.children import run_child


@pytest.mark.parametrize("way", ["save", "jit.save", "static.save", "save_inference_model", "Model.save"])
def test_the_earlier_files_stay_whole(tmp_path, way):
    def child(way):
        import os
        import resource
        import signal
        from pathlib import Path

        import sampan
        from sampan import static

        is_static = way in ("static.save", "save_inference_model")
        if is_static:
            sampan.enable_static()
        net, executor = sampan.nn.Linear(64, 64), static.Executor()
        optimizer = sampan.optimizer.Adam(parameters=net.parameters())
        x = static.data("x", [1, 64]) if is_static else sampan.ones([1, 64])
        loss = net(x).sum()
        if is_static:
            optimizer.minimize(loss)
            executor.run(static.default_startup_program())
        else:
            loss.backward()
            optimizer.step()
            (model := sampan.Model(net)).prepare(optimizer)
        save = {
            "save": lambda: sampan.save(net.state_dict(), "saved/net.pdparams"),
            "jit.save": lambda: sampan.jit.save(net, "saved/net", [x]),
            "static.save": lambda: static.save(static.default_main_program(), "saved/net"),
            "save_inference_model": lambda: static.save_inference_model("saved/net", [x], [loss], executor),
            "Model.save": lambda: model.save("saved/net"),
        }[way]

        def contents():
            return {path: path.read_bytes() for path in Path("saved").iterdir()}

        def save_within(size):
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
            try:
                save()
            except OSError as error:
                return error
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

        save()
        earlier = contents()
        net.bias.set_value(net.bias.numpy() + 7)
        limits = [0, *(len(data) - 1 for data in earlier.values())]
        for size in limits:
            assert "too large" in str(save_within(size))
            assert contents() == earlier, size
        for size in limits:
            if os.fork() == 0:
                resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
                signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
                save_within(size)
                os._exit(0)
            assert os.waitstatus_to_exitcode(os.wait()[1]) == -signal.SIGXFSZ
            assert contents().items() >= earlier.items(), size
        save()
        assert not contents().items() >= earlier.items()

    run_child(tmp_path, child, way)


@pytest.mark.parametrize("afterwards", ["nothing", "another kill", "a save of the optimizer alone"])
def test_a_checkpoint_killed_at_any_step_loads_as_one_set(tmp_path, afterwards):
    def child(afterwards):
        import itertools
        import os
        import sys

        import sampan

        net = sampan.nn.Linear(1, 1)
        optimizer = sampan.optimizer.Adam(sampan.optimizer.lr.StepDecay(0.1, 10), parameters=net.parameters())
        (model := sampan.Model(net)).prepare(optimizer)

        def save(mark):
            net.bias.set_value(sampan.full([1], mark))
            optimizer._learning_rate.step(mark)
            model.save("net")

        def is_killed(mark, step):
            steps = itertools.count()

            def kill(event, _):
                if event in ("open", "os.rename", "os.remove") and next(steps) == step:
                    os._exit(9)

            if os.fork() == 0:
                sys.addaudithook(kill)
                save(mark)
                os._exit(0)
            return {0: False, 9: True}[os.waitstatus_to_exitcode(os.wait()[1])]

        def mark():
            weights, state = sampan.load("net.pdparams"), sampan.load("net.pdopt")
            assert weights["bias"].item() == state["LR_Scheduler"]["last_epoch"]
            return int(weights["bias"])

        seen = set()
        for step in itertools.count():
            save(1)
            assert sorted(os.listdir()) == ["child.py", "net.pdopt", "net.pdparams"]
            if not is_killed(2, step):
                break
            seen.add(mark())
            if afterwards == "another kill":
                assert is_killed(3, step) and mark() in (1, 2, 3)
            elif afterwards != "nothing":
                sampan.save({"alone": 1}, "net.pdopt")
                assert sampan.load("net.pdopt") == {"alone": 1}
        assert seen == {1, 2}

    run_child(tmp_path, child, afterwards)
