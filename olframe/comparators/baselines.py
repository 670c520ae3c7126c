"""What a forecaster would do with the same experts and no learner."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from olframe.comparators.tallies import cells_of, maxima_by
from olframe.geometry.vectors import Array

UNIFORM, MEDIAN = "uniform mean", "median"
FEWEST_ERRORS = 5
"""From fewer errors, a normal band is too erratic to be a fair rival."""


class Filled(NamedTuple):
    """The first two are NaN where nobody is awake."""

    forecasts: Array
    mean: Array
    awake: Array


def filled_forecasts(x: Array, awake: Array | None) -> Filled:
    """Forecasts in which a sleeper says the mean of those awake. Experts are the last axis."""
    gaps = np.isnan(x)
    levels = np.where(gaps, 0.0, 1.0 if awake is None else awake)
    said = np.where(gaps, 0.0, x) * levels
    with np.errstate(invalid="ignore"):
        mean = said.sum(axis=-1) / levels.sum(axis=-1)
    return Filled(said + (1 - levels) * mean[..., None], mean, levels)


def baselines(x: Array, awake: Array | None) -> Array:
    """The mean, the median and then each expert, along the last axis. NaN if nobody is awake.

    A sleeper says the mean of those awake. The median counts all who are at least partly awake.
    """
    count = x.shape[-1]
    found = np.empty((*x.shape[:-1], 2 + count))
    if awake is None and not np.isnan(x).any():
        found[..., 0], found[..., 2:] = x.mean(axis=-1), x
        found[..., 1] = np.sort(x)[..., [(count - 1) // 2, count // 2]].mean(axis=-1)
        return found
    found[..., 2:], found[..., 0], levels = filled_forecasts(x, awake)
    counts = np.count_nonzero(levels, axis=-1, keepdims=True)
    middles = np.concatenate([(counts - 1) // 2, counts // 2], axis=-1)
    ranked = np.sort(np.where(levels > 0, x, np.nan))
    found[..., 1] = np.take_along_axis(ranked, middles, axis=-1).mean(axis=-1)
    return found


class NormalBands:
    """Point forecasts as quantiles: forecast + z·σ, for z the normal distribution's quantile.

    σ is √(π/2) times the forecaster's mean absolute error in that series and at that horizon, over
    the actuals known at the origin. Unlike the RMSE, that is not ruled by a few spikes.
    """

    def __init__(self, levels: tuple[float, ...]) -> None:
        self._multiples = np.sqrt(np.pi / 2) * np.array(list(map(NormalDist().inv_cdf, levels)))
        self._past: tuple[Array, ...] = ()
        """Series, horizons, when the errors are known, and their count and sums."""

    def around(
        self, points: Array, labels: Array, series: Array, horizons: Array, times: tuple[Array, ...]
    ) -> Array:
        """By row, level and forecaster; NaN where too few errors are known.

        `points` are by row and forecaster, and `times` are the origins and when labels are known.
        """
        origins, known = times
        errors = np.column_stack([np.ones(len(labels)), np.abs(points - labels[:, None])])
        errors[np.isnan(errors[:, 1])] = 0
        parts = [(series, horizons, known, errors), *([self._past] if self._past else [])]
        own, ahead, arrivals, errors = map(np.concatenate, zip(*parts, strict=True))
        cells, _ = cells_of(own, ahead)
        # Complex numbers sort by their real part first, so this searches within each cell.
        order = np.lexsort((arrivals, cells))
        events, asked = (cells + 1j * arrivals)[order], cells[: len(labels)]
        sums = _running_sums(errors[order], cells[order])
        last = np.searchsorted(events, asked + 1j * origins, "right") - 1
        found = sums[last]
        found[(last < 0) | (events.real[last] != asked) | (found[:, 0] < FEWEST_ERRORS)] = np.nan

        latest = np.full(own.max() + 1, -np.inf)
        latest[: series.max() + 1] = maxima_by(series, origins)
        is_known, cells = (arrivals <= latest[own])[order], cells[order]
        is_summed = np.append(is_known[1:] & (cells[1:] == cells[:-1]), False)
        errors = np.where(is_known[:, None], sums, errors[order])[~is_summed]
        self._past = *(it[order[~is_summed]] for it in (own, ahead, arrivals)), errors

        sizes = found[:, 1:] / found[:, :1]
        return points[:, None] + self._multiples[:, None] * sizes[:, None]


def _running_sums(terms: Array, groups: Array) -> Array:
    """Cumulative sums that start again with each run of one group.

    Differences of one long sum would lose a small series that follows a large one.
    """
    sums, step = terms.copy(), 1
    while (joined := groups[step:] == groups[:-step]).any():
        sums[step:] += np.where(joined[:, None], sums[:-step], 0.0)
        step *= 2
    return sums
