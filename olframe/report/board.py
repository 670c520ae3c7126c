"""A leaderboard as lines of text, for the terminal, the page and LaTeX alike."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from olframe.report.labels import Labels
from olframe.report.standings import Estimate, Ranking
from olframe.report.text import number

BESIDE = {"growth": "growth", "effective_nonzeros": "non-zeros", "cpu_seconds": "CPU s"}
"""The series that stand next to the one that ranks, with short headings for a terminal."""
BEHIND = "less the leader's"
EDGE, OUTSIDE = "†", "‡"


class Line(NamedTuple):
    learner: str
    ranked: bool
    rank: str
    marks: str
    cells: list[str]


class Figures(NamedTuple):
    header: list[str]
    """The series, and `BEHIND` after the first if there are several learners."""
    rows: list[Line]


def headline(board: Sequence[Ranking]) -> list[str]:
    """The series that ranks, and those beside it."""
    first = board[0].ranked_by
    return [first, *(n for n in BESIDE if n != first and any(n in it.final for it in board))]


def table(board: Sequence[Ranking], series: Sequence[str]) -> Figures:
    several, rows = len(board) > 1, []
    for it in board:
        cells = [shown(it.final.get(name)) for name in series]
        if several:
            cells.insert(1, shown(it.difference))
        rank = str(it.rank) if it.rank and several else ""
        rows.append(Line(it.learner, bool(it.rank), rank, marks(it), cells))
    return Figures([series[0], BEHIND, *series[1:]] if several else list(series), rows)


def heading(series: str, labels: Labels) -> str:
    return labels(series) if series in labels.given else labels.axis(series).replace("_", " ")


def marks(standing: Ranking) -> str:
    """The signs after a learner's name, which `notes` explains."""
    signs = (EDGE if standing.edges else "") + (OUTSIDE if standing.outside else "")
    return f" {signs}" if signs else ""


def size(standing: Ranking) -> str:
    first, seeds = standing.runs[0], len(standing.runs)
    if seeds > 1:
        return f"{first.rounds:,} rounds, {seeds} seeds"
    return f"{first.rounds:,} rounds" + (f", seed {first.seed}" if first.seed else "")


def shown(figure: Estimate | None) -> str:
    """The mean ± half its interval, to the digits that the interval leaves meaningful."""
    if figure is None or math.isnan(figure.mean):
        return ""
    reach = figure.high - figure.mean
    if not 0 < reach < math.inf:
        return number(figure.mean)
    digits = 1 - math.floor(math.log10(reach))
    if digits > 6 or max(abs(figure.mean), reach) >= 1e9:
        return f"{figure.mean:.4g} ± {reach:.2g}"
    return f"{figure.mean:,.{max(digits, 0)}f} ± {reach:,.{max(digits, 0)}f}"


def notes(board: Sequence[Ranking]) -> list[tuple[str, str]]:
    """What must be said beside the figures, each with the learner that it concerns."""
    return [(standing.learner, note) for standing in board for note in _notes(standing)]


def _notes(it: Ranking) -> Iterator[str]:
    if it.note:
        yield it.note if it.status == "played" else f"{it.status}: {it.note}"
    if it.edges and it.final:
        yield f"{EDGE} at its grid's edge in {' and '.join(it.edges)}: a wider grid may do better"
    if it.outside and it.final:
        yield f"{OUTSIDE} plays outside {it.outside}, to which the comparator is held"
