"""olframe's learners as scikit-learn estimators. Importing this needs scikit-learn."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.model.model import Model
from olframe.options import plugins
from olframe.protocol.loss import Loss
from olframe.registry.specs import describe, resolve

ROWS = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


class _Online(BaseEstimator):
    features: Any = None

    def __init__(self, learner: Any, loss: Any, fit_intercept: bool, features: Any) -> None:
        self.learner, self.loss, self.fit_intercept = learner, loss, fit_intercept
        self.features = features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    def _new_model(self, loss: Any, classes: Sequence[Any] | None = None) -> Model:
        if resolve("losses", loss).has_classes != (classes is not None):
            raise InputError(f"a {type(self).__name__.lower()} cannot use the loss {loss}")
        intercept, features = self.fit_intercept, self.features or ()
        return Model(self.learner, loss, intercept=intercept, classes=classes, features=features)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._named(validate_data(self, X, reset=False, **ROWS))

    def _named(self, X: Any) -> Any:
        """Checked rows, with the frame's names again if one of the `features` speaks of them."""
        names = list(getattr(self, "feature_names_in_", ()))
        features = (resolve("features", spec) for spec in plugins(self.features or ()))
        if not any(column in names for it in features for column in it.needs()):
            return X
        import pyarrow as pa  # It is slow to import.

        return pa.table(list((X.toarray() if hasattr(X, "toarray") else X).T.astype(float)), names)


class Regressor(RegressorMixin, _Online):
    """An online linear regressor. `fit` starts afresh and makes one pass, in the rows' order."""

    def __init__(
        self,
        learner: Any = "auto",
        loss: Any = "square",
        *,
        fit_intercept: bool = True,
        features: Any = None,
    ) -> None:
        super().__init__(learner, loss, fit_intercept, features)

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("model_", None)
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        first = not hasattr(self, "model_")
        X, y = validate_data(self, X, y, reset=first, y_numeric=True, **ROWS)
        model: Model = self._new_model(self.loss) if first else self.model_
        self.model_: Model = model.partial_fit(self._named(X), y, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return self.model_.predict(rows)

    @property
    def coef_(self) -> Array:
        return self.model_.coefficients

    @property
    def intercept_(self) -> float:
        return self.model_.intercept


class Classifier(ClassifierMixin, _Online):
    """An online linear classifier.

    With three classes or more, the logistic loss becomes softmax. Under any other loss, each class
    has a model against the rest.

    `fit` starts afresh and makes one pass, in the rows' order, unless they come class by class:
    it then deals the classes out evenly.
    """

    def __init__(
        self,
        learner: Any = "auto",
        loss: Any = "logistic",
        *,
        fit_intercept: bool = True,
        features: Any = None,
    ) -> None:
        super().__init__(learner, loss, fit_intercept, features)

    def fit(self, X: Any, y: Any) -> Self:
        self.__dict__.pop("models_", None)
        return self._learn(X, y, None, None, may_reorder=True)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """`classes` is needed on the first call, if its `y` does not hold them all."""
        return self._learn(X, y, classes, sample_weight, may_reorder=False)

    def _learn(self, X: Any, y: Any, classes: Any, sample_weight: Any, may_reorder: bool) -> Self:
        first = not hasattr(self, "models_")
        X, y = validate_data(self, X, y, reset=first, **ROWS)
        check_classification_targets(y)
        known: Array = np.unique(y if classes is None else classes) if first else self.classes_
        if len(known) < 2:
            raise InputError("there is only one class: name them all in partial_fit's classes")
        if classes is not None and not np.array_equal(np.unique(classes), known):
            raise InputError(f"classes must stay as on the first call: {known.tolist()}")
        if strangers := np.setdiff1d(y, known).tolist():
            raise InputError(f"the label {strangers[0]!r} is not among {known.tolist()}")
        if may_reorder and np.count_nonzero(y[1:] != y[:-1]) < len(known):
            order = _interleaved(y)
            X, y = X[order], y[order]
        models, numbers = (
            self._new_models(len(known)) if first else self.models_,
            known.searchsorted(y),
        )
        X = self._named(X)
        for number, model in enumerate(models):
            model.partial_fit(X, numbers if len(models) == 1 else numbers == number, sample_weight)
        self.classes_: Array = known
        self.models_: list[Model] = models
        return self

    def _new_models(self, count: int) -> list[Model]:
        loss = resolve("losses", self.loss)
        if loss.multinomial or (count > 2 and describe(loss) == "logistic"):
            return [self._new_model(loss if loss.multinomial else "softmax", range(count))]
        return [self._new_model(self.loss, (False, True)) for _ in range(count if count > 2 else 1)]

    def _by_class(self, parts: Iterable[Any]) -> Array:
        """The models' figures side by side. With two classes, only the second's lead is given."""
        whole = np.array(list(parts))
        if not self.models_[0].stepper.game.classes:
            return whole
        return np.diff(whole[0], axis=0) if len(self.classes_) == 2 else whole[0]

    def decision_function(self, X: Any) -> Array:
        """Logits or margins: a column for each class, or the second class's alone if two."""
        rows = self._rows(X)
        scores = self._by_class(model.scores(rows).T for model in self.models_)
        return scores[0] if len(scores) == 1 else scores.T

    def predict(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return self.classes_[1 * (scores > 0) if scores.ndim == 1 else scores.argmax(axis=1)]

    @available_if(lambda self: type(resolve("losses", self.loss)).output is not Loss.output)
    def predict_proba(self, X: Any) -> Array:
        rows = self._rows(X)
        chances = np.column_stack([model.predict(rows) for model in self.models_])
        if chances.shape[1] == 1:
            return np.column_stack([1 - chances, chances])
        return chances / chances.sum(axis=1, keepdims=True)

    @property
    def coef_(self) -> Array:
        return self._by_class(model.coefficients for model in self.models_)

    @property
    def intercept_(self) -> Array:
        return self._by_class(model.intercept for model in self.models_)


def _interleaved(y: Array) -> Array:
    """An order that spreads each class evenly over the rows, where each class is one run."""
    _, starts, classes, counts = np.unique(
        y, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort((np.arange(len(y)) - starts[classes] + 0.5) / counts[classes], kind="stable")
