import cvxpy
import numpy as np
import pytest
from scipy import sparse

import olframe
from olframe_learners.sparse.comid import COMID


def table(rounds=200, dim=6):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rounds, dim)) * (generator.random((rounds, dim)) < 0.5)
    return x, x[:, 0] - 0.4 * x[:, 1] + 0.1 * generator.normal(size=rounds)


def shrunk(values, threshold):
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_truncated_gradient_is_the_eager_rule(form):
    (x, y), theta, predictions = table(), np.zeros(6), []
    for t, (row, label) in enumerate(zip(x, y, strict=True), 1):
        predictions.append(theta @ row)
        theta = theta - 0.05 * 2 * (theta @ row - label) * row
        if t % 4 == 0:
            theta = np.where(np.abs(theta) <= 0.5, shrunk(theta, 0.05 * 4 * 0.1), theta)
    learner = "truncated-gradient:step=0.05,schedule=constant,penalty=0.1,period=4,ceiling=0.5"
    run = olframe.learn(form(x), y, learner, intercept=False)
    assert run.predictions == pytest.approx(predictions)
    assert (run.iterate == 0).tolist() == (theta == 0).tolist() != [False] * 6


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_diagonal_comid_is_the_eager_rule_with_the_default_penalty(form):
    (x, y), theta, squares, predictions = table(), np.zeros(6), np.zeros(6), []
    # The default penalty depends on the dimension, which the first row thus settles.
    x[0] = 1.0
    for t, (row, label) in enumerate(zip(x, y, strict=True), 1):
        predictions.append(theta @ row)
        gradient = 2 * (theta @ row - label) * row
        squares += gradient**2
        rates, size = 0.1 / np.sqrt(squares), np.sqrt(squares.mean() / t)
        theta = shrunk(theta - rates * gradient, rates * size * np.sqrt(2 * np.log(6) / t))
    run = olframe.learn(form(x), y, "comid", intercept=False)
    assert run.predictions == pytest.approx(predictions)


@pytest.mark.parametrize(
    ("mirror", "domain"),
    [
        ("euclidean", olframe.L2Ball(0.3)),
        ("diagonal", olframe.L1Ball(0.3)),
        ("diagonal", olframe.Box(-0.1, 0.2)),
        ("p-norm", olframe.L1Ball(0.3)),
        ("p-norm", olframe.Everywhere()),
    ],
    ids=str,
)
def test_each_comid_step_solves_its_proximal_problem(mirror, domain):
    x, y = table(8)
    x[0] = 1.0
    learner, u = COMID(mirror=mirror, step=0.7, penalty=0.05), cvxpy.Variable(6)
    run = olframe.learn(x, y, learner, intercept=False, domain=domain, keep_weights=True)
    gradients, region = 2 * (run.predictions - y)[:, None] * x, domain.region
    inside = {
        olframe.L1Ball: [cvxpy.norm1(u) <= region.high],
        olframe.L2Ball: [cvxpy.norm2(u) <= region.high],
        olframe.Box: [u >= region.low, u <= region.high],
    }.get(type(domain), [])
    for t in (0, 3, 6):
        theta, squares = run.weights[t], gradients[: t + 1] ** 2
        if mirror == "p-norm":  # Here q = 3 and p = 3/2.
            dual = np.sign(theta) * np.sqrt(np.abs(theta) * np.linalg.norm(theta, 1.5))
            divergence = cvxpy.square(cvxpy.pnorm(u, 1.5)) / 2 - dual @ u
            divergence *= np.sqrt(2 * squares.max(axis=1).sum())
        else:
            sizes = squares.sum(axis=0) if mirror == "diagonal" else np.full(6, squares.sum())
            divergence = np.sqrt(sizes) @ cvxpy.square(u - theta) / 2
        cost = 0.7 * (gradients[t] @ u + 0.05 * cvxpy.norm1(u)) + divergence
        cvxpy.Problem(cvxpy.Minimize(cost), inside).solve(cvxpy.CLARABEL)
        assert run.weights[t + 1] == pytest.approx(u.value, abs=2e-4)
