"""All that is known of how a model's data is written, whichever way the data comes."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import attrs

from olframe.data.cells import folded
from olframe.data.classes import Classes, ManyClasses, restore_classes
from olframe.data.dates import TimeFormat
from olframe.data.derivation import Derivation
from olframe.data.features import Features
from olframe.data.gaps import KeyCensus
from olframe.data.numbers import Notation
from olframe.errors import InputError
from olframe.options import TableOptions
from olframe.protocol.learner import Learner
from olframe.protocol.loss import Loss
from olframe.registry.specs import describe, resolve
from olframe.state.damage import require


@attrs.define(eq=False)
class Schema:
    """Only data that is learned changes it."""

    experts: bool
    options: TableOptions
    features: Features
    classes: Classes | ManyClasses
    times: TimeFormat = attrs.Factory(TimeFormat)
    keys: KeyCensus = attrs.Factory(KeyCensus)
    columns: dict[str, str] = attrs.Factory(dict)
    """The name of each column of the tables so far, under that name in lower case."""
    left_out: dict[str, str] = attrs.Factory(dict)
    """The kind of each of those that holds dates or an index."""
    units: dict[str, str] = attrs.Factory(dict)
    derivation: Derivation = attrs.Factory(Derivation)

    @classmethod
    def new(
        cls, experts: bool, options: TableOptions, loss: Loss, classes: Sequence[Any] | None = None
    ) -> "Schema":
        if not loss.has_classes and (classes is not None or options.positive is not None):
            named = "--positive names a class" if classes is None else "classes are given"
            raise InputError(f"{named}, and the {describe(loss)} loss has none")
        known = (ManyClasses if loss.multinomial else Classes).given(classes, options.positive)
        times = TimeFormat(options.date_order)
        plugins = tuple(resolve("features", spec) for spec in options.features)
        if plugins and experts:
            raise InputError("features are made from a stream's columns, and not from experts")
        options = attrs.evolve(options, features=tuple(map(describe, plugins)))
        features = Features(options.hash_bits)
        return cls(experts, options, features, known, times, derivation=Derivation(plugins))

    def learner(self, learner: Learner) -> Learner:
        """What a player plays: the user's learner, inside any features that learn."""
        for plugin in self.derivation.plugins:
            learner = plugin.around(learner, lambda: self.features.numbers)
        return learner

    def notation(self, learning: bool) -> Notation:
        """For one table or dictionary."""
        units = self.units if learning else dict(self.units)
        return Notation(self.options.decimal, self.options.missing, units)

    def declare(self, columns: Sequence[str]) -> None:
        self.columns = {folded(name): name for name in columns} | self.columns

    def gaps(self, present: Any, count: int) -> list[str]:
        """The columns of numbers that are missing from a row, which holds `count` of them."""
        if self.experts:
            return [name for name in self.features.numbers if name not in present]
        return self.keys.gaps(self.features.numbers, present, count)

    @contextmanager
    def undone_on_refusal(self) -> Iterator[None]:
        features = self.features.snapshot()
        names = "classes", "keys", "columns", "left_out", "units", "derivation"
        before = {name: copy.copy(getattr(self, name)) for name in names}
        try:
            yield
        except InputError:
            self.features.roll_back(features)
            for name, value in before.items():
                setattr(self, name, value)
            raise

    def export(self) -> dict[str, Any]:
        parts = attrs.asdict(self, recurse=False)
        for name in ("options", "features", "classes", "times", "keys"):
            fields = attrs.asdict(parts[name], recurse=False).items()
            parts[name] = {key: sorted(it) if isinstance(it, set) else it for key, it in fields}
        return parts | {"derivation": self.derivation.export()}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Schema":
        parts: dict[str, Any] = {
            "options": TableOptions(**saved["options"]),
            "features": Features(**saved["features"]),
            "classes": restore_classes(saved["classes"]),
            "times": TimeFormat(**saved["times"]),
            "keys": KeyCensus(**saved["keys"]),
        }
        if "derivation" in saved:  # Format 1 has none.
            parts["derivation"] = Derivation.restore(saved["derivation"], parts["features"])
        schema = cls(**saved | parts)
        schema._check_coordinates()
        return schema

    def _check_coordinates(self) -> None:
        features = self.features
        places = [*features.numbers.values()]
        places += [at for values in features.categories.values() for at in values.values()]
        hashed = 0 if features.first_hashed is None else 1 << (features.hash_bits or 0)
        first = features.width if features.first_hashed is None else features.first_hashed
        if not features.nameless:
            problem = "the features' names do not fit their number"
            require(len(places) + hashed == features.width, problem)
            expected = [*range(first), *range(first + hashed, features.width)]
            require(sorted(places) == expected, problem)
