"""State files: a zip of one JSON document and its arrays. They hold data only."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from olframe import domains
from olframe.errors import InputError
from olframe.files.atomic import replacing
from olframe.game import Game
from olframe.learner import Learner
from olframe.parameters import parameters_of
from olframe.player import Player
from olframe.registry import KINDS, SINGULAR, installed
from olframe.specs import BASES, build, name_of

FORMAT = 1
_DOCUMENT = "olframe.json"


def write_document(path: str | os.PathLike[str], document: dict[str, Any]) -> None:
    """Write, whole or not at all, a JSON document that may hold NumPy arrays anywhere."""
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(value), allow_pickle=False)
            return {".npy": name}

        archive.writestr(_DOCUMENT, json.dumps({"format": FORMAT} | document, default=store))


@contextmanager
def read_document(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield a stored document. What the block finds wrong with it is reported against the file."""
    try:
        with zipfile.ZipFile(path) as archive:

            def fetch(node: dict[str, Any]) -> Any:
                if node.keys() != {".npy"} or not isinstance(node[".npy"], str):
                    return node
                with archive.open(node[".npy"]) as member:
                    return np.lib.format.read_array(member, allow_pickle=False)

            document = json.loads(archive.read(_DOCUMENT), object_hook=fetch)
        if document["format"] > FORMAT:
            raise InputError(f"it has format {document['format']}, from a newer olframe: upgrade")
        yield document
    except InputError as error:
        raise InputError(f"cannot use the state file {path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read the state file {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError) as error:
        problem = "is cut short, is damaged, or is not an olframe state file"
        raise InputError(f"{path} {problem} ({error})") from error


def export_player(player: Player) -> dict[str, Any]:
    """All that `import_player` needs. The arrays are not copies."""
    return export_pairing(player.learner, player.game) | player.export()


def import_player(saved: dict[str, Any]) -> Player:
    player = Player(*import_pairing(saved))
    player.restore(saved)
    return player


def export_pairing(learner: Learner, game: Game) -> dict[str, Any]:
    domain = {"shape": type(game.domain).__name__} | attrs.asdict(game.domain)
    settings = attrs.asdict(game, recurse=False) | {"loss": export_plugin(game.loss)}
    return {"learner": export_plugin(learner), "game": settings | {"domain": domain}}


def import_pairing(saved: dict[str, Any]) -> tuple[Learner, Game]:
    settings = dict(saved["game"]["domain"])
    domain = {cls.__name__: cls for cls in domains.DOMAINS}[settings.pop("shape")](**settings)
    game = saved["game"] | {"domain": domain, "loss": import_plugin(saved["game"]["loss"])}
    return import_plugin(saved["learner"]), Game(**game)


def export_plugin(value: Any) -> Any:
    """A plugin's name and every parameter, so that a later change of defaults does not alter it."""
    if isinstance(value, list | tuple):
        return list(map(export_plugin, value))
    for kind in KINDS:
        if isinstance(value, BASES[kind]):
            fields = parameters_of(type(value)).items()
            settings = {key: export_plugin(getattr(value, field.name)) for key, field in fields}
            return {"kind": kind, "name": name_of(type(value)), "parameters": settings}
    return value


def import_plugin(saved: Any) -> Any:
    """The inverse of `export_plugin`. It imports nothing, so a state file cannot run code."""
    if isinstance(saved, list):
        return tuple(map(import_plugin, saved))
    if not (isinstance(saved, dict) and "parameters" in saved):
        return saved
    kind, name = saved["kind"], saved["name"]
    cls = installed().classes[kind].get(name)
    cls = cls or {name_of(each): each for each in _descendants(BASES[kind])}.get(name)
    if cls is None:
        raise InputError(
            f"it needs the {SINGULAR[kind]} {name}, which is neither installed nor loaded"
        )
    return build(cls, {key: import_plugin(value) for key, value in saved["parameters"].items()})


def _descendants(cls: Any) -> Iterator[type]:
    for child in cls.__subclasses__():
        yield child
        yield from _descendants(child)
