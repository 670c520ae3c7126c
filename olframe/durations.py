"""Lengths of time, as they are typed: 36h, 1d, 2w, 3mo."""

import re
from typing import Any, NamedTuple

import numpy as np

from olframe.errors import InputError

DAY = 86_400
_SECONDS = {"w": 7 * DAY, "d": DAY, "h": 3600, "min": 60, "s": 1}
_MONTHS = {"y": 12, "q": 3, "mo": 1}
_TYPED = re.compile(
    r"(\d+(?:\.\d+)?) ?(?:(y)(?:ears?)?|(q)(?:uarters?)?|(mo)(?:nths?)?|(w)(?:eeks?)?|(d)(?:ays?)?"
    r"|(h)(?:ours?)?|(min)(?:utes?)?|(s)(?:econds?)?|(m))"
)
_FIRST_MONDAY = 4 * DAY


class Duration(NamedTuple):
    """Seconds, or else whole months, which differ in length. Times are seconds since 1970."""

    seconds: float = 0.0
    months: int = 0

    def __str__(self) -> str:
        amount, units = (self.months, _MONTHS) if self.months else (self.seconds, _SECONDS)
        unit = next((it for it, size in units.items() if amount >= size and not amount % size), "s")
        return f"{amount / units[unit]:.15g}{unit}"

    def times(self, count: int) -> "Duration":
        return Duration(count * self.seconds, count * self.months)

    def after(self, times: Any) -> Any:
        """A month's last day, or one that the later month lacks, becomes that month's last."""
        if not self.months:
            return times + self.seconds
        months = _month_of(times)
        later = _start_of(months + self.months) + times - _start_of(months)
        last_day = _start_of(months + self.months + 1) - DAY + times % DAY
        return np.where(_month_of(times + DAY) > months, last_day, np.minimum(later, last_day))

    def floor(self, times: Any) -> Any:
        """The start of each time's period: days begin at midnight, and weeks on Monday."""
        if self.months:
            return _start_of(_month_of(times) // self.months * self.months)
        return times - (times - _FIRST_MONDAY) % self.seconds


def duration(typed: Any) -> Duration | None:
    """None for what is no duration, such as a plain number or a column's name."""
    if isinstance(typed, np.timedelta64):
        unit, _ = np.datetime_data(typed.dtype)
        typed = (
            f"{typed.astype('m8[M]').astype(int)}mo"
            if unit in "YM"
            else f"{typed / np.timedelta64(1, 's'):f}s"
        )
    elif hasattr(typed, "total_seconds"):
        typed = f"{typed.total_seconds():f}s"
    found = _TYPED.fullmatch(typed.strip().lower()) if isinstance(typed, str) else None
    if not found:
        return None
    amount, unit = float(found[1]), found[found.lastindex or 0]
    if unit == "m":
        raise InputError(f"{typed} may be minutes or months: write {found[1]}min or {found[1]}mo")
    if unit in _SECONDS:
        return Duration(seconds=amount * _SECONDS[unit])
    if amount * _MONTHS[unit] % 1 or amount > 10_000:
        raise InputError(f"{typed} must be a whole number of months, and at most 10,000 years")
    return Duration(months=int(amount * _MONTHS[unit]))


def _month_of(times: Any) -> Any:
    return np.floor(times).astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def _start_of(months: Any) -> Any:
    return months.astype("datetime64[M]").astype("datetime64[s]").astype(float)
