"""One search: forward selection of terms under a ridge penalty that later rows have chosen."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_features.search.basis import MOST_PRODUCTS, Basis, basis
from olframe_features.search.dictionary import Dictionary, Product, Ramp, parents_among
from olframe_features.search.objective import Objective, solve
from olframe_features.search.window import Sample

STRENGTHS = 4.0 ** np.arange(-4, 5)
"""The ridge penalties that are tried, in rows."""
FIRST_SCORES = 0.3 * np.abs(np.log(STRENGTHS))
FADING, TEMPERATURE = 0.7, 2.0
"""A penalty's score is its fading sum of log-losses on rows that its fit had not seen."""
ROUNDS = 2
LEAST_GAIN = 1.0
"""A term must lower the penalised deviance by this much, and by `FACTOR_COST` more a factor."""
FACTOR_COST = 0.3
FACTOR_PENALTY, LINE_PENALTY = 2.0, 0.1
LONGEST_MEMORY = 3.0
"""Rows that have left the window count for at most this many windows."""
WILD_SLOPE = 10.0


class Found(NamedTuple):
    basis: Basis
    path: Array
    """The coefficients under each of the `STRENGTHS`."""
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

    def run(self, fresh: int, is_covered: Callable[[Iterable[int]], bool]) -> Found:
        """The last search had not seen the latest `fresh` rows.

        A product is passed over if its coordinates `is_covered` by terms that are kept elsewhere.
        """
        objective, dictionary = self.objective, self.dictionary
        forecasts, scores = self._review(fresh)
        chances = np.exp((scores.min() - scores) / TEMPERATURE)
        strength = np.exp(chances @ np.log(STRENGTHS) / chances.sum())
        windows = 1 + min(self.sample.rounds / dictionary.count - 1, LONGEST_MEMORY)
        objective.remember(forecasts, windows - 1)
        products = list(filter(dictionary.has, self.old[1 + self.last.basis.seen.lines :]))
        for left in reversed(range(ROUNDS)):
            candidates = products + self._candidates(products, forecasts, strength)
            candidates = [it for it in candidates if not is_covered(r.input // 2 for r in it)]
            terms = [(), *self.lines, *_distinct(candidates, self.lines)]
            design = self._design(terms)
            gram, target = objective.quadratic(design, forecasts)
            shapes = self._shapes(terms, design)
            penalties = self._penalties(shapes, strength)
            bar = LEAST_GAIN * objective.noise(forecasts) / windows
            chosen = self._select(terms, gram + np.diag(penalties), target, bar)
            terms, design, shapes = [terms[k] for k in chosen], design[chosen], shapes[chosen]
            gram, target = gram[np.ix_(chosen, chosen)], target[chosen]
            penalties = penalties[chosen]
            steps = 1 if left else 3
            weights, gram, target = objective.minimise(design, penalties, gram, target, steps)
            products, forecasts = terms[1 + len(self.lines) :], weights @ design

        found = self._basis(terms)
        found.weights[:] = weights
        inverse = solve(gram, penalties, np.eye(len(terms))) / objective.mean_weight
        found.inverse_hessian[:] = inverse
        if not self.game.intercept:
            found.inverse_hessian[0] = 0.0
        seen = found.seen
        seen.rows = seen.searched_rows = windows * dictionary.count
        seen.least_curvature = objective.least_curvature
        seen.steepest = WILD_SLOPE * np.sqrt(objective.noise(forecasts) * objective.unit)
        path = [solve(gram, self._penalties(shapes, it), target) for it in STRENGTHS]
        return Found(found, np.array(path), scores)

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
        losses = objective.losses(tried)[:, rows].sum(axis=1)
        losses = np.nan_to_num(losses, nan=np.inf, posinf=np.inf)
        excess = (losses - losses.min()) / objective.noise(tried[losses.argmin()], rows)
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

    def _design(self, terms: Sequence[Product]) -> Array:
        design = self.dictionary.design(terms, lines=len(self.lines))
        design[0] = self.game.intercept
        return design

    def _shapes(self, terms: Sequence[Product], design: Array) -> Array:
        """Each term's penalty at a strength of 1. The lines' is as if they were standardised."""
        squares = np.einsum("ij,ij->i", design, design) / design.shape[1]
        variances = np.maximum(squares - design.mean(axis=1) ** 2, 1e-4)
        factors = np.array([len(it) for it in terms])
        shapes = (variances / 0.1) ** 0.3 * FACTOR_PENALTY ** (factors - 1.0)
        lines = slice(1, 1 + len(self.lines))
        lightness = LINE_PENALTY * len(self.lines) * (4 if self.game.loss.binary else 1)
        shapes[0], shapes[lines] = 1e-9, lightness * np.maximum(variances[lines], 0.01)
        return self.objective.unit * shapes

    def _penalties(self, shapes: Array, strength: float) -> Array:
        is_line = np.arange(len(shapes)) <= len(self.lines)
        return shapes * np.where(is_line, np.sqrt(strength), strength)

    def _select(self, terms: list[Product], hessian: Array, target: Array, bar: float) -> list[int]:
        """A Cholesky factorisation that pivots on the lines, then on the term that gains most."""
        forced = 1 + len(self.lines)
        most = min(len(terms), forced + min(MOST_PRODUCTS, self.dictionary.count // 2))
        costs = np.array([1 + FACTOR_COST * (len(it) - 1) for it in terms])
        variances, pulls, factor = hessian.diagonal().copy(), target.copy(), np.zeros_like(hessian)
        chosen: list[int] = []
        for step in range(most):
            best = step
            if step >= forced:
                gains = pulls**2 / (variances * costs)
                if not gains[best := int(gains.argmax())] > bar:
                    break
            root = np.sqrt(variances[best])
            factor[step] = row = (hessian[best] - factor[:step, best] @ factor[:step]) / root
            pulls -= row * (pulls[best] / root)
            variances -= row**2
            variances[best] = np.inf
            chosen.append(best)
        return chosen

    def _basis(self, terms: Sequence[Product]) -> Basis:
        columns = self.dictionary.columns
        found = basis(len(self.sample.since), 1 + len(columns), len(terms))
        found.slot_of[columns] = np.arange(1, 1 + len(columns))
        found.columns[1:], found.fills[1:] = columns, self.dictionary.fills
        found.seen.lines = len(self.lines)
        for term, product in enumerate(terms):
            for k, (at, *knots) in enumerate(product):
                found.inputs[term, k] = 2 * found.slot_of[at // 2] + at % 2
                found.knots[term, k] = knots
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
