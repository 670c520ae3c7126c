"""Setting a learner to a game."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from olframe.engine import states
from olframe.engine.classwise import OWN_NOTE, classwise
from olframe.engine.feedback import GradientFeedback, as_shown, value_feedback
from olframe.engine.plain import plain_state
from olframe.engine.sleeping import with_sleepers
from olframe.errors import InputError, UnsuitableError
from olframe.protocol.game import REVEALED, Game
from olframe.protocol.learner import Learner
from olframe.registry.plugins import installed
from olframe.registry.specs import resolve


def check_pairing(learner: Learner, game: Game) -> None:
    if game.budget is not None and not learner.chooses_features:
        raise UnsuitableError("it needs every feature, and this game shows only a few a round")
    # A linear loss is known whole from its gradient.
    reveals = game.reveals
    if reveals == "gradient" and game.loss.linear and not game.reacting:
        reveals = "function"
    if learner.needs not in REVEALED:
        raise InputError(f"a learner needs one of {', '.join(REVEALED)}, not {learner.needs!r}")
    if REVEALED.index(learner.needs) > REVEALED.index(reveals):
        raise UnsuitableError(
            f"it needs each loss's {learner.needs}, and this game reveals only the {reveals}"
        )
    learner.check(as_shown(game.for_one_class() if game.classes else game))


def make_state(learner: Learner, game: Game) -> Any:
    """A learner's first state, checked against the game. Composites make their members' so."""
    if game.classes:
        return classwise(class_states(learner, game, 0), game.dim)
    check_pairing(learner, game)
    shown = as_shown(game)
    state = learner.initial_state(shown)
    if state is None:
        state = plain_state(learner, shown)
    if learner.needs == "value":
        state = value_feedback(state, game.dim)
    elif shown is not game:
        state = GradientFeedback(state, np.zeros(game.dim))
    return with_sleepers(state, game.dim) if game.experts else state


def class_states(learner: Learner, game: Game, first: int) -> Iterator[Any]:
    """First states for a game's classes, from this one on."""
    for k in range(first, game.classes):
        state = make_state(learner, game.for_one_class().for_member(k))
        game.require_memory(game.classes * states.size(state))
        yield state


def note_size(learner: Learner, game: Game) -> int:
    if game.classes:
        return game.classes * (OWN_NOTE + note_size(learner, game.for_one_class()))
    return learner.note_size(as_shown(game))


def suitable_learners(game: Game) -> list[str]:
    names = []
    for name in sorted(installed().classes["learners"]):
        with contextlib.suppress(InputError):
            check_pairing(resolve("learners", name), game)
            names.append(name)
    return names
