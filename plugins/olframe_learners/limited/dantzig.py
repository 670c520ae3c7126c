"""Sparse regression from a few features a round, by the Dantzig selector."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.limited.probes import Probes, Probing


@attrs.frozen(kw_only=True)
class Dantzig(Probing):
    """Estimates the moments from features probed at random, and refits as the rounds double.

    A feature is probed with chance p and a pair with chance q, so dividing by those gives unbiased
    means Ĥ of xxᵀ and b̂ of xy. It solves min ‖w‖₁ such that ‖Ĥw − b̂‖_∞ ≤ λ, and plays w's k largest
    coordinates, projected on the domain. The regret is O(ln T) times a polynomial in d.
    Our reading of Kale, Karnin, Liang & Pál (2017), with λ = C·s_x·s_y·√(2·ln(2d)·(1/p + 1/q)/t),
    where s_x and s_y are the features' and the labels' root mean squares.

    The labels must come from a k-sparse linear model, and the features be of one scale and nearly
    uncorrelated. It holds O(d²) numbers, and a refit is a dense linear programme.
    """

    slack: float = olframe.positive(0.25)
    """C. At 1 the truth is nearly sure to be feasible; the cut to k coordinates allows less."""

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        game.require_memory(40 * game.dim**2)

    def initial_state(self, game: olframe.Game) -> "Selector":
        return Selector(
            np.zeros(game.dim),
            np.arange(self.kept(game)),
            self.probes(game),
            np.zeros((game.dim, game.dim)),
            np.zeros(game.dim),
            olframe.scalars(rounds=0, due=1, squared_label=0.0),
            float(self.slack),
            olframe.Attached(game.domain),
            np.zeros(game.dim),
        )


@olframe.compiled
class Selector(NamedTuple):
    theta: Array
    support: Array
    probes: Probes
    products: Array
    correlations: Array
    seen: Any
    slack: float
    domain: olframe.Attached
    scratch: Array

    def attend(self, mask: Array) -> None:
        self.probes.attend(self.support, mask)

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        x, probes, seen = row.dense(self.scratch).values, self.probes, self.seen
        label, weight = feedback.label - feedback.offset, feedback.weight
        probed = probes.order[: probes.size]
        for i in probed:
            self.correlations[i] += weight * x[i] * label / probes.single
            for j in probed:
                chance = probes.single if i == j else probes.pair
                self.products[i, j] += weight * x[i] * x[j] / chance
        probes.redraw()
        seen.rounds += 1
        seen.squared_label += weight * label**2
        return seen.rounds >= seen.due

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)

    def refresh(self) -> "Selector":
        seen, probes, dim = self.seen, self.probes, len(self.theta)
        if seen.rounds < seen.due:
            return self
        seen.due *= 2
        feature, label = math.sqrt(self.products.trace() / dim), math.sqrt(seen.squared_label)
        if min(feature, label) < 1e-100:
            return self
        variance = (1 / probes.single + 1 / probes.pair) / seen.rounds
        width = self.slack * math.sqrt(2 * math.log(2 * dim) * variance)
        found = select(self.products / feature**2, self.correlations / (feature * label), width)
        if found is not None:
            self.support[:] = np.argsort(-np.abs(found), kind="stable")[: len(self.support)]
            self.theta[:] = 0.0
            self.theta[self.support] = found[self.support] * label / feature
            self.theta[:] = self.domain.value.project(self.theta)
        return self


def select(products: Array, correlations: Array, width: float) -> Array | None:
    """argmin ‖w‖₁ such that ‖products·w − correlations‖_∞ ≤ width; None if no w is feasible."""
    from scipy import optimize

    within = optimize.LinearConstraint(
        np.hstack([products, -products]), correlations - width, correlations + width
    )
    parts = optimize.milp(np.ones(2 * len(products)), constraints=within).x
    return None if parts is None else parts[: len(products)] - parts[len(products) :]
