"""The engine: it feeds batches to a player, and tells meters and subscribers what happened."""

import itertools
import sys
import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from threading import Event
from typing import Any

import numpy as np

from olframe.announcements import listening
from olframe.engine import pacing
from olframe.engine.delays import DelayedFeedback
from olframe.engine.loop import LEARN, SCORE, STEP
from olframe.engine.meters import MeterSet
from olframe.engine.player import Pass, Player
from olframe.errors import RowError
from olframe.geometry.vectors import Array
from olframe.protocol import events
from olframe.protocol.batch import Batch
from olframe.protocol.environment import World
from olframe.protocol.meter import Meter, Standing
from olframe.protocol.result import Result
from olframe.registry.plugins import installed

ITERATE_BUFFER = 2**16
"""How many numbers of past iterates are held for the meters: 512 KB, which stays in the cache."""
BLOCK_SECONDS = 0.05
"""Blocks grow or shrink to last about this long, so that progress and Ctrl-C stay lively."""


class Engine:
    """One run. Call `run`; or `start`, `feed` for each batch, and `finish`."""

    def __init__(
        self,
        player: Player,
        world: World,
        meters: Mapping[str, Meter],
        subscribers: Sequence[Any] = (),
        *,
        delays: DelayedFeedback | None = None,
        block: int | None = None,
        stop: Event | None = None,
        checkpoints: Iterable[int] | None = None,
    ) -> None:
        """`block` fixes the most rounds between two events. Setting `stop` ends the run early.

        `checkpoints` are the rising rounds at which the meters are read, log-spaced by default.
        """
        self.player, self.world, self.round = player, world, 0
        self.delays = DelayedFeedback() if delays is None else delays
        self._meters, self._hooks = MeterSet(meters, world), installed().hooks(subscribers)
        watchers = [*self._meters.meters.values(), *subscribers]
        self._keeps_iterates = any(getattr(each, "needs_iterates", False) for each in watchers)
        self._block, self._block_is_fixed = block or 64, block is not None
        self._stop = stop or Event()
        self._checkpoints = itertools.chain(checkpoints or pacing.checkpoints(), [sys.maxsize])
        self._next_checkpoint = next(self._checkpoints)
        self._announcements: deque[tuple[int, str, str]] = deque(maxlen=1000)

    def run(self, started: events.RunStarted, batches: Iterable[Batch]) -> Result:
        self.start(started)
        for batch in pacing.limited(batches, None, self.player.note_size):
            self.feed(batch)
            if self._stop.is_set():
                break
        self.delays.flush(self.player)
        return self.finish()

    def start(self, started: events.RunStarted) -> None:
        self._started, self._clock = started, time.perf_counter()
        self._tally_before = self.player.tally.copy()
        self._hooks.olframe_run_started(event=started)

    def feed(
        self, batch: Batch, predictions: Array | None = None, iterates: Array | None = None
    ) -> None:
        """Play a batch's rows, and write each one's prediction and play in the arrays given.

        A `RowError` counts its row from the start of the run, from 0.
        """
        self.player.require_room_for(batch)
        first, offset = len(self.delays), self.round - len(self.delays)
        dim = max(self.player.game.dim, batch.x.shape[1])
        keeps_iterates = self._keeps_iterates or iterates is not None
        held = max(ITERATE_BUFFER // dim, 1) if keeps_iterates else 0
        current, steps = self.delays.schedule(
            self.player, batch, iterates=held, opponent=self.world.opponent
        )
        start, step = first, 0
        while start < len(current.batch) and not (step and self._stop.is_set()):
            self._checkpoint_if_due()
            stop = min(len(current.batch), start + self._block, self._next_checkpoint - offset)
            stop = min(stop, start + held - start % held) if held else stop
            end = stop if steps is None else steps[stop - 1 - first] + 1
            began = time.perf_counter()
            try:
                with listening(self._announce):
                    current.play(step, end)
            except RowError as error:
                raise error.moved(offset) from None
            self._pace(stop - start, time.perf_counter() - began)
            played = events.RoundsPlayed(
                self.round,
                batch.rows(start - first, stop - first),
                current.issued(slice(start, stop)),
                current.losses[start:stop],
                current.iterates[start % held :][: stop - start] if held else None,
            )
            rows = slice(start - first, stop - first)
            if predictions is not None:
                predictions[rows] = played.predictions
            if iterates is not None and played.iterates is not None:
                width = min(iterates.shape[1], played.iterates.shape[1])
                iterates[rows, :width] = played.iterates[:, :width]
            start, step = stop, end
            self._tell(played)
        if steps is not None:
            self.delays.keep(current, step)

    def feed_late(self, batch: Batch, issued: Array, notes: Array) -> None:
        """Score and learn rows that were forecast earlier, with these predictions and notes."""
        current = Pass(self.player, batch, np.arange(len(batch)) * STEP + (SCORE | LEARN), notes)
        current.predictions[:], current.losses[:] = issued, np.nan
        start = 0
        while start < len(batch):
            self._checkpoint_if_due()
            room = 1 if self._keeps_iterates else self._next_checkpoint - self.round
            stop = min(len(batch), start + room)
            iterates = self.player.iterate()[None] if self._keeps_iterates else None
            with listening(self._announce):
                current.play(start, stop)
            rows, losses = batch.rows(start, stop), current.losses[start:stop]
            forecasts = current.issued(slice(start, stop))
            self._tell(events.RoundsPlayed(self.round, rows, forecasts, losses, iterates))
            start = stop

    @property
    def watched(self) -> bool:
        """Whether anyone needs to be told of each round."""
        hooks = self._hooks
        calls = hooks.olframe_rounds_played, hooks.olframe_checkpoint, hooks.olframe_announced
        return self._meters.meters.keys() > {"loss"} or any(it.get_hookimpls() for it in calls)

    def readings(self) -> dict[str, float]:
        """The meters' series as they stand, in a run that goes on."""
        return self._meters.peek(self._standing(last=True))

    def finish(self) -> Result:
        self._checkpoint(last=True)
        final, curves = self._meters.finish()
        run = Result(
            learner=self._started.learner,
            env=self._started.env,
            rounds=self.round,
            seed=self._started.seed,
            final=final,
            curves=curves,
            absent=self._meters.absent,
            remarks=self._meters.remarks(),
            announcements=list(self._announcements),
            seconds=time.perf_counter() - self._clock,
            interrupted=self._stop.is_set(),
            player=self.player,
        )
        self._hooks.olframe_run_finished(event=events.RunFinished(run))
        return run

    def _pace(self, rounds: int, seconds: float) -> None:
        if not self._block_is_fixed:
            self._block = int(
                max(1, min(8 * self._block, rounds * BLOCK_SECONDS / (seconds + 1e-6)))
            )

    def _tell(self, played: events.RoundsPlayed) -> None:
        self.round = played.round
        self._meters.record(played)
        self._hooks.olframe_rounds_played(event=played)

    def _standing(self, last: bool) -> Standing:
        now, before = self.player.tally, self._tally_before
        totals = now.loss - before.loss, now.weight - before.weight
        return Standing(self.round, last, *totals, self.player.iterate)

    def _checkpoint_if_due(self) -> None:
        if self.round == self._next_checkpoint:
            self._checkpoint(last=False)
            self._next_checkpoint = next(self._checkpoints)

    def _checkpoint(self, last: bool) -> None:
        standing = self._standing(last)
        series = self._meters.read(standing)
        if self._hooks.olframe_checkpoint.get_hookimpls():
            event = events.Checkpoint(self.round, series, standing.iterate)
            self._hooks.olframe_checkpoint(event=event)

    def _announce(self, topic: str, message: str) -> None:
        learned = int(self.player.tally.learned - self._tally_before.learned)
        if topic != "compiling":
            self._announcements.append((learned, topic, message))
        self._hooks.olframe_announced(event=events.Announced(learned, topic, message))
