"""Losses for labels that are real numbers."""

from typing import Any

import attrs
import numpy as np

import olframe


@attrs.frozen
class Square(olframe.Loss):
    """(ŷ − y)², with no ½."""

    compiles = quadratic = True

    def value(self, prediction: Any, label: Any) -> Any:
        return (prediction - label) ** 2

    def slope(self, prediction: Any, label: Any) -> Any:
        return 2 * (prediction - label)

    def curvature(self, prediction: Any, label: Any) -> Any:
        return 2 + 0.0 * prediction


@attrs.frozen
class Absolute(olframe.Loss):
    """|ŷ − y|, whose minimiser is the median."""

    compiles = True

    def value(self, prediction: Any, label: Any) -> Any:
        return np.abs(prediction - label)

    def slope(self, prediction: Any, label: Any) -> Any:
        return np.sign(prediction - label)

    def kink(self, label: Any) -> Any:
        return label


@attrs.frozen
class Pinball(olframe.Loss):
    """(1{y < ŷ} − τ)(ŷ − y), whose minimiser is the quantile of level τ."""

    tau: float = attrs.field(
        default=0.5, validator=[attrs.validators.gt(0), attrs.validators.lt(1)]
    )

    compiles = True

    def value(self, prediction: Any, label: Any) -> Any:
        return ((label < prediction) - self.tau) * (prediction - label)

    def slope(self, prediction: Any, label: Any) -> Any:
        return (label < prediction) - self.tau

    def kink(self, label: Any) -> Any:
        return label


@attrs.frozen
class Percentage(olframe.Loss):
    """|ŷ − y| / |y|. A label of 0, or under 10⁻⁵⁰ in size, is refused."""

    compiles = True

    def value(self, prediction: Any, label: Any) -> Any:
        # Nearer to 0, a label would make the square of a gradient overflow.
        return np.abs(prediction - label) / (np.abs(label) * (np.abs(label) >= 1e-50))

    def slope(self, prediction: Any, label: Any) -> Any:
        return np.sign(prediction - label) / np.abs(label)

    def kink(self, label: Any) -> Any:
        return label


@attrs.frozen
class Huber(olframe.Loss):
    """(ŷ − y)²/2 within δ of the label, and δ(|ŷ − y| − δ/2) beyond."""

    delta: float = olframe.positive(1.0)

    compiles = True

    def value(self, prediction: Any, label: Any) -> Any:
        error = np.abs(prediction - label)
        inner = np.minimum(error, self.delta)
        return inner * (error - inner / 2)

    def slope(self, prediction: Any, label: Any) -> Any:
        return np.minimum(np.maximum(prediction - label, -self.delta), self.delta)

    def curvature(self, prediction: Any, label: Any) -> Any:
        return 1.0 * (np.abs(prediction - label) <= self.delta)
