"""A bank of Kalman filters over a few dense inputs, with different priors and drifts."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.surrogate import LOGIT, SQUARE, Surrogate
from olframe_learners.parts import constants as c
from olframe_learners.parts.gaussian import Gaussian, padded

SHARE, COUNT, MEAN, SQUARES, DISTANCES, CENTRE, SCALE, DRIFT, LOW, HIGH, STREAK, LAST = range(12)
PRIOR, SLOPE_DRIFT, LEVEL_DRIFT, CENTRED = range(4)
HINT = 1
"""The slot for another learner's forecast. Only the filters that drift make use of it."""


class FilterSetting(NamedTuple):
    """Variances in units of the noise. The first two are shared out among the inputs."""

    prior: float
    slope_drift: float
    level_drift: float
    centred: bool
    """Whether, under a loss such as pinball, it learns the labels' centre and not the loss."""


@olframe.compiled
class Filters(NamedTuple):
    """Slot 0 is the intercept. An input's prior follows its scale, so its units do not matter.

    The scale is Σd²/Σ|d| over the deviations d. For a rare 0/1 input that is near 1, where the
    standard deviation would be tiny and would allow it an enormous coefficient.
    """

    means: Array
    covariances: Array
    lanes: Array
    slots: Array
    doubts: Array
    intercept: bool
    seen: Any
    scratch: Array

    def belief(self, lane: int) -> Gaussian:
        gain = self.scratch[0, : padded(self.seen.used)]
        return Gaussian(self.means[lane], self.covariances[lane], gain)

    def centre_inputs(self, inputs: Array) -> None:
        inputs[0] = self.intercept
        for slot in range(1, len(inputs)):
            inputs[slot] -= self.slots[CENTRE, slot]

    def coefficient(self, weights: Array, slot: int) -> float:
        result = 0.0
        for lane in range(len(self.lanes)):
            result += weights[lane] * self.doubts[lane] * self.means[lane, slot]
        return result

    def estimate(self, inputs: Array, out: Array) -> None:
        self.centre_inputs(inputs)
        for lane in range(len(self.lanes)):
            out[lane] = self.doubts[lane] * olframe.dot(inputs, self.means[lane])

    def measure(self, inputs: Array, slot: int) -> None:
        """Take in an input, and keep its centre and its prior in step."""
        slots = self.slots
        began_late = slots[STREAK, slot] > 0 and self.was_missing(slot, inputs[slot])
        if self.outgrown(slot, inputs[slot]) or began_late:
            self.doubt_all_of(slot)
        count, deviation = slots[COUNT, slot] + 1, inputs[slot] - slots[MEAN, slot]
        slots[COUNT, slot] = count
        if self.intercept:
            slots[MEAN, slot] += deviation / count
        if count > 1 or not self.intercept:
            slots[SQUARES, slot] += deviation**2
            slots[DISTANCES, slot] += abs(deviation)
        scale = slots[SQUARES, slot] / (slots[DISTANCES, slot] + 1e-300)
        shift, before = slots[MEAN, slot] - slots[CENTRE, slot], slots[SCALE, slot]
        changed = not c.SCALE_FALL * before <= scale <= c.SCALE_RISE * before
        if count >= 2 and scale > 1e-100 and changed:
            self.rescale_prior(slot, before, scale)
        if abs(shift) > c.CENTRE_SHIFT * scale:
            slots[CENTRE, slot] = slots[MEAN, slot]
            for lane in range(len(self.lanes)):
                self.belief(lane).recentre(slot, shift)

    def doubt_all_of(self, slot: int) -> None:
        """Measure an input afresh, and let its coefficient and the intercept be learned again."""
        for field in range(COUNT, len(self.slots)):
            if field != CENTRE:
                self.slots[field, slot] = 0.0
        for lane in range(len(self.lanes)):
            self.covariances[lane, 0, 0] += self.intercept * self.lanes[lane, PRIOR]

    def join_late(self, slot: int) -> None:
        """Take an input to have been 0 in the rounds so far, until it shows otherwise."""
        self.slots[COUNT, slot] = self.seen.rounds
        self.slots[STREAK, slot] = 2.0 if self.seen.rounds else 0.0

    def was_missing(self, slot: int, value: float) -> bool:
        """Whether an input that joined late now keeps varying and is never 0.

        It was then missing before, and what those rows taught about it is false.
        """
        slots = self.slots
        step = 1.0 if value != slots[LAST, slot] else -2.0
        slots[STREAK, slot] = slots[STREAK, slot] + step if value != 0 else 0.0
        slots[LAST, slot] = value
        return slots[STREAK, slot] > c.SETTLED

    def outgrown(self, slot: int, value: float) -> bool:
        """Whether the later half of an input's values are dwarfed by its scale.

        That follows an outlier among its first values, or a change of its units.
        """
        slots, count = self.slots, int(self.slots[COUNT, slot])
        low, high = min(slots[LOW, slot], value), max(slots[HIGH, slot], value)
        doubled = count & (count - 1) == 0
        slots[LOW, slot], slots[HIGH, slot] = (value, value) if doubled else (low, high)
        return doubled and count > c.SETTLED and 0 < high - low < slots[SCALE, slot] / c.DWARFED

    def rescale_prior(self, slot: int, before: float, scale: float) -> None:
        share = self.slots[SHARE, slot]
        self.slots[SCALE, slot], self.slots[DRIFT, slot] = scale, share / scale**2
        for lane in range(len(self.lanes)):
            if slot == HINT and self.lanes[lane, LEVEL_DRIFT] == 0:
                continue
            prior = share * self.lanes[lane, PRIOR]
            belief = self.belief(lane)
            if before < scale < c.DWARFED * before:
                belief.pull_to_zero(slot, prior / (scale**2 - before**2))
                continue
            if scale > before > 0:  # Narrowing so far by subtraction would leave only rounding.
                belief.remove(slot)
            belief.covariance[slot, slot] += prior / scale**2

    def fit(self, inputs: Array, surrogate: Surrogate) -> None:
        """Learn from inputs that `measure` has seen."""
        self.centre_inputs(inputs)
        self.seen.rounds += 1
        whole = self.scratch[1, : padded(len(inputs))]
        olframe.fill(whole, 0.0)
        olframe.assign(whole, inputs, 1.0)
        for lane in range(len(self.lanes)):
            belief, settings = self.belief(lane), self.lanes[lane]
            prediction, variance = olframe.dot(whole, belief.mean), belief.aim(whole)
            # An uncertain logit's mean probability is that of a smaller logit (MacKay, 1992).
            doubt = 1 / math.sqrt(1 + variance * math.pi / 2) if surrogate.kind == LOGIT else 1.0
            steady = settings[LEVEL_DRIFT] == 0
            if settings[CENTRED]:
                pull, stiffness = surrogate.huber(prediction, steady)
            else:
                pull, stiffness = surrogate.exact(doubt * prediction, doubt**2 * variance, steady)
                pull, stiffness = doubt * pull, doubt**2 * stiffness
            damping = 1 / (1 + stiffness * variance)
            if lane == 0:
                squared = pull**2 * damping / stiffness if surrogate.kind == SQUARE else math.inf
                self.seen.residual_squares += squared
            # A clipped forecast says little of the coefficients, however far out its row lies.
            clipped = surrogate.kind != LOGIT and surrogate.held(prediction, steady) != prediction
            belief.absorb(pull * damping, 0.0 if clipped else stiffness * damping)
            belief.covariance[0, 0] += self.intercept * settings[LEVEL_DRIFT]
            if settings[SLOPE_DRIFT] > 0:
                for slot in range(1, len(inputs)):
                    belief.covariance[slot, slot] += settings[SLOPE_DRIFT] * self.slots[DRIFT, slot]
            self.doubts[lane] += (doubt - self.doubts[lane]) / (
                1 + self.seen.rounds * c.DOUBT_SHARE
            )

    def is_sound(self) -> bool:
        return 1 <= self.seen.used <= self.slots.shape[1]

    def clear(self, slot: int) -> None:
        """Go on as if the slot's input had never been seen."""
        for lane in range(len(self.lanes)):
            self.belief(lane).remove(slot)
        for field in range(COUNT, len(self.slots)):
            self.slots[field, slot] = 0.0


def filters(
    lanes: Sequence[FilterSetting], capacity: int, size: int, intercept_prior: float
) -> Filters:
    """`size` slots are in use at first. An intercept's prior of 0 means that there is none."""
    width = padded(capacity)
    means, covariances = olframe.zeros(len(lanes), width), olframe.zeros(len(lanes), width, width)
    covariances[:, 0, 0] = intercept_prior
    return Filters(
        means,
        covariances,
        np.array(lanes, float).reshape(-1, 4),
        np.zeros((LAST + 1, capacity)),
        np.ones(len(lanes)),
        intercept_prior > 0,
        olframe.scalars(used=size, rounds=0.0, residual_squares=0.0),
        olframe.zeros(2, width),
    )
