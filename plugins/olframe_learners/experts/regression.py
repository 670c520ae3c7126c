"""A Kalman filter on experts' forecasts."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array, simd
from olframe_learners.parts.constants import (
    BIAS_PRIOR,
    FORGETTING_DELAY,
    HUBER,
    MOST_EXPERTS,
    USUAL_SPREADS,
)
from olframe_learners.parts.forecasts import mean_of, require_experts, target_of
from olframe_learners.parts.gaussian import Gaussian
from olframe_learners.parts.recent import recent

BIAS, SLOPE, FIRST_EXPERT = range(3)


@attrs.frozen
class Regression(olframe.Learner):
    """Corrects the experts' mean by Bayesian least squares: Granger and Ramanathan's combination.

    It regresses the mean's error on a constant, on the mean itself, and on each expert's distance
    from the mean. So the weights sum to 1 and may be negative, and there is a bias. It forecasts
    the label's mean, whatever the loss, and its parameters have no units.
    """

    prior: float = olframe.positive(1.0)
    """The prior variance of the weights, in all."""
    drift: float = olframe.between(0, 1, 0.0)
    """The share of the prior variance that each round adds. Above 0, large errors count less."""
    forgetting: float = olframe.between(0, 1000, 0.0)
    """Round t adds this much more, over (t + 50)², so that the first rows fade as more come."""
    linear: bool = False
    """Forecast with fixed weights and a fixed bias: the same for every level and spread."""

    def check(self, game: olframe.Game) -> None:
        require_experts(game)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.Everywhere()

    def initial_state(self, game: olframe.Game) -> "ExpertFilter":
        size = olframe.padded(FIRST_EXPERT + min(game.dim, MOST_EXPERTS))
        names = "rounds", "level", "level_variance", "mean_error", "error", "noise", "spread"
        return ExpertFilter(
            olframe.zeros(size),
            olframe.zeros(size, size),
            np.zeros(size),
            float(self.prior),
            float(self.drift),
            float(self.forgetting),
            self.linear,
            game.loss.binary,
            olframe.scalars(**dict.fromkeys(names, 0.0)),
            olframe.zeros(2, size + simd.WIDTH),
        )


@olframe.compiled
class ExpertFilter(NamedTuple):
    mean: Array
    covariance: Array
    priors: Array
    """0 for an expert that has never been awake, whose column therefore changes nothing."""
    prior: float
    drift: float
    forgetting: float
    linear: bool
    binary: bool
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        consensus, _, caution = self.read(row)
        caution = 1.0 if self.linear else caution
        return consensus + caution * self.belief(row).expect(self.scratch[0])

    def belief(self, row: olframe.Row) -> Gaussian:
        size = FIRST_EXPERT + (len(row.values) if len(row.values) <= MOST_EXPERTS else 0)
        return Gaussian(self.mean, self.covariance, self.scratch[1], size)

    def read(self, row: olframe.Row) -> tuple[float, float, float]:
        """Write the inputs. Return the experts' mean and spread, and the trust in a correction."""
        seen, inputs, consensus = self.seen, self.scratch[0], mean_of(row)
        inputs[BIAS] = seen.mean_error
        reach = math.sqrt(seen.level_variance + seen.mean_error**2) + 1e-300
        level = (consensus - seen.level) / reach
        level = 0.0 if self.linear else min(max(level, -USUAL_SPREADS), USUAL_SPREADS)
        inputs[SLOPE] = seen.mean_error * level
        distances = awake = simd.full(0.0)
        for k in range(0, len(row.values), simd.WIDTH):
            value, presence = row.vectors(k)
            distance = presence * (value - consensus)
            # One of rounding size is 0.
            distance = simd.where(abs(distance) > 1e-13 * abs(consensus), distance, 0.0)
            distances, awake = distances + abs(distance), awake + presence
            if len(row.values) <= MOST_EXPERTS:
                simd.store(inputs, FIRST_EXPERT + k, distance)
        spread, usual = simd.total(distances) / simd.total(awake), USUAL_SPREADS * seen.spread
        return consensus, spread, usual / spread if spread > usual > 0 else 1.0

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, label = self.seen, target_of(feedback, self.binary)
        consensus, spread, caution = self.read(row)
        inputs, belief = self.scratch[0], self.belief(row)
        self.welcome(row)
        error = label - consensus - belief.expect(inputs)
        seen.rounds += 1
        variance, size, trust = belief.aim(inputs), caution * abs(error), caution**2
        if self.drift > 0 and size > HUBER * seen.error > 0:
            trust, size = trust * HUBER * seen.error / size, math.sqrt(HUBER * seen.error * size)
        seen.error = recent(seen.error, size, seen.rounds)
        seen.noise = recent(seen.noise, size**2, seen.rounds)
        # The errors already hold the filter's own variance, but never only that.
        whole = max(seen.noise, seen.noise / 2 + trust * variance, 1e-8 * seen.mean_error**2)
        if 1e-200 < whole < 1e200:
            belief.absorb(trust * error / whole, trust / whole)
        drift = self.drift + self.forgetting / (seen.rounds + FORGETTING_DELAY) ** 2
        for slot in range(belief.size):
            self.covariance[slot, slot] += drift * self.priors[slot]

        seen.spread = recent(seen.spread, spread, seen.rounds)
        seen.mean_error += (abs(label - consensus) - seen.mean_error) / seen.rounds
        shift = (consensus - seen.level) / seen.rounds
        seen.level += shift
        seen.level_variance += (seen.rounds - 1) * shift**2 - seen.level_variance / seen.rounds
        return False

    def welcome(self, row: olframe.Row) -> None:
        """Give a prior to each coefficient whose input is here for the first time."""
        awake = len(row.values) if row.complete() else olframe.total(row.awake)
        for slot in range(self.belief(row).size):
            if self.priors[slot] == 0 and (slot < FIRST_EXPERT or self.scratch[0, slot] != 0):
                share = BIAS_PRIOR if slot < FIRST_EXPERT else 1 / max(awake, 1.0)
                self.priors[slot] = self.covariance[slot, slot] = share * self.prior

    def iterate(self, out: Array) -> None:
        self.share_out(olframe.DenseRow(out, out[:0], 1.0), 1.0, out)

    def weigh(self, row: olframe.Row, out: Array) -> None:
        self.share_out(row, 1.0 if self.linear else self.read(row)[2], out)

    def bias(self) -> float:
        return self.mean[BIAS] * self.seen.mean_error

    def share_out(self, row: olframe.Row, caution: float, out: Array) -> None:
        awake = 0.0
        for k in range(len(out)):
            own = self.mean[FIRST_EXPERT + k] if len(out) <= MOST_EXPERTS else 0.0
            out[k], awake = caution * row.presence(k) * own, awake + row.presence(k)
        rest = (1 - olframe.total(out)) / awake
        for k in range(len(out)):
            out[k] += row.presence(k) * rest
