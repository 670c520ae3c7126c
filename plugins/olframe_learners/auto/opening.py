"""The first rows of a wide stream, kept so that sparse regression can go over them again.

One pass needs about twice the rows that a batch fit does to find the true features, and most of
a sparse learner's loss falls before it has found them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.scales import Entries
from olframe_learners.auto.spike import ADMISSION, odds_for

MOST_ROWS = 512
MOST_COLUMNS = 2**14
FIRST_REFIT, GROWTH = 8, 1.12
SEARCHING_SWEEPS, SWEEPS = 10, 13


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
    rows: Array
    targets: Array
    weights: Array
    seen: Any

    def record(self, entries: Entries, prediction: float, pull: float, stiffness: float) -> bool:
        """Keep a row with the target that its parabola points to. Say whether to refresh."""
        seen = self.seen
        if seen.closed:
            return False
        row, weight = self.rows[seen.rows], max(stiffness, 0.1 * stiffness + 1e-9)
        self.targets[seen.rows], self.weights[seen.rows] = prediction + pull / weight, weight
        seen.rows += 1
        seen.entries += len(entries.columns)
        for k in range(len(entries.columns)):
            if entries.columns[k] < len(row):
                row[entries.columns[k]] = entries.values[k]
            else:
                seen.closed = True
        features = entries.features_seen
        seen.closed |= features < 16 or seen.rows >= min(2 * features, MOST_ROWS)
        seen.closed |= 8 * seen.entries < seen.rows * features
        return seen.closed or seen.rows == len(self.rows)

    def refresh(self) -> "Opening":
        """Make room for the rows up to the next refit, or let them all go."""
        count, width = self.seen.rows, self.rows.shape[1]
        if self.seen.closed:
            return self._replace(rows=np.zeros((1, width))) if len(self.rows) > 1 else self
        if count < len(self.rows):
            return self
        self.seen.due = count >= FIRST_REFIT
        more = max(FIRST_REFIT, math.ceil(GROWTH * count)) - count
        return self._replace(rows=np.concatenate([self.rows, np.zeros((more, width))]))

    def refit(self, intercept: bool, most_active: int) -> Fit | None:
        if not self.seen.due:
            return None
        count, self.seen.due = self.seen.rows, False
        weights, targets = self.weights[:count], self.targets[:count]
        columns = np.flatnonzero(self.rows[:count].any(axis=0))
        shares, roots = weights / weights.sum(), np.sqrt(weights)
        design = self.rows.T[columns, :count].copy(order="C")
        centres, level = intercept * (design @ shares), intercept * float(targets @ shares)
        sizes = np.abs(centres)
        design -= centres[:, None]
        design *= roots
        scales = np.sqrt(np.einsum("ij,ij->i", design, design) / count)
        varied = scales > 1e-12 * sizes + 1e-100
        scales[~varied] = 1.0
        design *= (varied / scales)[:, None]
        residuals = roots * (targets - level)
        if not residuals @ residuals > 1e-200:
            return None
        theta, estimates, odds = np.zeros((3, len(columns)))
        noise, slab = _sweep(design, residuals, theta, estimates, odds)
        active = np.argsort(-odds, kind="stable")[:most_active]
        active = active[odds[active] > ADMISSION]
        covariance = np.zeros((1 + len(active),) * 2)
        covariance[0, 0] = intercept * noise / weights.sum()
        information = design[active] @ design[active].T + np.eye(len(active)) * max(
            noise / slab, 1e-6
        )
        inverse = noise * np.linalg.inv(information) / np.outer(scales[active], scales[active])
        covariance[1:, 1:] = (inverse + inverse.T) / 2
        precisions = varied * count / noise * scales**2
        scores = estimates / scales * precisions
        return Fit(
            columns, centres, scales, theta / scales, scores, precisions, active, level, covariance
        )


@olframe.kernel
def _sweep(
    design: Array, residuals: Array, theta: Array, estimates: Array, odds: Array
) -> tuple[float, float]:
    """Set each coefficient in turn to its posterior mean given the others; return noise and slab.

    `design` has a row for each feature, of mean square 1. The prior is re-estimated every sweep.
    At first the residuals are taken for the noise, which is too hopeful and so searches boldly.
    The last sweeps allow for the degrees of freedom spent, and what was only overfitted melts.
    """
    features, count = design.shape
    spread = olframe.dot(residuals, residuals) / count
    likely, slab, noise, freedom = 2.0, spread / 6, spread, 0.0
    for sweep in range(SWEEPS):
        left = count if sweep < SEARCHING_SWEEPS else max(count - freedom, 0.3 * count)
        noise = max(olframe.dot(residuals, residuals) / left, 1e-12 * spread)
        power, prior = 1 + slab * count / noise, likely / features
        shrinkage, squares, likely, freedom = 1 - 1 / power, spread / 6, 1.0, 0.0
        for j in range(features):
            estimates[j] = theta[j] + olframe.dot(design[j], residuals) / count
            mean = shrinkage * estimates[j]
            squared_score = mean * estimates[j] * count / noise
            odds[j] = odds_for(prior, power, squared_score)
            chance = odds[j] / (1 + odds[j])
            weight = chance * mean if chance > 0.02 else 0.0
            if weight != theta[j]:
                olframe.add_scaled(residuals, design[j], theta[j] - weight)
            theta[j] = weight
            likely += chance
            freedom += chance * shrinkage * (1 + (1 - chance) * squared_score)
            squares += chance * (mean**2 + shrinkage * noise / count)
        slab = squares / likely
    return noise, slab


def opening(dim: int) -> Opening:
    seen = olframe.scalars(rows=0, entries=0, closed=False, due=False)
    return Opening(
        np.zeros((1, min(dim, MOST_COLUMNS))), np.zeros(MOST_ROWS), np.zeros(MOST_ROWS), seen
    )
