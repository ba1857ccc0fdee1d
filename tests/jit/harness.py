"""Holds a converted function to its eager self."""

import dataclasses
import warnings

import numpy as np
import pytest

import sampan
from sampan import jit
from sampan.static import InputSpec


def floats(*shape, seed=0, low=-1.0, high=1.0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype("float32")


def positive(*shape, seed=0):
    return floats(*shape, seed=seed, low=0.2)


def negative(*shape, seed=0):
    return -positive(*shape, seed=seed)


def count(value):
    return np.array(value, "int64")


def tensor(value, stop_gradient=True):
    return sampan.to_tensor(value, stop_gradient=stop_gradient)


def leaves(value):
    if dataclasses.is_dataclass(value):
        value = vars(value)
    if isinstance(value, (list, tuple, dict)):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
    return [value]


def strides_of(tensor):
    """Those that lead anywhere."""
    return [stride for stride, size in zip(tensor.strides, tensor.shape, strict=True) if size > 1 and tensor.size]


def assert_same(got, wanted):
    """A Python number may come back as a 0-D tensor."""
    if isinstance(got, sampan.Tensor) and isinstance(wanted, (int, float)):
        assert got.ndim == 0 and float(got) == pytest.approx(float(wanted), rel=1e-5)
        return
    assert type(got) is type(wanted)
    if isinstance(wanted, sampan.Tensor):
        np.testing.assert_allclose(got.numpy(), wanted.numpy(), rtol=1e-4, atol=1e-5, strict=True)
        assert strides_of(got) == strides_of(wanted)
    elif dataclasses.is_dataclass(wanted):
        assert_same(vars(got), vars(wanted))
    elif isinstance(wanted, dict):
        assert list(got) == list(wanted)
        assert_same(list(got.values()), list(wanted.values()))
    elif isinstance(wanted, (list, tuple)):
        assert len(got) == len(wanted)
        for pair in zip(got, wanted, strict=True):
            assert_same(*pair)
    else:
        assert got == (pytest.approx(wanted, rel=1e-5) if isinstance(wanted, float) else wanted)


def observe(function, arrays, grad):
    """The result, the arguments after the call, and their gradients; or the exception's type and first line."""
    sampan.seed(1)
    args = [tensor(a, not (grad and a.dtype.kind == "f")) if isinstance(a, np.ndarray) else a for a in arrays]
    try:
        result = function(*args)
    except (AssertionError, LookupError, ValueError, UnboundLocalError, ArithmeticError) as error:
        return type(error), str(error).partition("\n")[0] if not isinstance(error, UnboundLocalError) else ""
    outputs = [x for x in leaves(result) if isinstance(x, sampan.Tensor) and not x.stop_gradient]
    if outputs and grad:
        sum((x * tensor(positive(*x.shape)).astype(x.dtype)).sum() for x in outputs).backward()
    sources = [x for x in args if isinstance(x, sampan.Tensor) and not x.stop_gradient]
    return result, args, [x.grad for x in sources]


def calls_of(inputs):
    return [call if isinstance(call, tuple) else (call,) for call in inputs]


def open_specs(calls):
    """Sizes that differ between the calls are left open."""
    return [
        InputSpec(
            [s[0] if len(set(s)) == 1 else None for s in zip(*(a.shape for a in arrays), strict=True)], arrays[0].dtype
        )
        for arrays in zip(*calls, strict=True)
    ]


def check(function, *inputs, grad=True):
    """As a graph for each shape, and as one graph for all."""
    calls = calls_of(inputs)
    for specs in (None, open_specs(calls)):
        converted = jit.to_static(function, input_spec=specs, full_graph=True)
        for call in calls:
            assert_same(observe(converted, call, grad), observe(function, call, grad))
    assert converted.get_traced_count() == 1


def check_refused(function, *inputs, match, line):
    """An error that names the line with full_graph; and without, the eager answer and one warning."""
    calls = calls_of(inputs)
    with pytest.raises(RuntimeError, match=match) as caught:
        observe(jit.to_static(function, full_graph=True), calls[0], False)
    assert line in str(caught.value).partition("In user code:")[2]
    converted = jit.to_static(function)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        for call in calls:
            assert_same(observe(converted, call, False), observe(function, call, False))
    assert [line in str(warning.message) for warning in seen] == [True]
