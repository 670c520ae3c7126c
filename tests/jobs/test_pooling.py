"""Many short series."""

import functools
import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import olframe
from olframe.model.group import Group
from tests.jobs.panels import EXPERTS, KEYS, panel
from tests.jobs.tables import table
from tests.plain import SignDescent

POOL = {"target": "y", "time": "t", "by": "id", "pool": True}


def short_series(count, rows, errors, seed=0):
    """`errors` gives each expert's standard deviation in a series, from its number."""
    random, ids = np.random.default_rng(seed), np.repeat(np.arange(count), rows)
    sizes, y = 10.0 ** (ids % 5), random.normal(50, 5, len(ids))
    forecasts = random.normal(y[:, None], np.array(list(map(errors, ids))))
    frame = pd.DataFrame(sizes[:, None] * np.column_stack([y, forecasts]), columns=[*"yabc"])
    return frame.assign(id=ids, t=np.tile(np.arange(rows), count)), sizes


def scaled_rmse(frame, sizes, rows=slice(None), **options):
    errors = (olframe.aggregate(frame, **POOL | options).predictions - frame["y"]) / sizes
    return np.sqrt(np.mean(errors[rows] ** 2))


@pytest.mark.parametrize("learner", ["auto", "ml-poly"])
def test_series_too_short_to_learn_alone_learn_together(learner):
    frame, sizes = short_series(200, 4, lambda _: (1, 3, 3))
    pooled, alone = (
        scaled_rmse(frame, sizes, frame["t"] > 0, learner=learner, pool=it) for it in (True, False)
    )
    assert pooled < 0.9 * alone


def test_a_series_unlike_the_rest_earns_its_own_weights():
    frame, sizes = short_series(20, 150, lambda number: (3, 3, 0.3) if number else (0.3, 3, 3))
    assert scaled_rmse(frame, sizes, (frame["id"] == 0) & (frame["t"] > 75)) < 0.5


def test_one_series_unit_changes_no_forecast():
    wide = panel()
    factors = np.where(wide["id"] == "s1", 1024.0, 1.0)
    other = wide.assign(**{name: wide[name] * factors for name in ("y", *EXPERTS)})
    before, after = (olframe.aggregate(it, pool=True, **KEYS).predictions for it in (wide, other))
    assert_allclose(after / factors, before, rtol=1e-9)


def test_series_of_zeros_and_wild_cells_do_not_harm_the_pool():
    frame, sizes = short_series(40, 20, lambda _: (1, 3, 3))
    others, spoilt = frame["id"] > 2, frame.copy()
    spoilt.loc[spoilt["id"] == 0, [*"yabc"]] = 0.0
    spoilt.loc[[7, 25], "y"], spoilt.loc[45, "b"] = 1e12, 1e15
    assert scaled_rmse(spoilt, sizes, others) < 1.05 * scaled_rmse(frame, sizes, others)


def test_a_pool_forecasts_a_series_that_it_has_not_met():
    frame, _ = short_series(50, 10, lambda _: (0.1, 3, 3))
    group = olframe.aggregate(frame, **POOL).model
    assert group.predict_one({"id": "new", "a": 10, "b": 14, "c": 15}) == pytest.approx(10, abs=0.5)
    assert "new" not in group.series


@pytest.mark.parametrize("learner", ["boa", "ridge", "ogd", "fixed-share", "mean", SignDescent()])
def test_any_learner_can_be_pooled(learner):
    frame, _ = short_series(6, 12, lambda _: (1, 3, 3))
    run = olframe.aggregate(frame, learner=learner, **POOL)
    assert_allclose((run.weights * frame[[*"abc"]]).sum(axis=1) + run.bias, run.predictions)
    if learner == "mean":
        assert_allclose(run.predictions, frame[[*"abc"]].mean(axis=1))


@pytest.mark.parametrize("command", ["aggregate", "learn"])
@pytest.mark.parametrize("options", [{}, {"block": 3, "delay": 1}])
def test_without_a_pool_each_series_is_the_model_that_it_would_be_alone(command, options):
    frame, fit = table(400), getattr(olframe, command)
    frame.loc[::17, "y"], frame.loc[3, "y"], frame.loc[::11, "b"] = np.nan, 1e6, np.nan
    ids = np.random.default_rng(0).integers(4, size=400)
    together = fit(frame.assign(id=ids), target="y", by="id", **options).predictions
    for number in range(4):
        alone = fit(frame[ids == number], target="y", **options).predictions
        assert_array_equal(together[ids == number], alone)


def test_a_thousand_series_of_four_features_are_saved_in_under_10_mb(desk):
    x = np.random.default_rng(0).normal(size=(40_000, 5))
    frame = pd.DataFrame(x, columns=[*"yabcd"]).assign(id=np.arange(40_000) % 1000)
    desk.run("learn --target y --by id --state s", frame)
    assert os.path.getsize("s") < 10**7


def test_a_series_that_never_errs_is_forecast_exactly():
    frame, _ = short_series(10, 20, lambda _: (1, 3, 3))
    frame["y"] *= 1.05
    frame.loc[frame["id"] == 0, [*"yabc"]] = 0.0
    assert not olframe.aggregate(frame, **POOL).predictions[:20].any()


@pytest.mark.parametrize("options", [{}, {"quantiles": [0.1, 0.9]}])
def test_sleepers_and_rows_of_no_weight_change_nothing(options):
    frame, _ = short_series(5, 20, lambda _: (1, 3, 3))
    frame["w"], awake = np.arange(100) % 7, pd.DataFrame({"b": np.arange(100) % 3 / 2})
    spoilt = frame.assign(
        y=frame["y"].where(frame["w"] > 0, -1e4), b=frame["b"].where(awake["b"] > 0, -1e6)
    )
    fit = functools.partial(olframe.aggregate, learner="ml-poly", sample_weight="w", awake=awake)
    assert_allclose(*(fit(it, **POOL | options).predictions for it in (frame, spoilt)))


def test_series_with_hashed_categories_number_their_features_apart():
    frame, random = table(120), np.random.default_rng(0)
    frame["town"], ids = random.integers(90, size=120), np.arange(120) % 2
    fit = functools.partial(
        olframe.learn, learner="freerex", target="y", categorical="town", hash_bits=14
    )
    together = fit(frame.assign(id=ids), by="id")
    alone = fit(frame[ids == 1])
    assert_allclose(together.predictions[ids == 1], alone.predictions)
    assert together.model.named_coefficients(1).keys() >= alone.model.named_coefficients.keys()


def test_a_job_over_many_series_of_unequal_length_equals_its_backtest(desk):
    frame, _ = short_series(80, 24, lambda _: (1, 3, 3))
    frame.loc[24 * 7 + 1, "y"] = 1e12  # This series starts again, and so leaves the shared state.
    frame, command = frame[frame["t"] >= frame["id"] % 7], "aggregate --target y --time t --by id"
    for today in 9, 19:
        known = frame[frame["t"] <= today]
        desk.run(f"{command} --state s", known.assign(y=known["y"].where(known["t"] < today)))
    assert_array_equal(
        desk.forecasts(f"{command} --state s", frame), desk.forecasts(command, frame)
    )


def test_fifty_thousand_short_series_rest_in_under_300_mb(desk, monkeypatch):
    """The benchmark has the whole process's time and memory."""
    held = {}
    monkeypatch.setattr(Group, "finish", noting(Group.finish, held))
    frame, _ = short_series(50_000, 10, lambda _: (1, 3, 3))
    frame.to_parquet("many.parquet")
    assert desk.call("aggregate many.parquet --target y --time t --by id")[0] == 0
    assert len(held) == 50_000
    assert sum(map(len, held.values())) < 3 * 10**8


def noting(finish, held):
    def finish_and_note(group):
        held.update(group._panel.own.banks[0].members)
        return finish(group)

    return finish_and_note
