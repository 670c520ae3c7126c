"""Sparse regression on a batch of rows, under the spike-and-slab prior."""

from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.spike import odds_for
from olframe_learners.parts import constants as c


class BatchFit(NamedTuple):
    theta: Array
    estimates: Array
    """What each coefficient would be with no prior, and the others as they are."""
    noise: float
    active: Array
    covariance: Array
    """Of the active coefficients."""


def batch_fit(design: Array, targets: Array, most_active: int) -> BatchFit:
    """`design` has a row for each feature, of mean square 1 or 0."""
    (features, count), residuals = design.shape, targets.copy()
    theta, estimates, odds = np.zeros((3, features))
    noise, slab = _sweep(design, residuals, theta, estimates, odds)
    active = np.argsort(-odds, kind="stable")[:most_active]
    active, ridge = active[odds[active] > c.ADMISSION], max(noise / slab, 1e-6)
    # Sweeps change one coefficient at a time, so they cannot trade a feature for a correlated
    # one. With enough rows, fit the active features and their best challengers jointly.
    contested = 0 < len(active) <= min(count // 3, most_active) - c.CHALLENGERS
    if contested:
        active = np.union1d(active, _challengers(design, residuals, active, ridge))
    chosen = design[active]
    residuals += theta[active] @ chosen
    covariance = noise * np.linalg.inv(chosen @ chosen.T + ridge * np.eye(len(active)))
    mean, kept = covariance @ (chosen @ residuals) / noise, np.ones(len(active), bool)
    if contested:
        _eliminate(mean, covariance, kept, len(active) / features / 2, slab)
    theta[active] = mean * kept
    estimates[active] = theta[active] + chosen @ (residuals - theta[active] @ chosen) / count
    return BatchFit(theta, estimates, noise, active[kept], covariance[np.ix_(kept, kept)])


def _challengers(design: Array, residuals: Array, active: Array, ridge: float) -> Array:
    """The features that would explain most if they were fitted together with the active ones."""
    overlaps = design[active] @ design.T
    inverse = np.linalg.inv(overlaps[:, active] + ridge * np.eye(len(active)))
    unexplained = design.shape[1] + ridge - np.einsum("ij,ij->j", inverse @ overlaps, overlaps)
    scores = design @ residuals
    gains = (scores - inverse @ scores[active] @ overlaps) ** 2 / np.maximum(unexplained, ridge)
    gains[active] = -1.0
    return np.argsort(-gains, kind="stable")[: c.CHALLENGERS]


@olframe.kernel
def _eliminate(mean: Array, covariance: Array, kept: Array, prior: float, slab: float) -> None:
    """Take the least likely coefficient to be 0, again and again, until all are likely."""
    while True:
        worst, least = -1, c.ADMISSION
        for j in range(len(mean)):
            if kept[j] and covariance[j, j] > 0:
                odds = odds_for(prior, slab / covariance[j, j], mean[j] ** 2 / covariance[j, j])
                worst, least = (j, odds) if odds < least else (worst, least)
        if worst < 0:
            return
        kept[worst] = False
        for j in range(len(mean)):
            if kept[j]:
                share = covariance[j, worst] / covariance[worst, worst]
                mean[j] -= share * mean[worst]
                olframe.add_scaled(covariance[j], covariance[worst], -share)


@olframe.kernel
def _sweep(
    design: Array, residuals: Array, theta: Array, estimates: Array, odds: Array
) -> tuple[float, float]:
    """Set each coefficient in turn to its posterior mean given the others; return noise and slab.

    The prior is re-estimated every sweep.
    At first the residuals are taken for the noise, which is too hopeful and so searches boldly.
    The last sweeps allow for the degrees of freedom spent, and what was only overfitted melts.
    """
    features, count = design.shape
    spread = olframe.dot(residuals, residuals) / count
    likely, slab, noise, freedom = 2.0, c.FIRST_SPREAD_SHARE * spread, spread, 0.0
    for sweep in range(c.SWEEPS):
        left = (
            count if sweep < c.SEARCHING_SWEEPS else max(count - freedom, c.LEAST_FREEDOM * count)
        )
        noise = max(olframe.dot(residuals, residuals) / left, 1e-12 * spread)
        power, prior = 1 + slab * count / noise, likely / features
        shrinkage, squares, likely, freedom = 1 - 1 / power, c.FIRST_SPREAD_SHARE * spread, 1.0, 0.0
        for j in range(features):
            estimates[j] = theta[j] + olframe.dot(design[j], residuals) / count
            mean = shrinkage * estimates[j]
            squared_score = mean * estimates[j] * count / noise
            odds[j] = odds_for(prior, power, squared_score)
            chance = odds[j] / (1 + odds[j])
            weight = chance * mean if chance > c.LEAST_CHANCE else 0.0
            if weight != theta[j]:
                olframe.add_scaled(residuals, design[j], theta[j] - weight)
            theta[j] = weight
            likely += chance
            freedom += chance * shrinkage * (1 + (1 - chance) * squared_score)
            squares += chance * (mean**2 + shrinkage * noise / count)
        slab = squares / likely
    return noise, slab
