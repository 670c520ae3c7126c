"""The meter protocol."""

import functools
from collections.abc import Callable, Mapping
from typing import ClassVar

import attrs

from olframe.geometry.vectors import Array
from olframe.protocol.environment import World
from olframe.protocol.events import RoundsPlayed


@attrs.frozen(slots=False)
class Standing:
    """Where the game stands at a checkpoint."""

    round: int
    last: bool
    total_loss: float
    total_weight: float
    """The number of rounds scored, each counted by its sample weight."""
    _iterate: Callable[[], Array]

    @functools.cached_property
    def iterate(self) -> Array:
        return self._iterate()


class Meter:
    """Measures some series. Each run works on its own copy.

    A method that raises `UnsuitableError` leaves the meter out of the run, with that reason. From
    `read` it leaves out only that checkpoint, unless it is the last.
    """

    default: ClassVar[bool] = False
    """Whether `play` uses it when the user names no meter."""
    needs_iterates: ClassVar[bool] = False
    """Whether `record` reads every point played. It costs O(d) a round."""
    takes_many_classes: ClassVar[bool] = False
    """Whether it applies under the softmax loss, where a prediction is a score for each class."""

    def by_default(self) -> "Meter":
        """The meter as it runs where nobody named it. A costly one may then do less."""
        return self

    def start(self, world: World) -> None:
        """Set up what the meter keeps, as attributes."""

    def record(self, played: RoundsPlayed) -> None:
        """Take in some rounds. No series may depend on where the engine cuts them."""

    def read(self, standing: Standing) -> Mapping[str, float]:
        """Each series' value now."""
        return {}

    def finish(self, curves: Mapping[str, Array]) -> Mapping[str, float]:
        """Final figures that come from the run's curves, such as a fitted rate."""
        return {}

    def remark(self) -> str | None:
        """A line for the summary, such as what the comparator was."""
        return None
