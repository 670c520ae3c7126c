"""MetaGrad's parameters, and where each version can play."""

import math
from typing import Any, Literal

import attrs

import olframe
from olframe_learners.curvature.confined import Confined
from olframe_learners.curvature.controllers import SLOTS
from olframe_learners.curvature.metagrad_coordinate import coordinate_metagrad
from olframe_learners.curvature.metagrad_matrix import matrix_metagrad
from olframe_learners.curvature.metrics import full_metrics, sketched_metrics
from olframe_learners.curvature.steps import enclosed
from olframe_learners.parameter_free.constrained import Constrained
from olframe_learners.parts.intercept import intercept_apart

DEFAULT_RANK = 11


@attrs.frozen(kw_only=True)
class MetaGrad(Confined):
    """Runs Online Newton Step at many learning rates η, and learns which to trust.

    It plays θ = Σ p·η·θ^η / Σ p·η. With r = ⟨θ − θ^η, g⟩, each rate's mass becomes
    p·exp(ηr − (ηr)²), its matrix A + 2η²ggᵀ from A = I/σ², and its point θ^η − η(1 − 2ηr)·A⁻¹g,
    projected in the norm of A. Rates come and go with the size of the gradients. The regret is
    O(d·ln T) on exp-concave and on many random losses, and Õ(√T) on any convex ones.
    Van Erven, Koolen & van der Hoeven (2021).

    On R^d, given features, the matrix versions keep |⟨θ^η, x⟩| ≤ C instead of a radius. For each
    of about log₂ T rates a round costs O(d²) in full, O(rank·d) sketched, and O(non-zeros) by
    coordinate. Each pass of a projection costs as much, so beyond d = 100 prefer the last two.
    The coordinate version plays on a box, and is `constrained` to a ball or the simplex.
    """

    version: Literal["full", "sketched", "coordinate"] = "full"
    """A is a whole matrix or a Frequent Directions sketch; or each coordinate runs alone."""
    rank: int | None = olframe.between(2, 1000, None)
    """m, for `version=sketched`: 11 by default. The sketch keeps m − 1 directions."""
    scale: float | None = olframe.between(1e-50, 1e50, None)
    """σ, a guess at the best point's norm. By default half the diameter, or C / max ‖x‖ on R^d."""
    clip: float | None = olframe.between(1e-50, 1e50, None)
    """C. By default twice the largest label so far in size, or 10 for classification."""

    def __attrs_post_init__(self) -> None:
        if self.rank is not None and self.version != "sketched":
            raise olframe.InputError("rank belongs to version=sketched")

    def clips(self, game: olframe.Game) -> bool:
        """Whether it bounds its predictions, and not its points."""
        everywhere = game.domain.is_a(olframe.Everywhere)
        unconfined = everywhere and self.radius is None and not game.experts
        return unconfined and game.shows_features and self.version != "coordinate"

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        if self.clips(game):
            return game.domain
        domain = super().plays_in(game)
        if self.version == "coordinate" and self.radius is not None:
            return olframe.Box(-self.radius, self.radius, free=domain.free)
        return domain

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        if self.clip is not None and not self.clips(game):
            raise olframe.UnsuitableError("clip is for a matrix version on R^d, without a radius")
        rates = min(2 + math.log2(game.horizon or 2**20), SLOTS)
        if self.version == "coordinate":
            game.require_memory(4 * SLOTS * game.dim)
        elif self.version == "sketched":
            rows = 2 * (self.rank or DEFAULT_RANK)
            game.require_memory(rates * (rows + 1) * (game.dim + rows))
        else:
            game.require_memory(rates * (1 if self.clips(game) else 2) * game.dim**2)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return self.version == "coordinate" and self.plays_in(game).is_a(olframe.Box)

    def initial_state(self, game: olframe.Game) -> Any:
        domain, clips = self.plays_in(game), self.clips(game)
        state: Any
        if self.version == "coordinate":
            if domain.is_a(olframe.Box):
                state = coordinate_metagrad(game, domain, self.scale)
            else:
                boxed = attrs.evolve(self, radius=enclosed(domain, game.dim).high)
                state = Constrained(boxed).initial_state(game)
            return intercept_apart(state, game.intercept)
        metrics: Any
        if self.version == "sketched":
            metrics = sketched_metrics(1, game.dim, self.rank or DEFAULT_RANK)
        else:
            metrics = full_metrics(1, game.dim, projects=not clips)
        scale = self.scale or (None if clips else self.diameter(game) / 2)
        clip = self.clip or (10 if game.loss.binary else None) if clips else math.inf
        state = matrix_metagrad(game, domain, metrics, scale, clip)
        return intercept_apart(state, game.intercept and not clips)
