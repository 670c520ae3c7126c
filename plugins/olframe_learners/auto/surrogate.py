"""Any loss as a parabola, so that least-squares updates can learn under it."""

import math
from typing import Any, NamedTuple

import olframe
from olframe_learners.parts import constants as c
from olframe_learners.parts.recent import recent

SQUARE, DISTANCE, LOGIT, OTHER, LOG_RATE = range(5)
PROBES = 0.3, 2.0, 9.0
"""The labels at which a loss is examined."""


def kind_of(loss: olframe.Loss) -> int:
    """DISTANCE is any loss but the square that is least where the prediction equals the label.

    LOG_RATE is one that is least where the prediction is the label's logarithm.
    """
    if loss.quadratic:
        return SQUARE
    if loss.binary:
        return LOGIT if loss.curvature(0.0, 1.0) > 0 and loss.span[1] == math.inf else OTHER
    if all(_is_least_at(loss, label, label) for label in PROBES):
        return DISTANCE
    return LOG_RATE if all(_is_least_at(loss, math.log(y), y) for y in PROBES) else OTHER


def _is_least_at(loss: olframe.Loss, prediction: float, label: float) -> bool:
    return loss.slope(prediction - 0.1, label) <= 0 <= loss.slope(prediction + 0.1, label)


def needs_margin(loss: olframe.Loss) -> bool:
    """Whether the best forecast is in the labels' units, and yet not their mean."""
    if kind_of(loss) != DISTANCE:
        return False
    slopes = (loss.slope(sum(PROBES) / len(PROBES), label) for label in PROBES)
    return abs(sum(slopes)) > 1e-9 or loss.curvature(PROBES[0], PROBES[-1]) == 0


@olframe.compiled
class Surrogate(NamedTuple):
    """A round's loss in the units of an ordinary row under square loss.

    Its methods return a pull and a stiffness: the loss's downward slope and its curvature, both
    over the usual curvature. Under square loss they are the residual and 1. A prediction of
    variance v, in units of the noise, should move by v·pull / (1 + v·stiffness).
    """

    feedback: olframe.Feedback
    kind: int
    target: float
    weight: float
    usual_curvature: float
    usual_error: float
    low: float
    high: float

    def held(self, prediction: float, steady: bool) -> float:
        """The next row's forecast is clipped, so going further past a limit is no error.

        The kept model is not, so a steady lane must answer for the whole of its error.
        """
        if steady and (self.kind <= DISTANCE or self.kind == LOG_RATE):
            return prediction
        return min(max(prediction, self.low), self.high)

    def exact(self, prediction: float, variance: float, steady: bool) -> tuple[float, float]:
        held, feedback = self.held(prediction, steady), self.feedback
        if self.kind == SQUARE:
            return self.weight * (self.target - held), self.weight
        if self.kind == LOG_RATE:
            return self.at_mode(held, variance)
        slope, curvature = feedback.slope_at(held), feedback.curvature_at(held)
        if self.kind != LOGIT:
            curvature = max(curvature, _secant(slope, self.target - held, self.usual_error))
        pull, stiffness = -slope / self.usual_curvature, curvature / self.usual_curvature
        if self.kind == LOGIT:
            # A sure and wrong logit has no curvature where it stands, so measure it along the move.
            move = variance * pull / (1 + variance * stiffness)
            if abs(move) > c.SMALL_MOVE:
                stiffness = (feedback.slope_at(held + move) - slope) / (move * self.usual_curvature)
        if self.kind == OTHER:
            for _ in range(c.NEWTON_STEPS):
                moved = held + variance * pull / (1 + variance * stiffness)
                if feedback.loss_at(moved) <= feedback.loss_at(held):
                    break
                stiffness = 2 * stiffness + 1 / variance
        excess = max(stiffness / c.STIFFEST, 1.0)
        return pull / excess, stiffness / excess

    def at_mode(self, prediction: float, variance: float) -> tuple[float, float]:
        """The parabola that touches the loss where the step will end, found by Newton's method.

        One that touched an exponential at the prediction would overshoot without limit.
        """
        ceiling = min(max(prediction, self.target), self.high + c.NEWTON_STEPS / 2)
        point, pull, stiffness = min(prediction, ceiling), 0.0, 0.0
        for _ in range(c.NEWTON_STEPS):
            stiffness = self.feedback.curvature_at(point) / self.usual_curvature
            pull = -self.feedback.slope_at(point) / self.usual_curvature
            pull += stiffness * (point - prediction)
            end = prediction + variance * pull / (1 + variance * stiffness)
            if abs(end - point) < c.SETTLED_MODE:
                break
            point = min(end, ceiling)
        excess = max(stiffness / c.STIFFEST, 1.0)
        return pull / excess, stiffness / excess

    def huber(self, prediction: float, steady: bool) -> tuple[float, float]:
        """Huber's weights in place of the loss: a sharper estimate of the labels' centre."""
        error = self.target - self.held(prediction, steady)
        reach = c.CENTRE_HUBER * self.usual_error
        stiffness = self.weight * (reach / abs(error) if abs(error) > reach > 0 else 1.0)
        return stiffness * error, stiffness


@olframe.kernel
def _secant(slope: float, error: float, usual_error: float) -> float:
    """The curvature of a parabola with this slope whose minimum is at the label, or further."""
    return abs(slope) / max(abs(error), usual_error, 1e-150)


@olframe.compiled
class SurrogateScale(NamedTuple):
    """Keeps track of what is usual, and so turns feedback into surrogates."""

    kind: int
    usual: Any

    def surrogate(self, feedback: olframe.Feedback, low: float, high: float) -> Surrogate:
        usual, forecast = self.usual, feedback.prediction
        target = feedback.label - feedback.offset
        usual.rounds += 1
        usual.weight += (feedback.weight - usual.weight) / usual.rounds
        curvature = usual.weight / 4
        if self.kind == DISTANCE or self.kind == OTHER:
            # Until the first error and slope there is no unit, and nothing to learn.
            error, curvature = target - forecast, math.inf
            if error != 0 or usual.errors > 0:
                usual.errors += 1
                usual.error = recent(usual.error, abs(error), usual.errors)
                own = _secant(feedback.slope(), error, usual.error)
                own = max(own, feedback.curvature_at(forecast))
                usual.curvature = recent(usual.curvature, own, usual.errors)
                curvature = usual.curvature + 1e-150 if usual.curvature > 0 else math.inf
        elif self.kind == LOG_RATE:
            # The usual label is Σy²/Σy, which is one event's size where events are rare.
            label, target = feedback.label, -math.inf
            if label > 0:
                target = math.log(label) - feedback.offset
                usual.errors += label
                own = feedback.curvature_at(target) / feedback.weight
                usual.curvature += (own - usual.curvature) * label / usual.errors
            curvature = usual.weight * (usual.curvature if usual.curvature > 0 else 1.0)
        weight = feedback.weight / usual.weight
        return Surrogate(feedback, self.kind, target, weight, curvature, usual.error, low, high)


def surrogate_scale(loss: olframe.Loss) -> SurrogateScale:
    usual = olframe.scalars(rounds=0.0, weight=0.0, errors=0.0, error=0.0, curvature=0.0)
    return SurrogateScale(kind_of(loss), usual)
