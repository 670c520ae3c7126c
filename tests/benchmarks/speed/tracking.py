"""`ader` and `sword` on the switching game."""

from functools import partial

import olframe
from tests.benchmarks.speed.timing import duration, seconds

ROUNDS = 10_000


def switching(seed, folder):
    """A whole call of `play` is timed, with the drawing of the rounds."""
    yield "learner", "total loss", "a round"
    for name in ("ader", "sword"):
        play = partial(olframe.play, name, "switching", rounds=ROUNDS, seed=seed, meters=[])
        each = seconds(play, repeats=20)[0] / ROUNDS
        yield f"`{name}`", f"{play().final['loss'] * ROUNDS:.1f}", duration(each)
