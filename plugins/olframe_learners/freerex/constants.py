"""What the FreeRex learners share: their constants, and the size of their step."""

import math
from typing import Literal, NamedTuple

import attrs

import olframe

GROWTHS = {"linear": 2, "root": 1, "none": 0}


@olframe.compiled
class FreeRexConstants(NamedTuple):
    """In the paper's symbols, `largest` is L, `curvature` is q = 1/η² and `sharpness` is a."""

    k: float
    growth: int
    scale_free: bool

    def sharpness(self, curvature: float, largest: float) -> float:
        root = math.sqrt(curvature) / largest
        return root * root if self.growth == 2 else root if self.growth == 1 else 1.0

    def distance(self, pull: float, curvature: float, sharpness: float) -> float:
        """How far a sum of gradients of size `pull` moves the play when nothing constrains it."""
        # The cap, at a distance of 10⁴³, keeps the play finite where the loss has no floor.
        return (olframe.exp(min(pull / (self.k * math.sqrt(curvature)), 100.0)) - 1) / sharpness

    def move(self, pull: float, curvature: float, sharpness: float) -> float:
        """The same in one dimension, with its sign."""
        return -math.copysign(self.distance(abs(pull), curvature, sharpness), pull)

    def resistance(self, distance: float, curvature: float, sharpness: float) -> float:
        """The inverse of `distance`, which is the regulariser's slope."""
        return self.k * math.sqrt(curvature) * math.log1p(sharpness * distance)


@attrs.frozen(kw_only=True)
class Tuned(olframe.Learner):
    tuning: Literal["default", "paper"] = "default"
    """`paper` keeps the printed constants, which the theorems need, and does worse in practice."""
    k: float | None = olframe.positive(None)
    """The regulariser's weight: 1 by default, and √5 in the paper."""
    growth: Literal["linear", "root", "none"] | None = None
    """How a_t grows: as q/L² (the paper's), as √q/L (the default), or not at all."""

    def constants(self) -> FreeRexConstants:
        paper = self.tuning == "paper"
        growth = GROWTHS[self.growth or ("linear" if paper else "root")]
        return FreeRexConstants(float(self.k or (math.sqrt(5) if paper else 1)), growth, not paper)
