"""Least squares on the few features that the evidence supports."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.blend import Blended, Lane
from olframe_learners.auto.opening import Fit, Opening, opening
from olframe_learners.auto.scales import Entries
from olframe_learners.auto.spike import bar_for, odds_for
from olframe_learners.auto.surrogate import LOG_RATE, LOGIT, SQUARE, Surrogate
from olframe_learners.parts import constants as c
from olframe_learners.parts.gaussian import Gaussian
from olframe_learners.parts.recent import recent

WEIGHT, SCORE, PRECISION, SLOT = range(4)
CAPACITY = 1 + c.MOST_ACTIVE


@attrs.frozen
class ActiveSet(Blended):
    """Sparse regression under a spike-and-slab prior whose two parameters are learned.

    Each feature sums its correlation with the residuals, which gives the odds that it matters.
    With long odds against, its coefficient is exactly 0; with fair odds, the posterior mean. At 3
    to 1 in favour it joins the active set, where one Kalman filter fits up to 47 features jointly,
    and it leaves if its odds fall. While there are few rows for the features, those rows are kept
    and the whole fit is redone from time to time. A round costs O(non-zeros + active²).
    """

    def lanes(self, game: olframe.Game) -> list[Lane]:
        return [Lane(steady=True)]

    def panel(self, game: olframe.Game) -> "Selection":
        seen = olframe.scalars(
            rounds=0.0,
            used=1,
            squared_pull=0.0,
            stiffness=0.0,
            first_noise=0.0,
            likely=0.0,
            offset=0.0,
            extremes_until=0.0,
        )
        return Selection(
            olframe.zeros(game.dim, 4),
            np.zeros(CAPACITY),
            olframe.zeros(CAPACITY, CAPACITY),
            np.zeros(CAPACITY, np.int64),
            np.zeros(CAPACITY),
            np.zeros(CAPACITY),
            int(game.intercept),
            seen,
            opening(game.dim),
            olframe.zeros(2, CAPACITY),
        )


@olframe.compiled
class Selection(NamedTuple):
    """Slot 0 is the intercept. `table` holds each feature's present coefficient, active or not."""

    table: Array
    mean: Array
    covariance: Array
    columns: Array
    centres: Array
    inverse_scales: Array
    first: int
    seen: Any
    opening: Opening
    scratch: Array

    def belief(self) -> Gaussian:
        return Gaussian(self.mean, self.covariance, self.scratch[1, : self.seen.used])

    def constant(self) -> float:
        active = olframe.dot(self.mean[: self.seen.used], self.centres)
        return self.mean[0] + self.seen.offset - active

    def forecast(self, row: olframe.Row, out: Array) -> None:
        result = self.constant()
        for k in range(self.first, len(row.values)):
            result += self.table[np.uint32(row.column(k)), WEIGHT] * row.values[k]
        out[0] = result

    def foresee(self, row: olframe.Row) -> None:
        row.foresee(self.table)

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        seen, belief, inputs = self.seen, self.belief(), self.scratch[0, : self.seen.used]
        olframe.assign(inputs, self.centres[: seen.used], -1.0)
        prediction = surrogate.feedback.note[0]
        for k in range(len(entries.columns)):
            j = entries.columns[k]
            if self.table[j, SLOT] > 0:
                inputs[int(self.table[j, SLOT])] += entries.values[k]
        inputs[0] = self.first
        variance = belief.aim(inputs)
        pull, stiffness = surrogate.exact(prediction, variance / (self.noise() + 1e-300), True)
        due = self.opening.record(entries, prediction, pull, stiffness)
        if pull == 0 and seen.rounds == 0:
            return due

        seen.rounds += 1
        if seen.rounds > c.OPENING and pull**2 > c.HUBER**2 * seen.squared_pull:
            seen.extremes_until = 2 * seen.rounds
        seen.squared_pull = recent(seen.squared_pull, pull**2, seen.rounds)
        seen.stiffness = recent(seen.stiffness, stiffness, seen.rounds)
        if seen.rounds < c.FIRST_NOISE_ROUNDS:
            seen.first_noise = self.noise()
        # A fit without noise still has rounding errors, which are no evidence for anything.
        noise = max(self.noise(), 1e-20 * seen.first_noise, 1e-150)
        # The errors already hold the filter's own variance, but never only that.
        trust = 1 / max(noise, noise / 2 + stiffness * variance)
        if self.first and surrogate.kind == SQUARE and seen.rounds <= seen.extremes_until:
            # An extreme raises the noise and so discounts itself, but the mean must have it whole.
            gain = min((1 + c.ACTIVE_FORGETTING) / seen.rounds, 1 / stiffness)
            self.mean[0] += (gain - trust * belief.gain[0]) * pull
        belief.absorb(trust * pull, trust * stiffness)
        if seen.rounds == 1:
            self.covariance[0, 0] = self.first * noise
        # A first error that is tiny by chance must not fix the intercept for good.
        self.covariance[0, 0] = max(self.covariance[0, 0], self.first * noise / (2 * seen.rounds))
        if seen.rounds % c.FORGETTING_PERIOD == 0:
            widening = c.FORGETTING_PERIOD * c.ACTIVE_FORGETTING / (seen.rounds + c.HEADWAY)
            for slot in range(seen.used):
                olframe.rescale(self.covariance[slot], 1 + widening)

        slab = seen.first_noise * min(c.FIRST_SLAB, 1 / math.sqrt(seen.rounds)) + 1e-150
        for slot in range(1, seen.used):
            slab += (self.mean[slot] / self.inverse_scales[slot]) ** 2
        linked = surrogate.kind == LOGIT or surrogate.kind == LOG_RATE
        slab = min(slab / seen.used, c.WIDEST_LOGIT_SLAB if linked else math.inf)
        prior = (seen.used + seen.likely) / max(entries.features_seen, 1)
        self.review(1 + int(seen.rounds) % CAPACITY, prior, slab)
        self.screen(entries, trust * pull, trust * stiffness, prior, slab)
        self.publish()
        return due

    def is_sound(self) -> bool:
        return (
            1 <= self.seen.used <= CAPACITY
            and olframe.within(self.columns, len(self.table) - 1)
            and olframe.within(self.table[:, SLOT], self.seen.used - 1)
        )

    def noise(self) -> float:
        return self.seen.squared_pull / (self.seen.stiffness + 1e-9)

    def publish(self) -> None:
        for slot in range(1, self.seen.used):
            self.table[self.columns[slot], WEIGHT] = self.mean[slot]

    def screen(
        self, entries: Entries, pull: float, stiffness: float, prior: float, slab: float
    ) -> None:
        """Update the evidence for the row's inactive features, and admit the best if it is due."""
        table, seen = self.table, self.seen
        best, best_odds, likely, offset, slab_precision = -1, c.ADMISSION, 0.0, 0.0, 1 / slab
        least = max(2.0, 2 * math.log(bar_for(0.0) / prior))
        for k in range(len(entries.columns)):
            j, inverse_scale = entries.columns[k], entries.inverse_scales[k]
            if table[j, SLOT] > 0 or inverse_scale == 0:
                continue
            deviation, weight = entries.values[k] - entries.centres[k], 0.0
            table[j, SCORE] += deviation * (pull + stiffness * table[j, WEIGHT] * deviation)
            table[j, PRECISION] += stiffness * deviation**2
            score = table[j, SCORE] * inverse_scale
            precision = table[j, PRECISION] * inverse_scale**2 + slab_precision
            if score**2 > least * precision:
                power = precision * slab
                odds = odds_for(prior, power, score**2 / precision)
                if odds > bar_for(power):
                    chance = odds / (1 + odds)
                    weight = chance * inverse_scale * score / precision
                    likely += chance
                    if odds > best_odds:
                        best, best_odds = k, odds
            offset -= (weight - table[j, WEIGHT]) * entries.centres[k]
            table[j, WEIGHT] = weight
        seen.offset += offset
        seen.likely = likely
        if best >= 0 and seen.used < CAPACITY:
            j, inverse_scale = entries.columns[best], entries.inverse_scales[best]
            precision = table[j, PRECISION] + slab_precision / inverse_scale**2
            slot = seen.used
            seen.used += 1
            seen.offset += table[j, WEIGHT] * entries.centres[best]
            self.mean[slot], self.covariance[slot, slot] = (
                table[j, SCORE] / precision,
                1 / precision,
            )
            self.columns[slot], table[j, SLOT] = j, slot
            self.centres[slot], self.inverse_scales[slot] = entries.centres[best], inverse_scale

    def review(self, slot: int, prior: float, slab: float) -> None:
        """Send a feature back among the inactive if its odds have fallen."""
        last = self.seen.used - 1
        if slot > last:
            return
        precision = 1 / max(self.covariance[slot, slot], 1e-300)
        power = max(precision * slab * self.inverse_scales[slot] ** 2, 1.0)
        if odds_for(prior, power, self.mean[slot] ** 2 * precision) > max(bar_for(power), 1.0) / 2:
            return
        feature = self.table[self.columns[slot]]
        self.table[self.columns[last], SLOT] = slot
        feature[WEIGHT] = feature[SLOT] = 0.0
        feature[SCORE], feature[PRECISION] = self.mean[slot] * precision, precision
        self.belief().pull_to_zero(slot, 0.0)
        self.mean[slot], self.columns[slot] = self.mean[last], self.columns[last]
        self.centres[slot], self.inverse_scales[slot] = (
            self.centres[last],
            self.inverse_scales[last],
        )
        for other in range(last + 1):
            self.covariance[slot, other] = self.covariance[last, other]
        for other in range(last + 1):
            self.covariance[other, slot] = self.covariance[other, last]
        self.belief().forget(last)
        self.seen.used = last

    def least_squares(self, features: int) -> tuple[int, float]:
        return -1, math.inf

    def add_coefficients(self, weights: Array, out: Array) -> None:
        olframe.add_scaled(out, self.table[: len(out), WEIGHT], weights[0])
        if self.first:
            out[0] += weights[0] * self.constant()

    def refresh(self) -> "Selection":
        kept = self.opening
        if not kept.seen.due:
            return self
        if kept.wants_refit() and (fit := kept.refit(bool(self.first), CAPACITY - 1)):
            found, rows = set(fit.columns[fit.active]), kept.log.seen.rows
            if not found or found != set(self.columns[1 : self.seen.used]):
                kept.seen.changed_at = rows
            self._adopt(fit)
            settled = rows >= c.SETTLED_SEARCH * max(kept.seen.changed_at, 2 * c.OPENING)
            # Refits are for sparse truths.
            kept.log.seen.closed = settled or self.seen.used == CAPACITY
        # A state that stays the same object need not be bound to the loop again.
        extended = kept.extended()
        return self if extended is kept else self._replace(opening=extended)

    def _adopt(self, fit: Fit) -> None:
        """Replace all that was learned row by row with a fit to the rows kept."""
        size, active = 1 + len(fit.active), fit.columns[fit.active]
        self.table[fit.columns, WEIGHT] = fit.weights
        self.table[fit.columns, SCORE] = fit.scores
        self.table[fit.columns, PRECISION] = fit.precisions
        self.table[self.columns[1 : self.seen.used], SLOT] = 0.0
        self.table[active, SLOT] = np.arange(1, size)
        self.columns[1:size], self.centres[1:size] = active, fit.centres[fit.active]
        self.inverse_scales[1:size] = 1 / fit.scales[fit.active]
        self.mean[0], self.mean[1:size] = fit.intercept, fit.weights[fit.active]
        self.covariance[:] = 0.0
        self.covariance[:size, :size] = fit.covariance
        self.seen.used = size
        self.seen.offset = self.mean[1:size] @ self.centres[1:size] - fit.weights @ fit.centres
