import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import olframe
from olframe_learners import Mix
from tests.plain import SignDescent

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 4)) * (RNG.random((300, 4)) < 0.7)
Y = X @ [1.0, -2.0, 0.0, 0.5] + 3 + 0.1 * RNG.normal(size=300)
NAMES = list("abcd")


def adagrad_by_hand(x, y, step=0.1):
    theta, squares, predictions = np.zeros(x.shape[1] + 1), np.zeros(x.shape[1] + 1), []
    for row, label in zip(np.column_stack([np.ones(len(x)), x]), y, strict=True):
        predictions.append(row @ theta)
        gradient = 2 * (predictions[-1] - label) * row
        squares += gradient**2
        theta -= step * gradient / np.sqrt(squares + 1e-300)
    return np.array(predictions), theta


def one_by_one(model, rows, labels):
    predictions = []
    for row, label in zip(rows, labels, strict=True):
        predictions.append(model.predict_one(row))
        model.learn_one(row, label)
    return np.array(predictions)


TABLES = {
    "array": X,
    "fortran": np.asfortranarray(X),
    "strided": np.repeat(X, 2, axis=1)[:, ::2],
    "lists": X.tolist(),
    "missing": np.where(X == 0, np.nan, X),
    "masked": np.ma.masked_equal(np.where(X == 0, 9, X), 9),
    "csr": sparse.csr_array(X),
    "coo": sparse.coo_matrix(X),
    "pandas": pd.DataFrame(X, columns=NAMES),
    "nullable": pd.DataFrame(X, columns=NAMES).astype("Float64").replace(0.0, pd.NA),
    "polars": pl.DataFrame(X, schema=NAMES),
}


@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_table_gives_the_same_run(form):
    predictions, theta = adagrad_by_hand(X, Y)
    run = olframe.learn(TABLES[form], Y, "adagrad")
    assert run.predictions == pytest.approx(predictions)
    assert run.final == pytest.approx({"loss": np.mean((predictions - Y) ** 2)})
    assert [run.model.intercept, *run.model.coefficients] == pytest.approx(theta)
    assert run.model.predict(TABLES[form]) == pytest.approx(theta[0] + X @ theta[1:])
    fitted = olframe.Model("adagrad").partial_fit(TABLES[form], Y)
    assert np.array_equal(fitted.coefficients, run.model.coefficients)


ROWS = {
    "arrays": list(X),
    "lists": X.tolist(),
    "dictionaries": [dict(zip(NAMES, row, strict=True)) for row in X],
    "without zeros": [{k: v for k, v in zip(NAMES, row, strict=True) if v} for row in X],
    "with none": [{k: v or None for k, v in zip(NAMES, row, strict=True)} for row in X],
    "series": [row for _, row in TABLES["pandas"].iterrows()],
    "sparse": list(sparse.csr_matrix(X)),
}


@pytest.mark.parametrize("form", ROWS)
def test_every_form_of_row_gives_the_same_predictions(form):
    predictions = one_by_one(olframe.Model("adagrad"), ROWS[form], Y)
    assert predictions == pytest.approx(adagrad_by_hand(X, Y)[0])


def test_text_is_a_category_and_a_vocabulary_grows():
    ids = RNG.integers(0, 200, 300)
    frame = pd.DataFrame({"a": X[:, 0], "id": [f"u{i}" for i in ids]})
    expected, theta = adagrad_by_hand(np.column_stack([X[:, 0], np.eye(200)[ids]]), Y)
    model = olframe.Model("adagrad")
    assert one_by_one(model, frame.to_dict("records"), Y) == pytest.approx(expected)
    assert model.named_coefficients[f"id=u{ids[0]}"] == pytest.approx(theta[2 + ids[0]])
    run = olframe.learn(frame, Y, "adagrad")
    assert run.predictions == pytest.approx(expected)
    assert run.model.named_coefficients == pytest.approx(model.named_coefficients)


def test_columns_are_matched_by_name():
    model = olframe.Model("adagrad").partial_fit(TABLES["pandas"], Y)
    shuffled = TABLES["pandas"][list("dbca")].assign(unseen=5.0)
    assert model.predict(shuffled) == pytest.approx(model.predict(X))
    assert model.predict_one(shuffled.iloc[3].to_dict()) == pytest.approx(model.predict(X)[3])


@pytest.mark.parametrize("experts", [False, True])
def test_predicting_changes_nothing(experts):
    learner = "ml-poly" if experts else "adagrad"
    quiet, busy = (olframe.Model(learner, experts=experts) for _ in range(2))
    for row, label in zip(ROWS["dictionaries"][:30], Y, strict=False):
        busy.predict_one({"stranger": 1.0} | row)
        busy.predict(pd.DataFrame([row | {"other": 2.0}]))
        quiet.learn_one(row, label)
        busy.learn_one(row, label)
    assert busy.named_coefficients == quiet.named_coefficients


def test_late_labels_are_scored_on_what_was_issued():
    model, replay = olframe.Model("adagrad"), olframe.Model("adagrad")
    for each in (model, replay):
        each.learn_one(X[9], Y[9])
    first_loss = model.mean_loss
    issued = [model.predict_one(X[t], id=t) for t in range(3)]
    for t in (1, 0, 2):
        model.learn_one(id=t, y=Y[t])
        replay.learn_one(X[t], Y[t])
    assert 4 * model.mean_loss - first_loss == pytest.approx(np.sum((issued - Y[:3]) ** 2))
    assert np.array_equal(model.coefficients, replay.coefficients)
    with pytest.raises(olframe.InputError, match="already learned"):
        model.learn_one(id=1, y=0.0)


@pytest.mark.parametrize(("block", "delay"), [(None, 3), (7, 0), (7, 2)])
def test_a_backtest_equals_the_same_job_run_by_ids(block, delay):
    learner, size = Mix(["adagrad", "ogd"]), block or 1
    model, expected = olframe.Model(learner), []
    for t in range(len(Y)):
        if t % size == 0:
            for late in range(t - (delay + 1) * size, t - delay * size):
                if late >= 0:
                    model.learn_one(id=late, y=Y[late])
        expected.append(model.predict_one(X[t], id=t))
    run = olframe.learn(X, Y, learner, block=block, delay=delay)
    assert np.array_equal(run.predictions, expected)
    for late in sorted(model.stepper.waiting.by_id):
        model.learn_one(id=late, y=Y[late])
    assert np.array_equal(run.model.coefficients, model.coefficients)


@pytest.mark.parametrize("labels", [(0, 1), (-1.0, 1.0), (False, True), ("ham", "spam"), (2, 4)])
def test_any_two_labels_are_classes(labels):
    y = np.array(labels)[(Y > 3).astype(int)]
    run = olframe.learn(X, y, "adagrad", "logistic")
    assert np.mean((run.predictions > 0.5) == (Y > 3)) > 0.8
    model = olframe.Model("adagrad", "logistic", classes=labels)
    assert one_by_one(model, X, y.tolist()) == pytest.approx(run.predictions)
    with pytest.raises(olframe.InputError, match="third label"):
        model.learn_one(X[0], 7)


def test_sample_weights_scale_the_loss():
    weights = RNG.integers(0, 3, len(Y))
    run = olframe.learn(X, Y, "ogd:schedule=constant,step=0.01", sample_weight=weights)
    theta = np.zeros(5)
    for row, label, weight in zip(np.column_stack([np.ones(300), X]), Y, weights, strict=True):
        theta -= 0.01 * weight * 2 * (row @ theta - label) * row
    assert run.model.coefficients == pytest.approx(theta[1:])
    assert run.final["loss"] == pytest.approx(
        np.average((run.predictions - Y) ** 2, weights=weights)
    )


@pytest.mark.parametrize("rows", [3, 300])
@pytest.mark.parametrize("bad", [np.inf, 1e200])
def test_a_refused_batch_leaves_the_model_as_it_was(rows, bad):
    model = olframe.Model("adagrad").partial_fit(X, Y)
    before, spoilt = (model.coefficients, model.mean_loss), X[:rows].copy()
    spoilt[2, 1] = bad
    with pytest.raises(olframe.RowError, match="row 2, column 1"):
        model.partial_fit(spoilt, Y[:rows])
    with pytest.raises(olframe.RowError):
        model.learn_one(spoilt[2], 1.0)
    assert np.array_equal(model.coefficients, before[0])
    assert model.mean_loss == before[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: olframe.learn(X, Y[:5], "ogd"), "as many labels"),
        (lambda: olframe.learn(X[0], Y[:4], "ogd"), "must form a matrix"),
        (lambda: olframe.learn(X[:0], Y[:0], "ogd"), "nothing to learn"),
        (lambda: olframe.learn([["1", "x"]], [1], "ogd"), "real numbers"),
        (lambda: olframe.learn([[1], [1, 2]], [1, 2], "ogd"), "differ in length"),
        (lambda: olframe.learn([[1], [1]], [1, 0], "ogd", "percentage"), "row 1.*label 0"),
        (lambda: olframe.learn([[1]], [np.inf], "ogd"), "row 0.*label inf"),
        (lambda: olframe.learn([[1]], [1], "ogd", sample_weight=[-1]), "sample weight"),
        (lambda: olframe.learn(X * 1e6, Y, "ogd:schedule=constant"), "diverged"),
        (lambda: olframe.learn(X, Y, "ogd").model.predict_one(X[0, :2]), "has 4 columns"),
        (lambda: olframe.learn(X, Y, "ogd").model.predict_one({"a": 1}), "learned from arrays"),
        (
            lambda: olframe.aggregate([[0.5, 1.2]], [1], "ml-poly", "logistic"),
            r"1.2 is outside \[0",
        ),
        (lambda: olframe.aggregate([[1, 2]], [1], "ml-poly", awake=[[1, 2]]), "awake level 2"),
        (lambda: olframe.Model("ogd").learn_one(X[0]), "needs a label"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(olframe.InputError, match=message):
        call()


def test_kept_weights_reproduce_forecasts_with_sleepers():
    forecasts = np.where(X == 0, np.nan, X)
    for learner in ("ml-poly", SignDescent(), "auto"):
        run = olframe.aggregate(forecasts, Y, learner, keep_weights=True)
        anyone = (X != 0).any(axis=1)
        rebuilt = (run.weights * X).sum(axis=1) + run.bias
        assert rebuilt[anyone] == pytest.approx(run.predictions[anyone])
        assert run.bias[anyone].any() == (learner == "auto")
        assert np.isnan(run.predictions[~anyone]).all()
        assert not run.weights[X == 0].any()


@pytest.mark.parametrize("learner", ["adagrad", SignDescent()])
def test_a_saved_model_carries_on_with_the_same_bits(learner, tmp_path):
    rows = [row | {"id": f"u{t % 90}"} for t, row in enumerate(ROWS["without zeros"])]
    model = olframe.Model(learner)
    one_by_one(model, rows[:70], Y[:70])
    model.predict_one(rows[0], id=("day", 1))
    model.save(tmp_path / "model.olf")
    twins = (
        olframe.load(tmp_path / "model.olf"),
        copy.deepcopy(model),
        pickle.loads(pickle.dumps(model)),
    )
    results = []
    for each in (model, *twins):
        each.learn_one(id=("day", 1), y=2.0)
        results.append(one_by_one(each, rows[70:], Y[70:]))
    assert all(np.array_equal(results[0], result) for result in results[1:])
