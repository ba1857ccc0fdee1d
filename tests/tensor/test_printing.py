"""The expected texts are what PaddlePaddle 3.3.1 prints."""

import numpy as np
import pytest

import sampan
from sampan.tensor import printing


@pytest.fixture(autouse=True)
def default_options(monkeypatch):
    monkeypatch.setattr(printing, "_options", printing._Options())


def body(data):
    return "\n".join(line[7:] for line in repr(sampan.to_tensor(data))[:-1].splitlines()[1:])


def test_header():
    tensor = sampan.to_tensor([1.5, 1 / 3, 2], "bfloat16", stop_gradient=False)
    assert str(tensor).splitlines() == [
        "Tensor(shape=[3], dtype=bfloat16, place=Place(cpu), stop_gradient=False,",
        "       [1.50000000, 0.33398438, 2.        ])",
    ]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (1.0, "1."),
        ([1, -200], "[ 1  , -200]"),
        ([True, False], "[True , False]"),
        ([1.5, -20.0], "[1.50000000, -20.      ]"),
        ([np.nan, 1.0], "[nan, 1. ]"),
        ([np.inf, -np.inf, 1.5], "[ inf.     , -inf.     , 1.50000000]"),
        ([1 + 2j, -10.5 - 3j], "[ (1.00000000+2.00000000j) , (-10.50000000-3.00000000j)]"),
        (np.zeros((2**40, 0)), "[[],\n [],\n [],\n ...,\n [],\n [],\n []]"),
        (np.zeros((2, 0)), "[[],\n []]"),
        (np.arange(4).reshape(2, 1, 1, 2), "[[[[0, 1]]],\n\n\n [[[2, 3]]]]"),
        (np.arange(2000), "[0   , 1   , 2   , ..., 1997, 1998, 1999]"),
        (np.arange(1100)[:, None], "[[0   ],\n [1   ],\n [2   ],\n ...,\n [1097],\n [1098],\n [1099]]"),
        (np.arange(7) / 7, "[0.        , 0.14285714, 0.28571429, 0.42857143, 0.57142857, 0.71428571,\n 0.85714286]"),
    ],
)
def test_layout(data, text):
    assert body(data) == text


def test_options():
    data = [1.0, 2.5, 1000.126]
    sampan.set_printoptions(precision=2)
    assert body(data) == "[1.     , 2.50   , 1000.13]"
    sampan.set_printoptions(sci_mode=True, threshold=2, edgeitems=1)
    assert body(data) == "[1.00e+00, ..., 1.00e+03]"
    with pytest.raises(ValueError, match="-1"):
        sampan.set_printoptions(precision=-1)


def test_format():
    assert f"{sampan.to_tensor(1.5)} {sampan.to_tensor(3):4d} {sampan.to_tensor([1.5]):.2f}" == "1.5    3 1.50"
    assert f"{sampan.to_tensor([1.5])}".startswith("Tensor(shape=[1]")
    with pytest.raises(TypeError):
        f"{sampan.to_tensor([1.5, 2]):.2f}"
