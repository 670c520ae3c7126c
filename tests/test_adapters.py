import random
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import checks as river_checks, datasets, evaluate, metrics
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.utils import shuffle
from sklearn.utils.estimator_checks import check_estimator

import olframe
import olframe.river
import olframe.sklearn


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("cls", [olframe.sklearn.Regressor, olframe.sklearn.Classifier])
def test_scikit_learns_checks_pass(cls):
    results = check_estimator(cls(), on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("cls", [olframe.river.Regressor, olframe.river.Classifier])
def test_rivers_checks_pass(cls):
    random.seed(0)
    river_checks.check_estimator(cls())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_regressor_learns_what_a_model_learns(form):
    generator = np.random.default_rng(0)
    x, weights = generator.normal(size=(60, 3)), generator.random(60)
    y = x @ [1, 0, -2] + 5
    regressor = olframe.sklearn.Regressor("adagrad:step=1", "huber")
    regressor.fit(form(x), -y).fit(form(x[:20]), y[:20])
    regressor.partial_fit(form(x[20:]), y[20:], weights[20:])
    weights[:20] = 1
    model = olframe.Model("adagrad:step=1", "huber").partial_fit(x, y, weights)
    np.testing.assert_allclose(regressor.predict(form(x)), model.predict(x))
    np.testing.assert_allclose(x @ regressor.coef_ + regressor.intercept_, model.predict(x))


def test_the_classifier_takes_several_classes_that_arrive_in_turn():
    iris = load_iris()
    x, y = shuffle(iris.data, iris.target_names[iris.target], random_state=0)
    classifier = olframe.sklearn.Classifier().partial_fit(x[:1], y[:1], iris.target_names)
    assert classifier.partial_fit(x[1:], y[1:]).score(x, y) > 0.85
    with pytest.raises(olframe.InputError, match="'rose' is not among"):
        classifier.partial_fit(x[:1], ["rose"])


@pytest.mark.parametrize(("loss", "count"), [("logistic", 3), ("softmax", 2), ("softmax", 3)])
def test_the_classifier_is_one_multinomial_model(loss, count):
    x, y = shuffle(*(part[: 50 * count] for part in load_iris(return_X_y=True)), random_state=0)
    classifier = olframe.sklearn.Classifier("adagrad", loss).fit(x, y)
    model = olframe.Model("adagrad", "softmax", classes=range(count)).partial_fit(x, y)
    np.testing.assert_allclose(classifier.predict_proba(x), model.predict(x))
    assert np.array_equal(classifier.predict(x), model.predict(x).argmax(axis=1))
    scores = x @ classifier.coef_.T + classifier.intercept_
    np.testing.assert_allclose(classifier.decision_function(x), scores.squeeze())


@pytest.mark.parametrize("library", [pd, pl])
def test_rivers_classifier_meets_a_third_class_by_rows_or_by_frames(library):
    x, y = load_iris(return_X_y=True, as_frame=True)
    order = np.r_[shuffle(np.arange(100), random_state=0), 100:150]
    rows, y = x.sort_index(axis=1).iloc[order].to_dict("records"), y[order].tolist()
    model = olframe.Model("adagrad", "softmax")
    by_rows, by_frames = (olframe.river.Classifier("adagrad") for _ in range(2))
    for row, label in zip(rows, y, strict=True):
        model.learn_one(row, label)
        by_rows.learn_one(row, label)
    for part in (slice(0, 60), slice(60, 120), slice(120, 150)):
        by_frames.learn_many(library.DataFrame(rows[part]), library.Series(y[part]))
    expected = model.predict_one(rows[0])
    assert by_rows.predict_proba_one(rows[0]) == expected
    chances = by_frames.predict_proba_many(library.DataFrame(rows[:2]))
    assert chances.to_numpy()[0] == pytest.approx(list(expected.values()))
    assert by_frames.predict_many(library.DataFrame(rows))[0] == max(expected, key=expected.get)


def test_features_may_name_a_frames_columns_in_both_libraries():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["a", "b"])
    y, options = frame["a"] * frame["b"], {"features": "cross:columns=a*b"}
    regressor = olframe.sklearn.Regressor("adagrad:step=1", **options).fit(frame, y)
    assert regressor.score(frame, y) > 0.99
    classifier = olframe.sklearn.Classifier("adagrad:step=1", **options).fit(frame, y > 0)
    assert classifier.score(frame, y > 0) > 0.9
    online = olframe.river.Regressor("adagrad:step=1", **options)
    online.learn_many(frame, y)
    assert online.model.named_coefficients == pytest.approx(regressor.model_.named_coefficients)


def test_the_hinge_loss_gives_no_probabilities():
    assert not hasattr(olframe.sklearn.Classifier(loss="hinge"), "predict_proba")
    with pytest.raises(olframe.InputError, match="gives probabilities"):
        olframe.river.Classifier(loss="hinge")


def test_a_loss_of_the_wrong_kind_is_refused():
    with pytest.raises(olframe.InputError, match="regressor cannot use"):
        olframe.sklearn.Regressor(loss="logistic").fit([[0], [1]], [0, 1])
    with pytest.raises(olframe.InputError, match="regressor cannot use"):
        olframe.river.Regressor(loss="logistic")


def test_river_measures_the_loss_that_the_model_does():
    classifier = olframe.river.Classifier()
    loss = evaluate.progressive_val_score(datasets.Phishing(), classifier, metrics.LogLoss())
    rows = datasets.Phishing().n_samples  # river leaves out the first, which costs ln 2.
    total = rows * classifier.model.mean_loss - np.log(2)
    assert loss.get() == pytest.approx(total / (rows - 1), rel=1e-6)
    assert loss.get() < 0.35


def test_olframe_itself_imports_neither_package():
    code = (
        "import sys, olframe; [getattr(olframe, name) for name in olframe.__all__];"
        "sys.exit(bool({'sklearn', 'river'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
