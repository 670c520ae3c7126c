"""What a mix of forecasts did over time, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from olframe.comparators.baselines import UNIFORM, baselines
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.loss import Loss

MOST_STRETCHES = 1024
MOST_CELLS = 2**16
"""With many experts there are fewer stretches, so that they come to about this many in all."""
MIX = "mix"


class Stretch(NamedTuple):
    """One forecaster over some consecutive rows. Its role is expert, mix, oracle or outcome."""

    series: str
    name: str
    role: str
    last_row: int
    time: str
    scored: float
    """How many of the rows had a label and a forecast, each counted by its sample weight."""
    total_loss: float
    total_residual: float
    """Of the outcome less the forecast."""
    mean_weight: float
    mean_contribution: float
    """An expert's weight times its forecast; the mix's forecast; the outcome."""


class ForecasterLoss(NamedTuple):
    series: str
    name: str
    role: str
    loss: float


def actuals_of(labels: Array, loss: Loss) -> Array:
    """On the forecasts' scale: beside probabilities, the classes ±1 are 1 and 0."""
    return (labels + 1) / 2 if loss.binary and loss.span == (0, 1) else labels


class ForecastRecorder:
    """Sums over stretches of rows, whose length doubles whenever there are too many.

    While an expert sleeps, it counts as having forecast the mean of those awake.
    """

    def __init__(self, experts: Any, loss: Loss, title: str = "") -> None:
        """`experts` are the names. `loss` judges the forecasts as they stand in the table."""
        self.experts, self.loss, self.title = list(experts), loss, title
        self._most = min(max(MOST_CELLS // len(self.experts), 64), MOST_STRETCHES)
        self._rows, self._length = 0, 1
        self._sums: dict[str, Array] = {}
        self._times: list[str] = []
        self._oracles: dict[str, Array] = {}

    def add(
        self,
        batch: Batch,
        predictions: Array,
        weights: Array,
        times: Any = None,
        written: Callable[[Array], Iterable[Any]] = list,
    ) -> None:
        """The next rows, with the forecast and the weights issued for each, and its time.

        A forecast is NaN where none was issued. `written` turns some of the times into text.
        """
        if not len(batch):
            return
        while self._rows + len(batch) > self._most * self._length:
            self._halve()
        stretch = (self._rows + np.arange(len(batch))) // self._length
        starts = np.flatnonzero(np.diff(stretch, prepend=-1))
        for name, terms in self._terms(batch, predictions, weights).items():
            sums = self._sums.get(name, terms[:0])
            sums = np.pad(sums, ((0, stretch[-1] + 1 - len(sums)), (0, 0)))
            sums[stretch[0] :] += np.add.reduceat(terms, starts)
            self._sums[name] = sums
        ends = [*(starts[1:] - 1).tolist(), len(batch) - 1]
        texts = [""] * len(ends) if times is None else written(np.asarray(times)[ends])
        self._times[stretch[0] :] = map(str, texts)
        self._rows += len(batch)

    def add_oracle(self, name: str, losses: Array) -> None:
        """After the last row: a comparator's loss on every row.

        A row's loss is times its sample weight, and NaN if the row was not scored.
        """
        if np.shape(losses) != (self._rows,):
            raise ValueError(f"{name} needs a loss for each of the {self._rows} rows")
        starts = np.arange(0, self._rows, self._length)
        self._oracles[name] = np.add.reduceat(np.nan_to_num(losses), starts)

    def stretches(self) -> Iterator[Stretch]:
        if not self._rows:
            return
        sums, blank = self._sums, np.full(len(self._times), np.nan)
        issued, labelled, scored = sums["counts"].T
        with np.errstate(invalid="ignore"):
            weights = [*sums["weights"].T / issued, blank, blank]
            parts = [*sums["contributions"].T / issued, blank]
            outcome = sums["outcome"][:, 0] / labelled
        curves = [
            *zip(self._cast(), sums["losses"].T, sums["residuals"].T, weights, parts, strict=True),
            (("outcome", "outcome"), blank, blank, blank, outcome),
        ]
        for name, losses in self._oracles.items():
            curves.append(((name, "oracle"), losses, blank, blank, blank))
        last_rows = np.minimum((1 + np.arange(len(blank))) * self._length, self._rows).tolist()
        for who, *columns in curves:
            for cells in zip(last_rows, self._times, scored, *columns, strict=True):
                yield Stretch(self.title, *who, *cells)

    def mean_losses(self) -> Iterator[ForecasterLoss]:
        if self._rows and (scored := self._sums["counts"][:, 2].sum()):
            for who, total in zip(self._cast(), self._sums["losses"].sum(axis=0), strict=True):
                yield ForecasterLoss(self.title, *who, total / scored)
            for name, losses in self._oracles.items():
                yield ForecasterLoss(self.title, name, "oracle", losses.sum() / scored)

    def _cast(self) -> list[tuple[str, str]]:
        return [*((name, "expert") for name in self.experts), (MIX, "mix"), (UNIFORM, "oracle")]

    def _terms(self, batch: Batch, predictions: Array, weights: Array) -> dict[str, Array]:
        """What each row adds to each sum."""
        x, issued, labelled = np.nan_to_num(batch.x), ~np.isnan(predictions), ~np.isnan(batch.y)
        plain = np.nan_to_num(baselines(batch.x, batch.awake))
        everyone = np.column_stack([plain[:, 2:], predictions, plain[:, 0]])
        scored = issued & labelled
        counted = scored * (1.0 if batch.weight is None else np.nan_to_num(batch.weight))
        outcome = actuals_of(batch.y, self.loss)
        losses, residuals = np.zeros((2, *everyone.shape))
        losses[scored] = self.loss.value(everyone[scored], batch.y[scored, None])
        residuals[scored] = outcome[scored, None] - everyone[scored]
        weights = np.where(issued[:, None], np.nan_to_num(weights), 0.0)
        return {
            "counts": np.column_stack([issued, labelled, counted]),
            "losses": losses * counted[:, None],
            "residuals": residuals,
            "weights": weights,
            "contributions": np.column_stack([weights * x, np.nan_to_num(predictions)]),
            "outcome": np.nan_to_num(outcome)[:, None],
        }

    def _halve(self) -> None:
        self._length *= 2
        if times := self._times:
            pairs = range(0, len(times), 2)
            self._sums = {name: np.add.reduceat(sums, pairs) for name, sums in self._sums.items()}
            self._times = [times[min(first + 1, len(times) - 1)] for first in pairs]
