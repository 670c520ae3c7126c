"""Finding a median."""

import math

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_environments.drawing import batches


@attrs.frozen(kw_only=True)
class Median(olframe.Environment):
    """The loss is |θ − X| for a Gaussian X: acutely convex in expectation, with no curvature.

    Proposition 10 of Cutkosky & Boahen (2017).
    """

    mean: float = 3.0
    sd: float = olframe.positive(1.0)
    radius: float | None = olframe.positive(10.0)
    """The domain is [−radius, radius]; `none` for the whole line."""

    def open(self, seed: int) -> olframe.World:
        def draw(generator: np.random.Generator, rounds: Array) -> olframe.Batch:
            labels = generator.normal(self.mean, self.sd, len(rounds))
            return olframe.Batch(np.ones((len(rounds), 1)), labels)

        domain = olframe.Box(-self.radius, self.radius) if self.radius else olframe.Everywhere()
        loss, truth = olframe.resolve("losses", "absolute"), np.array([self.mean])
        game = olframe.Game(dim=1, domain=domain, loss=loss, gradient_bound=1.0)
        best = domain.project(truth)
        return olframe.World(game, batches(seed, 1, draw), risk=self, best=best, truth=truth)

    def values(self, points: Array) -> Array:
        risks = (points[:, 0] - self.mean) / self.sd
        _mean_distance(risks)
        return self.sd * risks

    def gradient(self, point: Array) -> Array:
        return np.array([math.erf((point[0] - self.mean) / (self.sd * math.sqrt(2)))])


@olframe.kernel
def _mean_distance(points: Array) -> None:
    """Replace each z by E|z − Z|, for a standard Gaussian Z."""
    for t in range(len(points)):
        z = points[t]
        points[t] = z * math.erf(z / math.sqrt(2)) + math.sqrt(2 / math.pi) * math.exp(-z * z / 2)
