"""Gradients of functions from a list of tensors to a list of tensors, and their check by finite differences."""

import numpy as np

import sampan
from tests.ops.sample import dtype_name, flatten, to_array, to_tensor
from tests.ops.spec import COMPLEX, INEXACT, numpy_dtype

STEP = 1e-6


def inexact_results(result):
    return [item for item in flatten(result) if isinstance(item, sampan.Tensor) and dtype_name(item) in INEXACT]


def directions(tensors, seed):
    """A random array like each tensor. Every dtype holds the values exactly, so precisions can be compared."""
    generator = np.random.default_rng(seed)

    def draw(shape):
        return generator.integers(16, 64, shape) * generator.choice([-1, 1], shape) / 64

    arrays = [draw(t.shape) + 1j * draw(t.shape) if dtype_name(t) in COMPLEX else draw(t.shape) for t in tensors]
    return [np.asarray(array).astype(numpy_dtype(dtype_name(t))) for array, t in zip(arrays, tensors, strict=True)]


def pull_back(outputs, inputs, output_grads, create_graph=False):
    """The gradient for each input that wants one; zeros where the outputs do not depend on it."""
    inputs = [tensor for tensor in inputs if not tensor.stop_gradient]
    live = [(output, grad) for output, grad in zip(outputs, output_grads, strict=True) if not output.stop_gradient]
    grads = [None] * len(inputs)
    if live and inputs:
        outputs, output_grads = map(list, zip(*live, strict=True))
        grads = sampan.grad(outputs, inputs, output_grads, create_graph=create_graph, allow_unused=True)
    for tensor, grad in zip(inputs, grads, strict=True):
        if grad is not None:
            got, wanted = (grad.shape, grad.dtype), (tensor.shape, tensor.dtype)
            assert got == wanted, f"a gradient is {got}, but its input is {wanted}"
    return [
        to_tensor(np.zeros_like(to_array(tensor))) if grad is None else grad
        for tensor, grad in zip(inputs, grads, strict=True)
    ]


def gradient_arrays(result, inputs, make=to_tensor, create_graph=False):
    """The gradients for one fixed, random gradient of the result."""
    outputs = inexact_results(result)
    output_grads = [make(array) for array in directions(outputs, seed=1)]
    return [to_array(grad) for grad in pull_back(outputs, inputs, output_grads, create_graph)]


def results_and_gradients(sample, function=None, make=to_tensor):
    tensors = sample.tensors(requires_grad=True, make=make)
    result = (function or sample.call)(tensors)
    return [to_array(item) for item in flatten(result)], gradient_arrays(result, tensors, make)


def differentiated(function, inputs):
    """The function from `inputs` and the gradients of its results to the gradients of `inputs`, and its arguments."""
    count = len(inputs)

    def gradient(tensors):
        return pull_back(inexact_results(function(tensors[:count])), tensors[:count], tensors[count:], True)

    output_grads = directions(inexact_results(function(inputs)), seed=2)
    return gradient, inputs + [to_tensor(array, requires_grad=True) for array in output_grads]


def check_against_finite_differences(function, inputs, allowance):
    """Compares slopes along one random direction for each input, which costs two calls whatever its size."""
    result = function(inputs)
    weights = directions(inexact_results(result), seed=1)
    grads = gradient_arrays(result, inputs)
    positions = [position for position, tensor in enumerate(inputs) if not tensor.stop_gradient]

    def outputs_with(position, array):
        moved = [*inputs[:position], to_tensor(array, requires_grad=True), *inputs[position + 1 :]]
        return [to_array(output) for output in inexact_results(function(moved))]

    for position, grad in zip(positions, grads, strict=True):
        if grad.dtype.name not in ("float64", "complex128"):
            continue
        centre = to_array(inputs[position])
        (direction,) = directions([inputs[position]], seed=3 + position)
        ahead, behind = (outputs_with(position, centre + step * direction) for step in (STEP, -STEP))
        numeric = noise = 0
        for weight, high, low in zip(weights, ahead, behind, strict=True):
            moved = high != low  # leaves out constants, which may be infinite
            numeric += np.vdot(weight[moved], high[moved] - low[moved]).real / (2 * STEP)
            noise += np.abs(high[moved]).sum()
        analytic = np.vdot(grad, direction).real
        limit = allowance * (1e-6 * np.abs(grad * direction).sum() + 1e-8 * noise + 1e-8)
        assert np.isfinite(analytic) and abs(analytic - numeric) <= limit, (
            f"input {position} has slope {analytic} by its gradient, but {numeric} by finite differences"
        )
