"""Tables of forecasts that would give a wrong answer if they were run as the options say."""

import itertools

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
HORIZON_NAMES = {"horizon", "lead", "lead_time"}
MOST_TIMES = 4


def columns_to_watch(roles: Roles) -> list[str]:
    """Those that are left out, and may yet show the layout."""
    texts = [name for name, kind in roles.left_out.items() if kind == "text"]
    return _time_columns(roles) + (texts if len(roles.numbers) <= 2 else [])


def holds_levels(page: Page, column: str) -> bool:
    try:
        values = page.numbers([column])
    except InputError:
        return False
    return bool(len(values) and ((values > 0) & (values < 1)).all())


def refuse_misread_layout(page: Page, roles: Roles) -> None:
    """A long table, or one of quantiles, that is about to be taken for a column to each expert."""
    for column in (*roles.numbers, *roles.by):
        if folded(column) in LEVEL_NAMES and holds_levels(page, column):
            raise InputError(
                f"the column {quoted(column)} of {page.file} holds the levels of quantiles: give"
                f" --level {column}, or else --ignore it"
            )
    texts = [it for it in columns_to_watch(roles) if roles.left_out.get(it) == "text"]
    if not (texts and roles.target):
        return
    keys = [page.coded(it)[1] for it in (*roles.by, *_time_columns(roles), roles.target)]
    forecasts = combined_codes(keys, len(page))
    for column in texts if _time_columns(roles) else ():
        cells = combined_codes([forecasts, page.coded(column)[1]], len(page))
        if cells.max() + 1 >= 1.5 * (forecasts.max() + 1):
            raise InputError(
                f"{page.file} has a row for each {quoted(column)} with the same date and actual."
                f" If it names the experts, give --expert {column} --value {roles.numbers[0]};"
                f" if it names series, give --by {column}"
            )


def refuse_overlap(page: Page, roles: Roles, series: Series, blocks: Array | None) -> None:
    """Without `--origin`, a block's labels are learned before its series' next block is forecast.

    That is a leak if another column shows that forecast to have been made before they were known.
    """
    for column in roles.numbers:
        if folded(column) in HORIZON_NAMES and np.nanmax(page.numbers([column]), initial=0) > 1:
            raise InputError(
                f"the column {quoted(column)} of {page.file} shows forecasts of several horizons:"
                " name the column that says when each was made with --origin, and the column that"
                f" it is for with --time, and give --ignore {column}"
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
