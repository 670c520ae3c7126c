"""The learner protocol."""

import copy
from typing import Any, ClassVar, Protocol

from olframe.arrays import Array
from olframe.domains import Domain
from olframe.errors import UnsuitableError
from olframe.game import Game
from olframe.rows import Feedback, Row
from olframe.sleeping import with_sleepers
from olframe.textbook import textbook_state


class State(Protocol):
    """All that a learner knows: a `compiled` NamedTuple of arrays, numbers and members' states.

    Optional methods: `refresh()` and `inherit(old)`, which run in Python; `weigh(row, out)`, to
    handle sleeping experts itself; `attend(mask)`, to choose features under a budget.
    """

    def predict(self, row: Row, note: Array) -> float:
        """The prediction for a row. It may write to `note`, and to no part of the state."""

    def update(self, row: Row, feedback: Feedback) -> bool:
        """Learn from a round. Return True to have `refresh` run before the next."""

    def iterate(self, out: Array) -> None:
        """Write the point θ that the learner now plays."""


class Learner:
    """An algorithm's parameters, as an attrs class, and how to start it.

    A plain NumPy learner defines `start`, `play` and `update`. A compiled one defines
    `initial_state` instead.
    """

    chooses_features: ClassVar[bool] = False
    """Whether it plays games in which it sees only a few features a round."""

    def check(self, game: Game) -> None:
        """Raise `UnsuitableError`, as `game.require_…` do, if this game cannot be played."""

    def plays_in(self, game: Game) -> Domain:
        """The set in which the iterates stay."""
        return game.domain

    def regret_bound(self, game: Game, rounds: Array) -> Array | None:
        """A theorem's bound on the regret after each of `rounds`, where one holds in this game."""
        return None

    def note_size(self, game: Game) -> int:
        """How many numbers `predict` writes to the note. It may not depend on the dimension."""
        return 0

    def initial_state(self, game: Game) -> Any:
        """A new `State`."""
        return textbook_state(copy.deepcopy(self), game)

    def start(self, game: Game) -> None:
        """Set up what the learner keeps, as attributes."""
        raise NotImplementedError("a learner defines start, play and update, or initial_state")

    def play(self) -> Array:
        """The point to play."""
        raise NotImplementedError("a learner that defines start must define play")

    def update(self, gradient: Array) -> None:
        """Learn from the loss's gradient at the point played."""


def check_pairing(learner: Learner, game: Game) -> None:
    if game.budget is not None and not learner.chooses_features:
        raise UnsuitableError("it needs every feature, and this game shows only a few a round")
    learner.check(game)


def make_state(learner: Learner, game: Game) -> Any:
    """A learner's first state, checked against the game. Composites make their members' so."""
    check_pairing(learner, game)
    state = learner.initial_state(game)
    return with_sleepers(state, game.dim) if game.experts else state
