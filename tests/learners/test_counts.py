"""The Poisson losses, and `auto` under them."""

import numpy as np
import pytest
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

import olframe


def counts(level, dim=5, rounds=3000):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rounds, dim))
    rates = np.exp(level + x @ rng.normal(size=dim) / (1.5 * dim**0.5))
    return x, rng.poisson(rates).astype(float), rates


def test_both_losses_are_scikit_learns_deviance():
    _, y, rates = counts(0)
    loss, expected = olframe.resolve("losses", "poisson"), mean_poisson_deviance(y, rates)
    assert loss.value(np.log(rates), y).mean() == pytest.approx(expected)
    assert loss.for_experts().value(rates, y).mean() == pytest.approx(expected)


@pytest.mark.parametrize("level", [-3, 1, 7])
@pytest.mark.parametrize("dim", [5, 60])
def test_rates_are_learned_as_by_a_batch_fit(level, dim):
    x, y, _ = counts(level, dim, 4000)
    batch = PoissonRegressor(alpha=1e-3, solver="newton-cholesky").fit(x[:3000], y[:3000])
    best = mean_poisson_deviance(y[3000:], batch.predict(x[3000:]))
    kept = olframe.learn(x[:3000], y[:3000], loss="poisson").model.predict(x[3000:])
    played = olframe.learn(x, y, loss="poisson").predictions[3000:]
    for rates in kept, played:
        assert mean_poisson_deviance(y[3000:], rates) < 1.05 * best


@pytest.mark.parametrize("at", [0, 500])
def test_a_wild_count_is_set_aside(at):
    x, y, rates = counts(1)
    y[at] = 9999999
    model = olframe.learn(x, y, loss="poisson").model
    assert model.predict(x) == pytest.approx(rates, rel=0.2)
    assert model.findings.wild_labels == 1
    assert np.isfinite(model.predict(1e40 * x)).all()


def test_counts_that_are_all_zero_give_a_small_rate():
    x, y, _ = counts(-30)
    assert 0 < np.median(olframe.learn(x, y, loss="poisson").model.predict(x)) < 0.002


@pytest.mark.parametrize(
    ("run", "loss"), [(olframe.learn, "poisson"), (olframe.aggregate, "poisson-rate")]
)
def test_a_negative_count_is_refused_by_row(run, loss):
    with pytest.raises(olframe.RowError, match=rf"row 1.* {loss} loss is not defined for .* -1"):
        run([[1.0], [2.0]], [0.0, -1.0], loss="poisson")


def test_experts_forecast_rates():
    _, y, rates = counts(2)
    x = 1.5 * rates[:, None] * np.random.default_rng(1).lognormal(0, 0.2, (len(y), 3))
    own, mean = (olframe.aggregate(x, y, name, "poisson") for name in ("auto", "mean"))
    assert mean.predictions == pytest.approx(x.mean(axis=1))
    assert own.final["loss"] == pytest.approx(mean_poisson_deviance(y, own.predictions))
    assert own.final["loss"] < 0.6 * mean.final["loss"]


@pytest.mark.parametrize("seed", range(4))
def test_a_naive_expert_on_rare_counts_does_no_harm(seed):
    y = np.random.default_rng(seed).poisson(0.3, 300).astype(float)
    x = np.column_stack([np.append(0, y[:-1]), np.full(300, 0.25), np.full(300, 0.4)])
    own, mean = (olframe.aggregate(x, y, name, "poisson") for name in ("auto", "mean"))
    assert own.predictions.min() > 0
    assert own.final["loss"] < 1.03 * mean.final["loss"]
