"""A bank of Kalman filters over a few dense inputs, with different priors and drifts."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array, simd
from olframe_learners.auto.surrogate import LOGIT, SQUARE, Surrogate
from olframe_learners.parts import constants as c
from olframe_learners.parts.gaussian import Gaussian

SHARE, COUNT, MEAN, SQUARES, DISTANCES, CENTRE, SCALE, DRIFT, LOW, HIGH, STREAK, LAST = range(12)
DUE = LAST + 1
"""The count at which an input is next reviewed."""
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
        return Gaussian(self.means[lane], self.covariances[lane], self.scratch, self.seen.used)

    def centre_inputs(self, inputs: Array) -> None:
        """Those beyond the slots in use stay 0."""
        for k in range(0, self.seen.used, simd.WIDTH):
            centred = simd.load(inputs, k) - simd.load(self.slots[CENTRE], k)
            centred = simd.where(simd.lanes() < self.seen.used - k, centred, 0.0)
            simd.store(inputs, k, simd.where(simd.lanes() == -k, self.intercept, centred))

    def coefficient(self, weights: Array, slot: int) -> float:
        result = 0.0
        for lane in range(len(self.lanes)):
            result += weights[lane] * self.doubts[lane] * self.means[lane, slot]
        return result

    def estimate(self, inputs: Array, out: Array) -> None:
        self.centre_inputs(inputs)
        for lane in range(len(self.lanes)):
            out[lane] = self.doubts[lane] * self.belief(lane).expect(inputs)

    def measure(self, inputs: Array) -> None:
        """Take in the inputs, and keep their centres and their priors in step."""
        slots, used = self.slots, self.seen.used
        for k in range(0, used, simd.WIDTH):
            seated = (simd.lanes() >= 1 - k) & (simd.lanes() < used - k)
            count, value = simd.load(slots[COUNT], k), simd.load(inputs, k)
            simd.store(slots[LOW], k, simd.minimum(simd.load(slots[LOW], k), value))
            simd.store(slots[HIGH], k, simd.maximum(simd.load(slots[HIGH], k), value))
            if simd.some(seated & (count >= simd.load(slots[DUE], k))):
                for slot in range(max(k, 1), min(k + simd.WIDTH, used)):
                    self.review(slot, inputs[slot])
            count, mean = simd.load(slots[COUNT], k) + seated, simd.load(slots[MEAN], k)
            deviation = simd.where(seated, value - mean, 0.0)
            mean += simd.where(seated & self.intercept, deviation / count, 0.0)
            deviation = simd.where((count > 1) | (not self.intercept), deviation, 0.0)
            squares = simd.load(slots[SQUARES], k) + deviation**2
            distances = simd.load(slots[DISTANCES], k) + abs(deviation)
            simd.store(slots[COUNT], k, count)
            simd.store(slots[MEAN], k, mean)
            simd.store(slots[SQUARES], k, squares)
            simd.store(slots[DISTANCES], k, distances)
            scale, shift = squares / (distances + 1e-300), mean - simd.load(slots[CENTRE], k)
            changed, moved = _has_changed(count, simd.load(slots[SCALE], k), scale, shift)
            if simd.some(seated & (changed | moved)):
                for slot in range(max(k, 1), min(k + simd.WIDTH, used)):
                    self.follow(slot)

    def review(self, slot: int, value: float) -> None:
        """Doubt an input if need be: whenever its count doubles, and while it may be late."""
        slots = self.slots
        began_late = slots[STREAK, slot] > 0 and self.was_missing(slot, value)
        if self.outgrown(slot, value) or began_late:
            self.doubt_all_of(slot)
        due = 1.0
        while due <= slots[COUNT, slot]:
            due *= 2
        slots[DUE, slot] = 0.0 if slots[STREAK, slot] > 0 else due

    def follow(self, slot: int) -> None:
        slots = self.slots
        scale = slots[SQUARES, slot] / (slots[DISTANCES, slot] + 1e-300)
        shift, before = slots[MEAN, slot] - slots[CENTRE, slot], slots[SCALE, slot]
        changed, moved = _has_changed(slots[COUNT, slot], before, scale, shift)
        if changed:
            self.rescale_prior(slot, before, scale)
        if moved:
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
        if count & (count - 1):
            return False
        width = slots[HIGH, slot] - slots[LOW, slot]
        slots[LOW, slot] = slots[HIGH, slot] = value
        return count > c.SETTLED and 0 < width < slots[SCALE, slot] / c.DWARFED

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
        for lane in range(len(self.lanes)):
            belief, settings = self.belief(lane), self.lanes[lane]
            prediction, variance = belief.expect(inputs), belief.aim(inputs)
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
                for slot in range(1, self.seen.used):
                    belief.covariance[slot, slot] += settings[SLOPE_DRIFT] * self.slots[DRIFT, slot]
            self.doubts[lane] += (doubt - self.doubts[lane]) / (
                1 + self.seen.rounds * c.DOUBT_SHARE
            )

    def is_sound(self) -> bool:
        return 1 <= self.seen.used <= self.slots.shape[1]

    def drop(self, slot: int) -> None:
        """Go on as if the slot's input had never been seen. The last input takes its slot."""
        last = self.seen.used - 1
        for lane in range(len(self.lanes)):
            self.belief(lane).replace_with_last(slot)
        for field in range(len(self.slots)):
            self.slots[field, slot] = self.slots[field, last]
            self.slots[field, last] = 0.0
        self.seen.used = last


@olframe.kernel
def _has_changed(count: Any, before: Any, scale: Any, shift: Any) -> tuple[Any, Any]:
    """Whether an input's scale has, and whether its centre has."""
    changed = (scale < c.SCALE_FALL * before) | (scale > c.SCALE_RISE * before)
    return changed & (count >= 2) & (scale > 1e-100), abs(shift) > c.CENTRE_SHIFT * scale


def filters(
    lanes: Sequence[FilterSetting], capacity: int, size: int, intercept_prior: float
) -> Filters:
    """`size` slots are in use at first. An intercept's prior of 0 means that there is none."""
    width = olframe.padded(capacity)
    means, covariances = olframe.zeros(len(lanes), width), olframe.zeros(len(lanes), width, width)
    covariances[:, 0, 0] = intercept_prior
    return Filters(
        means,
        covariances,
        np.array(lanes, float).reshape(-1, 4),
        olframe.zeros(DUE + 1, width),
        np.ones(len(lanes)),
        intercept_prior > 0,
        olframe.scalars(used=size, rounds=0.0, residual_squares=0.0),
        olframe.zeros(width),
    )
