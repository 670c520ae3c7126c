"""One unconstrained coefficient, learned with no step size."""

from typing import Any, NamedTuple

import olframe


@olframe.compiled
class ScalarNewton(NamedTuple):
    """Newton steps of about 2/t, which are twice the running mean's and so forget a bad start.

    Where the loss is flat, the curvature is that of the parabola with the same slope whose minimum
    lies one typical error away. No step then moves the prediction by much more than that error.
    """

    seen: Any

    def step(self, feedback: olframe.Feedback, feature: float, caution: float) -> float:
        """The change to the coefficient of `feature`. `caution` is a prior sum of its squares."""
        seen, slope = self.seen, feedback.slope()
        error = abs(feedback.label - feedback.offset - feedback.prediction)
        seen.rounds += 1
        seen.error += (error - seen.error) / seen.rounds
        secant = abs(slope) / max(error, seen.error, 1e-300)
        curvature = max(feedback.curvature_at(feedback.prediction), secant)
        seen.precision = seen.precision * (1 - 1 / seen.rounds) + curvature * feature**2
        precision = seen.precision + curvature * caution
        return -slope * feature / precision if precision > 0 else 0.0


def scalar_newton() -> ScalarNewton:
    return ScalarNewton(olframe.scalars(rounds=0, error=0.0, precision=0.0))
