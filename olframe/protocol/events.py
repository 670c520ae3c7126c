"""What the engine tells subscribers and meters. Their arrays are reused: copy what you keep."""

from collections.abc import Mapping

import attrs

from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.environment import World
from olframe.protocol.result import Result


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
    """Before `Loss.output`; NaN where no expert was awake. Under softmax, by row and class."""
    losses: Array
    """Times the sample weight; NaN where there was no label or no prediction."""
    iterates: Array | None
    """The points played, if a meter or a subscriber sets `needs_iterates`."""
    series: Array | None = None
    """Where the rows belong to several series, each row's number for its own."""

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
    run: Result
