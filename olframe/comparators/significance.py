"""Whether one forecast beats another by more than chance: Diebold and Mariano's test."""

import math
from typing import NamedTuple

import numpy as np

from olframe.geometry.vectors import Array

FEWEST_ORIGINS = 4
LEAST_SHARE = 2 / 3
"""The plain sum of autocovariances can fall to 0 or below by chance, and Bartlett's tapered sum
cannot. So the variance is at least this share of the latter."""


class Significance(NamedTuple):
    p_value: float
    """Two-sided."""
    statistic: float
    """Negative where the first forecast loses less."""
    origins: int
    window: int
    """How many successive origins are taken to be dependent: the h of the literature."""
    degrees_of_freedom: float


def diebold_mariano(differences: Array, weights: Array, overlap: int) -> Significance | None:
    """Test that differences of loss have the mean 0. None if they are too few for that.

    Each difference is summed over all that was forecast at one origin, and has that much weight.
    Forecasts from `overlap` successive origins wait for the same actuals.

    The statistic has Harvey, Leybourne and Newbold's correction. Their n − 1 degrees of freedom
    are divided by the window, since with all of them a test at 5% rejects about 15% of the time on
    18 origins that overlap by 6.
    """
    # Where a few origins hold most of the weight, the others add little evidence.
    n = float(weights.sum() ** 2 / (weights @ weights))
    if round(n) < max(2 * overlap, FEWEST_ORIGINS):
        return None
    differences = differences / (np.abs(differences).max() or 1.0)
    total = float(differences.sum())
    covariances = _autocovariances(differences - total * weights / weights.sum())
    h = _window(covariances, overlap, n)
    tapered = covariances[0] + 2 * covariances[1:h] @ (1 - np.arange(1, h) / h)
    variance = max(covariances[0] + 2 * covariances[1:h].sum(), LEAST_SHARE * tapered)
    correction, freedom = (n + 1 - 2 * h + h * (h - 1) / n) / n, (n - 1) / h
    if variance > 0:
        statistic = total * math.sqrt(correction / variance)
    else:
        statistic = math.copysign(math.inf, total) if total else 0.0
    return Significance(_both_tails(statistic, freedom), statistic, len(weights), h, freedom)


def _autocovariances(centred: Array) -> Array:
    """Σ_t c_t·c_{t+k} for each lag k."""
    spectrum = np.fft.rfft(centred, 2 ** (2 * len(centred)).bit_length())
    return np.fft.irfft(np.abs(spectrum) ** 2)[: len(centred)]


def _window(covariances: Array, overlap: int, n: float) -> int:
    """The overlap; or, if the differences stay correlated beyond it, twice as far as they do.

    A forecast that is better for weeks on end is common, and is less evidence than its rows say.
    """
    if not covariances[0] > 0:
        return overlap
    correlations = covariances / covariances[0]
    variance = (1 + 2 * (correlations[1:overlap] ** 2).sum()) / n
    is_clear = correlations[overlap:] > 2 * math.sqrt(variance * math.log10(n))
    beyond = int(is_clear.argmin())
    return max(min(2 * (overlap + beyond), int(n / 4)), overlap) if beyond else overlap


def _both_tails(statistic: float, freedom: float) -> float:
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(statistic)))
