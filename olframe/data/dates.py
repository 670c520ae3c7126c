"""Dates and times as people write them. Nothing here depends on today's date or on the locale."""

import functools
import itertools
import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import NamedTuple

import attrs

from olframe.data.cells import quoted
from olframe.durations import DAY

_EPOCH = date(1970, 1, 1).toordinal()
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
DATE_LIKE = re.compile(
    rf"{_WEEKDAY}(?:(?:19|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d|\d{{4}})"
    rf"|(?:\d\d?(?:st|nd|rd|th)?[-. ]*)?{_MONTH}[-. ]+(?:\d\d?(?:st|nd|rd|th)?,? )?\d{{2,4}}"
    r"|(?:19|20)\d\d(?:[-/m](?:0[1-9]|1[0-2])|[- ]?(?:q[1-4]|w\d\d))|\d\d?:\d\d(?::\d\d)?"
    r")(?:[ t,].*)?",
    re.IGNORECASE | re.DOTALL,
)

_ZONES = {"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3}
_CLOCK = re.compile(
    r"(?:^|[ t,_]+)(?P<hour>\d\d?)"
    r"(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m))"
    rf"(?: ?(?P<half>[ap])\.?m\.?)?(?: ?\(?(?P<zone>{'|'.join(_ZONES)})\)?)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?$"
)
_INTERVAL = re.compile(r" (?:-|–|to) |–|^(\d\d?:\d\d)-\d\d?:\d\d$")
_HOURS = re.compile(r"(\d\d?) ?[-–] ?(\d\d?)")

# Each is tried on a date's words and numbers, with single spaces between them.
FORMATS = (
    *("%Y %m %d", "%Y %m", "%m %Y", "%Y m %m", "%G w %V %u"),
    *("%d %b %Y", "%b %d %Y", "%Y %b %d", "%b %Y", "%Y %b", "%d %b %y", "%b %d %y", "%b %y"),
)
ORDERED_FORMATS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
}
_MONTH_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
ANY_ORDER = "any"


class DateError(ValueError):
    """What is wrong with a date, as the rest of a sentence that begins with it."""


class AmbiguousDateError(DateError):
    """A later date of the column may yet settle it."""


class Moment(NamedTuple):
    date: str
    """As it is written. It is empty for a time of day alone."""
    seconds: float
    offset: float | None
    """From UTC, in seconds."""


def moment(text: str) -> Moment:
    """A cell's parts. An interval is known by its start."""
    text = re.sub(rf"^{_WEEKDAY}", "", " ".join(text.lower().split()))
    if (hours := _HOURS.fullmatch(text)) and (int(hours[2]) - int(hours[1])) % 24 == 1:
        text = f"{hours[1]}:00"
    if interval := _INTERVAL.search(text):
        start = interval[1] or text[: interval.start()]
        if _CLOCK.search(text[interval.end() :]) is None or _CLOCK.search(start):
            text = start
    if not (clock := _CLOCK.search(text)):
        return Moment(text, 0.0, None)
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    second = float((clock["second"] or "0").replace(",", "."))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    seconds = 3600 * hour + 60 * minute + second
    if seconds > DAY or minute > 59 or second > 60:
        raise DateError("is no time of day")
    offset = 3600 * _ZONES[clock["zone"]] if clock["zone"] else None
    if clock["sign"]:
        size = 3600 * int(clock["hours"]) + 60 * int(clock["minutes"] or 0)
        offset = size if clock["sign"] == "+" else -size
    return Moment(text[: clock.start()].rstrip(" -"), seconds, offset)


@functools.lru_cache(maxsize=1 << 16)
def readings(written: str) -> dict[str, date]:
    """The day that a date stands for, under each order of its parts that fits it."""
    if not written:
        return {ANY_ORDER: date(2000, 1, 1)}
    words = _words(written)
    if day := _parsed(words, FORMATS):
        return {ANY_ORDER: day}
    found = {order: _parsed(words, formats) for order, formats in ORDERED_FORMATS.items()}
    return {order: day for order, day in found.items() if day}


def _words(written: str) -> list[str]:
    """A quarter becomes its first month, and a week its Monday."""
    written = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", written)
    written = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", written)
    words = re.findall(rf"{_MONTH}\b|[a-z]+|\d+|[^-/., ]", written)
    if "q" in words and len(words) == 3:
        words = words[2:] + words[:2] if words[0] == "q" else words
        return [words[0], str(3 * int(words[2]) - 2)] if words[2].isdecimal() else words
    return [*words, "1"] if words[1:2] == ["w"] and len(words) == 3 else words


def _parsed(words: list[str], formats: Sequence[str]) -> date | None:
    """Months' names become marked numbers, since `%b` would follow the program's locale."""
    numbered = [
        f"M{_MONTH_NAMES.index(word[:3]) + 1}" if re.fullmatch(_MONTH, word) else word
        for word in words
    ]
    for pattern in formats:
        try:
            return datetime.strptime(" ".join(numbered), pattern.replace("%b", "M%m")).date()
        except ValueError:
            continue
    return None


@attrs.define
class TimeFormat:
    """What has been settled about a column of times. It holds for every later table."""

    date_order: str | None = None
    numeric: bool | None = None

    def settle(self, dates: Sequence[str]) -> None:
        """Choose the order of day, month and year, if a column's distinct dates leave only one."""
        ordered = [it for it in dates if readings(it) and ANY_ORDER not in readings(it)]
        if self.date_order or not ordered:
            return
        orders = list(ORDERED_FORMATS)
        for written in ordered:
            # Nobody writes the month first between points.
            fitting = readings(written).keys() - ({"month-first"} if "." in written else set())
            orders = [order for order in orders if order in fitting] or orders
        if len(orders) > 1 and "year-first" in orders:
            years = [readings(it).get("year-first", date.min).year for it in ordered]
            if _mostly_changes(years):
                orders.remove("year-first")
        if len(orders) == 1:
            self.date_order = orders[0]

    def midnight(self, written: str) -> float:
        """The seconds from 1970 to the start of a date. It may raise `DateError`."""
        found = readings(written)
        if not found:
            raise DateError("is no time that can be read: write it like 2024-01-31 18:00")
        if ANY_ORDER not in found and self.date_order:
            if self.date_order not in found:
                raise DateError(f"is not a {self.date_order} date")
            found = {self.date_order: found[self.date_order]}
        if len(set(found.values())) > 1:
            ways = {2: "two", 3: "three"}[len(found)]
            raise AmbiguousDateError(
                f"can be read {ways} ways: give --date-order {' or '.join(found)}"
            )
        return float(DAY * (next(iter(found.values())).toordinal() - _EPOCH))

    def check_years(self, dates: Sequence[str]) -> None:
        """Refuse years of two digits that may be days, or may lie in the other century."""
        short = [it for it in dates if it and not re.search(r"\d{4}", it)]
        years = [1970 + self.midnight(it) / DAY / 365.25 for it in short]
        if years and max(years) - min(years) > 60:
            raise DateError(f"is among dates such as {quoted(short[0])}: write the years in full")
        pairs = [words for it in short if len(words := _words(it)) == 2]
        if _mostly_changes([year for _, year in pairs]) and not _mostly_changes(
            [month for month, _ in pairs]
        ):
            raise DateError(
                "may be a month and a day, or a month and a year: write the year in full"
            )


def _mostly_changes(values: Sequence[object]) -> bool:
    """From one date to the next, the year seldom does."""
    changes = [before != after for before, after in itertools.pairwise(values)]
    return 2 * sum(changes) > len(changes)
