"""Distributions of features, x = Az for independent z, whose covariance is never a matrix."""

import math

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_environments.drawing import signs


class Independent:
    """Standard Gaussian features."""

    gaussian = True
    reach = 4.0
    """A bound on a feature, or on the noise, in standard deviations: sure only if not Gaussian."""

    def draw(self, generator: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return generator.standard_normal(shape)

    def mix(self, z: Array) -> Array:
        """Az for each row z, which it may overwrite."""
        return z

    def loadings(self, points: Array) -> Array:
        """Aᵀθ for each row θ. Its squared norm is the variance of ⟨θ, x⟩."""
        return points


class Bounded(Independent):
    """Independent signs."""

    gaussian = False
    reach = 1.0

    def draw(self, generator: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return signs(generator, shape)


class Collinear(Independent):
    """Each feature of even index has an identical twin after it, so minimisers are many."""

    def mix(self, z: Array) -> Array:
        z[:, 1::2] = z[:, :-1:2]
        return z

    def loadings(self, points: Array) -> Array:
        merged = points.copy()
        merged[:, :-1:2] += points[:, 1::2]
        merged[:, 1::2] = 0.0
        return merged


@attrs.frozen
class Correlated(Independent):
    """Features i and j have the correlation ρ^|i − j|."""

    correlation: float

    def mix(self, z: Array) -> Array:
        z[:, 1:] *= math.sqrt(1 - self.correlation**2)
        _accumulate(z, self.correlation)
        return z

    def loadings(self, points: Array) -> Array:
        sums = points[:, ::-1].copy()
        _accumulate(sums, self.correlation)
        sums[:, :-1] *= math.sqrt(1 - self.correlation**2)
        return sums[:, ::-1].copy()


@olframe.kernel
def _accumulate(rows: Array, decay: float) -> None:
    for row in rows:
        running = 0.0
        for j in range(len(row)):
            running = row[j] = decay * running + row[j]
