import numpy as np
import pytest
from sklearn import linear_model

import olframe


def table(rounds, dim):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rounds, dim))
    return x, 0.5 + x[:, 0] - 0.4 * x[:, 1] + 0.3 * generator.normal(size=rounds)


@pytest.mark.parametrize(("rounds", "penalty"), [(32, 0.2), (512, 0.05), (512, 5.0)])
def test_it_is_scikit_learns_lasso_at_each_doubling(rounds, penalty):
    x, y = table(rounds + 9, 40)
    fitted = linear_model.Lasso(penalty / 2, tol=1e-12).fit(x[:rounds], y[:rounds])
    theta = olframe.learn(x, y, f"lasso:penalty={penalty}").iterate
    assert theta == pytest.approx([fitted.intercept_, *fitted.coef_], abs=1e-5)
    assert np.array_equal(theta[1:] == 0, fitted.coef_ == 0)


def test_it_penalises_other_losses_too():
    x, y = table(128, 10)
    fitted = linear_model.QuantileRegressor(alpha=0.05).fit(x, y)
    theta = olframe.learn(x, y, "lasso:penalty=0.05", "pinball").iterate
    assert theta == pytest.approx([fitted.intercept_, *fitted.coef_], abs=1e-3)


@pytest.mark.parametrize("rounds", [256, 8192])
def test_the_default_penalty_gives_the_sparse_rate(rounds):
    x, y = table(rounds, 100)
    theta = olframe.learn(x, y, "lasso").iterate
    assert np.count_nonzero(theta) <= 5
    error = theta - np.pad([0.5, 1, -0.4], (0, 98))
    assert error @ error < 8 * 0.3**2 * 2 * np.log(100) / rounds
