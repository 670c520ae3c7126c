"""Penalised least squares, one row at a time."""

import math
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array


@olframe.compiled
class LeastSquares(NamedTuple):
    """Minimises Σ_s (y_s − ⟨θ, x_s⟩)² + Σ_j (p_j·θ_j)², at O(d²) a row.

    It keeps the triangular factor of a QR decomposition. Updating an inverse matrix instead would
    square the condition number, and lose features that are nearly collinear or far apart in scale.
    """

    theta: Array
    factor: Array
    targets: Array
    root_penalty: Array
    scratch: Array

    def add(self, features: Array, target: float) -> None:
        """Take in a row by Givens rotations. This overwrites `features`."""
        for j in range(len(features)):
            if features[j] != 0:
                kept, rest = self.factor[j, j:], features[j:]
                length = math.hypot(kept[0], rest[0])
                cos, sin = kept[0] / length, rest[0] / length
                for k in range(len(rest)):
                    kept[k], rest[k] = cos * kept[k] + sin * rest[k], cos * rest[k] - sin * kept[k]
                known = self.targets[j]
                self.targets[j], target = cos * known + sin * target, cos * target - sin * known

    def penalise(self, j: int, root: float) -> None:
        """Raise p_j to `root`. As that costs a row, it waits until p_j² would double."""
        if root > math.sqrt(2) * self.root_penalty[j]:
            olframe.fill(self.scratch, 0.0)
            self.scratch[j] = root * math.sqrt(1 - (self.root_penalty[j] / root) ** 2)
            self.root_penalty[j] = root
            self.add(self.scratch, 0.0)

    def solve(self) -> None:
        for j in range(len(self.theta) - 1, -1, -1):
            explained = olframe.dot(self.factor[j, j + 1 :], self.theta[j + 1 :])
            pivot = self.factor[j, j]
            self.theta[j] = (self.targets[j] - explained) / pivot if pivot > 0 else 0.0


def least_squares(penalties: Array) -> LeastSquares:
    roots = np.sqrt(penalties)
    theta, targets, scratch = np.zeros((3, len(roots)))
    return LeastSquares(theta, np.diag(roots), targets, roots, scratch)
