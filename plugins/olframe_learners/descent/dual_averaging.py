"""Dual averaging with a soft threshold: ℓ1-RDA and Streaming Sparse Regression."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array


class _Thresholding(olframe.Learner):
    def schedule(self) -> Any:
        raise NotImplementedError

    def check(self, game: olframe.Game) -> None:
        game.require_standard_domain()
        if not game.domain.contains(np.zeros(2)):
            raise olframe.UnsuitableError(f"it shrinks towards 0, which is not in {game.domain}")

    def skips_zeros(self, game: olframe.Game) -> bool:
        return True

    def initial_state(self, game: olframe.Game) -> "DualAverage":
        first, live = int(game.intercept), np.zeros(game.dim, bool)
        live[:first] = True
        return DualAverage(
            self.schedule(),
            np.zeros(game.dim),
            np.zeros(game.dim),
            live,
            np.zeros(game.dim, np.uint32),
            game.domain.region,
            olframe.scalars(rounds=0.0, live=first, squared_peaks=0.0),
            np.zeros(game.dim),
        )


@attrs.frozen
class RDA(_Thresholding):
    """Regularised dual averaging (Xiao, 2010): θ = −S(G, λt + γρ√t) / (γ√t), then projected.

    G sums the gradients and S is the soft threshold, so the iterate has exact zeros. An intercept
    is not thresholded. A round costs O(non-zeros of the row and of θ).
    """

    l1: float = olframe.between(0, math.inf, 0.0)
    """λ, the weight of ‖θ‖₁ in each round's loss."""
    gamma: float | None = olframe.positive(None)
    """γ. By default γ√t is √Σ‖g‖²."""
    rho: float | None = olframe.between(0, math.inf, None)
    """ρ; 0 gives the plain method. By default γρ√t is √Σ‖g‖∞², the reach of G's noise."""

    def schedule(self) -> "RDASchedule":
        rho = -1.0 if self.rho is None else self.rho
        seen = olframe.scalars(squared_norms=0.0)
        return RDASchedule(float(self.l1), float(self.gamma or 0), float(rho), 0.0, seen)


@attrs.frozen
class SSR(_Thresholding):
    """Streaming Sparse Regression (Steinhardt, Wager & Liang, 2014), in its online form.

    z ← z − (g − ηθ), and after t rounds θ = S(z, λ√(t+2)) / (ε + ηt), then projected. S is the soft
    threshold, which an intercept is spared. A round costs O(non-zeros of the row and of θ).
    """

    l1: float | None = olframe.between(0, math.inf, None)
    """λ. By default the threshold is √Σ‖g‖∞², the reach of z's noise."""
    eta: float = olframe.positive(1.0)
    """η, half the risk's strong convexity. 1 suits square loss on standardised features."""
    epsilon: float | None = olframe.between(0, math.inf, None)
    """ε. By default the largest curvature along a row so far, so that no step overshoots."""

    def schedule(self) -> "SSRSchedule":
        l1, epsilon = (-1.0 if value is None else float(value) for value in (self.l1, self.epsilon))
        return SSRSchedule(l1, epsilon, float(self.eta), olframe.scalars(curvature=0.0))


@olframe.compiled
class RDASchedule(NamedTuple):
    """`settle` gives the threshold and the divisor. A negative ρ or a γ of 0 means the default."""

    l1: float
    gamma: float
    rho: float
    eta: float
    seen: Any

    def settle(
        self, row: olframe.Row, feedback: olframe.Feedback, rounds: float, noise: float
    ) -> tuple[float, float]:
        divisor = self.gamma * math.sqrt(rounds)
        if self.gamma == 0:
            self.seen.squared_norms += feedback.slope() ** 2 * olframe.dot(row.values, row.values)
            divisor = math.sqrt(self.seen.squared_norms + 1e-300)
        return self.l1 * rounds + (noise if self.rho < 0 else self.rho * divisor), divisor


@olframe.compiled
class SSRSchedule(NamedTuple):
    """A negative λ or ε means the default."""

    l1: float
    epsilon: float
    eta: float
    seen: Any

    def settle(
        self, row: olframe.Row, feedback: olframe.Feedback, rounds: float, noise: float
    ) -> tuple[float, float]:
        epsilon = self.epsilon
        if epsilon < 0:
            along = feedback.curvature_at(feedback.prediction) * olframe.dot(row.values, row.values)
            epsilon = self.seen.curvature = max(self.seen.curvature, along)
        threshold = noise if self.l1 < 0 else self.l1 * math.sqrt(rounds + 2)
        return threshold, epsilon + self.eta * rounds


@olframe.compiled
class DualAverage(NamedTuple):
    """The threshold never falls, so only a coordinate that a row touches can rise above it.

    `live_columns` lists those above it, after the intercept.
    """

    schedule: Any
    dual: Array
    theta: Array
    live: Array
    live_columns: Array
    region: olframe.Region
    seen: Any
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def is_sound(self) -> bool:
        listed = self.seen.live == np.count_nonzero(self.live)
        return listed and olframe.within(self.live_columns, len(self.theta) - 1)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, dual, columns, slope = self.seen, self.dual, self.live_columns, feedback.slope()
        seen.rounds += 1
        seen.squared_peaks += (slope * olframe.largest_magnitude(row.values)) ** 2
        noise = math.sqrt(seen.squared_peaks)
        threshold, divisor = self.schedule.settle(row, feedback, seen.rounds, noise)
        row.add_to(dual, -slope)
        for k in range(len(row.values)):
            j = row.column(k)
            if abs(dual[j]) > threshold and not self.live[j]:
                self.live[j], columns[seen.live] = True, j
                seen.live += 1
        kept, step = 0, 1 / divisor
        for place in range(seen.live):
            j = columns[place]
            dual[j] += self.schedule.eta * self.theta[j]
            free = j < self.region.free
            self.theta[j], self.live[j] = 0.0, free or abs(dual[j]) > threshold
            if self.live[j]:
                shrunk = dual[j] if free else olframe.soft_threshold(dual[j], threshold)
                columns[kept], self.scratch[kept] = j, step * shrunk
                kept += 1
        seen.live = kept
        self.region.project(self.scratch[:kept])
        for place in range(kept):
            self.theta[columns[place]] = self.scratch[place]
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)
