"""Whether a key that a dictionary lacks is a missing value or a count of 0."""

import math
from collections.abc import Collection, Mapping

import attrs

TABLE_DENSITY = 2 / 3
"""Rows are a table's if they hold, on average, more than this share of the known keys."""
LEAST_DENSITY = 1 / 5
"""Below this share the keys are a vocabulary, and filling its gaps would cost too much."""
SETTLING_ROWS = 50
"""So many rows in a row do not all hold one word by chance."""
TRIAL_VALUES = 20
"""A key is judged at each of its values from the second to this one, whose verdict stands."""
TRIAL_ROWS = 200
"""A key whose trial would take longer is too rare for its gaps to be worth their cost."""
HEAVIEST_WORD = 5.0
"""About the most that tf-idf or BM25 gives one mention of so common a word."""


@attrs.define(on_setattr=attrs.setters.NO_OP)  # It counts every row, so setting must be quick.
class KeyCensus:
    """In a table an absent key is a gap, unless it is a flag that is only ever written as 1.

    Among counts it is 0, unless it holds measurements or the first rows all had it.
    """

    rows: int = 0
    entries: int = 0
    steady: set[str] = attrs.field(factory=set, converter=set)
    """The keys of numbers that each of the first rows had, and the columns of any table."""
    varied: set[str] = attrs.field(factory=set, converter=set)
    """The keys that are known to be no flags."""
    measured: set[str] = attrs.field(factory=set, converter=set)
    trials: dict[str, list[float]] = attrs.Factory(dict)
    """For each key that is still being judged, the row at which that began, and its values."""

    def gaps(self, known: Collection[str], present: Collection[str], count: int) -> list[str]:
        """The known keys that are missing from a row, which holds `count` of them."""
        if count == len(known):
            return []
        if self._are_a_table(len(known), count):
            return [key for key in known if key in self.varied and key not in present]
        keys = self.measured | self.steady if self.rows >= SETTLING_ROWS else self.measured
        return sorted(key for key in keys if key not in present and key in known)

    def count_row(self, row: Mapping[str, float], known: int) -> None:
        if self.rows < SETTLING_ROWS:
            self.steady = self.steady.intersection(row) if self.rows else set(row)
        are_few = self._density(known, len(row)) > LEAST_DENSITY
        self.rows, self.entries = self.rows + 1, self.entries + len(row)
        if are_few or self.rows <= SETTLING_ROWS:
            new = [key for key, value in row.items() if key not in self.varied and value != 1]
            self.varied.update(new)
            self.trials |= {key: [self.rows] for key in new}
        due = row if self.rows % SETTLING_ROWS else self.trials  # A key may never come again.
        for key in [key for key in due if key in self.trials]:
            self._try(key, float(row.get(key, math.nan)), 1.0 if are_few else HEAVIEST_WORD)
        if self.rows == SETTLING_ROWS:
            self.varied |= self.steady

    def count_table(self, columns: Collection[str]) -> None:
        if not self.steady.issuperset(columns) or self.rows < SETTLING_ROWS:
            self.steady, self.varied = self.steady.union(columns), self.varied.union(columns)
            self.rows += SETTLING_ROWS
            self.entries += SETTLING_ROWS * len(columns)

    def _density(self, known: int, count: int) -> float:
        return (self.entries + count) / ((self.rows + 1) * max(known, 1))

    def _are_a_table(self, known: int, count: int) -> bool:
        """They are if they are nearly full, or if half of the keys that come and go measure."""
        if (density := self._density(known, count)) <= LEAST_DENSITY or not self.measured:
            return density > TABLE_DENSITY
        voters = self.varied - self.steady
        return density > TABLE_DENSITY or 0 < len(voters) <= 2 * len(voters & self.measured)

    def _try(self, key: str, value: float, floor: float) -> None:
        trial = self.trials[key]
        trial += [] if math.isnan(value) else [value]
        values, rows = trial[1:], self.rows - trial[0]
        is_common = len(values) * TRIAL_ROWS > TRIAL_VALUES * rows
        if is_common and len(values) > 1 and _are_measurements(values, floor):
            self.measured.add(key)
        else:
            self.measured.discard(key)
        if len(values) == TRIAL_VALUES or rows >= TRIAL_ROWS:
            del self.trials[key]


def _are_measurements(values: list[float], floor: float) -> bool:
    """Whether they are unlike counts, weights of words and amounts, which are left out when 0.

    Those are never written as 0 nor as negative fractions, and they reach down towards 0. A count
    is most often its least value, however it is weighted. Where the mean is 0, so is a gap.
    """
    count, least = len(values), min(values, key=abs)
    mean = sum(values) / count
    deviation = math.dist(values, [mean] * count) / math.sqrt(count - 1)
    if any(it < 0 and it % 1 for it in values):
        return least == 0 or abs(mean) > 2 * deviation / math.sqrt(count)
    is_far = abs(mean) > max(floor, (2 + 4 / count) * deviation)  # Few values must lie further.
    return least == 0 or (is_far and values.count(least) <= max(count / 4, 1))
