"""The learner protocol."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import attrs
import numpy as np

from olframe.geometry.domains import Domain
from olframe.geometry.vectors import Array
from olframe.protocol.game import Game, Revealed
from olframe.protocol.rows import Feedback, Row


class State(Protocol):
    """All that a learner knows: a `compiled` NamedTuple of arrays, numbers and members' states.

    Optional methods: `refresh()`, `inherit(old)` and `is_sound()`, which run in Python;
    `weigh(row, out)`, to handle sleeping experts itself; `attend(mask)`, to choose features under
    a budget; `hint(guess)`, to be told a guess of the gradient before it plays. A learner that
    needs only the loss's value has `update(value)` and `iterate`, and no `predict`.

    Three more run in Python. `keep(out)` writes the model to keep for rows far ahead, if that is
    not the point played; `predict` gives its forecast where `row.ahead` is infinite. `bias()` is
    what that model adds to a weighted sum of experts. `findings()` returns some fields of
    `Findings`, as a dictionary.

    A class whose stored fields change raises its attribute `revision`, which is 1 if absent. Its
    `migrate(saved, revision)` is then called on a first state, is given an earlier revision's
    stored fields by name, and returns the state to carry on with.
    """

    def predict(self, row: Row, note: Array) -> float:
        """The prediction for a row. It may write to `note`, and to no part of the state."""

    def update(self, row: Row, feedback: Feedback) -> bool:
        """Learn from a round. Return True to have `refresh` run before the next."""

    def iterate(self, out: Array) -> None:
        """Write the point θ that the learner now plays."""


class RoundLoss(NamedTuple):
    """One round's whole loss, as two functions of θ."""

    value: Callable[[Array], float]
    gradient: Callable[[Array], Array]


class Learner:
    """An algorithm's parameters, as an attrs class, and how to start it.

    A plain NumPy learner defines `start`, `play` and `update`. A compiled one defines
    `initial_state` instead. A plain one may also define `hint(guess)`, which a game with hints
    calls before `play`.
    """

    needs: ClassVar[Revealed] = "gradient"
    """What a game must reveal, and what a plain learner's `update` is given: the loss's value,
    its gradient, or a `RoundLoss`."""

    is_baseline: ClassVar[bool] = False
    """Whether it is a plain rule such as the mean, which promises no small regret."""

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

    def skips_zeros(self, game: Game) -> bool:
        """Whether a sparse row costs it only its non-zeros. A composite does if its members do.

        On wide sparse rows, any other learner is shown only the features that have occurred.
        """
        members = [it for it in _parameters(self) if isinstance(it, Learner)]
        return bool(members) and all(member.skips_zeros(game) for member in members)

    def treats_features_alike(self) -> bool:
        """Whether the features may be shown to it under other numbers.

        A parameter that is a list, a mapping or a function may single one out, and so forbids it.
        """
        return all(
            it.treats_features_alike()
            if isinstance(it, Learner)
            else not (callable(it) or isinstance(it, tuple | list | set | Mapping | np.ndarray))
            for it in _parameters(self)
        )

    def note_size(self, game: Game) -> int:
        """How many numbers `predict` writes to the note. It may not depend on the dimension."""
        return 0

    def initial_state(self, game: Game) -> Any:
        """A new `State`. A plain learner has none of its own: the engine makes one around it."""
        return None

    def start(self, game: Game) -> None:
        """Set up what the learner keeps, as attributes."""
        raise NotImplementedError("a learner defines start, play and update, or initial_state")

    def play(self) -> Array:
        """The point to play."""
        raise NotImplementedError("a learner that defines start must define play")

    def update(self, gradient: Any) -> None:
        """Learn from the loss's gradient at the point played, or from what `needs` names."""


def _parameters(learner: Any) -> list[Any]:
    """Their values, with a list of learners taken apart."""
    named = attrs.asdict(learner, recurse=False) if attrs.has(type(learner)) else vars(learner)
    values: list[Any] = []
    for value in named.values():
        is_team = isinstance(value, tuple | list) and all(isinstance(it, Learner) for it in value)
        values += value if is_team else [value]
    return values
