"""Tables of forecasts that would give a wrong answer if they were run as the options say."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from olframe.data.cells import folded, quoted
from olframe.data.dates import TimeFormat
from olframe.data.order import combined_codes
from olframe.data.page import Page
from olframe.data.roles import DATES, Roles
from olframe.data.series import Runs, Series
from olframe.data.times import TimeReader
from olframe.errors import InputError
from olframe.geometry.vectors import Array

LEVEL_NAMES = {"level", "quantile", "quantile_level", "tau", "output_type_id"}
TIME_NAMES = {"cutoff", "origin", "ds"}
"""Columns of numbers that hold times."""
HORIZON_NAMES = {"horizon", "h", "lead", "lead_time", "step"}
MOST_HORIZON = 400
MOST_TIMES = 4


def columns_to_watch(roles: Roles) -> list[str]:
    """Those that are left out, and may yet show the layout."""
    texts = [name for name, kind in roles.left_out.items() if kind == "text"]
    return _time_columns(roles) + (texts if len(roles.numbers) <= 2 else [])


def holds_levels(page: Page, column: str) -> bool:
    values = _numbers(page, column)
    return bool(len(values) and ((values > 0) & (values < 1)).all())


def holds_horizons(page: Page, column: str) -> bool:
    if folded(column) not in HORIZON_NAMES:
        return False
    values = _numbers(page, column)
    return bool(len(values) and (values % 1 == 0).all() and (np.abs(values) <= MOST_HORIZON).all())


def refuse_levels(page: Page, columns: Iterable[str]) -> None:
    for column in columns:
        if folded(column) in LEVEL_NAMES and holds_levels(page, column):
            raise InputError(
                f"the column {quoted(column)} of {page.file} holds the levels of quantiles: give"
                f" --level {column}, or else --ignore it"
            )


def refuse_long_table(page: Page, roles: Roles) -> None:
    """One with a row for each expert, which would be taken for a single expert's."""
    texts = [it for it in columns_to_watch(roles) if roles.left_out.get(it) == "text"]
    if not texts or (forecasts := _repeated(page, roles, _time_columns(roles))) is None:
        return
    for column in texts:
        if combined_codes([forecasts, page.coded(column)[1]], len(page)).max() > forecasts.max():
            raise InputError(
                f"{page.file} has a row for each {quoted(column)} with the same date and actual."
                f" If it names the experts, give --expert {column} --value {roles.numbers[0]};"
                f" if it names series, give --by {column}"
            )


def refuse_repeated_actuals(page: Page, roles: Roles) -> None:
    """Each would be learned, and then forecast. With `--time`, no time may repeat anyway."""
    for column in () if roles.time else _time_columns(roles):
        if _repeated(page, roles, [column]) is not None:
            raise InputError(
                f"{page.file} forecasts the same {quoted(column)} and actual in several rows. Give"
                f" --time {column}, and say how they differ with --origin, --level or --expert"
            )


def _repeated(page: Page, roles: Roles, times: Sequence[str]) -> Array | None:
    """Codes for what each row forecasts, if most of those things have several rows."""
    if not (times and roles.target):
        return None
    actuals = page.coded(roles.target)[1]
    moments = combined_codes([page.coded(it)[1] for it in (*roles.by, *times)], len(page))
    things = combined_codes([moments, actuals], len(page))
    counts = np.bincount(things)
    # Where actuals take few values, some repeat by chance.
    is_no_chance = things.max() == moments.max() or 2 * actuals.max() >= len(counts)
    return things if np.mean(counts > 1) > 0.5 and is_no_chance and actuals.max() > 1 else None


def refuse_overlap(page: Page, roles: Roles, series: Series, blocks: Array | None) -> None:
    """Without `--origin`, a block's labels are learned before its series' next block is forecast.

    That is a leak if another column shows that forecast to have been made before they were known.
    """
    for column in roles.numbers:
        if holds_horizons(page, column) and _counts_up(page.numbers([column])):
            raise InputError(
                f"the column {quoted(column)} of {page.file} shows forecasts of several horizons:"
                " name the column that says when each was made with --origin, and the column that"
                " it is for with --time"
            )
    columns = _time_columns(roles)
    settled = TimeFormat()  # It refuses a column of numbers beside one of dates.
    read = {it: _times(page, it, settled) for it in columns[:MOST_TIMES] if len(columns) > 1}
    times = {column: values for column, values in read.items() if len(values)}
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


def _counts_up(values: Array) -> bool:
    """Each horizon comes about as often as the others, which an expert's counts do not."""
    counts = np.unique(values, return_counts=True)[1]
    return len(counts) > 1 and counts.min() >= max(counts.max() / 2, 2)


def _time_columns(roles: Roles) -> list[str]:
    dates = [name for name, kind in roles.left_out.items() if kind == DATES]
    named = [name for name in roles.numbers if folded(name) in TIME_NAMES]
    return list(dict.fromkeys(filter(None, [*roles.time[:1], roles.block, *dates, *named])))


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
