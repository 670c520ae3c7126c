"""A verdict as rows of a report's files."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from olframe.comparators.verdict import Verdict
from olframe.report.forecasts import MIX


class Statement(NamedTuple):
    """Its kind is `sentence`, `score`, `title`, `remark` or `note`."""

    kind: str
    text: str


class ScoreRow(NamedTuple):
    """The role is `mix`, `rival` or `expert`."""

    name: str
    role: str
    score: str
    value: float


class PartRow(NamedTuple):
    """A `Part`, by `series` or by `horizon`."""

    by: str
    name: str
    rows: int
    score: float
    mean_score: float
    relative: float


def verdict_rows(verdict: Verdict) -> Iterator[Any]:
    yield Statement("sentence", str(verdict))
    yield Statement("score", verdict.score)
    yield Statement("title", verdict.title)
    yield from (Statement("remark", text) for text in verdict.remarks)
    roles = {"mix": {MIX: verdict.own}, "rival": verdict.rivals, "expert": verdict.experts}
    for role, scored in roles.items():
        for name, figures in scored.items():
            yield from (ScoreRow(name, role, *figure) for figure in figures.items())
    yield from (PartRow("horizon", *part) for part in verdict.by_horizon)
    yield from (PartRow("series", *part) for part in verdict.by_series)
