"""A report's tables for a paper. They need the package booktabs."""

import re
from collections.abc import Iterator, Sequence

from olframe.report import board
from olframe.report.forecasts import ForecasterLoss
from olframe.report.labels import Labels
from olframe.report.standings import Ranking, grouped
from olframe.report.text import number

_SPELT = {
    **{special: "\\" + special for special in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row, these would be read as options of the rule or the break before it.
    "[": "{[}",
    "*": "{*}",
    "ℓ": r"$\ell$",
    board.EDGE: r"$^\dagger$",
    board.OUTSIDE: r"$^\ddagger$",
}


def leaderboard(env: str, standings: Sequence[Ranking], labels: Labels) -> Iterator[str]:
    """The ranked learners of an environment. What a caption must say is in comments."""
    if not (ranked := [standing for standing in standings if standing.rank]):
        return
    table = board.table(ranked, board.headline(ranked))
    notes = [labels(env), board.size(ranked[0])]
    if len(ranked[0].runs) > 1:
        notes.append("means over seeds, with half the 95% interval")
    notes += [f"{labels(learner)}: {note}" for learner, note in board.notes(standings)]
    header = [
        "learner",
        *(_label(name, labels, board.heading(name, labels)) for name in table.header),
    ]
    rows = [
        [_label(row.learner, labels, labels(row.learner)) + _text(row.marks)]
        + [_figure(cell) for cell in row.cells]
        for row in table.rows
    ]
    yield from _tabular(notes, header, rows)


def mean_losses(losses: Sequence[ForecasterLoss], labels: Labels) -> Iterator[str]:
    for series, own in grouped(losses, lambda row: row.series).items():
        rows = [
            [_label(row.name, labels, labels(row.name)), _figure(number(row.loss))]
            for row in sorted(own, key=lambda row: row.loss)
        ]
        header = ["forecaster", _label("loss", labels, labels.axis("loss"))]
        yield from _tabular([labels(series)], header, rows)


def _tabular(notes: list[str], header: list[str], rows: list[list[str]]) -> Iterator[str]:
    yield from (f"% {Labels()(note)}" for note in notes if note)
    yield rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}"
    yield from (r"\toprule", " & ".join(header) + r" \\", r"\midrule")
    yield from (" & ".join(row) + r" \\" for row in rows)
    yield from (r"\bottomrule", r"\end{tabular}", "")


def _label(name: str, labels: Labels, shown: str) -> str:
    if not (labels.math and name in labels.given):
        return _text(shown)
    pieces = re.split(r"(\$[^$]+\$)", shown)
    return "".join(piece if place % 2 else _text(piece) for place, piece in enumerate(pieces))


def _text(text: str) -> str:
    return text.translate(str.maketrans(_SPELT))


def _figure(cell: str) -> str:
    cell = re.sub(r"e([+-]\d+)", lambda power: rf" \times 10^{{{int(power[1])}}}", cell)
    cell = cell.replace(",", "{,}").replace("±", r"\pm").replace("inf", r"\infty")
    return f"${cell}$" if cell else ""
