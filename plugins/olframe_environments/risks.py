"""Exact risks of a linear model, at O(d) a point."""

import math

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_environments.designs import Independent

# The trapezoid rule for E f(Z), Z standard Gaussian. On smooth f it converges geometrically.
_NODES = np.arange(-64, 65) / 8
_MASSES = np.exp(-(_NODES**2) / 2) / (8 * math.sqrt(2 * math.pi))


@attrs.frozen
class ResidualRisk:
    """For a loss of ŷ − y. The residual is centred, and Gaussian unless the loss is square."""

    design: Independent
    truth: Array
    loss: olframe.Loss
    noise: float

    def values(self, points: Array) -> Array:
        return self.against(points, self.truth[None])

    def against(self, points: Array, truths: Array) -> Array:
        """The risk of each point under one truth, or each under its own."""
        loadings = self.design.loadings(points - truths)
        variance = _row_dots(loadings, loadings) + self.noise**2
        return variance if self.loss.quadratic else self._at_spread(np.sqrt(variance))[0]

    def gradient(self, point: Array) -> Array:
        loadings = self.design.loadings((point - self.truth)[None])
        spread = np.sqrt(_row_dots(loadings, loadings) + self.noise**2)
        rise = (
            2.0 if self.loss.quadratic else self._at_spread(spread)[1][0] / max(spread[0], 1e-300)
        )
        return rise * self.design.mix(loadings.copy())[0]

    def _at_spread(self, spread: Array) -> tuple[Array, Array]:
        """E loss(spread·Z), and its derivative in the spread."""
        if self.loss.kink(0.0) is not None:
            rise = (self.loss.slope(1.0, 0.0) - self.loss.slope(-1.0, 0.0)) / math.sqrt(2 * math.pi)
            return rise * spread, np.full(len(spread), rise)
        residuals = np.outer(spread, _NODES)
        slopes = self.loss.slope(residuals, 0.0) * _NODES
        return _expect(self.loss.value(residuals, 0.0)), _expect(slopes)


@attrs.frozen
class LogisticRisk:
    """With u = ⟨θ, x⟩ and v = ⟨θ*, x⟩, Stein's lemma gives E ln(1 + eᵘ) − E σ'(v)·Cov(u, v)."""

    design: Independent
    truth: Array
    loss: olframe.Loss

    def values(self, points: Array) -> Array:
        return self.against(points, self.truth[None])

    def against(self, points: Array, truths: Array) -> Array:
        own, true = self.design.loadings(points), self.design.loadings(truths)
        pull = _expect(self.loss.curvature(self._logits(true), 1.0))
        return _expect(self.loss.value(self._logits(own), 1.0)) - pull * _row_dots(own, true)

    def gradient(self, point: Array) -> Array:
        both = self.design.loadings(np.stack([point, self.truth]))
        pulled = both * _expect(self.loss.curvature(self._logits(both), 1.0))[:, None]
        return self.design.mix(pulled[:1] - pulled[1:])[0]

    def _logits(self, loadings: Array) -> Array:
        return np.outer(np.sqrt(_row_dots(loadings, loadings)), _NODES)


def _expect(values: Array) -> Array:
    return _row_dots(values, _MASSES[None])


def _row_dots(rows: Array, others: Array) -> Array:
    """Each row's product with its own row of `others`, or with the only one.

    BLAS would round a row differently according to how many rows come with it.
    """
    out = np.empty(len(rows))
    _fill_row_dots(rows, others, out)
    return out


@olframe.kernel
def _fill_row_dots(rows: Array, others: Array, out: Array) -> None:
    for t in range(len(rows)):
        out[t] = olframe.dot(rows[t], others[min(t, len(others) - 1)])
