"""How good the forecasts were, in the figures that their users quote."""

import re
from collections.abc import Sequence

import attrs
import numpy as np

from olframe.comparators.verdict import Figures
from olframe.geometry.vectors import Array
from olframe.protocol.environment import World
from olframe.protocol.events import RoundsPlayed
from olframe.protocol.loss import Loss
from olframe.protocol.meter import Meter, Standing


@attrs.define(slots=False)
class Scores(Meter):
    """The mean loss with the RMSE, the MAE and the MAPE, or with the accuracy for classes.

    Each is over the rows that have both a label and a forecast, by their sample weights. The MAPE
    is left out if a label is 0.
    """

    takes_many_classes = True

    coverage: bool = False
    """Give instead the shares of the labels that are at most, and below, their forecasts."""

    def start(self, world: World) -> None:
        world.game.require_features()
        self.sums = ScoreSums(world.game.loss, self.coverage)

    def record(self, played: RoundsPlayed) -> None:
        self.sums.add(played.predictions, played.batch.y, played.batch.weight)

    def read(self, standing: Standing) -> dict[str, float]:
        return self.sums.means()


class ScoreSums:
    def __init__(self, loss: Loss, coverage: bool) -> None:
        self.loss, self.coverage = loss, coverage
        self.rows, self.weight = 0, 0.0
        self._sums: dict[str, float] = {}

    def add(self, predictions: Array, labels: Array, weights: Array | None) -> None:
        first = predictions[:, 0] if self.loss.multinomial else predictions
        if not (scored := ~(np.isnan(labels) | np.isnan(first))).all():
            predictions, labels = predictions[scored], labels[scored]
        weights = None if weights is None else weights[scored]
        with np.errstate(all="ignore"):
            for name, term in self._terms(predictions, labels).items():
                weighed = term if weights is None else weights * term
                self._sums[name] = _plus(self._sums.get(name, 0.0), weighed)
        self.rows += len(labels)
        self.weight = self.weight + len(labels) if weights is None else _plus(self.weight, weights)

    def means(self) -> dict[str, float]:
        """Empty if no row was scored."""
        means = {name: total / self.weight for name, total in self._sums.items() if self.weight}
        if "rmse" in means:
            means["rmse"] **= 0.5
        return {name: mean for name, mean in means.items() if np.isfinite(mean)}

    def _terms(self, predictions: Array, labels: Array) -> dict[str, Array]:
        if not self.coverage:
            return point_scores(self.loss, predictions, labels)
        shown = self.loss.output(predictions)
        return {
            "loss": self.loss.value(predictions, labels),
            "at_most": labels <= shown,
            "below": labels < shown,
            "mae": np.abs(shown - labels),
        }


def point_scores(loss: Loss, predictions: Array, labels: Array) -> dict[str, Array]:
    """What each forecast adds to each score. The RMSE's terms are squares."""
    shown, terms = loss.output(predictions), {"loss": loss.value(predictions, labels)}
    if loss.linear:
        return terms
    if loss.multinomial:
        return terms | {"accuracy": (predictions.argmax(axis=1) == labels) & ~np.isnan(shown[:, 0])}
    if not loss.binary:
        errors = np.abs(shown - labels)
        return terms | {"rmse": errors**2, "mae": errors, "mape": errors / np.abs(labels)}
    # A probability parts the classes at one half, and a margin at 0.
    is_probability = loss.span == (0, 1) or loss.output(0.0) == 0.5
    terms["accuracy"] = (shown > (0.5 if is_probability else 0.0)) == (labels > 0)
    return terms | ({"rmse": (shown - (labels > 0)) ** 2} if is_probability else {})


def quantile_scores(
    losses: Sequence[Loss], levels: Sequence[float], predictions: Array, labels: Array
) -> dict[str, Array]:
    """The same for predictions by row and level. The loss is the mean over the levels issued."""
    by_level = [loss.value(predictions[:, at], labels) for at, loss in enumerate(losses)]
    terms = {"loss": np.nanmean(by_level, axis=0)}
    if 0.5 in levels:
        terms["mae"] = np.abs(predictions[:, levels.index(0.5)] - labels)
    if len(levels) > 1:
        terms["coverage"] = ~((labels < predictions[:, 0]) | (labels > predictions[:, -1]))
    return terms


def across_levels(levels: Sequence[float], sums: Sequence[ScoreSums]) -> Figures:
    """One forecaster's figures, from its sums at each level, if there are levels.

    Some rows may lack a level, so the loss is a mean over all the quantiles that were issued.
    """
    if not levels:
        return sums[0].means()
    levels = [level for level, it in zip(levels, sums, strict=True) if it.weight]
    by_level, weights = zip(*((it.means(), it.weight) for it in sums if it.weight), strict=True)
    losses = [it.get("loss", np.inf) for it in by_level]
    figures = {"loss": float(np.average(losses, weights=weights))}

    def inside(low: int, high: int) -> float:
        return max(by_level[high]["at_most"] - by_level[low]["below"], 0.0)

    if len(levels) > 1:
        figures |= {"wis": 2 * figures["loss"], "coverage": inside(0, -1)}
    for level, it in zip(levels, by_level, strict=True):
        figures |= {f"loss_q{level}": it.get("loss", np.inf), f"coverage_q{level}": it["at_most"]}
        if level == 0.5 and "mae" in it:
            figures["mae"] = it["mae"]
    bands = _central_bands(levels).items()
    return figures | {f"coverage_{percent:g}": inside(*ends) for percent, ends in bands}


def coverages(figures: Figures) -> dict[float, float]:
    """From those figures, the share of the labels in each central band, by its percentage."""
    bands = ((re.fullmatch(r"coverage_([\d.]+)", name), it) for name, it in figures.items())
    return {float(found[1]): share for found, share in bands if found}


def level_figures(figures: Figures) -> dict[float, tuple[float, float]]:
    """And each level's loss, with the share of the labels at or under it."""
    levels = [name.removeprefix("loss_q") for name in figures if name.startswith("loss_q")]
    return {float(it): (figures[f"loss_q{it}"], figures[f"coverage_q{it}"]) for it in levels}


def _central_bands(levels: Sequence[float]) -> dict[float, tuple[int, int]]:
    """The places of the levels τ and 1 − τ, by the percentage between them, narrowest first."""
    places = {round(level, 9): at for at, level in enumerate(levels)}
    return {
        round(200 * level - 100, 7): (places[round(1 - level, 9)], at)
        for level, at in places.items()
        if level > 0.5 and round(1 - level, 9) in places
    }


def _plus(total: float, terms: Array) -> float:
    """Added one by one, so that the bits do not depend on where the rounds are cut."""
    return float(np.append(total, terms).cumsum()[-1])
