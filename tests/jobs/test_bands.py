"""Quantiles from point forecasts."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import olframe
from tests.jobs.panels import KEYS, panel

LEVELS = [0.05, 0.5, 0.95]


def covered(predictions, labels):
    return np.mean((predictions[:, 0] <= labels) & (labels <= predictions[:, -1]))


def stormy(rows=6000, seed=0):
    """Heavy-tailed errors whose size drifts, as the experts' spread does."""
    random = np.random.default_rng(seed)
    size = np.exp(signal.lfilter([0.1], [1, -0.99], random.normal(size=rows)))
    forecasts = 100 + size[:, None] * random.normal(size=(rows, 4))
    return forecasts, 100 + 2 * size * random.standard_t(4, rows), size


@pytest.mark.parametrize("learner", ["auto", "ml-poly", "mean"])
@pytest.mark.parametrize("block", [None, 24])
def test_each_level_covers_under_any_learner_and_the_width_follows_the_errors(learner, block):
    forecasts, y, size = stormy()
    issued = olframe.aggregate(forecasts, y, learner, quantiles=LEVELS, block=block).predictions
    assert (y[:, None] < issued).mean(axis=0) == pytest.approx(LEVELS, abs=0.015)
    assert np.corrcoef(np.log(np.ptp(issued, axis=1)), np.log(size))[0, 1] > 0.85


def test_the_sample_s_band_covers(desk):
    desk.call("sample")
    command = "aggregate regions.csv --target load --time date --by region --learner ml-poly"
    result = desk.run(f"{command} --quantiles 0.05,0.5,0.95")
    assert result["final"]["coverage"] == pytest.approx(0.9, abs=0.02)


def test_a_pool_s_bands_cover_at_every_horizon():
    wide = panel(series=60, origins=40, horizons=(1, 3, 9))
    issued = olframe.aggregate(wide, quantiles=LEVELS, pool=True, **KEYS).predictions
    late = wide["cutoff"] > wide["cutoff"].median()
    for _, rows in wide[late].groupby(wide["ds"] - wide["cutoff"]):
        assert covered(issued[rows.index], rows["y"]) == pytest.approx(0.9, abs=0.045)


def test_learn_gives_bands_that_cover_now_and_as_a_kept_model():
    random = np.random.default_rng(0)
    x = random.normal(size=(6000, 3))
    y = x @ [3, -2, 0] + random.exponential(size=6000)
    run = olframe.learn(x[:3000], y[:3000], quantiles=[0.05, 0.95])
    assert covered(run.predictions, y[:3000]) == pytest.approx(0.9, abs=0.02)
    assert covered(run.model.predict(x[3000:]), y[3000:]) == pytest.approx(0.9, abs=0.03)


def test_a_kept_model_s_band_allows_for_the_errors_that_the_next_row_is_spared():
    random = np.random.default_rng(0)
    y = 100 + signal.lfilter([1], [1, -0.95], random.normal(size=12_000))
    forecasts = 100 + random.normal(0, 0.3, (12_000, 3))
    run = olframe.aggregate(forecasts[:6000], y[:6000], quantiles=[0.05, 0.95])
    assert covered(run.model.predict(forecasts[6000:]), y[6000:]) == pytest.approx(0.9, abs=0.05)


def test_a_wild_cell_widens_no_band_for_long():
    forecasts, y, _ = stormy(1500)
    clean = np.ptp(olframe.aggregate(forecasts, y, quantiles=LEVELS).predictions, axis=1)
    forecasts[500, 0], y[900] = 1e9, 1e9
    widths = np.ptp(olframe.aggregate(forecasts, y, quantiles=LEVELS).predictions, axis=1)
    assert (widths / clean).max() < 5
    assert (widths / clean)[1000:].mean() < 1.1


def test_bands_keep_the_data_s_own_bounds_and_any_that_are_given(desk):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.poisson(1, (500, 3)), columns=[*"yab"])
    command, columns = "aggregate --target y --quantiles 0.05,0.95", ["q0.05", "q0.95"]
    desk.run(command, frame)
    assert (desk.issued["q0.05"].min(), desk.issued["q0.95"].max() > 2) == (0, True)
    desk.run(f"{command} --bounds -0.5,0.5", frame - 1)
    assert desk.issued[columns].stack().agg(["min", "max"]).tolist() == [-0.5, 0.5]


@pytest.mark.parametrize("pool", [False, True])
def test_a_wild_first_actual_passes(pool):
    wide = panel(origins=150, horizons=[1])
    late, spoilt = wide.index[100:150], wide.assign(y=wide["y"].mask(wide.index == 0, 999_999))
    runs = (olframe.aggregate(it, quantiles=LEVELS, pool=pool, **KEYS) for it in (wide, spoilt))
    clean, widths = (np.ptp(run.predictions[late], axis=1).mean() for run in runs)
    assert widths / clean == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("block", [None, 24])
def test_a_solar_farm_s_nights_do_not_pay_for_its_days(block):
    random, sun = np.random.default_rng(0), np.sin((np.arange(24 * 150) - 5.5) * np.pi / 12).clip(0)
    clouds = random.uniform(0.3, 1, 150).repeat(24)
    y, *forecasts = 100 * sun * clouds * random.lognormal(0, 0.15, (4, len(sun)))
    run = olframe.aggregate(np.transpose(forecasts), y, quantiles=LEVELS, block=block)
    assert covered(run.predictions[sun > 0], y[sun > 0]) == pytest.approx(0.9, abs=0.02)
    assert "better" in str(run.verdict)
