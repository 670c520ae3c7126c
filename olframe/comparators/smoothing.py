"""A loss as Newton's method sees it, row by row. Slopes and curvatures include the weights."""

import numpy as np

from olframe.geometry.vectors import Array
from olframe.protocol.loss import Loss


class Smooth:
    def __init__(
        self, loss: Loss, y: Array, weights: Array, predictions: Array, warm: bool
    ) -> None:
        self.loss, self.y, self.weights = loss, y, weights
        self._foreseen = loss.slope(predictions, y) if warm else np.zeros(len(y))

    def exact(self, predictions: Array) -> float:
        return float(self.weights @ self.loss.value(predictions, self.y))

    def smoothed(self, predictions: Array) -> float:
        return self.exact(predictions)

    def expand(self, predictions: Array) -> tuple[Array, Array]:
        slopes = self.loss.slope(predictions, self.y)
        curvatures = self.loss.curvature(predictions, self.y)
        # Where the loss is straight, a row takes a secant's curvature for as long as the last step
        # foresaw a gentler slope for it. Without that, steps leap over a narrow bend.
        size = np.abs(slopes)
        doubt = np.clip(size - np.sign(slopes) * self._foreseen, 1e-6 * size, 2 * size)
        straight = doubt / (np.abs(predictions - self.y) + 1e-300)
        self._slopes, self._rises = slopes, np.where(curvatures > 0, curvatures, straight)
        return self.weights * slopes, self.weights * self._rises

    def minorants(self, predictions: Array, move: Array, gain: float) -> tuple[Array, float]:
        """After a step: the slopes of lines below the rows' losses, and how far below they pass."""
        self._foreseen = self._slopes + self._rises * move
        return self.weights * self.loss.slope(predictions, self.y), 0.0


class Kinked(Smooth):
    """tilt·r + bend·|r|, for r the distance from the kink, with |r| rounded to √(r² + width²).

    Each row also keeps its own estimate of the rounded |r|'s slope, `side`. This primal-dual form
    takes a step or two for each narrowing, where plain Newton overshoots again and again.
    """

    def __init__(
        self, loss: Loss, y: Array, weights: Array, predictions: Array, warm: bool
    ) -> None:
        self.loss, self.y, self.weights = loss, y, weights
        self.kinks = loss.kink(y)
        away = 1 + np.abs(self.kinks)
        left, right = (weights * loss.slope(self.kinks + step, y) for step in (-away, away))
        self.tilt, self.bend = (right + left) / 2, (right - left) / 2
        residuals = predictions - self.kinks
        self.width = (float(np.abs(residuals).mean()) or 1.0) / (len(y) ** 0.5 if warm else 1)
        self.side = residuals / self._rounded(residuals)

    def _rounded(self, residuals: Array) -> Array:
        return np.sqrt(residuals**2 + self.width**2)

    def smoothed(self, predictions: Array) -> float:
        residuals = predictions - self.kinks
        return float(self.tilt @ residuals + self.bend @ self._rounded(residuals))

    def expand(self, predictions: Array) -> tuple[Array, Array]:
        residuals = predictions - self.kinks
        rounded = self._rounded(residuals)
        self._slopes = residuals / rounded
        self._rises = np.maximum(1 - self.side * self._slopes, 1e-15) / rounded
        return self.tilt + self.bend * self._slopes, self.bend * self._rises

    def minorants(self, predictions: Array, move: Array, gain: float) -> tuple[Array, float]:
        foreseen, residuals = self._slopes + self._rises * move, predictions - self.kinks
        held = np.clip(foreseen, -1, 1)
        self.side += 0.99 * (held - self.side)
        slack = float(self.bend @ (np.abs(residuals) - held * residuals))
        if gain <= slack and np.abs(foreseen).max() < 1.1:
            self.width /= 8
        return self.tilt + self.bend * held, slack
