"""`olframe aggregate`, `olframe learn` and `olframe predict`."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from olframe.errors import InputError
from olframe.options import AGGREGATE, GROUPS, LEARN, PREDICT, options_of

File = Annotated[Path, Parameter(allow_leading_hyphen=True)]
Json = Annotated[
    bool, Parameter(name="--json", help="Print one JSON object instead of the summary.")
]
PRINTED = Path("-")
_MAY_OPEN_WITH_A_HYPHEN = "predictions", "weights", "coefficients", "missing", "bounds", "classes"
_GROUPS = {cls: Group(name, sort_key=place) for place, (cls, name) in enumerate(GROUPS.items())}


def _flags(command: str) -> Any:
    """A class with a field for each of a command's options, from which cyclopts makes its flags."""
    fields = []
    for group, field in options_of(command):
        typed, meaning = field.metadata["typed"], field.metadata["meaning"]
        hyphen = field.name in _MAY_OPEN_WITH_A_HYPHEN
        about = Parameter(help=meaning, group=_GROUPS[group], allow_leading_hyphen=hyphen)
        kind, default = (bool, False) if typed is bool else (typed | None, None)
        fields.append((field.name, Annotated[kind, about], default))
    cls = dataclasses.make_dataclass(command, fields, kw_only=True)
    cls.__module__ = __name__  # cyclopts looks into no class of the standard library's.
    return Parameter(name="*")(cls)


AggregateFlags, LearnFlags, PredictFlags = map(_flags, (AGGREGATE, LEARN, PREDICT))


def aggregate(file: File, /, *, flags: AggregateFlags = None, as_json: Json = False) -> None:  # type: ignore[valid-type]
    """Combine the forecasts in a table. Each column of numbers but the --target is an expert.

    An empty forecast is an expert asleep. A row with an empty target is forecast and not learned.

    Args:
        file: CSV, TSV, Parquet or xlsx, compressed or not; - for standard input.
    """
    _run_and_show(AGGREGATE, file, _given(flags), as_json)


def learn(file: File, /, *, flags: LearnFlags = None, as_json: Json = False) -> None:  # type: ignore[valid-type]
    """Fit a linear model to a file in one pass, predicting each row before learning it.

    Args:
        file: CSV, TSV, Parquet, xlsx or LIBSVM, compressed or not; - for standard input.
    """
    _run_and_show(LEARN, file, _given(flags), as_json)


def predict(file: File, /, *, flags: PredictFlags = None) -> None:  # type: ignore[valid-type]
    """Forecast a file's rows from a saved --state. Nothing is learned, and it stays as it is.

    The predictions go to standard output, unless --predictions names a file.

    Args:
        file: Rows like those that the state was learned from; - for standard input.
    """
    spare_pandas()
    from olframe.display.activity import working
    from olframe.display.text import console, plain
    from olframe.jobs.running import Request, predict_table

    request = Request.of(PREDICT, file, {"predictions": PRINTED} | _given(flags))
    with working("forecasting", live=_may_draw(request)):
        _, reader, _ = predict_table(request)
    reader.roles.categories = []
    for note in reader.notes():
        console(stderr=True).print(plain(note, "dim"), soft_wrap=True)


def _given(flags: Any) -> dict[str, Any]:
    return {name: it for name, it in vars(flags).items() if it is not None} if flags else {}


def _run_and_show(command: str, file: Path, given: dict[str, Any], as_json: bool) -> None:
    spare_pandas()
    from olframe.cli.report import announce
    from olframe.data.classes import classes_typed
    from olframe.display import watching
    from olframe.display.outcome import print_outcome
    from olframe.display.summary import print_json
    from olframe.jobs.running import Request, run_job

    if "classes" in given:
        given["classes"] = classes_typed(given["classes"])
    request = Request.of(command, file, given)
    prints = _prints(request)
    if as_json and prints:
        raise InputError("--json and a CSV file cannot both go to standard output")
    with watching(live=_may_draw(request)) as displays:
        outcome = run_job(request, displays=displays)
    if as_json:
        print_json(outcome.as_json())
    else:
        print_outcome(outcome, stderr=prints)
    if outcome.page:
        announce(outcome.page)


def _prints(request: Any) -> bool:
    """Whether a CSV file goes to standard output."""
    from olframe.state.atomic import descriptor_of

    paths = filter(None, request.run.outputs.values())
    return any(path == PRINTED or descriptor_of(path) == 1 for path in paths)


def _may_draw(request: Any) -> bool:
    """A live display would draw over a debugger, or over rows that are printed."""
    return not (request.run.debug or (_prints(request) and sys.stdout.isatty()))


def spare_pandas() -> None:
    """Arrow looks for pandas once, and importing it would take a third of a short run."""
    if "pandas" not in sys.modules:
        import pyarrow

        sys.meta_path.insert(0, finder := _NoPandas())
        try:
            pyarrow.array([None], from_pandas=True)
        finally:
            sys.meta_path.remove(finder)


class _NoPandas:
    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)
