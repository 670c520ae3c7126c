"""The best uses of a table of forecasts, in hindsight."""

import contextlib
from typing import NamedTuple

import attrs
import numpy as np

from olframe.comparators.baselines import filled_forecasts
from olframe.comparators.descent import minimise_risk
from olframe.comparators.empirical import kinked_effort, minimise
from olframe.errors import UnsuitableError
from olframe.geometry.domains import Box, Everywhere, Simplex
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.loss import Loss

EXPERT = "best expert"
CONVEX = "best convex mix"
LINEAR = "best linear mix"
SHIFTING = "best shifting"


class Oracle(NamedTuple):
    predictions: Array
    weights: Array
    """For the shifting oracle, the share of the rows on which it follows each expert."""


def oracles(batch: Batch, loss: Loss) -> dict[str, Oracle]:
    """The oracles of rows that each have a label and an expert awake.

    A sleeper counts as having forecast the mean of those awake, as in opera. The convex mix may
    instead share its weight among those awake, as the rules do, if a local search finds that
    better. The shifting oracle follows one expert at a time, and changes ⌊log₂ T⌋ times at most.
    The linear one is left out where it has no minimiser.

    An expert is a convex mix, and a convex mix is a linear one, so each does no worse than the one
    before. The order of the columns changes nothing.
    """
    # A local search magnifies rounding, so the columns are put in an order of their own.
    levels = np.ones_like(batch.x) if batch.awake is None else batch.awake
    keys = [
        np.nan_to_num(column, nan=np.inf).tobytes() for column in np.vstack([batch.x, levels]).T
    ]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    ordered = attrs.evolve(batch, x=batch.x[:, order], awake=levels[:, order])
    return {
        name: Oracle(oracle.predictions, oracle.weights[np.argsort(order)])
        for name, oracle in _oracles(ordered, loss).items()
    }


def oracles_effort(loss: Loss, tables: int, rows: int, experts: int, sleepers: bool) -> float:
    """About how many operations `oracles` takes on so many tables, with so many rows in all."""
    effort = tables * 2e6 + rows * (1000 + 200 * experts)
    effort += tables * experts**3 + rows * experts**2
    if loss.kink(1.0) is not None:
        effort += tables * kinked_effort(rows / tables, rows * experts / tables, experts)
    return effort + sleepers * (tables * 3e7 + rows * (1e4 + 1000 * experts))


def _oracles(batch: Batch, loss: Loss) -> dict[str, Oracle]:
    (x, _, awake), y = filled_forecasts(batch.x, batch.awake), batch.y
    weights = np.ones(len(y)) if batch.weight is None else batch.weight
    losses, corners = weights[:, None] * loss.value(x, y[:, None]), np.eye(x.shape[1])
    best = int(losses.sum(axis=0).argmin())
    convex = minimise(loss, x, y, Simplex(), weights).point
    found = {EXPERT: Oracle(x[:, best], corners[best])}

    def least(*rivals: Oracle) -> Oracle:
        return min(rivals, key=lambda rival: weights @ loss.value(rival.predictions, y))

    found[CONVEX] = least(Oracle(x @ convex, convex), found[EXPERT])
    if (awake < 1).any():
        sharing = _Sharing(loss, awake * np.nan_to_num(batch.x), awake, y, weights / weights.sum())
        starts = np.zeros(len(convex)), np.log(convex + 0.01 / len(convex))
        found[CONVEX] = least(found[CONVEX], *map(sharing.search, starts))
    with contextlib.suppress(UnsuitableError):
        linear = minimise(loss, x, y, Everywhere(), weights, convex).point
        found[LINEAR] = least(Oracle(x @ linear, linear), found[CONVEX])
    followed = _best_sequence(losses, len(y).bit_length() - 1)
    shares = np.bincount(followed, minlength=x.shape[1]) / len(y)
    return found | {SHIFTING: Oracle(x[np.arange(len(y)), followed], shares)}


@attrs.frozen
class _Sharing:
    """The mean loss of fixed log-weights, normalised over those awake. It is not convex."""

    loss: Loss
    said: Array
    awake: Array
    y: Array
    weights: Array

    def search(self, start: Array) -> Oracle:
        logs = minimise_risk(self, Box(-10, 10), start, steps=300).point
        return Oracle(self.predictions(logs), np.exp(logs) / np.exp(logs).sum())

    def predictions(self, point: Array) -> Array:
        return self.said @ np.exp(point) / (self.awake @ np.exp(point))

    def values(self, points: Array) -> Array:
        return np.array(
            [self.weights @ self.loss.value(self.predictions(p), self.y) for p in points]
        )

    def gradient(self, point: Array) -> Array:
        mixed = self.predictions(point)
        pulls = self.weights * self.loss.slope(mixed, self.y) / (self.awake @ np.exp(point))
        return np.exp(point) * (pulls @ self.said - (pulls * mixed) @ self.awake)


def _best_sequence(losses: Array, changes: int) -> Array:
    """The expert to follow on each row, by dynamic programming over the number of changes."""
    totals = np.vstack([np.zeros(losses.shape[1]), losses.cumsum(axis=0)])
    # least[m][t] is the least loss over the first t rows, in m spells.
    least = [np.append(0.0, np.full(len(losses), np.inf))]
    for _ in range(changes + 1):
        least.append((totals + np.minimum.accumulate(least[-1][:, None] - totals)).min(axis=1))
    followed, stop = np.empty(len(losses), int), len(losses)
    for before in reversed(least[:-1]):
        costs = before[: stop + 1, None] + totals[stop] - totals[: stop + 1]
        start, expert = np.unravel_index(costs.argmin(), costs.shape)
        followed[start:stop], stop = expert, int(start)
    return followed
