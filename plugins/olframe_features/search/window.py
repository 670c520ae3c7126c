"""The latest rows, kept for the next search."""

from typing import Any, NamedTuple

import numpy as np

import olframe
from olframe import Array

MOST_ROWS = 8192
MOST_ENTRIES = 2**20
WIDEST = 4096
"""A row with more entries than this is not kept."""
LABEL, WEIGHT, OFFSET = range(3)


class Sample(NamedTuple):
    """Rows in compressed form, oldest first. A gap is NaN."""

    values: Array
    columns: Array
    starts: Array
    outcomes: Array
    rounds: int
    """How many rows had been kept, in all, by the last of these."""
    since: Array
    """For each coordinate, the number of the first row in which it had a value, from 1."""


@olframe.compiled
class Window(NamedTuple):
    values: Array
    columns: Array
    starts: Array
    outcomes: Array
    since: Array
    first: int
    seen: Any

    def record(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        """Keep a row, and say whether the next may lack room."""
        seen, count = self.seen, 0
        for k in range(self.first, len(row.values)):
            count += int(self.holds(row, k))
        at = self.starts[seen.rows]
        if count > WIDEST or at + count > len(self.values) or seen.rows == len(self.outcomes):
            return count <= WIDEST
        seen.rounds += 1
        for k in range(self.first, len(row.values)):
            if self.holds(row, k):
                column = row.column(k)
                self.columns[at] = column
                self.values[at] = row.values[k] if row.presence(k) > 0 else np.nan
                if self.since[column] == 0:
                    self.since[column] = seen.rounds
                at += 1
        self.outcomes[seen.rows, LABEL] = feedback.label
        self.outcomes[seen.rows, WEIGHT] = feedback.weight
        self.outcomes[seen.rows, OFFSET] = feedback.offset
        seen.rows += 1
        self.starts[seen.rows] = at
        return self.is_full()

    def holds(self, row: olframe.Row, k: int) -> bool:
        """A gap before a column's first value is not kept: a dictionary would not have shown it."""
        return row.values[k] != 0 or (row.presence(k) == 0 and self.since[row.column(k)] > 0)

    def is_full(self) -> bool:
        room = len(self.values) - self.starts[self.seen.rows]
        return self.seen.rows == len(self.outcomes) or room < min(len(self.since), WIDEST)

    def sample(self) -> Sample:
        """As many of the latest rows as the limits allow, however many more the arrays hold."""
        rows = self.seen.rows
        end = self.starts[rows]
        oldest = max(rows - MOST_ROWS, int(np.searchsorted(self.starts[:rows], end - MOST_ENTRIES)))
        start = self.starts[oldest]
        return Sample(
            self.values[start:end],
            self.columns[start:end],
            self.starts[oldest : rows + 1] - start,
            self.outcomes[oldest:rows],
            int(self.seen.rounds),
            self.since,
        )

    def refresh(self) -> "Window":
        if not self.is_full():
            return self
        kept = self.sample()
        rows, entries = len(kept.outcomes), len(kept.values)
        more_rows, more_entries = min(3 * rows, MOST_ROWS // 2), min(3 * entries, MOST_ENTRIES // 2)
        roomy = _window(len(self.since), self.first, rows + more_rows, entries + more_entries)
        roomy.values[:entries], roomy.columns[:entries] = kept.values, kept.columns
        roomy.starts[: rows + 1], roomy.outcomes[:rows] = kept.starts, kept.outcomes
        self.seen.rows = rows
        return roomy._replace(since=self.since, seen=self.seen)

    def inherit(self, old: "Window") -> "Window":
        return olframe.overlay(self, old).refresh()

    def is_sound(self) -> bool:
        rows = self.seen.rows
        return (
            0 <= rows <= min(len(self.outcomes), self.seen.rounds)
            and len(self.starts) == len(self.outcomes) + 1
            and len(self.columns) == len(self.values)
            and olframe.within(self.starts, len(self.values))
            and bool((np.diff(self.starts[: rows + 1]) >= 0).all())
            and olframe.within(self.columns, len(self.since) - 1)
        )


def _window(dim: int, first: int, rows: int, entries: int) -> Window:
    rows, entries = rows + 32, entries + 2 * min(dim, WIDEST) + 256
    return Window(
        np.zeros(entries),
        np.zeros(entries, np.int32),
        np.zeros(rows + 1, np.int64),
        np.zeros((rows, 3)),
        np.zeros(dim, np.int64),
        first,
        olframe.scalars(rows=0, rounds=0),
    )


def window(game: olframe.Game) -> Window:
    return _window(game.dim, int(game.intercept), 0, 0)
