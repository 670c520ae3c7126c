import attrs
import numpy as np

import olframe


@attrs.define(slots=False)
class LazyDescent(olframe.Learner):
    """Dual averaging: θ = Π(−step·Σg / √Σ‖g‖²). Only what is played is projected."""

    step: float = olframe.positive(1.0)

    def start(self, game: olframe.Game) -> None:
        self.domain, self.total, self.squares = game.domain, np.zeros(game.dim), 0.0

    def play(self) -> olframe.Array:
        return self.domain.project(-self.step * self.total / np.sqrt(self.squares or 1.0))

    def update(self, gradient: olframe.Array) -> None:
        self.total += gradient
        self.squares += gradient @ gradient
