"""Losses for the labels −1 and +1."""

from typing import Any

import attrs
import numpy as np

import olframe

LEAST_PROBABILITY = 1e-6


@attrs.frozen
class Logistic(olframe.Loss):
    """ln(1 + exp(−yŷ)) for a logit ŷ. Users see the probability of the positive class."""

    compiles = binary = True

    def value(self, prediction: Any, label: Any) -> Any:
        margin = label * prediction
        return np.maximum(-margin, 0.0) + np.log1p(np.exp(-np.abs(margin)))

    def slope(self, prediction: Any, label: Any) -> Any:
        return -label / (1 + np.exp(np.minimum(label * prediction, 700.0)))

    def curvature(self, prediction: Any, label: Any) -> Any:
        odds = np.exp(-np.abs(prediction))
        return odds / (1 + odds) ** 2

    def output(self, prediction: Any) -> Any:
        return 1 / (1 + np.exp(np.minimum(-prediction, 700.0)))

    def for_experts(self) -> olframe.Loss:
        return LogLoss()


@attrs.frozen
class LogLoss(olframe.Loss):
    """−ln of the probability that ŷ gives the label: the logistic loss, for forecast probabilities.

    Below a probability of 10⁻⁶ it follows its tangent, so a sure and wrong forecast costs 14.8.
    Beyond certainty it stays at 0.
    """

    compiles = binary = True
    span = (0.0, 1.0)

    def value(self, prediction: Any, label: Any) -> Any:
        given = (1 - label) / 2 + label * prediction
        held = np.minimum(np.maximum(given, LEAST_PROBABILITY), 1.0)
        return -np.log(held) + np.maximum(held - given, 0.0) / held

    def slope(self, prediction: Any, label: Any) -> Any:
        given = (1 - label) / 2 + label * prediction
        return -label * (given <= 1) / np.maximum(given, LEAST_PROBABILITY)

    def curvature(self, prediction: Any, label: Any) -> Any:
        given = (1 - label) / 2 + label * prediction
        inside = (given >= LEAST_PROBABILITY) & (given <= 1)
        return inside / np.maximum(given, LEAST_PROBABILITY) ** 2

    def output(self, prediction: Any) -> Any:
        return np.clip(prediction, 0.0, 1.0)


@attrs.frozen
class Hinge(olframe.Loss):
    """max(0, 1 − yŷ) for a margin ŷ."""

    compiles = binary = True

    def value(self, prediction: Any, label: Any) -> Any:
        return np.maximum(1 - label * prediction, 0.0)

    def slope(self, prediction: Any, label: Any) -> Any:
        return -label * (label * prediction < 1)

    def kink(self, label: Any) -> Any:
        return label
