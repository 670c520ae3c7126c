"""The loss for any number of classes."""

from typing import Any

import attrs
import numpy as np

import olframe
from olframe_losses.classification import Logistic


@attrs.frozen
class Softmax(olframe.Loss):
    """ln Σ_k exp(z_k) − z_y for a score z_k of each class. Users see each class's probability.

    A class has the probability 0 until a row of it is learned. A row that brings a new class,
    after k others, costs ln(k + 1), as a blind guess among them all would.
    """

    multinomial = True

    def value(self, prediction: Any, label: Any) -> Any:
        numbers = np.nan_to_num(label).astype(int)
        own = np.take_along_axis(prediction, numbers[..., None], -1)[..., 0]
        known = np.isfinite(prediction).sum(axis=-1)
        with np.errstate(invalid="ignore"):
            loss = np.logaddexp.reduce(prediction, axis=-1) - own
        return np.where(np.isfinite(own), loss, np.log(known + 1.0)) + 0.0 * label

    def slope(self, prediction: Any, label: Any) -> Any:
        raise olframe.InputError("the softmax loss needs a table, and has no slope in one number")

    def output(self, prediction: Any) -> Any:
        """NaN where no class was known."""
        with np.errstate(invalid="ignore"):
            odds = np.exp(prediction - prediction.max(axis=-1, keepdims=True, initial=-np.inf))
        return odds / odds.sum(axis=-1, keepdims=True)

    def for_one_class(self) -> olframe.Loss:
        return Logistic()
