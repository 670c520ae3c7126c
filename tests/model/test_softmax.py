"""Any number of classes, in Python."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import olframe
from olframe.jit import codegen
from tests.plain import SignDescent

RNG = np.random.default_rng(0)
NAMES = np.array(["oak", "ash", "None", "Oak"])
SHOWN = [2, 3, 1, 0]
"""The names in sorted order."""


def draw(rows):
    truth = np.array([[1.5, 0, 0], [0, 1.5, 0], [-1, -1, 0], [0, 0, 1]])
    x = RNG.normal(size=(rows, 3))
    return x, (x @ truth.T + [0.5, 0, 0, -1] + RNG.gumbel(size=(rows, 4))).argmax(axis=1)


X, Y = draw(200)
Y[:120], Y[:3] = Y[:120] % 3, 1  # One class opens alone, and one comes late.
RECORDS = [dict(zip("abc", row, strict=True)) for row in X]


def as_matrix(predictions):
    rows = [[it.get(name, 0.0) if it else np.nan for name in NAMES[SHOWN]] for it in predictions]
    return np.array(rows)


def test_gradient_descent_follows_the_multinomial_gradient():
    theta, expected = np.zeros((4, 4)), []
    for row, label in zip(np.column_stack([np.ones(200), X]), Y, strict=True):
        expected.append(softmax(theta @ row))
        theta -= 0.1 * np.outer(expected[-1] - np.eye(4)[label], row)
    run = olframe.learn(X, Y, "ogd:schedule=constant,step=0.1", "softmax", classes=range(4))
    assert_allclose(run.predictions, expected)
    assert_allclose(np.column_stack([run.model.intercept, run.model.coefficients]), theta)
    assert run.final["loss"] == pytest.approx(-np.log(np.array(expected)[range(200), Y]).mean())


def test_the_default_learner_reaches_the_maximum_likelihood_fit():
    (x, y), (new, _) = draw(6000), draw(2000)
    model = olframe.Model(loss="softmax").partial_fit(100 * x + 7, y)
    best = LogisticRegression(C=1e6).fit(x, y).predict_proba(new)
    chances = model.predict(100 * new + 7)
    assert (best * np.log(best / chances)).sum(axis=1).mean() < 0.003
    assert_allclose(chances, softmax((100 * new + 7) @ model.coefficients.T + model.intercept, 1))


@pytest.mark.parametrize("learner", ["auto", SignDescent()])
@pytest.mark.parametrize("delay", [0, 5])
def test_rows_one_by_one_and_across_restarts_give_what_an_array_gives(learner, delay):
    run = olframe.learn(X, NAMES[Y], learner, "softmax", delay=delay)
    model, predictions = olframe.Model(learner, "softmax"), []
    for t, row in enumerate(RECORDS):
        predictions.append(model.predict_one(row, id=t))
        if t >= delay:
            model.learn_one(id=t - delay, y=NAMES[Y[t - delay]])
        if t in (0, 6, np.argmax(Y == 3) + 6):
            model = pickle.loads(pickle.dumps(model))
    for t in range(200 - delay, 200):
        model.learn_one(id=t, y=NAMES[Y[t]])
    assert model.classes == run.model.classes == NAMES[SHOWN].tolist()
    assert_allclose(as_matrix(predictions), run.predictions, atol=1e-12)
    assert model.mean_loss == pytest.approx(run.final["loss"])
    assert model.named_coefficients["ash"]["b"] == pytest.approx(run.model.coefficients[2, 1])


def test_a_class_has_no_part_before_it_comes_and_then_costs_a_blind_guess():
    first = np.argmax(Y == 3)
    runs = [olframe.learn(X[:n], Y[:n], "adagrad", "softmax") for n in (first, first + 1, 200)]
    assert_array_equal(runs[0].predictions, runs[2].predictions[:first, :3])
    assert runs[2].predictions[first, 3] == 0 < runs[2].predictions[first + 1, 3]
    cost = (first + 1) * runs[1].final["loss"] - first * runs[0].final["loss"]
    assert cost == pytest.approx(np.log(4))


def test_sparse_rows_that_grow_and_the_interpreter_give_the_same():
    x = X * (np.arange(200)[:, None] > [0, 50, 100])
    dense = olframe.learn(x, Y, "adagrad", "softmax").model
    model = olframe.Model("adagrad", "softmax")
    for start, stop, width in ((0, 50, 1), (50, 100, 2), (100, 200, 3)):
        model.partial_fit(sparse.csr_array(x[start:stop, :width]), Y[start:stop])
    assert_allclose(model.predict(x), dense.predict(x))
    assert_allclose(
        olframe.learn(x, Y, "adagrad", "softmax", debug=True).model.scores(x), dense.scores(x)
    )


def test_more_classes_need_no_new_compile():
    olframe.learn(X, Y % 2, "adagrad", "softmax").model.predict(X)
    compiled = set(codegen._entries)
    model = olframe.learn(X, np.arange(200) % 37, "adagrad", "softmax").model
    assert model.predict(X).shape == (200, 37)
    assert set(codegen._entries) == compiled


def test_a_frame_of_predictions_names_the_classes():
    frame = pd.DataFrame(RECORDS, index=np.arange(200) + 5)
    run = olframe.learn(frame, NAMES[Y], "adagrad", "softmax", meters=["scores", "regret"])
    table = run.frame("predictions")
    assert list(table) == ["prediction", "p:None", "p:Oak", "p:ash", "p:oak"]
    assert table.iloc[0].isna().all()
    assert (table.iloc[1:, 1:].idxmax(axis=1) == "p:" + table["prediction"][1:]).all()
    assert run.final["accuracy"] == np.mean(table["prediction"] == NAMES[Y])
    assert list(run.absent) == ["regret"]


def test_labels_keep_their_type_and_have_one_spelling():
    model = olframe.Model("adagrad", "softmax")
    for label in (10, "10", 10.0, "+10", "9", np.int64(2), "02", True, "True"):
        model.learn_one(X[0], label)
    assert pickle.loads(pickle.dumps(model)).classes == ["02", 2, "9", 10, True]


def test_a_refused_batch_brings_no_class():
    model = olframe.Model("adagrad", "softmax").partial_fit(X[:100], Y[:100])
    before = model.predict(X)
    with pytest.raises(olframe.RowError, match="row 1"):
        model.partial_fit([[0, 0, 0], [0, np.inf, 0]], [8, 9])
    assert model.classes == [0, 1, 2]
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), before)


def test_a_table_sorted_by_class_is_noticed():
    assert olframe.learn(*load_iris(return_X_y=True), loss="softmax").model.findings.sorted_labels
    assert not olframe.learn(X, Y, loss="softmax").model.findings.sorted_labels


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: olframe.learn(X, np.arange(200), loss="softmax"), "200 new classes.*an ID"),
        (
            lambda: olframe.learn(np.ones((3000, 1)), np.arange(3000) // 2, loss="softmax"),
            "row 2000.*limit of 1,000 classes",
        ),
        (lambda: olframe.learn(X, Y, loss="logistic"), "third label.*--loss softmax"),
        (lambda: olframe.aggregate(X, Y, loss="softmax"), "softmax loss is for `learn`"),
        (lambda: olframe.Model(loss="softmax", positive="a"), "--positive is for two"),
        (lambda: olframe.Model(loss="softmax", classes=[1, "1"]), "distinct"),
        (lambda: olframe.play("ogd", "sparse-iid:loss=softmax"), "needs a table"),
        (
            lambda: olframe.learn(X * 1e49, Y, "ogd:step=1e60,schedule=constant", "softmax"),
            "diverged",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(olframe.InputError, match=message):
        call()
