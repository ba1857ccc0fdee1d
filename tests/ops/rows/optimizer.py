"""The pure forms of the update operators. tests/optimizer covers the twins, through the optimizers."""

import numpy as np

from sampan import _ops
from tests.ops.spec import HALF, Case, OpSpec, Raises, positive, rand, values


def momentum_ref(param, grad, rate, velocity, mu, nesterov, l2, grad_scale):
    grad = grad * grad_scale + l2 * param
    velocity = mu * velocity + grad
    return param - rate * (grad + mu * velocity if nesterov else velocity), velocity


def amsgrad_ref(param, grad, rate, moment1, moment2, highest, power1, power2, beta1, beta2, epsilon, l2, decay):
    grad = grad + l2 * param
    moment1 = beta1 * moment1 + (1 - beta1) * grad
    moment2 = beta2 * moment2 + (1 - beta2) * grad**2
    highest = np.maximum(highest, moment2)
    direction = moment1 / (1 - power1[0]) / (np.sqrt(highest / (1 - power2[0])) + epsilon)
    return param * (1 - rate * decay) - rate * direction, moment1, moment2, highest, power1 * beta1, power2 * beta2


def adam_ref(param, grad, rate, moment1, moment2, *rest):
    results = amsgrad_ref(param, grad, rate, moment1, moment2, 0, *rest)
    return results[:3] + results[4:]


def adam_cases(second_moments):
    powers = values([0.5]), values([0.75])
    return [
        Case(rand(*shape), rand(*shape), 0.1, rand(*shape), *[positive(*shape)] * second_moments, *powers, *numbers)
        for shape, numbers in [
            ((3, 7), (0.9, 0.99, 0.1, 0.2, 0.0)),
            ((), (0.5, 0.9, 0.0, 0.0, 0.3)),
            ((0,), (0.9,) * 5),
        ]
    ]


OPTIMIZER_OPS = [
    OpSpec(
        _ops.sgd,
        lambda param, grad, rate, l2: param - rate * (grad + l2 * param),
        name="sgd",
        cases=[
            Case(rand(3, 7), rand(3, 7), 0.1, 0.5),
            Case(rand(2), rand(2), rand(), 0.0),
            Case(rand(0), rand(0), 1, 0.0),
        ],
        errors=[
            Raises(ValueError, r"sgd.*gradient.*\[3\].*\[2\]", rand(2), rand(3), 0.1, 0.0),
            Raises(ValueError, r"learning rate.*\[2\]", rand(2), rand(2), rand(2), 0.0),
        ],
        grad_order=0,
    ),
    OpSpec(
        _ops.momentum,
        momentum_ref,
        name="momentum",
        cases=[
            Case(rand(3, 7), rand(3, 7), 0.1, rand(3, 7), 0.9, False, 0.0, 1.0),
            Case(rand(5), rand(5), 0.1, rand(5), 0.9, True, 0.2, 0.5),
            Case(rand(0), rand(0), 0.1, rand(0), 0.9, True, 0.2, 0.5),
        ],
        grad_order=0,
    ),
    OpSpec(_ops.adam, adam_ref, name="adam", cases=adam_cases(1), grad_order=0),
    OpSpec(_ops.amsgrad, amsgrad_ref, name="amsgrad", cases=adam_cases(2), grad_order=0),
    OpSpec(
        _ops.squared_l2_norm,
        lambda x: (x * x).sum(),
        name="squared_l2_norm",
        cases=[Case(rand(3, 7)), Case(rand()), Case(rand(0, 2))],
        out_dtype=lambda dtype: "float32" if dtype in HALF else dtype,
    ),
]
