"""Meters for environments that know their risk."""

import attrs
import numpy as np

import olframe
from olframe_meters.regret import SolvingMeter, worth_solving
from olframe_meters.sums import add_in_order


@attrs.define(slots=False)
class ExcessRisk(olframe.Meter):
    """Σ_t risk(θ_t) − min risk, the minimum being over the domain."""

    needs_iterates = True

    def start(self, world: olframe.World) -> None:
        if world.risk is None and world.excess_risk is None:
            raise olframe.UnsuitableError("the environment does not know its risk")
        self.world, self.total = world, 0.0
        self.least = 0.0 if world.excess_risk else _least_risk(world, world.game.domain)

    def record(self, played: olframe.RoundsPlayed) -> None:
        assert played.iterates is not None
        if self.world.excess_risk:
            excess = self.world.excess_risk(played.first, played.iterates)
        elif self.world.risk:
            excess = self.world.risk.values(played.iterates) - self.least
        self.total = add_in_order(self.total, excess)

    def read(self, standing: olframe.Standing) -> dict[str, float]:
        return {"excess_risk": self.total}


@attrs.define(slots=False)
class L1Gap(SolvingMeter):
    """The risk of the present iterate, minus the least risk on the ℓ1 ball.

    Where the risk is not known, as on a file, the mean loss on the rows so far stands for it.
    """

    radius: float | None = olframe.positive(None)
    """The ball's radius. By default the game's, where its domain is an ℓ1 ball."""

    def start(self, world: olframe.World) -> None:
        game = world.game
        if self.radius is None and not game.domain.is_a(olframe.L1Ball):
            raise olframe.UnsuitableError("the domain is no ℓ1 ball, and no radius was given")
        if game.reacting and world.risk is None:
            raise olframe.UnsuitableError("the opponent's losses have no risk")
        self.ball = (
            olframe.L1Ball(self.radius, free=game.domain.free) if self.radius else game.domain
        )
        self.risk = world.risk
        self.past = None if world.risk else olframe.Past(game, frugal=self.frugal)
        self.least = _least_risk(world, self.ball) if world.risk else 0.0

    def record(self, played: olframe.RoundsPlayed) -> None:
        if self.past:
            self.past.add(played.batch, played.losses)

    def read(self, standing: olframe.Standing) -> dict[str, float]:
        if self.risk:
            return {"l1_gap": self.risk.values(standing.iterate[None])[0] - self.least}
        assert self.past
        if not worth_solving(self.past, standing):
            return {}
        excess = self.past.total_loss(standing.iterate) - self.past.best(self.ball).value
        return {"l1_gap": excess / standing.total_weight}


def _least_risk(world: olframe.World, domain: olframe.Domain) -> float:
    assert world.risk
    if world.best is not None and domain == world.game.domain:
        return world.risk.values(world.best[None])[0]
    start = np.zeros(world.game.dim) if world.truth is None else world.truth
    return olframe.minimise_risk(world.risk, domain, start).value
