"""The meters of a run."""

import copy
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from olframe.errors import UnsuitableError
from olframe.geometry.vectors import Array
from olframe.protocol.environment import World
from olframe.protocol.events import RoundsPlayed
from olframe.protocol.meter import Meter, Standing
from olframe.registry.plugins import installed
from olframe.registry.specs import describe, resolve


def choose_meters(specs: Iterable[Any] | None) -> dict[str, Meter]:
    """Meters by name: `loss`, then those given, or else the default ones."""
    if specs is None:
        names = [name for name, cls in installed().classes["meters"].items() if cls.default]
        return {name: meter.by_default() for name, meter in choose_meters(names).items()}
    specs = [specs] if isinstance(specs, str | Meter) else specs
    return {describe(spec): resolve("meters", spec) for spec in ("loss", *specs)}


class MeterSet:
    """The meters of a run, by name, and the curves that they have drawn."""

    def __init__(self, meters: Mapping[str, Meter], world: World) -> None:
        self.meters = {name: copy.deepcopy(meter) for name, meter in meters.items()}
        self.absent: dict[str, str] = {}
        self._readings: list[tuple[int, dict[str, float]]] = []
        for name, meter in meters.items():
            if world.game.classes and not meter.takes_many_classes:
                self.absent[name] = "it is not defined under the softmax loss"
                del self.meters[name]
        self._ask("start", world)

    def record(self, played: RoundsPlayed) -> None:
        self._ask("record", played)

    def read(self, standing: Standing) -> dict[str, float]:
        series = _merge(self._ask("read", standing, drop=standing.last))
        self._readings.append((standing.round, series))
        return series

    def peek(self, standing: Standing) -> dict[str, float]:
        """The series now, between checkpoints. No meter is left out for having none yet."""
        return _merge(self._ask("read", standing, drop=False))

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
