"""The CSV files of a report: one kind of row to a file, and one number to a row where it can be."""

import math
import typing
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from olframe.data.writer import csv_output
from olframe.errors import InputError
from olframe.report.forecasts import ForecasterLoss, Stretch
from olframe.report.recent import Recent
from olframe.report.record import Point, Record
from olframe.report.standings import Ranking, grouped
from olframe.report.verdicts import PartRow, ScoreRow, Statement


class Fact(NamedTuple):
    name: str
    value: str


class RunRow(NamedTuple):
    env: str
    learner: str
    seed: int
    entry: str
    tuning: bool
    rounds: int
    status: str
    reason: str
    cpu_seconds: float
    outside: str = ""


class FinalRow(NamedTuple):
    env: str
    learner: str
    seed: int
    series: str
    value: float


class CurveRow(NamedTuple):
    env: str
    learner: str
    seed: int
    series: str
    round: int
    value: float


class PathRow(NamedTuple):
    env: str
    learner: str
    seed: int
    coefficient: str
    round: int
    value: float
    truth: float


class RemarkRow(NamedTuple):
    env: str
    learner: str
    seed: int
    meter: str
    left_out: bool
    remark: str


class SummaryRow(NamedTuple):
    env: str
    learner: str
    entry: str
    rank: float
    seeds: int
    series: str
    mean: float
    low: float
    high: float


FILES: dict[type, str] = {
    Fact: "about.csv",
    RunRow: "runs.csv",
    FinalRow: "finals.csv",
    CurveRow: "curves.csv",
    PathRow: "paths.csv",
    RemarkRow: "remarks.csv",
    SummaryRow: "summary.csv",
    Stretch: "stretches.csv",
    ForecasterLoss: "mean_losses.csv",
    Statement: "verdict.csv",
    ScoreRow: "verdict_scores.csv",
    PartRow: "verdict_parts.csv",
    Recent: "verdict_recent.csv",
}
_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def record_rows(record: Record) -> Iterator[Any]:
    key = record.env, record.learner, record.seed
    yield RunRow(*(getattr(record, name) for name in RunRow._fields))
    yield from (FinalRow(*key, *item) for item in record.final.items())
    for series, curve in record.curves.items():
        if series != "round":
            points = zip(record.curves["round"].tolist(), curve.tolist(), strict=True)
            yield from (CurveRow(*key, series, *point) for point in points)
    yield from (PathRow._make(key + point) for point in record.paths)
    for left_out, remarks in enumerate([record.remarks, record.absent]):
        yield from (RemarkRow(*key, meter, bool(left_out), why) for meter, why in remarks.items())


def summary_rows(standing: Ranking) -> Iterator[SummaryRow]:
    key = standing.env, standing.learner, standing.entry, standing.rank or math.nan
    figures = standing.final | {f"{standing.ranked_by}_less_leader": standing.difference}
    for series, figure in figures.items():
        if figure:
            yield SummaryRow(*key, len(standing.runs), series, *figure)


def read_records(folder: Path) -> list[Record]:
    finals, curves, paths, remarks = (
        grouped(read(folder, kind), lambda row: row[:3])
        for kind in (FinalRow, CurveRow, PathRow, RemarkRow)
    )
    return [
        Record(
            **run._asdict(),
            final={row.series: row.value for row in finals.get(key, ())},
            curves=_curves(curves.get(key, ())),
            paths=[Point(*row[3:]) for row in paths.get(key, ())],
            remarks={row.meter: row.remark for row in remarks.get(key, ()) if not row.left_out},
            absent={row.meter: row.remark for row in remarks.get(key, ()) if row.left_out},
        )
        for run in read(folder, RunRow)
        for key in [run[:3]]
    ]


def _curves(rows: Sequence[CurveRow]) -> dict[str, Any]:
    rounds = sorted({row.round for row in rows})
    curves = {"round": np.array(rounds)}
    for series, points in grouped(rows, lambda row: row.series).items():
        values = {point.round: point.value for point in points}
        curves[series] = np.array([values.get(round, math.nan) for round in rounds])
    return curves


def write(folder: Path, rows: Iterable[Any]) -> None:
    """Write each kind of row to its file, and remove the files of the kinds that have no rows."""
    by_kind = grouped(rows, type)
    for kind, name in FILES.items():
        if kind not in by_kind:
            (folder / name).unlink(missing_ok=True)
            continue
        columns = zip(zip(*by_kind[kind], strict=True), _schema(kind).values(), strict=True)
        with csv_output(folder / name, list(_schema(kind))) as output:
            output.write([pa.array(cells, type, from_pandas=True) for cells, type in columns])


def read(folder: Path, kind: Any) -> list[Any]:
    path, schema = folder / FILES[kind], _schema(kind)
    if not path.exists():
        return []
    options = pyarrow.csv.ConvertOptions(column_types=schema)
    try:
        lines = pyarrow.csv.ParseOptions(newlines_in_values=True)
        table = pyarrow.csv.read_csv(path, parse_options=lines, convert_options=options)
        # An earlier release's file lacks the columns that have a default.
        absent = kind._field_defaults.keys() - set(table.column_names)
        table = table.select([name for name in schema if name not in absent])
    except (OSError, KeyError, pa.ArrowException) as error:
        raise InputError(f"{path} is not as olframe wrote it: {error}") from error
    return [kind(*row) for row in zip(*map(_values, table.columns), strict=True)]


def _schema(kind: type) -> dict[str, pa.DataType]:
    return {name: _TYPES[hint] for name, hint in typing.get_type_hints(kind).items()}


def _values(column: Any) -> list[Any]:
    if column.type == pa.string():
        # The writer puts an apostrophe before what looks like a formula.
        column = pc.replace_substring_regex(column, r"^'([=+\-@\t\r])", r"\1")
    return (column.fill_null(math.nan) if column.type == pa.float64() else column).to_pylist()
