"""olframe's learners as river estimators. Importing this needs river."""

import collections
import pickle
from collections.abc import Iterator, Sequence
from typing import Any

import narwhals as nw
import numpy as np
from river import base

from olframe.data.cells import is_missing
from olframe.errors import InputError, RowError
from olframe.model.labels import OPENING_ROWS, one_for_each_row
from olframe.model.model import Model
from olframe.protocol.loss import Loss
from olframe.registry.specs import describe, resolve


class _Online:
    """river requires of a frame exactly what its rows give one by one, so they are taken so."""

    features: Any = None
    learn_one: Any
    predict_one: Any

    def _set_up(self, learner: Any, loss: Any, intercept: bool, features: Any) -> None:
        self.learner, self.loss, self.intercept, self.features = learner, loss, intercept, features

    def _new_model(self, loss: Any, classes: Sequence[Any] | None = None) -> Model:
        intercept, features = self.intercept, self.features or ()
        return Model(self.learner, loss, intercept=intercept, classes=classes, features=features)

    @property
    def _raw_memory_usage(self) -> int:
        """river would follow the model's references into all of numba's compiled code."""
        return len(pickle.dumps(self))

    def learn_many(self, X: Any, y: Any, w: Any = 1.0) -> None:
        """Learn a frame's rows that have a label. `w` is one weight, or one for each row."""
        weights = np.full(len(X), w) if np.ndim(w) == 0 else w
        beside = (one_for_each_row(it, len(X)).tolist() for it in (y, weights))
        for at, (row, label, weight) in enumerate(zip(_rows(X), *beside, strict=True)):
            try:
                if not is_missing(label):
                    self.learn_one(row, label, weight)
            except RowError as error:
                raise error.moved(at - error.row) from None
            except InputError as error:
                raise RowError(at, str(error)) from None

    def predict_many(self, X: Any) -> Any:
        return _frame(X, {"prediction": list(map(self.predict_one, _rows(X)))})["prediction"]


class Regressor(_Online, base.Regressor):
    """An online linear regressor on dictionaries. Text is a category; `auto` needs no scaler."""

    def __init__(
        self,
        learner: Any = "auto",
        loss: Any = "square",
        intercept: bool = True,
        features: Any = None,
    ) -> None:
        if resolve("losses", loss).has_classes:
            raise InputError(f"a regressor cannot use the loss {loss}")
        self._set_up(learner, loss, intercept, features)
        self.model = self._new_model(loss)

    def learn_one(self, x: dict, y: Any, w: float = 1.0) -> None:
        self.model.learn_one(x, y, w)

    def predict_one(self, x: dict) -> float:
        return self.model.predict_one(x)


class Classifier(_Online, base.Classifier):
    """The same for classes. The logistic loss becomes softmax at a label that is not 0 or 1."""

    _opening: list[tuple[dict, Any, float]] | None = None
    """The rows so far, while their labels may yet turn out to be more than two."""
    _is_softmax = False

    def __init__(
        self,
        learner: Any = "auto",
        loss: Any = "logistic",
        intercept: bool = True,
        features: Any = None,
    ) -> None:
        chosen = resolve("losses", loss)
        if not chosen.has_classes or type(chosen).output is Loss.output:
            raise InputError(f"a classifier needs a loss that gives probabilities, not {loss}")
        self._set_up(learner, loss, intercept, features)
        self.model = self._new_model(loss, (False, True) if chosen.binary else None)
        self._is_softmax = chosen.multinomial
        self._opening = [] if describe(chosen) == "logistic" else None

    @property
    def _multiclass(self) -> bool:
        return self._is_softmax or self._opening is not None

    def learn_one(self, x: dict, y: Any, w: float = 1.0) -> None:
        if self._opening is None:
            self.model.learn_one(_in_order(x) if self._is_softmax else x, y, w)
        elif is_missing(y) or y in (0, 1):
            self.model.learn_one(x, y, w)
            self._opening.append((dict(x), y, w))
            if isinstance(y, bool | np.bool_) or len(self._opening) > OPENING_ROWS:
                self._opening = None
        else:
            model = self._new_model("softmax")
            for row, label, weight in [*self._opening, (x, y, w)]:
                model.learn_one(_in_order(row), label, weight)
            self.model, self._opening, self._is_softmax = model, None, True

    def predict_proba_one(self, x: dict, **options: Any) -> dict[Any, float]:
        if self._is_softmax:
            return self.model.predict_one(_in_order(x))
        if self._opening == [] and self.model.stepper.player is None:
            # Were False and True listed, metrics would count them among any other classes.
            return collections.defaultdict(lambda: 0.5)
        chance = self.model.predict_one(x)
        return {False: 1 - chance, True: chance}

    def predict_proba_many(self, X: Any) -> Any:
        rows = list(map(self.predict_proba_one, _rows(X)))
        labels = rows[0] if rows else ()
        return _frame(X, {label: [row[label] for row in rows] for label in labels})


def _in_order(x: dict) -> dict:
    """A class's first rows tie many features, and the keys' order must not settle such ties."""
    return {key: x[key] for key in sorted(x, key=str)}


def _rows(X: Any) -> Iterator[dict]:
    frame = nw.from_native(X, eager_only=True)
    names = frame.columns  # Asked to name the cells, narwhals reads pandas' headings for each row.
    return (dict(zip(names, row, strict=True)) for row in frame.iter_rows())


def _frame(X: Any, columns: dict[Any, list[Any]]) -> Any:
    """A frame of X's library. Only in pandas may a heading be other than text."""
    library = nw.from_native(X, eager_only=True).implementation
    if library.is_pandas_like():
        return type(X)(columns, index=X.index)
    named = {str(label): values for label, values in columns.items()}
    return nw.from_dict(named, backend=library).to_native()
