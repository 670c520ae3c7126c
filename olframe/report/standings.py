"""From runs to a leaderboard: means with intervals, grids' winners, and paired differences."""

import functools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import attrs
import numpy as np

from olframe.geometry.vectors import Array
from olframe.report.names import numbers
from olframe.report.record import Record

CONFIDENCE = 0.95
CUMULATIVE = "regret", "excess_risk"
RANKED_BY = *CUMULATIVE, "loss"
"""Unless the user names a series, learners are ranked by the first of these that all have."""
GAINS = "accuracy", "precision", "recall", "wealth"
"""The series in which more is better. In any other, less is."""

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


class Estimate(NamedTuple):
    """A mean over seeds and its Student's t interval, whose ends are NaN for a single seed."""

    mean: Any
    low: Any
    high: Any


@attrs.define(kw_only=True)
class Ranking:
    """One learner on one environment."""

    env: str
    entry: str
    learner: str
    status: str
    """`played`, or what went wrong on some seed. Such a learner has no figures and no rank."""
    note: str
    ranked_by: str
    runs: list[Record] = attrs.field(repr=False)
    """Those that are scored."""
    final: dict[str, Estimate]
    rank: int | None = None
    """From 1. Of a grid, only the point that was best on the tuning seeds has one."""
    difference: Estimate | None = None
    """Its `ranked_by` less the leader's, seed by seed."""
    edges: list[str] = attrs.Factory(list)
    """The parameters in which a grid's winner has the grid's least or greatest value."""

    @property
    def outside(self) -> str:
        """The game's domain, if it played outside it on some seed."""
        return next((run.outside for run in self.runs if run.outside), "")

    @property
    def score(self) -> float:
        mean = self.final[self.ranked_by].mean if self.ranked_by in self.final else math.nan
        return math.inf if math.isnan(mean) else mean

    @property
    def cost(self) -> float:
        """The score with the sign that makes less better. Without one, it is infinite."""
        return _cost(self.ranked_by, self.score) if self.score < math.inf else math.inf

    @property
    def behind(self) -> Estimate | None:
        """The difference with that sign."""
        if self.difference is None or self.ranked_by not in GAINS:
            return self.difference
        mean, low, high = self.difference
        return Estimate(0 - mean, -high, -low)


def estimate(samples: Any) -> Estimate:
    """Along the first axis, which is the seeds'."""
    samples = np.asarray(samples, float)
    with np.errstate(all="ignore"):
        mean, reach = samples.mean(axis=0), math.nan
        if (count := len(samples)) > 1:
            from scipy.special import stdtrit

            spread = (samples - samples[0]).std(axis=0, ddof=1)
            reach = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * spread / math.sqrt(count)
        return Estimate(mean, mean - reach, mean + reach)


def mean_curve(runs: Sequence[Record], series: str) -> tuple[Array, Estimate]:
    """At the checkpoints that the runs share."""
    rounds = functools.reduce(np.intersect1d, (run.curves["round"] for run in runs))
    curves = [run.curves[series][np.searchsorted(run.curves["round"], rounds)] for run in runs]
    return rounds, estimate(np.where(np.isfinite(curves), curves, np.nan))


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def leaderboards(records: Iterable[Record], rank: str | None = None) -> dict[str, list[Ranking]]:
    """For each environment, its learners by rank, then those without one."""
    by_env = grouped(records, lambda record: record.env)
    return {env: _leaderboard(runs, rank) for env, runs in by_env.items()}


def _leaderboard(records: Sequence[Record], rank: str | None) -> list[Ranking]:
    played = [record for record in records if record.status == "played"]
    shared = (name for name in RANKED_BY if all(name in run.final for run in played))
    series = rank or next(shared, "loss")
    board: list[Ranking] = []
    ranked: list[Ranking] = []
    for runs in grouped(records, lambda record: record.entry).values():
        points = grouped(runs, lambda record: record.learner)
        standings = {learner: _standing(own, series) for learner, own in points.items()}
        is_grid = any(run.tuning for run in runs)
        winner = _winner(points, standings) if is_grid else standings[runs[0].learner]
        board += standings.values()
        ranked += [winner] if winner and winner.cost < math.inf else []
    ranked.sort(key=lambda standing: standing.cost)
    for place, standing in enumerate(ranked, 1):
        standing.rank = place
    for standing in board:
        if ranked and standing is not ranked[0] and standing.cost < math.inf:
            standing.difference = _paired(standing, ranked[0])
    return sorted(board, key=lambda it: (it.rank or math.inf, it.cost))


def _cost(series: str, value: float) -> float:
    return -value if series in GAINS else value


def _standing(runs: Sequence[Record], series: str) -> Ranking:
    scored = sorted((run for run in runs if not run.tuning), key=lambda run: run.seed)
    failed = [run for run in scored if run.status != "played"]
    final, status, note = {}, "played", ""
    if failed:
        status, note = failed[0].status, failed[0].reason
        if status != "skipped":
            note = f"on {len(failed)} of {len(scored)} seeds, first on {failed[0].seed}: {note}"
    elif scored:
        figures = [run.final | {"cpu_seconds": run.cpu_seconds} for run in scored]
        names = [name for name in figures[0] if all(name in each for each in figures)]
        final = {name: estimate([each[name] for each in figures]) for name in names}
        note = "" if series in final else f"it has no {series} to be ranked by"
    return Ranking(
        env=runs[0].env,
        entry=runs[0].entry,
        learner=runs[0].learner,
        status=status,
        note=note,
        ranked_by=series,
        runs=scored,
        final=final,
    )


def _winner(points: dict[str, list[Record]], standings: dict[str, Ranking]) -> Ranking | None:
    """The point of a grid that did best on the tuning seeds; the first of equals."""
    series, means = next(iter(standings.values())).ranked_by, {}
    for learner, runs in points.items():
        scores = [run.final.get(series, math.nan) for run in runs if run.tuning]
        if scores and np.isfinite(scores).all():
            means[learner] = _cost(series, math.fsum(scores) / len(scores))
    if not means:
        return None
    winner = standings[min(means, key=means.__getitem__)]
    runs = points[winner.learner]
    if winner.final and len({run.final[series] for run in runs if series in run.final}) == 1:
        winner.note = f"best of {len(points)} in hindsight, since the seed changes nothing here"
    elif winner.final:
        winner.note = f"best of {len(points)} on {len(runs) - len(winner.runs)} other seeds"
    winner.edges = _edges(winner.learner, points)
    return winner


def _edges(winner: str, points: Iterable[str]) -> list[str]:
    """Nothing lies below a least value of 0, so that is no edge."""
    families = grouped((it for point in points for it in numbers(point)), lambda it: it[:2])
    edges = []
    for key, rest, value in numbers(winner):
        values = [setting.value for setting in families[key, rest]]
        if min(values) < max(values) and (value == max(values) or 0 != value == min(values)):
            edges.append(key)
    return edges


def _paired(standing: Ranking, leader: Ranking) -> Estimate | None:
    series = standing.ranked_by
    leading = {run.seed: run.final[series] for run in leader.runs}
    gaps = [run.final[series] - leading[run.seed] for run in standing.runs if run.seed in leading]
    return estimate(gaps) if gaps else None
