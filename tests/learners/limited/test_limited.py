import cvxpy
import numpy as np
import pytest

import olframe
from olframe_learners.limited.dantzig import select


def opened(env):
    return olframe.resolve("environments", env).open(0)


def test_the_environment_is_sparse_iid_with_a_budget():
    limited, plain = opened("limited-iid:budget=5"), opened("sparse-iid:dim=16,sparsity=3")
    assert limited.game.budget == 5
    assert np.array_equal(next(iter(limited.batches)).y, next(iter(plain.batches)).y)
    with pytest.raises(olframe.UnsuitableError, match="These can: dantzig, foster"):
        olframe.play("ogd", "limited-iid", rounds=1)


def test_the_selector_solves_its_linear_programme():
    generator, w = np.random.default_rng(0), cvxpy.Variable(8)
    products, correlations = np.eye(8) + generator.normal(size=(8, 8)) / 5, generator.normal(size=8)
    feasible = cvxpy.norm_inf(products @ w - correlations) <= 0.6
    cvxpy.Problem(cvxpy.Minimize(cvxpy.norm1(w)), [feasible]).solve(cvxpy.CLARABEL)
    assert select(products, correlations, 0.6) == pytest.approx(w.value, abs=1e-6)
    assert select(np.zeros((2, 2)), np.ones(2), 0.5) is None


def test_the_probed_moments_are_unbiased():
    env, rounds = "limited-iid:dim=6,budget=4,sparsity=2,correlation=0.5", 200_000
    state = olframe.play("dantzig", env, rounds=rounds, meters=[]).player.state
    covariance = 0.5 ** np.abs(np.subtract.outer(range(6), range(6)))
    assert state.products / rounds == pytest.approx(covariance, abs=0.04)
    assert state.correlations / rounds == pytest.approx(covariance @ opened(env).truth, abs=0.02)


def regret(learner, env, rounds):
    """Against the truth, whose loss is the noise's variance."""
    return rounds * (olframe.play(learner, env, rounds=rounds, meters=[]).final["loss"] - 0.1**2)


def test_dantzig_has_logarithmic_regret():
    # Over six doublings √T grows 8 times.
    assert 0 < regret("dantzig", "limited-iid", 2**18) < 3 * regret("dantzig", "limited-iid", 2**12)


def test_foster_has_regret_of_order_root_t():
    env = "limited-iid:dim=6,budget=4,sparsity=2"
    assert regret("foster", env, 2**18) / regret("foster", env, 2**14) == pytest.approx(4, rel=0.3)


@pytest.mark.parametrize(
    ("learner", "env", "reason"),
    [
        ("dantzig:sparsity=7", "limited-iid", "a budget of 9"),
        ("dantzig", "limited-iid:dim=10000", "GiB"),
        ("dantzig", "sparse-iid", "needs a budget"),
        ("foster", "limited-iid:dim=500", "supports of size 4"),
    ],
)
def test_refusals_say_why(learner, env, reason):
    with pytest.raises(olframe.UnsuitableError, match=reason):
        olframe.play(learner, env, rounds=1)
