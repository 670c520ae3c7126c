"""Figures of runs: a series against the rounds or a swept parameter, and coefficient paths."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.report.canvas import COLOURS, GREY, Drawing, pen, scale_to
from olframe.report.labels import Labels
from olframe.report.names import numbers, short_names
from olframe.report.record import BOUND, Point, Record
from olframe.report.standings import CUMULATIVE, RANKED_BY, Estimate, Ranking, grouped, mean_curve

FIRST = *CUMULATIVE, "loss", "effective_nonzeros", "l1_gap"
"""These series come first, on logarithmic axes."""
BANDS = " Bands are 95% intervals of the mean over seeds."
NOT_DRAWN = "round", "precision", "recall", BOUND
LOOSE = 30
"""A bound this many times the regrets would flatten them, so it gets a second figure."""
MOST_PATHS = 3
"""Coefficient paths are drawn for this many of an environment's best learners."""
EVERY_POINT: dict[str, Any] = {"markevery": None}
STEPS = "step", "rate", "eta", "lr", "learning_rate", "step_size"
"""Grids in any of these parameters share one figure."""


class Sweep(NamedTuple):
    """Standings whose specs differ only in the number `key`, by its value."""

    key: str
    rest: str
    points: dict[float, Ranking]


class Trace(NamedTuple):
    label: str
    pen: dict[str, Any]
    points: dict[float, Ranking]


def draw_runs(axes: Axes, runs: Sequence[Record], series: str, **style: Any) -> Array:
    """Draw a series' mean and its band. Returns the values that should be in view."""
    rounds, figure = mean_curve(runs, series)
    (line,) = axes.plot(rounds, figure.mean, **style)
    _band(axes, rounds, figure, line.get_color())
    return figure.mean[rounds >= (0 if _is_even(rounds) else _first_shown(rounds[-1]))]


def plot(
    runs: Mapping[str, Sequence[Record]], series: str | None, axes: Axes | None, **style: Any
) -> Axes:
    """Draw on the user's axes, or on new ones, a curve for each label's runs."""
    everyone = [run for own in runs.values() for run in own]
    known = [name for name in everyone[0].curves if all(name in run.curves for run in everyone)]
    series = series or next((name for name in RANKED_BY if name in known), "loss")
    if series not in known:
        raise InputError(f"there is no series {series!r} to plot, only {', '.join(known[1:])}")
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.subplots()[1]
    fresh = not axes.has_data()
    for place, (label, own) in enumerate(runs.items()):
        draw_runs(
            axes, own, series, label=label, **(pen(place) | style if len(runs) > 1 else style)
        )
    logarithmic = fresh and not _is_even(everyone[0].curves["round"])
    if fresh:  # Otherwise the scales and the titles are the user's.
        axes.set_xscale("log" if logarithmic else "linear")
        axes.set_xlabel(axes.get_xlabel() or "round")
        axes.set_ylabel(axes.get_ylabel() or Labels().drawn(series, axis=True))
    if series in FIRST and (logarithmic or axes.get_yscale() == "log"):
        positive = all(run.curves[series][-1] > 0 for run in everyone)
        if positive:
            axes.set_yscale("log", nonpositive="mask")
        else:
            axes.set_yscale("symlog")
    axes.legend()
    return axes


@attrs.frozen
class RunFigures:
    labels: Labels
    entries: Sequence[str]
    """In the order of their colours, which are the same in every figure."""

    def of_environment(self, board: Sequence[Ranking]) -> Iterator[Drawing]:
        ranked = [standing for standing in board if standing.rank]
        names = {name: None for it in ranked for name in it.runs[0].curves}
        bands = BANDS if any(len(standing.runs) > 1 for standing in ranked) else ""
        for series in sorted(names, key=lambda name: (*FIRST, name).index(name)):
            having = [it for it in ranked if all(series in run.curves for run in it.runs)]
            if series in NOT_DRAWN or not having:
                continue
            caption = f"{self.labels.axis(series)} against the round.{bands}"
            bounded = [it for it in having if series == "regret" and BOUND in it.runs[0].curves]
            top = LOOSE * max(run.curves[series][-1] for it in having for run in it.runs)
            near = [it for it in bounded if it.runs[0].curves[BOUND][-1] <= top]
            yield Drawing(series, caption, functools.partial(self._curves, having, series, near))
            if len(near) < len(bounded):
                draw = functools.partial(self._curves, having, series, bounded)
                yield Drawing("regret-bound", "the regret beside its worst-case bound.", draw)
        yield from self._sensitivities(board)
        for standing in ranked[:MOST_PATHS]:
            if paths := (run := standing.runs[0]).paths:
                known = "" if math.isnan(paths[0].truth) else " Dotted lines are the truth."
                caption = f"the largest coefficients of {self.labels(run.learner)}.{known}"
                yield Drawing("coefficients", caption, functools.partial(self._paths, paths))

    def across_environments(self, boards: Mapping[str, Sequence[Ranking]]) -> Iterator[Drawing]:
        ranked = [standing for board in boards.values() for standing in board if standing.rank]
        for key, rest, members in _families(ranked, lambda standing: standing.env):
            by_entry = grouped(members, lambda member: member[1].entry)
            names = self._names({entry: entry for entry in by_entry})
            traces = [Trace(names[it], self._pen(it), dict(own)) for it, own in by_entry.items()]
            yield self._sweep([key], traces, [], f", on {self.labels(rest)}.")

    def _sensitivities(self, board: Sequence[Ranking]) -> Iterator[Drawing]:
        """Every learner's grid in one parameter, with the ranked learners that have none."""
        sweeps = [
            (entry, Sweep(key, rest, dict(members)))
            for entry, points in grouped(board, lambda standing: standing.entry).items()
            for key, rest, members in _families(points, lambda standing: standing.learner)
        ]
        for own in grouped(sweeps, lambda it: "step" if it[1].key in STEPS else it[1].key).values():
            winning = [it for it in own if any(point.rank for point in it[1].points.values())]
            own = (winning or own[: len(COLOURS)]) if len(own) > len(COLOURS) else own
            entries = [entry for entry, _ in own]
            others = [it for it in board if it.rank and it.entry not in entries]
            alone = {sweep.rest: entry for entry, sweep in own if entries.count(entry) == 1}
            specs = {sweep.rest: alone.get(sweep.rest, sweep.rest) for _, sweep in own}
            names = self._names(specs | {it.learner: it.entry for it in others})
            traces = [
                Trace(names[sweep.rest], self._pen(entry, entries[:at].count(entry)), sweep.points)
                for at, (entry, sweep) in enumerate(own)
            ]
            levels = [Trace(names[it.learner], self._pen(it.entry), {0: it}) for it in others]
            keys = list(dict.fromkeys(sweep.key for _, sweep in own))
            level = " A level line is a learner with no such grid." if levels else ""
            yield self._sweep(keys, traces, levels, f". The ranked points are ringed.{level}", True)

    def _names(self, entry_of: Mapping[str, str]) -> dict[str, str]:
        """A legend's name for each spec: its entry's label, or its own, or else its short name."""
        names = short_names(entry_of)
        for spec, entry in entry_of.items():
            names[spec] = next((it for it in (entry, spec) if it in self.labels.given), names[spec])
        return {spec: self.labels.drawn(name) for spec, name in names.items()}

    def _pen(self, entry: str, variant: int = 0) -> dict[str, Any]:
        """An entry's variants have its colour, and dashes and markers of their own."""
        return pen(self.entries.index(entry) + variant * len(COLOURS))

    def _sweep(
        self,
        keys: list[str],
        traces: list[Trace],
        levels: list[Trace],
        end: str,
        ring: bool = False,
    ) -> Drawing:
        first = next(iter(traces[0].points.values()))
        series, against = first.ranked_by, " or ".join(map(self.labels, keys))
        caption = f"final {self.labels.axis(series)} against {against}{end}"
        caption += BANDS if len(first.runs) > 1 else ""
        draw = functools.partial(self._against, keys, series, traces, levels, ring)
        return Drawing(f"{series}-by-{keys[0]}", caption, draw)

    def _curves(
        self, standings: Sequence[Ranking], series: str, bounded: Sequence[Ranking], axes: Axes
    ) -> None:
        shown, names = [], self._names({it.learner: it.entry for it in standings})
        for it in standings:
            label, style = names[it.learner], self._pen(it.entry)
            shown.append(draw_runs(axes, it.runs, series, label=label, **style))
            if any(it is other for other in bounded):
                style |= {"linestyle": ":", "label": f"{label}: bound", "fillstyle": "none"}
                shown.append(draw_runs(axes, it.runs[:1], BOUND, **style))
        rounds = max((standing.runs[0].curves["round"] for standing in standings), key=max)
        if series in CUMULATIVE and not bounded:
            _reference_slope(axes, rounds[-1], max(values[-1] for values in shown), shown)
        self._frame(axes, rounds, series)
        scale_to(axes, shown, (series in FIRST or series == "nonzeros") and not _is_even(rounds))

    def _against(
        self,
        keys: list[str],
        series: str,
        traces: list[Trace],
        levels: list[Trace],
        ring: bool,
        axes: Axes,
    ) -> None:
        shown = []
        for label, style, points in traces:
            own = sorted(points)
            figure = Estimate(*np.array([points[x].final.get(series, [np.nan] * 3) for x in own]).T)
            axes.plot(own, figure.mean, label=label, **style | EVERY_POINT)
            _band(axes, own, figure, style["color"])
            shown.append(figure.mean)
            for x in (x for x in own if ring and points[x].rank):
                axes.plot(x, points[x].score, "o", color=style["color"], ms=10, fillstyle="none")
        values = sorted({value for trace in traces for value in trace.points})
        for label, style, points in levels:
            shown.append(np.full(2, points[0].score))
            ends = values[0], values[-1]
            axes.plot(ends, shown[-1], label=label, linewidth=1, **style | EVERY_POINT)
        if 0 < 8 * values[0] <= values[-1]:
            axes.set_xscale("log")
        if len(values) <= 8:
            axes.set_xticks(values, [f"{value:g}" for value in values])
            axes.xaxis.set_minor_locator(ticker.NullLocator())
        axes.set_xlabel(" or ".join(map(self.labels.drawn, keys)))
        axes.set_ylabel(self.labels.drawn(series, axis=True))
        scale_to(axes, shown)

    def _paths(self, paths: Sequence[Point], axes: Axes) -> None:
        for place, (name, path) in enumerate(grouped(paths, lambda it: it.coefficient).items()):
            _, rounds, values, truths = zip(*path, strict=True)
            label = ("θ" if self.labels(name).isdigit() else "") + self.labels.drawn(name)
            axes.plot(rounds, values, label=label, **pen(place))
            if abs(truths[0]) > 0:
                axes.axhline(truths[0], color=pen(place)["color"], linestyle=":", linewidth=0.9)
        self._frame(axes, np.unique([point.round for point in paths]), "coefficient")

    def _frame(self, axes: Axes, rounds: Array, series: str) -> None:
        if _is_even(rounds):
            axes.set_xlim(0, rounds[-1])
        else:
            axes.set(xscale="log", xlim=(_first_shown(rounds[-1]), max(rounds[-1], 2)))
        axes.set(xlabel=self.labels.drawn("round"), ylabel=self.labels.drawn(series, axis=True))


def _is_even(rounds: Array) -> bool:
    """Whether checkpoints are evenly spaced, and so call for linear axes."""
    gaps = np.diff(rounds, prepend=0)[:-1]  # The last one is short if the run was interrupted.
    return len(gaps) > 0 and gaps.max() - gaps.min() <= 1 and rounds[-1] > 10


def _first_shown(rounds: int) -> float:
    """The first rounds say little, and would take up much of a logarithmic axis."""
    return rounds**0.25 if rounds > 100 else 1


def _band(axes: Axes, x: Any, figure: Estimate, colour: Any) -> None:
    if np.isfinite(figure.low).any():
        axes.fill_between(x, figure.low, figure.high, color=colour, alpha=0.16, linewidth=0)


def _reference_slope(axes: Axes, rounds: int, highest: float, shown: list[Array]) -> None:
    if highest > 0:
        t = np.geomspace(1, rounds)
        line = 1.5 * highest * np.sqrt(t / rounds)
        axes.plot(t, line, ":", color=GREY, linewidth=1, label="slope of √t")
        shown.append(line[-1:])


def _families(
    standings: Sequence[Ranking], spec_of: Callable[[Ranking], str]
) -> Iterator[tuple[str, str, list[tuple[float, Ranking]]]]:
    """Specs that differ only in one number: its key, the rest of the spec, and each value."""
    families: dict[tuple[str, str], list[tuple[float, Ranking]]] = {}
    for standing in standings:
        for key, rest, value in numbers(spec_of(standing)):
            families.setdefault((key, rest), []).append((value, standing))
    for (key, rest), members in families.items():
        if len({value for value, standing in members if standing.cost < math.inf}) > 1:
            yield key, rest, members
