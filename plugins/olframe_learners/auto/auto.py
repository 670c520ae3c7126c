"""The default learner."""

from typing import Any

import attrs

import olframe
from olframe_learners.auto.on_experts import on_experts
from olframe_learners.auto.on_features import OnFeatures
from olframe_learners.descent.ogd import OGD
from olframe_learners.experts.mix import Mix
from olframe_learners.experts.ml_poly import MLPoly
from olframe_learners.freerex.freerex import FreeRexMomentum


@attrs.frozen
class Auto(olframe.Learner):
    """Nothing to tune: a mix of a few strong learners, with a bound on its regret to each.

    On features they are `active-set`, `meta-descent`, `kalman` and the running mean. It ignores the
    units of every feature and of the label, and its coefficients have exact zeros when the truth is
    sparse. On experts they are `inverse-loss`, the mean, the median, `ml-poly` and 2 regressions.
    Recent errors count only as far ahead as they have helped, and wild data are set aside. Where it
    sees only gradients, it mixes `ogd` with `freerex-momentum`, or with `ml-poly` on the simplex.
    """

    convex: bool = False
    """Keep experts' weights non-negative, and add no bias."""

    def for_game(self, game: olframe.Game) -> olframe.Learner:
        simplex = game.domain.is_a(olframe.Simplex) and not game.intercept
        if game.experts and game.shows_features:
            return on_experts(game, self.convex)
        if simplex:
            return Mix((MLPoly(), OGD()))
        if self.convex:
            raise olframe.UnsuitableError("convex=true is for weighing experts")
        if game.shows_features:
            return OnFeatures()
        return Mix((OGD(), FreeRexMomentum()))

    def check(self, game: olframe.Game) -> None:
        self.for_game(game).check(game)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return self.for_game(game).skips_zeros(game)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return self.for_game(game).plays_in(game)

    def note_size(self, game: olframe.Game) -> int:
        return self.for_game(game).note_size(game)

    def initial_state(self, game: olframe.Game) -> Any:
        return self.for_game(game).initial_state(game)
