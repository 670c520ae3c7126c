"""Whether a table's rows are in time order, and how to put them so."""

import contextlib
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from olframe.data.cells import quoted
from olframe.data.dates import DateError, TimeFormat, moment, readings
from olframe.data.page import Page
from olframe.data.series import Key, Runs, Series, with_room
from olframe.data.table import MemoryTable
from olframe.data.times import TimeReader, UnsettledDatesError
from olframe.durations import DAY
from olframe.geometry.vectors import Array

DATES_JUDGED = 200
BACKWARD_SHARE = 0.75
"""Of the steps from one date to another. In a shuffled table half go back."""


def combined_codes(columns: Sequence[Array], count: int) -> Array:
    """One code for each row's codes in several columns, counting up as they first appear."""
    codes = np.zeros(count, np.int64)
    for own in columns:
        paired = pa.array(codes * (int(own.max(initial=0)) + 1) + own)
        codes = paired.dictionary_encode().indices.to_numpy().astype(np.int64)
    return codes


def series_of(page: Page, by: Sequence[str]) -> Series:
    if not by:
        return Series.one(len(page))
    coded = [page.coded(column) for column in by]
    for column, (names, own) in zip(by, coded, strict=True):
        if "" in names:
            position = int((own == names.index("")).argmax())
            raise page.refusal(position, column, "the row names no series")
    codes = combined_codes([own for _, own in coded], len(page))
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    parts = ([names[at] for at in own[firsts].tolist()] for names, own in coded)
    return Series(list(zip(*parts, strict=True)), codes)


def row_keys(times: Array, origins: Array | None) -> Array:
    """What a row is known by in its series. NumPy orders complex numbers as it would pairs."""
    return times if origins is None else origins + 1j * times


class Timeline:
    """The times and origins of successive pages, and the last of each series."""

    def __init__(
        self, columns: Sequence[str], by: Sequence[str], settled: TimeFormat, origin: str | None
    ) -> None:
        self.reader, self.by, self.origin = TimeReader(columns, settled), by, origin
        self._origins = TimeReader([origin], settled) if origin else None
        self._numbers: dict[Key, int] = {}
        self._last, self._last_rows = np.empty(0, complex if origin else float), np.empty(0, int)

    def moments(self, page: Page, series: Series) -> tuple[Array, Array | None]:
        """The times and the origins."""
        if not (self.origin and self._origins):
            return self.reader.read(page, series), None
        origins = self._origins.read(page, {})
        # An hour comes twice only if it does so among the forecasts of one origin.
        times = self.reader.read(page, series_of(page, [*self.by, self.origin]))
        if self._origins.local != self.reader.local:
            problem = "only one of it and the time has an offset from UTC: write both alike"
            raise page.refusal(0, self.origin, problem)
        if (origins > times).all():
            problem = "each origin is after its time: are --origin and --time the wrong way round?"
            raise page.refusal(0, self.origin, problem)
        return times, origins

    def check(self, page: Page, series: Series, keys: Array) -> None:
        """Refuse rows that do not rise within each series."""
        before, rows_before = self._before(page, series, keys)
        if not (repeats := keys <= before).any():
            return
        position, columns = int(repeats.argmax()), self.reader.columns
        time = quoted(" ".join(page.text(column)[position].as_py() for column in columns))
        cures = "remove one, or name a column of hours with another --time"
        others = [f"For several series, give {'another ' if self.by else ''}--by"]
        others += [] if self.origin else ["for forecasts made at several times, --origin"]
        others += ["for quantiles, --level", "for a row to each expert, --expert and --value"]
        problem = f"{time} repeats row {rows_before[position]}: {cures}. {'; '.join(others)}"
        raise page.refusal(position, columns[0], problem)

    def is_in_order(self, pages: Iterable[Page]) -> bool:
        """Reading them all also settles dates that the first pages leave open."""
        held: list[Page] = []
        for page in pages:
            held.append(page)
            try:
                self.reader.read(page, {})
            except UnsettledDatesError:
                continue
            if not all(map(self._goes_on, held)):
                return False
            held.clear()
        return all(map(self._goes_on, held))

    def _goes_on(self, page: Page) -> bool:
        series = series_of(page, self.by)
        times = self.reader.read(page, series)
        return bool((times >= self._before(page, series, times)[0]).all())

    def _before(self, page: Page, series: Series, keys: Array) -> tuple[Array, Array]:
        """The key and the number of the row before, in each row's series."""
        runs = Runs(series.numbered(self._numbers))
        self._last = with_room(self._last, len(self._numbers), -np.inf)
        self._last_rows = with_room(self._last_rows, len(self._numbers), 0)
        return runs.previous(keys, self._last), runs.previous(page.rows, self._last_rows)


def time_order(
    page: Page, columns: Sequence[str], by: Sequence[str], settled: TimeFormat, origin: str | None
) -> Array:
    """The positions of a whole table's rows: by origin, then by time, then by the series' names."""

    def read(page: Page) -> tuple[Array, Array]:
        series = series_of(page, by)
        moments = Timeline(columns, by, settled, origin).moments(page, series)
        return row_keys(*moments), series.ranks()

    order, (keys, ranks) = np.arange(len(page)), read(page)
    # Of two rows with one time, the lower is the older in a table that runs backwards.
    if (keys[1:] < keys[:-1]).sum() > (keys[1:] > keys[:-1]).sum():
        order = order[::-1].copy()
        keys, ranks = read(page.take(order))
    return order[np.lexsort((ranks, keys.imag, keys.real))]


def joined(pages: Iterable[Page], numbers: Sequence[str], texts: Sequence[str]) -> Page | None:
    """One page, in which some columns are read as numbers and others as text."""
    rows, typed, page = [], [], None
    for page in pages:
        columns = [*map(pa.array, page.numbers(numbers).T), *map(page.text, texts)]
        typed.append(pa.record_batch(columns, [*numbers, *texts]))
        rows.append(page.rows)
    batches = pa.Table.from_batches(typed).combine_chunks().to_batches() if typed else []
    return (
        Page(page.file, np.concatenate(rows), batches[0], page.notation)
        if page and batches
        else None
    )


class Direction:
    """Which way a column of dates runs, where nobody named it as the time."""

    def __init__(self, column: str) -> None:
        self.column = column
        self._written: list[str] = []

    def observe(self, page: Page) -> None:
        if len(self._written) < DATES_JUDGED:
            text = page.text(self.column)
            changes = text[1:].filter(pc.not_equal(text[1:], text[:-1]))
            self._written += [text[0].as_py(), *changes[:DATES_JUDGED].to_pylist()]

    def backward_share(self) -> float | None:
        """None if no two dates differ, or if they are times of day."""
        settled, times = TimeFormat(), list[float]()
        moments = []
        for written in self._written:
            with contextlib.suppress(DateError):
                moments.append(moment(written))
        moments = [it for it in moments if it.date and readings(it.date)]
        settled.settle([it.date for it in moments])
        settled.date_order = settled.date_order or "day-first"
        for it in moments:
            found = readings(it.date)
            day = found.get(settled.date_order) or next(iter(found.values()))
            times.append(day.toordinal() + (it.seconds - (it.offset or 0)) / DAY)
        times = times or [float(it) for it in self._written if it.isdecimal()]
        steps = np.diff(times)
        return float((steps < 0).sum() / (steps != 0).sum()) if steps.any() else None


def backward_column(directions: list[Direction], page: Page) -> str | None:
    """A column of dates that runs backwards, unless another runs forwards."""
    for direction in directions:
        direction.observe(page)
    shares = {it.column: share for it in directions if (share := it.backward_share()) is not None}
    if shares and max(shares.values()) >= BACKWARD_SHARE and min(shares.values()) > 0:
        return max(shares, key=shares.__getitem__)
    return None


def has_backward_dates(table: MemoryTable) -> bool:
    directions = [Direction(name) for name in table.columns if table.kind(name) == "dates"]
    return bool(len(table.whole) and backward_column(directions, table.whole))
