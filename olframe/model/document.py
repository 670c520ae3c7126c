"""The one document in which a model, a group and a job are saved."""

import abc
import copy
import os
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from olframe.announcements import phase
from olframe.data.schema import Schema
from olframe.data.series import Key
from olframe.model.settings import export_settings, import_settings
from olframe.options import ModelOptions
from olframe.state.files import FORMAT, write_document
from olframe.state.stacks import FEW, stacked, unstacked


@attrs.frozen
class JobRecord:
    """What a job knows of the tables that it has seen. A model only carries it along."""

    ledgers: Sequence[dict[str, Any]] = ()
    learned: int = 0
    """How many of the rows that the models have learned are in the ledgers."""

    def export(self) -> dict[str, Any]:
        """Many ledgers are stacked, since each array would be a member of the file."""
        count = len(self.ledgers)
        ledgers = {"count": count, "stack": stacked(self.ledgers)} if count > FEW else self.ledgers
        return {"ledgers": ledgers, "learned": self.learned}

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "JobRecord":
        if isinstance(ledgers := saved["ledgers"], dict):
            ledgers = unstacked(ledgers["stack"], ledgers["count"])
        return cls(ledgers, saved["learned"])


@attrs.frozen
class Document:
    schema: Schema
    settings: ModelOptions
    series: Mapping[Key, Sequence[dict[str, Any]]]
    """A lone series' model as it exports itself. A group's series have only their keys here."""
    job: JobRecord
    panel: dict[str, Any] | None = None
    """All that a group has learned."""

    def export(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "schema": self.schema.export(),
            "options": export_settings(self.settings),
            "series": [{"key": key, "models": models} for key, models in self.series.items()],
            "job": self.job.export(),
            "panel": self.panel,
        }

    @classmethod
    def restore(cls, saved: dict[str, Any]) -> "Document":
        series = {tuple(it["key"]): it["models"] for it in saved["series"]}
        schema, settings = Schema.restore(saved["schema"]), import_settings(saved["options"])
        return cls(schema, settings, series, JobRecord.restore(saved["job"]), saved.get("panel"))


class Storable(abc.ABC):
    """A model or a group. Saving and pickling take the same document, between two rounds."""

    _lock: Any

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it, its waiting rows included, for `olframe.load` and for `--state`."""
        with self._lock, phase("saving the state"):
            write_document(path, self._document())

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return copy.deepcopy(self._document())

    @abc.abstractmethod
    def _document(self) -> dict[str, Any]: ...
