import tracemalloc

import numpy as np
import pytest
import scoringrules
from dieboldmariano import dm_test
from numpy.testing import assert_allclose
from scipy import stats

import olframe
from olframe.comparators import backtest
from olframe.comparators.backtest import Backtest, Issued
from olframe.comparators.baselines import FEWEST_ERRORS, NormalBands, baselines

SQUARE = olframe.resolve("losses", "square")


def panel(origins, horizons=1, series=1):
    """The series, horizon and origin of each row, with one origin after the other."""
    origin, own, ahead = np.indices((origins, series, horizons)).reshape(3, -1)
    return own, ahead + 1, origin.astype(float)


def judged(predictions, x, y, layout=None, levels=(), weights=None, page=10**9, loss=SQUARE):
    series, horizons, origins = layout or panel(len(y))
    losses = [olframe.resolve("losses", f"pinball:tau={it}") for it in levels] or [loss]
    weights, test = np.ones(len(y)) if weights is None else weights, Backtest(losses, levels)
    columns = predictions.reshape(len(y), -1), x, y, weights, series, horizons, origins
    for start in range(0, len(y), page):
        own, experts, *rest = (it[start : start + page] for it in columns)
        test.add(Issued(own, experts, None, *rest, rest[-1] + rest[-2]))
    return test.verdict(list("abcdefgh"[: x.shape[-1]]), list(map(str, range(series.max() + 1))))


def errors(generator, layout, together=0.0, memory=0.0):
    """Of forecasts of random walks, which share a part of their steps."""
    series, horizons, origins = layout
    shape = int((origins + horizons).max()) + 1, series.max() + 1
    steps = together**0.5 * generator.normal(size=(shape[0], 1))
    steps = steps + (1 - together) ** 0.5 * generator.normal(size=shape)
    for t in range(1, len(steps) if memory else 0):
        steps[t] += memory * steps[t - 1]
    walks, origins = steps.cumsum(axis=0), origins.astype(int)
    return walks[origins + horizons, series] - walks[origins, series]


@pytest.mark.parametrize("seed", range(4))
def test_the_p_value_is_that_of_the_package_dieboldmariano(seed):
    generator = np.random.default_rng(seed)
    y, own = generator.normal(size=(2, 80))
    x = 1.5 * generator.normal(size=(80, 3))
    test = judged(own, x, y).significance
    assert_allclose([test.statistic, test.p_value], dm_test(y, own, x.mean(axis=1)), rtol=1e-7)


@pytest.mark.parametrize("ahead", [2, 6])
def test_with_overlap_the_statistic_is_the_package_s_and_has_fewer_degrees_of_freedom(ahead):
    generator, (series, horizons, origins) = np.random.default_rng(1), panel(2000)
    layout = series, ahead * horizons, origins
    own, rival = errors(generator, layout), errors(generator, layout)
    test = judged(own, rival[:, None], 0 * own, layout).significance
    statistic, p_value = dm_test(0 * own, own, rival, h=ahead)
    assert (test.window, test.statistic) == (ahead, pytest.approx(statistic))
    assert test.p_value == pytest.approx(2 * stats.t(1999 / ahead).sf(abs(statistic)))
    assert test.p_value == pytest.approx(p_value, abs=0.001)


@pytest.mark.parametrize(
    ("origins", "horizons", "series", "dependence"),
    [
        (100, 1, 1, {}),
        (18, 6, 1, {}),
        (100, 6, 1, {}),
        (10, 1, 30, {}),
        (40, 1, 10, {"together": 0.8}),
        (31, 4, 10, {"together": 0.8}),
        (500, 1, 1, {"memory": 0.85}),
    ],
)
def test_equally_good_forecasts_are_told_apart_one_time_in_twenty(
    origins, horizons, series, dependence
):
    generator, layout = np.random.default_rng(0), panel(origins, horizons, series)
    scales, rejected = 10.0 ** generator.integers(-3, 4, series)[layout[0]], 0
    for _ in range(600):
        own, rival = (scales * errors(generator, layout, **dependence) for _ in range(2))
        rejected += judged(own, rival[:, None], 0 * own, layout).p_value < 0.05
    assert 0.025 <= rejected / 600 <= 0.08


def test_a_real_gain_is_found_though_the_largest_series_has_none():
    generator, layout = np.random.default_rng(0), panel(30, 3, 20)
    scales, gains = np.where(layout[0], 1.0, 1e6), np.where(layout[0], 0.7, 1.5)
    own, rival = gains * scales * errors(generator, layout), scales * errors(generator, layout)
    verdict = judged(own, np.column_stack([rival - 1, rival + 1]), 0 * own, layout)
    ratios = np.sqrt(np.bincount(layout[0], own**2) / np.bincount(layout[0], rival**2))
    assert verdict.relative == pytest.approx(stats.gmean(ratios))
    assert verdict.own["relative_rmse"] == verdict.relative
    assert verdict.difference > 0
    assert str(verdict) == (
        f"{1 - verdict.relative:.1%} better than the mean in RMSE, on average over 20 series; "
        f"significant (p = {verdict.p_value:.2g})"
    )
    assert [part.name for part in verdict.by_series] == list(map(str, np.argsort(-ratios)))
    for part in verdict.by_horizon:
        rows = layout[1] == int(part.name)
        sums = [np.bincount(layout[0][rows], it[rows] ** 2) for it in (own, rival)]
        assert part.relative == pytest.approx(stats.gmean(sums[0] / sums[1]) ** 0.5)
        assert (part.rows, part.score) == (600, pytest.approx(np.mean(own[rows] ** 2) ** 0.5))


def test_the_wis_is_that_of_the_package_scoringrules():
    generator, levels = np.random.default_rng(0), (0.05, 0.25, 0.5, 0.75, 0.95)
    y, x = generator.normal(size=200), np.sort(generator.normal(size=(200, 5, 4)), axis=1)
    verdict = judged(x[:, :, 0], x[:, :, 1:], y, levels=levels)
    for figures, q in [
        (verdict.own, x[:, :, 0]),
        (verdict.experts["b"], x[:, :, 2]),
        (verdict.rivals["uniform mean"], x[:, :, 1:].mean(axis=2)),
        (verdict.rivals["median"], np.median(x[:, :, 1:], axis=2)),
    ]:
        # The package's NumPy backend takes the median itself for the median's error.
        ends = q[:, 2], q[:, :2], q[:, :2:-1]
        wis = scoringrules.weighted_interval_score(y, *ends, np.array([0.1, 0.5]), backend="numba")
        crps = scoringrules.crps_quantile(y, q, np.array(levels), backend="numpy")
        assert_allclose(figures["wis"], [wis.mean(), crps.mean()])
        assert figures["coverage"] == pytest.approx(np.mean((q[:, 0] <= y) & (y <= q[:, 4])))
        assert figures["mae"] == pytest.approx(np.abs(y - q[:, 2]).mean())


def test_the_mean_and_the_median_are_of_those_awake():
    x = np.random.default_rng(0).normal(size=(50, 6))
    x[:, 1:][x[:, 1:] > 0.5] = np.nan
    found = baselines(x, None)
    assert_allclose(found[:, :2].T, [np.nanmean(x, axis=1), np.nanmedian(x, axis=1)])
    assert_allclose(found[:, 2:], np.where(np.isnan(x), found[:, :1], x))
    partly = baselines(np.array([[1.0, 4, 100]]), np.array([[1, 0.5, 0]]))
    assert_allclose(partly, [[2, 2.5, 1, 3, 2]])


@pytest.mark.parametrize("page", [7, 1000])
def test_a_normal_band_knows_only_the_errors_that_were_due(page):
    generator, (series, horizons, origins) = np.random.default_rng(0), panel(14, 3, 2)
    points = generator.normal(size=(len(series), 2)) * 1e12 ** (1 - series[:, None])
    y, due = np.where(generator.random(len(series)) < 0.1, np.nan, 0.0), origins + horizons
    bands, found = NormalBands((0.9,)), []
    for rows in np.split(np.arange(len(y)), range(page, len(y), page)):
        times = origins[rows], due[rows]
        found += list(bands.around(points[rows], y[rows], series[rows], horizons[rows], times))
    for row, (quantiles,) in enumerate(found):
        known = (series == series[row]) & (horizons == horizons[row]) & (due <= origins[row])
        past = np.abs(points[known & (y == 0)])
        size = past.mean(axis=0) if len(past) >= FEWEST_ERRORS else np.nan
        assert_allclose(quantiles - points[row], stats.norm.ppf(0.9) / stats.halfnorm.mean() * size)


@pytest.mark.parametrize("levels", [(), (0.1, 0.9)])
def test_pages_do_not_change_the_verdict(levels):
    generator, layout = np.random.default_rng(0), panel(30, 2, 5)
    x, y = generator.normal(size=(300, 5)), generator.normal(size=300)
    own, weights = np.sort(x[:, : len(levels) or 1]), generator.integers(0, 3, 300)
    whole, paged = (judged(own, x[:, 2:], y, layout, levels, weights, page) for page in (300, 11))
    assert paged.rivals["median"] == pytest.approx(whole.rivals["median"], rel=1e-12)
    assert paged.significance == pytest.approx(whole.significance, rel=1e-9)


def test_memory_stays_flat_on_a_long_table_and_the_test_holds(monkeypatch):
    y, own, x = np.random.default_rng(0).normal(size=(3, 200_000))
    layout, weights = panel(len(y)), np.ones(len(y))
    exact = judged(own, x[:, None], y)
    monkeypatch.setattr(backtest, "MOST_ORIGINS", 1000)
    tracemalloc.start()
    binned = judged(own, x[:, None], y, layout, weights=weights, page=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes
    assert 500 <= binned.significance.origins <= 1000
    assert binned.significance.statistic == pytest.approx(exact.significance.statistic, rel=0.1)


@pytest.mark.parametrize(
    ("own", "rival", "loss", "sentence"),
    [
        ([1, 2, 3, 4], [1, 2, 3, 4 + 1e-14], "square", "the same as the only expert in RMSE; not"),
        ([0, 0], [2, 2], "square", "100.0% better than the only expert in RMSE; too few origins"),
        ([2] * 9, [0] * 9, "square", "2 worse than the only expert in RMSE; significant"),
        ([-3, -1], [-1, -1], "linear", "1 better than the only expert in linear loss"),
    ],
)
def test_the_sentence_at_the_extremes(own, rival, loss, sentence):
    y, loss = np.full(len(own), float(loss == "linear")), olframe.resolve("losses", loss)
    verdict = judged(np.array(own, float), np.array(rival, float)[:, None], y, loss=loss)
    assert str(verdict).startswith(sentence)


def test_a_series_that_is_forecast_perfectly_does_not_rule_the_average():
    layout = panel(5, 1, 100)
    own, rival = np.where(layout[0], 1.0, 0.0), np.where(layout[0] == 1, 0.0, 1.0)
    assert judged(own, rival[:, None], 0 * own, layout).relative == pytest.approx(0.01 ** (1 / 99))


@pytest.mark.parametrize("levels", [(), (0.1, 0.9)])
@pytest.mark.parametrize("constant", [0, 0.1])
def test_a_series_in_which_the_mean_makes_no_error_is_left_out_of_the_average(constant, levels):
    generator, layout = np.random.default_rng(0), panel(30, 2, 4)
    x, y, live = generator.normal(size=(240, 3)), np.full(240, constant), layout[0] < 3
    own = np.sort(0.3 * generator.normal(size=(240, len(levels) or 1)))
    x[~live] = constant  # The mean of three times 0.1 is off in the last bit.
    whole = judged(own, x, y, layout, levels)
    rest = judged(own[live], x[live], y[live], [it[live] for it in layout], levels)
    assert str(whole) == str(rest)
    assert whole.significance == pytest.approx(rest.significance)
    assert whole.own[f"relative_{whole.score}"] == pytest.approx(rest.relative)
    assert [it.relative for it in whole.by_horizon] == [it.relative for it in rest.by_horizon]
    assert (list(whole.experts), len(whole.by_series)) == (list(rest.experts), 4)
    assert "as the mean makes no error there: 1 series" in whole.remarks[1]
