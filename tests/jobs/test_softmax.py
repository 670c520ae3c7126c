"""Any number of classes, through the commands."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import olframe
from olframe.data import source
from olframe.engine import pacing

RNG = np.random.default_rng(0)
X = RNG.normal(size=(240, 2)).round(3)
CLASSES = np.array(["=sum", "ash", "oak, red", "yew"])
SCORES = X @ [[2, 0, -2, 0], [0, 2, 0, -2]] + RNG.gumbel(size=(240, 4))
SCORES[:150, 1] = -np.inf
TABLE = pd.DataFrame({"t": range(240), "a": X[:, 0], "b": X[:, 1], "y": CLASSES[SCORES.argmax(1)]})
COLUMNS = [f"p:{name}" for name in CLASSES]
LEARN = "learn --target y --time t --loss softmax"


def chances(desk):
    return desk.issued.reindex(columns=COLUMNS).fillna(0).to_numpy()


def test_the_file_and_the_summary_agree_with_each_other_and_with_arrays(desk):
    summary = desk.run(f"{LEARN} --coefficients coefficients.csv", TABLE)
    assert list(desk.issued) == ["t", "prediction", *COLUMNS]
    run = olframe.learn(X, TABLE["y"], loss="softmax")
    assert_allclose(desk.issued[COLUMNS], run.predictions, atol=1e-12)
    likeliest = desk.issued["prediction"].replace("'=sum", "=sum")
    assert summary["final"]["accuracy"] == pytest.approx(np.mean(likeliest == TABLE["y"]))
    own = chances(desk)[range(240), SCORES.argmax(1)]
    assert np.count_nonzero(own == 0) == summary["rows"]["of_a_new_class"] == 4
    total = np.log([1, 2, 3, 4]).sum() - np.log(own[own > 0]).sum()
    assert summary["final"]["loss"] == pytest.approx(total / 240)
    slope = desk.read("coefficients.csv").set_index(["class", "feature"]).loc["yew", "b"].item()
    assert slope == pytest.approx(summary["coefficients"]["yew"]["b"])
    assert slope == pytest.approx(run.model.coefficients[3, 1])
    status, out, _ = desk.call(f"{LEARN} --out report", TABLE)
    assert (status, "accuracy" in out, "yew: b" in out) == (0, True, True)


@pytest.mark.parametrize("late", ["", "--block 7", "--delay 3"])
def test_a_class_may_come_in_a_later_run_or_page(desk, monkeypatch, late):
    command = f"{LEARN} --learner adagrad {late}"
    whole = desk.run(command, TABLE)
    expected = chances(desk)
    for stop in (100, 153, 240):
        today = (
            TABLE[:stop].assign(y=TABLE["y"].where(TABLE["t"] != stop - 1)) if stop < 240 else TABLE
        )
        daily = desk.run(f"{command} --state job.olf", today)
        assert_allclose(chances(desk), expected[:stop], atol=1e-12)
    assert daily["final"] == pytest.approx(whole["final"])
    monkeypatch.setattr(source, "CHUNK_BYTES", 500)
    desk.run(command, TABLE)
    assert_allclose(chances(desk), expected, atol=1e-12)


def test_predict_gives_the_model_that_python_loads(desk):
    desk.run(f"{LEARN} --learner adagrad --state job.olf", TABLE)
    model = olframe.load("job.olf")
    expected = softmax(X @ model.coefficients.T + model.intercept, axis=1)
    assert desk.call("predict --state job.olf --predictions issued.csv", TABLE)[0] == 0
    assert_allclose(desk.read("issued.csv")[COLUMNS], expected)
    run = olframe.predict(pl.from_pandas(TABLE), "job.olf")
    assert_allclose(run.predictions, expected)
    assert run.frame("predictions")["prediction"].to_list() == list(CLASSES[expected.argmax(1)])


def test_libsvm_labels_are_integers_and_play_takes_them(desk):
    labels = SCORES.argmax(1) * 5 - 1
    lines = [f"{label:+} 0:{a} 1:{b}\n" for label, (a, b) in zip(labels, X, strict=True)]
    Path("rows.svm").write_text("".join(lines))
    run = olframe.learn("rows.svm", learner="adagrad", loss="softmax")
    assert run.model.classes == [-1, 4, 9, 14]
    assert_allclose(run.predictions, olframe.learn(X, labels, "adagrad", "softmax").predictions)
    played = olframe.play("adagrad", "table:path=rows.svm,loss=softmax")
    assert played.final == pytest.approx({"loss": run.final["loss"]})


def test_a_column_of_ids_is_refused(desk):
    refusal = desk.refusal("learn --target t --ignore y --loss softmax", TABLE)
    assert "240 new classes" in refusal


@pytest.mark.parametrize("late", [{}, {"delay": 3}])
def test_each_series_learns_what_it_would_alone(desk, monkeypatch, late):
    table = TABLE.assign(shop=np.where((TABLE["t"] % 2 == 0) & (TABLE["y"] != "yew"), "n", "s"))
    command = f"{LEARN} --by shop --learner adagrad --meter scores" + " --delay 3" * bool(late)
    monkeypatch.setattr(pacing, "NOTED_NUMBERS", 300)
    desk.run(f"{command} --state job.olf", table[:120])
    summary, group = desk.run(f"{command} --state job.olf", table), olframe.load("job.olf")
    assert group.classes == list(CLASSES)
    for shop, own in table.groupby("shop"):
        run = olframe.learn(own[["a", "b"]], own["y"], "adagrad", "softmax", **late)
        columns = np.isin(CLASSES, run.model.classes)
        assert_allclose(chances(desk)[own.index][:, columns], np.nan_to_num(run.predictions))
        assert_allclose(group.predict(own)[:, columns], run.model.predict(own[["a", "b"]]))
        assert list(summary["coefficients"][shop]) == run.model.classes
        row = {"a": 1.0, "b": 2.0}
        for model, key in ((group, {"shop": shop}), (run.model, {})):
            model.learn_one(row | key, "elm")
        assert group.predict_one(row | {"shop": shop}) == pytest.approx(run.model.predict_one(row))
        assert group.named_coefficients(shop)["elm"]["b"] > 0
        group = olframe.load("job.olf")
    before = group.predict(table)
    with pytest.raises(olframe.RowError):
        group.learn_one({"shop": "n", "a": 1e60, "b": 0.0}, "elm")
    assert_allclose(pickle.loads(pickle.dumps(group)).predict(table), before)


def test_a_delay_may_be_a_length_of_time(desk):
    days = TABLE.assign(t=pd.date_range("2024-01-01", periods=240))
    desk.run(f"{LEARN} --learner adagrad --delay 3", days)
    counted = chances(desk)
    desk.run(f"{LEARN} --learner adagrad --delay 3d", days)
    assert_allclose(chances(desk), counted)
