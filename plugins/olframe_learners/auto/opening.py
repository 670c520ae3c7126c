"""The first rows of a wide stream, kept so that sparse regression can go over them again.

One pass needs about twice the rows that a batch fit does to find the true features, and most of
a sparse learner's loss falls before it has found them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array, simd
from olframe_learners.auto.batch_fit import batch_fit
from olframe_learners.auto.records import Entries
from olframe_learners.auto.row_log import TARGET, WEIGHT, RowLog, row_log
from olframe_learners.parts import constants as c


class Fit(NamedTuple):
    """In the features' own units. `active` indexes `columns`, as do the arrays before it."""

    columns: Array
    centres: Array
    scales: Array
    weights: Array
    scores: Array
    precisions: Array
    active: Array
    intercept: float
    covariance: Array


@olframe.compiled
class Opening(NamedTuple):
    log: RowLog
    seen: Any

    def record(self, entries: Entries, prediction: float, pull: float, stiffness: float) -> bool:
        """Keep a row with the target that its parabola points to. Say whether to refresh."""
        kept, weight = self.log.seen, stiffness + 1e-9
        if kept.closed:
            return False
        self.seen.due = self.log.add(entries, prediction + pull / weight, weight, 0.0)
        mostly_zero = kept.entries < c.LEAST_DENSITY * kept.rows * kept.reach
        kept.closed |= mostly_zero or kept.reach < c.FEWEST_SEARCHED
        self.seen.due |= kept.closed
        return self.seen.due

    def wants_refit(self) -> bool:
        return not self.log.seen.closed and self.log.is_full()

    def extended(self) -> "Opening":
        """With room for the rows up to the next refit. They come often while rows are scarce."""
        log, kept, rows = self.log, self.log.seen, len(self.log.rows)
        self.seen.due = False
        if log.is_full():
            scarce = rows < min(2 * kept.reach, c.SCARCE_ROWS)
            rows = max(c.SETTLED, math.ceil((c.SCARCE_GROWTH if scarce else c.AMPLE_GROWTH) * rows))
        if kept.closed or rows > c.MOST_OPENING_ROWS or rows * kept.reach > c.MOST_OPENING_NUMBERS:
            log = log.released()
        else:
            log = log.with_room(rows)
        return self if log is self.log else self._replace(log=log)

    def refit(self, intercept: bool, most_active: int) -> Fit | None:
        count, weights, targets = self.log.seen.rows, *self.log.rows[:, [WEIGHT, TARGET]].T
        shares, roots = weights / weights.sum(), np.sqrt(weights)
        level = intercept * float(targets @ shares)
        targets = roots * (targets - level)
        if count < c.SETTLED or not targets @ targets > 1e-200:
            return None
        columns, design = self.log.by_feature()
        centres, scales = np.zeros((2, len(columns)))
        _standardise(design, intercept * shares, roots, centres, scales)
        varied, scales = scales > 0, np.where(scales > 0, scales, 1.0)
        theta, estimates, noise, active, inner = batch_fit(design, targets, most_active)
        covariance = np.zeros((1 + len(active),) * 2)
        covariance[0, 0] = intercept * noise / weights.sum()
        covariance[1:, 1:] = (inner + inner.T) / 2 / np.outer(scales[active], scales[active])
        precisions = varied * count / noise * scales**2
        scores = estimates / scales * precisions
        return Fit(
            columns, centres, scales, theta / scales, scores, precisions, active, level, covariance
        )


@olframe.kernel
def _standardise(design: Array, shares: Array, roots: Array, centres: Array, scales: Array) -> None:
    """Centre and weigh each feature's values, to a mean square of 1. A constant's scale is 0."""
    for j in range(len(design)):
        values = design[j]
        centre = centres[j] = olframe.dot(shares, values)
        for k in range(0, len(values), simd.WIDTH):
            simd.store(values, k, (simd.load(values, k) - centre) * simd.load_rest(roots, k))
        scale = math.sqrt(olframe.dot(values, values) / len(roots))
        scales[j] = scale if scale > 1e-12 * abs(centre) + 1e-100 else 0.0
        olframe.rescale(values, 1 / scale if scales[j] else 0.0)


def opening(dim: int) -> Opening:
    return Opening(row_log(dim, c.MOST_SEARCHED), olframe.scalars(due=False, changed_at=0))
