"""Two labels take the same sides in a daily job as in one run over all its rows."""

import io
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import olframe

FIT = "learn --target y --loss logistic --learner adagrad"
SAME = {"rtol": 1e-9, "atol": 1e-12}


def days(first, second):
    """Three days of 30 rows, and only the last has the second label."""
    random = np.random.default_rng(0)
    x = random.normal(size=90).round(3)
    y = np.where((x > 0) & (np.arange(90) >= 60), second, first)
    return pd.DataFrame({"t": np.arange(90), "shop": ["a", "b"] * 45, "x": x, "y": y})


@pytest.mark.parametrize("options", ["", "--time t --by shop", "--time t --block 4 --delay 1"])
@pytest.mark.parametrize(("first", "second"), [("ok", "fraud"), ("fraud", "ok"), (1, 2), (2, 1)])
def test_daily_files_end_as_the_backtest_does(desk, options, first, second):
    table, command = days(first, second), f"{FIT} {options}"
    whole = desk.run(command, table)
    expected = desk.issued["prediction"]
    assert "may change" in desk.run(f"{command} --state s", table[:30])["notes"][0]
    desk.run("learn --state s", table[30:60])
    assert desk.run("learn --state s", table[60:])["notes"][0] == whole["notes"][0]
    assert_allclose(desk.issued["prediction"], expected[60:], **SAME)


def test_experts_are_weighed_as_forecasts_of_the_class_that_turns_out_positive(desk):
    table = days(2, 1).assign(high=0.9, low=0.2)[["high", "low", "y"]]
    command = "aggregate --target y --loss logistic --learner ewa"
    expected = desk.forecasts(command, table)
    desk.run(f"{command} --state s", table[:60])
    assert_allclose(desk.forecasts("aggregate --state s", table), expected, **SAME)
    assert expected[59] > 0.8


@pytest.mark.parametrize("option", ["--positive fraud", "--positive ok", "--classes ok,fraud"])
def test_a_later_run_may_still_choose_the_side_of_a_lone_label(desk, option):
    table = days("ok", "fraud")
    expected = desk.forecasts(f"{FIT} {option}", table)
    desk.run(f"{FIT} --state s", table[:30])
    desk.run(f"learn --state s {option}", table[30:60])
    assert_allclose(desk.forecasts("learn --state s", table[60:]), expected[60:], **SAME)
    other = "fraud" if option == "--positive ok" else "ok"
    assert "made with the positive class" in desk.refusal(
        f"learn data --state s --positive {other}"
    )


def test_a_job_carries_on_from_a_model_that_has_met_one_label(desk):
    table = days("ok", "fraud")[["x", "y"]]
    expected, model = desk.forecasts(FIT, table), olframe.Model("adagrad", "logistic")
    model.partial_fit(table[["x"]][:30], table["y"][:30]).save("s")
    desk.run("learn --target y --state s", table[30:60])
    assert_allclose(desk.forecasts("learn --state s", table[60:]), expected[60:], **SAME)


def test_piped_days_agree_too(desk, monkeypatch):
    table = days("ok", "fraud")
    expected = desk.forecasts(FIT, table)
    for day in (table[:60], table[60:]):
        piped = io.BufferedReader(io.BytesIO(day.to_csv(index=False).encode()))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        issued = desk.forecasts(f"{FIT} - --state s")
    assert_allclose(issued, expected[60:], **SAME)


def test_a_label_that_first_comes_deep_in_a_file_takes_its_usual_side(desk):
    Path("long").write_text("x,y\n" + "0.123456789012345,2\n" * 500_000 + "1,1\n")
    status, out, _ = desk.call(f"{FIT} long")
    assert status == 0
    assert "the positive class is '2'" in out


def test_declared_classes_have_a_probability_from_the_first_row(desk):
    command = "learn --target y --loss softmax --learner adagrad --state s"
    desk.run(f"{command} --classes 3,1,2", "x,y / 1,1 / 2,1")
    assert desk.issued.iloc[0, 1:].to_dict() == dict.fromkeys(["p:3", "p:1", "p:2"], 1 / 3)
    assert olframe.load("s").classes == [3, 1, 2]
    desk.run(f"{command} --classes 3 --classes 1 --classes 2", "x,y / 3,2")
    assert "made with --classes 3,1,2" in desk.refusal(f"{command} --classes 1,2", "x,y / 4,2")
