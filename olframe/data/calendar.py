"""Who knew what, when: the time at which each row is forecast, and at which its label is known."""

from typing import NamedTuple

import numpy as np

from olframe.data.blocks import BlockCounter
from olframe.data.cells import quoted
from olframe.data.dates import TimeFormat
from olframe.data.page import Page
from olframe.data.roles import Roles
from olframe.data.series import Runs, with_room
from olframe.data.times import HOUR, wall_clock
from olframe.durations import Duration, duration
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import ModelOptions, TableOptions, is_timed

UNEVEN = 0.15
"""Periods, such as months, may differ in length by this share."""


class Timing(NamedTuple):
    origins: Array
    """When each row is forecast: a time or, in a table without times, its block's number."""
    horizons: Array
    """How many periods it lies after the newest label known then. A nowcast's is 0 or less."""
    due: Array | None
    """The first origin that may know its label. None where blocks and delays are counted."""


class Calendar:
    """One reading of a table, from its first page to its last."""

    def __init__(
        self, options: TableOptions, settings: ModelOptions, roles: Roles, settled: TimeFormat
    ) -> None:
        self.options, self.settings, self.roles, self.settled = options, settings, roles, settled
        self._block, self._counter = duration(options.block), BlockCounter()
        self._rows, self._blocks = np.empty(0, np.int64), np.empty(0, np.int64)
        self._first_rows, self._lengths = np.empty(0, np.int64), np.empty(0, np.int64)
        self._first_times, self._period = np.empty(0), 0.0

    def read(
        self, page: Page, numbers: Array, times: Array | None, origins: Array | None
    ) -> Timing:
        """`numbers` are those of the rows' series."""
        if times is None or not is_timed(self.options, self.settings):
            return self._counted(page, numbers, times)
        if self.settings.lag and self.settled.numeric and _are_packed_dates(times, self.roles):
            raise InputError(
                "--lag cannot count in such times: write them as dates, like 2024-01-31"
            )
        self._period = self._period or _period_of(times)
        period = self._period or np.inf
        if origins is not None:
            due = self._lag().after(times)
            horizons = np.ceil((due - origins) / period - UNEVEN) if self._period else due > origins
            return Timing(origins, horizons.astype(np.int64), due)
        origins = times
        if block := self._block:
            self._require_dates("--block")
            # Blocks follow the clock on the wall, unless they fit in the hour that it repeats.
            if block.months or block.seconds > HOUR:
                times = wall_clock(page, self.roles.time, self.settled)
            origins, times = block.floor(times), block.times(self.settings.delay).after(times)
        due = self._lag().after(times)
        horizons = 1 + np.floor((due - origins) / period + UNEVEN).astype(np.int64)
        # A forecast is made just before its block begins.
        return Timing(origins, horizons, np.nextafter(due, np.inf))

    def assumption(self) -> str:
        options, settings = self.options, self.settings
        what = "actuals" if self.roles.target else "labels"
        whose = "every series' " if settings.pool else "its own series' " if options.by else "the "
        lag = f"{settings.lag} before " if settings.lag else ""
        if self.roles.origin:
            when = f"its origin, {quoted(self.roles.origin)}"
            return f"each forecast knew {whose}{what} up to {lag}{when}"
        blocks = {
            bool(options.block_column): f"each run of one {quoted(self.roles.block or '')}",
            options.block_rows > 1: f"each block of {options.block_rows:,} rows",
            bool(self._block): f"each block of {self._block}",
        }
        unit = "block" if True in blocks else "row"
        counted = f"{settings.delay:,} {unit}s" if settings.delay > 1 else unit
        withheld = filter(None, [settings.delay and counted, settings.lag])
        late = "".join(f", save for the last {it}" for it in withheld)
        return f"{blocks.get(True, 'each row')} was forecast from {whose}earlier {what}{late}"

    def _lag(self) -> Duration:
        lag = self.settings.lag
        if found := duration(lag):
            self._require_dates("--lag")
            return found
        if lag and not self.settled.numeric:
            raise InputError(f"the times are dates, so --lag needs a unit, such as {lag}d")
        return Duration(float(lag or 0))

    def _require_dates(self, what: str) -> None:
        if self.settled.numeric:
            raise InputError(f"the times are plain numbers, so {what} takes no unit")

    def _counted(self, page: Page, numbers: Array, times: Array | None) -> Timing:
        if not (self.options.block or self.settings.delay) and times is not None:
            return Timing(times, np.ones(len(page), np.int64), None)
        column = page.text(self.roles.block) if self.roles.block else None
        blocks = self._counter.advance(numbers, column) // self.options.block_rows
        if not self.options.block:
            horizons = np.full(len(page), 1 + self.settings.delay)
            return Timing(blocks.astype(float) if times is None else times, horizons, None)
        count, runs = len(self._counter.ticks), Runs(numbers)
        self._rows, self._blocks, self._first_rows, self._lengths = (
            with_room(it, count, -1)
            for it in (self._rows, self._blocks, self._first_rows, self._lengths)
        )
        rows = runs.sums(np.ones(len(page), bool), self._rows)
        opens = runs.previous(blocks, self._blocks) != blocks
        last_firsts = self._first_rows.copy()
        firsts = runs.latest(rows, opens, self._first_rows)
        lengths = runs.latest(rows - runs.previous(firsts, last_firsts), opens, self._lengths)
        lengths = np.maximum(lengths, self.options.block_rows)
        horizons = 1 + rows - firsts + self.settings.delay * lengths
        if times is None:
            return Timing(blocks.astype(float), horizons, None)
        self._first_times = with_room(self._first_times, count, np.nan)
        return Timing(runs.latest(times, opens, self._first_times), horizons, None)


def _are_packed_dates(times: Array, roles: Roles) -> bool:
    """20240131 and 202412 are one period before their successors, and so are a year and a week."""
    months = (times, times // 100)
    is_month = (
        ((it // 100 >= 1900) & (it // 100 < 2100) & (abs(it % 100 - 27) < 27)) for it in months
    )
    return len(roles.time) > 1 or any(each.all() for each in is_month)


def _period_of(times: Array) -> float:
    """The usual step between times, or 0 if they are all one."""
    steps = np.diff(np.unique(times))
    if not len(steps):
        return 0.0
    usual = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - usual) <= UNEVEN * usual].mean())
