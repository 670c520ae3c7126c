"""Algorithm 2 of Cutkosky & Boahen."""

import math
from typing import Any, NamedTuple

import attrs

import olframe
from olframe import Array
from olframe_learners.freerex.constants import FreeRexConstants, Tuned
from olframe_learners.freerex.coordinates import (
    BLOCK,
    CENTRE,
    CURVATURE,
    GRADIENT_SUM,
    LARGEST,
    MASS,
    NUMBERS,
    OFFSET,
    SHARPNESS,
    SPARE,
    Coordinates,
    coordinates,
)
from olframe_learners.parts.norms import l1_norm, l2_norm
from olframe_learners.parts.roots import falling_root


@attrs.frozen(kw_only=True)
class FreeRexMomentumDiag(Tuned):
    """A copy of `freerex-momentum` for each coordinate. Algorithm 2 of Cutkosky & Boahen (2017).

    By default every copy's step is multiplied by b = min_t max‖g‖₂ / Σ_j L_j, as in its author's
    code, so that the first steps of many coordinates do not add up. A round costs O(non-zeros) on
    R^d and on a box. On a ball or the simplex it minimises the sum of the copies' objectives.

    The default has no proven rate. Corollary 3 holds under `tuning=paper`, on a box [−b, b]^d.
    """

    def check(self, game: olframe.Game) -> None:
        game.require_standard_domain()
        game.require_memory(9 * game.dim)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere, olframe.Box)

    def initial_state(self, game: olframe.Game) -> "DiagonalState":
        domain = game.domain
        seen = olframe.scalars(factor=1.0, largest=0.0, summed_largest=0.0)
        shape = isinstance(domain, olframe.Simplex), isinstance(domain, olframe.L2Ball)
        point = olframe.zeros(0 if domain.region.separable() else game.dim + BLOCK)
        settings, block = (self.constants(), domain.region, *shape), olframe.zeros(NUMBERS * BLOCK)
        return DiagonalState(coordinates(game), seen, *settings, point, block)


@olframe.compiled
class DiagonalState(NamedTuple):
    """`own[CENTRE + k]` is w̄ for the k-th coordinate of a block, and the play is w̄ + b·offset."""

    coordinates: Coordinates
    seen: Any
    constants: FreeRexConstants
    region: olframe.Region
    on_simplex: bool
    on_sphere: bool
    scratch: Array
    scratch_block: Array

    def played(self, j: int, factor: float) -> float:
        own = self.coordinates
        return self.region.clip(own.get(CENTRE, j) + factor * own.get(OFFSET, j), j)

    def played_in(self, own: Array, start: int, k: int, factor: float) -> float:
        """The same from a block. Free coordinates come first, in a row as in θ."""
        return self.region.clip(own[CENTRE + k] + factor * own[OFFSET + k], start + k)

    def predict(self, row: olframe.Row, note: Array) -> float:
        if self.coordinates.line_up_with(row):
            return _prediction(self, row.values)
        result, factor = 0.0, self.seen.factor
        for k in range(len(row.values)):
            result += row.values[k] * self.played(row.column(k), factor)
        return result

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, slope, kept = self.seen, feedback.slope(), self.coordinates
        if not kept.in_blocks:
            row.foresee(kept.table)
        in_place = kept.line_up_with(row)
        for block in range((len(row.values) + BLOCK - 1) // BLOCK):
            start, own = block * BLOCK, kept.table[block] if in_place else self.scratch_block
            count = min(BLOCK, len(row.values) - start)
            for k in range(BLOCK):
                own[SPARE + k] = slope * row.values[start + k] if k < count else 0.0
            for k in range(0 if in_place else count):
                kept.copy_to(own, k, row.column(start + k))
            self.learn(own, start)
            seen.summed_largest += _spare_total(own)
            for k in range(0 if in_place else count):
                kept.copy_from(own, k, row.column(start + k))
        seen.largest = max(seen.largest, abs(slope) * l2_norm(row.values))
        if self.constants.scale_free and seen.largest > 1e-150:
            seen.factor = min(seen.factor, seen.largest / seen.summed_largest)
        if not self.region.separable() and seen.summed_largest > 0:
            self.constrain()
        return False

    def learn(self, own: Array, start: int) -> None:
        """Algorithm 1 on each of a block's coordinates, unless its gradient is 0.

        The spare number is the gradient, and is left as the rise in L.
        """
        constants, factor = self.constants, self.seen.factor
        for k in range(BLOCK):
            gradient, before = own[SPARE + k], own[LARGEST + k]
            size = abs(gradient) if abs(gradient) > 1e-150 else 0.0
            total, largest = own[GRADIENT_SUM + k] + gradient, max(before, size)
            curvature = max(own[CURVATURE + k] + 2 * size**2, largest * abs(total))
            sharpness = max(own[SHARPNESS + k], constants.sharpness(curvature, largest))
            first_mass = size if constants.scale_free else 1.0
            mass = (own[MASS + k] if before > 0 else first_mass) + size
            shift = size / mass * (self.played_in(own, start, k, factor) - own[CENTRE + k])
            offset = constants.move(total, curvature, sharpness)

            own[GRADIENT_SUM + k], own[LARGEST + k], own[CURVATURE + k] = total, largest, curvature
            own[MASS + k], own[SPARE + k] = mass, largest - before
            if size > 0:
                own[CENTRE + k] += shift
                own[OFFSET + k], own[SHARPNESS + k] = offset, sharpness

    def iterate(self, out: Array) -> None:
        for j in range(len(out)):
            out[j] = self.played(j, self.seen.factor)

    def inherit(self, old: "DiagonalState") -> "DiagonalState":
        """On the simplex, the others make room for a new coordinate."""
        grown = olframe.overlay(self, old)
        if grown.on_simplex:
            own, factor = grown.coordinates.export(), grown.seen.factor
            point = own["centre"] + factor * own["offset"]
            grown.region.project(point)
            own["offset"] = (point - own["centre"]) / factor
            grown.coordinates.restore(own)
        return grown

    def constrain(self) -> None:
        """Find the constraint's multiplier, which couples the coordinates, and move them by it."""
        self.choose_signs()
        high = self.seen.summed_largest
        while self.excess(high) > 0 and high < 1e200:
            high *= 4
        low = -high if self.on_simplex else 0.0
        while self.on_simplex and self.excess(low) < 0 and low > -1e200:
            low *= 4
        self.excess(falling_root(self, low, high))
        kept, point, factor = self.coordinates, self.scratch, self.seen.factor
        self.region.project(point[: kept.dim])
        for block in range(len(kept.table)):
            own, start = kept.table[block], block * BLOCK
            for k in range(BLOCK):
                if self.region.free <= start + k < kept.dim:
                    own[OFFSET + k] = (point[start + k] - own[CENTRE + k]) / factor

    def choose_signs(self) -> None:
        """Write each coordinate's sign as its spare number. The ℓ1 ball only pulls it towards 0."""
        factor = self.seen.factor
        for block in range(len(self.coordinates.table)):
            own = self.coordinates.table[block]
            for k in range(BLOCK):
                free = own[CENTRE + k] + factor * self.move(own, k, own[GRADIENT_SUM + k])
                own[SPARE + k] = 1.0 if self.on_simplex or free > 0 else -1.0

    def excess(self, multiplier: float) -> float:
        """Write the minimiser for a multiplier, and say how far outside the domain it lies."""
        kept, radius, factor = self.coordinates, self.region.high, self.seen.factor
        for block in range(len(kept.table)):
            own, out = kept.table[block], self.scratch[block * BLOCK :]
            if self.on_sphere:
                for k in range(BLOCK):
                    out[k] = self.minimiser_on_sphere(own, k, multiplier)
            else:
                for k in range(BLOCK):
                    out[k] = self.signed_minimiser(own, k, multiplier, factor)
        point = self.scratch[self.region.free : kept.dim]
        size = olframe.dot(point, point) / radius if self.on_sphere else l1_norm(point)
        return (size - radius) / (size + radius)

    def move(self, own: Array, k: int, pull: float) -> float:
        return self.constants.move(pull, own[CURVATURE + k], own[SHARPNESS + k])

    def signed_minimiser(self, own: Array, k: int, multiplier: float, factor: float) -> float:
        centre, sign = own[CENTRE + k], own[SPARE + k]
        moved = centre + factor * self.move(own, k, own[GRADIENT_SUM + k] + sign * multiplier)
        return sign * max(sign * moved, 0.0) if own[LARGEST + k] > 0 else centre

    def minimiser_on_sphere(self, own: Array, k: int, multiplier: float) -> float:
        """Solve resistance + λ·distance = |pull| by Newton's method, from above, in the former."""
        centre, factor = own[CENTRE + k], self.seen.factor
        if own[LARGEST + k] == 0:
            return centre
        pull = own[GRADIENT_SUM + k] + multiplier * centre
        weight, unit = self.constants.k * math.sqrt(own[CURVATURE + k]), factor / own[SHARPNESS + k]
        resistance = abs(pull)
        if multiplier > 0:
            resistance = min(resistance, weight * math.log1p(abs(pull) / (multiplier * unit)))
        for _ in range(50 if multiplier > 0 else 0):
            distance = -factor * self.move(own, k, resistance)
            rise = 1 + multiplier * (distance + unit) / weight
            step = (resistance + multiplier * distance - abs(pull)) / rise
            resistance -= step
            if step <= 1e-14 * weight:
                break
        return centre + factor * self.move(own, k, math.copysign(resistance, pull))


@olframe.kernel(reorder=True)
def _prediction(state: DiagonalState, values: Array) -> float:
    result, factor = 0.0, state.seen.factor
    for block in range((len(values) + BLOCK - 1) // BLOCK):
        start, own = block * BLOCK, state.coordinates.table[block]
        for k in range(BLOCK):
            value = values[start + k] if start + k < len(values) else 0.0
            result += value * state.played_in(own, start, k, factor)
    return result


@olframe.kernel(reorder=True)
def _spare_total(own: Array) -> float:
    result = 0.0
    for k in range(BLOCK):
        result += own[SPARE + k]
    return result
