"""All that a job keeps between runs: a group of models, and a ledger for each series."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs

from olframe.announcements import phase
from olframe.data.cells import folded
from olframe.data.classes import ManyClasses
from olframe.data.schema import Schema
from olframe.errors import InputError
from olframe.jobs.ledger import Ledger
from olframe.model.document import Document, JobRecord, Key
from olframe.model.forecaster import Forecaster
from olframe.model.group import new_forecaster, restored
from olframe.model.settings import resolved
from olframe.options import (
    AGGREGATE,
    LEARN,
    ModelOptions,
    TableOptions,
    among,
    check_together,
    flag,
    is_timed,
    texts,
)
from olframe.registry.plugins import Kind
from olframe.registry.specs import describe, resolve
from olframe.state.damage import require
from olframe.state.files import read_document, write_document

_PLUGINS: dict[str, Kind] = {"learner": "learners", "loss": "losses", "domain": "domains"}
_OPEN_TO_A_MODEL = {"target", "time", "sample_weight", "block", "delay"}
"""What a state may yet be given, if only Python has taught it."""


@attrs.define
class Job:
    group: Forecaster
    ledgers: dict[Key, Ledger] = attrs.Factory(dict)
    learned_elsewhere: int = 0
    """How many rows Python taught the models directly. No table can bring those back."""
    mirror: "Job | None" = None
    """While only one of two labels has come, the same job with that label on the other side."""

    @classmethod
    def new(cls, experts: bool, given: Mapping[str, Any]) -> "Job":
        settings = resolved(ModelOptions(**among(ModelOptions, given)), experts)
        options = TableOptions(**among(TableOptions, given))
        check_together(options, settings)
        schema = Schema.new(experts, options, settings.loss, given.get("classes"))
        return cls(new_forecaster(schema, settings))

    @classmethod
    @phase("opening the state")
    def load(cls, state: Path, experts: bool | None, given: Mapping[str, Any]) -> "Job":
        """A saved job or model, if the options now given agree with it."""
        plugins = {
            name: resolve(kind, given[name]) for name, kind in _PLUGINS.items() if name in given
        }
        with read_document(state) as saved:
            choices = [saved, *filter(None, [saved.get("mirror")])]
            jobs = [cls._restore(it, experts, {**given, **plugins}) for it in choices]
            if "positive" in given or "classes" in given:
                return _with_classes_given(jobs, given)
        jobs[0].mirror = jobs[1] if jobs[1:] else None
        return jobs[0]

    @classmethod
    def _restore(
        cls, saved: dict[str, Any], experts: bool | None, given: Mapping[str, Any]
    ) -> "Job":
        document = Document.restore(saved)
        if experts not in (None, document.schema.experts):
            command = AGGREGATE if document.schema.experts else LEARN
            raise InputError(f"it belongs to `olframe {command}`: name another state file")
        group = restored(_resumed(document, given))
        ledgers = {tuple(it["key"]): Ledger.restore(it) for it in group.job.ledgers}
        for key, ledger in ledgers.items():
            ledger.check(len(group.games), group.outputs, group.schema.features.width)
            require(group.seen(key) == ledger.count, "the ledger and the model count other rows")
        return cls(group, ledgers, group.learned - group.job.learned)

    def take_levels(self, levels: tuple[float, ...], given: Mapping[str, Any]) -> None:
        """Agree with a table on the quantiles that its experts forecast, if they forecast any."""
        schema, settings = self.group.schema, self.group.settings
        if bool(levels) == settings.given_quantiles:
            return
        if self.group.learned or self.ledgers:
            then, now = ("point forecasts", "quantiles")[:: 1 if levels else -1]
            raise InputError(f"the state learned from {then}, and this table has {now}")
        if "loss" in given and describe(settings.loss) != "pinball":
            raise InputError("the experts forecast quantiles, under pinball loss: leave out --loss")
        changes = {"quantiles": levels, "loss": resolve("losses", "pinball")}
        self.group = new_forecaster(schema, attrs.evolve(settings, given_quantiles=True, **changes))

    def record(self) -> None:
        """Give the group the ledgers, to be saved with it."""
        ledgers = [{"key": key, **it.export()} for key, it in self.ledgers.items() if it.count]
        self.group.job = JobRecord(ledgers, self.group.learned - self.learned_elsewhere)

    def save(self, state: Path) -> None:
        with phase("saving the state"):
            write_document(state, self._document())

    def _document(self) -> dict[str, Any]:
        self.record()
        mirror = {"mirror": self.mirror._document()} if self.mirror else {}
        return self.group._document() | mirror


def _with_classes_given(jobs: Sequence[Job], given: Mapping[str, Any]) -> Job:
    """Of a job and its mirror, the one whose labels are, or can be put, as the options say."""
    schema, loss = jobs[0].group.schema, jobs[0].group.games[0].loss
    known, options = schema.classes, TableOptions(positive=given.get("positive"))
    asked: Any = Schema.new(schema.experts, options, loss, given.get("classes")).classes
    if isinstance(known, ManyClasses):
        if asked.names == known.names[: known.declared]:
            return jobs[0]
        made = _typed("classes", tuple(known.names[: known.declared]))
    else:
        sides = asked.meeting(known.names)
        for job in (it for it in jobs if it.group.take_sides(sides)):
            job.group.schema.options = attrs.evolve(
                job.group.schema.options, positive=sides.positive
            )
            return job
        made = known.described()
    raise InputError(f"it was made with {made}: use the same, or start another state file")


def _resumed(document: Document, given: Mapping[str, Any]) -> Document:
    schema, given = document.schema, {name: given[name] for name in given.keys() - {"positive"}}
    if schema.options.level and "by" in given:  # The levels may have been given as series.
        by = [it for it in texts(given["by"]) if folded(it) != folded(schema.options.level)]
        given = {**given, "by": by}
    schema.options = _agreed(schema.options, given, document)
    schema.times.date_order = given.get("date_order", schema.times.date_order)
    settings = _agreed(document.settings, given, document)
    check_together(schema.options, settings)
    if document.panel is None and is_timed(schema.options, settings):
        raise InputError("it counts its blocks in rows: start another state file")
    return attrs.evolve(document, settings=settings)


def _agreed(saved: Any, given: Mapping[str, Any], document: Document) -> Any:
    """Saved options with those that may change changed. Any other must be given as it was."""
    fields, experts = attrs.fields_dict(type(saved)), document.schema.experts
    asked, changes = attrs.evolve(saved, **among(type(saved), given)), {}
    for name in sorted(fields.keys() & given.keys(), reverse=True):
        before, now = getattr(saved, name), getattr(asked, name)
        is_open = name in _OPEN_TO_A_MODEL and not before and not document.job.ledgers
        if fields[name].metadata["may_change"] or is_open:
            changes[name] = now
        elif _compared(name, before, experts) != _compared(name, now, experts):
            raise InputError(
                f"it was made with {_typed(name, before)}, not {_typed(name, now)}:"
                " use the same, or start another state file"
            )
    return attrs.evolve(saved, **changes)


def _compared(name: str, value: Any, experts: bool) -> Any:
    if name in _PLUGINS:
        return describe(value.for_experts() if name == "loss" and experts else value)
    if name == "features":
        return [describe(resolve("features", it)) for it in value]
    values = value if isinstance(value, tuple) else (value,)
    return [folded(it) if isinstance(it, str) else it for it in values]


def _typed(name: str, value: Any) -> str:
    if isinstance(value, bool) or value is None or value == ():
        return flag(name) if value is True else f"no {flag(name)}"
    value = describe(value) if name in _PLUGINS else value
    return f"{flag(name)} {','.join(map(str, value)) if isinstance(value, tuple) else value}"
