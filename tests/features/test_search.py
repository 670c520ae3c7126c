"""What `auto` and `curve` find. Most tests use a learner that is quick to compile."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import olframe
from olframe_features.search import pairs, window
from tests.benchmarks import features_data


def fitted(x, y, features="auto", learner="adagrad", **options):
    return olframe.Model(learner, features=features, **options).partial_fit(x, y)


def bent(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(-2, 2, (rows, 4))
    truth = np.abs(x[:, 0]) + np.sign(x[:, 1]) * np.sign(x[:, 2])
    return x, truth + random.normal(0, 0.3, rows), truth


def test_it_finds_a_bend_and_a_pair_that_has_no_effect_apart():
    x, y, truth = bent(4000)
    model = fitted(x[:3000], y[:3000])
    assert np.mean((model.predict(x[3000:]) - truth[3000:]) ** 2) < 0.05 * truth.var()


def test_a_curve_bends_only_its_own_column():
    x, y, _ = bent(2000)
    model = fitted(pd.DataFrame(x, columns=list("abcd")), y, "curve:column=a")
    found = list(model.named_coefficients)[4:]
    assert found
    assert all(name.startswith("ramp(a, ") and "*" not in name for name in found)
    grid = pd.DataFrame({"a": [-1.5, 0, 1.5], "b": 0.0, "c": 0.0, "d": 0.0})
    assert_allclose(model.predict(grid), [1.5, 0, 1.5], atol=0.25)


@pytest.mark.parametrize("loss", ["square", "logistic"])
def test_a_linear_truth_costs_the_default_learner_next_to_nothing(loss):
    x, y = features_data.linear(1500, 8, loss)
    plain, searched = (fitted(sparse.csr_array(x), y, it, "auto", loss=loss) for it in ((), "auto"))
    assert searched.mean_loss < 1.02 * plain.mean_loss
    new = sparse.csr_array(features_data.linear(500, 8, loss, seed=1)[0])
    assert np.var(searched.scores(new) - plain.scores(new)) < 0.01 * plain.scores(new).var()


def test_pairs_of_ids_are_as_good_as_their_cross():
    frame, y = features_data.clicks(20_000, 30, 30)
    plain, crossed, searched = (
        fitted(frame, y, it, loss="logistic") for it in ((), "cross:columns=user*item", "auto")
    )
    assert searched.mean_loss < min(1.02 * crossed.mean_loss, 0.95 * plain.mean_loss)
    assert any(name.count("=") == 2 and "u29" in name for name in searched.named_coefficients)


def test_counts_follow_the_hour_and_the_weekday_of_the_time_column():
    frame, y = features_data.counts(3000)
    run = olframe.learn(frame, y, "adagrad", "poisson", features="auto", time="time")
    rush, quiet = pd.to_datetime(["2024-01-08 08:00", "2024-01-07 08:00"])
    monday, sunday = (run.model.predict_one({"time": it, "warmth": 15}) for it in (rush, quiet))
    assert monday > 6 * sunday


def test_a_quantile_follows_a_spread_that_bends():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, (4000, 1))
    model = fitted(x, (0.2 + x[:, 0] ** 2) * random.normal(size=4000), loss="pinball:tau=0.9")
    grid = np.linspace(-1.9, 1.9, 39)
    assert np.abs(model.predict(grid[:, None]) - 1.2816 * (0.2 + grid**2)).mean() < 0.25


def test_it_finds_a_bend_among_more_columns_than_it_searches():
    x = np.random.default_rng(0).normal(size=(1500, 300))
    assert np.corrcoef(fitted(x, x[:, 290] ** 2).predict(x), x[:, 290] ** 2)[0, 1] > 0.9


def test_a_gap_that_tells_is_a_term():
    x, y, _ = bent(1000)
    x[::5, 3], y[::5] = np.nan, y[::5] + 4
    assert fitted(x, y).named_coefficients["missing(3)"] > 2


def test_dense_and_sparse_rows_give_one_result():
    x, y, _ = bent(600)
    x[np.random.default_rng(1).random(x.shape) < 0.3] = 0
    x[:100, 3] = 0
    dense, packed = (
        olframe.learn(it, y, "adagrad", features="auto") for it in (x, sparse.csr_array(x))
    )
    assert_allclose(dense.predictions, packed.predictions, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("size", [0.0, 1e-200, 1e-30, 1e45])
def test_extreme_numbers_give_finite_forecasts(size):
    x, y, _ = bent(200)
    for rows, labels in (size * x, y), (x, size * y), (size * x, size * y):
        assert np.isfinite(
            olframe.learn(rows, labels, "adagrad", features="auto").predictions
        ).all()


def test_one_wild_label_or_value_does_not_spoil_the_terms():
    x, y, truth = bent(3000)
    x[700, 1], y[900] = 1e9, 1e9
    model = fitted(sparse.csr_array(x[:2000]), y[:2000], learner="auto")
    errors = model.predict(sparse.csr_array(x[2000:])) - truth[2000:]
    assert np.mean(errors**2) < 0.1 * truth.var()


def test_the_state_stops_growing():
    """At the real limits: with others, this loop and the parts of all later ones compile again."""
    ids = np.random.default_rng(0).integers(150, size=(2 * window.MOST_ROWS, 12))
    frame = "id" + pd.DataFrame(ids, columns=list("abcdefghijkl")).astype(str)
    state = fitted(frame, (ids[:, 0] + ids[:, 1]) % 2, loss="logistic").stepper.player.state
    assert len(state.window.outcomes) < 1.6 * window.MOST_ROWS
    assert len(state.pairs.cells) == pairs.MOST_SLOTS
    assert state.pairs.seen.crowded
    assert state.window.is_sound()
    assert state.pairs.is_sound()


@pytest.mark.parametrize("more", ["", "--quantiles 0.1,0.9", "--loss softmax"])
def test_each_series_lists_the_terms_that_it_would_find_alone(desk, more):
    x, y, _ = bent(600)
    labels = np.digitize(y, [0, 1.5]) if "softmax" in more else y
    frame = pd.DataFrame(x, columns=list("abcd")).assign(y=labels, shop=["p", "q"] * 300)
    command = f"learn --target y --learner adagrad --features auto --coefficients c.csv {more}"
    summary = desk.run(f"{command} --by shop --state s", frame)
    together = desk.read("c.csv").query("shop == 'q'")
    desk.run(command, frame[1::2].drop(columns="shop"))
    alone = desk.read("c.csv")
    assert alone["feature"].str.startswith("ramp(").any()
    assert list(together["feature"]) == list(alone["feature"])
    assert_allclose(together["coefficient"], alone["coefficient"], rtol=1e-9, atol=1e-9)
    assert "ramp(" in str(summary["coefficients"]["q"])
    assert alone["feature"].iloc[-1] in str(olframe.load("s").named_coefficients("q"))


def test_the_summary_shortens_and_explains_the_ramps_that_the_file_gives_in_full(desk):
    x, y, _ = bent(600)
    frame = pd.DataFrame(x, columns=list("abcd")).assign(y=y)
    command = "learn --target y --learner adagrad --features auto --coefficients c.csv"
    out, long_end = desk.call(command, frame)[1], r"ramp\(\w, -?\d\.\d{7}"
    assert "ramp(a, " in out
    assert "ramp(x, a, b) goes from 0" in out
    assert not re.search(long_end, out)
    assert desk.read("c.csv")["feature"].str.contains(long_end).any()


def test_a_surprise_among_parted_classes_does_not_throw_the_terms():
    x = np.random.default_rng(0).normal(size=(900, 6))
    y = np.where(x[:, 0] * x[:, 1] > 0.8, 1, -1)
    model = fitted(x[:800], y[:800], loss="logistic")
    surest = x[800:][model.scores(x[800:]).argmin()]
    before = model.scores(x[800:])
    model.learn_one(surest, 1)
    assert model.scores([surest])[0] < 5
    assert np.mean(np.sign(model.scores(x[800:])) == np.sign(before)) > 0.9


def test_a_date_that_tells_nothing_leaves_the_learner_as_it_was():
    x, y = features_data.linear(15, 2, "square")
    frame = pd.DataFrame({"a": x[:, 0], "when": pd.date_range("2024-01-01", periods=15, freq="7h")})
    assert fitted(frame, y).mean_loss == fitted(frame, y, ()).mean_loss
