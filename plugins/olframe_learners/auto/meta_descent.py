"""Diagonal descent that learns its own step size."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.lesson import LOGIT, Lesson
from olframe_learners.auto.scales import Entries, ScaledLearner, Scales, feature_table

SETTLING, TRACKING = range(2)
# A lane's numbers for a feature begin at FIELDS · lane.
WEIGHT, TRACE, INFORMATION, FIELDS = range(4)
LOG_GAIN, SQUARED_SIGNAL = range(2)
META_RATE = 0.3


@attrs.frozen
class MetaDescent(ScaledLearner):
    """Two diagonal learners on standardised features, each with a gain γ that it tunes as it goes.

    With a_j the curvature seen along feature j, one steps by 1/(1/γ + a_j), as a Kalman filter
    with no covariances does, which suits a fixed truth. The other steps by γ/√(10 + a_j), which
    suits drift and correlated features. Each keeps the derivative of its coefficients in ln γ, and
    so descends the loss in ln γ too (Sutton, 1992; Schraudolph, 1999). A round is O(non-zeros).
    """

    lanes = 2

    def member(self, game: olframe.Game) -> "Descents":
        table, seen = feature_table(game.dim, 8), olframe.scalars(rounds=0.0, squared_norm=0.0)
        return Descents(
            table, np.zeros((2, 3)), np.zeros((2, 2)), int(game.intercept), seen, np.zeros(game.dim)
        )


@olframe.compiled
class Descents(NamedTuple):
    table: Array
    intercepts: Array
    tuning: Array
    first: int
    seen: Any
    scratch: Array

    def forecast(self, row: olframe.Row, scales: Scales, out: Array) -> None:
        settling, tracking = self.intercepts[SETTLING, WEIGHT], self.intercepts[TRACKING, WEIGHT]
        for k in range(self.first, len(row.values)):
            j, value = row.column(k), scales.filled(row, k)
            settling += self.table[j, WEIGHT] * value
            tracking += self.table[j, FIELDS + WEIGHT] * value
        out[SETTLING], out[TRACKING] = settling, tracking

    def study(self, entries: Entries, lesson: Lesson) -> bool:
        seen, squared_norm = self.seen, 0.0
        for k in range(len(entries.columns)):
            standard = (entries.values[k] - entries.centres[k]) * entries.inverse_scales[k]
            squared_norm += standard**2
            if entries.shrinks[k] < 1:
                self.shrink(self.table[entries.columns[k]], entries.shrinks[k], entries.centres[k])
        seen.rounds += 1
        if squared_norm > 0:
            seen.squared_norm += (squared_norm - seen.squared_norm) / max(seen.rounds - 3, 1.0)
        for lane in range(2):
            self.descend(lane, entries, lesson)
        return False

    def shrink(self, feature: Array, factor: float, centre: float) -> None:
        """Scale a feature's coefficients down, and keep the prediction at its centre."""
        for lane in range(2):
            for field in range(INFORMATION):
                self.intercepts[lane, field] += (
                    (1 - factor) * feature[FIELDS * lane + field] * centre
                )
                feature[FIELDS * lane + field] *= factor

    def descend(self, lane: int, entries: Entries, lesson: Lesson) -> None:
        table, steps, at = self.table, self.scratch, FIELDS * lane
        intercept, tuning = self.intercepts[lane], self.tuning[lane]
        gain = math.exp(tuning[LOG_GAIN]) / (1 + self.seen.squared_norm)
        own_step = self.first / (intercept[INFORMATION] + (0.3 if lesson.kind == LOGIT else 0.01))
        if lane == TRACKING:
            gain *= 3
            own_step = max(own_step, self.first * gain / math.sqrt(10 + intercept[INFORMATION]))
        prediction, trace, variance = intercept[WEIGHT], intercept[TRACE], own_step
        for k in range(len(entries.columns)):
            j, value = entries.columns[k], entries.values[k]
            prediction += table[j, at + WEIGHT] * value
            trace += table[j, at + TRACE] * value
            information = table[j, at + INFORMATION]
            if lane == SETTLING:
                steps[k] = gain / (1 + gain * information)
            else:
                steps[k] = gain / math.sqrt(10 + information)
            variance += steps[k] * ((value - entries.centres[k]) * entries.inverse_scales[k]) ** 2

        pull, stiffness = lesson.exact(prediction, variance)
        damping = 1 / (1 + stiffness * variance)
        move, trace_move = damping * pull, -damping * stiffness * trace
        counted = stiffness * (damping if lane == SETTLING else 1.0)
        shift, trace_shift = own_step * move, own_step * (trace_move + lane * damping * move)
        per_step = damping * move / gain
        for k in range(len(entries.columns)):
            j, centre = entries.columns[k], entries.centres[k]
            standard = (entries.values[k] - centre) * entries.inverse_scales[k]
            direction = steps[k] * standard * entries.inverse_scales[k]
            traced = trace_move + per_step * (steps[k] if lane == SETTLING else gain)
            table[j, at + WEIGHT] += direction * move
            table[j, at + TRACE] += direction * traced
            table[j, at + INFORMATION] += counted * standard**2
            shift -= direction * move * centre
            trace_shift -= direction * traced * centre
        intercept[WEIGHT] += shift
        intercept[TRACE] += trace_shift
        intercept[INFORMATION] += stiffness * damping

        signal = pull * trace
        tuning[SQUARED_SIGNAL] += signal**2 - tuning[SQUARED_SIGNAL] / (self.seen.rounds + 10)
        change = META_RATE * signal / math.sqrt(tuning[SQUARED_SIGNAL] + 1e-300)
        tuning[LOG_GAIN] = min(max(tuning[LOG_GAIN] + change, -12.0), 12.0)

    def add_coefficients(self, weights: Array, out: Array) -> None:
        settling, tracking = weights[SETTLING], weights[TRACKING]
        for j in range(self.first, len(out)):
            out[j] += settling * self.table[j, WEIGHT] + tracking * self.table[j, FIELDS + WEIGHT]
        if self.first:
            out[0] += settling * self.intercepts[SETTLING, WEIGHT]
            out[0] += tracking * self.intercepts[TRACKING, WEIGHT]
