"""A sweep's leaderboards in the terminal, live and at the end."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import attrs
from rich.console import Group, RenderableType
from rich.table import Table

from olframe.display.activity import Activity, progress, redrawn
from olframe.display.chart import COLOURS, Curve, chart
from olframe.display.text import console, line, plain
from olframe.report.board import BESIDE, headline, marks, notes, shown
from olframe.report.names import short_names
from olframe.report.standings import Ranking, leaderboards, mean_curve
from olframe.report.text import number
from olframe.sweep.comparison import Comparison

LEAST_CHART = 12
"""The lines that the live tables leave to the curves."""


class Leaderboard:
    """Keeps the latest state of a sweep, and shows it if standard error is a terminal."""

    def __init__(self) -> None:
        self.latest: Comparison | None = None
        self._console, self._activity = console(stderr=True), Activity()
        self._drawn: tuple[object, RenderableType] = None, ""

    def watch(self, comparison: Comparison) -> None:
        self.latest = comparison

    def showing(self, live: bool = True) -> contextlib.AbstractContextManager:
        if not (live and self._console.file.isatty()):
            return contextlib.nullcontext()
        return redrawn(self.render)

    def render(self) -> RenderableType:
        if (comparison := self.latest) is None:
            return self._activity.render("starting")
        # The last line stays free for the cursor, or the terminal would scroll.
        key = comparison, self._console.width, self._console.height - 3
        if self._drawn[0] != key:
            self._drawn = key, _race(*key)
        bar = progress(len(comparison.records), comparison.planned, _count(comparison))
        return Group(bar, self._activity.render(_doing(comparison)), self._drawn[1])


def _doing(comparison: Comparison) -> str:
    if comparison.finished:
        return "finishing"
    begun = {record.entry for record in comparison.records}
    tuning = begun and all(record.tuning for record in comparison.records)
    doing = "tuning the grids on other seeds" if tuning else "playing"
    if begun.issuperset(comparison.entries):
        return doing
    return f"{doing}; a learner's first run may compile it"


def _race(comparison: Comparison, width: int, height: int) -> RenderableType:
    """The ranked rows of as many environments as fit, and the first one's curves."""
    boards, entries = comparison.boards, list(comparison.entries)
    if not any(standing.rank for standing in comparison.summary):
        # So far there are only the runs that tune grids, whose points race each other.
        points = [attrs.evolve(it, entry=it.learner, tuning=False) for it in comparison.records]
        boards = leaderboards(points, comparison.rank)
        entries = list(dict.fromkeys(point.entry for point in points))
    ranked = {env: rows for env, it in boards.items() if (rows := [r for r in it if r.rank])}
    colours = {entry: COLOURS[place % len(COLOURS)] for place, entry in enumerate(entries)}
    parts: list[RenderableType] = []
    room, drawn = height - LEAST_CHART, list[Ranking]()
    for env, rows in ranked.items():
        if room < 3 and parts:
            break
        rows = rows[: max(room - 2, 1)]
        parts += [line(env, "bold"), _table(rows, colours)]
        room, drawn = room - len(rows) - 2, drawn or rows[: len(COLOURS)]
    if drawn:
        series, curves = drawn[0].ranked_by, []
        for it in (it for it in drawn if all(series in run.curves for run in it.runs)):
            rounds, figure = mean_curve(it.runs, series)
            curves.append(Curve(rounds, figure.mean, colours[it.entry]))
        parts.insert(2, chart(series, curves, None, width, LEAST_CHART + room))
    return Group(*parts)


def print_comparison(comparison: Comparison) -> None:
    out = console()
    if not out.is_terminal:  # A file or a pipe has room for long specs.
        out.width = 1000
    out.print(Group(*_boards(comparison)))
    ending = _count(comparison)
    if any(len(standing.runs) > 1 for standing in comparison.summary):
        ending += ". ± is half the 95% interval over seeds; “behind” is paired."
    out.print(plain(ending, "dim"), soft_wrap=True)


def _count(comparison: Comparison) -> str:
    stored = f", {comparison.resumed:,} from the store" if comparison.resumed else ""
    return f"{len(comparison.records):,} of {comparison.planned:,} runs{stored}"


def _boards(comparison: Comparison) -> Iterator[RenderableType]:
    for env, board in comparison.boards.items():
        yield plain(env, "bold")
        if scored := [standing for standing in board if standing.final]:
            yield _table(scored)
        yield from (plain(f"{learner}: {note}", "dim") for learner, note in notes(board))
        yield ""


def _table(board: Sequence[Ranking], colours: Mapping[str, str] | None = None) -> Table:
    """With the entries' `colours` it is the curves' legend, and has one short line for each."""
    first, *beside = headline(board)
    names = short_names(it.learner for it in board) if colours else {}
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column(justify="right", no_wrap=True)
    table.add_column("learner", overflow="fold")
    for heading in (first, "behind", *(BESIDE[name] for name in beside)):
        table.add_column(plain(heading), justify="right", no_wrap=True)
    for it in board:
        cells = [shown(it.final.get(first)), shown(it.behind)]
        cells += [
            number(float(f"{it.final[name].mean:.3g}")) if name in it.final else ""
            for name in beside
        ]
        name = names.get(it.learner, it.learner) + marks(it)
        who = line(name, colours[it.entry]) if colours else plain(name, "cyan")
        table.add_row(str(it.rank or ""), who, *map(plain, cells), style="" if it.rank else "dim")
    return table
