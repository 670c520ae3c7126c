"""Every option of `aggregate`, `learn` and `predict`, for the command line and for Python alike.

An option's keyword is its name here, and its flag is the same with dashes.
"""

import difflib
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np

from olframe.durations import duration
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
        number = _number(value)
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
    if length := duration(value):
        if not any(length):
            raise InputError(f"--block must be longer than {value}")
        return str(length)
    is_column = isinstance(value, str) and not value.lstrip("+-").replace(".", "", 1).isdecimal()
    return value if is_column else _count("block", 1)(value)


def _lag(value: Any) -> str | None:
    """A duration or, for times that are plain numbers, a number. None if it is 0."""
    if length := duration(value):
        return str(length) if any(length) else None
    if not 0 <= (number := _number(value)) < math.inf:
        raise InputError(f"--lag takes a length of time, such as 36h, 2d, 1w or 1mo, not {value}")
    return f"{number:.15g}" if number else None


def _bounds(given: Any) -> tuple[float, ...]:
    """An end that is left out is open."""
    ends = given.split(",") if isinstance(given, str) else list(np.ravel(np.array(given, object)))
    open_ends = -math.inf, math.inf
    bounds = [a if b in (None, "") else _number(b) for a, b in zip(open_ends, ends, strict=False)]
    if len(ends) != 2 or not bounds[0] < bounds[1]:
        raise InputError(f"--bounds takes LOW,HIGH, such as 0,100 or 0,inf, not {given!r}")
    return tuple(bounds)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _levels(given: Any) -> tuple[float, ...]:
    words = given.split(",") if isinstance(given, str) else texts(given)
    try:
        levels = sorted(round(float(word), 10) for word in words)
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
    origin: str | None = option(
        str,
        "The column that says when each forecast was made. It learns only the actuals known then.",
        converter=str,
    )
    by: tuple[str, ...] = repeated(
        "The column that names each row's series; repeat it for several. Each series has its own "
        "model."
    )
    expert: str | None = option(
        str, "In a long table, the column that names each row's expert.", [AGGREGATE], converter=str
    )
    value: str | None = option(
        str, "In a long table, the column that holds the forecast.", [AGGREGATE], converter=str
    )
    level: str | None = option(
        str,
        "The column that says which quantile a row's forecasts are, such as 0.05.",
        [AGGREGATE],
        converter=str,
    )
    only: tuple[str, ...] = repeated(
        "An expert or a feature to keep, leaving out the rest; repeat it for several.",
        may_change=True,
    )
    ignore: tuple[str, ...] = repeated(
        "A column to leave out; repeat it for several.", may_change=True
    )
    categorical: tuple[str, ...] = repeated(
        "A column of numbers that are IDs; repeat it for several. Text is too, unless it is prose.",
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
        "Forecast this many rows, this long a period (such as 1d), or each run of one value in "
        "this column, before learning them.",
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
        return self.block if isinstance(self.block, str) and not duration(self.block) else None

    @property
    def block_rows(self) -> int:
        return self.block if isinstance(self.block, int) else 1

    @property
    def roles(self) -> dict[str, tuple[str, ...]]:
        """The columns that are neither experts nor features, by the option that names them."""
        named = {
            "target": self.target,
            "time": self.time,
            "origin": self.origin,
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
        str,
        "A spec, such as absolute, logistic, softmax or pinball:tau=0.9. By default square.",
    )
    quantiles: tuple[float, ...] = option(
        str,
        "Forecast these levels instead, such as 0.05,0.5,0.95.",
        default=(),
        converter=_levels,
    )
    bounds: tuple[float, ...] | None = option(
        str, "LOW,HIGH: hold every forecast between these, such as 0,inf.", converter=_bounds
    )
    pool: bool = option(
        bool,
        "Let the series share what they learn, each on its own scale.",
        [AGGREGATE],
        default=False,
    )
    domain: Any = option(str, "A spec of the set to stay in, such as l1-ball:radius=2.")
    no_intercept: bool = option(bool, "Fit no constant term.", [LEARN], default=False)
    delay: int = option(
        str,
        "How many more blocks go by before a block is learned, or how long, such as 36h.",
        default=0,
        converter=_count("delay", 0),
    )
    lag: str | None = option(
        str, "How long after its time an actual is published, such as 2d.", converter=_lag
    )
    given_quantiles: bool = option(
        bool, "Whether the experts forecast the quantiles themselves.", [], default=False
    )
    separate_levels: bool = option(
        bool, "Whether each level has a learner and no band, as in format 1.", [], default=False
    )

    @property
    def has_bands(self) -> bool:
        """Whether the quantiles are calibrated around one point forecast."""
        return bool(self.quantiles) and not (self.given_quantiles or self.separate_levels)


@attrs.frozen(kw_only=True, eq=False)
class RunOptions:
    """What belongs to one run."""

    state: Path | None = option(
        Path,
        "The state file. aggregate and learn carry on from it, if it exists, and save to it.",
        EVERY,
        converter=Path,
    )
    classes: Any = option(
        list[str],
        "The labels, such as red,green,blue, or repeat it for each. Of two, the negative is first.",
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
    oracles: bool = option(
        bool,
        "Find the best mixes in hindsight, however long that takes.",
        [AGGREGATE],
        default=False,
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
    given = {name: it for name, it in keywords.items() if it is not None and it is not False}
    if duration(given.get("delay")):
        if "lag" in given:
            raise InputError("a --delay that is a length of time is the --lag: give only one")
        given["lag"] = given.pop("delay")
    return given


def is_timed(options: TableOptions, settings: ModelOptions) -> bool:
    """Whether times say when a label is known. If not, rows and blocks are counted."""
    return bool(options.origin or settings.lag or settings.pool or duration(options.block))


def check_together(options: TableOptions, settings: ModelOptions) -> None:
    """Refuse options that contradict each other, or that lack another."""
    timed, period = is_timed(options, settings), duration(options.block)
    problems = {
        "--expert and --value go together": bool(options.expert) != bool(options.value),
        "--pool shares what is learned among series: name them with --by": (
            settings.pool and not options.by
        ),
        "--origin, --lag, --pool and lengths of time need the column of times: give --time": (
            timed and not options.time
        ),
        "--origin says which rows are forecast together: leave out --block. For actuals that "
        "come late, give --lag": options.origin and (options.block or settings.delay),
        "beside --pool or a length of time, give --block and --delay as lengths of time too, "
        "such as 7d. Where times are plain numbers, give --origin and --lag in their place": (
            timed and not period and (options.block or settings.delay)
        ),
    }
    for problem, holds in problems.items():
        if holds:
            raise InputError(problem)


def among(cls: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of some options that belong to one class."""
    return {name: value for name, value in given.items() if name in attrs.fields_dict(cls)}
