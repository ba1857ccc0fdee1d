import numpy as np
import pytest
from numpy.testing import assert_allclose

import sampan
from sampan.framework.parameter import Parameter


def test_lbfgs_solves_rosenbrocks_problem():
    x = Parameter(sampan.to_tensor([-1.2, 1.0], "float64"))
    optimizer = sampan.optimizer.LBFGS(max_iter=100, line_search_fn="strong_wolfe", parameters=[x])

    def closure():
        optimizer.clear_grad()
        loss = 100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2
        loss.backward()
        return loss

    assert float(optimizer.step(closure)) == pytest.approx(24.2)
    assert_allclose(x.numpy(), [1, 1], atol=1e-4)


def lbfgs_losses(loss_of, start, **options):
    x, losses = Parameter(sampan.to_tensor(start, "float64")), []

    def closure():
        x.clear_grad()
        loss = loss_of(x)
        loss.backward()
        losses.append(float(loss))
        return loss

    sampan.optimizer.LBFGS(line_search_fn="strong_wolfe", parameters=[x], **options).step(closure)
    return losses


def test_lbfgs_stops_after_a_search_that_cannot_move_even_with_no_tolerance():
    def uphill(x):  # its gradient is that of -x
        return (2 * x.detach() - x).sum()

    options = {"max_eval": 1000, "tolerance_change": 0}
    assert lbfgs_losses(uphill, [1.0], max_iter=5, **options) == lbfgs_losses(uphill, [1.0], max_iter=1, **options)


def test_lbfgs_backs_away_from_nan():
    losses = lbfgs_losses(lambda x: (x - x.log()).sum(), [4.0], learning_rate=10.0, max_iter=50)
    assert np.isnan(losses[1]) and losses[-1] == pytest.approx(1)


def test_the_learning_rate_can_be_assigned():
    x = Parameter(sampan.ones([1]))
    optimizer = sampan.optimizer.LBFGS(max_iter=1, parameters=[x])
    optimizer.learning_rate = 0.25
    optimizer.step(lambda: x.sum().backward() or x.sum())
    assert x.item() == 0.75


def test_a_history_size_of_zero_remembers_everything():
    def bowl(x):
        return (x**4 * sampan.to_tensor([1, 5, 9], "float64")).sum()

    losses = [lbfgs_losses(bowl, [1.0, 2, 3], history_size=size) for size in (0, 100, 1)]
    assert losses[0] == losses[1] != losses[2]


def test_a_groups_own_rate_has_no_effect_and_says_so():
    x = Parameter(sampan.ones([1]))
    with pytest.warns(UserWarning, match=r"\['learning_rate'\] has no effect"):
        optimizer = sampan.optimizer.LBFGS(0.25, 1, parameters=[{"params": [x], "learning_rate": 0.1}])
    optimizer.step(lambda: x.sum().backward() or x.sum())
    assert x.item() == 0.75
