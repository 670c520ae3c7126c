"""Losses for labels that are counts, or any other amounts that cannot be negative."""

import math
from typing import Any

import attrs
import numpy as np

import olframe

LARGEST_LOG_RATE = 120.0
"""Its rate is above any label that is accepted, and the square of a gradient is still finite."""
LEAST_SHARE = 1e-6


@attrs.frozen
class Poisson(olframe.Loss):
    """The Poisson deviance 2(y·ln(y/μ) − y + μ) of the rate μ = exp(ŷ). Users see the rate.

    A negative label is refused. Above ŷ = 120 it follows its tangent, so it never overflows.
    """

    compiles = True

    def value(self, prediction: Any, label: Any) -> Any:
        held = np.minimum(prediction, LARGEST_LOG_RATE)
        rate = np.exp(held) * (1 + (prediction - held))
        return 2 * (label * (np.log(label + (label == 0)) - prediction) - label + rate)

    def slope(self, prediction: Any, label: Any) -> Any:
        return 2 * (np.exp(np.minimum(prediction, LARGEST_LOG_RATE)) - label)

    def curvature(self, prediction: Any, label: Any) -> Any:
        rate = np.exp(np.minimum(prediction, LARGEST_LOG_RATE))
        return 2 * rate * (prediction <= LARGEST_LOG_RATE)

    def output(self, prediction: Any) -> Any:
        return np.exp(np.minimum(prediction, LARGEST_LOG_RATE))

    def for_experts(self) -> olframe.Loss:
        return PoissonRate()


@attrs.frozen
class PoissonRate(olframe.Loss):
    """The Poisson deviance 2(y·ln(y/ŷ) − y + ŷ): the loss `poisson`, for forecast rates.

    Below a rate of 10⁻⁶·y it follows its tangent, so a forecast of 0 costs 27.6·y.
    """

    compiles = True
    span = (0.0, math.inf)

    def value(self, prediction: Any, label: Any) -> Any:
        held = np.maximum(np.maximum(prediction, LEAST_SHARE * label), 1e-200)
        tangent = (held - prediction) * np.maximum(label / held - 1, 0.0)
        log_ratio = np.log(label + (label == 0)) - np.log(held)
        return 2 * (label * log_ratio - label + held + tangent)

    def slope(self, prediction: Any, label: Any) -> Any:
        held = np.maximum(np.maximum(prediction, LEAST_SHARE * label), 1e-200)
        return 2 * (1 - label / held) * ((prediction >= 0) | (label > 0))

    def curvature(self, prediction: Any, label: Any) -> Any:
        held = np.maximum(np.maximum(prediction, LEAST_SHARE * label), 1e-200)
        return 2 * label / held / held * (prediction == held)

    def output(self, prediction: Any) -> Any:
        return np.maximum(prediction, 0.0)
