"""Who knew what, when."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import olframe
from olframe.model.schedule import horizons, schedule
from tests.jobs.panels import EXPERTS, KEYS, LAYOUTS, day, panel
from tests.jobs.tables import Poly, dated, table

EVERY_WAY = pytest.mark.parametrize(
    ("layout", "pool"), [(layout, pool) for layout in LAYOUTS for pool in (False, True)]
)
ORIGINS = "aggregate --target y --time ds --origin cutoff --by id"


def issued(wide, layout="wide", **options):
    arrange, more = LAYOUTS[layout]
    frame = olframe.aggregate(arrange(wide), **KEYS, **more, **options).frame("predictions")
    keys = [it for it in ("cutoff", "id", "ds", "level") if it in frame]
    return frame.set_index(keys).sort_index()


@EVERY_WAY
def test_an_actual_changes_no_forecast_that_was_made_before_it_was_known(layout, pool):
    wide, random = panel(horizons=(-1, 0, 1, 3)), np.random.default_rng(0)
    for lag in (0, 2):
        before = issued(wide, layout, pool=pool, lag=f"{lag}d")
        for _, row in wide[wide["ds"] < day(9)].sample(2, random_state=random).iterrows():
            same = (wide["id"] == row["id"]) & (wide["ds"] == row["ds"])
            changed = wide.assign(y=wide["y"] * (1 + same / 100))
            moved = (issued(changed, layout, pool=pool, lag=f"{lag}d") != before).any(axis=1)
            moved = moved[moved].index.to_frame()
            assert len(moved)
            assert (moved["cutoff"] >= row["ds"] + pd.Timedelta(days=lag)).all()
            assert not ((moved["id"] == row["id"]) & (moved["ds"] == row["ds"])).any()
            assert set(moved["id"]) == (set(wide["id"]) if pool else {row["id"]})


@EVERY_WAY
def test_a_daily_job_over_a_growing_panel_equals_the_backtest(layout, pool, tmp_path):
    wide = panel(origins=9, horizons=(0, 1, 3))
    wide["drift"] = wide["drift"].where(wide["cutoff"] < day(6))
    wide = wide[(wide["id"] != "s1") | (wide["cutoff"] >= day(5))].sample(frac=1, random_state=0)
    for today in map(day, (2, 3, 6, 7, 10)):
        known = wide[wide["cutoff"] <= today]
        known = known.assign(y=known["y"].where(known["ds"] <= today))
        daily = issued(known, layout, pool=pool, state=tmp_path / "s")
    pd.testing.assert_frame_equal(daily, issued(wide, layout, pool=pool), rtol=1e-12)


def test_each_forecast_has_learned_exactly_the_actuals_that_were_out():
    wide = panel(series=1, origins=25, horizons=(1, 2, 5)).sample(frac=1, random_state=0)
    run = olframe.aggregate(wide, learner="ml-poly", lag="36h", **KEYS)
    for prediction, (_, row) in zip(run.predictions, wide.iterrows(), strict=True):
        poly, out = Poly(3), wide[wide["ds"] + pd.Timedelta(hours=36) <= row["cutoff"]]
        for _, earlier in out.sort_values(["ds", "cutoff"]).iterrows():
            poly.learn(earlier[EXPERTS].to_numpy(float), earlier["y"])
        assert prediction == pytest.approx(poly.predict(row[EXPERTS].to_numpy(float)))


def test_the_horizon_counts_the_times_forecast_since_the_newest_actual():
    origins, times = np.repeat(np.arange(10.0), 3), np.repeat(np.arange(10.0), 3) + [1, 2, 7] * 10
    series, everyone = np.zeros(30, int), np.ones(30, bool)
    steps = schedule(series, origins, times, everyone, 0)
    ahead = horizons(steps, series, times, everyone, 0, np.array([-np.inf]))
    for row in range(30):
        forecast = set(times[: row + 1])
        assert ahead[row] == sum(origins[row] < it <= times[row] for it in forecast)
    assert ahead[-3:].tolist() == [1, 2, 7]


@pytest.mark.parametrize(
    "options",
    [
        "--block cutoff",
        "",
        "--block 3",
        "--time ds",
        "--only naive",
        "--time ds --by cutoff --pool",
    ],
)
@pytest.mark.parametrize("numbered", [False, True])
def test_overlapping_horizons_are_never_run_as_if_there_were_none(desk, options, numbered):
    wide = panel()
    if numbered:
        wide = wide.assign(ds=wide["ds"].dt.day, cutoff=wide["cutoff"].dt.day)
    assert "--origin" in desk.refusal(f"aggregate --target y --by id {options}", wide)


@pytest.mark.parametrize("options", ["", "--by weeks_ahead --time ds", "--only naive --only drift"])
def test_a_column_of_horizons_shows_overlap_too(desk, options):
    wide = panel()
    wide = wide.assign(weeks_ahead=(wide["ds"] - wide["cutoff"]).dt.days).drop(columns="cutoff")
    assert "--origin" in desk.refusal(f"aggregate --target y --by id {options}", wide)


def test_a_count_of_horizons_is_known_by_its_values_and_names_no_pooled_series(desk):
    wide = panel()
    wide["k"] = (wide["ds"] - wide["cutoff"]).dt.days
    assert "--ignore 'k'" in desk.refusal(ORIGINS, wide)
    assert "out of --by" in desk.refusal(
        f"{ORIGINS} --by h --pool", wide.rename(columns={"k": "h"})
    )


def test_an_actual_reaches_every_forecast_of_its_time_that_waits(desk):
    wide = panel(origins=10)
    backtest = desk.forecasts(ORIGINS, wide)
    once = wide.assign(y=wide["y"].where(wide["ds"] - wide["cutoff"] == pd.Timedelta(days=1)))
    assert_array_equal(desk.forecasts(ORIGINS, once), backtest)
    for today in map(day, range(2, 12)):
        sent = wide["cutoff"].between(today - pd.Timedelta(days=1), today).to_numpy()
        rows = wide.assign(y=wide["y"].where(wide["ds"] <= today))[sent]
        assert_array_equal(desk.forecasts(f"{ORIGINS} --state s", rows), backtest[sent])


@pytest.mark.parametrize("step", ["MS", "ME"])
def test_a_month_s_lag_is_one_month_from_its_first_day_or_its_last(desk, step):
    frame, command = dated(table(30), step), "aggregate --target y --time t"
    by_time = desk.forecasts(f"{command} --lag 1mo", frame)
    assert_array_equal(by_time, desk.forecasts(f"{command} --delay 1", frame))
    packed = frame.assign(t=frame["t"].dt.strftime("%Y%m"))
    assert "as dates" in desk.refusal(f"{command} --lag 1", packed)


def test_so_do_actuals_that_repeat_with_their_dates(desk):
    assert "--origin" in desk.refusal(
        "aggregate --target y --by id", panel().drop(columns="cutoff")
    )
    hours = np.arange(240)
    sunny = table(240).assign(date=day(hours // 24), note=hours.astype(str) + "th hour")
    sunny = sunny.assign(y=sunny["y"].where(hours % 24 > 16, 0)).drop(columns="c")
    assert desk.run("aggregate --target y", sunny)["rounds"] == 240


@pytest.mark.parametrize("layout", ["wide", "levels", "bounds"])
def test_beside_origins_a_column_of_horizons_is_no_expert(layout):
    wide = panel()
    numbered = wide.assign(h=(wide["ds"] - wide["cutoff"]).dt.days)
    pd.testing.assert_frame_equal(issued(numbered, layout), issued(wide, layout))


def test_a_random_walk_is_not_beaten(desk):
    wide = panel(series=2, origins=400, horizons=range(1, 7))
    errors = [it - wide["y"] for it in (desk.forecasts(ORIGINS, wide), wide["naive"])]
    own, best = ((it**2).groupby(wide["id"]).mean() ** 0.5 for it in errors)
    assert (own / best).between(0.98, 1.08).all()


def test_horizons_that_do_not_overlap_are_blocks(desk):
    wide = panel(origins=60)
    wide = wide[wide["cutoff"].dt.day_of_year % 3 == 0]
    blocks = desk.forecasts("aggregate --target y --time ds --by id --block cutoff", wide)
    assert_allclose(desk.forecasts(ORIGINS, wide), blocks, rtol=1e-12)


@pytest.mark.parametrize(
    ("timed", "counted"),
    [
        ("--block 1d", "--block 24"),
        ("--block 6h --delay 1", "--block 6 --delay 1"),
        ("--block 1d --delay 48h", "--block 24 --delay 2"),
        ("--block 1w", "--block 168"),
        ("--lag 3h", "--delay 3"),
        ("--block 1mo", "--block 744"),
    ],
)
def test_lengths_of_time_are_the_rows_that_they_span(desk, timed, counted):
    frame, command = dated(table(900), "h"), "aggregate --target y --time t"
    frame.loc[[30, 31, 200], "y"] = np.nan
    by_time = desk.forecasts(f"{command} {timed}", frame)
    assert_array_equal(by_time, desk.forecasts(f"{command} {counted}", frame))


@pytest.mark.parametrize("written", ["offsets", "local", "hours from 1"])
def test_a_day_is_the_day_on_the_wall(desk, written):
    times = pd.date_range("2024-10-24", periods=145, freq="h", tz="Europe/Paris")
    frame, more = table(len(times)).assign(t=times, day=times.strftime("%Y-%m-%d")), ""
    expected = desk.forecasts("aggregate --target y --time t --block day", frame)
    if written == "local":
        frame["t"] = times.tz_localize(None)
    elif written == "hours from 1":
        frame["t"], more = frame.groupby("day").cumcount() + 1, "--time day"
    else:
        halves = frame.assign(day=times.strftime("%d %p"))
        by_column = desk.forecasts("aggregate --target y --time t --block day", halves)
        by_time = desk.forecasts("aggregate --target y --time t --block 12h", frame)
        assert_array_equal(by_time, by_column)
    command = f"aggregate --target y --time t {more} --block 1d"
    assert_array_equal(desk.forecasts(command, frame), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--origin cutoff", "give --time"),
        ("--time ds --origin cutoff --block 3", "leave out --block"),
        ("--time cutoff --origin ds", "the wrong way round"),
        ("--time ds --origin cutoff --lag 2", "needs a unit, such as 2d"),
        ("--time ds --origin cutoff --lag 2m", "write 2min or 2mo"),
        ("--time ds --origin cutoff --lag=-1d", "takes a length of time"),
        ("--time ds --pool --block 3", "as lengths of time too"),
        ("--time ds --block 0d", "longer than"),
        ("--bounds 5,1", "LOW,HIGH"),
        ("--expert id", "go together"),
    ],
)
def test_options_that_cannot_hold_are_refused(desk, options, message):
    assert message in desk.refusal(f"aggregate --target y --by id {options}", panel())


def test_a_forecast_that_arrives_after_the_pool_has_learned_its_future_never_sees_it(desk):
    wide, command = panel(), f"{ORIGINS} --pool --state s"
    backtest = desk.forecasts(f"{ORIGINS} --pool", wide)
    late = (wide["id"] == "s2").to_numpy()
    first = desk.forecasts(command, wide[~late])
    assert "whole history" in desk.refusal(command, wide[late])
    assert np.isnan(desk.forecasts(f"{command} --ignore-revisions", wide[late][:9])).all()
    relearned = desk.forecasts(command, wide)
    assert_array_equal(relearned[~late], first)
    assert_array_equal(relearned[late], backtest[late])


def test_a_revision_in_one_series_teaches_the_whole_pool_again(desk):
    wide, command = panel(), f"{ORIGINS} --pool"
    past, revised = (wide["cutoff"] < day(12)).to_numpy(), wide.copy()
    revised.loc[(wide["id"] == "s0") & (wide["ds"] == day(6)), "y"] += 3
    desk.run(f"{command} --state s", wide[past])
    assert "whole history" in desk.refusal(f"{command} --state s", revised[wide["id"] == "s0"])
    daily = desk.forecasts(f"{command} --state s", revised)
    assert_array_equal(daily[~past], desk.forecasts(command, revised)[~past])


def test_the_summary_says_what_was_assumed(desk):
    _, out, _ = desk.call(f"{ORIGINS} --pool --lag 24h", panel())
    assert "knew every series' actuals up to 1d before its origin, 'cutoff'" in out
