"""One learner's states in one game: a state for each of many series."""

from typing import NamedTuple

import attrs
import numpy as np

from olframe.engine.loop import PREDICT, STEP
from olframe.engine.player import Pass, Player, new_player
from olframe.engine.states import having
from olframe.engine.swapping import Swap
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch
from olframe.protocol.findings import Findings
from olframe.protocol.game import Game
from olframe.protocol.learner import Learner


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
    state outgrows that one, numbers its own features or holds Python objects has a `Player` of its
    own.
    """

    def __init__(self, learner: Learner, game: Game, declared: int = 0) -> None:
        """Under the softmax loss, the first `declared` classes take part from the start."""
        self.learner, self.game, self._declared = learner, game, declared
        self.members: dict[int, bytes | Player] = {}
        self._set_up()

    @property
    def note_size(self) -> int:
        return self._shared.note_size

    @property
    def swaps(self) -> bool:
        return self._swap is not None

    def player(self, member: int) -> Player:
        """To be read at once: it may be another member's after the next call."""
        held = self.members.get(member)
        if isinstance(held, Player):
            held.make_class_room(self.game.classes)
            return held
        if self._swap:
            self._swap.load(held or self._swap.first)
        return self._shared

    def player_of_its_own(self, member: int) -> Player:
        """One that stays this member's."""
        self.members[member] = player = self.player(member)
        if player is self._shared:
            self._set_up()
        return player

    def make_class_room(self, classes: int) -> None:
        if classes > self.game.classes:
            for member in list(self.members):  # Their bytes will not fit a larger state.
                self.player_of_its_own(member)
            self.game = attrs.evolve(self.game, classes=classes)
            self._set_up()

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
                self.put_away(member, player)
        collect(len(turns.steps))
        return predictions, weights

    def _set_up(self) -> None:
        self._shared = player = new_player(self.learner, self.game)
        player.make_class_room(self.game.classes, self._declared)
        self._state, self._reporters = player.state, having("findings", player.state)
        self._swap = Swap.of((player.state, player.tally))

    def put_away(self, member: int, player: Player) -> None:
        """Keep what `player` has become as this member's."""
        if player is not self._shared:
            return
        if self._swap and player.state is self._state and player.numbers is None:
            self.members[member] = self._swap.save()
        else:
            self.members[member] = player
            self._set_up()
