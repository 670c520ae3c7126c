"""Kalman filters on a stream's features."""

import math
from typing import NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.blend import Blended, Lane
from olframe_learners.auto.filters import CENTRE, HINT, SHARE, Filters, FilterSetting, filters
from olframe_learners.auto.records import Entries
from olframe_learners.auto.surrogate import DISTANCE, LOGIT, Surrogate, kind_of
from olframe_learners.parts import constants as c

LANES = tuple(FilterSetting(*setting) for setting in c.FILTER_SETTINGS)
FIRST_FEATURE = HINT + 1


@attrs.frozen
class Kalman(Blended):
    """Six Kalman filters, from ridge regression to fast drift, weighed by horizon.

    Under logistic loss each is an assumed-density filter. A round costs O(d²), for d up to 40.
    """

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        if game.dim - game.intercept > c.MOST_FEATURES:
            raise olframe.UnsuitableError(f"it takes at most {c.MOST_FEATURES} features")

    def lanes(self, game: olframe.Game) -> list[Lane]:
        possible = game.intercept and kind_of(game.loss) == DISTANCE
        return [Lane(lane.level_drift == 0, possible and lane.centred) for lane in LANES]

    def panel(self, game: olframe.Game) -> "FeatureSlots":
        lanes = [
            lane._replace(centred=role.centred)
            for lane, role in zip(LANES, self.lanes(game), strict=True)
        ]
        capacity = FIRST_FEATURE + min(game.dim, c.MOST_FEATURES)
        prior = c.LOGIT_INTERCEPT_PRIOR if kind_of(game.loss) == LOGIT else c.INTERCEPT_PRIOR
        bank = filters(lanes, capacity, FIRST_FEATURE, game.intercept * prior)
        bank.slots[SHARE, HINT] = c.HINT_SHARE
        slot_of, columns = np.zeros(game.dim, np.uint8), np.zeros(capacity, np.int64)
        return FeatureSlots(bank, slot_of, columns, olframe.zeros(olframe.padded(capacity)))


@olframe.compiled
class FeatureSlots(NamedTuple):
    """Says which feature is in which slot: all of them while they fit, then those invited."""

    filters: Filters
    slot_of: Array
    columns: Array
    scratch: Array

    def forecast(self, row: olframe.Row, out: Array) -> None:
        self.forecast_with(row, 0.0, out)

    def forecast_with(self, row: olframe.Row, hint: float, out: Array) -> None:
        self.pick(row, hint)
        self.filters.estimate(self.scratch, out)

    def pick(self, row: olframe.Row, hint: float) -> None:
        """Write the seated features' values to `scratch`. The filters overwrite its slot 0."""
        inputs, used = self.scratch, self.filters.seen.used
        inputs[HINT] = hint
        for slot in range(FIRST_FEATURE, used):
            inputs[slot] = row.values[self.columns[slot]] if row.is_dense() else 0.0
        if used > FIRST_FEATURE and not row.is_dense():
            for k in range(len(row.values)):
                inputs[self.slot_of[row.column(k)]] = row.values[k]

    def foresee(self, row: olframe.Row) -> None:
        row.foresee(self.slot_of)

    def study(self, entries: Entries, surrogate: Surrogate) -> bool:
        self.study_with(entries, 0.0, surrogate)
        return False

    def study_with(self, entries: Entries, hint: float, surrogate: Surrogate) -> None:
        bank = self.filters
        if bank.seen.used - FIRST_FEATURE < entries.features_seen <= c.MOST_FEATURES:
            for k in range(len(entries.values)):
                if entries.values[k] != 0 and self.slot_of[entries.row.column(k)] == 0:
                    self.seat(entries.row.column(k), 1 / entries.features_seen)
                    bank.join_late(bank.seen.used - 1)
        elif entries.features_seen > c.VERY_WIDE and self.is_crowded(0):
            self.unseat()
        self.pick(entries.row, hint)
        bank.measure(self.scratch)
        bank.fit(self.scratch, surrogate)

    def least_squares(self, features: int) -> tuple[int, float]:
        seen = self.filters.seen
        spare = seen.rounds - seen.used
        if features > c.MOST_FEATURES or spare < c.SETTLED / 2:
            return -1, math.inf
        return 0, seen.residual_squares * seen.rounds / spare**2

    def invite(self, column: int) -> None:
        """Seat a feature. If there is no room, it replaces the one with the least evidence."""
        if not self.slot_of[column] and (not self.is_crowded(1) or self.unseat()):
            self.seat(column, 1 / c.MOST_INVITED)

    def is_crowded(self, more: int) -> bool:
        return self.filters.seen.used + more > FIRST_FEATURE + c.MOST_INVITED

    def unseat(self) -> bool:
        """Free the seat with the least evidence, unless every seat is secure."""
        bank, slot, weakest, last = self.filters, 0, math.inf, self.filters.seen.used - 1
        for seated in range(FIRST_FEATURE, last + 1):
            evidence = bank.means[0, seated] ** 2 / (bank.covariances[0, seated, seated] + 1e-300)
            if evidence < weakest:
                slot, weakest = seated, evidence
        if weakest > c.SECURE_EVIDENCE:
            return False
        bank.drop(slot)
        self.slot_of[self.columns[last]] = slot
        self.slot_of[self.columns[slot]], self.columns[slot] = 0, self.columns[last]
        return True

    def is_sound(self) -> bool:
        used = self.filters.seen.used
        slots = used <= len(self.columns) and olframe.within(self.slot_of, used - 1)
        return slots and olframe.within(self.columns, len(self.slot_of) - 1)

    def seat(self, column: int, share: float) -> None:
        slot = self.filters.seen.used
        self.slot_of[column], self.columns[slot] = slot, column
        self.filters.slots[SHARE, slot] = share
        self.filters.seen.used += 1

    def add_coefficients(self, weights: Array, out: Array) -> None:
        """All but the hint's own coefficients."""
        bank = self.filters
        intercept = bank.coefficient(weights, 0)
        for slot in range(1, bank.seen.used):
            coefficient = bank.coefficient(weights, slot)
            intercept -= coefficient * bank.slots[CENTRE, slot]
            if slot >= FIRST_FEATURE:
                out[self.columns[slot]] += coefficient
        if bank.intercept:
            out[0] += intercept
