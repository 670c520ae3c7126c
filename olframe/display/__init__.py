"""What is shown in a terminal."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def watching() -> Iterator[list[Any]]:
    """The subscribers that show a run as it goes: the dashboard on a terminal, otherwise none."""
    if not sys.stderr.isatty():
        yield []
        return
    from olframe.display.dashboard import Dashboard

    with Dashboard() as dashboard:
        yield [dashboard]
