"""Graphs from the tracer alone, with none of `to_static`'s conversion or caching."""

import numpy as np

import sampan
from sampan import _core


def captured_call(function, *examples, unknown_sizes=False):
    with _core.Tracer() as tracer:
        inputs = [tracer.add_input_for(x, [-1] * x.ndim if unknown_sizes else x.shape) for x in examples]
        result = function(*inputs)
        return tracer.finish(list(result) if isinstance(result, (list, tuple)) else [result])


def traced(function, *examples, unknown_sizes=False):
    """`function` as a graph. It takes tensors, and gives a list of them."""
    call = captured_call(function, *examples, unknown_sizes=unknown_sizes)
    return lambda *tensors: call(list(tensors))


def leaf(values):
    return sampan.to_tensor(np.asarray(values, "float64"), stop_gradient=False)
