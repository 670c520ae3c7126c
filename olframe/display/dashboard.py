"""The live view of a run. It is a subscriber like any other, and fills the terminal."""

import time
from collections import deque
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table

from olframe.announcements import compiling
from olframe.display.activity import Activity, progress, redrawn
from olframe.display.chart import Curve, chart
from olframe.display.text import console, line, plain
from olframe.protocol import events
from olframe.report.record import coefficient_name, largest
from olframe.report.standings import RANKED_BY
from olframe.report.text import number

COEFFICIENTS_WIDTH = 31
FIGURE_WIDTH = 26
FIGURE_LINES = 3
NEWS_LINES = 2
QUIET_SECONDS = 1.0
"""After so long without a round, the bar gives way to what is being done instead."""


class Dashboard:
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._started: events.RunStarted | None = None
        self._round, self._activity = 0, Activity()
        self._heard, self._is_over = 0.0, False
        self._pace: deque[tuple[float, int]] = deque(maxlen=200)
        self._checkpoint: events.Checkpoint | None = None
        self._history: list[tuple[int, dict[str, float]]] = []
        self._news: deque[str] = deque(maxlen=NEWS_LINES)
        self._drawn: tuple[Any, RenderableType] = (None, "")
        self._live = redrawn(self.render)

    def __enter__(self) -> Self:
        self._live.start()
        return self

    def __exit__(self, error: Any, *_: object) -> None:
        self._live.transient, self._is_over = error is not None or not self._round, True
        self._live.stop()

    def olframe_run_started(self, event: events.RunStarted) -> None:
        self._started = event

    def olframe_rounds_played(self, event: events.RoundsPlayed) -> None:
        self._round, self._heard = event.round, time.monotonic()
        self._pace.append((time.perf_counter(), event.round))

    def olframe_checkpoint(self, event: events.Checkpoint) -> None:
        self._history.append((event.round, dict(event.series)))
        self._checkpoint = event

    def olframe_announced(self, event: events.Announced) -> None:
        if event.topic == "interpreting":  # The learner prints, and needs the terminal for that.
            self._live.transient = True
            self._live.stop()
            self._console.print(plain(event.message, "dim"))
        elif event.topic != "compiling":
            self._news.append(f"round {event.round:,}: {event.topic}: {event.message}")

    def render(self) -> RenderableType:
        if self._started is None:
            return self._activity.render("starting")
        title = line(f"{self._started.learner} on {self._started.env}", "bold")
        news = [line(text, "dim") for text in list(self._news)]
        # The last line stays free for the cursor, or the terminal would scroll.
        body = self._body(self._console.width, self._console.height - 3 - len(news))
        return Group(title, self._progress(self._started.rounds), body, *news)

    def _progress(self, planned: int | None) -> RenderableType:
        if compiling.is_set() or not self._round:
            return self._activity.render("working")
        if time.monotonic() > self._heard + QUIET_SECONDS and not self._is_over:
            return self._activity.render(f"working, after {self._round:,} rounds", self._heard)
        status = f"{self._round:,}" + (f" of {planned:,}" if planned else "") + " rounds"
        if len(pace := list(self._pace)) > 1:
            speed = (pace[-1][1] - pace[0][1]) / (pace[-1][0] - pace[0][0])
            status += f", {speed:,.0f}/s"
            if planned and self._round < planned:
                status += f", {(planned - self._round) / speed:,.0f} s left"
        return progress(self._round, planned, status)

    def _body(self, width: int, height: int) -> RenderableType:
        """Drawn again only when there is a new checkpoint or a new size."""
        checkpoint = self._checkpoint
        if checkpoint is not None and self._drawn[0] != (checkpoint.round, width, height):
            figures = _figures(checkpoint.series, width)
            room = max(height - figures.row_count, 3)
            panels = Table.grid()
            panels.add_row(
                self._curve(width - COEFFICIENTS_WIDTH, room), self._coefficients(checkpoint, room)
            )
            self._drawn = (checkpoint.round, width, height), Group(panels, figures)
        return self._drawn[1]

    def _curve(self, width: int, height: int) -> Panel:
        assert self._started
        history = list(self._history)
        name = next((it for it in RANKED_BY if any(it in each for _, each in history)), "loss")
        rounds, values = np.array([(t, series.get(name, np.nan)) for t, series in history]).T
        return chart(name, [Curve(rounds, values)], self._started.rounds, width, height)

    def _coefficients(self, checkpoint: events.Checkpoint, height: int) -> Panel:
        assert self._started
        world, played = self._started.world, checkpoint.iterate
        columns = [played] if world.truth is None else [played, world.truth]
        table = Table(
            box=None, pad_edge=False, padding=(0, 0, 0, 1), expand=True, header_style="dim"
        )
        for heading in ("", "played", "truth")[: len(columns) + 1]:
            table.add_column(heading, justify="right", no_wrap=True, max_width=12)
        places = np.unique(np.concatenate([largest(column, height) for column in columns]))
        sizes = np.abs([column[places] for column in columns]).max(axis=0)
        for j in places[largest(sizes, height - 3)]:
            name = coefficient_name(world.names, j)
            table.add_row(plain(name, "cyan"), *(f"{column[j]:.3g}" for column in columns))
        return Panel(table, title="largest coefficients", width=COEFFICIENTS_WIDTH, height=height)


def _figures(series: Mapping[str, float], width: int) -> Table:
    across, figures = max(width // FIGURE_WIDTH, 1), Table.grid(padding=(0, 1), expand=True)
    pairs = [(line(name, "cyan"), line(number(value))) for name, value in series.items()]
    for start in range(0, min(len(pairs), FIGURE_LINES * across), across):
        figures.add_row(*(cell for pair in pairs[start : start + across] for cell in pair))
    return figures
