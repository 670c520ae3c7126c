"""The migration from state format 1, in which models and jobs had documents of their own."""

import re
import unicodedata
from typing import Any

import numpy as np

from olframe.engine.attributes import restore_plain
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate
from olframe.state.batches import export_batch, import_batch
from olframe.state.ids import export_id
from olframe.state.stacks import stacked

_DOMAINS = {
    "Everywhere": "everywhere",
    "Box": "box",
    "L2Ball": "l2-ball",
    "L1Ball": "l1-ball",
    "Simplex": "simplex",
}
_CATEGORY = re.compile(r"([^=]*[^=<>!])=(?!=)(.*)", re.DOTALL)
"""A model knew `town=Bern` only as a name. A comparison, such as `age>=30`, is no category."""
_MOST_PENDING = 100_000
_ROWS_OF_A_TABLE = 50


def from_format_1(document: dict[str, Any]) -> dict[str, Any]:
    """A pickled `Model` had no outer document."""
    if "job" in document:
        return _job(document["job"])
    return _model(document.get("model", document))


def _model(saved: dict[str, Any]) -> dict[str, Any]:
    game, numbers, categories = saved["game"], {}, dict[str, dict[str, int]]()
    for place, name in enumerate(saved["names"]):
        if category := not game["experts"] and _CATEGORY.fullmatch(name):
            categories.setdefault(category[1], {})[category[2]] = place
        else:
            numbers[name] = place
    domain = dict(game["domain"])
    name, _ = _DOMAINS[domain.pop("shape")], domain.pop("free")
    features = {"numbers": numbers, "categories": categories, "width": saved["width"]}
    model = {
        "player": saved["player"],
        "waiting": _pending(saved["pending"], saved["max_pending"], game["experts"]),
        "queue": {"seen": 0, "rows": None, "predictions": np.empty(0), "notes": None},
        "opening": None,
    }
    return {
        "schema": _schema(game["experts"], {}, features, saved["classes"] or {}),
        "options": {
            "learner": saved["learner"],
            "loss": game["loss"],
            "domain": _domain(name, domain),
            "no_intercept": not (game["intercept"] or game["experts"]),
        },
        "series": [{"key": [], "models": [model]}],
        "job": {"learned": 0, "ledgers": []},
    }


def _pending(saved: Any, most: int, experts: bool) -> dict[str, Any]:
    pending = restore_plain(None, saved)
    rows = [row for row, _, _ in pending.values()]
    arrays = [Batch(row.reshape(1, -1)) for row in rows if not isinstance(row, dict)]
    return {
        "most": most,
        "ids": list(map(export_id, pending)),
        "cells": [_cells(row, experts) if isinstance(row, dict) else None for row in rows],
        "rows": export_batch(concatenate(arrays)) if arrays else None,
        "predictions": np.array([prediction for _, prediction, _ in pending.values()]),
        "notes": np.array([note for _, _, note in pending.values()]),
    }


def _cells(row: dict[str, float], experts: bool) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, value in row.items():
        category = not experts and value == 1 and _CATEGORY.fullmatch(name)
        cells |= (
            {category[1]: category[2]} if category and category[1] not in cells else {name: value}
        )
    return cells


def _job(saved: dict[str, Any]) -> dict[str, Any]:
    settings, vocabulary = saved["settings"], saved["vocabulary"]
    kept = "target", "time", "by", "block", "sample_weight", "hash_bits", "positive"
    options = {name: settings[name] for name in (*kept, "ignore", "categorical")}
    options = {name: value for name, value in options.items() if value is not None}
    features = dict(vocabulary["features"])
    features["categories"] = {name: _composed(it) for name, it in features["categories"].items()}
    classes = {side: it and _nfc(it) for side, it in vocabulary["classes"].items()}
    schema = _schema(settings["experts"], options, features, classes)
    columns = [
        *features["numbers"],
        *features["categories"],
        *settings["ignore"],
        *settings["categorical"],
    ]
    count = len(features["numbers"])
    schema |= {
        "times": vocabulary["times"],
        "columns": {name.strip().casefold(): name for name in reversed(columns)},
        "keys": {
            "rows": _ROWS_OF_A_TABLE,
            "entries": _ROWS_OF_A_TABLE * count,
            **dict.fromkeys(("steady", "varied"), tuple(features["numbers"])),
        },
    }
    series, ledgers, learned = [], [], 0
    for name, part in saved["series"]:
        key, ledger = [_nfc(name)] if settings["by"] else [], part["ledger"]
        models = [_lane(it, ledger, level) for level, it in enumerate(part["lanes"])]
        learned += sum(model["player"]["tally"]["learned"] for model in models)
        series.append({"key": key, "models": models})
        block = {"tick": part["tick"], "block_value": part["block_value"]}
        ledgers.append({"key": key, **ledger, **block})
    panel = None
    if settings["by"] or settings["quantiles"]:
        panel = _panel([part["lanes"] for _, part in saved["series"]], settings, learned)
        series = [{"key": it["key"], "models": []} for it in series]
    return {
        "panel": panel,
        "schema": schema,
        "options": {
            **{name: settings[name] for name in ("learner", "loss", "quantiles", "delay")},
            "domain": _domain("simplex" if settings["experts"] else "everywhere", {}),
            "no_intercept": not settings["intercept"],
            "separate_levels": bool(settings["quantiles"]),
        },
        "series": series,
        "job": {"learned": learned, "ledgers": ledgers},
    }


def _panel(lanes: list[Any], settings: dict[str, Any], learned: int) -> dict[str, Any]:
    """`lanes` are by series and quantile. A series' lanes all wait for the same rows."""
    banks = [
        [{"members": np.arange(len(lanes)), "players": stacked([it["player"] for it in level])}]
        for level in zip(*lanes, strict=True)
    ]
    backlogs = [own[0]["backlog"] for own in lanes]
    seen, positions = np.array([it["seen"] for it in backlogs]), list(map(_positions, backlogs))
    newest = [
        np.setdiff1d(np.arange(-1, n), at).max() for n, at in zip(seen, positions, strict=True)
    ]
    return {
        "learners": {"own": banks},
        "tallies": {"newest": np.array(newest, float)[:, None]},
        "backlog": _backlog(lanes, positions, settings) if any(positions) else None,
        **{"seen": seen, "played": seen, "learned": learned},
    }


def _positions(backlog: dict[str, Any]) -> list[int]:
    """Those of the rows that were set aside, and then of those held back."""
    held = 0 if backlog["rows"] is None else len(backlog["rows"]["y"])
    return [*backlog["waiting_positions"].tolist(), *range(backlog["seen"] - held, backlog["seen"])]


def _backlog(lanes: list[Any], positions: list[Any], settings: dict[str, Any]) -> dict[str, Any]:
    def parts(level: int, *names: str) -> list[Any]:
        found = (own[level]["backlog"][name] for own in lanes for name in names)
        return [part for part in found if part is not None and len(part)]

    batch = concatenate([it for it in map(import_batch, parts(0, "waiting", "rows")) if it])
    serials = np.concatenate(positions).astype(np.int64)
    origins, due = 1.0 * serials, np.full(len(serials), -np.inf)
    if batch.block is not None and (settings["block"] or settings["delay"]):
        origins, due = 1.0 * batch.block, batch.block + settings["delay"] + 1.0
    notes = (parts(level, "waiting_notes", "notes") for level in range(len(lanes[0])))
    return {
        "batch": export_batch(batch) | {"block": None},
        "series": np.repeat(np.arange(len(lanes)), list(map(len, positions))),
        **{"serials": serials, "times": 1.0 * serials, "origins": origins, "due": due},
        "notes": {f"own {level}": np.concatenate(it) for level, it in enumerate(notes)},
    }


def _lane(saved: dict[str, Any], ledger: dict[str, Any], level: int) -> dict[str, Any]:
    backlog, forgotten = saved["backlog"], sum(rows for _, rows, _, _ in ledger["older"])

    def issued(positions: Array) -> Array:
        """Only the ledger had the predictions. A row that it has forgotten can get no label."""
        return ledger["issued"][np.maximum(positions - forgotten, 0), level]

    positions, seen = backlog["waiting_positions"], backlog["seen"]
    held = 0 if backlog["rows"] is None else len(backlog["rows"]["y"])
    waiting = {
        "most": _MOST_PENDING,
        "ids": [["olframe", position] for position in positions.tolist()],
        "cells": [None] * len(positions),
        "rows": backlog["waiting"],
        "predictions": issued(positions),
        "notes": backlog["waiting_notes"] if len(positions) else np.empty(0),
    }
    queue = {
        "seen": seen,
        "rows": backlog["rows"],
        "predictions": issued(np.arange(seen - held, seen)),
        "notes": backlog["notes"],
    }
    return {"player": saved["player"], "waiting": waiting, "queue": queue, "opening": None}


def _schema(experts: bool, options: Any, features: Any, classes: Any) -> dict[str, Any]:
    parts = {"options": options, "features": features, "classes": classes}
    return {"experts": experts, **parts, "times": {}, "keys": {}}


def _domain(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    return {"kind": "domains", "name": name, "parameters": parameters}


def _composed(values: dict[str, int]) -> dict[str, int]:
    """Some releases of Arrow took accents apart where they were asked to compose them."""
    return {(name if _nfc(name) in values else _nfc(name)): at for name, at in values.items()}


def _nfc(text: str) -> str:
    return unicodedata.normalize("NFC", text)
