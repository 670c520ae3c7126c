import itertools
from collections.abc import Iterator

import attrs
import numpy as np

import olframe


@attrs.frozen
class Seasons(olframe.Environment):
    """A noisy periodic signal, to be forecast from the sines of its harmonics."""

    period: int = olframe.positive(365)
    harmonics: int = olframe.positive(4)

    def open(self, seed: int) -> olframe.World:
        generator = np.random.default_rng(seed)
        orders = np.arange(1, self.harmonics + 1)
        truth = generator.normal(size=self.harmonics) / orders

        def batches() -> Iterator[olframe.Batch]:
            for first in itertools.count(0, 1000):
                x = np.sin(2 * np.pi / self.period * np.outer(first + np.arange(1000), orders))
                yield olframe.Batch(x, x @ truth + generator.normal(0, 0.1, len(x)))

        game = olframe.Game(dim=self.harmonics, loss=olframe.resolve("losses", "square"))
        return olframe.World(game, batches(), truth=truth)
