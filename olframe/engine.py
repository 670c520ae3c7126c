"""The engine: it feeds batches to a player, and tells meters and subscribers what happened."""

import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from threading import Event
from typing import Any

from olframe import events, pacing
from olframe.announcements import listening
from olframe.backlog import Backlog
from olframe.batch import Batch
from olframe.environment import World
from olframe.errors import RowError
from olframe.meter import Meter, Panel, Standing
from olframe.player import Player
from olframe.registry import installed
from olframe.run import Run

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
        backlog: Backlog | None = None,
        block: int | None = None,
        stop: Event | None = None,
    ) -> None:
        """`block` fixes the most rounds between two events. Setting `stop` ends the run early."""
        self.player, self.world, self.round = player, world, 0
        self.backlog = Backlog() if backlog is None else backlog
        self._panel, self._hooks = Panel(meters, world), installed().hooks(subscribers)
        watchers = [*self._panel.meters.values(), *subscribers]
        self._keeps_iterates = any(getattr(each, "needs_iterates", False) for each in watchers)
        self._block, self._block_is_fixed = block or 64, block is not None
        self._stop = stop or Event()
        self._checkpoints = pacing.checkpoints()
        self._next_checkpoint = next(self._checkpoints)
        self._announcements: deque[tuple[int, str, str]] = deque(maxlen=1000)

    def run(self, started: events.RunStarted, batches: Iterable[Batch]) -> Run:
        self.start(started)
        for batch in batches:
            self.feed(batch)
            if self._stop.is_set():
                break
        self.backlog.flush(self.player)
        return self.finish()

    def start(self, started: events.RunStarted) -> None:
        self._started, self._clock = started, time.perf_counter()
        self._learned_before = self.player.tally.learned
        self._hooks.olframe_run_started(event=started)

    def feed(self, batch: Batch) -> None:
        """Play a batch's rows. A `RowError` counts its row from the start of the run, from 0."""
        first, offset = len(self.backlog), self.round - len(self.backlog)
        dim = max(self.player.game.dim, batch.x.shape[1])
        held = max(ITERATE_BUFFER // dim, 1) if self._keeps_iterates else 0
        hand, steps = self.backlog.lay(
            self.player, batch, iterates=held, opponent=self.world.opponent
        )
        start, step = first, 0
        while start < len(hand.batch) and not (step and self._stop.is_set()):
            if self.round == self._next_checkpoint:
                self._checkpoint(last=False)
                self._next_checkpoint = next(self._checkpoints)
            stop = min(len(hand.batch), start + self._block, self._next_checkpoint - offset)
            stop = min(stop, start + held - start % held) if held else stop
            end = stop if steps is None else steps[stop - 1 - first] + 1
            began = time.perf_counter()
            try:
                with listening(self._announce):
                    hand.play(step, end)
            except RowError as error:
                raise error.moved(offset) from None
            self._pace(stop - start, time.perf_counter() - began)
            played = events.RoundsPlayed(
                self.round,
                batch.rows(start - first, stop - first),
                hand.predictions[start:stop],
                hand.losses[start:stop],
                hand.iterates[start % held :][: stop - start] if held else None,
            )
            start, step, self.round = stop, end, played.round
            self._panel.record(played)
            self._hooks.olframe_rounds_played(event=played)
        if steps is not None:
            self.backlog.keep(hand, step)

    def finish(self) -> Run:
        self._checkpoint(last=True)
        final, curves = self._panel.finish()
        run = Run(
            learner=self._started.learner,
            env=self._started.env,
            rounds=self.round,
            seed=self._started.seed,
            final=final,
            curves=curves,
            absent=self._panel.absent,
            remarks=self._panel.remarks(),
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

    def _checkpoint(self, last: bool) -> None:
        standing = Standing(self.round, self.player, last)
        series = self._panel.read(standing)
        if self._hooks.olframe_checkpoint.get_hookimpls():
            event = events.Checkpoint(self.round, series, standing.iterate)
            self._hooks.olframe_checkpoint(event=event)

    def _announce(self, topic: str, message: str) -> None:
        learned = int(self.player.tally.learned - self._learned_before)
        if topic != "compiling":
            self._announcements.append((learned, topic, message))
        self._hooks.olframe_announced(event=events.Announced(learned, topic, message))
