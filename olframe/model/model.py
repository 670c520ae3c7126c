"""A learner that is fed from Python, a row or a batch at a time."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from olframe import jit
from olframe.data.matrices import batches_of, numeric
from olframe.data.schema import Schema
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.model.document import Document, JobRecord, Key, Storable
from olframe.model.frozen import Frozen, freeze
from olframe.model.rows import encode_rows
from olframe.model.saving import export_stepper, restore_stepper
from olframe.model.serving import ServingModel
from olframe.model.settings import games, resolved
from olframe.model.single import RowPasses
from olframe.model.stepping import Observers, Stepper
from olframe.model.terms import named_terms
from olframe.model.undoing import Undo
from olframe.model.waiting import MAX_PENDING
from olframe.options import ModelOptions, TableOptions, plugins
from olframe.protocol.feature import Term
from olframe.protocol.findings import Findings
from olframe.protocol.parameters import whole
from olframe.protocol.result import Result
from olframe.registry.specs import describe
from olframe.state.files import up_to_date

CELL_OPTIONS = (
    *("only", "ignore", "categorical", "hash_bits", "features"),
    *("positive", "missing", "decimal", "date_order"),
)
"""The options of a table that bear on dictionaries and frames too."""


class Model(ServingModel, Storable):
    """An online linear model; or, with `experts=True`, a mix of forecasts.

    A row is an array or a dictionary. Rows are an array, a SciPy sparse matrix or a data frame.
    Cells are read as a file's are, and `options` are those of `learn` that say how: `categorical`,
    `hash_bits`, `features`, `only`, `ignore`, `missing`, `decimal`, `date_order` and `positive`.
    Under the logistic loss a prediction is the probability of the positive class, the second of
    `classes`. Under the softmax loss it is the probability of every class, and `classes` are those
    known from the start.

    Predicting changes nothing, save that a row given an `id` waits for its label; the oldest are
    dropped beyond `max_pending`. Any number of threads may use a model at once.

    >>> model = Model("adagrad:step=1")
    >>> for _ in range(200):
    ...     model.learn_one({"hour": 1.0, "city": "Oslo"}, 3.0)
    >>> round(model.predict_one({"hour": 1.0, "city": "Oslo"}), 6)
    3.0
    """

    def __init__(
        self,
        learner: Any = "auto",
        loss: Any = "square",
        *,
        intercept: bool | None = None,
        experts: bool = False,
        domain: Any = None,
        classes: Sequence[Any] | None = None,
        max_pending: int = MAX_PENDING,
        meters: Iterable[Any] = (),
        subscribers: Sequence[Any] = (),
        debug: bool = False,
        **options: Any,
    ) -> None:
        if unknown := sorted(options.keys() - set(CELL_OPTIONS)):
            raise InputError(f"a Model has no option {unknown[0]!r}")
        no_intercept = intercept is not None and not intercept and not experts
        given = ModelOptions(learner=learner, loss=loss, domain=domain, no_intercept=no_intercept)
        settings = resolved(given, experts)
        if experts and intercept:
            raise InputError("experts take no intercept")
        schema = Schema.new(experts, TableOptions(**options), settings.loss, classes)
        with jit.interpreted(debug):
            stepper = Stepper(schema, settings, games(settings, experts)[0])
        stepper.waiting.most = whole("max_pending", max_pending, 1)
        stepper.observers = Observers(plugins(meters), tuple(subscribers))
        self._set_up(stepper, JobRecord())
        self._labels.keep_opening()

    @classmethod
    def around(cls, stepper: Stepper, job: JobRecord) -> Self:
        """A job's model, whose schema and settings are made already."""
        model = cls.__new__(cls)
        model._set_up(stepper, job)
        return model

    def _set_up(self, stepper: Stepper, job: JobRecord) -> None:
        self._serve(stepper)
        self.job = job

    def __repr__(self) -> str:
        settings = self.stepper.settings
        return f"Model({describe(settings.learner)!r}, loss={describe(self.stepper.game.loss)!r})"

    def predict(self, X: Any) -> Array:
        """The kept model's prediction for each row. It holds however far ahead they lie.

        Under the softmax loss it has a column for each of `classes`.
        """
        return self._loss.output(self.scores(X))

    def scores(self, X: Any) -> Array:
        """The same before the loss's `output`: logits, where `predict` gives probabilities."""
        with self._lock:
            x = encode_rows(X, self.schema, False)
            scores = self.stepper.empty_predictions(x.shape[0])
            self.stepper.predict(batches_of(x, np.full(len(scores), math.nan)), scores)
            return scores[:, self.stepper.classes()[1]] if self._loss.multinomial else scores

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn rows in order, skipping those whose label is NaN. If one is refused, none is."""
        with self._lock, self.schema.undone_on_refusal(), self._labels.undone_on_refusal():
            undo = Undo(self.stepper)
            try:
                x, labels = self.encode(X, y)
                weights = None if sample_weight is None else numeric(sample_weight, "weights")
                self.learn_batches(undo.guard(x, batches_of(x, labels, weights)))
            except InputError:
                undo.roll_back()
                self._passes = RowPasses(self.schema)
                raise
        return self

    def encode(self, X: Any, y: Any) -> tuple[Any, Array]:
        """Rows that are about to be learned, in the model's coordinates, and their labels."""
        x = encode_rows(X, self.schema, True)
        return x, self._labels.many(y, x.shape[0])

    @property
    def classes(self) -> list[Any]:
        """Under the softmax loss, those given at the start and then the others learned, sorted.

        Under a loss of two classes, their names, negative first.
        """
        with self._lock:
            if self._loss.multinomial:
                return list(self.stepper.classes()[0])
            return self.schema.classes.names

    @property
    def coefficients(self) -> Array:
        """The kept model's, without the intercept. For experts, the weights with all awake.

        Under the softmax loss there is a row for each of `classes`.
        """
        with self._lock:
            return self.stepper.point()[..., self.stepper.game.intercept :]

    @property
    def named_coefficients(self) -> dict[Any, Any]:
        """The same by name: `key`, `key=value` for a category, or else the column's number.

        The terms that `features` found follow. Under the softmax loss there is such a dictionary
        for each class.
        """
        with self._lock:
            named = list(map(self._named, np.atleast_2d(self.coefficients), self.stepper.terms()))
            if self._loss.multinomial:
                return dict(zip(self.classes, named, strict=True))
            return named[0]

    def _named(self, values: Array, terms: list[Term]) -> dict[str, float]:
        features = self.schema.features
        places = np.flatnonzero(features.listed() | features.nameless | (values != 0))
        linear = dict(zip(features.names(places.tolist()), values[places].tolist(), strict=True))
        return linear | named_terms(terms, features)

    def freeze(self) -> Frozen:
        """The kept model as it is now: a scorer that never changes, and can be written as JSON."""
        with self._lock:
            return freeze(self.stepper, self.scores, self.classes if self._loss.has_classes else ())

    @property
    def intercept(self) -> Any:
        """The kept model's, or each class's. For experts, the bias added to their weighted sum."""
        with self._lock:
            stepper = self.stepper
            if self._loss.multinomial:
                return stepper.point()[:, : stepper.game.intercept].sum(axis=1)
            return float(stepper.point()[0]) if stepper.game.intercept else stepper.bias()

    @property
    def findings(self) -> Findings:
        """What the learner says of the rows learned: wild data, and the kept model's loss."""
        with self._lock:
            return self.stepper.player.findings() if self.stepper.player else Findings()

    @property
    def mean_loss(self) -> float:
        """Over the rows learned, each scored on the prediction made before its label was seen."""
        return self._mean("loss", "weight")

    @property
    def recent_loss(self) -> float:
        """The same over about the last thousand rows: each counts 0.999 of the next."""
        return self._mean("recent_loss", "recent_weight")

    def _mean(self, total: str, weight: str) -> float:
        with self._lock:
            player = self.stepper.player
            if player is None or not player.tally[weight]:
                return math.nan
            return float(player.tally[total] / player.tally[weight])

    def observe(self, meters: Iterable[Any] = (), subscribers: Sequence[Any] = ()) -> Self:
        """Begin a new run under these meters and subscribers. A state file keeps neither."""
        with self._lock:
            self.stepper.observers, self.stepper.engine = (
                Observers(plugins(meters), tuple(subscribers)),
                None,
            )
            self._is_unobserved = False
        return self

    def readings(self) -> dict[str, float]:
        """The meters' series, over the rows learned in this run."""
        with self._lock:
            return self.stepper.engine.readings() if self.stepper.engine else {}

    def finish(self) -> Result:
        """End the run, with its curves, and tell the subscribers. The next row begins another."""
        with self._lock:
            if self.stepper.player is None:
                raise InputError("the model has learned nothing")
            self._is_unobserved = False
            return self.stepper.finish()

    def __setstate__(self, saved: dict[str, Any]) -> None:
        document = Document.restore(up_to_date(saved))
        schema, settings = document.schema, document.settings
        stepper = Stepper(schema, settings, games(settings, schema.experts)[0])
        self._set_up(stepper, document.job)
        self.restore(document.series[()][0])

    def export(self) -> dict[str, Any]:
        return export_stepper(self.stepper) | {"opening": self._labels.export()}

    def restore(self, saved: dict[str, Any]) -> None:
        stale, noted = restore_stepper(self.stepper, saved), len(saved["waiting"]["predictions"])
        self._labels.restore(saved["opening"])
        if stale:
            self._note_again(noted)
        self._issue_again(noted)

    def _document(self) -> dict[str, Any]:
        series: dict[Key, Any] = {(): [self.export()]}
        return Document(self.schema, self.stepper.settings, series, self.job).export()
