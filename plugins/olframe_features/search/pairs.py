"""An effect for each pair of categories that have met, such as a user and an item."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array

MOST_FIELDS = 16
MOST_CLASHES = 8
"""A coordinate that loses its field so often is a word or a flag, and no category."""
COMMON = 30_000
MOST_SLOTS = 2**20
"""The table is at most half full. Then the less useful half of the pairs is forgotten."""
DOUBT = 3.5
"""Two fields have no effects until their variance lies this many standard errors above 0."""
FEW_ROWS = 8.0
SPAN = 2**26
"""A pair's key is its first coordinate times this, plus its second."""

KEY, PULL, CURVATURE = range(3)
FIELD, CLASHES, ROWS = range(3)
NEW, NO_FIELD = 0, -1
PRIOR, ROUNDS, AGREEMENT, EXPECTED, SQUARES = range(5)


@olframe.compiled
class Pairs(NamedTuple):
    """A category is a coordinate that has only ever been 0 or 1. Rows do not say from which column
    it came, so each is given a field, numbered from 1, that no other in its row has.

    A pair's effect is the posterior mean pull / (curvature + prior). Two fields share one prior
    precision, or 0 for no effects. It is estimated from how far a pair's next residual agrees with
    its earlier ones: the product of the two pulls has the mean variance × both curvatures.
    """

    cells: Array
    fields: Array
    evidence: Array
    first: int
    seen: Any
    scratch: Array
    scratch_slots: Array

    def forecast(self, row: olframe.Row) -> float:
        if self.seen.paying == 0:
            return 0.0
        count, total = 0, 0.0
        for k in range(self.first, len(row.values)):
            if row.values[k] > 0 and self.fields[row.column(k), FIELD] > 0:
                self.scratch[count] = k
                count += 1
        for a in range(count):
            for b in range(a):
                j, k = self.scratch[a], self.scratch[b]
                one, other = int(row.column(j)), int(row.column(k))
                prior = self.evidence[self.kind(one, other), PRIOR]
                if prior > 0:
                    cell = self.cells[_slot(self.cells, _key(one, other))]
                    both = min(row.values[j], 1.0) * min(row.values[k], 1.0)
                    total += both * cell[PULL] / (cell[CURVATURE] + prior)
        return total

    def kind(self, one: int, other: int) -> int:
        """The row of `evidence` for two categories' fields."""
        first, second = int(self.fields[one, FIELD]) - 1, int(self.fields[other, FIELD]) - 1
        return MOST_FIELDS * max(first, second) + min(first, second)

    def learn(self, pull: float, curvature: float) -> bool:
        """From the residual of the row just seated. Say whether the table is full."""
        seen, holders = self.seen, self.scratch[: MOST_FIELDS + 1]
        seen.rounds += 1
        rate = max(2 / (seen.rounds + 1), 1e-4)
        if seen.rounds > 16:  # A wild label must not leave its mark on a pair.
            most = 10 * np.sqrt(seen.squared_pull)
            pull = min(max(pull, -most), most) if most > 0 else pull
        seen.squared_pull += rate * (pull**2 - seen.squared_pull)
        seen.curvature += rate * (curvature - seen.curvature)
        if self.is_full() or not seen.curvature > 0:
            return self.is_full()
        fields, count, variance = 0, 0, 0.0
        for field in range(1, MOST_FIELDS + 1):
            if holders[field] >= 0:
                holders[fields] = holders[field]
                fields += 1
        for a in range(fields):
            for b in range(a):
                key, kind = _key(holders[a], holders[b]), self.kind(holders[a], holders[b])
                slot, prior = _slot(self.cells, key), self.evidence[kind, PRIOR]
                if self.cells[slot, KEY] == 0:
                    # In a crowded table, fields that have shown nothing are only sampled.
                    if prior == 0 and seen.crowded and seen.rounds % 8:
                        continue
                    self.cells[slot, KEY] = key
                    seen.used += 1
                variance += 1 / (self.cells[slot, CURVATURE] + prior) if prior > 0 else 0.0
                self.scratch_slots[count, 0], self.scratch_slots[count, 1] = slot, kind
                count += 1
        for k in range(count):
            slot, kind = self.scratch_slots[k, 0], self.scratch_slots[k, 1]
            self.learn_pair(self.cells[slot], self.evidence[kind], pull, curvature, variance)
        return self.is_full()

    def learn_pair(
        self, cell: Array, evidence: Array, pull: float, curvature: float, variance: float
    ) -> None:
        seen = self.seen
        own = 1 / (cell[CURVATURE] + evidence[PRIOR]) if evidence[PRIOR] > 0 else 0.0
        pull += curvature * own * cell[PULL]
        if cell[CURVATURE] > 0:
            scale = 1 / (cell[CURVATURE] + FEW_ROWS * seen.curvature)
            agreement = scale * pull * cell[PULL]
            evidence[ROUNDS] += 1
            kept = 1 - max(1 / (evidence[ROUNDS] + 1), 1e-5)
            evidence[AGREEMENT] = agreed = kept * evidence[AGREEMENT] + agreement
            evidence[EXPECTED] = kept * evidence[EXPECTED] + scale * curvature * cell[CURVATURE]
            evidence[SQUARES] = kept**2 * evidence[SQUARES] + agreement**2
            prior, doubt = 0.0, DOUBT**2 * evidence[SQUARES]
            if agreed > 0 and agreed**2 > doubt:
                noise = seen.squared_pull / seen.curvature
                prior = noise * evidence[EXPECTED] / (agreed - doubt / agreed / 2)
                prior = max(prior, 1e-3 * seen.curvature)
            seen.paying += int(prior > 0) - int(evidence[PRIOR] > 0)
            evidence[PRIOR] = prior
        # The other pairs' effects are uncertain too, which is so much more noise to this one.
        trust = 1 / (1 + curvature * max(variance - own, 0.0))
        cell[PULL] += trust * pull
        cell[CURVATURE] += trust * curvature

    def seat(self, row: olframe.Row) -> None:
        """Note which of the row's categories holds each field. Of two, the commoner keeps it."""
        holders, fields = self.scratch[: MOST_FIELDS + 1], self.fields
        for field in range(len(holders)):
            holders[field] = -1
        for k in range(self.first, len(row.values)):
            column = int(row.column(k))
            field = fields[column, FIELD]
            if row.values[k] != 1:
                fields[column, FIELD] = field if row.values[k] == 0 else NO_FIELD
            elif field > 0:
                fields[column, ROWS] = min(fields[column, ROWS] + 1, COMMON)
                rival, holders[field] = holders[field], column
                if rival >= 0:
                    if fields[rival, ROWS] >= fields[column, ROWS]:
                        rival, holders[field] = column, rival
                    fields[rival, CLASHES] += 1
                    is_word = fields[rival, CLASHES] >= MOST_CLASHES
                    fields[rival, FIELD] = NO_FIELD if is_word else NEW
        free = 1
        for k in range(self.first, len(row.values)):
            column = int(row.column(k))
            if row.values[k] == 1 and self.fields[column, FIELD] == NEW and column < SPAN:
                while free <= MOST_FIELDS and holders[free] >= 0:
                    free += 1
                if free <= MOST_FIELDS:
                    self.fields[column, FIELD], holders[free] = free, column

    def covers(self, columns: Iterable[int]) -> bool:
        """Whether two of these coordinates are categories whose pairs have effects here."""
        seated = [it for it in columns if self.fields[it, FIELD] > 0]
        return any(self.evidence[self.kind(*it), PRIOR] for it in itertools.combinations(seated, 2))

    def is_full(self) -> bool:
        return 2 * self.seen.used > len(self.cells)

    def refresh(self) -> "Pairs":
        if not self.is_full():
            return self
        cells, size = self.cells[self.cells[:, KEY] > 0], 2 * len(self.cells)
        if size > MOST_SLOTS:
            priors = self._priors(cells)
            worth = cells[:, CURVATURE] / np.where(priors > 0, priors, 1e6 * self.seen.curvature)
            cells, size, self.seen.crowded = cells[worth > np.median(worth)], MOST_SLOTS, True
        _insert(cells, table := np.zeros((size, 3)))
        self.seen.used = len(cells)
        return self._replace(cells=table)

    def _priors(self, cells: Array) -> Array:
        fields = self.fields[np.array(np.divmod(cells[:, KEY].astype(int), SPAN)), FIELD]
        low, high = np.sort(fields.astype(int) - 1, axis=0)
        return np.where(low >= 0, self.evidence[MOST_FIELDS * high + low, PRIOR], 0.0)

    def terms(self) -> Iterator[olframe.Term]:
        cells = self.cells[self.cells[:, KEY] > 0]
        cells = cells[np.argsort(cells[:, KEY])]
        priors = self._priors(cells)
        cells, priors = cells[priors > 0], priors[priors > 0]
        effects = cells[:, PULL] / (cells[:, CURVATURE] + priors)
        for key, effect in zip(cells[:, KEY].astype(int).tolist(), effects.tolist(), strict=True):
            yield olframe.Term(tuple(map(olframe.Factor, divmod(key, SPAN))), effect)

    def is_sound(self) -> bool:
        keys = self.cells[:, KEY]
        return (
            self.cells.shape[1] == 3
            and np.count_nonzero(keys) == self.seen.used < len(keys)
            and olframe.within(np.append(keys // SPAN, keys % SPAN), len(self.fields) - 1)
            and olframe.within(self.fields[:, FIELD].astype(int) - NO_FIELD, MOST_FIELDS - NO_FIELD)
        )


@olframe.kernel
def _key(one: int, other: int) -> int:
    return SPAN * min(one, other) + max(one, other)


@olframe.kernel
def _slot(cells: Array, key: int) -> int:
    """Where a key is, or else the empty slot where it would go."""
    mixed = (key // SPAN * 0x9E3779B1 + key % SPAN * 0x85EBCA6B) & 0xFFFFFFFF
    slot = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D & 0xFFFFFFFF) * len(cells) >> 32
    while cells[slot, KEY] != 0 and cells[slot, KEY] != key:
        slot = slot + 1 if slot + 1 < len(cells) else 0
    return slot


@olframe.kernel
def _insert(cells: Array, table: Array) -> None:
    for cell in cells:
        slot = _slot(table, int(cell[KEY]))
        for k in range(len(cell)):
            table[slot, k] = cell[k]


def pairs(game: olframe.Game) -> Pairs:
    seen = olframe.scalars(
        rounds=0, used=0, paying=0, crowded=False, squared_pull=0.0, curvature=0.0
    )
    return Pairs(
        np.zeros((2 * MOST_FIELDS**2, 3)),
        np.zeros((game.dim, 3), np.int16),
        np.zeros((MOST_FIELDS**2, 5)),
        int(game.intercept),
        seen,
        np.zeros(game.dim + MOST_FIELDS + 1, np.int64),
        np.zeros((MOST_FIELDS**2, 2), np.int64),
    )
