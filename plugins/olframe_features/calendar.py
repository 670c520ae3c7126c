"""The hour, the weekday and the season of a date."""

import datetime
import functools
import math
from collections.abc import Mapping

import attrs

import olframe

When = datetime.datetime | datetime.time
NUMBERS = "time_of_day", "day_of_week", "day_of_year"
NAMES = {
    "hour": [str(hour) for hour in range(24)],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "month": ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"],
}


@attrs.frozen
class Calendar(olframe.Feature):
    """The categories `hour(column)`, `weekday(column)` and `month(column)` of a date.

    They are those of the clock as the cell shows it, whatever its offset from UTC.
    """

    column: str | None = None
    """By default, every column of dates."""

    def needs(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    def derive(self, kinds: Mapping[str, olframe.ColumnKind]) -> list[olframe.Derived]:
        if self.column is not None and kinds[self.column] != "dates":
            problem = f"{self.column!r} holds {kinds[self.column]}, not dates"
            raise olframe.InputError(f"calendar: {problem}")
        return [
            olframe.Derived(
                f"{part}({name})",
                "counts",
                (name,),
                functools.partial(_category, part),
                {"op": "calendar", "part": part, "names": names},
            )
            for name in self.needs() or [name for name in kinds if kinds[name] == "dates"]
            for part, names in NAMES.items()
        ]


def calendar_numbers(column: str) -> list[olframe.Derived]:
    """The time of day in hours, and the days of the week and of the year, each from 0."""
    return [
        olframe.Derived(
            f"{part}({column})",
            "numbers",
            (column,),
            functools.partial(_number, part),
            {"op": "calendar", "part": part, "names": None},
        )
        for part in NUMBERS
    ]


def is_calendar_number(name: str) -> bool:
    return name.endswith(")") and name.partition("(")[0] in NUMBERS


def _number(part: str, when: When) -> float:
    if part in ("hour", "time_of_day"):
        return when.hour + (when.minute / 60 if part == "time_of_day" else 0)
    if not isinstance(when, datetime.datetime):
        return math.nan
    if part == "month":
        return when.month - 1
    return when.timetuple().tm_yday - 1 if part == "day_of_year" else when.weekday()


def _category(part: str, when: When) -> dict[str, float]:
    number = _number(part, when)
    return {} if math.isnan(number) else {NAMES[part][int(number)]: 1.0}
