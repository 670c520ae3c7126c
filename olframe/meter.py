"""The meter protocol, and the panel of meters in one run."""

import copy
import functools
import math
from collections.abc import Iterable, Mapping
from typing import ClassVar

import numpy as np

from olframe.arrays import Array
from olframe.environment import World
from olframe.errors import UnsuitableError
from olframe.events import RoundsPlayed
from olframe.player import Player


class Standing:
    """Where the game stands at a checkpoint."""

    def __init__(self, round: int, player: Player, last: bool) -> None:
        self.round, self.last, self._player = round, last, player
        self.total_loss: float = player.tally.loss
        self.total_weight: float = player.tally.weight
        """The number of rounds scored, each counted by its sample weight."""

    @functools.cached_property
    def iterate(self) -> Array:
        return self._player.iterate()


class Meter:
    """Measures some series. Each run works on its own copy.

    A method that raises `UnsuitableError` leaves the meter out of the run, with that reason. From
    `read` it leaves out only that checkpoint, unless it is the last.
    """

    default: ClassVar[bool] = False
    """Whether `play` uses it when the user names no meter."""
    needs_iterates: ClassVar[bool] = False
    """Whether `record` reads every point played. It costs O(d) a round."""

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


class Panel:
    """The meters of a run, by name, and the curves that they have drawn."""

    def __init__(self, meters: Mapping[str, Meter], world: World) -> None:
        self.meters = {name: copy.deepcopy(meter) for name, meter in meters.items()}
        self.absent: dict[str, str] = {}
        self._readings: list[tuple[int, dict[str, float]]] = []
        self._ask("start", world)

    def record(self, played: RoundsPlayed) -> None:
        self._ask("record", played)

    def read(self, standing: Standing) -> dict[str, float]:
        series = _merge(self._ask("read", standing, drop=standing.last))
        self._readings.append((standing.round, series))
        return series

    def finish(self) -> tuple[dict[str, float], dict[str, Array]]:
        """The final figures and the curves. A curve is NaN where its series did not exist."""
        final = self._readings[-1][1]
        curves = {"round": np.array([round for round, _ in self._readings])}
        for name in final:
            curves[name] = np.array([series.get(name, math.nan) for _, series in self._readings])
        return final | _merge(self._ask("finish", curves)), curves

    def remarks(self) -> dict[str, str]:
        return {name: text for name, meter in self.meters.items() if (text := meter.remark())}

    def _ask(self, method: str, argument: object, drop: bool = True) -> list[Mapping[str, float]]:
        answers = []
        for name, meter in list(self.meters.items()):
            try:
                answers.append(getattr(meter, method)(argument))
            except UnsuitableError as reason:
                if drop:
                    self.absent[name] = str(reason)
                    del self.meters[name]
        return answers


def _merge(answers: Iterable[Mapping[str, float]]) -> dict[str, float]:
    return {name: float(value) for answer in answers for name, value in answer.items()}
