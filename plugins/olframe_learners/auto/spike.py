"""The spike-and-slab prior: a coefficient is 0, or else Gaussian with the slab's variance.

`power` is the slab's variance over the posterior's: how plainly a usual coefficient would show.
"""

import math
from typing import Any

import olframe
from olframe import simd
from olframe_learners.parts import constants as c


@olframe.kernel
def odds_for(prior: float, power: Any, squared_score: Any) -> Any:
    """The odds that a coefficient is not 0, when its estimate is √squared_score deviations out."""
    odds = prior / simd.sqrt(power) * olframe.exp(squared_score / 2)
    # Beyond ten deviations it is as good as certain, so only the order matters.
    return simd.where(squared_score > 100, 1e20 * squared_score, odds)


@olframe.kernel
def bar_for(power: Any) -> Any:
    """The odds below which a coefficient is exactly 0.

    While true coefficients are hard to see, a small bet on each candidate pays. Once they would be
    plain, a doubtful candidate is far more likely noise, and the bar rises to shut it out.
    """
    bar = (power * (1 / c.PLAIN_POWER)) ** 2
    return simd.minimum(simd.maximum(bar, c.LEAST_BAR), c.MOST_BAR)


@olframe.kernel
def least_squared_scores(prior: float) -> tuple[float, float]:
    """No smaller one clears the bar: at any power, and at `PLAIN_POWER` or more."""
    faint = 2 * math.log(c.LEAST_BAR / prior)
    plain = faint + math.log(c.PLAIN_POWER / c.LEAST_BAR**2)
    return max(faint, c.LEAST_SQUARED_SCORE), max(plain, c.LEAST_SQUARED_SCORE)
