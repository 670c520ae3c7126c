import numpy as np
import pytest

import olframe
from olframe_learners.curvature.ons import ONS
from tests.learners.curvature.exact import DOMAINS, bounded_regression, projected, regression


@pytest.mark.parametrize("domain", DOMAINS, ids=str)
def test_it_is_the_papers_algorithm(domain):
    x, y = regression(150, 4)
    bound, diameter = 120.0, domain.diameter(4)
    beta = 1 / (8 * bound * diameter)
    theta, matrix, played = domain.project(np.zeros(4)), np.eye(4) / (beta * diameter) ** 2, []
    for row, label in zip(x, y, strict=True):
        played.append(theta)
        gradient = 2 * (theta @ row - label) * row
        assert np.linalg.norm(gradient) <= bound
        matrix += np.outer(gradient, gradient)
        theta = theta - np.linalg.solve(matrix, gradient) / beta
        theta = projected(theta, beta**2 * matrix, domain)
    run = olframe.learn(
        x, y, ONS(gradient_bound=bound), intercept=False, domain=domain, keep_weights=True
    )
    assert run.weights == pytest.approx(np.array(played), abs=1e-5)
    assert sum(not domain.contains(1.000001 * point) for point in played) > 10


@pytest.mark.parametrize("bound", [None, 4.0])
def test_regret_is_within_the_theorems_bound(bound):
    rounds = 200_000
    x, y = bounded_regression(rounds)
    learner = ONS(radius=1, gradient_bound=bound, exp_concavity=1 / 8)
    run = olframe.learn(x, y, learner, intercept=False)
    regret = rounds * run.final["loss"] - np.linalg.lstsq(x, y)[1][0]
    assert 0 < regret <= 5 * (8 + 4 * 2) * 2 * np.log(rounds)


def test_it_needs_one_bounded_domain():
    with pytest.raises(olframe.UnsuitableError, match="needs a radius"):
        olframe.play("ons", "sparse-iid:radius=none", rounds=1)
    with pytest.raises(olframe.UnsuitableError, match="radius is for R"):
        olframe.play("ons:radius=2", "sparse-iid", rounds=1)
