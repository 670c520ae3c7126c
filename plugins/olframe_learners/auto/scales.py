"""Each feature's centre, scale and range, kept in O(non-zeros) a round."""

import math
from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts import constants as c

# A feature's record fills one cache line. CODE is its last very wild value.
NONZERO, MISSING, MEAN, VARIANCE, LOW, HIGH, CODE, WILD = range(8)
# An entry of the row at hand has the record's first four numbers, and these.
VALUE, CENTRE, INVERSE_SCALE, SQUARED_SHRINK = range(4, 8)
CLEAN, GAPS, WILD_ROW = 0.0, 1.0, 2.0
"""The verdicts on a row."""
TINY = 1e-100
"""A smaller value counts as 0."""


def workspace(fields: int, dim: int) -> Array:
    """Room for some numbers for each entry of a row, padded to lie in different cache sets."""
    return np.zeros((fields, dim + 72))


@olframe.compiled
class Entries(NamedTuple):
    """A row's non-zero features, without the intercept. The gaps, filled, come last."""

    columns: Array
    values: Array
    centres: Array
    inverse_scales: Array
    """0 for a feature from which nothing should be learned in this round."""
    squared_shrinks: Array
    """Below 1 where a scale has jumped, so that a coefficient learned before is too large."""
    measured: int
    """How many are not gaps."""
    features_seen: int


@olframe.compiled
class Scales(NamedTuple):
    """A feature is centred only if it is hardly ever 0, so sparse rows stay sparse.

    Members keep coefficients in the features' own units, and use centres and scales only to shape
    their steps. A change of scale therefore changes no prediction. A feature's record begins with
    its first value that is not 0, whether it was 0, missing or unknown before.
    """

    table: Array
    first: int
    seen: Any
    scratch: Array
    scratch_columns: Array
    scratch_row: Array

    def cleaned(self, row: olframe.Row, screening: bool) -> tuple[olframe.Row, float]:
        """The row with the feature's mean in each gap, and a verdict.

        A code that has come more than once is a gap. If `screening`, so is any wild value.
        """
        table, usual = self.table, row.complete()
        row.foresee(table)
        for k in range(self.first, len(row.values)):
            j, value = np.uint32(row.column(k)), row.values[k]
            inside = (table[j, LOW] <= value) & (value <= table[j, HIGH])
            usual &= inside | (value == 0) | (table[j, NONZERO] <= c.SETTLED)
        if usual:
            return row, CLEAN
        values, awake = self.scratch_row[0, : len(row.values)], self.scratch_row[1]
        verdict = CLEAN
        for k in range(len(values)):
            feature, value = table[row.column(k)], row.values[k]
            coded = value == feature[CODE] and feature[WILD] > 1
            wild = (screening or coded) and _excess(feature, value) > 1
            values[k], awake[k] = value, 1.0
            if wild or row.presence(k) == 0:
                known = max(self.seen.rounds - feature[MISSING], 1.0)
                values[k], awake[k] = feature[MEAN] * feature[NONZERO] / known, 0.0
                verdict = max(verdict, WILD_ROW if wild and value != feature[CODE] else GAPS)
        return row.with_values(values, awake[: len(values)]), verdict

    def record_wild(self, row: olframe.Row, cleaned: olframe.Row, confirmed: bool) -> None:
        """Count the wild values, and widen a range where the like may well come again.

        That is so if the label is extreme too, if the value is only just wild, or if the feature
        has been wild before. A very wild value that comes again exactly is a code for a gap.
        """
        for k in range(self.first, len(row.values)):
            feature, value = self.table[row.column(k)], row.values[k]
            if row.presence(k) > cleaned.presence(k):
                feature[WILD] += 0 if confirmed else 1
                recurs = feature[WILD] >= c.LONGEST_GLITCH and value != feature[CODE]
                if confirmed or recurs or _excess(feature, value) < c.VERY_WILD:
                    feature[LOW], feature[HIGH] = (
                        min(feature[LOW], value),
                        max(feature[HIGH], value),
                    )
                else:
                    feature[CODE] = value

    def read(self, row: olframe.Row) -> Entries:
        """Take in a cleaned row. Its statistics are copied side by side, to be vectorised."""
        seen, table, work, columns = self.seen, self.table, self.scratch, self.scratch_columns
        found = np.uint64(0)
        for k in range(self.first, len(row.values)):
            j, value = np.uint32(row.column(k)), row.values[k]
            if abs(value) > TINY and row.presence(k) > 0:
                if table[j, NONZERO] <= c.SETTLED:
                    self.introduce(int(row.column(k)), value)
                columns[found], work[VALUE, found] = j, value
                work[NONZERO, found], work[MISSING, found] = table[j, NONZERO], table[j, MISSING]
                work[MEAN, found], work[VARIANCE, found] = table[j, MEAN], table[j, VARIANCE]
                table[j, LOW], table[j, HIGH] = (
                    min(table[j, LOW], value),
                    max(table[j, HIGH], value),
                )
                found += np.uint64(1)
        measured = count = int(np.int64(found))
        _measure(work, count, seen.rounds + 1, self.first > 0)
        for k in range(count):
            j = columns[k]
            table[j, NONZERO], table[j, MEAN] = work[NONZERO, k], work[MEAN, k]
            table[j, VARIANCE] = work[VARIANCE, k]
        if not row.complete():
            for k in range(self.first, len(row.values)):
                if row.presence(k) == 0 and table[row.column(k), NONZERO] > 0:
                    columns[count], work[VALUE, count] = row.column(k), row.values[k]
                    work[CENTRE, count], work[INVERSE_SCALE, count] = row.values[k], 0.0
                    work[SQUARED_SHRINK, count] = 1.0
                    table[row.column(k), MISSING] += 1
                    count += 1
        seen.rounds += 1
        return Entries(
            columns[:count],
            work[VALUE, :count],
            work[CENTRE],
            work[INVERSE_SCALE],
            work[SQUARED_SHRINK],
            measured,
            seen.features,
        )

    def introduce(self, j: int, value: float) -> None:
        """See to a feature's first values. Meanwhile CODE holds the round of its first."""
        seen, feature = self.seen, self.table[j]
        if feature[NONZERO] == 0:
            seen.features, seen.reach = seen.features + 1, max(seen.reach, j + 1)
            feature[LOW], feature[HIGH], feature[CODE] = value, value, seen.rounds
        elif feature[NONZERO] == c.SETTLED:
            never_zero = feature[CODE] + feature[MISSING] + c.SETTLED == seen.rounds
            if never_zero and feature[VARIANCE] > 0:  # So it was missing before it began.
                feature[MISSING] += feature[CODE]
            feature[CODE] = 0.0

    def audit(self) -> int:
        """Count as wild each feature's value that dwarfs its others, and say how many there are."""
        columns = np.flatnonzero(self.table[: self.seen.reach, NONZERO] >= c.SETTLED)
        count, _, mean, variance, low, high, _, _ = self.table[columns].T
        furthest = np.where(high - mean > mean - low, high, low) - mean
        others_mean = mean - furthest / (count - 1)
        others_share = variance - furthest**2 / (count - 1)
        usual = (
            np.sqrt(np.maximum(others_share, 0) * count / (count - 1)) + np.abs(others_mean) / 10
        )
        # A value that was set aside may have widened the range, but is no part of the variance.
        learned = others_share > -1e-9 * variance
        wild = columns[learned & (np.abs(furthest) > c.WILD_OPENING_FEATURE * usual)]
        self.table[wild, WILD] += 1
        return len(wild)

    def remember_wild(self, old: "Scales") -> None:
        self.seen.reach = old.seen.reach
        self.table[: old.seen.reach, WILD] = old.table[: old.seen.reach, WILD]

    def findings(self) -> dict[str, Any]:
        counts = self.table[: self.seen.reach, WILD]
        return {
            "wild_values": {int(j): int(counts[j]) for j in np.flatnonzero(counts)},
            "gap_codes": {
                int(j): float(self.table[j, CODE])
                for j in np.flatnonzero(counts > 1)
                if self.table[j, CODE]
            },
        }

    def is_sound(self) -> bool:
        beyond = self.table[max(self.seen.reach, 0) :, NONZERO]
        return 1 <= self.seen.reach <= len(self.table) and not beyond.any()


@olframe.kernel
def _excess(feature: Array, value: float) -> float:
    """How far a value lies outside its feature's range, where 1 is as far as it may."""
    if feature[NONZERO] <= c.SETTLED or abs(value) <= TINY:
        return 0.0
    low, high = feature[LOW], feature[HIGH]
    width = high - low if high > low else 2 * abs(high)
    return max(value - high, low - value) / (c.WILD_FEATURE * width)


@olframe.kernel
def _measure(work: Array, length: int, rounds: float, centring: bool) -> None:
    for k in range(length):
        count, mean, variance = work[NONZERO, k] + 1, work[MEAN, k], work[VARIANCE, k]
        steady = count + work[MISSING, k] >= c.DENSE_SHARE * rounds
        centred = steady & centring
        before = variance if centred else variance + mean**2
        share, deviation = 1 / count, work[VALUE, k] - mean
        mean += share * deviation
        variance = (1 - share) * (variance + share * deviation**2)
        after = variance if centred else variance + mean**2
        inverse = 1 / math.sqrt(after)
        # The first few values of a dense feature may all be tiny by chance.
        known = (after > TINY**2) & ((count >= c.SETTLED / 2) | (not steady))
        jumped = (after > (before if count <= c.SETTLED else c.SCALE_JUMP * before)) & (before > 0)
        work[NONZERO, k], work[MEAN, k], work[VARIANCE, k] = count, mean, variance
        work[CENTRE, k] = mean if centred else 0.0
        work[INVERSE_SCALE, k] = inverse if known else 0.0
        work[SQUARED_SHRINK, k] = before * inverse**2 if jumped else 1.0


def scales(game: olframe.Game) -> Scales:
    return Scales(
        olframe.zeros(game.dim, WILD + 1),
        int(game.intercept),
        olframe.scalars(rounds=0.0, features=0, reach=1),
        workspace(SQUARED_SHRINK + 1, game.dim),
        np.zeros(game.dim, np.uint32),
        workspace(2, game.dim),
    )
