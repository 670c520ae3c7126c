import cvxpy
import numpy as np
import pytest

import olframe


def excess_risks(learner, rounds, dim=40, sparsity=3):
    """Each round's, on independent standard features."""
    generator, truth = np.random.default_rng(0), np.zeros(dim)
    truth[:sparsity] = 0.9 / sparsity
    x = generator.normal(size=(rounds, dim))
    y = x @ truth + 0.1 * generator.normal(size=rounds)
    ball = olframe.L1Ball(1)
    run = olframe.learn(x, y, learner, intercept=False, domain=ball, keep_weights=True)
    return ((run.weights - truth) ** 2).sum(axis=1)


@pytest.mark.parametrize("learner", ["saew", "radar", "saew:sparsity=3,strong_convexity=2"])
def test_the_excess_risk_falls_as_one_over_t(learner):
    risks = excess_risks(learner, 2**17)
    # Over five doublings 1/t falls 32 times, and 1/√t only 5.7 times.
    assert risks[2**16 :].mean() < risks[2**11 : 2**12].mean() / 16


@pytest.mark.parametrize("learner", ["saew", "radar"])
def test_by_default_a_dense_truth_is_not_shut_out(learner):
    assert excess_risks(learner, 2**16, sparsity=40)[-1000:].mean() < 0.9**2 / 40 / 20


def test_saew_recovers_from_too_high_a_guess_at_the_curvature():
    env = "sparse-iid:dim=30,correlation=0.95"
    risk = olframe.resolve("environments", env).open(1).risk
    guessing, told = (
        risk.values(olframe.play(learner, env, rounds=2**19, seed=1, meters=[]).iterate[None])[0]
        - 0.1**2
        for learner in ("saew", "saew:strong_convexity=2")
    )
    assert guessing < told / 10


def test_saew_is_boa_until_it_restarts():
    boa = excess_risks("boa", 3000)
    assert excess_risks("saew:tuning=paper", 3000) == pytest.approx(boa)
    assert excess_risks("saew", 3000) != pytest.approx(boa)


def test_radar_plays_the_minimiser_of_its_dual_averaging_problem():
    generator = np.random.default_rng(0)
    x, y, u = generator.normal(size=(7, 4)), generator.normal(size=7), cvxpy.Variable(4)
    run = olframe.learn(x, y, "radar:radius=2", intercept=False, keep_weights=True)
    gradients = 2 * (run.predictions - y)[:6, None] * x[:6]
    # Here q = 3 and p = 3/2, and the first review is yet to set a penalty.
    step, size = 1 / (2 * np.sqrt((gradients**2).max(axis=1).sum() / 2)), cvxpy.pnorm(u, 1.5)
    cost = step * gradients.sum(axis=0) @ u + cvxpy.square(size) / 2**2
    cvxpy.Problem(cvxpy.Minimize(cost), [size <= 2]).solve(cvxpy.CLARABEL)
    assert run.weights[6] == pytest.approx(u.value, abs=2e-4)
