"""A Gaussian belief about a few coefficients, and the Kalman filter's steps on it."""

import math
from typing import NamedTuple

import olframe
from olframe import Array

VECTOR = 8


@olframe.kernel
def padded(size: int) -> int:
    """Room for so many coefficients, in whole vectors once a loop's scalar tail would cost more."""
    return (size + VECTOR - 1) // VECTOR * VECTOR if size > VECTOR + 2 else size


@olframe.compiled
class Gaussian(NamedTuple):
    """Only the first `len(gain)` coordinates are in use, and `gain` is working space."""

    mean: Array
    covariance: Array
    gain: Array

    def aim(self, inputs: Array) -> float:
        """Prepare to observe ⟨θ, inputs⟩, and return its variance."""
        _multiply(self.covariance, inputs, self.gain)
        variance = max(olframe.dot(self.gain, inputs), 0.0)
        # Cauchy and Schwarz give gain² ≤ variance·own. Where inputs of very different sizes have
        # left only rounding, it fails, and the step would be unbounded.
        for slot in range(len(self.gain)):
            own = self.covariance[slot, slot]
            if not own > 0:
                self.gain[slot] = 0.0
            elif self.gain[slot] ** 2 > variance * own:
                variance = self.gain[slot] ** 2 / own
        return variance

    def absorb(self, move: float, narrowing: float) -> None:
        """Finish the observation: θ += move·gain, and the covariance loses narrowing·gain·gainᵀ."""
        olframe.add_scaled(self.mean, self.gain, move)
        olframe.rescale(self.gain, math.sqrt(max(narrowing, 0.0)))
        _subtract_outer(self.covariance, self.gain)

    def pull_to_zero(self, slot: int, variance: float) -> None:
        """Observe that a coefficient is 0, give or take this variance."""
        olframe.assign(self.gain, self.covariance[slot, : len(self.gain)], 1.0)
        if self.gain[slot] + variance > 0:
            narrowing = 1 / (self.gain[slot] + variance)
            self.absorb(-self.mean[slot] * narrowing, narrowing)

    def remove(self, slot: int) -> None:
        """Take a coefficient to be exactly 0."""
        self.pull_to_zero(slot, 0.0)
        self.forget(slot)

    def forget(self, slot: int) -> None:
        self.mean[slot] = 0.0
        for other in range(len(self.gain)):
            self.covariance[slot, other] = self.covariance[other, slot] = 0.0

    def recentre(self, slot: int, shift: float) -> None:
        """Keep the same belief when an input's centre moves. Coefficient 0 is the intercept."""
        self.mean[0] += shift * self.mean[slot]
        for other in range(len(self.gain)):
            self.covariance[0, other] += shift * self.covariance[slot, other]
        for other in range(len(self.gain)):
            self.covariance[other, 0] += shift * self.covariance[other, slot]


@olframe.kernel(reorder=True)
def _multiply(matrix: Array, vector: Array, out: Array) -> None:
    for i in range(len(out)):
        result = 0.0
        for j in range(len(out)):
            result += matrix[i, j] * vector[j]
        out[i] = result


@olframe.kernel
def _subtract_outer(matrix: Array, vector: Array) -> None:
    for i in range(len(vector)):
        own = vector[i]
        for j in range(len(vector)):
            matrix[i, j] -= own * vector[j]
