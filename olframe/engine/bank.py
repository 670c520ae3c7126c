"""One learner's states in one game: a state for each of many series."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from olframe.engine.loop import PREDICT, STEP
from olframe.engine.player import Pass, Player, new_player
from olframe.engine.states import field_names, reporters
from olframe.geometry.vectors import Array
from olframe.jit import Attached
from olframe.protocol.batch import Batch
from olframe.protocol.findings import Findings
from olframe.protocol.game import Game
from olframe.protocol.learner import Learner

MOST_SWAPPED_BYTES = 2**18
"""To copy a larger state in and out costs more than to bind the loop to it."""


class Turns(NamedTuple):
    """A schedule, taken member by member. Each one's steps keep their order."""

    steps: Array
    members: list[int]
    bounds: list[int]
    """Where each member's steps begin, and where the last one's end."""

    @classmethod
    def of(cls, steps: Array, members: Array) -> "Turns":
        """`members` are the rows'."""
        own = members[steps // STEP]
        order = np.argsort(own, kind="stable")
        starts = np.flatnonzero(np.diff(own[order], prepend=-1))
        return cls(steps[order], own[order][starts].tolist(), [*starts.tolist(), len(steps)])


class Bank:
    """Members are known by number, and begin when they first play.

    Making a state and binding the loop to it takes as long as hundreds of rounds. So members take
    turns in one bound state, and between turns each is only the bytes of its arrays. A member whose
    state outgrows that one, or holds Python objects, has a `Player` of its own.
    """

    def __init__(self, learner: Learner, game: Game) -> None:
        self.learner, self.game = learner, game
        self.members: dict[int, bytes | Player] = {}
        self._set_up()

    @property
    def note_size(self) -> int:
        return self._shared.note_size

    def player(self, member: int) -> Player:
        """To be read at once: it may be another member's after the next call."""
        held = self.members.get(member, self._first)
        if isinstance(held, Player):
            return held
        data = memoryview(held)
        for view, part in self._parts:
            view[:] = data[part]
        return self._shared

    def player_of_its_own(self, member: int) -> Player:
        """One that stays this member's."""
        self.members[member] = player = self.player(member)
        if player is self._shared:
            self._set_up()
        return player

    def findings(self, member: int) -> Findings:
        player = self.player(member)
        if player is not self._shared:
            return player.findings()
        return Findings(
            **{key: it for part in self._reporters for key, it in part.findings().items()}
        )

    def play(
        self, batch: Batch, turns: Turns, ahead: Array, notes: Array, weighed: bool
    ) -> tuple[Array, Array]:
        """Each row's prediction, and its weights if `weighed`. Rows only learned get NaN.

        `ahead` is each row's horizon. A `RowError` names a row of the batch.
        """
        predictions = np.full(len(batch), np.nan)
        weights = np.zeros((len(batch), batch.x.shape[1] if weighed else 0))
        current, first, bounds = None, 0, turns.bounds

        def collect(stop: int) -> None:
            steps = turns.steps[first:stop]
            if current is not None and len(rows := steps[steps & PREDICT > 0] // STEP):
                predictions[rows] = current.predictions[rows]
                weights[rows] = current.iterates[rows] if weighed else 0

        for member, start, stop in zip(turns.members, bounds, bounds[1:], strict=False):
            player = self.player(member)
            if current is None or current.player is not player:
                collect(start)
                first, rows = start, len(batch) * weighed
                current = Pass(player, batch, turns.steps, notes, rows, ahead=ahead)
            try:
                current.play(start, stop)
            finally:
                self._put_away(member, player)
        collect(len(turns.steps))
        return predictions, weights

    def _set_up(self) -> None:
        self._shared = player = new_player(self.learner, self.game)
        self._state, parts = player.state, list(_arrays((player.state, player.tally)))
        arrays = [it for it in parts if it is not None]
        self._swaps = len(arrays) == len(parts)
        self._swaps &= sum(it.nbytes for it in arrays) <= MOST_SWAPPED_BYTES
        self._views = [it.reshape(-1).view(np.uint8).data for it in arrays] if self._swaps else []
        ends = np.cumsum([0, *map(len, self._views)]).tolist()
        self._parts = list(zip(self._views, map(slice, ends, ends[1:]), strict=False))
        self._reporters = reporters(player.state)
        self._first = b"".join(self._views)

    def _put_away(self, member: int, player: Player) -> None:
        if player is not self._shared:
            return
        if self._swaps and player.state is self._state:
            self.members[member] = b"".join(self._views)
        else:
            self.members[member] = player
            self._set_up()


def _arrays(part: Any) -> Iterator[Array | None]:
    """The memory in which a state learns. None stands for an object that may change too."""
    if isinstance(part, Attached):
        yield from () if isinstance(part.value, tuple) else [None]
    elif isinstance(part, tuple):
        for name, member in zip(field_names(part), part, strict=True):
            yield from () if name.startswith("scratch") else _arrays(member)
    elif isinstance(part, np.record):
        yield np.asarray(part.base)
    elif isinstance(part, np.ndarray) and part.size and part.flags.writeable:
        yield part
