"""Tables of forecasts that would give a wrong answer if they were run as the options say."""

import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np

from olframe.data.cells import folded, quoted
from olframe.data.dates import TimeFormat
from olframe.data.order import combined_codes
from olframe.data.page import Page
from olframe.data.roles import Roles
from olframe.data.series import Runs, Series
from olframe.data.table import Tabular
from olframe.data.times import TimeReader
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.options import TableOptions

LEVEL_NAMES = {"level", "quantile", "quantile_level", "tau", "output_type_id"}
TIME_NAMES = {"cutoff", "origin", "ds"}
"""Columns of numbers that hold times."""
HORIZON_NAME = re.compile(r"f?h|(.*[\W_])?(horizon|lead|steps?|ahead)([\W_].*)?")
MOST_HORIZON, MOST_TIMES = 400, 4


class Misreadings:
    """Only `--ignore` takes a column out of its sight."""

    def __init__(self, table: Tabular, roles: Roles, options: TableOptions) -> None:
        self.roles, ignored = roles, set(map(folded, options.ignore))
        used = {*roles.numbers, roles.target, roles.sample_weight, *roles.time[1:]}
        seen = [it for it in table.columns if folded(it) not in ignored]
        kinds = {it: table.kind(it) for it in seen if it not in used}
        dates = [it for it in seen if kinds.get(it) == "dates" or folded(it) in TIME_NAMES]
        self._times = list(dict.fromkeys(filter(None, [*roles.time[:1], roles.block, *dates])))
        self._horizons = [it for it in seen if HORIZON_NAME.fullmatch(folded(it))]
        self._horizons = [it for it in self._horizons if it not in (roles.target, *roles.time)]
        texts = [it for it, kind in kinds.items() if kind == "text" and it not in roles.carried]
        self._texts = texts if len(roles.numbers) <= 2 else []

    @property
    def columns(self) -> list[str]:
        """Those that a page must hold for the checks."""
        return self._times + self._horizons + self._texts

    def check_layout(self, page: Page) -> None:
        """Refuse a long table, or one of quantiles, that is taken for a column to each expert."""
        refuse_levels(page, [*self.roles.numbers, *self.roles.by])
        forecasts = self._repeated(page, self._times) if self._texts else None
        if forecasts is None:
            return
        for column in self._texts:
            cells = combined_codes([forecasts, page.coded(column)[1]], len(page))
            if cells.max() > forecasts.max():
                raise InputError(
                    f"{page.file} has a row for each {quoted(column)} with the same date and"
                    f" actual. If it names the experts, give --expert {column} --value"
                    f" {self.roles.numbers[0]}; if it names series, give --by {column}"
                )

    def check_horizons(self, page: Page, horizons: Array, pooled: bool) -> None:
        """Beside `--origin`, refuse a column of horizons that is taken for something else."""
        for column in self.roles.by if pooled else ():
            if column in self._horizons and holds_horizons(page, column):
                raise InputError(
                    f"{quoted(column)} counts horizons, and one series' actual is another's: leave"
                    " it out of --by. The weights may depend on the horizon as it is"
                )
        _, firsts, places = np.unique(horizons, return_index=True, return_inverse=True)
        if not 1 < len(firsts) <= len(page) / 3:
            return
        values = page.numbers(self.roles.numbers)
        is_count = (values == values[firsts][places]).all(axis=0) & (values % 1 == 0).all(axis=0)
        for at in np.flatnonzero(is_count & (np.diff(values[firsts], axis=0) > 0).all(axis=0)):
            column = quoted(self.roles.numbers[at])
            raise InputError(
                f"{column} counts horizons, and is no forecast: give --ignore {column}"
            )

    def check_leaks(self, page: Page, series: Series, blocks: Array | None) -> None:
        """Without `--origin`, a block's labels are learned before its series' next is forecast.

        That is a leak if another column shows that they were not known by then.
        """
        self._check_origins(page, series, blocks)
        for column in self._horizons:
            if holds_horizons(page, column) and page.numbers([column]).max() > 1:
                if blocks is not None and column not in self.roles.by + self.roles.numbers:
                    continue
                raise InputError(
                    f"the column {quoted(column)} of {page.file} shows forecasts of several"
                    " horizons: give --origin a column that says when each was made, and --time"
                    " the one that says what it is for. If it shows no such thing, --ignore it"
                )
        for column in self._times if blocks is None and not self.roles.time else ():
            if self._repeated(page, [column]) is not None:
                raise InputError(
                    f"{page.file} forecasts the same {quoted(column)} and actual in several rows."
                    f" Give --time {column}, and say how they differ with --origin, --level or"
                    " --expert"
                )

    def _check_origins(self, page: Page, series: Series, blocks: Array | None) -> None:
        settled = TimeFormat()  # It refuses a column of numbers beside one of dates.
        columns = self._times[:MOST_TIMES] if len(self._times) > 1 else []
        times = {it: read for it in columns if len(read := _times(page, it, settled))}
        for origin, time in itertools.permutations(times, 2):
            made, about = times[origin], times[time]
            is_origin = np.ptp(made) > 0 or folded(origin) in TIME_NAMES
            if is_origin and (about >= made).all() and (about > made).any():
                runs, count = Runs(series.codes), len(series)
                early = runs.previous(about, np.full(count, -np.inf)) > made
                if blocks is not None:
                    early &= runs.previous(blocks, np.full(count, np.nan)) != blocks
                if early.any():
                    problem = (
                        f"this forecast was made before the {quoted(time)} of an earlier row, whose"
                        f" actual it must not learn: give --origin {origin} --time {time}, with no"
                        " --block. If the column is no origin, --ignore it"
                    )
                    raise page.refusal(int(early.argmax()), origin, problem)

    def _repeated(self, page: Page, times: Sequence[str]) -> Array | None:
        """Codes for what each row forecasts, if most of those things have several rows."""
        if not (times and self.roles.target):
            return None
        actuals = page.coded(self.roles.target)[1]
        moments = combined_codes([page.coded(it)[1] for it in (*self.roles.by, *times)], len(page))
        things = combined_codes([moments, actuals], len(page))
        counts = np.bincount(things)
        # Where actuals take few values, some repeat by chance.
        is_no_chance = things.max() == moments.max() or 2 * actuals.max() >= len(counts)
        return things if np.mean(counts > 1) > 0.5 and is_no_chance and actuals.max() > 1 else None


def holds_levels(page: Page, column: str) -> bool:
    values = _numbers(page, column)
    return bool(len(values) and ((values > 0) & (values < 1)).all())


def holds_horizons(page: Page, column: str) -> bool:
    """Each comes about as often as the others, which an expert's counts do not."""
    if not (HORIZON_NAME.fullmatch(folded(column)) and len(values := _numbers(page, column))):
        return False
    counts = np.unique(values, return_counts=True)[1]
    is_even = np.median(counts) >= max(counts.max() / 2, 2)
    return bool(is_even and (values % 1 == 0).all() and (np.abs(values) <= MOST_HORIZON).all())


def refuse_levels(page: Page, columns: Iterable[str]) -> None:
    for column in columns:
        if folded(column) in LEVEL_NAMES and holds_levels(page, column):
            raise InputError(
                f"the column {quoted(column)} of {page.file} holds the levels of quantiles, and"
                f" neither forecasts nor series: name it with --level {column}"
            )


def _times(page: Page, column: str, settled: TimeFormat) -> Array:
    """Empty, if the column cannot be read as times."""
    try:
        return TimeReader([column], settled).read(page, {})
    except InputError:
        return np.empty(0)


def _numbers(page: Page, column: str) -> Array:
    try:
        return page.numbers([column])
    except InputError:
        return np.empty(0)
