"""A learner's forecasts beside the mean, the median and each expert, in bounded memory."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from olframe.comparators.baselines import FEWEST_ERRORS, MEDIAN, UNIFORM, NormalBands, baselines
from olframe.comparators.oracles import EXPERT
from olframe.comparators.ratios import Ratios, have_ratios
from olframe.comparators.scores import point_scores, quantile_scores
from olframe.comparators.significance import Significance, diebold_mariano
from olframe.comparators.tallies import SeriesSums, Tally, maxima_by, sums_by
from olframe.comparators.verdict import Part, Verdict
from olframe.errors import UnsuitableError
from olframe.geometry.vectors import Array
from olframe.protocol.loss import Loss
from olframe.registry.specs import describe

SINGLE_EXPERT = "best single expert"
LEARNER, MEAN, MIDDLE, FIRST_EXPERT = range(4)
"""The forecasters' columns."""
ROUNDING = 1e-12
"""A forecast within this share of its actual makes no error."""
SLICE_NUMBERS = 2**18
MOST_ORIGINS = 2**17
"""Past this many origins of all series, the test takes neighbouring ones together."""


class Issued(NamedTuple):
    """Forecasts as they were issued. Within a series, origins do not fall."""

    predictions: Array
    """By row and level."""
    experts: Array
    """By row, level and expert; or by row and expert, if the experts give points."""
    awake: Array | None
    labels: Array
    weights: Array
    """A row of weight 0 is not scored, but the rivals' bands may learn from it."""
    series: Array
    """Numbered from 0."""
    horizons: Array
    origins: Array
    due: Array
    """The first origin that may know each label, but for any delay that is counted in blocks."""
    blocks: Array | None = None
    """Where there is such a delay, each origin's number within its series."""


class Backtest:
    def __init__(
        self,
        losses: Sequence[Loss],
        levels: tuple[float, ...] = (),
        delay: int = 0,
        bounds: tuple[float, ...] | None = None,
    ) -> None:
        """There is a loss for each level. `delay` counts blocks. `bounds` hold rivals' bands."""
        self.losses, self.levels, self.delay = losses, levels, delay
        self._low, self._high = bounds or (-np.inf, np.inf)
        self.score = "wis" if len(levels) > 1 else "rmse" if losses[0].quadratic else "loss"
        self.uncompared = 0
        """Rows with a forecast and a label, for which the table now lacks every expert."""
        self._bands: NormalBands | None = None
        self._by_series, self._count = SeriesSums(), 0
        self._has_blocks = False
        self._by_horizon, self._by_origin = Tally(5), Tally(2, MOST_ORIGINS)

    def add(self, rows: Issued) -> None:
        self._count = max(self._count, int(rows.series.max()) + 1)
        self._has_blocks = rows.blocks is not None
        if rows.experts.ndim == 2:
            rows = rows._replace(experts=rows.experts[:, None])
            self._bands = self._bands or (NormalBands(self.levels) if self.levels else None)
        numbers = rows.predictions.shape[1] * (FIRST_EXPERT + rows.experts.shape[2])
        # Some work is done for each series in each slice.
        length = max(SLICE_NUMBERS // numbers, self._count)
        for start in range(0, len(rows.labels), length):
            with np.errstate(all="ignore"):
                self._add(_taken(rows, slice(start, start + length)))

    def _add(self, rows: Issued) -> None:
        # An actual at its own origin is not known to the forecast of it.
        rows = rows._replace(due=np.maximum(rows.due, np.nextafter(rows.origins, np.inf)))
        rivals = baselines(rows.experts, None if rows.awake is None else rows.awake[:, None])
        forecasts, labels = self._everyone(rows, rivals), rows.labels[:, None]
        missed = (np.abs(rivals[:, :, 0] - labels) > ROUNDING * np.abs(labels)).any(axis=1)
        issued = ~np.isnan(rows.predictions + labels) & (rows.weights[:, None] > 0)
        compared = issued & ~np.isnan(forecasts[:, :, MEAN])
        scored = compared.any(axis=1)
        self.uncompared += int(np.count_nonzero(issued.any(axis=1) & ~scored))
        if not scored.any():
            return
        if not compared.all():
            forecasts[~compared] = np.nan
            rows, forecasts, compared = _taken(rows, scored), forecasts[scored], compared[scored]
        if self.levels:
            terms = quantile_scores(self.losses, self.levels, forecasts, rows.labels[:, None])
        else:
            terms = point_scores(self.losses[0], forecasts[:, 0], rows.labels[:, None])
        weights = rows.weights * compared.mean(axis=1)
        if (weights != 1).any():
            terms = {name: weights[:, None] * term for name, term in terms.items()}
        own, mean = terms["loss"][:, LEARNER], terms["loss"][:, MEAN]
        sizes, misses = np.column_stack([np.ones(len(weights)), weights]), missed[scored, None]
        self._by_series.add(rows.series, terms | {"sizes": sizes, "misses": misses})
        cells = np.column_stack([sizes, own, mean, misses])
        self._by_horizon.add(rows.series, rows.horizons, cells)
        differences = np.column_stack([own - mean, weights])
        self._by_origin.add(rows.series, rows.origins, differences, rows.due)

    def _everyone(self, rows: Issued, rivals: Array) -> Array:
        """By row, level and forecaster."""
        own = rows.predictions[:, :, None]
        if self._bands:
            times = rows.origins, rows.due
            if rows.blocks is not None:
                times = rows.blocks, rows.blocks + 1 + self.delay
            banded = self._bands.around(
                rivals[:, 0], rows.labels, rows.series, rows.horizons, times
            )
            # Until a rival has a band of its own, it ties with the learner.
            rivals = np.where(
                np.isnan(banded) & ~np.isnan(rivals), own, banded.clip(self._low, self._high)
            )
        return np.concatenate([own, rivals], axis=2)

    def verdict(
        self, experts: Sequence[str], series: Sequence[str], oracles: Mapping[str, Array] = {}
    ) -> Verdict:
        """`experts` and `series` are the names. `oracles` are more rivals' losses, by series."""
        if not self._by_series.sums:
            raise UnsuitableError("no row has a forecast, a label and the experts' forecasts")
        scored = np.flatnonzero(self._by_series.sums["sizes"][:, 0])
        sums = {name: it[scored] for name, it in self._by_series.sums.items()}
        sizes, misses, losses = sums.pop("sizes"), sums.pop("misses")[:, 0], sums["loss"]
        own, mean = losses[:, LEARNER], losses[:, MEAN]
        if not np.isfinite(own.sum() + mean.sum()):
            raise UnsuitableError("the losses are not finite")
        ratios = Ratios.suiting(self.score, own, mean, misses)
        figures = functools.partial(ratios.figures, sums, MEAN, sizes[:, 1].sum())
        ranked = ratios.ranking(losses[:, FIRST_EXPERT:], mean)
        rivals = {UNIFORM: figures(MEAN), MEDIAN: figures(MIDDLE)}
        if ratios.several:
            rivals[SINGLE_EXPERT] = figures(FIRST_EXPERT + ranked[0])
        rivals[EXPERT] = figures(FIRST_EXPERT + losses[:, FIRST_EXPERT:].argmin(axis=1))
        rivals |= {name: ratios.relative(it[scored], mean) for name, it in oracles.items()}
        logs, learner = np.where(ratios.counted, ratios.logs(own, mean), np.nan), figures(LEARNER)
        names = [series[number] for number in scored.tolist()]
        significance = self._test(scored, ratios.scales(own, mean, sizes[:, 1]))
        return Verdict(
            score=self.score,
            title=self._title(),
            rival=self._rival(len(experts)),
            relative=float(np.exp(logs[ratios.counted].mean())) if ratios.exist else np.nan,
            difference=learner[self.score] - rivals[UNIFORM][self.score],
            significance=significance,
            own=learner,
            rivals=rivals,
            experts={experts[at]: figures(FIRST_EXPERT + at) for at in ranked},
            by_series=ratios.parts(names, np.column_stack([sizes, own, mean]), logs),
            by_horizon=self._horizons(ratios),
            remarks=[*ratios.remarks(own, mean), *self._remarks(significance)],
        )

    def _horizons(self, ratios: Ratios) -> list[Part]:
        (cells := self._by_horizon).settle()
        horizons, groups = np.unique(cells.numbers, return_inverse=True)
        own, mean, misses = cells.sums[:, 2:].T
        counted = have_ratios(mean, misses)
        totals = np.bincount(groups, np.where(counted, ratios.logs(own, mean), 0.0))
        with np.errstate(invalid="ignore"):
            logs = totals / np.bincount(groups, counted)
        names = [f"{horizon:.0f}" for horizon in horizons.tolist()]
        return ratios.parts(names, sums_by(groups, cells.sums[:, :4]), logs)

    def _test(self, scored: Array, scales: Array) -> Significance | None:
        """All series are summed at each origin, so they may move together in any way."""
        (cells := self._by_origin).settle()
        origins, groups = np.unique(cells.numbers, return_inverse=True)
        scaled = cells.sums * scales[np.searchsorted(scored, cells.series)]
        reaches = np.searchsorted(origins, maxima_by(groups, cells.peaks))
        # A few long waits, as over a holiday, do not set the window for the whole table.
        overlap = max(int(np.quantile(reaches - np.arange(len(origins)), 0.9, method="lower")), 1)
        if self._has_blocks and not cells.is_binned:
            overlap *= 1 + self.delay
        differences, weights = sums_by(groups, scaled).T
        return diebold_mariano(differences, weights, overlap)

    def _remarks(self, test: Significance | None) -> Iterator[str]:
        if self._bands:
            yield (
                "each rival gets a normal band from its own past errors; until it has "
                f"{FEWEST_ERRORS}, it ties with the learner"
            )
        if self.uncompared:
            yield f"rows not compared, as the table lacks their experts: {self.uncompared:,}"
        if test:
            window = f", window {test.window:,}" if test.window > 1 else ""
            yield (
                "the p-value is how often luck gives such a gap (Diebold-Mariano, "
                f"{test.origins:,} origins{window})"
            )

    def _title(self) -> str:
        loss = describe(self.losses[0]).partition(":")[0]
        return f"{loss} loss" if self.score == "loss" else self.score.upper()

    def _rival(self, experts: int) -> str:
        name = "the mean" if experts > 1 else "the only expert"
        return f"{name} with a normal band" if self._bands else name


def _taken(rows: Issued, chosen: slice | Array) -> Issued:
    return Issued._make(None if it is None else it[chosen] for it in rows)
