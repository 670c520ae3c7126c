"""Algorithm 2 of Cutkosky & Boahen."""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_learners.freerex.constants import FreeRexConstants, Tuned
from olframe_learners.parts.norms import l2_norm
from olframe_learners.parts.roots import falling_root

# One record for each coordinate, so that a non-zero of a sparse row costs one trip to memory.
_FIELDS = "centre", "offset", "gradient_sum", "largest", "curvature", "sharpness", "mass"
COORDINATE = np.dtype([(name, float) for name in _FIELDS], align=True)
STRETCH = 128


@attrs.frozen(kw_only=True)
class FreeRexMomentumDiag(Tuned):
    """A copy of `freerex-momentum` for each coordinate. Algorithm 2 of Cutkosky & Boahen (2017).

    By default every copy's step is multiplied by b = min_t max‖g‖₂ / Σ_j L_j, as in its author's
    code, so that the first steps of many coordinates do not add up. A round costs O(non-zeros) on
    R^d and on a box. On a ball or the simplex it minimises the sum of the copies' objectives.
    """

    def check(self, game: olframe.Game) -> None:
        game.require_standard_domain()
        game.require_memory(9 * game.dim)

    def skips_zeros(self, game: olframe.Game) -> bool:
        return game.domain.is_a(olframe.Everywhere, olframe.Box)

    def initial_state(self, game: olframe.Game) -> "DiagonalState":
        coordinates, domain = np.zeros(game.dim, COORDINATE), game.domain
        if domain.bounded:
            coordinates["centre"] = domain.centre(game.dim)
        seen = olframe.scalars(factor=1.0, largest=0.0, summed_largest=0.0)
        shape = isinstance(domain, olframe.Simplex), isinstance(domain, olframe.L2Ball)
        scratch = np.zeros(0 if domain.region.separable() else game.dim)
        settings = self.constants(), domain.region, *shape
        return DiagonalState(coordinates, seen, *settings, scratch, olframe.zeros(5 * STRETCH))


@olframe.compiled
class DiagonalState(NamedTuple):
    coordinates: Array
    seen: Any
    constants: FreeRexConstants
    region: olframe.Region
    on_simplex: bool
    on_sphere: bool
    scratch: Array
    scratch_work: Array

    def played(self, j: int, factor: float) -> float:
        own = self.coordinates[j]
        return self.region.clip(own.centre + factor * own.offset, j)

    def predict(self, row: olframe.Row, note: Array) -> float:
        return _prediction(self, row)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        seen, slope = self.seen, feedback.slope()
        row.foresee(self.coordinates)
        seen.summed_largest += _update_each(self, row, slope)
        seen.largest = max(seen.largest, abs(slope) * l2_norm(row.values))
        if self.constants.scale_free and seen.largest > 1e-150:
            seen.factor = min(seen.factor, seen.largest / seen.summed_largest)
        if not self.region.separable() and seen.summed_largest > 0:
            self.constrain()
        return False

    def iterate(self, out: Array) -> None:
        for j in range(len(out)):
            out[j] = self.played(j, self.seen.factor)

    def inherit(self, old: "DiagonalState") -> "DiagonalState":
        """On the simplex, the others make room for a new coordinate."""
        grown = olframe.overlay(self, old)
        if grown.on_simplex:
            own, factor = grown.coordinates, grown.seen.factor
            point = own["centre"] + factor * own["offset"]
            grown.region.project(point)
            own["offset"] = (point - own["centre"]) / factor
        return grown

    def constrain(self) -> None:
        """Find the constraint's multiplier, which couples the coordinates, and move them by it."""
        high = self.seen.summed_largest
        while self.excess(high) > 0 and high < 1e200:
            high *= 4
        low = -high if self.on_simplex else 0.0
        while self.on_simplex and self.excess(low) < 0 and low > -1e200:
            low *= 4
        self.excess(falling_root(self, low, high))
        self.region.project(self.scratch)
        for j in range(self.region.free, len(self.scratch)):
            own = self.coordinates[j]
            own.offset = (self.scratch[j] - own.centre) / self.seen.factor

    def excess(self, multiplier: float) -> float:
        """Write the minimiser for a multiplier, and say how far outside the domain it lies."""
        for j in range(self.region.free, len(self.scratch)):
            self.scratch[j] = self.minimiser(self.coordinates[j], multiplier)
        size, radius = 0.0, self.region.high
        for j in range(self.region.free, len(self.scratch)):
            size += self.scratch[j] ** 2 / radius if self.on_sphere else abs(self.scratch[j])
        return (size - radius) / (size + radius)

    def minimiser(self, own: Any, multiplier: float) -> float:
        if own.largest == 0:
            return own.centre
        if self.on_sphere:
            return self.minimiser_on_sphere(own, multiplier)
        above = max(own.centre + self.move(own, own.gradient_sum + multiplier), 0.0)
        if self.on_simplex or above > 0:
            return above
        return min(own.centre + self.move(own, own.gradient_sum - multiplier), 0.0)

    def move(self, own: Any, pull: float) -> float:
        distance = self.constants.distance(abs(pull), own.curvature, own.sharpness)
        return -self.seen.factor * math.copysign(distance, pull)

    def minimiser_on_sphere(self, own: Any, multiplier: float) -> float:
        """Solve resistance + λ·distance = |pull| by Newton's method, from above, in the former."""
        pull = own.gradient_sum + multiplier * own.centre
        weight, unit = self.constants.k * math.sqrt(own.curvature), self.seen.factor / own.sharpness
        resistance = abs(pull)
        if multiplier > 0:
            resistance = min(resistance, weight * math.log1p(abs(pull) / (multiplier * unit)))
        for _ in range(50 if multiplier > 0 else 0):
            distance = -self.move(own, resistance)
            rise = 1 + multiplier * (distance + unit) / weight
            step = (resistance + multiplier * distance - abs(pull)) / rise
            resistance -= step
            if step <= 1e-14 * weight:
                break
        return own.centre + self.move(own, math.copysign(resistance, pull))


@olframe.kernel(reorder=True)
def _prediction(state: DiagonalState, row: olframe.Row) -> float:
    result, factor = 0.0, state.seen.factor
    for k in range(len(row.values)):
        result += row.values[k] * state.played(row.column(k), factor)
    return result


@olframe.kernel
def _update_each(state: DiagonalState, row: olframe.Row, slope: float) -> float:
    """Give each coordinate its gradient, and return how much their Σ_j L_j has risen.

    The divisions and exponentials are done between two passes, on a copy in which they vectorise.
    """
    constants, factor, rise, work = state.constants, state.seen.factor, 0.0, state.scratch_work
    for start in range(0, len(row.values), STRETCH):
        values = row.values[start : start + STRETCH]
        for k in range(len(values)):
            own, gradient = state.coordinates[row.column(start + k)], slope * values[k]
            size = abs(gradient) if abs(gradient) > 1e-150 else 0.0
            if own.largest == 0:
                own.mass = size if constants.scale_free else 1.0
            rise += max(size - own.largest, 0.0)
            own.gradient_sum += gradient
            own.largest = max(own.largest, size)
            own.curvature = max(own.curvature + 2 * size**2, own.largest * abs(own.gradient_sum))
            own.mass += size
            work[k], work[STRETCH + k] = own.gradient_sum, own.sharpness
            work[2 * STRETCH + k], work[3 * STRETCH + k] = own.curvature, own.largest
            work[4 * STRETCH + k] = own.mass
        for k in range(len(values)):
            total, curvature, largest = work[k], work[2 * STRETCH + k], work[3 * STRETCH + k]
            sharpness = max(work[STRETCH + k], constants.sharpness(curvature, largest))
            distance = constants.distance(abs(total), curvature, sharpness)
            work[k], work[STRETCH + k] = -math.copysign(distance, total), sharpness
            work[4 * STRETCH + k] = 1 / work[4 * STRETCH + k]
        for k in range(len(values)):
            j, size = row.column(start + k), abs(slope * values[k])
            own = state.coordinates[j]
            if size > 1e-150:
                own.centre += size * work[4 * STRETCH + k] * (state.played(j, factor) - own.centre)
                own.offset, own.sharpness = work[k], work[STRETCH + k]
    return rise
