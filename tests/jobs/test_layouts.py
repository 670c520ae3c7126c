"""Long tables and tables of quantiles."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import olframe
from tests.jobs.panels import (
    EXPERTS,
    KEYS,
    LAYOUTS,
    LEVELS,
    LONG,
    melted,
    panel,
    with_bounds,
    with_levels,
)
from tests.jobs.tables import dated, table

ORIGINS = "aggregate --target y --time ds --origin cutoff --by id"
COLUMNS = [f"q{level}" for level in LEVELS]


def long_table(rows=40):
    frame = dated(table(rows)).rename(columns={"t": "date", "y": "observed"})
    return frame, frame.melt(["date", "observed"], var_name="model", value_name="predicted")


@pytest.mark.parametrize("time", ["", "--time date"])
@pytest.mark.parametrize("order", ["model", "date"])
def test_a_long_table_is_refused_by_name_and_then_equals_the_wide_one(desk, time, order):
    wide, long = long_table()
    wide.loc[:4, "b"] = np.nan
    long = long.drop(range(40, 45)).sort_values(order, kind="stable")
    command = f"aggregate --target observed {time}"
    assert "--expert model --value predicted" in desk.refusal(command, long)
    expected = desk.forecasts(command, wide)
    assert_allclose(desk.forecasts(f"{command} --expert model --value predicted", long), expected)


def test_a_long_table_needs_each_actual_once_and_refuses_two(desk):
    wide, long = long_table()
    command = "aggregate --target observed --time date"
    expected, command = desk.forecasts(command, wide), f"{command} --expert model --value predicted"
    once = long.assign(observed=long["observed"].where(long["model"] == "c"), rank=3)
    assert_array_equal(desk.forecasts(command, once), expected)
    long.loc[45, "observed"] += 1
    assert "row 47, column 'observed': it differs from row 7" in desk.refusal(command, long)


def test_a_long_table_is_learned_by_its_dates_however_its_rows_and_cells_come(desk):
    wide, long = long_table()
    wide.loc[:19, "a"] = np.nan
    expected = desk.forecasts("aggregate --target observed --time date", wide)
    long = long[20:].astype({"date": str})
    long.loc[long["model"] == "b", "date"] += " 00:00:00"
    long.loc[100:, "model"] = "C"
    desk.run("aggregate --target observed --expert model --value predicted", long)
    assert_allclose(desk.issued.sort_values("date")["prediction"], expected)


@pytest.mark.parametrize(
    "ends",
    [("_lo_90", "", "_hi_90"), (".LO.90", "-median", ".HI.90"), ("-q-5", "-q-50", "-q-95")],
)
def test_quantiles_are_known_by_any_usual_name(desk, ends):
    frame = with_bounds(panel())
    desk.run(f"{ORIGINS} --only naive --only drift", frame)
    expected, usual = desk.issued, ("-lo-90", "", "-hi-90")
    names = {it + a: it + b for it in EXPERTS for a, b in zip(usual, ends, strict=True)}
    desk.run(f"{ORIGINS} --ignore noisy", frame.rename(columns=names))
    pd.testing.assert_frame_equal(desk.issued, expected)
    long = frame.melt(list(KEYS.values()), var_name="model")
    assert "names a quantile" in desk.refusal(f"{ORIGINS} --expert model --value value", long)


def test_a_stray_percentage_is_refused_and_a_level_that_joins_late_is_named(desk):
    rows, command = with_levels(panel()), f"{ORIGINS} --level level"
    desk.run(f"{command} --state s", rows[(rows["level"] < 0.9) & (rows["cutoff"].dt.day < 5)])
    assert any(
        it.endswith("others: 0.95") for it in desk.run(f"{command} --state s", rows)["notes"]
    )
    rows.loc[2, "level"] = 95
    assert "row 4, column 'level'" in desk.refusal(command, rows)


def test_only_and_ignore_name_the_experts_of_a_long_table(desk):
    wide, long = long_table()
    command = "aggregate --target observed --time date"
    expected = desk.forecasts(f"{command} --ignore b", wide)
    for choice in ("--ignore b", "--only a --only c"):
        chosen = desk.forecasts(f"{command} --expert model --value predicted {choice}", long)
        assert_array_equal(chosen, expected)


def test_every_layout_of_quantiles_gives_the_same_forecasts_with_its_own_keys(desk):
    wide = panel()
    rows = with_levels(wide).sample(frac=1, random_state=0)
    by_row = desk.forecasts(f"{ORIGINS} --level level", rows)
    assert list(desk.issued) == ["ds", "cutoff", "id", "level", "prediction"]
    assert_array_equal(desk.issued[["id", "level"]], rows[["id", "level"]])
    long = desk.forecasts(f"{ORIGINS} --level level --expert model --value value", melted(rows))
    assert_array_equal(long, by_row)
    percent = rows.assign(level=100 * rows["level"])
    assert_array_equal(desk.forecasts(f"{ORIGINS} --level level", percent), by_row)
    desk.run(ORIGINS, with_bounds(wide))
    assert_array_equal(desk.issued[COLUMNS].to_numpy().ravel()[rows.index], by_row)
    frame = olframe.aggregate(melted(rows), level="level", **KEYS, **LONG).frame("predictions")
    assert_array_equal(frame["cutoff"], rows["cutoff"])
    assert_allclose(frame["prediction"], by_row)


def test_a_long_table_s_levels_are_never_taken_for_successive_forecasts(desk):
    rows = melted(with_levels(panel(horizons=[1]))).drop(columns="cutoff")
    command = "aggregate --target y --by id --expert model --value value"
    assert "--level level" in desk.refusal(command, rows)
    assert "--level" in desk.refusal(command, rows.rename(columns={"level": "p"}))


def test_one_expert_s_bounds_are_its_own_quantiles(desk):
    frame = with_bounds(panel())[[*KEYS.values(), "naive", "naive-lo-90", "naive-hi-90"]]
    desk.run(ORIGINS, frame)
    assert_allclose(desk.issued[COLUMNS], frame[["naive-lo-90", "naive", "naive-hi-90"]])


def test_each_level_is_learned_under_its_own_loss_even_if_it_is_given_as_a_series(desk):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"t": range(600), "y": random.normal(size=600)})
    rows = rows.merge(pd.DataFrame({"quantile": [0.1, 0.9]}), how="cross")
    rows = rows.assign(right=np.sign(rows["quantile"] - 0.5) * 1.28, median=0.0, high=3.0)
    command = "aggregate --target y --time t --by quantile"
    assert "--level quantile" in desk.refusal(command, rows)
    assert "--level quantile" in desk.refusal("aggregate --target y", rows)
    desk.run(f"{command} --loss pinball --state s", rows[:600])
    issued = desk.forecasts(f"{command} --loss pinball --state s", rows)
    assert_allclose(issued[600:].reshape(-1, 2).mean(axis=0), [-1.28, 1.28], atol=0.2)


@pytest.mark.parametrize("pool", [False, True])
def test_weights_reproduce_levels_that_never_cross_whatever_is_missing_or_wild(pool):
    rows, random = with_levels(panel()), np.random.default_rng(0)
    rows[EXPERTS] *= random.normal(1, 0.01, (len(rows), 3))
    rows["drift"] = rows["drift"].mask(random.random(len(rows)) < 0.2)
    rows["fourth"], rows.loc[100, "noisy"] = rows["naive"] * 1.001, 1e9
    rows.loc[50, [*EXPERTS, "fourth"]] = np.nan
    run = olframe.aggregate(rows, level="level", pool=pool, **KEYS)
    assert np.flatnonzero(np.isnan(run.predictions)).tolist() == [50]
    assert not (np.diff(run.predictions.reshape(-1, 3)) < 0).any()
    assert np.nanmax(np.abs(run.predictions / rows["y"] - 1)) < 0.1
    weighted = (run.weights * rows[[*EXPERTS, "fourth"]].fillna(0)).sum(axis=1)
    assert_allclose(weighted + run.bias, run.predictions)


def test_a_level_takes_up_what_its_neighbours_have_learned():
    rows = pd.DataFrame({"t": range(60), "y": 0.0}).merge(
        pd.DataFrame({"level": [0.45, 0.5]}), how="cross"
    )
    told_apart = (rows["level"] == 0.45) | (rows["t"] == 59)
    rows = rows.assign(good=0.0, bad=1.0 * told_apart)
    assert olframe.aggregate(rows, target="y", time="t", level="level").weights[-1, 0] > 0.7


@pytest.mark.parametrize("layout", ["levels", "long", "bounds"])
def test_a_state_predicts_a_table_in_its_own_layout(desk, layout):
    (arrange, options), wide = LAYOUTS[layout], panel()
    run = olframe.aggregate(arrange(wide), state="s", learner="mean", **KEYS, **options)
    coming = arrange(wide).drop(columns="y")
    assert_allclose(olframe.predict(coming, "s").predictions, run.predictions)
    assert_allclose(olframe.load("s").predict(coming), run.predictions)
    if layout == "bounds":
        assert "learned from quantiles" in desk.refusal("predict --state s", wide)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--level level --loss square", "leave out --loss"),
        ("--level level --quantiles 0.2", "no forecasts of the level 0.2"),
        ("--level naive", "a level lies between 0 and 1"),
        ("--level levle", "Did you mean 'level'"),
    ],
)
def test_levels_that_cannot_be_used_are_refused(desk, options, message):
    assert message in desk.refusal(f"{ORIGINS} {options}", with_levels(panel()))
