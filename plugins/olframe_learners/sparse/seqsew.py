"""Sequential sparse exponential weighting, by sampling."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.pool import softmax
from olframe_learners.sparse.metropolis import History, log_prior, resampled_and_moved

MAX_DIM = 64


@attrs.frozen(kw_only=True)
class SeqSEW(olframe.Learner):
    """Exponential weights over all of R^d, from a heavy-tailed prior that favours sparse points.

    It predicts the mean of ⟨u, x⟩, clipped to ±B, under the density Π_j (1 + |u_j|/τ)⁻⁴ times
    exp(−η·Σ_s (y_s − clipped ⟨u, x_s⟩)²). B² is the largest y² so far, rounded up to a power of 2,
    and η = 1/(8B²). On any sequence, the regret to u is at most
    32B²·‖u‖₀·ln(1 + ‖u‖₁/(‖u‖₀·τ)) + τ²·Σ‖x‖² + 16B². Our reading of Gerchinovitz (2013).

    That bound is the exact integral's. Here weighted particles stand for it, which are resampled
    and moved by Metropolis steps whenever the rounds grow by a quarter. So it keeps every row, and
    takes the square loss and 64 features at most. A round costs O(particles·d) on average.
    """

    tau: float | None = olframe.between(1e-50, 1e50, None)
    """τ. By default B/√Σ‖x‖² at the last move, which balances the bound without a horizon."""
    particles: int = olframe.between(1, 10**6, 256)
    """More give a closer integral."""
    seed: int = olframe.between(0, 2**53, 0)
    """Of its own random draws, together with the run's seed."""

    def check(self, game: olframe.Game) -> None:
        if not game.loss.quadratic or game.experts:
            raise olframe.UnsuitableError("it needs features, and the square loss")
        if game.dim - game.intercept > MAX_DIM:
            raise olframe.UnsuitableError(f"it samples, and so takes {MAX_DIM} features at most")
        game.require_memory(12 * self.particles * game.dim)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.Everywhere(free=game.domain.free)

    def initial_state(self, game: olframe.Game) -> "Particles":
        return Particles(
            np.zeros((game.dim, self.particles)),
            np.full(self.particles, 1 / self.particles),
            np.zeros(self.particles),
            np.zeros(self.particles),
            History(np.zeros((game.dim, 1)), np.zeros(1), np.zeros(1), np.zeros(1)),
            olframe.scalars(rounds=0, bound=0.0, tau=1.0),
            olframe.Attached((self, game)),
            np.zeros(self.particles),
        )


@olframe.compiled
class Particles(NamedTuple):
    """Each column of `points` is one. `sampled` is its η·loss in the density it was drawn from."""

    points: Array
    weights: Array
    losses: Array
    sampled: Array
    history: History
    seen: Any
    setting: olframe.Attached
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        self.forecast(row)
        return olframe.dot(self.weights, self.scratch)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        history, seen, label = self.history, self.seen, feedback.label - feedback.offset
        t, exponents = seen.rounds, self.scratch
        for k in range(len(row.values)):
            history.features[row.column(k), t] = row.values[k]
        history.labels[t], history.weights[t] = label, feedback.weight
        history.bounds[t] = seen.bound
        self.forecast(row)
        if label**2 > 1e-200:
            seen.bound = max(seen.bound, math.sqrt(2.0 ** math.ceil(math.log2(label**2))))
        rate = self.rate()
        for i in range(len(exponents)):
            self.losses[i] += feedback.weight * (label - self.scratch[i]) ** 2
            exponents[i] = self.sampled[i] - rate * self.losses[i]
        softmax(exponents, self.weights)
        seen.rounds += 1
        return seen.rounds == len(history.labels)

    def iterate(self, out: Array) -> None:
        for j in range(len(out)):
            out[j] = olframe.dot(self.points[j], self.weights)

    def forecast(self, row: olframe.Row) -> None:
        forecasts, bound = self.scratch, self.seen.bound
        olframe.fill(forecasts, 0.0)
        for k in range(len(row.values)):
            olframe.add_scaled(forecasts, self.points[row.column(k)], row.values[k])
        for i in range(len(forecasts)):
            forecasts[i] = min(max(forecasts[i], -bound), bound)

    def rate(self) -> float:
        return 1 / (8 * self.seen.bound**2) if self.seen.bound > 0 else 0.0

    def is_sound(self) -> bool:
        lengths = {past.shape[-1] for past in self.history}
        return len(lengths) == 1 and olframe.within(self.seen.rounds, min(lengths) - 1)

    def refresh(self) -> "Particles":
        (learner, game), seen, rounds = self.setting.value, self.seen, int(self.seen.rounds)
        if rounds < len(self.history.labels):
            return self
        game.require_memory(3 * (game.dim + 3) * rounds)
        size = np.linalg.norm(self.history.features)
        if seen.bound > 0 and size > 1e-100:
            tau, rate = learner.tau or float(seen.bound / size), float(self.rate())
            tilt = log_prior(self.points, tau) - log_prior(self.points, float(seen.tau))
            exponents = self.sampled - rate * self.losses + tilt.sum(axis=0)
            generator = np.random.default_rng([learner.seed, rounds, game.seed])
            self.points[:], self.losses[:] = resampled_and_moved(
                self.points, exponents, self.history, rate, tau, generator
            )
            self.sampled[:], self.weights[:] = rate * self.losses, 1 / len(self.weights)
            seen.tau = tau
        return self._replace(history=self.history.with_room(1 + rounds // 4))
