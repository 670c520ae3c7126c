"""The meters and subscribers of a run over a group's rows."""

import time
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from olframe.data.series import Key
from olframe.engine.meters import MeterSet, choose_meters
from olframe.geometry.vectors import Array
from olframe.model.forecaster import Cases, Forecaster
from olframe.model.stepping import Observers, fixed_names
from olframe.protocol import events
from olframe.protocol.batch import Batch
from olframe.protocol.environment import World
from olframe.protocol.meter import Standing
from olframe.protocol.result import Result
from olframe.registry.plugins import installed
from olframe.registry.specs import describe


@attrs.define
class _Scored:
    """The rounds of one series and level, or those of the whole run."""

    meters: MeterSet
    rounds: int = 0
    loss: float = 0.0
    weight: float = 0.0

    def record(self, batch: Batch, issued: Array, losses: Array, *more: Any) -> events.RoundsPlayed:
        played = events.RoundsPlayed(self.rounds, batch, issued, losses, *more)
        scored = ~np.isnan(losses)
        self.rounds, self.loss = played.round, self.loss + losses[scored].sum()
        self.weight += scored.sum() if batch.weight is None else batch.weight[scored].sum()
        self.meters.record(played)
        return played

    def read(self, last: bool, iterate: Callable[[], Array]) -> dict[str, float]:
        return self.meters.read(Standing(self.rounds, last, self.loss, self.weight, iterate))


class Audience:
    """Subscribers see one run, at the middle level. Each series and level has its own meters."""

    def __init__(self, group: Forecaster, env: str, observers: Observers) -> None:
        self.group, self._hooks = group, installed().hooks(observers.subscribers)
        self._meters, self._middle = choose_meters(observers.meters), len(group.games) // 2
        self._by_series: dict[Key, list[_Scored]] = {}
        world = self._world(self._middle)
        self._whole = _Scored(MeterSet(choose_meters(()), world))
        self._started = events.RunStarted(describe(group.settings.learner), env, None, 0, world)
        self._clock, self._announcements = time.perf_counter(), list[tuple[int, str, str]]()
        self._hooks.olframe_run_started(event=self._started)

    @property
    def needs_weights(self) -> bool:
        return self.group.schema.experts and any(it.needs_iterates for it in self._meters.values())

    def announce(self, topic: str, message: str) -> None:
        if topic != "compiling":
            self._announcements[:] = (
                *self._announcements[-999:],
                (self._whole.rounds, topic, message),
            )
        self._hooks.olframe_announced(event=events.Announced(self._whole.rounds, topic, message))

    def record(self, cases: Cases, numbers: Array, predictions: Array, weights: Array) -> None:
        batch, issued = cases.batch, self._issued(predictions, self._middle)
        losses = self._losses(self._middle, batch, issued)
        played = self._whole.record(batch, issued, losses, None, numbers)
        self._hooks.olframe_rounds_played(event=played)
        if self._hooks.olframe_checkpoint.get_hookimpls():
            point = self._point(self._first_key(), self._middle)
            figures = self._whole.read(False, lambda: point)
            self._hooks.olframe_checkpoint(event=events.Checkpoint(played.round, figures, point))
        for key, positions in cases.series.items() if len(self._meters) > 1 else ():
            own = cases.take(positions)
            for level, scored in enumerate(self._by_series.get(key) or self._begin(key)):
                batch, issued = own.batch, self._issued(predictions[positions], level)
                if own.by_level is not None:
                    batch = attrs.evolve(batch, x=own.by_level[:, level])
                points = weights[positions, level] if self.needs_weights else None
                scored.record(batch, issued, self._losses(level, batch, issued), points)

    def finish(self) -> dict[Key, list[Result]]:
        whole = self._result(self._whole, self._first_key(), self._middle)
        self._hooks.olframe_run_finished(event=events.RunFinished(whole))
        results = {
            key: [self._result(scored, key, level) for level, scored in enumerate(own)]
            for key, own in self._by_series.items()
        }
        return results or {(): [whole]}

    def _first_key(self) -> Key:
        return next(iter(self.group.series_keys()), ())

    def _world(self, level: int) -> World:
        game, features = self.group.games[level], self.group.schema.features
        game = attrs.evolve(game, dim=max(features.width, 1) + game.intercept)
        return World(game, (), names=fixed_names(features, game.intercept))

    def _begin(self, key: Key) -> list[_Scored]:
        absent = {
            name: "a group keeps no points played"
            for name, meter in self._meters.items()
            if meter.needs_iterates and not self.needs_weights
        }
        meters = {name: meter for name, meter in self._meters.items() if name not in absent}
        levels = range(len(self.group.games))
        self._by_series[key] = [_Scored(MeterSet(meters, self._world(it))) for it in levels]
        for scored in self._by_series[key]:
            scored.meters.absent |= absent
        return self._by_series[key]

    def _issued(self, predictions: Array, level: int) -> Array:
        return predictions if self.group.games[0].classes else predictions[:, level]

    def _point(self, key: Key, level: int) -> Array:
        points = self.group.points(key)
        if not self.group.games[0].classes:
            return points[level]
        points = np.vstack([np.zeros(points.shape[1]), points])
        return points[np.abs(points).argmax(axis=0), np.arange(points.shape[1])]

    def _losses(self, level: int, batch: Batch, issued: Array) -> Array:
        with np.errstate(all="ignore"):
            losses = self.group.games[level].loss.value(issued, batch.y)
        losses = np.where(np.isnan(batch.y + (issued if issued.ndim == 1 else 0)), np.nan, losses)
        return losses if batch.weight is None else losses * batch.weight

    def _result(self, scored: _Scored, key: Key, level: int) -> Result:
        scored.read(True, lambda: self._point(key, level))
        final, curves = scored.meters.finish()
        return Result(
            learner=self._started.learner,
            env=self._started.env,
            rounds=scored.rounds,
            seed=0,
            final=final,
            curves=curves,
            absent=scored.meters.absent,
            remarks=scored.meters.remarks(),
            announcements=self._announcements,
            seconds=time.perf_counter() - self._clock,
            interrupted=False,
            player=self.group.contestant(),
        )
