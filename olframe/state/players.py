"""A learner's state as data, and back. Compiled code checks no bounds, so all is checked here."""

from typing import Any

import attrs
import numpy as np

from olframe.engine.player import Player
from olframe.engine.renumbering import FIRST_ROOM, Renumbering, renumbering
from olframe.engine.states import field_names, is_passing, rebuild
from olframe.errors import InputError
from olframe.geometry.vectors import within, zeros
from olframe.protocol.game import Game
from olframe.protocol.learner import Learner
from olframe.state.damage import require

REVISION = "_revision"
"""No field of a NamedTuple can have this name."""


def export_player(player: Player, live: bool = False) -> dict[str, Any]:
    """The state and the tally. The arrays are not copies; if `live`, nor are the scalars."""
    game, tally, state = (
        player.game,
        *(_export(it, None, live) for it in (player.tally, player.state)),
    )
    sizes = {"dim": game.dim, "classes": game.classes}
    numbers = player.numbers and {
        "known": player.numbers.known(),
        "room": len(player.numbers.coordinates),
    }
    renumbered = {"may_renumber": player.may_renumber, "numbers": numbers}
    return sizes | renumbered | {"seed": game.seed, "tally": tally, "state": state}


def import_player(learner: Learner, game: Game, saved: dict[str, Any]) -> Player:
    """The inverse of `export_player`, in a game of any dimension."""
    seed, classes = saved.get("seed", game.seed), saved.get("classes", 0)
    game = attrs.evolve(game, dim=saved["dim"], classes=classes, seed=seed)
    # Format 1 has neither key, and its states go on with a coordinate for every feature.
    numbers = _restore_numbers(saved["numbers"], game) if saved.get("numbers") else None
    player = Player(learner, game, numbers, bool(saved.get("may_renumber")))
    player.state = _restore(player.state, saved["state"], "the state")
    later = dict.fromkeys(("blanks", "recent_loss", "recent_weight"), 0)
    _restore(player.tally, later | saved["tally"], "the tally")
    require(player.tally.blanks >= 0, "the tally is below 0")
    return player


def _restore_numbers(saved: dict[str, Any], game: Game) -> Renumbering:
    known, room = saved["known"], saved["room"]
    fits = known.dtype == np.int64 and within(known, game.dim - 1)
    fits = fits and len(np.unique(known)) == known.size == len(known) <= room
    fits = fits and room <= 2 * max(len(known), FIRST_ROOM)
    require(fits and not (game.intercept and 0 not in known[:1]), "the features' numbers clash")
    return renumbering(known, room)


def was_migrated(player: Player, saved: dict[str, Any]) -> bool:
    """Whether `saved` is of an earlier revision, whose notes mean nothing to this player."""
    return _is_earlier(player.state, saved["state"])


def _is_earlier(state: Any, saved: Any) -> bool:
    if not (isinstance(state, tuple) and isinstance(saved, dict)):
        return False
    if hasattr(state, "migrate") and saved.get(REVISION, 1) != getattr(state, "revision", 1):
        return True
    parts = zip(field_names(state), state, strict=True)
    return any(_is_earlier(part, saved.get(_stored_names(state, name)[0])) for name, part in parts)


def _stored_names(state: tuple, name: str) -> tuple[str, dict[str, str]]:
    """A field's name in a file, and those of its numbers that the code calls otherwise."""
    renamed = getattr(state, "stored_as", {})
    prefix = f"{name}."
    inner = {key.removeprefix(prefix): it for key, it in renamed.items() if key.startswith(prefix)}
    return renamed.get(name, name), inner


def _export(state: Any, renamed: dict[str, str] | None = None, live: bool = False) -> Any:
    if hasattr(state, "export"):
        return state.export()
    if isinstance(state, tuple):
        saved = {REVISION: getattr(state, "revision", 1)} if hasattr(state, "migrate") else {}
        for name, part in zip(field_names(state), state, strict=True):
            if not is_passing(name, part):
                stored, inner = _stored_names(state, name)
                saved[stored] = _export(part, inner, live)
        return saved
    if isinstance(state, np.record):
        fields = state.dtype.names or ()
        values = [np.asarray(state.base)[it].reshape(()) for it in fields] if live else state.item()
        return dict(zip([(renamed or {}).get(it, it) for it in fields], values, strict=True))
    return state.item() if isinstance(state, np.generic) else state


def _restore(
    fresh: Any, saved: Any, what: str, renamed: dict[str, str] | None = None, elastic: bool = False
) -> Any:
    """`fresh` is the same part of a first state. It is `elastic` if a `refresh` can replace it."""
    if hasattr(fresh, "restore"):
        return fresh.restore(saved)
    if isinstance(fresh, tuple):
        return _restore_fields(fresh, saved, what, elastic or hasattr(fresh, "refresh"))
    if isinstance(fresh, np.record):
        for name in fresh.dtype.names or ():
            fresh[name] = saved[(renamed or {}).get(name, name)]
        return fresh
    if not isinstance(fresh, np.ndarray):
        require(elastic or isinstance(fresh, float) or saved == fresh, f"{what} is not {fresh}")
        return type(fresh)(saved)
    larger = saved.ndim == fresh.ndim and np.greater_equal(saved.shape, fresh.shape).all()
    require(
        saved.shape == fresh.shape or (elastic and larger),
        f"{what} has the shape {saved.shape} where {fresh.shape} is needed",
    )
    restored = zeros(*saved.shape, dtype=fresh.dtype)
    restored[...] = saved
    return restored


def _up_to_date(fresh: Any, saved: dict[str, Any], what: str) -> dict[str, Any]:
    """A migrated state goes through the same checks as any other."""
    revision = saved.get(REVISION, 1)
    if revision > fresh.revision:
        raise InputError(f"{what} was saved by a later version of its learner: upgrade to open it")
    return saved if revision == fresh.revision else _export(fresh.migrate(saved, revision))


def _restore_fields(fresh: tuple, saved: dict[str, Any], what: str, elastic: bool) -> tuple:
    if hasattr(fresh, "migrate"):
        saved = _up_to_date(fresh, saved, what)
    parts = []
    for name, part in zip(field_names(fresh), fresh, strict=True):
        stored, inner = _stored_names(fresh, name)
        passing = is_passing(name, part)
        parts.append(part if passing else _restore(part, saved[stored], stored, inner, elastic))
    state = rebuild(fresh, parts)
    sound = not hasattr(state, "is_sound") or state.is_sound()
    require(sound, f"a count or an index in {what} does not fit its arrays")
    return state
