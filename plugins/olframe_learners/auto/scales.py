"""Each feature's centre, scale and range, kept in O(non-zeros) a round."""

from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array, simd
from olframe_learners.auto.records import Entries, Records, records
from olframe_learners.parts import constants as c

# A feature's record fills one cache line. CODE is its last very wild value.
MISSING, MEAN, VARIANCE, NONZERO, LOW, HIGH, CODE, WILD = range(8)
VALUE, CENTRE, INVERSE_SCALE, SQUARED_SHRINK = range(4)
CLEAN, GAPS, WILD_ROW = 0.0, 1.0, 2.0
"""The verdicts on a row."""
TINY = 1e-100
"""A smaller value counts as 0."""


def workspace(fields: int, dim: int) -> Array:
    """Room for some numbers for each entry of a row, padded to lie in different cache sets."""
    return olframe.zeros(fields, olframe.padded(dim) + 72)


@olframe.compiled
class Scales(NamedTuple):
    """A feature is centred only if it is hardly ever 0, so sparse rows stay sparse.

    Members keep coefficients in the features' own units, and use centres and scales only to shape
    their steps. A change of scale therefore changes no prediction. A feature's record begins with
    its first value that is not 0, whether it was 0, missing or unknown before.
    """

    records: Records
    first: int
    seen: Any
    scratch: Array
    scratch_columns: Array
    scratch_row: Array

    def cleaned(self, row: olframe.Row, screening: bool) -> tuple[olframe.Row, float]:
        """The row with the feature's mean in each gap, and a verdict.

        A code that has come more than once is a gap. If `screening`, so is any wild value.
        """
        self.records.foresee(row)
        if row.complete() and not self.has_news(row):
            return row, CLEAN
        table, values = self.records, self.scratch_row[0, : len(row.values)]
        awake, verdict = self.scratch_row[1], CLEAN
        for k in range(len(values)):
            j, value = row.column(k), row.values[k]
            is_code = value == table.get(j, CODE)
            coded = is_code and table.get(j, WILD) > 1
            wild = (screening or coded) and self.excess(j, value) > 1
            values[k], awake[k] = value, 1.0
            if wild or row.presence(k) == 0:
                known = max(self.seen.rounds - table.get(j, MISSING), 1.0)
                values[k], awake[k] = table.get(j, MEAN) * table.get(j, NONZERO) / known, 0.0
                verdict = max(verdict, WILD_ROW if wild and not is_code else GAPS)
        return row.with_values(values, awake[: 0 if verdict == CLEAN else len(values)]), verdict

    def has_news(self, row: olframe.Row) -> bool:
        """Whether any value lies far outside its feature's range."""
        table, far = self.records, False
        if table.lines_up(row):
            for k in range(0, len(row.values), simd.WIDTH):
                known = table.tile(k, NONZERO), table.tile(k, LOW), table.tile(k, HIGH)
                far |= simd.some(_is_far(simd.load_rest(row.values, k), *known))
            return far
        for k in range(len(row.values)):
            j = row.column(k)
            far |= _is_far(
                row.values[k], table.get(j, NONZERO), table.get(j, LOW), table.get(j, HIGH)
            )
        return far

    def excess(self, j: int, value: float) -> float:
        """How far a value lies outside its feature's range, where 1 is as far as it may."""
        if self.records.get(j, NONZERO) <= c.SETTLED or abs(value) <= TINY:
            return 0.0
        low, high = self.records.get(j, LOW), self.records.get(j, HIGH)
        width = high - low if high > low else 2 * abs(high)
        return max(value - high, low - value) / (c.WILD_FEATURE * width)

    def record_wild(self, row: olframe.Row, cleaned: olframe.Row, confirmed: bool) -> None:
        """Count the wild values, and widen a range where the like may well come again.

        That is so if the label is extreme too, if the value is only just wild, or if the feature
        has been wild before. A very wild value that comes again exactly is a code for a gap.
        """
        table = self.records
        for k in range(self.first, len(row.values)):
            j, value = row.column(k), row.values[k]
            if row.presence(k) > cleaned.presence(k):
                table.set(j, WILD, table.get(j, WILD) + (0 if confirmed else 1))
                recurs = table.get(j, WILD) >= c.LONGEST_GLITCH and value != table.get(j, CODE)
                if confirmed or recurs or self.excess(j, value) < c.VERY_WILD:
                    table.set(j, LOW, min(table.get(j, LOW), value))
                    table.set(j, HIGH, max(table.get(j, HIGH), value))
                else:
                    table.set(j, CODE, value)

    def read(self, row: olframe.Row) -> Entries:
        """Take in a cleaned row."""
        seen, table, entries = self.seen, self.records, self.blank_entries(row)
        table.arrange(entries.row.is_dense())
        squared_norm = shrinkage = measured = simd.full(0.0)
        for k in range(0, len(entries.values), simd.WIDTH):
            value, present = row.vectors(k)
            is_feature = (simd.lanes() >= self.first - k) & (simd.lanes() < len(row.values) - k)
            live = is_feature & (present > 0) & (abs(value) > TINY)
            count = table.load(entries, k, NONZERO)
            if simd.some(live & ((count == 0) | (count == c.SETTLED))):
                self.introduce(row, k)
            gap = is_feature & (present == 0) & (count > 0)
            missing = table.load(entries, k, MISSING)
            if not row.complete():
                table.store(entries, k, MISSING, missing + gap)
            low, high = table.load(entries, k, LOW), table.load(entries, k, HIGH)
            if simd.some(live & ((value < low) | (value > high))):
                table.store(entries, k, LOW, simd.where(live & (value < low), value, low))
                table.store(entries, k, HIGH, simd.where(live & (value > high), value, high))

            mean, variance = table.load(entries, k, MEAN), table.load(entries, k, VARIANCE)
            count += live
            steady = count + missing >= c.DENSE_SHARE * (seen.rounds + 1)
            centred = steady & (self.first > 0)
            before = simd.where(centred, variance, variance + mean**2)
            share, deviation = simd.where(live, 1 / count, 0.0), value - mean
            mean += share * deviation
            variance = (1 - share) * (variance + share * deviation**2)
            table.store(entries, k, NONZERO, count)
            table.store(entries, k, MEAN, mean)
            table.store(entries, k, VARIANCE, variance)

            after = simd.where(centred, variance, variance + mean**2)
            inverse = 1 / simd.sqrt(after)
            # The first few values of a dense feature may all be tiny by chance.
            known = live & (after > TINY**2) & ((count >= c.SETTLED / 2) | ~steady)
            leap = simd.where(count <= c.SETTLED, 1.0, c.SCALE_JUMP)
            jumped = live & (after > leap * before) & (before > 0)
            squared_shrink = simd.where(jumped, before * inverse**2, 1.0)
            value = simd.where(live | gap, value, 0.0)
            centre = simd.where(live, simd.where(centred, mean, 0.0), value)
            inverse = simd.where(known, inverse, 0.0)
            simd.store(entries.values, k, value)
            simd.store(entries.centres, k, centre)
            simd.store(entries.inverse_scales, k, inverse)
            simd.store(entries.squared_shrinks, k, squared_shrink)
            squared_norm += ((value - centre) * inverse) ** 2
            shrinkage += 1 - squared_shrink
            measured += live
        seen.rounds += 1
        totals = simd.total(shrinkage) > 1e-9, simd.total(squared_norm), int(simd.total(measured))
        return Entries(*entries[:6], *totals, seen.features)

    def blank_entries(self, row: olframe.Row) -> Entries:
        size, work, columns = olframe.padded(len(row.values)), self.scratch, self.scratch_columns
        if not row.is_dense():
            for k in range(size):
                columns[k] = row.column(k) if k < len(row.values) else 0
        filled = row.with_values(work[VALUE, : len(row.values)], row.awake)
        parts = work[VALUE, :size], work[CENTRE], work[INVERSE_SCALE], work[SQUARED_SHRINK]
        return Entries(filled, columns, *parts, False, 0.0, 0, 0)

    def introduce(self, row: olframe.Row, start: int) -> None:
        """See to the first values of a vector's features. Meanwhile CODE is the first's round."""
        seen, table = self.seen, self.records
        for k in range(max(start, self.first), min(start + simd.WIDTH, len(row.values))):
            j, value = row.column(k), row.values[k]
            if not (abs(value) > TINY and row.presence(k) > 0):
                continue
            if table.get(j, NONZERO) == 0:
                seen.features, seen.reach = seen.features + 1, max(seen.reach, j + 1)
                table.set(j, LOW, value)
                table.set(j, HIGH, value)
                table.set(j, CODE, seen.rounds)
            elif table.get(j, NONZERO) == c.SETTLED:
                absent = table.get(j, CODE) + table.get(j, MISSING)
                # If it has varied and never been 0, it was missing before it began.
                if absent + c.SETTLED == seen.rounds and table.get(j, VARIANCE) > 0:
                    table.set(j, MISSING, absent)
                table.set(j, CODE, 0.0)

    def audit(self) -> int:
        """Count as wild each feature's value that dwarfs its others, and say how many there are."""
        table = self.records.table()[: self.seen.reach]
        columns = np.flatnonzero(table[:, NONZERO] >= c.SETTLED)
        _, mean, variance, count, low, high, _, _ = table[columns].T
        furthest = np.where(high - mean > mean - low, high, low) - mean
        others_mean = mean - furthest / (count - 1)
        others_share = variance - furthest**2 / (count - 1)
        usual = (
            np.sqrt(np.maximum(others_share, 0) * count / (count - 1)) + np.abs(others_mean) / 10
        )
        # A value that was set aside may have widened the range, but is no part of the variance.
        learned = others_share > -1e-9 * variance
        wild = columns[learned & (np.abs(furthest) > c.WILD_OPENING_FEATURE * usual)]
        self.records.set(wild, WILD, table[wild, WILD] + 1)
        return len(wild)

    def remember_wild(self, old: "Scales") -> None:
        self.seen.reach = old.seen.reach
        known = np.arange(old.seen.reach)
        self.records.set(known, WILD, old.records.get(known, WILD))

    def findings(self) -> dict[str, Any]:
        codes, counts = self.records.table()[: self.seen.reach, CODE:].T
        return {
            "wild_values": {int(j): int(counts[j]) for j in np.flatnonzero(counts)},
            "gap_codes": {int(j): float(codes[j]) for j in np.flatnonzero(counts > 1) if codes[j]},
        }

    def is_sound(self) -> bool:
        counts = self.records.table()[:, NONZERO]
        return 1 <= self.seen.reach <= len(counts) and not counts[self.seen.reach :].any()


@olframe.kernel
def _is_far(value: Any, count: Any, low: Any, high: Any) -> Any:
    """Every wild value is, and few others."""
    outside = simd.maximum(value - high, low - value)
    return (outside > high - low) & (value != 0) & (count > c.SETTLED)


def scales(game: olframe.Game) -> Scales:
    return Scales(
        records(game.dim, WILD + 1),
        int(game.intercept),
        olframe.scalars(rounds=0.0, features=0, reach=1),
        workspace(SQUARED_SHRINK + 1, game.dim),
        np.zeros(olframe.padded(game.dim), np.uint32),
        workspace(2, game.dim),
    )
