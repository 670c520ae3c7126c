"""What the engine tells subscribers and meters. Their arrays are reused: copy what you keep."""

from collections.abc import Mapping

import attrs

from olframe.arrays import Array
from olframe.batch import Batch
from olframe.environment import World
from olframe.run import Run


@attrs.frozen
class RunStarted:
    learner: str
    env: str
    rounds: int | None
    """How many rounds are planned; None for a stream that is played to its end."""
    seed: int
    world: World


@attrs.frozen
class RoundsPlayed:
    """Consecutive rounds. Where the engine cuts them varies from run to run."""

    first: int
    """How many rounds came before these."""
    batch: Batch
    predictions: Array
    """Before `Loss.output`; NaN where no expert was awake."""
    losses: Array
    """Times the sample weight; NaN where there was no label or no prediction."""
    iterates: Array | None
    """The points played, if a meter or a subscriber sets `needs_iterates`."""

    @property
    def round(self) -> int:
        """How many rounds have been played, these included."""
        return self.first + len(self.batch)


@attrs.frozen
class Checkpoint:
    round: int
    series: Mapping[str, float]
    iterate: Array


@attrs.frozen
class Announced:
    round: int
    topic: str
    message: str


@attrs.frozen
class RunFinished:
    run: Run
