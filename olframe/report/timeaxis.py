"""Times as text, and an axis of rows that is labelled at round times."""

import contextlib
from collections.abc import Sequence

import numpy as np

from olframe.geometry.vectors import Array

MOST_TICKS = 7


def written(times: Array, numeric: bool) -> list[str]:
    """Plain numbers; or, from seconds since 1970, ISO dates with any time of day."""
    if numeric:
        return [f"{time:.15g}" for time in times.tolist()]
    moments = np.floor(times).astype(np.int64).astype("datetime64[s]")
    return [str(moment).replace("T", " ").removesuffix(" 00:00:00") for moment in moments]


def spaced(times: Sequence[str]) -> Array:
    """Where some rising times lie along an axis: dates as far apart as they are, others evenly."""
    found = None if _on_numbers(times) else _on_dates(times)
    return found[0] if found else 1.0 + np.arange(len(times))


def ticks(rows: Array, times: Sequence[str]) -> tuple[Array, list[str], str]:
    """Where round times fall among some rising rows, their labels, and what those leave out.

    Times that are neither ISO dates nor evenly spaced numbers are shown as they are.
    """
    if found := _on_numbers(times) or _on_dates(times):
        values, marks, labels, rest = found
        # With several horizons, times go back at each origin.
        values, firsts = np.unique(np.maximum.accumulate(values), return_index=True)
        inside = np.flatnonzero((values[0] <= marks) & (marks <= values[-1]))
        if len(inside) > 1:
            return np.interp(marks[inside], values, rows[firsts]), [labels[i] for i in inside], rest
    places = np.unique((np.linspace(0.08, 0.92, 4) * len(rows)).astype(int))
    return rows[places], [times[at] for at in places], ""


def _on_numbers(times: Sequence[str]) -> tuple[Array, Array, list[str], str] | None:
    from matplotlib import ticker

    with contextlib.suppress(ValueError):
        values = np.array(times, float)
        steps = np.diff(np.unique(values))
        # Codes such as 202452, 202501 have no round values between them.
        is_even = len(steps) and steps.max() <= 3 * np.median(steps)
        locator = ticker.MaxNLocator(MOST_TICKS - 1, steps=[1, 2, 5, 10], integer=True)
        marks = np.array(locator.tick_values(values.min(), values.max()) if is_even else [])
        return values, marks, written(marks, True), ""
    return None


def _on_dates(times: Sequence[str]) -> tuple[Array, Array, list[str], str] | None:
    from matplotlib import dates

    try:
        days = dates.date2num(np.array([time[:19] for time in times], "datetime64[s]"))
        ends = dates.num2date([days.min(), days.max()])
    except (ValueError, OverflowError):
        return None
    if not days.max() > days.min():
        return None
    locator = dates.AutoDateLocator(minticks=3, maxticks=MOST_TICKS + 2)
    marks = np.array(locator.tick_values(*ends))
    marks = marks[(days.min() <= marks) & (marks <= days.max())]
    if len(marks) < 2:
        return None
    moments = dates.num2date(marks)
    years = " to ".join(dict.fromkeys(str(it.year) for it in (moments[0], moments[-1])))
    if (marks % 1 == 0).all() and all(it.day == 1 for it in moments):
        if all(it.month == 1 for it in moments):
            return days, marks, [str(it.year) for it in moments], ""
        is_first = np.diff([it.year for it in moments], prepend=0) > 0
        months = zip(moments, is_first, strict=True)
        return days, marks, [f"{it:%b %Y}" if first else f"{it:%b}" for it, first in months], ""
    clock = "%H:%M:%S" if any(it.second for it in moments) else "%H:%M"
    labels = [
        f"{it:{clock}}" if mark % 1 else f"{it.day} {it:%b}"
        for it, mark in zip(moments, marks, strict=True)
    ]
    names_a_day = (marks % 1 == 0).any()
    return days, marks, labels, years if names_a_day else f"{moments[0].day} {moments[0]:%b %Y}"
