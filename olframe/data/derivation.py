"""The columns that feature plugins derive from the data's own."""

import difflib
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from olframe.data.cells import quoted
from olframe.data.features import Features
from olframe.errors import InputError
from olframe.protocol.feature import ColumnKind, Derived, Feature
from olframe.registry.specs import describe, resolve
from olframe.state.plugins import export_plugin, import_plugin


@attrs.define(eq=False)
class Derivation:
    """Its methods replace its dictionaries and never change them, so a shallow copy is a backup."""

    plugins: tuple[Feature, ...] = ()
    sources: dict[str, ColumnKind] = attrs.Factory(dict)
    """The columns of free text and of dates."""
    on_trial: dict[str, list[str]] = attrs.Factory(dict)
    """The first cells of each key that a dictionary brought as a category. It may yet be text."""
    columns: dict[str, Derived] = attrs.field(factory=dict, init=False)
    """Each comes after its inputs."""
    inputs: frozenset[str] = attrs.field(default=frozenset(), init=False)
    replaced: frozenset[str] = attrs.field(default=frozenset(), init=False)
    """The columns of text that are not read as categories."""

    @property
    def needs(self) -> list[str]:
        return [name for plugin in self.plugins for name in plugin.needs()]

    def of_kind(self, kind: str) -> list[str]:
        return [name for name, column in self.columns.items() if column.kind == kind]

    def meet(self, features: Features, sources: Mapping[str, ColumnKind]) -> None:
        """Derive what the columns now known allow, and give it its place among the features."""
        self.sources = self.sources | dict(sources)
        if self.plugins or self.sources:
            self._plan(features, self.columns)
            features.add_columns(self.of_kind("numbers"), self.of_kind("counts"))

    def _plan(self, features: Features, derived: Iterable[str]) -> None:
        kinds = _kinds(features) | self.sources
        for name in derived:
            del kinds[name]
        own, columns = set(kinds), dict[str, Derived]()

        def add(plugin: Feature, shown: Mapping[str, ColumnKind]) -> None:
            for column in plugin.derive(shown):
                if column.name in own:
                    raise InputError(
                        f"{describe(plugin)} makes the column {quoted(column.name)}, and the data"
                        " have one of that name: rename it"
                    )
                columns.setdefault(column.name, column)
                kinds.setdefault(column.name, column.kind)

        def replaced() -> frozenset[str]:
            return frozenset(name for it in columns.values() if it.replaces for name in it.inputs)

        # A plugin may name what a later one makes, or the words that text has by default.
        for _ in range(len(self.plugins) + 1):
            for plugin in self.plugins:
                if all(kinds.get(name, "empty") != "empty" for name in plugin.needs()):
                    add(plugin, dict(kinds))
            texts = [name for name, kind in self.sources.items() if kind == "text"]
            if unread := [name for name in texts if name not in replaced()]:
                add(resolve("features", "words"), dict.fromkeys(unread, "text"))
        self.columns, self.replaced = columns, replaced()
        self.inputs = frozenset(name for column in columns.values() for name in column.inputs)

    def require_needs(self, features: Features, lacking: str) -> None:
        """Refuse a plugin that names a column which is no feature. `lacking` says who lacks it."""
        kinds = _kinds(features) | self.sources
        waits = "empty" in (kinds.get(name) for name in self.needs)  # What it derives comes later.
        for plugin in self.plugins:
            for name in (it for it in plugin.needs() if it not in kinds and not waits):
                by_case = [it for it in kinds if it.casefold() == name.casefold()]
                near = by_case or difflib.get_close_matches(name, kinds, 1)
                hint = f". Did you mean {quoted(near[0])}?" if near else ""
                raise InputError(f"{describe(plugin)} names {quoted(name)}, {lacking}{hint}")

    def require_nameless(self) -> None:
        """Arrays and LIBSVM have columns that are known by number, and none is derived."""
        for plugin in self.plugins:
            names = plugin.needs()
            if not all(map(str.isdecimal, names)) or plugin.derive(dict.fromkeys(names, "numbers")):
                raise InputError(
                    f"{describe(plugin)} needs named columns, which arrays and LIBSVM do not have"
                )

    def export(self) -> dict[str, Any]:
        return {
            "plugins": export_plugin(self.plugins),
            "sources": self.sources,
            "on_trial": self.on_trial,
            "columns": list(self.columns),
        }

    @classmethod
    def restore(cls, saved: dict[str, Any], features: Features) -> "Derivation":
        derivation = cls(import_plugin(saved["plugins"]), saved["sources"], saved["on_trial"])
        if saved["columns"]:
            derivation._plan(features, saved["columns"])
        if derivation.columns.keys() != set(saved["columns"]):
            raise InputError("its features no longer make the columns that it learned from")
        return derivation


def _kinds(features: Features) -> dict[str, ColumnKind]:
    kinds: dict[str, ColumnKind] = dict.fromkeys(features.numbers, "numbers")
    kinds.update(dict.fromkeys(features.undecided, "empty"))
    kinds.update(dict.fromkeys(features.categories, "categories"))
    return kinds


def computed(column: Derived, cells: Sequence[Any]) -> Any:
    """A derived column's cell. None or NaN among its inputs is a gap."""
    if any(cell is None or cell != cell for cell in cells):
        return math.nan if column.kind == "numbers" else {}
    cell = column.compute(*cells)
    return float(cell) if column.kind == "numbers" else cell
