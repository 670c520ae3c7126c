"""Sparse regression from a few features a round, by weighing every support."""

import itertools
import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.curvature.confined import Confined
from olframe_learners.experts.adahedge import AdaHedge
from olframe_learners.limited.probes import Probes, Probing

MAX_SUPPORTS = 10**6


@attrs.frozen(kw_only=True)
class Foster(Probing):
    """Hedge over all supports of k features, each with its own projected gradient descent.

    It predicts with a support drawn from Hedge, and probes other features at random: one with
    chance p, a pair with chance q. With X = xxᵀ and z = y·x, divided by those chances where probed
    and 0 elsewhere, each support's w is charged wᵀXw − 2⟨z, w⟩ and steps along 2(Xw − z). The
    expected regret to the best k-sparse point is O(√(k·T·ln d)/q), whatever the labels.
    Our reading of Foster, Kale & Karloff (2016), with the self-tuned rates of `adahedge` and `ogd`.

    A round costs k·C(d, k), so it is for tiny d, and refuses more than a million supports.
    """

    radius: float | None = olframe.between(1e-50, 1e50, None)
    """On R^d, the radius of the ball in which it plays."""

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return Confined(radius=self.radius).plays_in(game)

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        self.plays_in(game)
        kept = self.kept(game)
        if min(kept, game.dim - kept) > 20 or math.comb(game.dim, kept) > MAX_SUPPORTS:
            raise olframe.UnsuitableError(
                f"{game.dim:,} features have more than {MAX_SUPPORTS:,} supports of size {kept}"
            )
        game.require_memory(10 * kept * math.comb(game.dim, kept))

    def initial_state(self, game: olframe.Game) -> "Supports":
        # In this order, a new feature's supports come after all the others.
        falling = itertools.combinations(range(game.dim - 1, -1, -1), self.kept(game))
        supports, ball = np.array(list(falling))[::-1, ::-1].copy(), self.plays_in(game)
        return Supports(
            supports,
            np.zeros(supports.shape),
            np.zeros(len(supports)),
            AdaHedge().rule(len(supports), game),
            self.probes(game),
            olframe.scalars(drawn=0),
            attrs.evolve(ball, free=0).region,
            np.zeros((3, game.dim)),
            np.zeros(len(supports)),
        )


@olframe.compiled
class Supports(NamedTuple):
    supports: Array
    points: Array
    squared_gradient: Array
    rule: Any
    probes: Probes
    seen: Any
    region: olframe.Region
    scratch: Array
    scratch_regrets: Array

    def attend(self, mask: Array) -> None:
        self.probes.attend(self.supports[self.seen.drawn], mask)

    def predict(self, row: olframe.Row, note: Array) -> float:
        self.iterate(self.scratch[0])
        return row.dot(self.scratch[0])

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        x = row.dense(self.scratch[0]).values
        probed, regrets = self.scratch[1], self.scratch_regrets
        olframe.fill(probed, 0.0)
        for j in self.probes.order[: self.probes.size]:
            probed[j] = x[j]
        label = feedback.label - feedback.offset
        for s in range(len(regrets)):
            regrets[s] = self.teach(s, probed, label, feedback.weight)
        mixed = olframe.dot(self.rule.weights, regrets)
        for s in range(len(regrets)):
            regrets[s] = mixed - regrets[s]
        self.rule.learn(regrets)
        self.probes.redraw()
        self.draw()
        return False

    def iterate(self, out: Array) -> None:
        support, point = self.supports[self.seen.drawn], self.points[self.seen.drawn]
        olframe.fill(out, 0.0)
        for i in range(len(support)):
            out[support[i]] = point[i]

    def teach(self, s: int, probed: Array, label: float, weight: float) -> float:
        """Move support s's point, and return its estimated loss before that."""
        support, point, probes = self.supports[s], self.points[s], self.probes
        gradient, prediction, loss = self.scratch[2, : len(point)], 0.0, 0.0
        for i in range(len(point)):
            prediction += point[i] * probed[support[i]]
        for i in range(len(point)):
            x = probed[support[i]]
            product = x * (point[i] * x / probes.single + (prediction - point[i] * x) / probes.pair)
            target = x * label / probes.single
            loss += point[i] * (product - 2 * target)
            gradient[i] = 2 * weight * (product - target)
        squared = olframe.dot(gradient, gradient)
        if squared > 1e-300:
            self.squared_gradient[s] += squared
            rate = self.region.high * math.sqrt(2 / self.squared_gradient[s])
            olframe.add_scaled(point, gradient, -rate)
            self.region.project(point)
        return weight * loss

    def draw(self) -> None:
        weights, s = self.rule.weights, 0
        left = self.probes.uniform() * olframe.total(weights) - weights[0]
        while left > 0 and s + 1 < len(weights):
            s += 1
            left -= weights[s]
        self.seen.drawn = s
