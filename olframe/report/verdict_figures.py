"""Figures of a verdict: recent forecasts, and the gain by horizon and by series."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from olframe.comparators.baselines import UNIFORM
from olframe.comparators.verdict import Part
from olframe.report.canvas import FAINT, GREY, Drawing, label_times, one_line
from olframe.report.forecasts import MIX
from olframe.report.labels import Labels
from olframe.report.recent import ACTUAL, Recent
from olframe.report.standings import grouped
from olframe.report.timeaxis import spaced

# No expert has these colours.
FORECAST = BETTER = "#332288"
WORSE = "#CC3311"
NAMED = 24
"""With more series than this, their bars have no names."""
MOST_BARS = 500


def recent(rows: Sequence[Recent], series: str, caption: str, labels: Labels) -> Drawing:
    return Drawing(
        f"recent {series}", caption, functools.partial(_recent, rows, series, labels), 2.6
    )


def by_horizon(parts: Sequence[Part], title: str) -> Iterator[Drawing]:
    if len(parts := [it for it in parts if np.isfinite(it.relative)]) > 1:
        caption = f"the gain in {title} over the mean, by how many periods ahead a forecast was."
        yield Drawing("by-horizon", caption, functools.partial(_horizons, parts), 2.4)


def by_series(parts: Sequence[Part], title: str, labels: Labels) -> Iterator[Drawing]:
    if len(parts := [it for it in parts if np.isfinite(it.relative)]) > 1:
        caption = f"the gain in {title} over the mean in each series, worst first."
        height = max(0.7 + 0.17 * len(parts), 1.6) if len(parts) <= NAMED else 2.4
        yield Drawing("by-series", caption, functools.partial(_series, parts, labels), height)


def _recent(rows: Sequence[Recent], series: str, labels: Labels, axes: Axes) -> None:
    by_name = grouped(rows, lambda row: row.name)
    curves = {name: np.array([row.value for row in own]) for name, own in by_name.items()}
    steps = spaced(times := [row.time for row in by_name[ACTUAL]])
    levels = [name for name in curves if name not in (ACTUAL, MIX, UNIFORM)]
    for depth in range(len(levels) // 2):
        low, high = levels[depth], levels[-1 - depth]
        share, is_central = float(high[1:]) - float(low[1:]), float(low[1:]) + float(high[1:]) == 1
        name = f"{100 * share:.3g}% band" if is_central else f"{low} to {high}"
        axes.fill_between(
            steps,
            curves[low],
            curves[high],
            color=FORECAST,
            alpha=0.16 + 0.1 * depth,
            lw=0,
            label=name,
        )
    if MIX in curves or len(levels) % 2:
        middle = MIX if MIX in curves else levels[len(levels) // 2]
        name = "forecast" if middle in (MIX, "q0.5") else middle
        axes.plot(steps, curves[middle], color=FORECAST, lw=1.2, label=labels.drawn(name))
    if UNIFORM in curves:
        style = {"color": GREY, "lw": 0.8, "ls": "--", "zorder": 1.9}
        axes.plot(steps, curves[UNIFORM], label=labels.drawn(UNIFORM), **style)  # type: ignore[arg-type]
    size = 2.2 if len(steps) > 60 else 3.2
    axes.plot(steps, curves[ACTUAL], "ko", markersize=size, label=labels.drawn(ACTUAL))
    axes.set_title(f"Series {labels.drawn(series)}" if series else "", loc="left", fontsize=9.5)
    label_times(axes, steps, times)


def _horizons(parts: Sequence[Part], axes: Axes) -> None:
    parts = _thinned(sorted(parts, key=lambda it: int(it.name)))
    gains = np.array([1 - it.relative for it in parts])
    horizons = np.array([int(it.name) for it in parts])
    axes.bar(
        horizons, gains, 0.8 * np.diff(horizons).min(), color=np.where(gains < 0, WORSE, BETTER)
    )
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.set_xlabel("horizon")
    _frame_gains(axes, upright=True)


def _series(parts: Sequence[Part], labels: Labels, axes: Axes) -> None:
    count, gains = len(parts), np.array([1 - it.relative for it in _thinned(parts)])
    if count <= NAMED:
        axes.barh(range(count), gains, 0.7, color=np.where(gains < 0, WORSE, BETTER))
        axes.set_yticks(range(count), one_line(labels.drawn(it.name) for it in parts))
        axes.set_ylim(count - 0.4, -0.6)
    else:
        edges = np.linspace(0, count, len(gains) + 1)
        axes.stairs(gains.clip(max=0), edges, fill=True, color=WORSE, lw=0)
        axes.stairs(gains.clip(min=0), edges, fill=True, color=BETTER, lw=0)
        axes.set(xlim=(0, count), xlabel="series, from worst to best")
        # A series that is many times worse would flatten all the others.
        axes.set_ylim(bottom=max(axes.get_ylim()[0], min(-1, 2 * float(np.quantile(gains, 0.05)))))
    _frame_gains(axes, upright=count > NAMED)


def _frame_gains(axes: Axes, upright: bool) -> None:
    along, across = (axes.yaxis, axes.xaxis) if upright else (axes.xaxis, axes.yaxis)
    along.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    along.set_major_formatter(lambda gain, _: f"{100 * gain:.6g}%".replace("-", "−"))
    along.set_label_text("better than the mean by")
    across.grid(False)
    (axes.axhline if upright else axes.axvline)(0, color=FAINT, lw=0.8)


def _thinned(parts: Sequence[Part]) -> Sequence[Part]:
    places = np.linspace(0, len(parts) - 1, min(len(parts), MOST_BARS)).round().astype(int)
    return [parts[at] for at in places]
