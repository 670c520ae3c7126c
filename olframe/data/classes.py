"""Class labels, however they are spelt: two as −1 and +1, or any number as 0, 1, 2 and so on."""

import functools
import math
import re
from collections.abc import Collection, Sequence
from typing import Any, ClassVar

import attrs
import numpy as np

from olframe.data.cells import MISSING, CellError, as_text, quoted, tidy
from olframe.data.numbers import NUMBER
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.state.damage import require

_POSITIVE = {"t", "yes", "y", "positive", "pos", "spam"}
_NEGATIVE = {"f", "no", "n", "negative", "neg", "none"}
_TRUTH = {"true": "1", "false": "0"}
_WHOLE = re.compile(r"([+-]?(?:0|[1-9][0-9]{0,17}))(?:\.0+)?")
MOST_CLASSES = 1000
MOST_ONCE_ONLY = 100
"""More new classes than this in one table are IDs, if hardly any of them comes twice."""


@attrs.frozen
class Classes:
    """The labels met so far, each on its side."""

    positive: str | None = None
    negative: str | None = None

    @classmethod
    def given(cls, classes: Sequence[Any] | None, positive: str | None) -> "Classes":
        if classes is None:
            return cls(None if positive is None else canonical(positive))
        names = list(map(canonical, classes))
        if len(names) != 2 or _key(names[0]) == _key(names[1]):
            raise InputError(f"classes must be two labels, negative first, not {classes!r}")
        if positive is not None and _key(canonical(positive)) != _key(names[1]):
            raise InputError(f"--positive {positive} is not the second of the classes {classes!r}")
        return cls(names[1], names[0])

    @property
    def names(self) -> list[str]:
        return [name for name in (self.negative, self.positive) if name is not None]

    def described(self) -> str:
        sides = {"positive": self.positive, "negative": self.negative}
        return " and ".join(f"the {side} class {quoted(it)}" for side, it in sides.items() if it)

    def meeting(self, labels: Sequence[Any], markers: Collection[str] = ()) -> "Classes":
        """With new labels on the sides that are free."""
        known = set(map(_key, self.names))
        new = {_key(name): name for name in self._named(labels, markers) if name is not None}
        names = [name for key, name in new.items() if key not in known]
        if not names or len(known) == 2:
            return self
        if known:
            return Classes(self.positive or names[0], self.negative or names[0])
        if len(names) > 1:
            return Classes(*sorted(names[:2], key=_rank, reverse=True))
        is_positive = _key(names[0]) == "1" or names[0] in _POSITIVE
        return Classes(names[0], None) if is_positive else Classes(None, names[0])

    def agrees_with(self, later: "Classes") -> bool:
        """Whether each label that is known here has the same side there."""
        pairs = (self.positive, later.positive), (self.negative, later.negative)
        return all(_key(own) in (None, _key(other)) for own, other in pairs)

    def in_order(self) -> "Classes":
        """On the sides that the two would have taken had they been met together."""
        return Classes().meeting(self.names) if len(self.names) == 2 else self

    def encode(
        self, labels: Sequence[Any], codes: Array, markers: Collection[str], typed: bool = True
    ) -> tuple["Classes", Array]:
        """With the new labels met; and +1, −1 or NaN for each row, whose label is `labels[code]`.

        A third label raises `CellError`.
        """
        met = self.meeting(labels, markers)
        return met, np.array(met.signs(labels, markers))[codes]

    def signs(self, labels: Sequence[Any], markers: Collection[str]) -> list[float]:
        sides = {_key(self.negative): -1.0, _key(self.positive): 1.0, None: math.nan}
        names = self._named(labels, markers)
        for place, name in enumerate(names):
            if _key(name) not in sides:
                known = " and ".join(map(quoted, self.names))
                problem = f"{quoted(as_text(labels[place]))} is a third label, after {known}"
                cure = "for more classes give --loss softmax, and for a missing label --missing"
                raise CellError(place, f"{problem}: {cure}")
        return [sides[_key(name)] for name in names]

    def _named(self, labels: Sequence[Any], markers: Collection[str]) -> list[str | None]:
        """`None` is a class beside one other word, and otherwise a missing label."""
        texts, missing = list(map(as_text, labels)), MISSING.union(map(tidy, markers))
        if "None" in texts and "None" not in markers:
            others = {canonical(text) for text in texts if text not in missing}
            others = others.union(self.names) - {"none"}
            if len(others) < 2 and not any(re.match(NUMBER, str(_key(it))) for it in others):
                missing -= {"None"}
        return [None if text in missing else canonical(text) for text in texts]


@attrs.frozen(slots=False)
class ManyClasses:
    """The labels met so far, as they were first given. A class's number is its place here."""

    labels: tuple[Any, ...] = attrs.field(default=(), converter=tuple)
    declared: int = 0
    """How many were named before any row, and so take part from the start."""
    positive: ClassVar[None] = None
    negative: ClassVar[None] = None

    @classmethod
    def given(cls, classes: Sequence[Any] | None, positive: str | None) -> "ManyClasses":
        if positive is not None:
            raise InputError("--positive is for two classes, and the softmax loss has any number")
        if isinstance(classes, str):
            raise InputError(f"classes must be a list of labels, not {classes!r}")
        labels = [] if classes is None else list(map(_storable, classes))
        if len({spelling(it) for it in labels} - {""}) != len(labels):
            raise InputError(f"classes must be distinct labels, and none empty, not {classes!r}")
        if len(labels) > MOST_CLASSES:
            raise InputError(f"the softmax loss takes at most {MOST_CLASSES:,} classes")
        return cls(labels, len(labels))

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def encode(
        self, labels: Sequence[Any], codes: Array, markers: Collection[str], typed: bool = True
    ) -> tuple["ManyClasses", Array]:
        """With the new labels met; and a number or NaN for each row, whose label is `labels[code]`.

        Labels that are not `typed` are a table's text, in which `7` stands for the integer.
        """
        numbers, new, out = dict(self._numbers), [], np.full(len(labels), math.nan)
        missing = (MISSING - {"None"}).union(map(tidy, markers))
        if any(_WHOLE.fullmatch(name) for name in self.names or map(as_text, labels[:20])):
            missing |= {"None"}  # It is a class only among words.
        for place, label in enumerate(labels):
            name = spelling(label)
            if name not in numbers and name not in missing:
                if len(numbers) == MOST_CLASSES:
                    problem = f"{quoted(name)} is past the limit of {MOST_CLASSES:,} classes"
                    raise CellError(place, f"{problem}: is the target an ID or a quantity?")
                numbers[name] = len(numbers)
                new.append(_storable(label) if typed else _typed(name))
            out[place] = numbers.get(name, math.nan)
        rows = np.count_nonzero(~np.isnan(out[codes]))
        if len(new) > max(MOST_ONCE_ONLY, 0.95 * rows):
            problem = f"{rows:,} rows bring {len(new):,} new classes, so they can teach nothing"
            raise CellError(0, f"{problem}: is the target an ID or a quantity?")
        return attrs.evolve(self, labels=(*self.labels, *new)) if new else self, out[codes]

    def among(self, met: Array) -> tuple[list[Any], Array]:
        """The labels and the numbers of the classes that were met, in the order of `shown`."""
        numbers = self.shown[self.shown < len(met)]
        numbers = numbers[met[numbers]]
        return [self.labels[number] for number in numbers.tolist()], numbers

    @functools.cached_property
    def shown(self) -> Array:
        """The classes' numbers in the order that users see: as declared, and the others sorted."""
        names = self.names
        others = sorted(range(self.declared, len(names)), key=lambda at: _sort_key(names[at]))
        return np.array([*range(self.declared), *others], int)

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {spelling(label): number for number, label in enumerate(self.labels)}


def restore_classes(saved: dict[str, Any]) -> Classes | ManyClasses:
    if "labels" not in saved:
        return Classes(**saved)
    known = ManyClasses(**saved)
    fits = 0 <= known.declared <= len(known.names) == len(known.labels) <= MOST_CLASSES
    require(fits, "the classes do not fit their number")
    return known


def spelling(label: Any) -> str:
    """One for `1`, `+1` and `1.0`, and one for `True` and `true`. Other capitals count."""
    text = as_text(label)
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    return text.lower() if text.lower() in _TRUTH else text


def classes_typed(words: Sequence[str]) -> list[Any]:
    """Labels from the command line, as a table's would be read. One word is cut at its commas."""
    return [_typed(spelling(it)) for it in (words[0].split(",") if len(words) == 1 else words)]


def _storable(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    is_plain = type(label) in (bool, int) or (type(label) is float and math.isfinite(label))
    return label if is_plain else as_text(label)


def _typed(name: str) -> Any:
    if name in _TRUTH:
        return name == "true"
    return int(name) if _WHOLE.fullmatch(name) else name


def _sort_key(name: str) -> tuple[float, str]:
    try:
        return float(name) if re.match(NUMBER, name) else math.inf, name
    except ValueError:
        return math.inf, name


def canonical(label: Any) -> str:
    """One spelling for `1`, `+1` and `1.0`, and one for `Yes` and `yes`."""
    text = as_text(label)
    number = text.replace(",", ".").replace("−", "-")
    return f"{float(number) + 0.0:.15g}" if re.match(NUMBER, number) else text.casefold()


def _key(name: str | None) -> str | None:
    """True is the label 1 in Python, and so it is here."""
    return None if name is None else _TRUTH.get(name, name)


def _rank(name: str) -> tuple[float, str]:
    """The greater of two labels is the positive class."""
    key = _TRUTH.get(name, name)
    if re.match(NUMBER, key):
        return float(key), key
    return (key in _POSITIVE) - (key in _NEGATIVE), key
