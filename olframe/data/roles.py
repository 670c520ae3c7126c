"""What each column of a table is for."""

from collections.abc import Collection, Sequence

import attrs

from olframe.data.cells import folded, quoted
from olframe.data.kinds import NO_EXPERTS, is_free_text
from olframe.data.moments import is_readable
from olframe.data.schema import Schema
from olframe.data.table import Tabular
from olframe.errors import InputError
from olframe.options import flag
from olframe.protocol.feature import ColumnKind

DATES, INDEX = "dates", "index"
_WHY = {
    DATES: "dates (see --time)",
    INDEX: "an index",
    "text": "text (see --by)",
    "name": "no forecast, by its name",
    "unknown": "unknown to the state",
}


@attrs.define
class Roles:
    """Columns as this table spells them."""

    target: str | None = None
    time: list[str] = attrs.Factory(list)
    by: list[str] = attrs.Factory(list)
    origin: str | None = None
    block: str | None = None
    sample_weight: str | None = None
    numbers: list[str] = attrs.Factory(list)
    categories: list[str] = attrs.Factory(list)
    """The columns that are read as text."""
    read_as: dict[str, str] = attrs.Factory(dict)
    """What those of them become that are no categories."""
    left_out: dict[str, str] = attrs.Factory(dict)
    """Columns that nobody named and that are not used, with their kind."""
    absent: list[str] = attrs.Factory(list)
    """Columns that the model knows and that this table does not give it."""

    @property
    def carried(self) -> list[str]:
        """The columns that outputs repeat."""
        return [*self.time, *([self.origin] if self.origin else []), *self.by]

    def notes(self) -> list[str]:
        by_reason: dict[str, list[str]] = {}
        for column, kind in self.left_out.items():
            if column not in self.read_as:
                by_reason.setdefault(f"left out, as {_WHY[kind]}", []).append(column)
        for column in self.categories:
            reason = f"read as {self.read_as.get(column, 'categories')}"
            by_reason.setdefault(reason, []).append(column)
        by_reason["known to the state, and missing here"] = self.absent
        return [f"{reason}: {_listed(names)}" for reason, names in by_reason.items() if names]


def assign_roles(
    table: Tabular, schema: Schema, learning: bool, required: Collection[str] = ()
) -> Roles:
    """The table must have the columns of the `required` options. Learning tells the schema."""
    features = schema.features
    known = *features.numbers, *features.categories, *schema.derivation.sources
    table.respell({*known, *schema.columns.values()})
    roles, free = _named_roles(table, schema, required, learning)
    forced = _found(table, schema, "categorical", learning)
    if taken := forced.difference(free).intersection([*roles.carried, roles.target]):
        column = quoted(min(taken))
        raise InputError(f"the column {column} cannot be --categorical: it has another use")
    empty = set()
    for column in free:
        kind = _kind(table, schema, column, column in forced, learning)
        if kind == "empty" and column in table.nameless:
            continue
        if kind in ("numbers", "empty"):
            roles.numbers.append(column)
            empty.update([column] if kind == "empty" else [])
        elif kind == "text" and not schema.experts:
            roles.categories.append(column)
        else:
            roles.left_out[column] = kind
    used = {*roles.numbers, *roles.categories, *schema.derivation.columns}
    roles.absent = schema.gaps(used, len(features.numbers.keys() & used))
    roles.absent += [name for name in features.categories if name not in used]
    if schema.experts and not roles.numbers:
        reasons = "".join(f"; {note}" for note in roles.notes())
        raise InputError(f"{table.name} has no column of forecasts{reasons}")
    if learning and not features.nameless:
        _tell(schema, table, roles, empty, forced)
    _add_sources(schema, roles)
    return roles


def _add_sources(schema: Schema, roles: Roles) -> None:
    """Have the dates read from which columns are derived."""
    derivation = schema.derivation
    for column in (it for it in derivation.inputs if derivation.sources.get(it) == DATES):
        if column in roles.left_out or column in roles.time:
            roles.read_as[column] = "dates, for calendar terms"
        else:
            roles.absent.append(column)
    roles.categories += sorted(roles.read_as)
    roles.read_as |= dict.fromkeys(derivation.replaced, "words")


def _new_sources(
    schema: Schema, table: Tabular, roles: Roles, forced: set[str]
) -> dict[str, ColumnKind]:
    """The columns of free text and of dates, among those that are not yet known."""

    def cells(column: str) -> list[str]:
        texts = table.sample.text(column).to_pylist()
        return [text for text in texts if text not in table.notation.missing]

    derivation = schema.derivation
    new = [it for it in roles.categories if it not in schema.features.categories]
    sources: dict[str, ColumnKind] = {
        it: "text" for it in new if it not in forced and is_free_text(cells(it))
    }
    for column in [*roles.time, *roles.left_out] if derivation.plugins else ():
        is_new = column not in derivation.sources and table.kind(column) == DATES
        if is_new and any(map(is_readable, cells(column)[:1])):
            sources[column] = "dates"
    return sources


def _kind(table: Tabular, schema: Schema, column: str, forced: bool, learning: bool) -> str:
    features = schema.features
    if column in schema.derivation.columns:
        raise InputError(f"the model makes a column {quoted(column)} itself: give --ignore")
    if schema.derivation.sources.get(column) == DATES:
        return DATES
    if features.place_of_number(column) >= 0 and column not in features.undecided:
        return "numbers"
    if column in features.categories:
        return "text"
    is_named = bool(schema.options.only) or forced
    if column in schema.left_out and not is_named:
        return schema.left_out[column]
    if not learning and features.width and not features.nameless and column not in features.numbers:
        return "unknown"
    kind: str = "text" if forced else table.kind(column)
    if schema.experts and folded(column) in NO_EXPERTS and kind == "numbers" and not is_named:
        return "name"
    if kind == "text" and not learning and column in features.undecided:
        return "unknown"
    is_wanted = is_named and (kind == INDEX or (kind == "text" and schema.experts))
    return "numbers" if is_wanted else kind


def _tell(schema: Schema, table: Tabular, roles: Roles, empty: set[str], forced: set[str]) -> None:
    features, derivation = schema.features, schema.derivation
    sources = _new_sources(schema, table, roles, forced)
    if not schema.experts:
        features.undecided |= {it for it in empty if features.place_of_number(it) < 0}
    features.add_columns(roles.numbers, roles.categories)
    if not schema.experts:
        derivation.meet(features, sources)
        derivation.require_needs(features, f"which is not among the features of {table.name}")
        schema.keys.count_table([*roles.numbers, *derivation.of_kind("numbers")])
    schema.declare(table.columns)
    schema.left_out |= {
        name: kind for name, kind in roles.left_out.items() if kind in (DATES, INDEX)
    }


def _named_roles(
    table: Tabular, schema: Schema, required: Collection[str], learning: bool
) -> tuple[Roles, list[str]]:
    """The columns that the options name, and the rest."""
    if "target" in required and schema.options.target is None:
        raise InputError(f"{table.name} is a table: name the column to predict with --target")
    present, roles = set(map(folded, table.columns)), Roles()
    uses: dict[str, str] = {}

    def claim(column: str, option: str) -> None:
        if uses.setdefault(column, option) != option and {uses[column], option} != {
            "time",
            "block",
        }:
            both = f"{flag(uses[column])} and {flag(option)}"
            raise InputError(f"the column {quoted(column)} cannot be {both}")

    for role, names in schema.options.roles.items():
        given = [typed for typed in names if role in required or folded(typed) in present]
        columns = list(dict.fromkeys(table.find(typed, flag(role)) for typed in given))
        for column in columns:
            claim(column, role)
        if role in ("time", "by"):
            setattr(roles, role, columns)
        elif role in required:
            setattr(roles, role, columns[0])
    for column in _found(table, schema, "ignore", learning):
        claim(column, "ignore")
    free = [column for column in table.columns if column not in uses]
    if schema.options.only:
        kept = _found(table, schema, "only", learning)
        free = [column for column in free if column in kept]
    return roles, free


def _found(table: Tabular, schema: Schema, option: str, learning: bool) -> set[str]:
    """An option's columns. One that no table has had is misspelt."""
    names = getattr(schema.options, option)
    present = set(map(folded, table.columns)) if names else set()
    features = schema.features
    return {
        table.find(typed, flag(option))
        for typed in names
        if folded(typed) in present
        or (learning and folded(typed) not in schema.columns and typed not in features.categories)
    }


def _listed(columns: Sequence[str]) -> str:
    more = f" and {len(columns) - 8:,} more" if len(columns) > 8 else ""
    return ", ".join(map(quoted, columns[:8])) + more
