"""MetaGrad, once for each coordinate of a box."""

from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array
from olframe_learners.curvature.confined import FAINTEST
from olframe_learners.curvature.controllers import SLOTS, Controllers, controllers


@olframe.compiled
class CoordinateMetaGrad(NamedTuple):
    """`points[j, k]` and `precisions[j, k]` are θ^η and A for coordinate j and slot k."""

    theta: Array
    controllers: Controllers
    points: Array
    precisions: Array
    scale: float
    region: olframe.Region
    scratch: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        return row.dot(self.theta)

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        slope = feedback.slope()
        for k in range(len(row.values)):
            if abs(slope * row.values[k]) >= FAINTEST:
                self.learn(row.column(k), slope * row.values[k])
        return False

    def learn(self, j: int, gradient: float) -> None:
        points, precisions, regrets = self.points[j], self.precisions[j], self.scratch
        low, high, played = self.region.low, self.region.high, self.theta[j]
        for k in range(len(points)):
            regrets[k] = (played - points[k]) * gradient
        self.controllers.learn(j, regrets, (high - low) * abs(gradient))
        rates = self.controllers.rates[j]
        for k in range(len(points)):
            pull = rates[k] * gradient
            precisions[k] += 2 * pull * pull
            step = (1 - 2 * rates[k] * regrets[k]) * pull / precisions[k] if rates[k] > 0 else 0.0
            points[k] = min(max(points[k] - step, low), high)
        centre, new = self.region.clip(0.0, j), self.controllers.admit(j)
        while new >= 0:
            points[new], precisions[new] = centre, self.scale**-2
            new = self.controllers.admit(j)
        active = self.controllers.tilt(j, self.scratch)
        self.theta[j] = olframe.dot(self.scratch, points) if active else centre

    def iterate(self, out: Array) -> None:
        olframe.assign(out, self.theta, 1.0)


def coordinate_metagrad(
    game: olframe.Game, box: olframe.Domain, scale: float | None
) -> CoordinateMetaGrad:
    region, shape = box.region, (game.dim, SLOTS)
    return CoordinateMetaGrad(
        box.centre(game.dim),
        controllers(game.dim),
        np.zeros(shape),
        np.zeros(shape),
        float(scale or (region.high - region.low) / 2),
        region,
        np.zeros(SLOTS),
    )
