"""Krichevsky-Trofimov coin betting."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parameter_free.constrained import Unconstrained
from olframe_learners.parameter_free.limits import MOST_STAKE, gradient_norm


@attrs.frozen
class KT(Unconstrained):
    """Coin betting: it stakes the mean of the past gradients, times the wealth that it has won.

    θ_{t+1} = −(Σ_s g_s)/(t + 1) · (ε − Σ_s ⟨g_s, θ_s⟩), with gradients in units of a bound L on
    their norm. Its regret to any u is at most L·(ε + ‖u‖·√(T·ln(1 + 24T²‖u‖²/ε²))). L rises to
    meet a larger gradient, and that guarantee then lapses. A round costs O(non-zeros) on R^d; on a
    bounded domain it plays through `constrained`. Orabona & Pál (2016).
    """

    wealth: float = olframe.positive(1.0)
    """ε, the wealth at the start, in the units of θ."""
    bound: float | None = olframe.positive(None)
    """L at the start. By default the first gradient's Euclidean norm."""

    def free_state(self, game: olframe.Game) -> "Bettor":
        bound = float(self.bound or 1e-150)
        seen = olframe.scalars(wealth=float(self.wealth), bound=bound, rounds=0)
        return Bettor(np.zeros(game.dim), seen)


@olframe.compiled
class Bettor(NamedTuple):
    outcomes: Array
    """−Σ g/L."""
    seen: Any

    def predict(self, row: olframe.Row, note: Array) -> float:
        return self.stake() * row.dot(self.outcomes)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, slope = self.seen, feedback.slope()
        seen.bound = max(seen.bound, gradient_norm(row, slope))
        outcome = -slope / seen.bound
        seen.wealth += outcome * self.predict(row, feedback.note)
        seen.wealth = min(seen.wealth, MOST_STAKE)
        seen.rounds += 1
        row.add_to(self.outcomes, outcome)
        return False

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.outcomes, self.stake())

    def stake(self) -> float:
        return self.seen.wealth / (self.seen.rounds + 1)
