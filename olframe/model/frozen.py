"""The kept model as a scorer that never changes, and as JSON."""

import copy
import json
import math
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import numpy as np

from olframe.data.records import RecordReader, is_record
from olframe.data.schema import Schema
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.model.rows import columns_and_values, encode_row, encode_rows
from olframe.model.stepping import INTERCEPT, Stepper
from olframe.model.summing import TermSum
from olframe.model.terms import term_names
from olframe.protocol.feature import Factor, Term
from olframe.protocol.loss import Loss
from olframe.registry.specs import describe

FORMAT = 1
LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda scores: scores,
    "logistic": lambda scores: 1 / (1 + np.exp(-scores)),
    "exp": np.exp,
}
DENSE_PROBES = 1000
"""Up to this width a model of numbers is probed with dense rows, for which it is compiled."""


@attrs.frozen(eq=False)
class Formula:
    """One score: the intercept, plus the linear part, plus the terms."""

    intercept: float
    linear: Array
    terms: Sequence[Term]
    total: TermSum = attrs.field(init=False)

    @total.default
    def _total(self) -> TermSum:
        return TermSum.of(self.linear, self.terms)

    def over(self, *rows: Array) -> Array:
        return self.intercept + self.total.over(*rows)


@attrs.frozen(eq=False, repr=False)
class Frozen:
    """What `Model.freeze` returns. It predicts as the model's `predict` did then, and cannot learn.

    It holds no learner and takes no lock. It can be pickled, and shared among threads.
    """

    _schema: Schema
    _loss: Loss
    _formulas: tuple[Formula, ...]
    classes: tuple[Any, ...]
    """Empty unless the loss has classes."""
    _records: RecordReader = attrs.field(init=False)

    @_records.default
    def _reader(self) -> RecordReader:
        return RecordReader(self._schema)

    def predict(self, X: Any) -> Array:
        """For an array, a sparse matrix or a frame. Under softmax, a column for each class."""
        return self._loss.output(self.scores(X))

    def scores(self, X: Any) -> Array:
        """The same before the link: the sum of the terms."""
        x = _compressed(encode_rows(X, self._schema, False))
        return self._scores(x.data, x.indices, x.indptr)

    def predict_one(self, x: Any) -> Any:
        """For a dictionary or an array. Under softmax, each class's probability."""
        if is_record(x):
            entries = self._records.encode(self._records.read(x, False), False)
            columns, values = columns_and_values(entries)
        else:
            columns, values, _ = encode_row(x, self._schema, False)
        output = self._loss.output(self._scores(values, columns, np.array([0, len(values)])))[0]
        if self._loss.multinomial:
            return dict(zip(self.classes, output.tolist(), strict=True))
        return float(output)

    def _scores(self, values: Array, columns: Array, starts: Array) -> Array:
        scores = [formula.over(values, columns, starts) for formula in self._formulas]
        return np.column_stack(scores) if self._loss.multinomial else scores[0]

    @property
    def terms(self) -> dict[Any, Any]:
        """Each term's coefficient by name, zeros apart. Under softmax, these for each class."""
        named = []
        for formula in self._formulas:
            named.append(own := {INTERCEPT: formula.intercept})
            for term in self._listed(formula):
                own[term["name"]] = own.get(term["name"], 0.0) + term["coefficient"]
        return dict(zip(self.classes, named, strict=True)) if self._loss.multinomial else named[0]

    def to_json(self) -> str:
        """All that is needed to score elsewhere, in the form that the manual gives."""
        features, derivation = self._schema.features, self._schema.derivation
        scores = [{"intercept": it.intercept, "terms": self._listed(it)} for it in self._formulas]
        document = {
            "format": FORMAT,
            "link": _link(self._loss),
            "classes": self.classes,
            "columns": self._columns(scores),
            "derived": [
                {"name": name, "kind": it.kind, "inputs": it.inputs, "op": None, **it.recipe}
                for name, it in derivation.columns.items()
            ],
            "hash_bits": features.hash_bits,
            "scores": scores,
        }
        return json.dumps(document, allow_nan=False, default=_plain)

    def _columns(self, scores: list[dict[str, Any]]) -> dict[str, str]:
        features, derivation = self._schema.features, self._schema.derivation
        if features.nameless:
            factors = (it for own in scores for term in own["terms"] for it in term["factors"])
            return {it["column"]: "count" for it in factors}
        gaps = set(self._schema.gaps((), 0))
        kinds = {name: "number" if name in gaps else "count" for name in features.numbers}
        kinds |= dict.fromkeys(features.categories, "category")
        kinds |= dict.fromkeys(derivation.replaced, "text")
        kinds |= {it: "date" for it in derivation.sources if derivation.sources[it] == "dates"}
        return {name: kind for name, kind in kinds.items() if name not in derivation.columns}

    def _listed(self, formula: Formula) -> list[dict[str, Any]]:
        features = self._schema.features
        known = {at: {"column": name} for name, at in features.numbers.items()}
        for name, values in features.categories.items():
            known |= {at: {"column": name, "value": value} for value, at in values.items()}

        def source(at: int) -> dict[str, Any]:
            if features.nameless:
                return {"column": str(at)}
            return known.get(at) or {"bucket": at - (features.first_hashed or 0)}

        places = np.flatnonzero(formula.linear).tolist()
        listed = [
            {"name": name, "coefficient": float(formula.linear[at]), "factors": [source(at)]}
            for at, name in zip(places, features.names(places), strict=True)
        ]
        for name, term in zip(term_names(formula.terms, features), formula.terms, strict=True):
            factors = [source(at) | {"ramp": ends, "gap": gap} for at, *ends, gap in term.factors]
            listed.append({"name": name, "coefficient": term.coefficient, "factors": factors})
        return listed


def freeze(stepper: Stepper, scores: Callable[[Any], Array], classes: Sequence[Any]) -> Frozen:
    """`scores` is the model's own, against which the sum of the terms is checked."""
    schema, first = stepper.schema, int(stepper.game.intercept)
    if schema.experts:
        raise InputError("a mix of experts depends on who is awake, and cannot be frozen: save it")
    if not stepper.learned:
        raise InputError("the model has learned nothing")
    points, terms = np.atleast_2d(stepper.point()), stepper.terms()
    found = stepper.player.findings().gap_codes if stepper.player else {}
    formulas, codes = [], {at - first: code for at, code in found.items()}
    for k, (point, own) in enumerate(zip(points, terms, strict=True)):

        def score(x: Any, k: int = k) -> Array:
            is_dense = x.shape[1] <= DENSE_PROBES and not schema.features.categories
            rows = x.toarray() if is_dense and not schema.features.hash_bits else x
            return scores(rows).reshape(x.shape[0], -1)[:, k]

        formula = Formula(float(point[:first].sum()), point[first:].copy(), own)
        formulas.append(formula := _with_codes(_with_gaps(formula, score, schema), score, codes))
        if not _is_faithful(formula, score):
            learner = describe(stepper.settings.learner)
            raise InputError(f"{learner} does not predict a sum of terms, and cannot be frozen")
    own_schema = Schema.restore(copy.deepcopy(schema.export()))
    return Frozen(own_schema, stepper.game.loss, tuple(formulas), tuple(classes))


def _with_gaps(formula: Formula, score: Callable[[Any], Array], schema: Schema) -> Formula:
    """Learners fill a gap in their own ways, so each column's is tried, and becomes a term."""
    features = schema.features
    places = list(features.numbers.values())
    places = np.flatnonzero(formula.linear).tolist() if features.nameless else places
    rows = np.full(len(places), math.nan), np.array(places, int), np.r_[0, : len(places) + 1]
    wanted = score(_compressed(rows, (len(places) + 1, features.width)))
    effects = wanted - formula.over(*rows)
    least = 1e-14 * (np.abs(wanted) + abs(formula.intercept))
    terms = dict(formula.terms)
    for k in np.flatnonzero(np.abs(effects - effects[0]) > least):
        factors = (Factor(places[k - 1], 0.0, 0.0, 1.0),)
        terms[factors] = terms.get(factors, 0.0) + float(effects[k] - effects[0])
    return attrs.evolve(formula, terms=[Term(*it) for it in terms.items()])


def _with_codes(
    formula: Formula, score: Callable[[Any], Array], codes: dict[int, float]
) -> Formula:
    """A value that the learner takes for a gap gets a term: two ramps that overlap only there."""
    terms = list(formula.terms)
    for at, code in codes.items():
        row = np.array([code]), np.array([at]), np.array([0, 1])
        (effect,) = score(_compressed(row, (1, len(formula.linear)))) - formula.over(*row)
        sides = (Factor(at, math.nextafter(code, side), code) for side in (-math.inf, math.inf))
        terms.append(Term(tuple(sides), float(effect)))
    return attrs.evolve(formula, terms=terms)


def _is_faithful(formula: Formula, score: Callable[[Any], Array]) -> bool:
    """On rows of a few values each, from tiny to huge."""
    width, random = len(formula.linear), np.random.default_rng(0)
    used = np.flatnonzero(formula.linear) if formula.linear.any() else np.arange(width)
    sizes, count = 10.0 ** np.arange(-4, 12), min(len(used), 8)
    columns = np.concatenate([np.sort(random.choice(used, count, replace=False)) for _ in sizes])
    values = np.repeat(sizes, count) * random.normal(size=len(columns))
    rows = values, columns, count * np.arange(len(sizes) + 1)
    x = _compressed(rows, (len(sizes), width))
    reach = abs(x) @ np.abs(formula.linear) + abs(formula.intercept) + np.abs(wanted := score(x))
    return bool((np.abs(formula.over(*rows) - wanted) <= 1e-6 * reach).all())


def _compressed(rows: Any, shape: tuple[int, int] | None = None) -> Any:
    from scipy import sparse  # It is slow to import.

    return sparse.csr_array(rows, shape, dtype=float)


def _link(loss: Loss) -> str:
    if loss.multinomial:
        return "softmax"
    scores = np.array([-3.0, 0.5, 2.0])
    for name, link in LINKS.items():
        if np.allclose(loss.output(scores), link(scores), rtol=1e-14, atol=0):
            return name
    raise InputError(f"JSON has no name for the output of the {describe(loss)} loss")


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
