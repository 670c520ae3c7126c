"""A Gaussian belief about a few coefficients, and the Kalman filter's steps on it."""

import math
from typing import NamedTuple

import olframe
from olframe import Array, simd


@olframe.compiled
class Gaussian(NamedTuple):
    """The first `size` coordinates are in use, and `gain` is working space.

    Each vector and row has room for `olframe.padded(size)` numbers, and the rows come in fours.
    The rest is 0, save in the inputs, where it need only be finite.
    """

    mean: Array
    covariance: Array
    gain: Array
    size: int

    def expect(self, inputs: Array) -> float:
        """The mean of ⟨θ, inputs⟩."""
        return _dot(self.mean, inputs, self.size)

    def aim(self, inputs: Array) -> float:
        """Prepare to observe ⟨θ, inputs⟩, and return its variance."""
        _multiply(self.covariance, inputs, self.gain, self.size)
        variance = max(_dot(self.gain, inputs, self.size), 0.0)
        # Cauchy and Schwarz give gain² ≤ variance·own. Where inputs of very different sizes have
        # left only rounding, it fails, and the step would be unbounded.
        for slot in range(self.size):
            own = self.covariance[slot, slot]
            if not own > 0:
                self.gain[slot] = 0.0
            elif self.gain[slot] ** 2 > variance * own:
                variance = self.gain[slot] ** 2 / own
        return variance

    def absorb(self, move: float, narrowing: float) -> None:
        """Finish the observation: θ += move·gain, and the covariance loses narrowing·gain·gainᵀ."""
        root = math.sqrt(max(narrowing, 0.0))
        for k in range(0, self.size, simd.WIDTH):
            gain = simd.load(self.gain, k)
            simd.store(self.mean, k, simd.load(self.mean, k) + move * gain)
            simd.store(self.gain, k, root * gain)
        _subtract_outer(self.covariance, self.gain, self.size)

    def pull_to_zero(self, slot: int, variance: float) -> None:
        """Observe that a coefficient is 0, give or take this variance."""
        for k in range(0, self.size, simd.WIDTH):
            simd.store(self.gain, k, simd.load(self.covariance[slot], k))
        if self.gain[slot] + variance > 0:
            narrowing = 1 / (self.gain[slot] + variance)
            self.absorb(-self.mean[slot] * narrowing, narrowing)

    def remove(self, slot: int) -> None:
        """Take a coefficient to be exactly 0."""
        self.pull_to_zero(slot, 0.0)
        self.forget(slot)

    def replace_with_last(self, slot: int) -> None:
        """Take a coefficient to be exactly 0, and move the last one into its slot."""
        last = self.size - 1
        self.pull_to_zero(slot, 0.0)
        self.mean[slot] = self.mean[last]
        for other in range(self.size):
            self.covariance[slot, other] = self.covariance[last, other]
        for other in range(self.size):
            self.covariance[other, slot] = self.covariance[other, last]
        self.forget(last)

    def forget(self, slot: int) -> None:
        self.mean[slot] = 0.0
        for other in range(self.size):
            self.covariance[slot, other] = self.covariance[other, slot] = 0.0

    def recentre(self, slot: int, shift: float) -> None:
        """Keep the same belief when an input's centre moves. Coefficient 0 is the intercept."""
        self.mean[0] += shift * self.mean[slot]
        for other in range(self.size):
            self.covariance[0, other] += shift * self.covariance[slot, other]
        for other in range(self.size):
            self.covariance[other, 0] += shift * self.covariance[other, slot]


@olframe.kernel
def _dot(left: Array, right: Array, size: int) -> float:
    sums = simd.full(0.0)
    for k in range(0, size, simd.WIDTH):
        sums += simd.load(left, k) * simd.load(right, k)
    return simd.total(sums)


@olframe.kernel(reorder=True)
def _multiply(symmetric: Array, vector: Array, out: Array, size: int) -> None:
    """Four rows at a time, as the sum would otherwise wait for itself."""
    width = symmetric.shape[1]
    for k in range(0, size, simd.WIDTH):
        a = b = c = d = simd.full(0.0)
        for i in range(0, size, 4):
            a += simd.load(symmetric, i * width + k) * vector.flat[i]
            b += simd.load(symmetric, (i + 1) * width + k) * vector.flat[i + 1]
            c += simd.load(symmetric, (i + 2) * width + k) * vector.flat[i + 2]
            d += simd.load(symmetric, (i + 3) * width + k) * vector.flat[i + 3]
        simd.store(out, k, (a + b) + (c + d))


@olframe.kernel
def _subtract_outer(matrix: Array, vector: Array, size: int) -> None:
    width = matrix.shape[1]
    for i in range(0, size, 4):
        a, b, c, d = vector.flat[i], vector.flat[i + 1], vector.flat[i + 2], vector.flat[i + 3]
        for k in range(0, size, simd.WIDTH):
            own, at = simd.load(vector, k), i * width + k
            _subtract(matrix, at, a * own)
            _subtract(matrix, at + width, b * own)
            _subtract(matrix, at + 2 * width, c * own)
            _subtract(matrix, at + 3 * width, d * own)


@olframe.kernel
def _subtract(matrix: Array, at: int, vector: simd.Vector) -> None:
    simd.store(matrix, at, simd.load(matrix, at) - vector)
