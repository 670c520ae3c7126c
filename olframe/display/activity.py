"""Signs of life, so that compiling and other long work never look like a stall."""

import contextlib
import sys
import time
from collections.abc import Callable

from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table

from olframe.announcements import compiling, phases
from olframe.display.text import console, line


class Activity:
    """A spinner, what is being done, and the seconds since that began."""

    def __init__(self) -> None:
        self._spinner, self._doing, self._since = Spinner("dots", style="cyan"), "", 0.0

    def render(self, otherwise: str, not_before: float = 0.0) -> RenderableType:
        """It says `otherwise` where no phase is named. `not_before` restarts the seconds."""
        doing = list(phases) or [otherwise]
        if compiling.is_set():
            doing = ["compiling for this machine; later runs skip this"]
        now = time.monotonic()
        if doing[0] != self._doing:
            self._doing, self._since = doing[0], now
        seconds = now - max(self._since, not_before)
        self._spinner.update(text=line(f"{seconds:.0f} s: {', '.join(doing)}"))
        return self._spinner


def progress(done: int, planned: int | None, status: str) -> RenderableType:
    bar = Table.grid(padding=(0, 1), expand=True)
    bar.add_column(ratio=1)
    bar.add_row(ProgressBar(planned, done), line(status))
    return bar


def redrawn(render: Callable[[], RenderableType], above: bool = False) -> Live:
    """A view on standard error that is erased at the end. With `above`, prints go above it."""
    return Live(
        console=console(stderr=True),
        get_renderable=render,
        refresh_per_second=5,
        transient=True,
        redirect_stdout=above,
    )


def working(doing: str, live: bool = True) -> contextlib.AbstractContextManager:
    """Show an `Activity` while the block runs, if standard error is a terminal."""
    if not (live and sys.stderr.isatty()):
        return contextlib.nullcontext()
    activity = Activity()
    return redrawn(lambda: activity.render(doing), above=sys.stdout.isatty())
