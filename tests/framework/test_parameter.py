import copy
import pickle

import pytest

import sampan
from sampan import ParamAttr, nn
from sampan.nn.initializer import Constant
from sampan.utils import unique_name


def test_automatic_names_are_paddles():
    class MyHTTPNet2D(nn.Layer):
        pass

    with unique_name.guard():
        net = nn.Sequential(nn.Linear(1, 1), nn.Linear(1, 1), nn.BatchNorm2D(1), nn.PReLU())
        assert [parameter.name for parameter in net.parameters()] == [
            *("linear_0.w_0", "linear_0.b_0", "linear_1.w_0", "linear_1.b_0"),
            *("batch_norm2d_0.w_0", "batch_norm2d_0.b_0", "batch_norm2d_0.w_1", "batch_norm2d_0.w_2", "p_re_lu_0.w_0"),
        ]
        assert MyHTTPNet2D().full_name() == "my_http_net2d_0"
        assert sampan.create_parameter([1], "float32").name == "create_parameter_0.w_0"


def test_a_guard_restores_the_names_outside_it():
    with unique_name.guard():
        sampan.create_parameter([1], "float32", name="w")
        with unique_name.guard("A"):
            assert unique_name.generate("fc") == "Afc_0"
            sampan.create_parameter([1], "float32", name="w")
        assert unique_name.generate("fc") == "fc_0"
        with pytest.raises(ValueError, match="'w' has been used"):
            sampan.create_parameter([1], "float32", name="w")


def test_attr_reaches_the_parameter():
    attr = ParamAttr(initializer=Constant(2), learning_rate=0.5, trainable=False, need_clip=False)
    parameter = sampan.create_parameter([2], "float64", attr=attr, default_initializer=Constant(3))
    assert (parameter.tolist(), parameter.dtype, parameter.persistable) == ([2, 2], sampan.float64, True)
    assert (parameter.optimize_attr, parameter.need_clip) == ({"learning_rate": 0.5}, False)
    assert parameter.stop_gradient
    parameter.trainable = True
    assert not parameter.stop_gradient
    assert sampan.create_parameter([2], "float32", attr=False) is None


def test_bad_requests():
    with pytest.raises(TypeError, match="needs an initializer"):
        sampan.create_parameter([2], "int32")
    with pytest.raises(AssertionError, match=r"\[-1, 2\]"):
        sampan.create_parameter([-1, 2], "float32")
    with pytest.raises(TypeError, match="ParamAttr"):
        sampan.create_parameter([2], "float32", attr=3)


def test_a_parameter_shares_the_tensor_it_wraps():
    data = sampan.zeros([2])
    parameter = nn.Parameter(data)
    parameter.set_value(sampan.ones([2]))
    assert (data.tolist(), data.stop_gradient, parameter.stop_gradient) == ([1, 1], True, False)


@pytest.mark.parametrize("pickled", [False, True])
def test_copies_keep_the_settings_and_not_the_storage(pickled):
    parameter = sampan.create_parameter([2], "bfloat16", attr=ParamAttr(initializer=Constant(2), learning_rate=0.5))
    twin = pickle.loads(pickle.dumps(parameter)) if pickled else copy.deepcopy(parameter)
    Constant(0)(parameter)
    assert (type(twin), twin.dtype, twin.tolist(), twin.trainable) == (nn.Parameter, sampan.bfloat16, [2, 2], True)
    assert twin.optimize_attr == {"learning_rate": 0.5}
    assert (twin.name == parameter.name) == pickled
