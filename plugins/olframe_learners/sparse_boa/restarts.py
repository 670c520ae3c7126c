"""What BOA+ and SABOA share: Algorithm 1, restarted on a new grid each time the rounds double."""

import math
from typing import Any, ClassVar, Literal, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.parts.hull import Hull, ball_radius, corner_count, hull
from olframe_learners.parts.standardised import standardised
from olframe_learners.sparse_boa.calibrated import calibrated_rule
from olframe_learners.sparse_boa.ladder import Ladder, Rung, ladder
from olframe_learners.sparse_boa.squint_boa import squint_rule


@attrs.frozen(kw_only=True)
class OnBall(olframe.Learner):
    """A learner of the ℓ1 ball that, where no radius is known, standardises and learns one."""

    radius: float | None = olframe.positive(None)
    """U. By default the game's; on R^d it is learned, and the features are standardised."""

    overshoot: ClassVar[float] = 1.0
    """The corners' norm, as a multiple of U."""

    def on_ball(self, game: olframe.Game, radius: float) -> Any:
        """A first state for a known radius."""
        raise NotImplementedError

    def learns_radius(self, game: olframe.Game) -> bool:
        everywhere = game.domain.is_a(olframe.Everywhere)
        return self.radius is None and everywhere and game.shows_features

    def check(self, game: olframe.Game) -> None:
        ball_radius(game, 1.0 if self.learns_radius(game) else self.radius)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        if self.learns_radius(game):
            return game.domain
        radius = self.overshoot * ball_radius(game, self.radius)
        return olframe.L1Ball(radius, free=game.domain.free)

    def initial_state(self, game: olframe.Game) -> Any:
        if self.learns_radius(game):
            return standardised(self.on_ball(game, 1.0), game)
        return self.on_ball(game, ball_radius(game, self.radius))


@attrs.frozen(kw_only=True)
class Accelerated(OnBall):
    tuning: Literal["default", "paper"] = "default"
    """`paper` keeps the printed constants, which the theorem needs, and does worse in practice."""
    scale: float | None = olframe.positive(None)
    """E under `tuning=paper`. By default 4G/3 times the corners' norm, from the game's bound G."""

    first_epoch: ClassVar[int]
    """Its length under the default tuning."""

    def __attrs_post_init__(self) -> None:
        if self.scale is not None and self.tuning != "paper":
            raise olframe.InputError("scale belongs to tuning=paper")

    def guide(self, game: olframe.Game, radius: float) -> Any:
        """A state with `record(row, feedback, theta)`, and `point()` to build the next grid on."""
        raise NotImplementedError

    def rungs(self, point: Array, level: int, radius: float) -> list[Rung]:
        """The grid, beside the corners, for the epoch that starts at about round 2^level."""
        raise NotImplementedError

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        if self.tuning == "paper" and self.learns_radius(game):
            raise olframe.UnsuitableError("under tuning=paper it needs a radius on R^d")
        if self.tuning == "paper" and not (self.scale or game.gradient_bound):
            raise olframe.UnsuitableError(
                "the game bounds no gradient, so tuning=paper needs scale"
            )

    def on_ball(self, game: olframe.Game, radius: float) -> Any:
        plan, paper = _Plan(self, game, radius), self.tuning == "paper"
        origin = np.zeros(corner_count(game) // 2)
        first = plan.hull(ladder(origin, self.rungs(origin, 0, radius) if paper else ()), 0)
        clock = olframe.scalars(rounds=0, restart=1 if paper else self.first_epoch)
        return Restarts(first, self.guide(game, radius), clock, olframe.Attached(plan))


@attrs.frozen
class _Plan:
    learner: Accelerated
    game: olframe.Game
    radius: float

    def hull(self, grid: Ladder, level: int) -> Hull:
        corners, reach = corner_count(self.game), self.learner.overshoot * self.radius
        rule: Any
        if self.learner.tuning == "paper":
            scale = self.learner.scale or 4 / 3 * reach * (self.game.gradient_bound or 0)
            rates = max(1, math.ceil(math.log(scale * 4**level)))
            rule = squint_rule(
                np.full(grid.size() + corners, 1 / (grid.size() + corners)), scale, rates
            )
        else:
            prior = np.append(self._grid_prior(grid, level), self._corner_prior(grid, level, reach))
            rule = calibrated_rule(prior / prior.sum())
        return hull(self.game, rule, reach, grid)

    def _corner_prior(self, grid: Ladder, level: int, reach: float) -> Array:
        """Their mean is the point, so a restart does not undo the play. The rest is uniform."""
        masses = np.zeros(corner_count(self.game))
        masses[2 * grid.order + (grid.values < 0)] = np.abs(grid.values) / reach
        masses += max(1 - masses.sum(), 2 ** (-level / 2)) / len(masses)
        return masses / masses.sum()

    def _grid_prior(self, grid: Ladder, level: int) -> Array:
        """Nine tenths lean to the rungs that lie within the point's own error of it."""
        nearness = (grid.distances() / self.radius + 2 ** (-level / 2)) ** -2.0
        return 0.9 * nearness / nearness.sum() + 0.1 / max(grid.size(), 1)


@olframe.compiled
class Restarts(NamedTuple):
    hull: Hull
    guide: Any
    clock: Any
    plan: olframe.Attached

    def predict(self, row: olframe.Row, note: Array) -> float:
        return self.hull.predict(row, note)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        paused = self.guide.record(row, feedback, self.hull.theta)
        self.hull.update(row, feedback)
        self.clock.rounds += 1
        return paused or self.clock.rounds == self.clock.restart

    def iterate(self, out: Array) -> None:
        self.hull.iterate(out)

    def refresh(self) -> "Restarts":
        plan, rounds = self.plan.value, int(self.clock.rounds)
        if rounds < self.clock.restart:
            return self
        # The paper's epoch i covers the rounds from 2^i to 2^(i+1) − 1.
        self.clock.restart = 2 * rounds + (plan.learner.tuning == "paper")
        level, first = rounds.bit_length(), self.hull.first
        point = self.guide.point()[first:]
        fresh = plan.hull(ladder(point, plan.learner.rungs(point, level, plan.radius)), level)
        fresh.theta[:first] = self.hull.theta[:first]
        olframe.announce("restart", f"{fresh.grid.size():,} points beside the corners")
        return self._replace(hull=fresh._replace(intercept=self.hull.intercept))

    def is_sound(self) -> bool:
        rule, width = self.hull.rule, len(self.hull.theta) - self.hull.first
        vectors = [part for part in rule if isinstance(part, np.ndarray) and part.ndim == 1]
        alike = all(len(vector) == len(rule.weights) for vector in vectors)
        return alike and olframe.within(self.hull.grid.order, width - 1)

    def inherit(self, old: "Restarts") -> "Restarts":
        level = int(old.clock.rounds).bit_length()
        return olframe.overlay(self._replace(hull=self.plan.value.hull(old.hull.grid, level)), old)
