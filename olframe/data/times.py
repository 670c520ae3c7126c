"""A table's time columns, as numbers that sort."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from olframe.data.cells import quoted
from olframe.data.dates import AmbiguousDateError, DateError, Moment, TimeFormat, moment
from olframe.data.numbers import spelling
from olframe.data.page import Page
from olframe.durations import DAY
from olframe.errors import InputError
from olframe.geometry.vectors import Array

HOUR = 3600
MOST_PERIODS = 100
"""A day has no more quarter-hours, even when the clocks go back."""
PART = 1000
"""Numbers that make one time together, such as a year and a week, are digits in this base."""
_ISO_OFFSET = re.compile(r"(:\d\d(?:\.\d+)?)(?:Z|[+-]\d\d(?::?\d\d)?)$")


class UnsettledDatesError(InputError):
    """The dates so far can be read in several ways."""


class TimeReader:
    """One reading of a table's times, from its first page to its last."""

    def __init__(self, columns: Sequence[str], settled: TimeFormat, wall: bool = False) -> None:
        """On the `wall` clock, offsets are not applied, and 24:00 is a day's last second."""
        self.columns, self.settled, self._wall = columns, settled, wall
        self.local = True
        """Whether the last page's times gave no offset."""
        self._dates: dict[str, None] = {}
        self._in_changing_hours: set[tuple[object, float]] = set()

    def read(self, page: Page, series: Mapping[tuple[str, ...], Array]) -> Array:
        """Plain numbers as they are; dates as seconds since 1970, in UTC if they give an offset."""
        for column in self.columns:
            if (position := pc.index(page.text(column), "").as_py()) >= 0:
                raise page.refusal(position, column, "the time is missing")
        first, *rest = sorted(self.columns, key=lambda column: _fineness(page, column))
        numeric = _is_numeric(page, first)
        if self.settled.numeric not in (None, numeric):
            earlier = "numbers" if self.settled.numeric else "dates"
            time = quoted(page.text(first)[0].as_py())
            raise page.refusal(0, first, f"the time is {time}, but earlier times were {earlier}")
        self.settled.numeric = numeric
        if numeric:
            times = _numbers(page, first)
            for column in rest:
                if _is_numeric(page, column):
                    times = PART * times + _parts(page, column, PART - 1)
                else:
                    times = (DAY + 1) * times + _time_of_day(page, column, HOUR)[0]
            return times
        dates, self.local = self._instants(page, first)
        times = dates
        for column, unit in zip(rest, (HOUR, 60, 1), strict=False):
            seconds, local = _time_of_day(page, column, unit, self._wall)
            times, self.local = times + seconds, self.local and local
        if self._wall:
            return np.minimum(times, dates - dates % DAY + DAY - 1)
        return self._with_repeated_hour(times, series) if self.local else times

    def _instants(self, page: Page, column: str) -> tuple[Array, bool]:
        """And whether they are local times, which give no offset."""
        text = page.text(column)
        if self._wall and _ISO_OFFSET.search(text[0].as_py()):
            text = pc.replace_substring_regex(text, _ISO_OFFSET.pattern, r"\1")
        for zone in (None,) if self._wall else (None, "UTC"):
            with contextlib.suppress(pa.ArrowInvalid):
                microseconds = text.cast(pa.timestamp("us", zone)).cast(pa.int64()).to_numpy()
                return microseconds / 1e6, zone is None
        texts, codes = page.coded(column)
        moments, seconds = [], np.empty(len(texts))
        for place, written in enumerate(texts):
            with _refusing(page, column, codes, place, written):
                moments.append(moment(written))
        self._dates.update(dict.fromkeys(it.date for it in moments))
        self.settled.settle(list(self._dates))
        for place, it in enumerate(moments):
            with _refusing(page, column, codes, place, texts[place]):
                seconds[place] = self.settled.midnight(it.date) + _seconds(it, self._wall)
        with _refusing(page, column, codes, len(texts) - 1, texts[-1]):
            self.settled.check_years(list(self._dates))
        return seconds[codes], all(it.offset is None for it in moments)

    def _with_repeated_hour(self, times: Array, series: Mapping[tuple[str, ...], Array]) -> Array:
        """When clocks go back, an hour's second times are fitted into its own last second."""
        changing = _in_changing_hours(times)
        for key, positions in series.items() if changing.any() else ():
            for position in positions[changing[positions]]:
                time = times[position]
                if (key, time) in self._in_changing_hours:
                    times[position] = time - time % HOUR + HOUR - 1 + (1 + time % HOUR) / (2 * HOUR)
                self._in_changing_hours.add((key, time))
        return times


def wall_clock(page: Page, columns: Sequence[str], settled: TimeFormat) -> Array:
    return TimeReader(columns, settled, wall=True).read(page, {})


def _seconds(it: Moment, wall: bool) -> float:
    return min(it.seconds, DAY - 1) if wall else it.seconds - (it.offset or 0)


@contextlib.contextmanager
def _refusing(page: Page, column: str, codes: Array, place: int, written: str) -> Iterator[None]:
    try:
        yield
    except DateError as error:
        refusal = page.refusal(int((codes == place).argmax()), column, f"{quoted(written)} {error}")
        is_open = isinstance(error, AmbiguousDateError)
        raise (UnsettledDatesError(*refusal.args) if is_open else refusal) from None


def _in_changing_hours(times: Array) -> Array:
    """From 01:00 to 04:00 on the Sundays on which Europe, America and Australia set clocks back."""
    days = (times // DAY).astype(np.int64)
    found = ((days + 4) % 7 == 0) & (times % DAY >= HOUR) & (times % DAY < 4 * HOUR)
    dates = days[found].astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    month, day = months.astype(int) % 12 + 1, (dates - months).astype(int) + 1
    found[found] = ((month == 10) & (day >= 25)) | (np.isin(month, (4, 11)) & (day <= 7))
    return found


def _is_numeric(page: Page, column: str) -> bool:
    found = spelling(page.text(column)[0].as_py())
    return found is not None and not found.unit


def is_time_of_day(text: str) -> bool:
    try:
        return not moment(text).date
    except DateError:
        return False


def _fineness(page: Page, column: str) -> int:
    """Dates and years come first, whatever the order in which the columns were named."""
    if _is_numeric(page, column):
        return 1 if np.nanmax(page.numbers([column]), initial=0) >= PART else 2
    return 3 if is_time_of_day(page.text(column)[0].as_py()) else 0


def _numbers(page: Page, column: str) -> Array:
    times = page.numbers([column])[:, 0]
    if np.isnan(times).any():
        raise page.refusal(int(np.isnan(times).argmax()), column, "the time is missing")
    return times


def _parts(page: Page, column: str, most: int) -> Array:
    parts = _numbers(page, column)
    if (wrong := (parts < 0) | (parts > most)).any():
        problem = f"a part of a time must be from 0 to {most}, or be written like 23:30"
        raise page.refusal(int(wrong.argmax()), column, problem)
    return parts


def _time_of_day(page: Page, column: str, unit: int, wall: bool = False) -> tuple[Array, bool]:
    """In seconds, and whether they are local. A number counts hours, or shorter periods."""
    if _is_numeric(page, column):
        counts = _parts(page, column, MOST_PERIODS)
        # Periods past the 24th keep their order, and stay before the next day's first.
        seconds = np.minimum(unit * counts, DAY) + np.maximum(counts - DAY / unit, 0)
        return seconds, True
    texts, codes = page.coded(column)
    moments = []
    for place, written in enumerate(texts):
        with _refusing(page, column, codes, place, written):
            moments.append(moment(written))
            if moments[-1].date:
                raise DateError("is no time of day, such as 18:00")
    seconds = np.array([_seconds(it, wall) for it in moments])
    return seconds[codes], all(it.offset is None for it in moments)
