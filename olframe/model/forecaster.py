"""What a job plays its rows on."""

import abc
from collections.abc import Iterable

from olframe.data.schema import Schema
from olframe.data.series import Key
from olframe.geometry.vectors import Array
from olframe.model.document import JobRecord, Storable
from olframe.model.settings import games
from olframe.options import ModelOptions
from olframe.protocol.findings import Findings


class Forecaster(Storable):
    """A schema, and the models of one series or of many.

    `games` score the forecasts: there is one, or one for each quantile.
    """

    def __init__(self, schema: Schema, settings: ModelOptions, job: JobRecord | None) -> None:
        self.schema, self.settings, self.job = schema, settings, job or JobRecord()
        self.games = games(settings, schema.experts)

    @property
    def quantiles(self) -> tuple[float, ...]:
        return self.settings.quantiles

    @abc.abstractmethod
    def points(self, key: Key) -> Array:
        """A series' kept model, by quantile and coordinate."""

    @abc.abstractmethod
    def biases(self, key: Key) -> Array:
        """By quantile, what the kept model adds to the experts' weighted sum."""

    @abc.abstractmethod
    def findings(self, keys: Iterable[Key]) -> list[Findings]:
        """What the learner of each of some series says of its rows."""
