"""How far to trust the model with the terms over the one without."""

from typing import Any, NamedTuple

import olframe

DOUBT = 1.25
"""The share is 0 until it lies this many standard errors above 0."""
LONGEST_MEMORY = 50_000
WILDEST = 30.0
"""No row counts for more than this many usual ones."""


@olframe.compiled
class Gate(NamedTuple):
    """Between two forecasts, a row's loss is nearly the parabola c·s²/2 − p·s in the share s.

    It has the loss's own slope at the share in use. The best share is Σp/Σc, over rows that
    neither forecast had seen. Row t counts as t.
    """

    sums: Any

    def mix(self, plain: float, expanded: float) -> float:
        share = self.sums.share
        return plain if share == 0 else (1 - share) * plain + share * expanded

    def learn(self, feedback: olframe.Feedback, plain: float, expanded: float) -> None:
        sums = self.sums
        curvature = (feedback.slope_at(expanded) - feedback.slope_at(plain)) * (expanded - plain)
        slope = feedback.slope_at(self.mix(plain, expanded)) * (expanded - plain)
        pull = curvature * sums.share - slope
        size = abs(pull) + curvature
        if not 1e-300 < size < 1e300:
            return
        sums.rounds += 1
        rate = max(1 / sums.rounds, 1 / LONGEST_MEMORY)
        counted = min(size, WILDEST * sums.usual) if sums.rounds > 1 else size
        sums.usual += max(rate, 0.01) * (counted - sums.usual)
        scale = counted / size / sums.usual
        pull, curvature, kept = scale * pull, scale * curvature, 1 - rate
        sums.pull = kept * sums.pull + pull
        sums.curvature = kept * sums.curvature + curvature
        sums.pulls = kept**2 * sums.pulls + pull**2
        sums.products = kept**2 * sums.products + pull * curvature
        sums.curvatures = kept**2 * sums.curvatures + curvature**2
        best = min(sums.pull / (sums.curvature + 1e-300), 1.0)
        # The first few rows may agree by chance, so the variance starts from one usual row's.
        variance = 1 + sums.pulls - 2 * best * sums.products + best**2 * sums.curvatures
        sums.share = 0.0
        if sums.pull > 0 and sums.pull**2 > DOUBT**2 * variance:
            sure = sums.pull - DOUBT**2 * variance / sums.pull
            sums.share = min(sure / (sums.curvature + 1e-300), 1.0)

    def is_sound(self) -> bool:
        return 0 <= self.sums.share <= 1


def gate() -> Gate:
    names = "share", "rounds", "usual", "pull", "curvature", "pulls", "products", "curvatures"
    return Gate(olframe.scalars(**dict.fromkeys(names, 0.0)))
