"""Scores relative to the mean's, so that series of any size count alike."""

from collections.abc import Iterator, Mapping, Sequence

import attrs
import numpy as np

from olframe.comparators.verdict import Figures, Part, margin
from olframe.geometry.vectors import Array

WIDEST = 100.0
"""One series' ratio is held within this factor of 1, so that a perfect score cannot rule a mean."""
TIE = 1e-10
"""Losses that differ by less than this share differ only by rounding."""


def have_ratios(mean: Array, misses: Array) -> Array:
    return (mean > 0) & (misses > 0)


@attrs.frozen
class Ratios:
    """Its methods take sums of losses by series: a forecaster's `own`, and the `mean`'s."""

    score: str
    several: bool
    """Whether there are several series."""
    exist: bool
    """They do not if a loss is negative, or if the mean never errs."""
    counted: Array
    """The series that have a ratio: not those in which the mean makes no error."""

    @classmethod
    def suiting(cls, score: str, own: Array, mean: Array, misses: Array) -> "Ratios":
        """`misses` count the rows in which the mean was off by more than rounding."""
        counted = have_ratios(mean, misses)
        exist = bool(min(own.min(), mean.min()) >= 0 and counted.any())
        return cls(score, len(own) > 1, exist, counted)

    def logs(self, own: Array, mean: Array) -> Array:
        if not self.exist:
            return np.full(np.broadcast(own, mean).shape, np.nan)
        with np.errstate(all="ignore"):
            logs = np.log(self._scores(own) / self._scores(mean))
        logs[_ties(own, mean)] = 0
        return logs.clip(-np.log(WIDEST), np.log(WIDEST)) if self.several else logs

    def relative(self, own: Array, mean: Array) -> Figures:
        """The geometric mean over the series, if there are several."""
        if not (self.several and self.exist):
            return {}
        return {f"relative_{self.score}": float(np.exp(self.logs(own, mean)[self.counted].mean()))}

    def scales(self, own: Array, mean: Array, weights: Array) -> Array:
        """By series, a factor for the differences of loss and one for the weights.

        A series' differences then add up to the logarithm of its ratio, and its weights to 1. So
        what is tested is the very figure that the verdict gives.
        """
        scales = np.ones((len(own), 2))
        if self.several and self.exist:
            with np.errstate(all="ignore"):
                scales = np.column_stack([self.logs(own, mean) / (own - mean), 1 / weights])
            scales[~self.counted] = 0
        scales[_ties(own, mean), 0] = 0
        return scales

    def ranking(self, experts: Array, mean: Array) -> list[int]:
        """From losses by series and expert, the experts' places, best first."""
        if self.several and self.exist:
            experts = self.logs(experts, mean[:, None])[self.counted]
        return np.argsort(experts.sum(axis=0), kind="stable").tolist()

    def figures(
        self, sums: Mapping[str, Array], mean: int, weight: float, column: Array | int
    ) -> Figures:
        """From each score's sums by series and column, the scores of a column, or one a series."""
        own = {name: it[np.arange(len(it)), column] for name, it in sums.items()}
        found = {name: it.sum() / weight for name, it in own.items()}
        found[self.score] = self._scores(found["loss"])
        found |= self.relative(own["loss"], sums["loss"][:, mean])
        if "rmse" in own and self.score != "rmse":
            found["rmse"] **= 0.5
            counted = have_ratios(squares := sums["rmse"][:, mean], self.counted)
            ratios = Ratios("rmse", self.several, bool(counted.any()), counted)
            found |= ratios.relative(own["rmse"], squares)
        return {name: float(value) for name, value in found.items() if np.isfinite(value)}

    def parts(self, names: Sequence[str], sums: Array, logs: Array) -> list[Part]:
        """Worst first. `sums` are of rows, weights, the learner's losses and the mean's."""
        own, mean = self._scores(sums[:, 2:] / sums[:, 1:2]).T
        columns = sums[:, 0].astype(int), own, mean, np.exp(logs)
        parts = list(map(Part, names, *(column.tolist() for column in columns)))
        order = np.argsort(-np.nan_to_num(logs) if self.exist else mean - own, kind="stable")
        return [parts[at] for at in order.tolist()]

    def remarks(self, own: Array, mean: Array) -> Iterator[str]:
        if not (self.several and self.exist):
            return
        if (logs := self.logs(own, mean)[self.counted]).any():
            total = margin(float(self._scores(own.sum()) / self._scores(mean.sum())))
            yield (
                f"better in {np.count_nonzero(logs < 0):,} of {len(logs):,} series, and {total} "
                "over all rows, where large series count for more"
            )
        if exact := len(own) - len(logs):
            yield f"left out of the average, as the mean makes no error there: {exact:,} series"

    def _scores(self, losses: Array) -> Array:
        if self.score == "rmse":
            return np.sqrt(losses)
        return 2 * losses if self.score == "wis" else losses


def _ties(own: Array, mean: Array) -> Array:
    return np.abs(own - mean) <= TIE * np.abs(mean)
