"""Diagonal descent that learns its own step size."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.blend import Blended, Lane
from olframe_learners.auto.scales import Entries, workspace
from olframe_learners.auto.surrogate import LOGIT, Surrogate
from olframe_learners.parts import constants as c

SETTLING, TRACKING = range(2)
# In a feature's row of the table, add the lane to these.
WEIGHT, TRACE, INFORMATION = 0, 2, 4
# The same in the workspace, whose last two rows serve one lane and both.
DIRECTION, TRACE_DIRECTION, SQUARE = 0, 2, 3


@attrs.frozen
class MetaDescent(Blended):
    """Two diagonal learners on standardised features, each with a gain γ that it tunes as it goes.

    With a_j the curvature seen along feature j, one steps by 1/(1/γ + a_j), as a Kalman filter
    with no covariances does, which suits a fixed truth. The other steps by γ/√(10 + a_j), which
    suits drift and correlated features. Each keeps the derivative of its coefficients in ln γ, and
    so descends the loss in ln γ too (Sutton, 1992; Schraudolph, 1999). A round is O(non-zeros).
    """

    def lanes(self, game: olframe.Game) -> list[Lane]:
        return [Lane(steady=True), Lane(steady=False)]

    def panel(self, game: olframe.Game) -> "Descents":
        first = int(game.intercept)
        return Descents(
            olframe.zeros(game.dim, 8),
            _pace(c.SETTLING_GAIN, first, tracking=False),
            _pace(c.TRACKING_GAIN, first, tracking=True),
            first,
            olframe.scalars(rounds=0.0, squared_norm=0.0),
            workspace(4, game.dim),
        )


@olframe.compiled
class Pace(NamedTuple):
    """What a lane keeps besides its features: its gain, and its intercept with that one's trace."""

    first_gain: float
    intercept: int
    tracking: bool
    own: Any

    def gain(self, squared_norm: float) -> float:
        return self.first_gain * math.exp(self.own.log_gain) / (1 + squared_norm)

    def advance(
        self, surrogate: Surrogate, gain: float, prediction: float, trace: float, variance: float
    ) -> tuple[float, float, float, float]:
        """Step the intercept and the gain, given the features' part of the last three arguments.

        Return how far to step; how far to step the traces, through the prediction and through the
        step sizes; and the curvature to count.
        """
        own = self.own
        start = c.LOGIT_INFORMATION if surrogate.kind == LOGIT else c.INTERCEPT_INFORMATION
        step = self.intercept / (own.information + start)
        if self.tracking:
            step = max(step, self.intercept * gain / math.sqrt(c.HEADWAY + own.information))
        trace, variance = trace + own.trace, variance + step
        pull, stiffness = surrogate.exact(prediction + own.weight, variance, not self.tracking)
        damping = 1 / (1 + stiffness * variance)
        move, echo = damping * pull, -damping * stiffness * trace
        own.weight += step * move
        own.trace += step * (echo + self.tracking * damping * move)
        own.information += stiffness * damping

        signal = pull * trace
        own.rounds += 1
        own.squared_signal += signal**2 - own.squared_signal / (own.rounds + c.HEADWAY)
        change = c.META_RATE * signal / math.sqrt(own.squared_signal + 1e-300)
        own.log_gain = min(max(own.log_gain + change, -c.MOST_LOG_GAIN), c.MOST_LOG_GAIN)
        return move, echo, damping * move, stiffness * (1.0 if self.tracking else damping)


def _pace(first_gain: float, intercept: int, tracking: bool) -> Pace:
    names = "weight", "trace", "information", "rounds", "squared_signal", "log_gain"
    return Pace(first_gain, intercept, tracking, olframe.scalars(**dict.fromkeys(names, 0.0)))


@olframe.compiled
class Descents(NamedTuple):
    """Both lanes go through a row together, since a feature's six numbers share a cache line."""

    table: Array
    settling: Pace
    tracking: Pace
    first: int
    seen: Any
    scratch: Array

    def forecast(self, row: olframe.Row, out: Array) -> None:
        settling, tracking = self.settling.own.weight, self.tracking.own.weight
        for k in range(self.first, len(row.values)):
            j, value = np.uint32(row.column(k)), row.values[k]
            settling += self.table[j, WEIGHT + SETTLING] * value
            tracking += self.table[j, WEIGHT + TRACKING] * value
        out[SETTLING], out[TRACKING] = settling, tracking

    def foresee(self, row: olframe.Row) -> None:
        row.foresee(self.table)

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        seen, table, work = self.seen, self.table, self.scratch
        squared_norm, shrunk = _survey(entries)
        if shrunk:
            self.shrink(entries)
        seen.rounds += 1
        seen.squared_norm += (squared_norm - seen.squared_norm) / max(
            seen.rounds + 1 - c.SETTLED / 2, 1.0
        )
        gain, rate = self.settling.gain(seen.squared_norm), self.tracking.gain(seen.squared_norm)
        sums = _gather(table, entries, work)
        variances = _directions(entries, gain, rate, work)
        move, echo, growth, counted = self.settling.advance(
            surrogate, gain, sums[WEIGHT], sums[TRACE], variances[SETTLING]
        )
        tracking_move, tracking_echo, tracking_growth, tracking_counted = self.tracking.advance(
            surrogate, rate, sums[WEIGHT + TRACKING], sums[TRACE + TRACKING], variances[TRACKING]
        )
        tracking_echo += tracking_growth
        for k in range(len(entries.columns)):
            j, square, traced = entries.columns[k], work[SQUARE, k], work[TRACE_DIRECTION, k]
            settling, tracking = work[DIRECTION + SETTLING, k], work[DIRECTION + TRACKING, k]
            table[j, WEIGHT + SETTLING] += settling * move
            table[j, WEIGHT + TRACKING] += tracking * tracking_move
            table[j, TRACE + SETTLING] += settling * echo + traced * growth
            table[j, TRACE + TRACKING] += tracking * tracking_echo
            table[j, INFORMATION + SETTLING] += square * counted
            table[j, INFORMATION + TRACKING] += square * tracking_counted
        if self.first:
            # The steps were meant for centred features, so the intercepts make up the difference.
            centres = entries.centres[: len(entries.columns)]
            settling, tracking = olframe.dot(centres, work[0]), olframe.dot(centres, work[1])
            traced = olframe.dot(centres, work[TRACE_DIRECTION])
            self.settling.own.weight -= settling * move
            self.settling.own.trace -= settling * echo + traced * growth
            self.tracking.own.weight -= tracking * tracking_move
            self.tracking.own.trace -= tracking * tracking_echo
        return False

    def shrink(self, entries: Entries) -> None:
        """Scale down coefficients whose feature has jumped, about its centre."""
        table, settling, tracking = self.table, self.settling.own, self.tracking.own
        for k in range(len(entries.columns)):
            j, shrink = entries.columns[k], math.sqrt(entries.squared_shrinks[k])
            lost = (1 - shrink) * entries.centres[k]
            if lost != 0:
                settling.weight += lost * table[j, WEIGHT + SETTLING]
                tracking.weight += lost * table[j, WEIGHT + TRACKING]
                settling.trace += lost * table[j, TRACE + SETTLING]
                tracking.trace += lost * table[j, TRACE + TRACKING]
            for field in range(INFORMATION):
                table[j, field] *= shrink

    def least_squares(self, features: int) -> tuple[int, float]:
        return -1, math.inf

    def add_coefficients(self, weights: Array, out: Array) -> None:
        settling, tracking, table = weights[SETTLING], weights[TRACKING], self.table
        olframe.add_scaled(out, table[: len(out), WEIGHT + SETTLING], settling)
        olframe.add_scaled(out, table[: len(out), WEIGHT + TRACKING], tracking)
        if self.first:
            out[0] += settling * self.settling.own.weight + tracking * self.tracking.own.weight


@olframe.kernel(reorder=True)
def _survey(entries: Entries) -> tuple[float, bool]:
    """The standardised row's squared norm, and whether any feature has jumped."""
    squared_norm, shrunk = 0.0, 0.0
    for k in range(len(entries.values)):
        squared_norm += ((entries.values[k] - entries.centres[k]) * entries.inverse_scales[k]) ** 2
        shrunk += 1 - entries.squared_shrinks[k]
    return squared_norm, shrunk > 1e-9


@olframe.kernel
def _gather(table: Array, entries: Entries, work: Array) -> tuple[float, float, float, float]:
    """The row's product with both lanes' weights and traces. Their information goes to `work`."""
    settling = tracking = settling_trace = tracking_trace = 0.0
    for k in range(len(entries.columns)):
        j, value = entries.columns[k], entries.values[k]
        settling += table[j, WEIGHT + SETTLING] * value
        tracking += table[j, WEIGHT + TRACKING] * value
        settling_trace += table[j, TRACE + SETTLING] * value
        tracking_trace += table[j, TRACE + TRACKING] * value
        work[SETTLING, k] = table[j, INFORMATION + SETTLING]
        work[TRACKING, k] = table[j, INFORMATION + TRACKING]
    return settling, tracking, settling_trace, tracking_trace


@olframe.kernel(reorder=True)
def _directions(entries: Entries, gain: float, rate: float, work: Array) -> tuple[float, float]:
    """Turn information into directions, and return how far each would move the prediction."""
    settling_variance = tracking_variance = 0.0
    for k in range(len(entries.values)):
        standard = (entries.values[k] - entries.centres[k]) * entries.inverse_scales[k]
        raw, unsettled = standard * entries.inverse_scales[k], 1 / (1 + gain * work[SETTLING, k])
        settling, tracking = gain * unsettled, rate / math.sqrt(c.HEADWAY + work[TRACKING, k])
        settling_variance += settling * standard**2
        tracking_variance += tracking * standard**2
        work[DIRECTION + SETTLING, k], work[DIRECTION + TRACKING, k] = (
            settling * raw,
            tracking * raw,
        )
        work[TRACE_DIRECTION, k], work[SQUARE, k] = settling * raw * unsettled, standard**2
    return settling_variance, tracking_variance
