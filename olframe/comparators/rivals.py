"""What a mix of forecasts is set beside: the mean, the median, and the best in hindsight."""

import copy
from collections import defaultdict

import attrs
import numpy as np

from olframe.announcements import phase
from olframe.comparators.baselines import MEDIAN, UNIFORM, baselines
from olframe.comparators.oracles import Oracle, oracles
from olframe.comparators.scores import ScoreSums
from olframe.errors import UnsuitableError
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate
from olframe.protocol.environment import World
from olframe.protocol.events import RoundsPlayed
from olframe.protocol.meter import Meter, Standing
from olframe.protocol.parameters import positive

MOST_FORECASTS, MOST_EXPERTS, MOST_SERIES = 2**21, 2000, 200


@attrs.define(slots=False)
class Rivals(Meter):
    """The scores of the mean, the median, and the best expert, mix and sequence in hindsight.

    They are taken at the end, on the rows on which the learner was scored. Each series has its own
    oracles. Past the limits only the mean and the median are given.
    """

    coverage: bool = False
    """As for `scores`."""
    most_forecasts: int = positive(MOST_FORECASTS)
    most_series: int = positive(MOST_SERIES)

    def start(self, world: World) -> None:
        if not world.game.experts:
            raise UnsuitableError("it needs a game of experts")
        self.loss = world.game.loss
        self.sums: dict[str, ScoreSums] = {}
        """By rival."""
        self.found: dict[int, dict[str, Oracle]] = {}
        """By series."""
        self.reason: str | None = None
        """Why there are no oracles."""
        self._plain = {name: ScoreSums(self.loss, self.coverage) for name in (UNIFORM, MEDIAN)}
        self._kept: dict[int, list[tuple[Batch, Array]]] = defaultdict(list)
        self._forecasts = self._scored = 0

    def record(self, played: RoundsPlayed) -> None:
        batch, issued = played.batch, ~np.isnan(played.predictions)
        plain = np.where(issued[:, None], baselines(batch.x, batch.awake)[:, :2], np.nan)
        for sums, forecasts in zip(self._plain.values(), plain.T, strict=True):
            sums.add(forecasts, batch.y, batch.weight)
        self._scored += int(np.count_nonzero(issued & ~np.isnan(batch.y)))
        self._forecasts += batch.x.size
        series = np.zeros(len(batch), int) if played.series is None else played.series
        if self._is_too_large(batch.x.shape[1], series.max() + 1):
            self._kept.clear()
            return
        scored, batch = ~np.isnan(plain[:, 0] + batch.y), attrs.evolve(batch, block=None)
        order = np.argsort(series, kind="stable")
        for own in np.split(order, 1 + np.flatnonzero(np.diff(series[order]))):
            rows = copy.deepcopy(batch.take(own[scored[own]]))
            self._kept[int(series[own[0]])].append((rows, scored[own]))

    def read(self, standing: Standing) -> dict[str, float]:
        if standing.last and self._scored:
            self._judge()
        sums = self.sums.items() if standing.last else ()
        return {f"{rival}: {name}": it for rival, own in sums for name, it in own.means().items()}

    def remark(self) -> str | None:
        return self.reason

    def losses(self, series: int) -> dict[str, Array]:
        """Each oracle's loss on every row of a series; NaN where a row was not scored."""
        losses = {}
        for name, oracle in self.found.get(series, {}).items():
            scored = np.concatenate([it for _, it in self._kept[series]])
            batch = self._table(series)
            losses[name] = np.full(len(scored), np.nan)
            weight = 1.0 if batch.weight is None else batch.weight
            losses[name][scored] = weight * self.loss.value(oracle.predictions, batch.y)
        return losses

    def totals(self, name: str, series: int) -> Array:
        """An oracle's total loss on each of so many series."""
        return np.array([np.nansum(self.losses(it).get(name, 0.0)) for it in range(series)])

    @phase("finding the best mixes in hindsight")
    def _judge(self) -> None:
        if self._plain[UNIFORM].rows != self._scored:
            self.reason = "the table lacks the experts' forecasts for some rows"
            return
        self.sums = dict(self._plain)
        sums: dict[str, ScoreSums] = defaultdict(lambda: ScoreSums(self.loss, self.coverage))
        for count, series in enumerate(self._kept, 1):
            if len(batch := self._table(series)):
                with phase(f"series {count:,} of {len(self._kept):,}"):
                    self.found[series] = oracles(batch, self.loss)
                for name, oracle in self.found[series].items():
                    sums[name].add(oracle.predictions, batch.y, batch.weight)
        self.sums |= {name: it for name, it in sums.items() if it.rows == self._scored}

    def _table(self, series: int) -> Batch:
        return concatenate([batch for batch, _ in self._kept[series]])

    def _is_too_large(self, experts: int, series: int) -> bool:
        if (
            self._forecasts > self.most_forecasts
            or experts > MOST_EXPERTS
            or series > self.most_series
        ):
            self.reason = (
                f"the oracles take up to {self.most_forecasts:,} forecasts, {MOST_EXPERTS:,} "
                f"experts and {self.most_series} series"
            )
        return self.reason is not None
