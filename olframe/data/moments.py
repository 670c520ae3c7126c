"""A cell of a column of dates, as the clock and the calendar on the wall showed it."""

import contextlib
import datetime
from collections.abc import Sequence

from olframe.data.cells import CellError, quoted
from olframe.data.dates import DateError, TimeFormat, moment, readings

When = datetime.datetime | datetime.time
_EPOCH = datetime.datetime(1970, 1, 1)


def is_readable(text: str) -> bool:
    """Whether it is a date or a time of day, in some order of its parts."""
    try:
        return bool(text and (_standard(text) or readings(moment(text).date)))
    except DateError:
        return False


def read_moments(texts: Sequence[str | None], times: TimeFormat) -> list[When | None]:
    """An offset from UTC is dropped. The texts may settle the order of day and month in `times`."""
    found: list[When | None] = [_standard(text) if text else None for text in texts]
    others = {at: text for at, text in enumerate(texts) if text and not found[at]}
    at = 0
    try:
        parts = {}
        for at, text in others.items():
            parts[at] = moment(text)
        times.settle(list(dict.fromkeys(it.date for it in parts.values())))
        for at, (date, seconds, _) in parts.items():
            when = _EPOCH + datetime.timedelta(seconds=times.midnight(date) + seconds)
            found[at] = when if date else when.time()
    except DateError as error:
        raise CellError(at, f"{quoted(others[at])} {error}") from None
    return found


def _standard(text: str) -> datetime.datetime | None:
    with contextlib.suppress(ValueError):
        return datetime.datetime.fromisoformat(text).replace(tzinfo=None)
    return None
