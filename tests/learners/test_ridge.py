import numpy as np
import pytest
from sklearn.linear_model import Ridge

import olframe


def regression(rounds=200):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rounds, 4))
    return x, x @ [1, -2, 0, 3] + 5 + rng.normal(size=rounds), rng.uniform(0.5, 2, rounds)


def test_it_is_scikit_learns_ridge():
    x, y, weight = regression()
    ours = olframe.learn(x, y, "ridge:penalty=7", sample_weight=weight).model
    theirs = Ridge(7).fit(x, y, weight)
    assert ours.coefficients == pytest.approx(theirs.coef_, rel=1e-10)
    assert ours.intercept == pytest.approx(theirs.intercept_, rel=1e-10)


def test_experts_weights_shrink_to_the_uniform_mix():
    x, y, weight = regression()
    ours = olframe.aggregate(x + 5, y, "ridge:penalty=7", sample_weight=weight).model
    theirs = Ridge(7, fit_intercept=False).fit(x + 5, y - (x + 5).mean(axis=1), weight)
    assert ours.coefficients == pytest.approx(0.25 + theirs.coef_, rel=1e-10)


def test_the_regret_is_logarithmic():
    x, y, _ = regression(3000)
    errors = (olframe.learn(x, y, "ridge:penalty=1", intercept=False).predictions - y) ** 2
    best = Ridge(1, fit_intercept=False).fit(x, y)
    regret = errors.sum() - np.sum((best.predict(x) - y) ** 2)
    log_volume = np.linalg.slogdet(np.eye(4) + x.T @ x)[1]
    assert regret <= best.coef_ @ best.coef_ + errors.max() * log_volume


def test_by_default_no_features_unit_matters():
    x, y, _ = regression()
    scaled = olframe.learn(x * [1e-20, 1, 1e6, 1e30], 1e6 * y, "ridge").predictions
    assert scaled == pytest.approx(1e6 * olframe.learn(x, y, "ridge").predictions, rel=1e-8)


def test_a_raw_timestamp_does_not_hide_a_small_feature():
    signs = np.random.default_rng(0).choice([-1.0, 1.0], 2000)
    x = np.column_stack([1.7e9 + 60 * np.arange(2000), signs])
    assert olframe.learn(x, 3 * signs, "ridge").predictions[-1] == pytest.approx(
        3 * signs[-1], 1e-2
    )


def test_refusals():
    x, y, _ = regression()
    with pytest.raises(olframe.UnsuitableError, match="square loss"):
        olframe.learn(x, y, "ridge", "absolute")
    game = olframe.Game(dim=5_000_000, loss=olframe.resolve("losses", "square"))
    with pytest.raises(olframe.UnsuitableError, match=r"186,264\.5 GiB"):
        olframe.make_state(olframe.resolve("learners", "ridge"), game)
