"""The predictor's API, as PaddleX and RapidOCR call it, and under threads."""

import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sampan
from sampan import _core, inference, nn
from sampan.framework.mode import mode_guard
from sampan.static import InputSpec
from tests.inference.samples import assert_outputs, predict, predictor_for, recorded_runs
from tests.ops.spec import numpy_dtype


@pytest.fixture
def prefix(exports):
    return exports / "json" / "transformer"


@pytest.fixture
def predictor(prefix):
    return predictor_for(f"{prefix}.json", f"{prefix}.pdiparams")


def handles(predictor):
    return predictor.get_input_handle("x"), predictor.get_output_handle("fetch_name_0")


def on_new_thread(function, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def test_paddlex_sets_every_switch_and_takes_its_handles_once(prefix):
    config = inference.Config(f"{prefix}.json", f"{prefix}.pdiparams")
    for switch in ("disable_gpu", "enable_mkldnn", "enable_mkldnn_bfloat16", "disable_mkldnn", "enable_new_executor"):
        getattr(config, switch)()
    config.set_mkldnn_cache_capacity(10)
    config.set_cpu_math_library_num_threads(10)
    config.enable_new_ir(True)
    config.set_optimization_level(3)
    config.enable_memory_optim()
    config.delete_pass("conv_transpose_eltwiseadd_bn_fuse_pass")
    config.switch_ir_optim(False)
    config.switch_use_feed_fetch_ops(False)
    config.disable_glog_info()
    copy = inference.Config(config)
    assert (copy.mkldnn_enabled(), copy.ir_optim(), copy.cpu_math_library_num_threads()) == (False, False, 10)

    predictor = inference.create_predictor(copy)
    source, result = handles(predictor)
    assert (source.shape(), source.type(), source.name()) == ([-1, -1, 4], inference.DataType.FLOAT32, "x")
    for (x,), expected in recorded_runs(prefix):
        source.reshape(x.shape)
        source.copy_from_cpu(x)
        predictor.run()
        assert result.shape() == list(expected[0].shape)
        assert_outputs([result.copy_to_cpu()], expected)
        predictor.try_shrink_memory()
        assert _core.memory_statistics()["cached_bytes"] == 0


def test_arrays_are_copied_in_and_out_whatever_their_strides(prefix, predictor):
    (x,), expected = recorded_runs(prefix)[0]
    source, result = handles(predictor)
    strided = np.asfortranarray(x)
    source.copy_from_cpu(strided)
    strided[:] = 0
    for _ in range(2):
        predictor.run()
        result.copy_to_cpu()[:] = 0
        assert_outputs([result.copy_to_cpu()], expected)


def test_tensors_in_a_list_or_shared_with_a_handle(prefix, predictor):
    (x,), expected = recorded_runs(prefix)[0]
    (y,) = predictor.run([sampan.to_tensor(x, stop_gradient=False)])
    assert y.stop_gradient
    source, result = handles(predictor)
    source.share_external_data(sampan.to_tensor(x))
    predictor.run()
    assert_outputs([y.numpy(), result.copy_to_cpu()], expected * 2)


@pytest.mark.parametrize("kind", ["json", "pdmodel"])
def test_each_way_to_name_a_model(exports, tmp_path, kind):
    folder = tmp_path / "模型 v1.2"
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    for suffix in (kind, "pdiparams"):
        shutil.copy(exports / kind / f"norms.{suffix}", folder / f"inference.{suffix}")
    inputs, expected = recorded_runs(exports / kind / "norms")[0]
    for paths in ([folder], [folder, "inference"], [folder / f"inference.{kind}"]):
        assert_outputs(predict(predictor_for(*paths), inputs), expected)


def test_weights_that_are_named_take_the_place_of_the_folders_own(tmp_path):
    layers, x = {name: nn.Linear(3, 2) for name in ("own", "other")}, np.ones((1, 3), "float32")
    for name, layer in layers.items():
        sampan.jit.save(layer, tmp_path / name / "net", [InputSpec([1, 3])])
    config = inference.Config(tmp_path / "own")
    config.enable_onednn_bfloat16()
    assert "device: cpu\nprecision: bfloat16\n" in config.summary()
    assert_outputs(predict(inference.create_predictor(config), [x]), [x @ layers["own"].weight.numpy()])
    config.set_params_file(tmp_path / "other" / "net.pdiparams")
    with pytest.raises(ValueError, match="other.net.pdiparams .* from another save"):
        inference.create_predictor(config)


def test_a_predictor_works_in_static_mode(prefix):
    inputs, expected = recorded_runs(prefix)[0]
    with mode_guard(static=True), sampan.static.program_guard(program := sampan.static.Program()):
        assert_outputs(predict(predictor_for(f"{prefix}.json"), inputs), expected)
    assert not program.global_block().ops


def test_mistakes(exports, prefix, predictor):
    source, result = handles(predictor)
    with pytest.raises(RuntimeError, match="'x' has no data"):
        predictor.run()
    with pytest.raises(RuntimeError, match=r"no input named 'y'; it has \['x'\]"):
        predictor.get_input_handle("y")
    with pytest.raises(TypeError, match="NumPy array"):
        source.copy_from_cpu([1.0])
    with pytest.raises(ValueError, match="takes the inputs"):
        predictor.run([])
    with pytest.raises(ValueError, match="names no model"):
        predictor_for()
    with pytest.raises(ValueError, match="must hold one"):
        predictor_for(exports / "json")

    (x,), expected = recorded_runs(prefix)[0]
    for wrong in (x.astype("float64"), x[..., :3], x[0]):
        assert_outputs(predict(predictor, [x]), expected)
        with pytest.raises(ValueError, match=r"'x' must be float32\[-1, -1, 4\]"):
            predict(predictor, [wrong])
        with pytest.raises(RuntimeError, match="has no data"):
            result.copy_to_cpu()


def test_clones_share_their_weights(tmp_path):
    sampan.jit.save(nn.Linear(512, 512), tmp_path / "net", [InputSpec([1, 512])])
    before = _core.memory_statistics()["live_bytes"]
    pool = inference.PredictorPool(inference.Config(tmp_path), 8)
    for number in range(8):
        predict(pool.retrieve(number), [np.ones((1, 512), "float32")])
    assert _core.memory_statistics()["live_bytes"] - before < 3 * 512 * 512 * 4
    with pytest.raises(ValueError, match="no number 8"):
        pool.retrieve(8)


@pytest.mark.parametrize("cloned", [False, True])
def test_threads_get_their_own_answers(prefix, predictor, cloned):
    runs = recorded_runs(prefix)
    barrier = threading.Barrier(len(runs), timeout=30)

    def serve(run):
        own = predictor.clone() if cloned else predictor
        source, result = handles(own)
        for _ in range(20):
            source.copy_from_cpu(run[0][0])
            barrier.wait()
            own.run()
            barrier.wait()
            assert_outputs([result.copy_to_cpu()], run[1])

    with ThreadPoolExecutor(len(runs)) as pool:
        list(pool.map(serve, runs))


def test_the_steps_of_a_run_may_be_on_different_threads(prefix, predictor):
    source, result = handles(predictor)
    for (x,), expected in recorded_runs(prefix):
        source.copy_from_cpu(x)
        on_new_thread(predictor.run)
        assert_outputs([result.copy_to_cpu()], expected)


def test_a_thread_never_runs_on_stale_data_by_mistake(prefix, predictor):
    first, second, _ = recorded_runs(prefix)
    predict(predictor, first[0])
    on_new_thread(handles(predictor)[0].copy_from_cpu, second[0][0])
    with pytest.raises(RuntimeError, match="another thread"):
        predictor.run()


def test_run_lets_other_threads_in(tmp_path):
    sampan.jit.save(lambda x: x @ x, tmp_path / "net", [InputSpec([None, None])])
    predictor, x = predictor_for(tmp_path), sampan.ones([512, 512])
    predictor.run([x])
    may_start, has_run = threading.Event(), []
    other = threading.Thread(target=lambda: may_start.wait() and has_run.append(True))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # the lock now changes hands only where it is given up
    try:
        may_start.set()
        assert any(predictor.run([x]) and has_run for _ in range(2000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_sizes_of_the_data_types():
    for dtype in inference.DataType:
        assert inference.get_num_bytes_of_data_type(dtype) == numpy_dtype(dtype.name.lower()).itemsize


def held_bytes():
    statistics = _core.memory_statistics()
    return statistics["live_bytes"] + statistics["cached_bytes"]


@pytest.fixture
def convolutional(tmp_path):
    net = nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.ReLU(), nn.Conv2D(8, 1, 1))
    sampan.jit.save(net, tmp_path / "net", [InputSpec([1, 3, None, None])])
    predictor = predictor_for(tmp_path)
    predictor.try_shrink_memory()
    return predictor


@pytest.fixture
def detector(convolutional):
    return lambda height, width: predict(convolutional, [np.ones((1, 3, height, width), "float32")])[0]


def test_memory_stops_growing_with_the_largest_input(detector):
    before = held_bytes()
    detector(512, 512)
    needed = held_bytes() - before
    for height, width in np.random.default_rng(0).integers(8, 512, (150, 2)):
        detector(height, width)
    assert held_bytes() - before < 1.05 * needed


def test_tensors_of_changing_size_cost_one_more_input_at_most(convolutional):
    convolutional.run([sampan.ones([1, 3, 512, 512])])
    after_the_largest = held_bytes()
    for height, width in np.random.default_rng(0).integers(8, 512, (150, 2)):
        convolutional.run([sampan.ones([1, 3, height, width])])
    assert held_bytes() - after_the_largest < 3 * 512 * 512 * 4


def test_results_that_are_kept_do_not_each_hold_a_large_block(detector):
    detector(512, 512)
    before = held_bytes()
    kept = [detector(80, 80) for _ in range(100)]
    assert held_bytes() - before < 2 * sum(result.nbytes for result in kept)


def test_weights_are_in_memory_once(tmp_path):
    net = nn.Sequential(*(nn.Linear(512, 512) for _ in range(8)))
    sampan.jit.save(net, tmp_path / "net", [InputSpec([1, 512])])
    x = sampan.ones([1, 512])
    _core.release_cached_memory()
    before = held_bytes()
    predictor = inference.create_predictor(inference.Config(tmp_path))
    np.testing.assert_allclose(predictor.run([x])[0].numpy(), net(x).numpy(), atol=1e-4)
    assert held_bytes() - before < 1.2 * 8 * 512 * 512 * 4
