"""Rows that are kept, so that a batch fit can go over them again."""

from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto.records import Entries

END, TARGET, WEIGHT, OFFSET = range(4)
"""What is kept for each row, beside its entries."""


@olframe.compiled
class RowLog(NamedTuple):
    """`values` holds the rows' non-zero entries end to end, and `entry_places` their features.

    Features take their places in the order in which they first come, so that columns that are
    never used change nothing. `places` counts from 1, and `seen.reach` of them are taken.
    """

    values: Array
    entry_places: Array
    rows: Array
    places: Array
    most_features: int
    seen: Any

    def add(self, entries: Entries, target: float, weight: float, offset: float) -> bool:
        """Keep a row, or close if it has one feature too many. Say whether `with_room` is due."""
        seen, count = self.seen, 0
        values, entry_places = self.values[seen.entries :], self.entry_places[seen.entries :]
        for k in range(len(entries.values)):
            if entries.values[k] != 0:
                if max(entries.features_seen, count + 1) > self.most_features:
                    seen.closed = True
                    return True
                j = entries.row.column(k)
                if self.places[j] == 0:
                    self.places[j] = seen.reach = seen.reach + 1
                values[count], entry_places[count] = entries.values[k], self.places[j]
                count += 1
        seen.entries += count
        row = self.rows[seen.rows]
        row[END], row[TARGET], row[WEIGHT], row[OFFSET] = seen.entries, target, weight, offset
        seen.rows += 1
        return seen.rows == len(self.rows) or not self.has_room()

    def has_room(self) -> bool:
        """For one more row, however long."""
        return len(self.values) - self.seen.entries >= self.most_features

    def is_full(self) -> bool:
        return self.seen.rows == len(self.rows)

    def columns(self) -> Array:
        """The coordinate of the feature in each place."""
        used = np.flatnonzero(self.places)
        return used[np.argsort(self.places[used])]

    def design(self) -> Array:
        """The rows as a matrix, with a column for each place. Column 0 is left for an intercept."""
        out = np.zeros((self.seen.rows, 1 + self.seen.reach))
        self._write(out, np.arange(out.shape[1]), out.shape[1])
        return out

    def by_feature(self) -> tuple[Array, Array]:
        """The features' coordinates, rising; and for each its values, padded to whole vectors."""
        columns, starts = np.flatnonzero(self.places), np.zeros(1 + self.seen.reach, int)
        out = olframe.zeros(len(columns), olframe.padded(self.seen.rows))
        starts[self.places[columns]] = np.arange(0, out.size, out.shape[1])
        self._write(out, starts, 1)
        return columns, out

    def _write(self, out: Array, starts: Array, step: int) -> None:
        rows = self.rows[: self.seen.rows]
        _scatter(self.values, self.entry_places, rows, starts, step, out.reshape(-1))

    def with_room(self, rows: int) -> "RowLog":
        """The same, until it holds this many rows."""
        seen = self.seen
        usual = seen.entries // seen.rows + 1 if seen.rows else seen.reach
        length = seen.entries + (rows - seen.rows) * min(2 * usual, seen.reach) + self.most_features
        return self._resized(rows, length)

    def emptied(self) -> "RowLog":
        self.seen.rows = self.seen.entries = 0
        return self

    def released(self) -> "RowLog":
        """Closed for good, and no larger than at first."""
        self.seen.closed, length = True, min(len(self.places), self.most_features)
        self.emptied()
        return self._resized(1, length) if len(self.values) > length else self

    def _resized(self, rows: int, length: int) -> "RowLog":
        def resized(old: Array, used: int, size: int) -> Array:
            new = np.zeros((size, *old.shape[1:]), old.dtype)
            new[:used] = old[:used]
            return new

        return self._replace(
            values=resized(self.values, self.seen.entries, length),
            entry_places=resized(self.entry_places, self.seen.entries, length),
            rows=resized(self.rows, self.seen.rows, rows),
        )

    def is_sound(self) -> bool:
        seen = self.seen
        ends = np.append(0, self.rows[: max(seen.rows, 0), END])
        is_first = seen.rows == 0 and len(self.rows) == 1
        room = self.has_room() or (is_first and len(self.values) >= len(self.places))
        return (
            0 <= seen.rows < len(self.rows)
            and len(self.entry_places) == len(self.values)
            and room
            and ends[-1] == seen.entries
            and olframe.within(np.diff(ends), self.most_features)
            and olframe.within(self.entry_places[: seen.entries], seen.reach)
            and np.array_equal(self.places[self.columns()], np.arange(1, seen.reach + 1))
        )


@olframe.kernel
def _scatter(
    values: Array, places: Array, rows: Array, starts: Array, step: int, out: Array
) -> None:
    start = 0
    for t in range(len(rows)):
        for k in range(start, int(rows[t, END])):
            out[starts[places[k]] + t * step] = values[k]
        start = int(rows[t, END])


def row_log(dim: int, most_features: int) -> RowLog:
    """It has room for one row."""
    length = min(dim, most_features)
    return RowLog(
        np.zeros(length),
        np.zeros(length, np.uint16),
        np.zeros((1, OFFSET + 1)),
        np.zeros(dim, np.uint16),
        most_features,
        olframe.scalars(rows=0, entries=0, reach=0, closed=False),
    )
