"""From what users write to the plugins of a sweep.

An entry is a spec, in which a key may repeat or take a range to make a grid; a plugin; or a
mapping, as in a TOML file, of `spec`, perhaps `label` and `grid`, and parameters that a spec cannot
say.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from olframe.errors import InputError
from olframe.protocol.parameters import parameters_of
from olframe.registry.plugins import Kind
from olframe.registry.specs import build, describe, find_class, parse, resolve, show
from olframe.report.labels import read_toml

MOST_POINTS = 10_000
FILE_KEYS = "learners", "envs", "meters", "rounds", "seeds", "tuning_seeds", "rank", "checkpoints"
_NUMBER = r"[+-]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?:/(\d+))?")


class GridPoint(NamedTuple):
    name: str
    plugin: Any


def read_file(path: Path) -> dict[str, Any]:
    """A TOML file's arguments for `compare`."""
    settings = {key.replace("-", "_"): value for key, value in read_toml(path).items()}
    if (key := min(settings.keys() - FILE_KEYS, default=None)) is not None:
        raise InputError(f"{path} has the unknown key {key!r}. It may have {', '.join(FILE_KEYS)}")
    return settings


def listed(entries: Any) -> list[Any]:
    """Several entries, where one may stand alone."""
    several = isinstance(entries, Iterable) and not isinstance(entries, str | Mapping)
    return list(entries) if several else [entries]


def expand(kind: Kind, entries: Any) -> dict[str, list[GridPoint]]:
    """Each entry's name and points. A name that is already taken gets a number."""
    grids: dict[str, list[GridPoint]] = {}
    names: set[str] = set()
    for entry in listed(entries):
        title, points = _grid(kind, entry)
        points = [GridPoint(_new_name(name, names), plugin) for name, plugin in points]
        grids[points[0].name if len(points) == 1 else _new_name(title, names)] = points
    if not grids:
        raise InputError(f"there are no {kind} to compare")
    return grids


def _new_name(name: str, taken: set[str]) -> str:
    numbered = (f"{name} ({number})" for number in itertools.count(2))
    taken.add(name := next(it for it in itertools.chain([name], numbered) if it not in taken))
    return name


def _grid(kind: Kind, entry: Any) -> tuple[str, list[GridPoint]]:
    if not isinstance(entry, str | Mapping):
        return describe(plugin := resolve(kind, entry)), [GridPoint(describe(plugin), plugin)]
    entry = {"spec": entry} if isinstance(entry, str) else dict(entry)
    spec, label = entry.pop("spec", None), entry.pop("label", None)
    if not isinstance(spec, str):
        raise InputError(f'each of the {kind} needs a spec, such as spec = "ogd"')
    name, given = _choices(spec, entry)
    cls, points = find_class(kind, name), []
    choices = {
        key: [point for value in values for point in _spread(cls, key, value)]
        for key, values in given.items()
    }
    if (size := math.prod(map(len, choices.values()))) > MOST_POINTS:
        raise InputError(f"{name} has a grid of {size:,} points, and the limit is {MOST_POINTS:,}")

    def written(settings: Iterable[tuple[str, Any]]) -> str:
        told = [f"{k}={_shown(it)}" for k, it in settings if label is None or len(choices[k]) > 1]
        title = str(name if label is None else label)
        return f"{title}:{','.join(told)}" if told else title

    for values in itertools.product(*choices.values()):
        settings = dict(zip(choices, values, strict=True))
        plugin = build(cls, {key: _members(kind, value) for key, value in settings.items()})
        points.append(GridPoint(written(settings.items()), plugin))
    everything = ((key, value) for key, values in given.items() for value in values)
    return written(everything) if label is None else str(label), points


def _choices(spec: str, table: dict[str, Any]) -> tuple[str, dict[str, list[Any]]]:
    """The plugin's name, and the values of each parameter."""
    name, settings = parse(spec)
    choices: dict[str, list[Any]] = {}
    for key, value in settings:
        choices.setdefault(key, []).append(value)
    for key, values in _table_choices(name, table):
        if (key := key.replace("-", "_")) in choices:
            raise InputError(f"{name} is given {key} in two places")
        choices[key] = values
    return name, choices


def _spread(cls: type, key: str, value: Any) -> list[Any]:
    """The log-spaced values of LOW..HIGH/COUNT, by default a tenfold step apart at most."""
    if not (isinstance(value, str) and (match := _RANGE.fullmatch(value))):
        return [value]
    low, high = float(match[1]), float(match[2])
    if not 0 < low < high < math.inf:
        raise InputError(f"the range {key}={value} is log-spaced, so it needs 0 < low < high")
    decades = math.log10(high) - math.log10(low)
    count = int(match[3]) if match[3] else math.ceil(decades - 1e-9) + 1
    if not 2 <= count <= MOST_POINTS:
        raise InputError(f"the range {key}={value} needs from 2 to {MOST_POINTS:,} values")
    # Three digits keep names short, and a fine grid takes as many more as keep its values apart.
    digits = max(3, 2 - math.floor(math.log10(decades / (count - 1))))
    inner = [float(f"{it:.{digits}g}") for it in np.geomspace(low, high, count)[1:-1]]
    types = set(re.findall(r"\w+", str(getattr(parameters_of(cls).get(key), "type", ""))))
    if "int" in types and "float" not in types:
        inner = [round(it) for it in inner]
    return list(dict.fromkeys(map(show, [low, *inner, high])))


def _table_choices(name: str, table: dict[str, Any]) -> Iterator[tuple[str, list[Any]]]:
    grid = table.pop("grid", {})
    if not (isinstance(grid, Mapping) and all(map(listed, grid.values()))):
        raise InputError(f"the grid of {name} should read like grid = {{ step = [0.1, 1] }}")
    yield from ((key, [value]) for key, value in table.items())
    yield from ((key, listed(values)) for key, values in grid.items())


def _members(kind: Kind, value: Any) -> Any:
    """A parameter's value, with a plugin for each mapping in it that has a `spec`."""
    if isinstance(value, list):
        return [_members(kind, part) for part in value]
    if not (isinstance(value, Mapping) and "spec" in value):
        return value
    title, points = _grid(kind, value)
    if len(points) > 1 or "label" in value:
        raise InputError(f"the member {title} can have neither a grid nor a label")
    return points[0].plugin


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return str(value.get("spec", "<table>"))
    return value if isinstance(value, str) else show(value)
