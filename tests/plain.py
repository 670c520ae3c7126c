"""A plain NumPy learner that several test modules play."""

import attrs
import numpy as np

import olframe


@attrs.define(slots=False)
class SignDescent(olframe.Learner):
    step: float = 0.1

    def start(self, game):
        self.domain, self.theta, self.t = game.domain, np.zeros(game.dim), 0

    def play(self):
        return self.domain.project(self.theta)

    def update(self, gradient):
        self.t += 1
        self.theta = self.play() - self.step * np.sign(gradient) / np.sqrt(self.t)
