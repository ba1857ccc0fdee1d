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


def test_a_block_marked_for_half_precision_keeps_its_dtype():
    with static.amp.fp16_guard():
        assert (sampan.ones([2]) @ sampan.ones([2])).dtype == sampan.float32
