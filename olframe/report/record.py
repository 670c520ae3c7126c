"""A run as plain data, and the subscriber that takes it down."""

import functools
import math
import time
from collections.abc import Sequence
from importlib.metadata import version
from typing import Literal, NamedTuple

import attrs
import numpy as np

from olframe.geometry.vectors import Array
from olframe.protocol import events
from olframe.protocol.result import Result

BOUND = "regret_bound"
"""The curve that holds the learner's `regret_bound`."""
PATHS = 8
"""How many coefficients have their paths kept."""
CANDIDATES = 1024
"""How many of the largest coefficients are held at a checkpoint, in case they end among those."""

Status = Literal["played", "skipped", "diverged", "crashed"]


class Point(NamedTuple):
    """One coefficient at one checkpoint. The truth is NaN where it is not known."""

    coefficient: str
    round: int
    value: float
    truth: float


@attrs.frozen(kw_only=True)
class Record:
    learner: str
    env: str
    seed: int = 0
    rounds: int = 0
    entry: str = attrs.field()
    """The grid that the learner is a point of, or else the learner."""
    tuning: bool = False
    """Whether the run serves only to choose its grid's winner."""
    status: Status = "played"
    reason: str = ""
    """Why it was not played to the end."""
    cpu_seconds: float = math.nan
    outside: str = ""
    """The game's domain, if the learner stood outside it at a checkpoint."""
    final: dict[str, float] = attrs.Factory(dict)
    curves: dict[str, Array] = attrs.field(factory=dict, repr=False)
    absent: dict[str, str] = attrs.field(factory=dict, repr=False)
    remarks: dict[str, str] = attrs.field(factory=dict, repr=False)
    paths: list[Point] = attrs.field(factory=list, repr=False)

    @entry.default
    def _alone(self) -> str:
        return self.learner


@functools.cache
def versions() -> dict[str, str]:
    """Of the packages on which a run's numbers depend."""
    return {package: version(package) for package in ("olframe", "numpy", "numba", "scipy")}


def record_of(run: Result) -> Record:
    """A finished run, with its learner's regret bound among the curves if it has one."""
    curves, player = dict(run.curves), run.player
    bound = player.learner.regret_bound(player.game, curves["round"].astype(float))
    if bound is not None and "regret" in curves:
        curves[BOUND] = np.asarray(bound, float)
    return Record(
        learner=run.learner,
        env=run.env,
        seed=run.seed,
        rounds=run.rounds,
        final=run.final,
        curves=curves,
        absent=run.absent,
        remarks=run.remarks,
    )


class Recorder:
    """A subscriber that adds a `Record` to `records` for each run that it sees finish."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        self._held: list[tuple[int, Array, Array]] = []

    def olframe_run_started(self, event: events.RunStarted) -> None:
        self._names, self._truth, self._held = event.world.names, event.world.truth, []
        self._domain, self._outside = event.world.game.domain, ""
        self._true = np.arange(0) if self._truth is None else largest(self._truth, PATHS)

    def olframe_checkpoint(self, event: events.Checkpoint) -> None:
        if not (self._outside or self._domain.contains(event.iterate, 1e-7)):
            self._outside = str(self._domain) if np.isfinite(event.iterate).all() else ""
        if not self._held:  # The loop has been compiled by now.
            self._clock = time.process_time()
        places = np.union1d(largest(event.iterate, CANDIDATES), self._true)
        self._held.append((event.round, places, event.iterate[places]))

    def olframe_run_finished(self, event: events.RunFinished) -> None:
        seconds = time.process_time() - self._clock
        record = attrs.evolve(
            record_of(event.run), cpu_seconds=seconds, outside=self._outside, paths=self.paths()
        )
        self.records.append(record)

    def paths(self) -> list[Point]:
        """The paths of the coefficients that are largest now or in truth, largest first."""
        if not self._held:
            return []
        _, places, values = self._held[-1]
        truths = np.full(len(places), np.nan) if self._truth is None else self._truth[places]
        points = []
        for at in largest(np.fmax(np.abs(values), np.abs(truths)), PATHS):
            j = places[at]
            name = coefficient_name(self._names, j)
            for round, held, sizes in self._held:
                # A coefficient is 0 if it is missing from a checkpoint that had room for it.
                found = sizes[held == j]
                if len(found) or len(held) < CANDIDATES:
                    points.append(Point(name, round, float(found.sum()), float(truths[at])))
        return points


def coefficient_name(names: Sequence[str] | None, place: int) -> str:
    return names[place] if names and place < len(names) else str(place)


def largest(values: Array, count: int) -> Array:
    """Where the non-zeros of largest magnitude are, largest first."""
    places = np.flatnonzero(values)
    if len(places) > count:
        places = np.sort(places[np.argpartition(-np.abs(values[places]), count)[:count]])
    return places[np.argsort(-np.abs(values[places]), kind="stable")]
