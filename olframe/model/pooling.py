"""Series that share a learner, each on its own scale, and that earn their own weights."""

from typing import Any

import attrs
import numpy as np

from olframe.engine.loop import LEARN, PREDICT, STEP
from olframe.engine.sources import LIMIT
from olframe.geometry.vectors import Array
from olframe.jit import kernel
from olframe.model.backlog import Backlog
from olframe.model.consensus import median, spread
from olframe.model.levels import Levels, Mix, Plan
from olframe.model.tallies import Tallies

FADING = 0.97
"""In a series' scale, each row counts this many times as much as the next."""
LARGEST_ERROR = 10.0
"""The pool learns no error as more than this many scales, so that no one series can rule it."""
SHARES = np.linspace(0, 1, 5)
"""The shares of a series' own forecast that are tried beside the pool's."""
OWN_EVIDENCE, POOL_EVIDENCE = 0.2, 0.5
"""A share's score is its relative loss in the series times the first of these and the rows there,
plus that in the pool times the second and the root of the rows there."""
FIRST_ROWS = 2.0
"""After so many rows, a series may have half of the share that the scores give it."""
LARGEST_LOSS = 4.0
"""A row's scaled loss counts in the pool's scores as no more than this."""
SIZES, ROWS = range(2)


class Pooling:
    """The forecast lies between that of the pool's learner and that of the series' own.

    The pool's learner sees every series, each divided by its scale: its usual error and spread.
    """

    def __init__(self, own: Levels) -> None:
        self.learners = Levels("pool", own.learner, own.games, own.schema)
        self.scales = Tallies(np.zeros(2))
        self.own_losses, self.pool_losses = (Tallies(np.zeros(len(SHARES) + 1)) for _ in range(2))
        self._is_scaled = own.games[0].loss.span[1] == np.inf

    def play(self, plan: Plan, own: Mix, weighed: bool) -> Mix:
        rows, new, levels = plan.rows, plan.forecast, len(self.learners.games)
        scales, labels = self._scales_and_labels(plan)
        everyone, has_scale = np.zeros(len(rows), np.int64), scales > 0
        scales, labels = np.where(has_scale, scales, 1.0), np.where(has_scale, labels, np.nan)
        scaled = plan._replace(rows=_divided(rows, scales, labels))
        pooled = self.learners.play(scaled, everyone, weighed)
        issued = rows.note("pool and own", 2 * levels).reshape(len(rows), 2, levels)
        issued[new, 0] = pooled.predictions[new] * scales[new, None]
        issued[new, 1] = own.predictions[new]
        losses = self._losses(issued / scales[:, None, None], labels / scales)
        own_sums = self.own_losses.known(plan.steps, rows.series, losses)
        losses[:, :-1] /= np.maximum(losses[:, :-1].mean(axis=1, keepdims=True) / LARGEST_LOSS, 1)
        share = _share(own_sums, self.pool_losses.known(plan.steps, everyone, losses))
        share = np.where(has_scale, share, 1.0)[:, None]
        return Mix(
            issued[:, 0] + share * (issued[:, 1] - issued[:, 0]),
            pooled.weights + share[:, :, None] * (own.weights - pooled.weights),
        )

    def points(self, series: int, own: Array) -> Array:
        return self._blended(series, own, self.learners.points(0))

    def biases(self, series: int, own: Array) -> Array:
        sizes, rows = self.scales.of(series)[series]
        scale = sizes / max(rows, 1) if self._is_scaled else 1.0
        return self._blended(series, own, scale * self.learners.biases(0))

    def tallies(self) -> dict[str, Tallies]:
        return {"scales": self.scales, "own losses": self.own_losses, "losses": self.pool_losses}

    def _blended(self, series: int, own: Array, pooled: Array) -> Array:
        share = _share(self.own_losses.of(series)[[series]], self.pool_losses.of(0))
        return pooled + share * (own - pooled)

    def _scales_and_labels(self, plan: Plan) -> tuple[Array, Array]:
        """The scale is 0 for a series whose experts agree, and have made no error yet."""
        rows, labels, forecasts = plan.rows, plan.rows.labels, plan.rows.heard()
        if not self._is_scaled:
            return np.ones(len(rows)), labels
        centres, scales = median(median(forecasts)), rows.note("scale", 1)[:, 0]
        spreads = spread(forecasts.reshape(len(rows), -1), centres)
        tallies = self.scales.of(rows.series)
        _follow_scales(plan.steps, rows.series, centres, spreads, labels, tallies, scales)
        reach = LARGEST_ERROR * scales
        return scales, np.clip(labels, centres - reach, centres + reach)

    def _losses(self, issued: Array, labels: Array) -> Array:
        """For each row, the loss of each share, and then 1 if it counts."""
        losses = np.zeros((len(labels), len(SHARES) + 1))
        for game, pooled, own in zip(self.learners.games, *issued.transpose(1, 2, 0), strict=True):
            tried = pooled[:, None] + SHARES * (own - pooled)[:, None]
            with np.errstate(all="ignore"):
                value = game.loss.value(tried, labels[:, None]) / issued.shape[2]
            losses[:, :-1] += np.where(np.isfinite(value).all(axis=1, keepdims=True), abs(value), 0)
        losses[:, -1] = losses.any(axis=1)
        return losses


def _divided(rows: Backlog, scales: Array, labels: Array) -> Backlog:
    """The same rows, with the same notes, in units of their scales."""

    def divided(values: Any) -> Array:
        return np.clip((values.T / scales).T, -LIMIT, LIMIT)

    batch = attrs.evolve(rows.batch, x=divided(rows.batch.x), y=divided(labels))
    by_level = None if rows.by_level is None else divided(rows.by_level)
    return attrs.evolve(rows, batch=batch, by_level=by_level)


def _share(own: Array, pool: Array) -> Array:
    """The mean of the shares under weights that fall exponentially with their scores."""

    def relative(sums: Array) -> Array:
        return sums[:, :-1] / np.maximum(sums[:, :-1].mean(axis=1, keepdims=True), 1e-300)

    rows = own[:, -1:]
    scores = OWN_EVIDENCE * rows * relative(own)
    scores += POOL_EVIDENCE * np.sqrt(pool[:, -1:]) * relative(pool)
    weights = np.exp(scores.min(axis=1, keepdims=True) - scores)
    means = (weights * SHARES).sum(axis=1) / weights.sum(axis=1)
    return means * (rows / (rows + FIRST_ROWS))[:, 0]


@kernel
def _follow_scales(
    steps: Array,
    series: Array,
    centres: Array,
    spreads: Array,
    labels: Array,
    tallies: Array,
    scales: Array,
) -> None:
    """A row's own spread stands in for the history that a new series lacks."""
    for step in steps:
        row = step // STEP
        own, centre = tallies[series[row]], abs(centres[row])
        if step & PREDICT:
            scale = (own[SIZES] + 2 * spreads[row]) / (own[ROWS] + 1)
            scales[row] = scale if scale > 1e-12 * centre + 1e-100 else 0.0
        error = abs(labels[row] - centres[row])
        if step & LEARN and error >= 0:
            size = error + spreads[row]
            size = min(size, LARGEST_ERROR * scales[row]) if scales[row] > 0 else size
            own[SIZES], own[ROWS] = FADING * own[SIZES] + size, FADING * own[ROWS] + 1
