"""A bank's states as data, and back. Each field holds an array with a row for each member."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from olframe.engine.bank import Bank
from olframe.engine.states import having
from olframe.geometry.vectors import Array
from olframe.state.damage import require
from olframe.state.players import export_player, import_player, was_migrated
from olframe.state.stacks import stacked, unstacked


def export_bank(bank: Bank) -> list[dict[str, Any]]:
    """Those that take turns in one state, and then the rest."""
    swapped = sorted(it for it, held in bank.members.items() if isinstance(held, bytes))
    others = sorted(bank.members.keys() - set(swapped))
    players = [copy.deepcopy(export_player(bank.player(member))) for member in others]
    parts = [(swapped, _swapped(bank, swapped) if swapped else None), (others, stacked(players))]
    return [{"members": np.array(own), "players": saved} for own, saved in parts if own]


def import_bank(bank: Bank, parts: list[dict[str, Any]], most_dim: int) -> bool:
    """Say whether the states were of an earlier revision."""
    is_earlier = False
    for part in parts:
        members = part["members"].tolist()
        if bank.swaps and _swap_in(bank, members, part["players"]):
            continue
        for member, saved in zip(members, unstacked(part["players"], len(members)), strict=True):
            require(saved["dim"] <= most_dim, "a model outgrows its features")
            bank.members[member] = player = import_player(bank.learner, bank.game, saved)
            is_earlier = is_earlier or was_migrated(player, saved)
    return is_earlier


def _swapped(bank: Bank, members: list[int]) -> dict[str, Any]:
    live = export_player(bank.player(members[0]), live=True)
    saved = _room_for(live, len(members))
    pairs: list[Any] = list(_pairs(live, saved, len(members)))
    for row, member in enumerate(members):
        bank.player(member)
        for view, rows in pairs:
            rows[row] = view
    return saved


def _swap_in(bank: Bank, members: list[int], saved: dict[str, Any]) -> bool:
    """Say whether the states have the form of a first one, and so could be taken in."""
    player = bank.player(-1)
    pairs: list[Any] = list(_pairs(export_player(player, live=True), saved, len(members)))
    if any(pair is None for pair in pairs):
        return False
    checks = [part.is_sound for part in having("is_sound", player.state)]
    for row, member in enumerate(members):
        for view, rows in pairs:
            view[...] = rows[row]
        is_sound = player.tally.blanks >= 0 and all(check() for check in checks)
        require(is_sound, "a count or an index in a state does not fit its arrays")
        bank.put_away(member, player)
    return True


def _room_for(live: Any, count: int) -> dict[str, Any]:
    if isinstance(live, dict):
        return {"fields": {name: _room_for(part, count) for name, part in live.items()}}
    if isinstance(live, np.ndarray):
        return {"arrays": np.empty((count, *live.shape), live.dtype)}
    return {"same": live}


def _pairs(live: Any, saved: dict[str, Any], count: int) -> Iterator[tuple[Array, Array] | None]:
    """Each array of a state with its rows in a stack. None stands where the two differ in form."""
    if isinstance(live, dict) and saved.get("fields", {}).keys() == live.keys():
        for name, part in live.items() if live else ():
            yield from _pairs(part, saved["fields"][name], count)
    elif isinstance(live, np.ndarray) and "arrays" in saved:
        rows = saved["arrays"]
        yield (
            (live, rows) if (rows.shape, rows.dtype) == ((count, *live.shape), live.dtype) else None
        )
    elif isinstance(live, dict | np.ndarray) or saved != {"same": live}:
        yield None
