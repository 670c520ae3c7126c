"""The ramps of a sample's columns, and their products: far too many to list, so they are drawn."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_features.search.basis import MOST_COLUMNS, MOST_FACTORS, REACH
from olframe_features.search.window import Sample

RAMPS, PARENTS, CANDIDATES = 192, 48, 144
"""In a round, so many ramps are each multiplied by so many terms, and so many products go on."""
RAMPS_OF_A_COLUMN = 6
FINEST = 6.0
"""The narrowest ramp spans 2 to the minus this of the rows, and 8 rows at least."""
RAREST = 0.01
"""A column that is 0 in all but this share of the rows is left to the learner."""
TINY = 1e-100


class Ramp(NamedTuple):
    """0 at `low` and 1 at `high`. The input is twice a coordinate, plus 1 for its gaps."""

    input: int
    low: float
    high: float

    def flipped(self) -> "Ramp":
        """One minus it. A gap's flag has no such twin."""
        return self if self.input % 2 else Ramp(self.input, self.high, self.low)


Product = tuple[Ramp, ...]


class Dictionary:
    """Over the commonest columns, in an order that does not depend on how they were numbered."""

    def __init__(self, sample: Sample, pulls: Array, favoured: Collection[int]) -> None:
        count = len(sample.outcomes)
        rows = np.repeat(np.arange(count), np.diff(sample.starts))
        self.columns = _chosen(sample, pulls[rows], favoured)
        slot_of = np.full(len(sample.since), -1)
        slot_of[self.columns] = np.arange(len(self.columns))
        slots = slot_of[sample.columns]
        self.cells, self.count = np.zeros((2 * len(self.columns), count)), count
        values, gaps = self.cells[::2], self.cells[1::2]
        values[slots[slots >= 0], rows[slots >= 0]] = sample.values[slots >= 0]
        begun = sample.since[self.columns] - 1 - (sample.rounds - count)
        for slot in np.flatnonzero(begun > 0):
            later = values[slot, begun[slot] :]
            if later.all() and len(np.unique(later)) > 2:
                values[slot, : begun[slot]] = np.nan  # It is never 0, so it was missing until then.
        gaps[:] = missing = np.isnan(values)
        known = count - missing.sum(axis=1)
        self.fills = np.sort(values)[np.arange(len(values)), (known - 1) // 2]
        np.copyto(values, self.fills[:, None], where=missing)

        inputs = (2 * self.columns[:, None] + [0, 1]).ravel().tolist()
        self.places = {at: place for place, at in enumerate(inputs)}
        varying = np.flatnonzero(np.ptp(self.cells, axis=1) > TINY)
        self.sorted = {inputs[place]: np.sort(self.cells[place]) for place in varying}

    def lines(self, intercept: bool) -> list[Product]:
        """A ramp over each column's whole range. With no intercept it must start from 0."""
        ends = {at: it[[0, -1]].tolist() for at, it in self.sorted.items() if at % 2 == 0}
        if not intercept:
            ends = {at: [0.0, max(-low, high)] for at, (low, high) in ends.items()}
        return [(Ramp(at, *it),) for at, it in ends.items()]

    def has(self, product: Product) -> bool:
        return all(ramp.input in self.places for ramp in product)

    def design(self, products: Sequence[Product], dtype: type = float, lines: int = 0) -> Array:
        """A row of values for each product. Those numbered 1 to `lines` go beyond their ends."""
        factors = [
            (term, self.places[at], low, high)
            for term, product in enumerate(products)
            for at, low, high in product
        ]
        design: Array = np.ones((len(products), self.count), dtype)
        _multiply(design, np.array(factors, float).reshape(-1, 4), self.cells, lines)
        return design

    def draw(
        self, inputs: Sequence[int], products: Sequence[Product], random: np.random.Generator
    ) -> list[Ramp]:
        """Ramps of every width, whose knots are quantiles. Half are of inputs already in use."""
        uses = Counter(ramp.input for product in products for ramp in product)
        chances = np.array([uses[at] for at in inputs]) / max(uses.total(), 1) + 1 / len(inputs)
        drawn = random.choice(inputs, RAMPS, p=chances / chances.sum())
        halves = 2 ** -(1 + random.random(RAMPS) * np.clip(np.log2(self.count / 8), 0, FINEST))
        ends = random.random((RAMPS, 1)) + np.outer(halves, [-1, 1])
        ranks = (np.clip(ends, 0, 1) * (self.count - 1)).astype(int)
        ramps = []
        for at, (first, last) in zip(drawn.tolist(), ranks.tolist(), strict=True):
            cells = self.sorted[at]
            low, high = cells[first], cells[last]
            if low == high == cells[-1]:
                low = cells[cells.searchsorted(low) - 1]
            elif low == high:
                high = cells[cells.searchsorted(high, "right")]
            ramps += [Ramp(at, float(low), float(high))] if high - low > TINY else []
        return list(dict.fromkeys(ramps))

    def screen(
        self,
        parents: Sequence[Product],
        ramps: Sequence[Ramp],
        parabolas: tuple[Array, Array],
        penalty: float,
    ) -> list[Product]:
        """The products of a parent and a ramp that would most lower the loss, beside the parent.

        The first parent is the constant. Two matrix products score them all.
        """
        pulls, curvatures = parabolas
        unit = curvatures.mean()
        pulls = (pulls / (np.abs(pulls).max() + 1e-300)).astype(np.float32)
        factors = self.design([(it,) for it in ramps], np.float32)
        values = self.design(parents, np.float32)
        pulled, weighed = values * pulls, values**2 * (curvatures / unit).astype(np.float32)
        sums, masses = weighed @ factors.T, weighed.sum(axis=1, keepdims=True) + 1e-9
        means = sums / masses
        spreads = np.maximum(weighed @ np.square(factors).T - sums * means, 0) + penalty / unit
        gains = (pulled @ factors.T - means * pulled.sum(axis=1, keepdims=True)) ** 2 / spreads

        alone = np.argsort(-gains[0], kind="stable")[: CANDIDATES // 6]
        ranked = np.flatnonzero(gains >= np.sort(gains, axis=None)[-4 * CANDIDATES :][0])
        ranked = ranked[np.argsort(-gains.flat[ranked], kind="stable")]
        found, taken = list[Product](), Counter[tuple[int, int]]()
        for place in np.append(alone, ranked).tolist():
            if len(found) >= CANDIDATES:
                break
            parent, k = divmod(place, len(ramps))
            taken[key := (parent, ramps[k].input)] += 1
            if taken[key] <= (1 if parent else RAMPS_OF_A_COLUMN):
                # Of a ramp and its twin, the one that is mostly 0 makes the more local term.
                ramp = ramps[k] if means[parent, k] < 0.5 else ramps[k].flipped()
                found += [(*parents[parent], ramp), *([parents[parent]] if parent else [])]
        return found


@olframe.kernel
def _multiply(design: Array, factors: Array, cells: Array, lines: int) -> None:
    for factor in factors:
        values, inputs = design[int(factor[0])], cells[int(factor[1])]
        low, slope = factor[2], 1 / (factor[3] - factor[2])
        reach = REACH if factor[0] <= lines and lines > 0 else 0.0
        for t in range(len(values)):
            values[t] *= min(max((inputs[t] - low) * slope, -reach), 1 + reach)


def parents_among(
    products: Sequence[Product], ramps: Sequence[Ramp], random: np.random.Generator
) -> list[Product]:
    """The constant; the leading terms and some others, whole or less a factor; and some ramps.

    The last let two columns be found that matter only together.
    """
    parents = [it for it in products if len(it) < MOST_FACTORS]
    parents += [it[:k] + it[k + 1 :] for it in products if len(it) > 1 for k in range(len(it))]
    parents += [(*it[:-1], it[-1].flipped()) for it in parents[: len(parents) // 2]]
    parents, third = list(dict.fromkeys(parents)), PARENTS // 3
    others = [parents[third + k] for k in random.permutation(len(parents[third:]))[:third]]
    fresh = [(it if k % 2 else it.flipped(),) for k, it in enumerate(ramps[:third])]
    return list(dict.fromkeys([(), *parents[:third], *others, *fresh]))


def _chosen(sample: Sample, pulls: Array, favoured: Collection[int]) -> Array:
    """The favoured columns, then those whose values or squares go most with the rows' pulls."""
    known = ~np.isnan(sample.values)
    columns, values, pulls = sample.columns[known], sample.values[known], pulls[known]
    rows, dim = len(sample.outcomes), len(sample.since)
    counts = np.bincount(columns, minlength=dim)
    is_favoured = np.zeros(dim, bool)
    is_favoured[list(favoured)] = True
    chosen = np.flatnonzero(counts >= np.where(is_favoured, 1, max(3, RAREST * rows)))
    chosen = chosen[np.lexsort((-counts[chosen], sample.since[chosen]))]
    if len(chosen) <= MOST_COLUMNS:
        return chosen
    scores = np.where(is_favoured, np.inf, 0.0)
    for _ in range(2):
        means = np.bincount(columns, values, dim) / np.maximum(counts, 1)
        values = values - np.where(2 * counts > rows, means, 0.0)[columns]
        sums = np.bincount(columns, values * pulls, dim)
        scores += sums**2 / (np.bincount(columns, values**2, dim) + 1e-300)
        values = np.abs(values)
    # Rounding must not decide between columns that are as good as each other.
    scores = (scores[chosen] / (pulls @ pulls + 1e-300)).astype(np.float32)
    return chosen[np.sort(np.argsort(-scores, kind="stable")[:MOST_COLUMNS])]
