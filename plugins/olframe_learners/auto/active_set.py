"""Least squares on the few features that the evidence supports."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array, simd
from olframe_learners.auto.blend import Blended, Lane
from olframe_learners.auto.opening import Fit, Opening, opening
from olframe_learners.auto.records import Entries, Records, records
from olframe_learners.auto.spike import bar_for, least_squared_scores, odds_for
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
        room = min(CAPACITY, olframe.padded(1 + game.dim))
        return Selection(
            records(game.dim, 4),
            olframe.zeros(room),
            olframe.zeros(room, room),
            np.zeros(room, np.int64),
            np.zeros(room),
            np.zeros(room),
            int(game.intercept),
            seen,
            opening(game.dim),
            olframe.zeros(2, room),
        )


@olframe.compiled
class Selection(NamedTuple):
    """Slot 0 is the intercept. `records` hold each feature's present coefficient, active or not."""

    records: Records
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
        return Gaussian(self.mean, self.covariance, self.scratch[1], self.seen.used)

    def constant(self) -> float:
        active = olframe.dot(self.mean[: self.seen.used], self.centres)
        return self.mean[0] + self.seen.offset - active

    def forecast(self, row: olframe.Row, out: Array) -> None:
        out[0] = self.constant() + self.records.dot(row, WEIGHT)

    def foresee(self, row: olframe.Row) -> None:
        self.records.foresee(row)

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        seen, belief, inputs = self.seen, self.belief(), self.scratch[0]
        self.records.arrange(entries.row.is_dense())
        prediction = surrogate.feedback.note[0]
        olframe.assign(inputs, self.centres[: seen.used], -1.0)
        if entries.row.is_dense():
            for slot in range(seen.used):
                inputs[slot] += entries.values[self.columns[slot]]
        else:
            for k in range(len(entries.row.values)):
                inputs[int(self.records.get(entries.row.column(k), SLOT))] += entries.values[k]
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
            1 <= self.seen.used <= self.scratch.shape[1]
            and olframe.within(self.columns, len(self.records.cells) - 1)
            and olframe.within(self.records.table()[:, SLOT], self.seen.used - 1)
        )

    def noise(self) -> float:
        return self.seen.squared_pull / (self.seen.stiffness + 1e-9)

    def publish(self) -> None:
        for slot in range(1, self.seen.used):
            self.records.set(self.columns[slot], WEIGHT, self.mean[slot])

    def screen(
        self, entries: Entries, pull: float, stiffness: float, prior: float, slab: float
    ) -> None:
        """Update the evidence for the row's inactive features, and admit the best if it is due."""
        table, slab_precision = self.records, 1 / slab
        best, best_odds, likely, offset = -1, c.ADMISSION, simd.full(0.0), simd.full(0.0)
        faint, plain = least_squared_scores(prior)
        for k in range(0, len(entries.values), simd.WIDTH):
            centre = simd.load(entries.centres, k)
            inverse_scale = simd.load(entries.inverse_scales, k)
            screened = (table.load(entries, k, SLOT) == 0) & (inverse_scale > 0)
            deviation = simd.where(screened, simd.load(entries.values, k) - centre, 0.0)
            before = table.load(entries, k, WEIGHT)
            score = table.load(entries, k, SCORE)
            score += deviation * (pull + stiffness * before * deviation)
            precision = table.load(entries, k, PRECISION) + stiffness * deviation**2
            table.store(entries, k, SCORE, score)
            table.store(entries, k, PRECISION, precision)

            score, precision = score * inverse_scale, precision * inverse_scale**2 + slab_precision
            power = precision * slab
            may_show = score**2 > simd.where(power < c.PLAIN_POWER, faint, plain) * precision
            if not simd.some(screened & (may_show | (before != 0))):
                continue
            estimate = score / precision
            odds = odds_for(prior, power, score * estimate)
            odds = simd.where(screened & may_show & (odds > bar_for(power)), odds, 0.0)
            chance = odds / (1 + odds)
            weight = simd.where(screened, chance * inverse_scale * estimate, before)
            table.store(entries, k, WEIGHT, weight)
            likely, offset = likely + chance, offset - (weight - before) * centre
            if simd.some(odds > best_odds):
                best_odds = simd.largest(odds)
                best = k + int(simd.least(simd.where(odds == best_odds, simd.lanes(), simd.WIDTH)))
        self.seen.offset += simd.total(offset)
        self.seen.likely = simd.total(likely)
        if best >= 0 and self.seen.used < self.scratch.shape[1]:
            self.admit(entries, best, slab_precision)

    def admit(self, entries: Entries, k: int, slab_precision: float) -> None:
        table, slot, j = self.records, self.seen.used, entries.row.column(k)
        precision = table.get(j, PRECISION) + slab_precision / entries.inverse_scales[k] ** 2
        self.seen.used += 1
        self.seen.offset += table.get(j, WEIGHT) * entries.centres[k]
        self.mean[slot], self.covariance[slot, slot] = (
            table.get(j, SCORE) / precision,
            1 / precision,
        )
        self.centres[slot], self.inverse_scales[slot] = (
            entries.centres[k],
            entries.inverse_scales[k],
        )
        self.columns[slot] = j
        table.set(j, SLOT, slot)

    def review(self, slot: int, prior: float, slab: float) -> None:
        """Send a feature back among the inactive if its odds have fallen."""
        last = self.seen.used - 1
        if slot > last:
            return
        precision = 1 / max(self.covariance[slot, slot], 1e-300)
        power = max(precision * slab * self.inverse_scales[slot] ** 2, 1.0)
        if odds_for(prior, power, self.mean[slot] ** 2 * precision) > max(bar_for(power), 1.0) / 2:
            return
        table, j = self.records, self.columns[slot]
        table.set(self.columns[last], SLOT, slot)
        table.set(j, SLOT, 0.0)
        table.set(j, WEIGHT, 0.0)
        table.set(j, SCORE, self.mean[slot] * precision)
        table.set(j, PRECISION, precision)
        self.belief().replace_with_last(slot)
        self.columns[slot], self.centres[slot] = self.columns[last], self.centres[last]
        self.inverse_scales[slot] = self.inverse_scales[last]
        self.seen.used = last

    def least_squares(self, features: int) -> tuple[int, float]:
        return -1, math.inf

    def add_coefficients(self, weights: Array, out: Array) -> None:
        self.records.add_to(out, WEIGHT, weights[0])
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
        self.records.set(fit.columns, WEIGHT, fit.weights)
        self.records.set(fit.columns, SCORE, fit.scores)
        self.records.set(fit.columns, PRECISION, fit.precisions)
        self.records.set(self.columns[1 : self.seen.used], SLOT, 0.0)
        self.records.set(active, SLOT, np.arange(1, size))
        self.columns[1:size], self.centres[1:size] = active, fit.centres[fit.active]
        self.inverse_scales[1:size] = 1 / fit.scales[fit.active]
        self.mean[0], self.mean[1:size] = fit.intercept, fit.weights[fit.active]
        self.covariance[:] = 0.0
        self.covariance[:size, :size] = fit.covariance
        self.seen.used = size
        self.seen.offset = self.mean[1:size] @ self.centres[1:size] - fit.weights @ fit.centres
