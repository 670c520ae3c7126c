"""Every option of `aggregate`, `learn` and `predict`, for the command line and for Python alike.

An option's keyword is its name here, and its flag is the same with dashes.
"""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs

from olframe.errors import InputError

AGGREGATE, LEARN, PREDICT = "aggregate", "learn", "predict"
LEARNING, EVERY = (AGGREGATE, LEARN), (AGGREGATE, LEARN, PREDICT)
MAX_HASH_BITS = 26


def option(
    typed: Any,
    meaning: str,
    commands: Iterable[str] = LEARNING,
    *,
    default: Any = None,
    converter: Any = None,
    may_change: bool = False,
) -> Any:
    """`typed` is its type on the command line. `may_change` says so of a state's later runs."""
    about = {"typed": typed, "meaning": meaning, "commands": commands, "may_change": may_change}
    if converter and default is None:
        converter = attrs.converters.optional(converter)
    return attrs.field(default=default, converter=converter, metadata=about)


def repeated(meaning: str, commands: Iterable[str] = LEARNING, may_change: bool = False) -> Any:
    return option(list[str], meaning, commands, default=(), converter=texts, may_change=may_change)


def texts(values: Any) -> tuple[str, ...]:
    single = isinstance(values, str) or not isinstance(values, Iterable)
    return (str(values),) if single else tuple(map(str, values))


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _count(name: str, least: int, most: float = float("inf")) -> Any:
    def convert(value: Any) -> int:
        try:
            number = float(value)
        except (TypeError, ValueError):
            number = least - 1
        if not (least <= number <= most and number % 1 == 0):
            span = f"from {least} up" if most == float("inf") else f"from {least} to {most}"
            raise InputError(f"{flag(name)} must be a whole number {span}, not {value}")
        return int(number)

    return convert


def _choice(name: str, *choices: str) -> Any:
    def convert(value: Any) -> str:
        if value not in choices:
            raise InputError(f"{flag(name)} is {' or '.join(map(repr, choices))}, not {value!r}")
        return value

    return convert


def _block(value: Any) -> int | str:
    is_column = isinstance(value, str) and not value.lstrip("+-").replace(".", "", 1).isdecimal()
    return value if is_column else _count("block", 1)(value)


def _levels(given: Any) -> tuple[float, ...]:
    words = given.split(",") if isinstance(given, str) else texts(given)
    try:
        levels = sorted(map(float, words))
    except ValueError:
        levels = [0.0]
    if len(set(levels)) < len(levels) or not all(0 < level < 1 for level in levels):
        raise InputError(
            f"--quantiles takes distinct levels between 0 and 1, like 0.05,0.5,0.95, not {given!r}"
        )
    return tuple(levels)


def _path_or_table(value: Any) -> Any:
    return Path(value) if isinstance(value, str | os.PathLike) else value


def plugins(specs: Any) -> tuple[Any, ...]:
    return (specs,) if isinstance(specs, str) or not isinstance(specs, Iterable) else tuple(specs)


@attrs.frozen(kw_only=True)
class TableOptions:
    """What the columns are for, and how their cells are written. A schema remembers these."""

    target: str | None = option(
        str, "The column of actual values or labels. LIBSVM needs none.", converter=str
    )
    time: tuple[str, ...] = repeated(
        "The column of times; repeat it for a date and an hour. Rows are learned in time order, "
        "and with --state a row is known by its time."
    )
    by: tuple[str, ...] = repeated(
        "The column that names each row's series; repeat it for several. Each series has its own "
        "model."
    )
    only: tuple[str, ...] = repeated(
        "An expert or a feature to keep, leaving out the rest; repeat it for several.",
        may_change=True,
    )
    ignore: tuple[str, ...] = repeated(
        "A column to leave out; repeat it for several.", may_change=True
    )
    categorical: tuple[str, ...] = repeated(
        "A column of numbers that are IDs; repeat it for several. Text always is.",
        [LEARN],
        may_change=True,
    )
    hash_bits: int | None = option(
        str,
        "Hash categories, or LIBSVM indices, into 2^N features, which bounds the memory.",
        [LEARN],
        converter=_count("hash_bits", 1, MAX_HASH_BITS),
    )
    features: tuple[Any, ...] = option(
        list[str],
        "A spec of terms to make from the columns, such as auto; repeat it for several.",
        [LEARN],
        default=(),
        converter=plugins,
    )
    sample_weight: str | None = option(
        str, "The column that says how much each row counts.", converter=str
    )
    block: int | str | None = option(
        str,
        "Forecast this many rows, or each run of one value in this column, before learning them.",
        converter=_block,
    )
    positive: str | None = option(str, "The label of the positive class.", converter=str)
    missing: tuple[str, ...] = repeated(
        "One more way in which a missing value is written, such as ND; repeat it for several.",
        EVERY,
        may_change=True,
    )
    no_header: bool = option(
        bool,
        "The first row is data. The columns are named 'column 1' and so on.",
        EVERY,
        default=False,
        may_change=True,
    )
    encoding: str | None = option(
        str,
        "For text that is not in UTF-8, UTF-16 or Windows-1252, such as cp1251.",
        EVERY,
        may_change=True,
    )
    decimal: str | None = option(
        Literal[".", ","],
        "The decimal mark, where 1,234 could be either number.",
        EVERY,
        converter=_choice("decimal", ".", ","),
        may_change=True,
    )
    date_order: str | None = option(
        Literal["day-first", "month-first", "year-first"],
        "Where 01/02/24 could be several dates.",
        EVERY,
        converter=_choice("date_order", "day-first", "month-first", "year-first"),
        may_change=True,
    )
    sheet: str | None = option(
        str, "The sheet of a workbook.", EVERY, converter=str, may_change=True
    )

    @property
    def block_column(self) -> str | None:
        return self.block if isinstance(self.block, str) else None

    @property
    def block_rows(self) -> int:
        return self.block if isinstance(self.block, int) else 1

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns that are neither experts nor features, by the option that names them."""
        named = {
            "target": self.target,
            "time": self.time,
            "by": self.by,
            "sample_weight": self.sample_weight,
            "block": self.block_column,
        }
        return {role: texts(columns) for role, columns in named.items() if columns}


@attrs.frozen(kw_only=True)
class ModelOptions:
    """What learns, and under which loss. A state remembers these."""

    learner: Any = option(str, "A spec. By default auto, or the state's.", EVERY)
    loss: Any = option(
        str, "A spec, such as absolute, logistic or pinball:tau=0.9. By default square."
    )
    quantiles: tuple[float, ...] = option(
        str,
        "Forecast these levels instead, such as 0.05,0.5,0.95.",
        [AGGREGATE],
        default=(),
        converter=_levels,
    )
    domain: Any = option(str, "A spec of the set to stay in, such as l1-ball:radius=2.")
    no_intercept: bool = option(bool, "Fit no constant term.", [LEARN], default=False)
    delay: int = option(
        str,
        "How many more blocks go by before a block is learned. By default 0.",
        default=0,
        converter=_count("delay", 0),
    )


@attrs.frozen(kw_only=True, eq=False)
class RunOptions:
    """What belongs to one run."""

    state: Path | None = option(
        Path,
        "The state file. aggregate and learn carry on from it, if it exists, and save to it.",
        EVERY,
        converter=Path,
    )
    awake: Any = option(
        Path,
        "A table with the same rows, giving how far each expert is awake, from 0 to 1.",
        [AGGREGATE, PREDICT],
        converter=_path_or_table,
    )
    predictions: Path | None = option(
        Path,
        "Write a CSV file with each row's prediction; - for standard output.",
        EVERY,
        converter=Path,
    )
    weights: Path | None = option(
        Path,
        "Write a CSV file with the experts' weights in each forecast.",
        [AGGREGATE, PREDICT],
        converter=Path,
    )
    coefficients: Path | None = option(
        Path, "Write a CSV file with the final coefficients, by name.", [LEARN], converter=Path
    )
    out: Path | None = option(Path, "Save the run and a report in this folder.", converter=Path)
    meter: tuple[Any, ...] = option(
        list[str],
        "A spec of something more to measure, such as sparsity; repeat it for several.",
        default=(),
        converter=plugins,
    )
    score_from: Any = option(
        str, "Leave the rows before this time out of the scores, as a warm-up.", [AGGREGATE]
    )
    all_new: bool = option(
        bool, "Take every row as new, even if the state has seen its like.", default=False
    )
    ignore_revisions: bool = option(
        bool, "Keep what was learned from labels that have changed since.", default=False
    )
    debug: bool = option(
        bool,
        "Run the learner interpreted, so that print, pdb and bounds checks work.",
        EVERY,
        default=False,
    )

    @property
    def outputs(self) -> dict[str, Path | None]:
        names = "state", "predictions", "weights", "coefficients"
        return {flag(name): getattr(self, name) for name in names}


GROUPS = {TableOptions: "The table", ModelOptions: "The model", RunOptions: "The run"}


def options_of(command: str) -> Iterator[tuple[type, Any]]:
    """A command's options, each with its class."""
    for cls in GROUPS:
        yield from ((cls, it) for it in attrs.fields(cls) if command in it.metadata["commands"])


def given_options(command: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The options that a caller set. None and False leave one as it was."""
    names = [field.name for _, field in options_of(command)]
    for name in keywords:
        if name not in names:
            close = difflib.get_close_matches(name, names, 1)
            hint = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(names)}"
            raise InputError(f"{command} has no option {name!r}. {hint}")
    return {name: it for name, it in keywords.items() if it is not None and it is not False}


def among(cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some options that belong to one class."""
    return {name: value for name, value in given.items() if name in attrs.fields_dict(cls)}
