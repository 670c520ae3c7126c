"""`olframe.play`: from specs to a finished run."""

import contextlib
from collections.abc import Iterable, Sequence
from threading import Event
from typing import Any

import attrs

from olframe import pacing
from olframe.engine import Engine
from olframe.errors import InputError, UnsuitableError
from olframe.events import RunStarted
from olframe.game import Game
from olframe.learner import Learner, check_pairing
from olframe.meter import Meter
from olframe.player import Player
from olframe.registry import installed
from olframe.run import Run
from olframe.specs import describe, resolve


def play(
    learner: Any,
    env: Any,
    *,
    rounds: float | None = None,
    seed: int = 0,
    meters: Iterable[Any] | None = None,
    subscribers: Sequence[Any] = (),
    block: int | None = None,
    read_ahead: bool = True,
    stop: Event | None = None,
) -> Run:
    """Play a learner against an environment. Each plugin is a spec or an object.

    Without `meters`, every default meter that applies is used; `loss` always is. `block` caps the
    rounds between two events, and `read_ahead` draws the data on a second thread; neither changes
    the result. Setting `stop` ends the run early, with the results so far.

    >>> run = play("boa", "iid-experts", rounds=1000)
    >>> run.rounds, list(run.final)[:2]
    (1000, ['loss', 'regret'])
    """
    algorithm, environment = resolve("learners", learner), resolve("environments", env)
    rounds = environment.default_rounds if rounds is None else whole("rounds", rounds, 1)
    world = environment.open(whole("the seed", seed, 0))
    if world.game.horizon is None:
        world = attrs.evolve(world, game=attrs.evolve(world.game, horizon=rounds))
    player = seat(algorithm, world.game)
    block = None if block is None else whole("block", block, 1)
    engine = Engine(player, world, choose_meters(meters), subscribers, block=block, stop=stop)
    batches = pacing.limited(world.batches, rounds)
    started = RunStarted(describe(learner), describe(env), rounds, seed, world)
    return engine.run(started, pacing.read_ahead(batches) if read_ahead else batches)


def seat(learner: Learner, game: Game) -> Player:
    """A player for this game; or a refusal that gives the reason and the learners that would do."""
    try:
        return Player(learner, game)
    except UnsuitableError as reason:
        others = ", ".join(suitable_learners(game))
        raise UnsuitableError(
            f"{describe(learner)} cannot play this game: {reason}. These can: {others}"
        ) from None


def suitable_learners(game: Game) -> list[str]:
    names = []
    for name in sorted(installed().classes["learners"]):
        with contextlib.suppress(InputError):
            check_pairing(resolve("learners", name), game)
            names.append(name)
    return names


def choose_meters(specs: Iterable[Any] | None) -> dict[str, Meter]:
    """Meters by name: `loss`, then those given, or else the default ones."""
    if specs is None:
        specs = [name for name, cls in installed().classes["meters"].items() if cls.default]
    specs = [specs] if isinstance(specs, str | Meter) else specs
    return {describe(spec): resolve("meters", spec) for spec in ("loss", *specs)}


def whole(what: str, value: Any, least: int) -> int:
    if not (hasattr(value, "__float__") and value >= least and value % 1 == 0):
        raise InputError(f"{what} must be a whole number from {least} up, not {value}")
    return int(value)
