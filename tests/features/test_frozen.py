import inspect
import json
import pickle

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import olframe
from tests.features.scorer import score
from tests.features.tables import records, shop

EXACT = {"rtol": 1e-12, "atol": 1e-12}
BY_HAND = [
    "calendar",
    "words:column=review,pairs=true",
    "cross:columns=town*item,bits=4",
    "cross:columns=price*weekday(when)",
    "cross:columns=price*size",
    "cross:columns=town*words(review)",
    "curve:column=price",
]
LABELS = {
    "square": lambda y: y,
    "pinball:tau=0.8": lambda y: y,
    "logistic": lambda y: np.where(y > 3, "yes", "no"),
    "poisson": lambda y: np.maximum(y, 0).round(),
    "softmax": lambda y: np.digitize(y, [2, 4]),
}


def test_the_scorer_has_thirty_lines():
    assert len(inspect.getsourcelines(score)[0]) <= 30


@pytest.mark.parametrize(
    ("learner", "loss", "options"),
    [
        *(("adagrad", loss, {"features": "auto"}) for loss in LABELS),
        ("adagrad", "square", {"features": BY_HAND}),
        ("adagrad", "square", {"features": [*BY_HAND, "auto"], "hash_bits": 7}),
        ("adagrad", "square", {"features": "auto", "intercept": False}),
        ("auto", "square", {}),
        ("auto", "square", {"features": "auto"}),
    ],
)
def test_the_json_alone_gives_the_models_predictions(learner, loss, options):
    frame, y = shop(900)
    model = olframe.Model(learner, loss, **options).partial_fit(frame, LABELS[loss](y))
    new = shop(40, seed=1, gaps=0.2)[0]
    new.loc[:3, "price"], new.loc[2:5, "town"] = 11.0, "Oslo"
    frozen, expected = model.freeze(), model.predict(new)
    document = json.loads(frozen.to_json())
    ramps = [
        it for term in document["scores"][0]["terms"] for it in term["factors"] if "ramp" in it
    ]
    assert any(len(set(it["ramp"])) == 2 for it in ramps) == bool(options)

    rows = [{key: it for key, it in row.items() if it is not None} for row in records(new)]
    assert_allclose(np.squeeze([score(document, row) for row in rows]), expected, **EXACT)
    assert_allclose(frozen.predict(new), expected, **EXACT)
    singles = [frozen.predict_one(row) for row in rows]
    singles = [list(it.values()) for it in singles] if loss == "softmax" else singles
    assert_allclose(singles, expected, **EXACT)


@pytest.mark.parametrize("options", [{}, {"features": "auto"}])
def test_a_code_for_a_gap_is_one_when_frozen_too(options):
    x = np.random.default_rng(0).normal(size=(500, 3))
    y, x[100::50, 1] = x.sum(axis=1), 9999
    model, new = olframe.Model(**options).partial_fit(x, y), np.array([[1, 9999, 1], [1, 9998, 1]])
    expected, frozen = model.predict(new), model.freeze()
    assert expected[0] == pytest.approx(2, abs=0.2)
    assert_allclose(frozen.predict(new), expected, rtol=1e-10)
    row = dict(zip("012", new[0], strict=True))
    assert_allclose(score(json.loads(frozen.to_json()), row), expected[0], rtol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_without_names_are_known_by_number(form):
    x = np.random.default_rng(0).normal(size=(500, 3))
    model = olframe.Model("adagrad", features="auto").partial_fit(form(x), x[:, 0] * x[:, 2])
    x[0, 2] = np.nan
    frozen, expected = model.freeze(), model.predict(form(x[:20]))
    rows = [{str(k): None if it != it else it for k, it in enumerate(row)} for row in x[:20]]
    assert_allclose([score(json.loads(frozen.to_json()), it)[0] for it in rows], expected, **EXACT)
    assert_allclose(frozen.predict(form(x[:20])), expected, **EXACT)
    assert frozen.predict_one(x[1]) == pytest.approx(expected[1], rel=1e-12)


def test_it_stays_as_it_was_while_the_model_learns():
    frame, y = shop(300)
    model = olframe.Model("adagrad", features="auto").partial_fit(frame[:200], y[:200])
    frozen = model.freeze()
    before, text = frozen.predict(frame), frozen.to_json()
    named = {name: it for name, it in model.named_coefficients.items() if it}
    assert frozen.terms.keys() >= named.keys() | {"(intercept)"}
    model.partial_fit(frame[200:].assign(town="Oslo", extra=1.0), y[200:])
    for copy in frozen, pickle.loads(pickle.dumps(frozen)):
        assert_array_equal(copy.predict(frame), before)
        assert copy.to_json() == text
    with pytest.raises(AttributeError):
        frozen.classes = ()


@attrs.define(slots=False)
class Bent(olframe.Learner):
    def start(self, game):
        self.theta = np.ones(game.dim)

    def play(self):
        return self.theta

    def predict(self, x):
        return np.tanh(x @ self.theta)


def test_what_is_no_sum_of_terms_is_refused():
    x, y = np.eye(2), np.ones(2)
    for model, reason in [
        (olframe.Model(), "learned nothing"),
        (olframe.Model("ml-poly", experts=True).partial_fit(x, y), "experts"),
        (olframe.Model(Bent()).partial_fit(x, y), "does not predict a sum of terms"),
    ]:
        with pytest.raises(olframe.InputError, match=reason):
            model.freeze()
