"""Curves against the round, in braille, at any size."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rich.panel import Panel
from rich.text import Text

from olframe.display.text import line
from olframe.geometry.vectors import Array
from olframe.report.standings import CUMULATIVE

COLOURS = "#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#F0E442", "#D55E00", "#0072B2", "#999933"
"""Okabe and Ito's, brightest first: readers with a colour blindness can tell them apart."""
GUIDE = "#888888"
LABEL = 7
"""The columns that a label takes."""
FRAME = 5
"""The lines that the panel, the plot's own box and the rounds' labels take."""


class Curve(NamedTuple):
    rounds: Array
    values: Array
    colour: str = COLOURS[0]


def chart(series: str, curves: Sequence[Curve], last: int | None, width: int, height: int) -> Panel:
    """The axis runs to round `last`. A cumulative series is drawn beside the slope of √t."""
    curves = [_where(curve, np.abs(curve.values) < 1e150) for curve in curves]
    logarithmic = all(curve.values[-1] > 0 for curve in curves if len(curve.values))
    curves = [_where(curve, curve.values > 0) if logarithmic else curve for curve in curves]
    title = f"{series} by round"
    drawing = Text("nothing to draw yet", "dim")
    if (curves := [it for it in curves if len(it.rounds) > 1]) and height > FRAME and width > 30:
        last = max(last or 0, *(curve.rounds[-1] for curve in curves))
        guides = [_root(curves, last, width)] if series in CUMULATIVE and logarithmic else []
        title += "; dotted: slope of √t" if guides else ""
        drawing = _plot(guides, curves, last, logarithmic, width - 4, height - FRAME)
    return Panel(drawing, title=line(title), width=width, height=height)


def _where(curve: Curve, kept: Array) -> Curve:
    return Curve(curve.rounds[kept], curve.values[kept], curve.colour)


def _root(curves: Sequence[Curve], last: int, width: int) -> Curve:
    """A multiple of √t that passes just above the highest curve's end."""
    scale = max(curve.values[-1] / np.sqrt(curve.rounds[-1]) for curve in curves)
    rounds = np.geomspace(min(curve.rounds[0] for curve in curves), last, width // 2)
    return Curve(rounds, 1.5 * scale * np.sqrt(rounds), GUIDE)


def _plot(
    guides: list[Curve], curves: list[Curve], last: int, logarithmic: bool, width: int, height: int
) -> Text:
    """uniplot would label a logarithmic axis with the likes of 10^0.5, so the labels are ours."""
    from uniplot import plot_to_string

    # The last one drawn is on top, and the first given is the leader.
    rounds, values, colours = zip(*guides, *reversed(curves), strict=True)
    xs, ys = [np.log10(it) for it in rounds], [np.log10(it) if logarithmic else it for it in values]
    left, right = _span([*xs, np.log10([last])], 0.01)
    low, high = _span(ys, 0.03)
    columns = width - 3 - LABEL
    # uniplot compiles its own lines on first use, which would freeze the view for seconds.
    dot = (right - left) / (2 * columns), (high - low) / (4 * height)
    for place in range(len(guides), len(xs)):
        xs[place], ys[place] = _joined(xs[place], ys[place], *dot)
    box = plot_to_string(
        ys,
        xs,
        color=list(colours),
        character_set="braille",
        width=columns,
        height=height,
        x_min=left,
        x_max=right,
        y_min=low,
        y_max=high,
        x_labels=False,
        y_labels=False,
        x_gridlines=[],
        y_gridlines=[] if logarithmic else [0],
    )
    lines = [row.rstrip() for row in box.splitlines()][: height + 2]
    for cell, label in _ticks(low, high, height, 2, logarithmic).items():
        lines[height - cell] += f" {label}"
    under = ""
    for cell, label in _ticks(left, right, columns, LABEL + 1, True).items():
        under = f"{under} ".ljust(cell + 1 - len(label) // 2) + label
    return Text.from_ansi("\n".join([*lines, under]), no_wrap=True, overflow="crop")


def _joined(x: Array, y: Array, dot_width: float, dot_height: float) -> tuple[Array, Array]:
    """Points along the line through those given, at most a dot apart."""
    steps = np.maximum(np.abs(np.diff(x)) / dot_width, np.abs(np.diff(y)) / dot_height)
    places = np.append(0, np.ceil(steps).cumsum())
    along = np.arange(places[-1] + 1)
    return np.interp(along, places, x), np.interp(along, places, y)


def _span(parts: Sequence[Array], margin: float) -> tuple[float, float]:
    values = np.concatenate(parts)
    low, high = float(values.min()), float(values.max())
    room = max(margin * (high - low), 1e-3 * abs(high)) or 1.0
    return low - room, high + room


def _ticks(low: float, high: float, cells: int, gap: int, logarithmic: bool) -> dict[int, str]:
    """Round numbers by their cell, as many as stay `gap` cells apart."""
    for values in _round_numbers(low, high, logarithmic):
        places = ((np.log10(values) if logarithmic else values) - low) / (high - low) * cells
        inside = (places >= 0) & (places < cells)
        if (np.diff(places[inside]) >= gap).all():
            return dict(zip(map(int, places[inside]), map(_label, values[inside]), strict=True))
    return {}


def _round_numbers(low: float, high: float, logarithmic: bool) -> Iterator[Array]:
    """Ever sparser sets. Within one decade, even a logarithmic axis takes even steps."""
    if logarithmic and high - low > 1:
        powers = np.arange(math.floor(low), math.ceil(high))
        yield np.outer(10.0**powers, [1, 2, 5]).ravel()
        yield from (10.0 ** powers[powers % every == 0] for every in (1, 2, 3, 5, 10, 50))
        return
    low, high = (10**low, 10**high) if logarithmic else (low, high)
    unit = 10.0 ** math.floor(math.log10(high - low) - 1)
    for step in unit * np.array([1, 2, 5, 10, 20, 50]):
        yield step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)


def _label(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e6 else f"{value:.4g}".replace("e+0", "e")
