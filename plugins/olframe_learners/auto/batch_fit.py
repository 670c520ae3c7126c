"""Sparse regression on a batch of rows, under the spike-and-slab prior."""

import math
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array, simd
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
    """`design` has a row for each feature, of mean square 1 or 0, and then padded with zeros."""
    features, count, residuals = len(design), len(targets), olframe.zeros(design.shape[1])
    residuals[:count], (theta, estimates) = targets, np.zeros((2, features))
    odds = np.zeros(olframe.padded(features))
    noise, slab = _sweep(design, count, residuals, theta, estimates, odds)
    active = _highest(odds, most_active)
    active, ridge = active[odds[active] > c.ADMISSION], max(noise / slab, 1e-6)
    # Sweeps change one coefficient at a time, so they cannot trade a feature for a correlated
    # one. With enough rows, fit the active features and their best challengers jointly.
    contested = 0 < len(active) <= min(count // 3, most_active) - c.CHALLENGERS
    if contested:
        active = np.union1d(active, _challengers(design, count, residuals, active, ridge))
    chosen = design[active]
    residuals += theta[active] @ chosen
    covariance = noise * np.linalg.inv(chosen @ chosen.T + ridge * np.eye(len(active)))
    mean, kept = covariance @ (chosen @ residuals) / noise, np.ones(len(active), bool)
    if contested:
        _eliminate(mean, covariance, kept, len(active) / features / 2, slab)
    theta[active] = mean * kept
    estimates[active] = theta[active] + chosen @ (residuals - theta[active] @ chosen) / count
    return BatchFit(theta, estimates, noise, active[kept], covariance[np.ix_(kept, kept)])


def _challengers(design: Array, count: int, residuals: Array, active: Array, ridge: float) -> Array:
    """The features that would explain most if they were fitted together with the active ones."""
    overlaps = design[active] @ design.T
    inverse = np.linalg.inv(overlaps[:, active] + ridge * np.eye(len(active)))
    unexplained = count + ridge - np.einsum("ij,ij->j", inverse @ overlaps, overlaps)
    scores = design @ residuals
    gains = (scores - inverse @ scores[active] @ overlaps) ** 2 / np.maximum(unexplained, ridge)
    gains[active] = -1.0
    return _highest(gains, c.CHALLENGERS)


def _highest(values: Array, count: int) -> Array:
    """Where they are, the highest first. Of equals, the earlier comes first."""
    rest = max(len(values) - count, 0)
    places = np.flatnonzero(values >= np.partition(values, rest)[rest])
    return places[np.argsort(-values[places], kind="stable")[:count]]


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
    design: Array, count: int, residuals: Array, theta: Array, estimates: Array, odds: Array
) -> tuple[float, float]:
    """Set each coefficient in turn to its posterior mean given the others; return noise and slab.

    The prior is re-estimated every sweep.
    At first the residuals are taken for the noise, which is too hopeful and so searches boldly.
    The last sweeps allow for the degrees of freedom spent, and what was only overfitted melts.
    """
    features = len(design)
    spread = olframe.dot(residuals, residuals) / count
    likely, slab, noise, freedom = 2.0, c.FIRST_SPREAD_SHARE * spread, spread, 0.0
    for sweep in range(c.SWEEPS):
        left = (
            count if sweep < c.SEARCHING_SWEEPS else max(count - freedom, c.LEAST_FREEDOM * count)
        )
        noise = max(olframe.dot(residuals, residuals) / left, 1e-12 * spread)
        power, prior = 1 + slab * count / noise, likely / features
        shrinkage = 1 - 1 / power
        sharpness = shrinkage * count / noise
        # A smaller squared score gives less than the least chance.
        least = min(2 * math.log(c.LEAST_CHANCE / odds_for(prior, power, 0.0)), 100.0)
        for j in range(features):
            estimate = estimates[j] = theta[j] + olframe.dot(design[j], residuals) / count
            weight = 0.0
            if sharpness * estimate**2 > least:
                chance = 1 - 1 / (1 + odds_for(prior, power, sharpness * estimate**2))
                weight = chance * shrinkage * estimate if chance > c.LEAST_CHANCE else 0.0
            if weight != theta[j]:
                olframe.add_scaled(residuals, design[j], theta[j] - weight)
            theta[j] = weight
        chances = spent = squares = simd.full(0.0)
        for j in range(0, features, simd.WIDTH):
            squared = simd.load_rest(estimates, j) ** 2
            own = odds_for(prior, power, sharpness * squared) * (simd.lanes() < features - j)
            simd.store(odds, j, own)
            chance = own / (1 + own)
            chances += chance
            spent += chance * shrinkage * (1 + (1 - chance) * sharpness * squared)
            squares += chance * shrinkage * (shrinkage * squared + noise / count)
        likely, freedom = 1 + simd.total(chances), simd.total(spent)
        slab = (c.FIRST_SPREAD_SHARE * spread + simd.total(squares)) / likely
    return noise, slab
