"""A run's rounds, kept for tests that replay them by hand."""

import numpy as np

import olframe


class Recording:
    needs_iterates = True

    def __init__(self, learner, env, rounds, seed=0, **options):
        self._blocks = []
        options = {"meters": ()} | options
        self.run = olframe.play(
            learner, env, rounds=rounds, seed=seed, subscribers=[self], **options
        )
        parts = map(np.concatenate, zip(*self._blocks, strict=True))
        self.x, self.y, self.losses, self.iterates = parts

    def olframe_run_started(self, event):
        self.world, self.game = event.world, event.world.game

    def olframe_rounds_played(self, event):
        block = event.batch.x, event.batch.y, event.losses, event.iterates
        self._blocks.append([part.copy() for part in block])

    def gradient(self, t, theta):
        return self.game.loss.slope(self.x[t] @ theta, self.y[t]) * self.x[t]
