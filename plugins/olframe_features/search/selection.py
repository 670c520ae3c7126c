"""One search: forward selection of terms under a ridge penalty that later rows have chosen."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_features.search.algebra import solve
from olframe_features.search.basis import MOST_PRODUCTS, Basis, basis
from olframe_features.search.dictionary import Dictionary, Product, Ramp, parents_among
from olframe_features.search.objective import LocalQuadratic, Objective
from olframe_features.search.window import Sample

STEPS = np.arange(-3, 4)
DIALS = np.array([[4.0], [0.8], [1.0]]) * np.array([[4.0], [4.0], [2.0]]) ** STEPS
"""The values that are tried of each `Setting`, one setting at a time."""
FIRST_SCORES = np.tile(0.4 * np.abs(STEPS), (len(DIALS), 1))
FADING, TEMPERATURE = 0.7, 2.0
"""A value's score is its fading sum of log-losses on rows that its fit had not seen."""
FACTOR_COST = 0.3
"""For each factor after its first, a product must gain this share more."""
FACTOR_PENALTY, VARIANCE_POWER, CLASS_LINE_PENALTY = 2.0, 0.3, 4.0
"""How a penalty grows with each factor, with a term's variance, and for a classifier's lines."""
LONGEST_MEMORY = 3.0
"""Rows that have left the window count for at most this many windows."""
WILD_SLOPE = 10.0
"""Between searches, no row pulls harder than this many usual ones."""
NEWTON_STEPS = 3


class Setting(NamedTuple):
    ridge: float
    """The products' penalty, in rows."""
    line_ridge: float
    least_gain: float
    """By how much a product must lower the penalised deviance."""


class Fit(NamedTuple):
    terms: list[Product]
    shapes: Array
    gains: Array
    weights: Array
    forecasts: Array
    near: LocalQuadratic


class Found(NamedTuple):
    basis: Basis
    path: Array
    """The coefficients under each value of each of the `DIALS`."""
    scores: Array


class Search:
    """`curves` are the coordinates that may have ramps, and nothing else; or None for all terms."""

    def __init__(
        self, sample: Sample, game: olframe.Game, last: Found, curves: Collection[int] | None
    ) -> None:
        self.sample, self.game, self.last, self.curves = sample, game, last, curves
        self.objective = objective = Objective(game.loss, sample.outcomes)
        self.random = np.random.default_rng(sample.rounds)
        self.level = np.full(len(sample.outcomes), objective.level * game.intercept)
        objective.calibrate(self.level)
        self.old = _products(last.basis)
        used = {it.input // 2 for term in self.old[1 + last.basis.seen.lines :] for it in term}
        pulls = objective.parabolas(self.level)[0]
        self.dictionary = Dictionary(sample, pulls, used | set(curves or ()))
        self.lines = self.dictionary.lines(game.intercept)
        self.windows = min(sample.rounds / len(sample.outcomes), 1 + LONGEST_MEMORY)

    def run(self, fresh: int, rounds: int, is_covered: Callable[[Iterable[int]], bool]) -> Found:
        """The last search had not seen the latest `fresh` rows.

        A product is passed over if its coordinates `is_covered` by terms that are kept elsewhere.
        """
        objective, dictionary = self.objective, self.dictionary
        forecasts, scores = self._review(fresh)
        chances = np.exp((scores.min(axis=1, keepdims=True) - scores) / TEMPERATURE)
        setting = Setting(*np.exp(np.average(np.log(DIALS), axis=1, weights=chances)))
        objective.remember(forecasts, self.windows - 1)
        products = list(filter(dictionary.has, self.old[1 + self.last.basis.seen.lines :]))
        for left in reversed(range(rounds)):
            products += self._candidates(products, forecasts, setting.ridge)
            products = [it for it in products if not is_covered(ramp.input // 2 for ramp in it)]
            fit = self._fit(products, forecasts, setting, 1 if left else NEWTON_STEPS)
            products, forecasts = fit.terms[1 + len(self.lines) :], fit.forecasts

        def tried(name: str, value: float) -> Array:
            penalties = self._penalties(fit.shapes, fit.gains, setting._replace(**{name: value}))
            return solve(fit.near.gram, penalties, fit.near.target)

        dials = zip(Setting._fields, DIALS, strict=True)
        path = np.array([[tried(name, value) for value in values] for name, values in dials])
        return Found(self._basis(fit, setting), path, scores)

    def _fit(self, products: list[Product], forecasts: Array, setting: Setting, steps: int) -> Fit:
        objective, terms = self.objective, [(), *self.lines, *_distinct(products, self.lines)]
        design = self.dictionary.design(terms, lines=len(self.lines))
        design[0] = self.game.intercept
        near, shapes = objective.quadratic(design, forecasts), self._shapes(terms, design)
        hessian = near.gram + np.diag(self._penalties(shapes, np.inf, setting))
        noise = objective.noise(forecasts) / self.windows
        chosen, gains = self._select(terms, hessian, near.target, noise)
        design, penalties = design[chosen], self._penalties(shapes[chosen], gains, setting)
        weights, near = objective.minimise(design, penalties, near.among(chosen), steps)
        return Fit(
            [terms[k] for k in chosen], shapes[chosen], gains, weights, weights @ design, near
        )

    def _review(self, fresh: int) -> tuple[Array, Array]:
        """The last terms' forecasts, and the penalties' scores with the fresh rows counted."""
        objective, (old, path, scores) = self.objective, self.last
        if not old.seen.rows:
            return self.level, scores
        # A column that is no longer chosen is rare or weak, and is taken as 0.
        known = np.array([self.dictionary.has(it) for it in self.old])
        terms = [it if has else () for it, has in zip(self.old, known, strict=True)]
        design = self.dictionary.design(terms, lines=old.seen.lines) * known[:, None]
        forecasts, tried, rows = old.weights @ design, path @ design, slice(-fresh, None)
        if not objective.total(forecasts) < objective.total(self.level):
            forecasts = self.level
        objective.calibrate(forecasts)
        losses = np.nan_to_num(objective.losses(tried)[..., rows].sum(axis=-1), nan=np.inf)
        best = tried[np.unravel_index(losses.argmin(), losses.shape)]
        excess = (losses - losses.min(axis=1, keepdims=True)) / objective.noise(best, rows)
        return forecasts, FADING * scores + np.minimum(np.nan_to_num(excess), 1e6)

    def _candidates(
        self, products: list[Product], forecasts: Array, strength: float
    ) -> list[Product]:
        dictionary, curves = self.dictionary, self.curves
        inputs = [at for at in dictionary.sorted if curves is None or at // 2 in curves]
        ramps = dictionary.draw(inputs, products, self.random) if inputs else []
        if not ramps:
            return []
        parents = parents_among(products, ramps, self.random) if curves is None else [()]
        parabolas = self.objective.parabolas(forecasts)
        return dictionary.screen(parents, ramps, parabolas, strength * self.objective.unit)

    def _shapes(self, terms: Sequence[Product], design: Array) -> Array:
        """Each term's penalty at a strength of 1. The lines' is as if they were standardised."""
        squares = np.einsum("ij,ij->i", design, design) / design.shape[1]
        variances = np.maximum(squares - design.mean(axis=1) ** 2, 1e-4)
        factors = np.array([len(it) for it in terms])
        shapes = (10 * variances) ** VARIANCE_POWER * FACTOR_PENALTY ** (factors - 1.0)
        lines = slice(1, 1 + len(self.lines))
        lightness = len(self.lines) * (CLASS_LINE_PENALTY if self.game.loss.binary else 1)
        shapes[0], shapes[lines] = 1e-9, lightness * np.maximum(variances[lines], 0.01)
        return self.objective.unit * shapes

    def _penalties(self, shapes: Array, gains: Array | float, setting: Setting) -> Array:
        """It is infinite for a term that gains too little, which is kept only to be tried."""
        is_line = np.arange(len(shapes)) <= len(self.lines)
        ridges = np.where(is_line, setting.line_ridge, setting.ridge)
        return np.where(gains >= setting.least_gain, shapes * ridges, np.inf)

    def _select(
        self, terms: list[Product], hessian: Array, target: Array, noise: float
    ) -> tuple[list[int], Array]:
        """A Cholesky factorisation that pivots on the lines, then on the term that gains most.

        Return the terms, and for each the most that it or a later one gained.
        """
        forced = 1 + len(self.lines)
        rows = self.dictionary.count
        most = min(len(terms), forced + min(rows, (MOST_PRODUCTS + rows // 16) // 2, MOST_PRODUCTS))
        costs = noise * (1 + FACTOR_COST * np.array([len(it[1:]) for it in terms]))
        variances, pulls, factor = hessian.diagonal().copy(), target.copy(), np.zeros_like(hessian)
        chosen, gained = list(range(forced)), [np.inf] * forced
        for step in range(most):
            if step >= forced:
                gains = pulls**2 / (variances * costs)
                if not gains.max() > DIALS[-1, 0]:
                    break
                chosen.append(int(gains.argmax()))
                gained.append(gains[chosen[step]])
            root = np.sqrt(variances[best := chosen[step]])
            factor[step] = row = (hessian[best] - factor[:step, best] @ factor[:step]) / root
            pulls -= row * (pulls[best] / root)
            variances -= row**2
            variances[best] = np.inf
        return chosen, np.maximum.accumulate(gained[::-1])[::-1]

    def _basis(self, fit: Fit, setting: Setting) -> Basis:
        objective, columns, terms = self.objective, self.dictionary.columns, fit.terms
        found = basis(len(self.sample.since), 1 + len(columns), len(terms))
        found.slot_of[columns] = np.arange(1, 1 + len(columns))
        found.columns[1:], found.fills[1:] = columns, self.dictionary.fills
        for term, product in enumerate(terms):
            for k, (at, *knots) in enumerate(product):
                found.inputs[term, k] = 2 * found.slot_of[at // 2] + at % 2
                found.knots[term, k] = knots
        penalties, seen = self._penalties(fit.shapes, fit.gains, setting), found.seen
        inverse = solve(fit.near.gram, penalties, np.eye(len(terms))) / objective.mean_weight
        inverse[0] *= self.game.intercept
        found.weights[:], found.inverse_hessian[:] = fit.weights, inverse
        seen.lines, seen.used = len(self.lines), np.isfinite(penalties).sum()
        seen.rows = seen.searched_rows = self.windows * self.dictionary.count
        seen.least_curvature = objective.least_curvature
        seen.steepest = WILD_SLOPE * np.sqrt(objective.noise(fit.forecasts) * objective.unit)
        return found


def _products(old: Basis) -> list[Product]:
    inputs = np.where(old.inputs > 0, 2 * old.columns[old.inputs // 2] + old.inputs % 2, -1)
    return [
        tuple(Ramp(at, *ends) for at, ends in zip(own, knots, strict=True) if at >= 0)
        for own, knots in zip(inputs.tolist(), old.knots.tolist(), strict=True)
    ]


def _distinct(products: Sequence[Product], lines: Sequence[Product]) -> list[Product]:
    """Without those that repeat a factor, a line, or an earlier product in another order."""
    seen = {frozenset([twin]) for (it,) in lines for twin in (it, it.flipped())}
    distinct = []
    for product in products:
        factors = frozenset(product)
        if factors not in seen and len(factors) == len(product):
            seen.add(factors)
            distinct.append(product)
    return distinct
