"""Derived columns, and every route by which rows reach them."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import olframe
from olframe.data import table
from tests.benchmarks import features_data
from tests.features.tables import records, shop
from tests.features.test_frozen import BY_HAND
from tests.test_one_path import LIBRARIES, SAME, in_turn


def names_after(rows, features, **options):
    model = olframe.Model("adagrad", features=features, **options)
    for row in rows:
        model.learn_one(row, 1.0)
    return list(model.named_coefficients)


@pytest.mark.parametrize(
    ("features", "delay", "options"),
    [(["auto"], 0, {}), (["auto"], 2, {}), (BY_HAND, 1, {}), (BY_HAND, 0, {"hash_bits": 8})],
)
def test_every_route_gives_the_same_predictions(desk, monkeypatch, features, delay, options):
    frame, y = shop(300, seed=delay)
    whole, half = frame.assign(y=y), 140
    flags = "".join(f" --features {it}" for it in features) + " --hash-bits 8" * bool(options)
    command = f"learn --target y --learner adagrad --delay {delay}{flags}"
    expected = desk.forecasts(command, whole)
    options = {"learner": "adagrad", "features": features, **options}

    for convert in LIBRARIES.values():
        run = olframe.learn(convert(frame), y, delay=delay, **options)
        assert_allclose(run.predictions, expected, **SAME)
    typed = frame.assign(when=pd.to_datetime(frame["when"]))
    for rows in records(frame), records(typed):
        model = olframe.Model(**options)
        early = in_turn(model, rows[:half], y, delay)
        model.save("model.olf")
        late = in_turn(olframe.load("model.olf"), rows[half:], y, delay, half)
        assert_allclose(early + late, expected, **SAME)

    desk.run(f"{command} --state job.olf", whole[:half])
    assert_allclose(desk.forecasts(f"{command} --state job.olf", whole), expected, **SAME)
    monkeypatch.setattr(table, "PAGE_CELLS", 1)
    monkeypatch.setattr(table, "SAMPLE_ROWS", 37)
    assert_allclose(olframe.learn(typed, y, delay=delay, **options).predictions, expected, **SAME)


def test_a_label_in_a_block_moves_no_forecast_of_that_block():
    frame, y = shop(200)
    first, second = (
        olframe.learn(frame, labels, "adagrad", features="auto", block=24).predictions
        for labels in (y, y + 5 * (np.arange(200) >= 96))
    )
    assert np.flatnonzero(first != second)[0] == 120


def test_each_feature_has_a_readable_name():
    row = {
        "user": "ann",
        "n": 2.0,
        "note": "Free, FREE prize… हिंदी",
        "at": "2024-02-29 18:30+02:00",
    }
    features = ["words:column=note,pairs=true", "calendar", "cross:columns=n*user*hour(at)"]
    assert names_after([row], features) == [
        *("n", "user=ann", "words(note)=free", "words(note)=prize", "words(note)=हिंदी"),
        *("words(note)=free free", "words(note)=free prize", "words(note)=prize हिंदी"),
        *("hour(at)=18", "weekday(at)=Thu", "month(at)=Feb", "n*user*hour(at)=ann*18"),
    ]


def test_a_cross_is_the_column_that_one_would_make_by_hand():
    frame, y = shop(200, gaps=0)
    frame = frame[["price", "size", "town", "item"]]
    made = frame.assign(a=frame["price"] * frame["size"], b=frame["town"] + frame["item"])
    features = ["cross:columns=price*size", "cross:columns=town*item"]
    crossed = olframe.learn(frame, y, "adagrad", features=features)
    assert_allclose(crossed.predictions, olframe.learn(made, y, "adagrad").predictions, **SAME)


def test_hashing_bounds_a_cross():
    rows = [{"a": f"u{k % 20}", "b": f"i{k // 20}"} for k in range(400)]
    assert sum("#" in name for name in names_after(rows, "cross:columns=a*b,bits=3")) == 8


def test_free_text_is_read_as_words_and_long_names_are_not(desk):
    frame, y = features_data.messages(1500)
    names = ["United States of America", "Isle of Man", "Trinidad and Tobago"]
    frame = frame.assign(country=np.resize(names, len(y)), y=y)
    command = "learn --target y --loss logistic --learner adagrad"
    words, whole = (desk.run(command + it, frame) for it in ("", " --categorical message"))
    assert {"read as words: 'message'", "read as categories: 'country'"} <= set(words["notes"])
    assert words["final"]["loss"] < 0.7 * whole["final"]["loss"]


def test_a_key_that_opens_with_a_short_text_becomes_words_later():
    texts = ["Ok", *features_data.messages(40)[0]["message"]]
    names = names_after([{"m": text} for text in texts], ())
    assert sum(name.startswith("m=") for name in names) == 19
    assert "words(m)=w0" in names


def test_a_state_that_read_text_as_categories_goes_on_so(desk):
    frame, y = features_data.messages(80)
    frame = frame.assign(y=y)
    desk.run("learn --target y --learner adagrad --categorical message --state s", frame[:30])
    saved = olframe.load("s").__getstate__()
    del saved["schema"]["derivation"]  # Format 1 has none.
    saved["schema"]["options"]["categorical"] = ()
    (model := olframe.Model.__new__(olframe.Model)).__setstate__(saved)
    model.partial_fit(frame[30:50].drop(columns="y"), y[30:50])
    in_turn(model, records(frame[50:].drop(columns="y")), y[50:])
    assert list(model.named_coefficients) == [f"message={it}" for it in frame["message"]]


@pytest.mark.parametrize(
    "cell",
    ["25/12/2023 6pm", datetime.datetime(2023, 12, 25, 18), np.datetime64("2023-12-25T18:00")],
)
def test_dates_are_read_however_they_are_written(cell):
    assert names_after([{"t": cell}], "calendar") == [
        "hour(t)=18",
        "weekday(t)=Mon",
        "month(t)=Dec",
    ]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cross:columns=town*Item", "names 'Item', which is not among.*Did you mean 'item'"),
        ("cross:columns=town*y", "names 'y', which is not among the features"),
        ("cross:columns=town", "two or more"),
        ("cross:columns=town*when", r"cross hour\(when\)"),
        ("curve:column=town", "holds categories, not numbers"),
        ("words:column=price", "holds numbers, not text"),
        ("calendar:column=town", "not dates"),
        ("splines", "no feature is named"),
    ],
)
def test_a_spec_that_does_not_fit_the_table_is_refused(spec, message):
    frame, y = shop(30)
    with pytest.raises(olframe.InputError, match=message):
        olframe.learn(frame.assign(y=y), target="y", learner="adagrad", features=spec)


def test_other_refusals_say_what_to_do():
    frame, y = shop(30, gaps=0)
    dated = frame.assign(when=["2024-01-31"] * 29 + ["2024-02-31"])
    model = olframe.Model("adagrad", features="calendar")
    with pytest.raises(
        olframe.InputError, match=r"row 29, column 'when'.*no time that can be read"
    ):
        model.partial_fit(dated, y)
    assert not model.schema.derivation.columns
    with pytest.raises(olframe.InputError, match="have one of that name"):
        model.partial_fit(frame.assign(**{"hour(when)": 1.0}), y)
    with pytest.raises(olframe.InputError, match="needs named columns"):
        olframe.learn(np.eye(3), np.ones(3), features="cross:columns=0*1")
    with pytest.raises(olframe.InputError, match="first row lacks"):
        names_after([{"a": "x"}], "cross:columns=a*b")
    with pytest.raises(olframe.InputError, match="bounded domain"):
        olframe.learn(frame, y, "ogd", features="auto", domain="l2-ball")
