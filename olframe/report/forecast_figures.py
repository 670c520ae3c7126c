"""Figures of a table of forecasts. Among many experts, only a few have a colour."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from olframe.geometry.vectors import Array
from olframe.report.canvas import COLOURS, FAINT, GREY, Drawing, label_times, one_line, scale_to
from olframe.report.forecasts import MIX, ForecasterLoss, Stretch
from olframe.report.labels import Labels
from olframe.report.standings import grouped

COLOURED = len(COLOURS)
LISTED = 20
"""How many experts have a line of their own where they are listed down the side."""
MAPPED = 70
"""The map of the weights names its experts if there are no more than this."""
SPREAD = 0.05, 0.25, 0.5, 0.75, 0.95
ORACLE_DASHES = "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 2))
STEPS = 125
"""Weights and contributions are averaged down to this many steps at most, to stay legible."""


class ForecastFigures:
    def __init__(
        self,
        stretches: Sequence[Stretch],
        losses: Sequence[ForecasterLoss],
        labels: Labels,
        colours: Mapping[str, str],
    ) -> None:
        self.labels, self.losses = labels, sorted(losses, key=lambda row: row.loss)
        self.own = grouped(stretches, lambda row: (row.role, row.name))
        self.mix = self.own["mix", MIX]
        self.rows = np.array([stretch.last_row for stretch in self.mix])
        experts = [name for role, name in self.own if role == "expert"]
        self.experts = sorted(experts, key=lambda name: -np.nansum(np.abs(self._weights(name))))
        self.best = [row.name for row in self.losses if row.role == "expert"]
        self.colours = {name: it for name, it in colours.items() if name in self.experts}
        self.others = [name for name in self.experts if name not in colours]

    def drawings(self) -> Iterator[Drawing]:
        length, listed = self.rows[0], min(len(self.experts), LISTED + 1)
        means = f" Each value is a mean over {length:,} rows." if length > 1 else ""
        step = length * self._step()
        steps = f" Each step is a mean over {step:,} rows." if step > 1 else ""
        if not np.isfinite(self._weights(self.experts[0])).any():
            return
        yield Drawing("weights", f"the weights over time.{steps}", self._weights_over_time)
        if len(self.experts) > COLOURED:
            caption = f"every expert's weight over time, the weightiest at the top.{steps}"
            yield Drawing(
                "weight-map", caption, self._weight_map, 1 + 0.088 * min(len(self.experts), MAPPED)
            )
        caption = f"the spread of the weights: median, quartiles, and 5% to 95%.{means}"
        yield Drawing("weight-spread", caption, self._spread, max(0.7 + 0.17 * listed, 1.8))
        if self.losses:
            caption = "mean loss so far. Oracles have hindsight."
            yield Drawing("running-loss", caption, self._running_loss)
            caption = "mean loss. A sleeping expert counts as the mean of those awake."
            height = 0.7 + 0.17 * (listed + len(self.losses) - len(self.experts))
            yield Drawing("mean-loss", caption, self._mean_loss, max(height, 1.8))
            caption = "the sum of outcome less forecast. A steady slope is a bias."
            yield Drawing("residuals", caption, self._residuals)
        caption = f"each expert's weight times its forecast.{steps}"
        yield Drawing("contributions", caption, self._contributions)

    def _weights_over_time(self, axes: Axes) -> None:
        self._stack(axes, "mean_weight")
        self._frame(axes, "weight")

    def _weight_map(self, axes: Axes) -> None:
        weights = np.array([self._coarse(self._weights(name)) for name in self.experts])
        # A few early leaps would otherwise leave everything else white.
        top = np.nanquantile(np.abs(weights), 0.99) or 1.0
        signed = np.nanmin(weights) < -0.05 * top
        image = axes.imshow(
            weights,
            cmap="RdBu" if signed else "Blues",
            vmin=-top if signed else 0,
            vmax=top,
            aspect="auto",
            interpolation="none",
            extent=(0.5, self.rows[-1] + 0.5, len(weights) + 0.5, 0.5),
        )
        bar: Any = {"extend": "both" if signed else "max", "aspect": 40, "pad": 0.02}
        axes.figure.colorbar(image, ax=axes, label=self.labels.drawn("weight"), **bar)
        self._frame(axes, "expert")
        axes.grid(False)
        if len(weights) <= MAPPED:
            names = one_line(map(self.labels.drawn, self.experts))
            axes.set_yticks(range(1, len(names) + 1), names, fontsize=6)
            axes.set_ylabel("")

    def _contributions(self, axes: Axes) -> None:
        self._stack(axes, "mean_contribution")
        for who, style in (("mix", MIX), "k-"), (("outcome", "outcome"), "k."):
            values = self._coarse(self._column(who, "mean_contribution"))
            edges, label = self._edges(), self.labels.drawn(who[1])
            middles = (edges[1:] + edges[:-1]) / 2
            axes.plot(middles, values, style, linewidth=0.7, markersize=1.8, label=label)
        self._frame(axes, "contribution")

    def _spread(self, axes: Axes) -> None:
        names = self._listed(self.experts)
        samples = [self._weights(name) for name in names]
        if rest := self.experts[len(names) :]:
            samples.append(np.ravel([self._weights(name) for name in rest]))
        for place, sample in enumerate(samples):
            least, low, median, high, most = np.nanquantile(sample, SPREAD)
            colour = self.colours.get(names[place], FAINT) if place < len(names) else FAINT
            axes.plot([least, most], [place] * 2, color=GREY, linewidth=0.7, zorder=1)
            axes.barh(place, high - low, 0.62, low, color=colour, zorder=2)
            axes.plot(median, place, "k|", markersize=7)
        axes.use_sticky_edges = False
        others = [f"{len(rest)} others, pooled"] if rest else []
        self._list(axes, [*map(self.labels.drawn, names), *others], "weight")

    def _mean_loss(self, axes: Axes) -> None:
        named = self._listed(self.best)
        rows = [row for row in self.losses if row.role != "expert" or row.name in named]
        for place, row in enumerate(rows):
            colour = self.colours.get(row.name, FAINT) if row.role == "expert" else "black"
            face = "white" if row.role == "oracle" else colour
            axes.plot(row.loss, place, "o", color=colour, markerfacecolor=face, markersize=5.5)
            if row.role == "mix":
                axes.axvline(row.loss, color="black", linewidth=0.7, zorder=1)
        rest = [row.loss for row in self.losses if row not in rows]
        axes.plot(rest, [len(rows)] * len(rest), "|", color=GREY)
        if 0 < 8 * self.losses[0].loss < self.losses[-1].loss:
            axes.set_xscale("log")
        others = [f"{len(rest)} others"] if rest else []
        self._list(axes, [*(self.labels.drawn(row.name) for row in rows), *others], "loss")

    def _running_loss(self, axes: Axes) -> None:
        scored = np.cumsum(self._column(("mix", MIX), "scored"))
        scored[scored == 0] = np.nan
        curves = {who: np.cumsum(self._column(who, "total_loss")) / scored for who in self.own}
        named = self._lines(axes, curves)
        self._frame(axes, "loss")
        scale_to(axes, [curve[len(curve) // 20 :] for curve in named])

    def _residuals(self, axes: Axes) -> None:
        curves = {who: np.cumsum(self._column(who, "total_residual")) for who in self.own}
        scale_to(axes, self._lines(axes, curves), logarithmic=False)
        self._frame(axes, "cumulative residual")

    def _lines(self, axes: Axes, curves: dict[tuple[str, str], Array]) -> list[Array]:
        """Draw every curve, and return those that are named, which the frame should hold."""
        styles: dict[tuple[str, str], dict[str, Any]] = {("mix", MIX): {"c": "k", "zorder": 5}}
        oracles = [who for who in curves if who[0] == "oracle" and np.isfinite(curves[who]).any()]
        for who, dashes in zip(oracles, itertools.cycle(ORACLE_DASHES)):
            styles[who] = {"c": "#333333", "ls": dashes, "lw": 0.9, "zorder": 4}
        for name, colour in self.colours.items():
            styles["expert", name] = {"c": colour, "lw": 1, "zorder": 3}
        for who, style in styles.items():
            axes.plot(self.rows, curves[who], label=self.labels.drawn(who[1]), **style)
        if rest := [curves["expert", name] for name in self.others]:
            lines = axes.plot(self.rows, np.transpose(rest), color=FAINT, linewidth=0.4)
            lines[0].set_label(f"{len(rest)} others")
        return [curves[who] for who in styles]

    def _stack(self, axes: Axes, field: str) -> None:
        """Positive parts pile up from 0, and negative ones down."""
        values = {it: self._coarse(self._column(("expert", it), field)) for it in self.experts}
        layers = [
            (self.labels.drawn(name), colour, values[name][None])
            for name, colour in self.colours.items()
        ]
        if rest := [values[name] for name in self.others]:
            layers.append((f"{len(rest)} others", FAINT, np.array(rest)))
        for side in (np.fmax, np.fmin):
            base = np.zeros(len(self._edges()) - 1)
            for label, colour, parts in layers:
                top = base + side(parts, 0).sum(axis=0)
                if side is np.fmax or (top != base).any():
                    shown = label if side is np.fmax else None
                    axes.stairs(
                        top,
                        self._edges(),
                        baseline=base,
                        fill=True,
                        color=colour,
                        lw=0,
                        label=shown,
                    )
                base = top

    def _step(self) -> int:
        return -(-len(self.rows) // STEPS)

    def _edges(self) -> Array:
        return np.array([0, *self.rows[self._step() - 1 : -1 : self._step()], self.rows[-1]]) + 0.5

    def _coarse(self, values: Array) -> Array:
        starts = np.arange(0, len(values), self._step())
        rows = np.diff(self.rows, prepend=0) * np.isfinite(values)
        with np.errstate(invalid="ignore"):
            return np.add.reduceat(np.nan_to_num(values) * rows, starts) / np.add.reduceat(
                rows, starts
            )

    def _frame(self, axes: Axes, quantity: str) -> None:
        axes.set(xlim=(0.5, self.rows[-1] + 0.5), ylabel=self.labels.drawn(quantity, axis=True))
        if self.mix[-1].time:
            label_times(axes, self.rows, [stretch.time for stretch in self.mix])
        else:
            axes.set_xlabel(self.labels.drawn("row"))

    def _list(self, axes: Axes, names: Sequence[str], quantity: str) -> None:
        axes.set_yticks(range(len(names)), one_line(names))
        axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=self.labels.drawn(quantity, axis=True))

    def _listed(self, experts: Sequence[str]) -> Sequence[str]:
        return experts if len(experts) <= LISTED + 1 else experts[:LISTED]

    def _weights(self, expert: str) -> Array:
        return self._column(("expert", expert), "mean_weight")

    def _column(self, who: tuple[str, str], field: str) -> Array:
        return np.array([getattr(stretch, field) for stretch in self.own[who]])


def expert_colours(stretches: Sequence[Stretch], best: Sequence[str]) -> dict[str, str]:
    """For a whole report. The weightiest experts have one, and so has the first of the `best`."""
    by_name = grouped((row for row in stretches if row.role == "expert"), lambda row: row.name)
    names = sorted(
        by_name, key=lambda it: -np.nansum([abs(row.mean_weight) for row in by_name[it]])
    )
    if best and best[0] in names[COLOURED:]:
        names.insert(COLOURED - 1, best[0])
    return dict(zip(names, COLOURS, strict=False))
