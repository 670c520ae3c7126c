"""Which series each of some rows belongs to."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from olframe.geometry.vectors import Array

Key = tuple[str, ...]
"""A series' value in each `by` column. Without `by` there is one series, whose key is empty."""


class Series(Mapping[Key, Array]):
    """The positions of each series' rows. `codes` gives each row's place in `names`."""

    def __init__(self, names: Sequence[Key], codes: Array) -> None:
        self.names, self.codes = names, codes

    @classmethod
    def one(cls, rows: int, key: Key = ()) -> "Series":
        return cls([key], np.zeros(rows, np.int64))

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.names)

    def __getitem__(self, key: Key) -> Array:
        return self._positions[key]

    def numbered(self, known: dict[Key, int]) -> Array:
        """Each row's series by its number among those `known`, which new series join."""
        numbers = list(map(known.get, self.names))
        if None in numbers:
            numbers = [known.setdefault(key, len(known)) for key in self.names]
        return np.array(numbers, np.int64)[self.codes]

    def take(self, positions: Array) -> "Series":
        present, codes = np.unique(self.codes[positions], return_inverse=True)
        return Series([self.names[code] for code in present.tolist()], codes)

    def ranks(self) -> Array:
        """Each row's series by its place in the order of their names."""
        return np.argsort(sorted(range(len(self.names)), key=self.names.__getitem__))[self.codes]

    @functools.cached_property
    def _positions(self) -> dict[Key, Array]:
        runs = Runs(self.codes)
        bounds = zip(runs.starts.tolist(), runs.stops.tolist(), strict=True)
        order = np.arange(len(self.codes))[runs.order]
        return {key: order[a:b] for key, (a, b) in zip(self.names, bounds, strict=True)}


class Runs:
    """Rows taken series by series, to work along every series at once.

    What a series carries from one page to the next lies at its number in an array, which these
    methods read and bring up to date.
    """

    def __init__(self, numbers: Array) -> None:
        is_ordered = (numbers[1:] >= numbers[:-1]).all()
        self.order: Any = slice(None) if is_ordered else np.argsort(numbers, kind="stable")
        ordered = numbers[self.order]
        self.starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        self.stops = np.append(self.starts[1:], len(numbers))[: len(self.starts)]
        self.numbers = ordered[self.starts]

    def previous(self, values: Array, last: Array) -> Array:
        """The value of the row before, in each row's series."""
        ordered = values[self.order]
        shifted = np.roll(ordered, 1)
        shifted[self.starts], last[self.numbers] = last[self.numbers], ordered[self.stops - 1]
        return self._in_place(shifted)

    def sums(self, counts: Array, totals: Array) -> Array:
        """The running sum along each series."""
        ordered = counts[self.order].astype(np.int64)
        sums = np.cumsum(ordered)
        offsets = totals[self.numbers] - (sums - ordered)[self.starts]
        sums += np.repeat(offsets, self.stops - self.starts)
        totals[self.numbers] = sums[self.stops - 1]
        return self._in_place(sums)

    def latest(self, values: Array, marked: Array, last: Array) -> Array:
        """The value of the last marked row so far, in each row's series."""
        ordered, marked = values[self.order].copy(), marked[self.order].copy()
        carried = ~marked[self.starts]
        ordered[self.starts[carried]], marked[self.starts] = last[self.numbers[carried]], True
        ordered = ordered[np.maximum.accumulate(np.arange(len(marked)) * marked)]
        last[self.numbers] = ordered[self.stops - 1]
        return self._in_place(ordered)

    def _in_place(self, ordered: Array) -> Array:
        values = np.empty_like(ordered)
        values[self.order] = ordered
        return values


def with_room(carried: Array, count: int, first: object) -> Array:
    """An array with an entry for each of so many series. Those that are new get `first`."""
    if count <= len(carried):
        return carried
    added = np.full((count - len(carried), *carried.shape[1:]), first, carried.dtype)
    return np.concatenate([carried, added])


def series_name(key: Key) -> str:
    return " / ".join(key)
