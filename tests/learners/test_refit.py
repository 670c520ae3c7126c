"""The batch ridge fit in `auto`'s kept model, and the size of `auto`'s states."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse
from sklearn.linear_model import LogisticRegression, RidgeCV

import olframe
from olframe.state.players import export_player
from olframe_learners.auto import ridge_fit


def neighbours(rounds, dim, correlation, seed=0):
    rng = np.random.default_rng(seed)
    x = signal.lfilter([1], [1, -correlation], rng.normal(size=(rounds, dim)), axis=1)
    x /= x.std(axis=0)
    truth = x @ rng.normal(size=dim)
    return x, truth / truth.std(), rng


@pytest.mark.parametrize("rounds", [600, 5000])
def test_many_correlated_features_are_fitted_jointly(rounds):
    x, truth, rng = neighbours(rounds + 2000, 100, 0.98)
    y = truth + 0.05 * rng.normal(size=len(x))
    units = 10.0 ** rng.integers(-3, 4, 100)
    model = olframe.learn((x[:rounds] + 50) * units, y[:rounds]).model
    rows = (x[rounds:] + 50) * units
    batch = RidgeCV(np.geomspace(1e-3, 1e3, 13)).fit(x[:rounds], y[:rounds]).predict(x[rounds:])
    own, best = (np.mean((it - y[rounds:]) ** 2) for it in (model.predict(rows), batch))
    assert own < 1.06 * best
    assert model.predict(rows) == pytest.approx(rows @ model.coefficients + model.intercept)


def test_few_rows_that_nearly_part_the_classes():
    loss, ratios = olframe.resolve("losses", "logistic"), []
    for seed in range(4):
        x, truth, rng = neighbours(3300, 20, 0.7, seed)
        y = np.sign(10 * truth + rng.logistic(size=3300))
        own = olframe.learn(x[:300], y[:300], loss=loss).model.scores(x[300:])
        fits = (LogisticRegression(C=it).fit(x[:300], y[:300]) for it in (0.3, 1, 3, 10, 30))
        best = min(loss.value(fit.decision_function(x[300:]), y[300:]).mean() for fit in fits)
        ratios.append(loss.value(own, y[300:]).mean() / best)
    assert np.mean(ratios) < 1.1


def test_blocks_that_were_let_go_give_the_ridge_of_all_the_rows():
    x, truth, rng = neighbours(600, 10, 0.5)
    design, y = np.column_stack([np.ones(600), x]), truth + rng.normal(size=600)
    past, square = ridge_fit.summary().widened(11), olframe.resolve("losses", "square")
    for block in np.split(np.arange(600), 3):
        rows = ridge_fit.Rows(design[block], y[block], np.ones(200), np.zeros(200), square)
        ridge_fit.fit(rows, past, letting_go=True)
    scales = (x**2).sum(axis=0) / np.abs(x).sum(axis=0)
    penalties = np.diag(np.append(0, past.totals[ridge_fit.PENALTY] * scales**2))
    expected = np.linalg.solve(design.T @ design + penalties, design.T @ y)
    # The penalty stored is one step further on than the one used.
    assert past.table[ridge_fit.THETA] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("cut", [1, 70, 420])
def test_a_save_changes_no_bit_while_features_join(cut, tmp_path):
    x, truth, rng = neighbours(700, 12, 0.7)
    x[np.arange(700)[:, None] < 40 * np.arange(-8, 4)] = 0
    x, y = sparse.csr_array(x), np.sign(3 * truth + rng.logistic(size=700))
    begun = olframe.Model(loss="logistic", classes=[-1, 1]).partial_fit(x[:cut], y[:cut])
    begun.save(tmp_path / "model.olf")
    resumed = olframe.load(tmp_path / "model.olf").partial_fit(x[cut:], y[cut:])
    assert np.array_equal(resumed.coefficients, begun.partial_fit(x[cut:], y[cut:]).coefficients)
    assert resumed.stepper.player.state.refit.seen.fits > 10


def numbers(saved):
    if isinstance(saved, dict):
        return np.concatenate([[], *map(numbers, saved.values())])
    return np.ravel(saved)


@pytest.mark.parametrize("loss", ["square", "logistic"])
def test_a_state_of_four_features_is_small(loss):
    x, truth, _ = neighbours(1000, 4, 0.5)
    player = olframe.learn(x, np.sign(truth), loss=loss).model.stepper.player
    stored = numbers(export_player(player))
    assert 8 * np.count_nonzero(stored) < 5000
    assert 8 * stored.size < 32_000


def test_one_expert_with_a_steady_bias_is_corrected(shared):
    frame = pd.read_csv(shared / "data/forecasts/entsoe_france_2024.csv.gz", na_values="-").dropna()
    x, y = frame.iloc[:, [1]].to_numpy(), frame.iloc[:, 2].to_numpy()
    for block, share in (None, 0.45), (24, 0.9):
        alone, twice = (olframe.aggregate(it, y, block=block) for it in (x, np.tile(x, 2)))
        assert alone.final["loss"] < share * np.mean((x[:, 0] - y) ** 2)
        assert alone.predictions == pytest.approx(twice.predictions)
    assert olframe.aggregate(x + 2000, y, block=24).model.intercept == pytest.approx(-2000, abs=200)
