import importlib
import pickle
import pkgutil

import numpy as np
import pytest

import sampan
from sampan import _namespaces, static
from sampan._inner_paths import BORROWED


def module_at(path):
    return importlib.import_module(f"sampan.{path}".rstrip("."))


@pytest.mark.parametrize("path", BORROWED)
def test_each_entry_of_the_table_resolves(path):
    module = module_at(path)
    for source, names in _namespaces._sources(module.__name__):
        lender = importlib.import_module(source)
        for name in names:
            assert getattr(module, name) is getattr(lender, name)


def test_paddles_files_can_be_imported_from():
    from sampan.base.core import VarDesc
    from sampan.nn.layer.common import Pad2D
    from sampan.optimizer.momentum import Momentum
    from sampan.tensor.math import sum

    assert (Pad2D, Momentum, sum) == (sampan.nn.Pad2D, sampan.optimizer.Momentum, sampan.sum)
    assert sampan.ones([1], VarDesc.VarType.FP16).dtype == sampan.framework.core.VarDesc.VarType.FP16 == sampan.float16
    with pytest.raises(ImportError):
        import sampan.nn.layer.nonsense as _  # noqa: F401


def test_every_public_module_says_that_a_name_is_not_offered():
    names = [found.name for found in pkgutil.walk_packages(sampan.__path__, "sampan.") if "._" not in found.name]
    assert len(names) > 100
    for name in ["sampan", "sampan._C_ops", "sampan.pir", *names]:
        with pytest.raises(AttributeError, match="'no_such_name'; if Paddle has it, Sampan does not offer it yet"):
            _ = importlib.import_module(name).no_such_name


def test_a_tensor_says_so_too():
    with pytest.raises(AttributeError, match="'process_mesh', but Sampan does not offer it yet"):
        _ = sampan.ones([1]).process_mesh


def test_a_package_pickles_by_name():
    assert pickle.loads(pickle.dumps(sampan.nn)) is sampan.nn


def test_the_modes_by_their_inner_names():
    helpers, x = sampan.common_ops_import, sampan.ones([2, 3])
    assert isinstance(x, helpers.Variable) and not isinstance(x, sampan.pir.Value)
    assert not sampan.framework.in_pir_mode()
    helpers.check_variable_and_dtype(x, "x", ["int8"], "mine")
    with sampan.pir_utils.IrGuard(), static.program_guard(main := static.Program(), startup := static.Program()):
        assert sampan.framework.in_pir_mode() and sampan.framework.in_dynamic_or_pir_mode()
        feed = static.data("x", [None, 3])
        assert isinstance(feed, sampan.pir.Value)
        with pytest.raises(TypeError, match="mine: x must be one of .* but is float32"):
            helpers.check_variable_and_dtype(feed, "x", ["int8"], "mine")
        with pytest.raises(AssertionError, match="dynamic mode"):
            helpers.dygraph_only(len)([])
        helper = helpers.LayerHelper(
            "mine", input=feed, act="relu", param_attr=sampan.nn.initializer.Assign([-1.0, 0, 2])
        )
        out = helper.append_activation(
            sampan._C_ops.multiply(feed, helper.create_parameter(helper.param_attr, [3], helper.input_dtype()))
        )
        with pytest.raises(NotImplementedError, match="'yolo_box'"):
            helper.append_op(type="yolo_box")
        static.Executor().run(startup)
        assert static.Executor().run(main, {"x": np.ones((1, 3), "float32")}, [out])[0].tolist() == [[0, 0, 2]]
    assert sampan.in_dynamic_mode()


def test_what_language_models_ask_of_the_mode():
    from sampan.amp.auto_cast import amp_state
    from sampan.nn.layer.layers import in_declarative_mode

    def answers(x):
        return x + bool(amp_state()) + 10 * in_declarative_mode()

    converted, x = sampan.jit.to_static(answers, full_graph=True), sampan.zeros([])
    assert (answers(x).item(), converted(x).item()) == (0, 0)
    with sampan.amp.auto_cast(dtype="bfloat16"):
        assert amp_state() == {"enable": True, "dtype": "bfloat16"}
        assert (answers(x).item(), converted(x).item()) == (1, 1)


def test_a_converted_function_may_ask_for_the_half_precision_dtype():
    halved = sampan.jit.to_static(lambda x: x.astype(sampan.get_autocast_dtype()), full_graph=True)
    for dtype in (sampan.bfloat16, sampan.float16):
        with sampan.amp.auto_cast(dtype=dtype):
            assert halved(sampan.ones([2])).dtype == dtype


def test_a_trainer_can_tell_an_epoch_from_a_loader():
    from sampan.io.dataloader.dataloader_iter import _DataLoaderIterBase

    epoch = iter(sampan.io.DataLoader(sampan.io.TensorDataset([sampan.ones([6])]), batch_size=3))
    assert isinstance(epoch, _DataLoaderIterBase) and epoch._batch_sampler.batch_size == 3


def test_the_collectives_by_their_inner_names():
    from sampan.distributed.communication.group import _get_global_group
    from sampan.distributed.communication.reduce import ReduceOp
    from sampan.distributed.fleet.layers.mpu import mp_ops

    assert mp_ops._mp_allreduce(sampan.ones([2]), ReduceOp.SUM, _get_global_group()).tolist() == [1, 1]


def test_a_layer_has_a_helper():
    layer = sampan.nn.Layer()
    weight = layer._helper.create_parameter(None, [2], layer._helper.get_default_dtype())
    assert weight.dtype == sampan.float32 and weight.name.startswith(layer.full_name())


def test_random_streams_remember_their_seeds():
    from sampan.distributed.fleet.layers.mpu.random import get_rng_state_tracker

    tracker = type(get_rng_state_tracker())()
    tracker.add("local", 7)
    assert tracker.seeds_ == {7}


def test_a_block_marked_for_half_precision_keeps_its_dtype():
    with static.amp.fp16_guard():
        assert (sampan.ones([2]) @ sampan.ones([2])).dtype == sampan.float32
