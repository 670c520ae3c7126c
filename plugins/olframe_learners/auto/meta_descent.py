"""Diagonal descent that learns its own step size."""

import math
from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array, simd
from olframe_learners.auto.blend import Blended, Lane
from olframe_learners.auto.records import Entries, Records, records
from olframe_learners.auto.scales import workspace
from olframe_learners.auto.surrogate import LOGIT, Surrogate
from olframe_learners.parts import constants as c

SETTLING, TRACKING = range(2)
# In a feature's record, add the lane to these.
WEIGHT, TRACE, INFORMATION = 0, 2, 4
# The same in the workspace, whose last two rows serve one lane and both.
DIRECTION, TRACE_DIRECTION, SQUARE = 0, 2, 3
Pair = tuple[Any, Any]
"""A `simd.Vector` for each lane."""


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
            records(game.dim, 8),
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

    records: Records
    settling: Pace
    tracking: Pace
    first: int
    seen: Any
    scratch: Array

    def forecast(self, row: olframe.Row, out: Array) -> None:
        for lane in range(2):
            own = self.tracking.own if lane == TRACKING else self.settling.own
            out[lane] = own.weight + self.records.dot(row, WEIGHT + lane)

    def foresee(self, row: olframe.Row) -> None:
        self.records.foresee(row)

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        seen, table, work = self.seen, self.records, self.scratch
        table.arrange(entries.row.is_dense())
        if entries.shrunk:
            self.shrink(entries)
        seen.rounds += 1
        share = 1 / max(seen.rounds + 1 - c.SETTLED / 2, 1.0)
        seen.squared_norm += share * (entries.squared_norm - seen.squared_norm)
        gain, rate = self.settling.gain(seen.squared_norm), self.tracking.gain(seen.squared_norm)

        weights = traces = variances = offsets = (simd.full(0.0), simd.full(0.0))
        traced_offset = simd.full(0.0)
        for k in range(0, len(entries.values), simd.WIDTH):
            value, centre = simd.load(entries.values, k), simd.load(entries.centres, k)
            inverse_scale = simd.load(entries.inverse_scales, k)
            standard = (value - centre) * inverse_scale
            information = self.load(entries, k, INFORMATION)
            unsettled = 1 / (1 + gain * information[SETTLING])
            steps = gain * unsettled, rate / simd.sqrt(c.HEADWAY + information[TRACKING])
            raw = standard * inverse_scale
            directions = steps[SETTLING] * raw, steps[TRACKING] * raw
            weights = _plus(weights, self.load(entries, k, WEIGHT), (value, value))
            traces = _plus(traces, self.load(entries, k, TRACE), (value, value))
            variances = _plus(variances, steps, (standard**2, standard**2))
            offsets = _plus(offsets, directions, (centre, centre))
            traced_offset += directions[SETTLING] * unsettled * centre
            simd.store(work[DIRECTION + SETTLING], k, directions[SETTLING])
            simd.store(work[DIRECTION + TRACKING], k, directions[TRACKING])
            simd.store(work[TRACE_DIRECTION], k, directions[SETTLING] * unsettled)
            simd.store(work[SQUARE], k, standard**2)

        weight, trace, variance = _totals(weights), _totals(traces), _totals(variances)
        move, echo, growth, counted = self.settling.advance(
            surrogate, gain, weight[SETTLING], trace[SETTLING], variance[SETTLING]
        )
        tracking_move, tracking_echo, tracking_growth, tracking_counted = self.tracking.advance(
            surrogate, rate, weight[TRACKING], trace[TRACKING], variance[TRACKING]
        )
        tracking_echo += tracking_growth
        for k in range(0, len(entries.values), simd.WIDTH):
            settling = simd.load(work[DIRECTION + SETTLING], k)
            tracking = simd.load(work[DIRECTION + TRACKING], k)
            traced, square = simd.load(work[TRACE_DIRECTION], k), simd.load(work[SQUARE], k)
            self.add(entries, k, WEIGHT, settling * move, tracking * tracking_move)
            self.add(entries, k, TRACE, settling * echo + traced * growth, tracking * tracking_echo)
            self.add(entries, k, INFORMATION, square * counted, square * tracking_counted)
        if self.first:
            # The steps were meant for centred features, so the intercepts make up the difference.
            offset = _totals(offsets)
            self.settling.own.weight -= offset[SETTLING] * move
            self.settling.own.trace -= offset[SETTLING] * echo + simd.total(traced_offset) * growth
            self.tracking.own.weight -= offset[TRACKING] * tracking_move
            self.tracking.own.trace -= offset[TRACKING] * tracking_echo
        return False

    def load(self, entries: Entries, k: int, field: int) -> Pair:
        table = self.records
        return table.load(entries, k, field + SETTLING), table.load(entries, k, field + TRACKING)

    def add(self, entries: Entries, k: int, field: int, settling: Any, tracking: Any) -> None:
        before = self.load(entries, k, field)
        self.records.store(entries, k, field + SETTLING, before[SETTLING] + settling)
        self.records.store(entries, k, field + TRACKING, before[TRACKING] + tracking)

    def shrink(self, entries: Entries) -> None:
        """Scale down coefficients whose feature has jumped, about its centre."""
        table = self.records
        for k in range(0, len(entries.values), simd.WIDTH):
            shrink = simd.sqrt(simd.load(entries.squared_shrinks, k))
            lost = (1 - shrink) * simd.load(entries.centres, k)
            for field in range(INFORMATION if simd.some(shrink != 1) else 0):
                before = table.load(entries, k, field)
                table.store(entries, k, field, before * shrink)
                own = self.tracking.own if field % 2 == TRACKING else self.settling.own
                if field < TRACE:
                    own.weight += simd.total(lost * before)
                else:
                    own.trace += simd.total(lost * before)

    def least_squares(self, features: int) -> tuple[int, float]:
        return -1, math.inf

    def add_coefficients(self, weights: Array, out: Array) -> None:
        settling, tracking = weights[SETTLING], weights[TRACKING]
        self.records.add_to(out, WEIGHT + SETTLING, settling)
        self.records.add_to(out, WEIGHT + TRACKING, tracking)
        if self.first:
            out[0] += settling * self.settling.own.weight + tracking * self.tracking.own.weight


@olframe.kernel
def _plus(sums: Pair, left: Pair, right: Pair) -> Pair:
    return sums[0] + left[0] * right[0], sums[1] + left[1] * right[1]


@olframe.kernel
def _totals(sums: Pair) -> tuple[float, float]:
    return simd.total(sums[0]), simd.total(sums[1])
