"""What was issued for a page's rows, now or in an earlier run."""

from typing import NamedTuple

import numpy as np

from olframe.geometry.vectors import Array
from olframe.jobs.ledger import Ledger, widened, with_classes
from olframe.model.forecaster import Forecaster


class Forecasts(NamedTuple):
    """What was issued for some rows. NaN where nothing was."""

    labels: Array
    predictions: Array
    """By row, and by quantile or class."""
    weights: Array
    """By row and quantile: the bias, then each expert's weight. Empty unless weights are kept."""
    new: Array
    """Whether the row was played now for the first time."""

    @classmethod
    def empty(cls, labels: Array, group: Forecaster, width: int) -> "Forecasts":
        predictions = np.full((len(labels), group.outputs), np.nan)
        weights = np.full((len(labels), len(group.games), width), np.nan)
        return cls(labels.copy(), predictions, weights, np.zeros(len(labels), bool))


class EarlierRows:
    """A series' ledger as the run found it, which is no longer its ledger if it relearns."""

    def __init__(self, ledger: Ledger, keeps_labels: bool) -> None:
        """If it `keeps_labels`, a row whose label is now blank is scored by the one learned."""
        self._rows, self._keeps_labels = ledger.recent, keeps_labels
        self._forgotten_before = self._rows.keys[0] if ledger.older else -np.inf

    def repeat(
        self, out: Forecasts, positions: Array, keys: Array, fresh: Array, keyless: Array
    ) -> None:
        """Write what was issued for those of the series' rows in a page that are known.

        The `fresh` ones were played just now, and the `keyless` ones cannot be known.
        """
        earlier = self._rows
        forgotten = positions[keys < self._forgotten_before]
        out.predictions[forgotten] = out.weights[forgotten] = np.nan
        places = np.searchsorted(earlier.keys, keys).clip(max=len(earlier.keys) - 1)
        found = (earlier.keys[places] == keys) & ~keyless
        known, places = positions[found], places[found]
        out.new[forgotten] = out.new[known] = False
        if self._keeps_labels:
            gaps = np.isnan(out.labels[known])
            out.labels[known[gaps]] = earlier.labels[places[gaps]]
        issued = ~np.isnan(earlier.issued[places]).all(axis=1) | ~fresh[found]
        known, places = known[issued], places[issued]
        out.predictions[known] = with_classes(earlier.issued[places], out.predictions.shape[1])
        out.weights[known] = widened(earlier.weights[places], out.weights.shape[2])
