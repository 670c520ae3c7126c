"""The spike-and-slab prior: a coefficient is 0, or else Gaussian with the slab's variance.

`power` is the slab's variance over the posterior's: how plainly a usual coefficient would show.
"""

import math

import olframe
from olframe_learners.parts import constants as c


@olframe.kernel
def odds_for(prior: float, power: float, squared_score: float) -> float:
    """The odds that a coefficient is not 0, when its estimate is √squared_score deviations out."""
    if squared_score > 100:  # As good as certain, so only the order matters.
        return 1e20 * squared_score
    return prior / math.sqrt(power) * math.exp(squared_score / 2)


@olframe.kernel
def bar_for(power: float) -> float:
    """The odds below which a coefficient is exactly 0.

    While true coefficients are hard to see, a small bet on each candidate pays. Once they would be
    plain, a doubtful candidate is far more likely noise, and the bar rises to shut it out.
    """
    return min(max((power * (1 / c.PLAIN_POWER)) ** 2, c.LEAST_BAR), c.MOST_BAR)
