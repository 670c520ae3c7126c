"""A job's `--out` folder."""

from pathlib import Path

import attrs

from olframe import report
from olframe.jobs.job import Job
from olframe.jobs.lane import take
from olframe.jobs.outcome import Outcome
from olframe.jobs.reading import Rows
from olframe.jobs.roles import Roles
from olframe.jobs.series import Forecasts
from olframe.report.record import record_of

DRAWN_MODELS = 6
"""Figures are drawn for the first series of a file, up to this many models in all."""


class JobReport:
    def __init__(self, folder: Path, job: Job, roles: Roles) -> None:
        self.time = roles.time
        self.folder, self.job, self.paths = folder, job, report.Recorder()
        self.series: dict[str, list[report.ForecastRecorder]] = {}

    def add(self, rows: Rows, forecasts: Forecasts) -> None:
        if not self.job.settings.experts:
            return
        batch = attrs.evolve(rows.batch, y=forecasts.labels)
        for name, positions in rows.series.items():
            if name not in self.series and sum(map(len, self.series.values())) < DRAWN_MODELS:
                self.series[name] = self._recorders(name)
            for lane, recorder in enumerate(self.series.get(name, ())):
                recorder.add(
                    take(batch, positions),
                    forecasts.predictions[positions, lane],
                    forecasts.weights[positions, lane, 1:],
                    rows.page.text(self.time).take(positions) if self.time else None,
                )

    def write(self, outcome: Outcome) -> Path:
        record = record_of(outcome.run)
        if not (self.job.settings.experts or self.job.settings.by):
            paths = self.paths.paths()
            if self.job.fixed_names() is None:
                places = sorted({int(point.coefficient) for point in paths})
                names = dict(zip(map(str, places), self.job.names(places), strict=True))
                paths = [point._replace(coefficient=names[point.coefficient]) for point in paths]
            record = attrs.evolve(record, paths=paths)
        for name, recorders in self.series.items():
            for lane, recorder in enumerate(recorders):
                for oracle, losses in outcome.rivals.losses(name, lane).items():
                    recorder.add_oracle(oracle, losses)
        recorders = [recorder for each in self.series.values() for recorder in each]
        return report.write(self.folder, [record], recorders)

    def _recorders(self, series: str) -> list[report.ForecastRecorder]:
        settings, experts = self.job.settings, self.job.vocabulary.features.numbers
        titles = [f"{series} q{level}".strip() for level in settings.quantiles] or [series]
        pairs = zip(settings.losses(), titles, strict=True)
        return [report.ForecastRecorder(experts, loss, title) for loss, title in pairs]
