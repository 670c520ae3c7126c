"""The oracles of a table, where they cost little beside the run, or were asked for."""

import sys
from collections.abc import Sequence

import numpy as np

from olframe.comparators.backtest import Issued
from olframe.comparators.oracles import CONVEX, LINEAR, SHIFTING, oracles_effort
from olframe.comparators.rivals import Rivals
from olframe.comparators.scores import across_levels
from olframe.comparators.verdict import Figures
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.environment import World
from olframe.protocol.events import RoundsPlayed
from olframe.protocol.game import Game
from olframe.protocol.meter import Standing

MOST_EFFORT = 1.2e9
"""About a second. Work is estimated and not timed, so that a table always gets the same summary."""


class TableOracles:
    """The best convex mix, linear mix and sequence of experts, for each series and level."""

    def __init__(self, games: Sequence[Game], levels: tuple[float, ...], asked: bool) -> None:
        self._levels, self._asked, self._loss = levels, asked, games[0].loss
        self._meters = [Rivals(bool(levels), sys.maxsize, sys.maxsize) for _ in games]
        for meter, game in zip(self._meters, games, strict=True):
            meter.start(World(game, ()))
        self._rows, self._series, self._sleepers = 0, 0, False
        self.reason: str | None = None
        """Why there are none."""

    def add(self, rows: Issued) -> None:
        self.reason = self.reason or (None if self._asked else self._objection(rows))
        if self.reason:
            self._meters.clear()
        labels = np.where(rows.weights > 0, rows.labels, np.nan)
        for level, meter in enumerate(self._meters):
            x = rows.experts if rows.experts.ndim == 2 else rows.experts[:, level]
            batch, issued = Batch(x, labels, rows.weights, rows.awake), rows.predictions[:, level]
            meter.record(RoundsPlayed(0, batch, issued, issued[:0], None, rows.series))

    def finish(self) -> dict[str, Figures]:
        for meter in self._meters:
            meter.read(Standing(self._rows, True, np.nan, np.nan, lambda: np.empty(0)))
            self.reason = self.reason or meter.reason
        return {
            name: across_levels(self._levels, [meter.sums[name] for meter in self._meters])
            for name in (CONVEX, LINEAR, SHIFTING)
            if self._meters and all(name in meter.sums for meter in self._meters)
        }

    def losses(self, series: int, level: int) -> dict[str, Array]:
        """Each oracle's loss on every row of a series."""
        return self._meters[level].losses(series) if self._meters else {}

    def totals(self, name: str, series: int) -> Array:
        """An oracle's loss on each of so many series, as a mean over the levels."""
        return np.mean([meter.totals(name, series) for meter in self._meters], axis=0)

    def _objection(self, rows: Issued) -> str | None:
        if self._levels and rows.experts.ndim == 2:
            return "a fixed mix of point forecasts is no band, but --oracles finds the best ones"
        self._rows += len(rows.labels)
        self._series = max(self._series, int(rows.series.max()) + 1)
        gaps = np.isnan(rows.experts)
        self._sleepers |= rows.awake is not None or bool((gaps.any(-1) & ~gaps.all(-1)).any())
        sizes = self._series, self._rows, rows.experts.shape[-1], self._sleepers
        if len(self._meters) * oracles_effort(self._loss, *sizes) > MOST_EFFORT:
            return "the best mixes in hindsight take long to find here; ask for them with --oracles"
        return None
