import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import olframe
from olframe.data import source
from tests.jobs.tables import FIT, MIX, table


def coefficients(desk, command, data):
    desk.run(f"{command} --coefficients c.csv", data)
    return dict(pd.read_csv("c.csv", dtype={"feature": str}).values)


def test_an_index_is_the_same_feature_in_every_file(desk):
    first = coefficients(desk, f"{FIT} --no-intercept --state s", "1 0:1 2:1")
    assert set(first) == {"0", "2"}
    assert desk.forecasts(f"{FIT} --state s", "1 2:1")[0] == first["2"]


def test_short_rows_work_and_a_new_index_grows_the_model(desk):
    desk.run(f"{FIT} --state s", "1 1:1 3:1")
    grown = coefficients(desk, f"{FIT} --state s", "0 1:1 / 0 4:1")
    assert set(grown) == {"(intercept)", "1", "3", "4"}


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("-1", "+1"), ("ham", "spam")])
def test_any_two_labels_give_the_same_probabilities(desk, no, yes):
    command, data = f"{FIT} --loss logistic", "{1} 1:1 / {0} 2:1 / {1} 1:1 / {0} 2:1"
    expected = desk.forecasts(command, data.format(-1, 1))
    assert expected[3] < 0.5 < expected[2] < 1
    result = desk.run(command, data.format(no, yes))
    assert_array_equal(desk.issued["prediction"], expected)
    assert f"the positive class is '{yes.lstrip('+')}'" in result["notes"][0]
    assert_allclose(
        desk.forecasts(f"{command} --positive={no}", data.format(no, yes)), 1 - expected
    )
    assert "line 5" in desk.refusal(command, f"{data.format(no, yes)} / maybe 1:1")


def test_a_huge_value_is_refused_by_line_and_leaves_the_state(desk, tmp_path):
    desk.run(f"{FIT} --state s", "1 1:2")
    before = (tmp_path / "s").read_bytes()
    assert "line 2, column '1'" in desk.refusal(f"{FIT} --state s", "1 1:1 / 1 1:1e200")
    assert (tmp_path / "s").read_bytes() == before


def test_a_tiny_value_leaves_finite_weights(desk):
    assert np.isfinite(list(coefficients(desk, FIT, "-1 1:1e-170 / 1 1:1").values())).all()


def test_a_far_index_works_and_one_past_the_limit_is_refused(desk):
    assert "5000000" in coefficients(desk, FIT, "1 5000000:1 / " * 1000)
    assert "line 2: index 99999999999 is past" in desk.refusal(FIT, "1 1:1 / 1 99999999999:1")
    hashed = coefficients(desk, f"{FIT} --hash-bits 4", "1 1:1 / 1 99999999999:1")
    assert set(hashed) == {"(intercept)", "hash:1", "hash:15"}


def test_a_learner_that_needs_d_squared_memory_refuses_with_its_estimate(desk):
    row = " ".join(["1", *(f"{100 * k}:1" for k in range(1, 30_000))])
    message = desk.refusal("learn --learner ridge", row)
    assert "ridge cannot grow to fit data" in message
    assert "GiB of memory" in message


def test_categories_are_their_indicator_columns(desk, monkeypatch):
    frame = table(300)
    frame["town"] = np.random.default_rng(1).choice(["Bern", "Sion", "Chur"], 300)
    frame["shop"] = frame.index % 4
    frame.loc[5, "a"] = frame.loc[6, "town"] = np.nan
    spelt = pd.get_dummies(frame, columns=["town", "shop"], prefix_sep="=", dtype=float)
    expected = coefficients(desk, f"{FIT} --target y", spelt)
    monkeypatch.setattr(source, "CHUNK_BYTES", 300)
    command = f"{FIT} --target y --categorical SHOP"
    assert coefficients(desk, command, frame) == pytest.approx(expected)
    hashed = coefficients(desk, f"{command} --hash-bits 12", frame)
    assert sorted(hashed.values()) == pytest.approx(sorted(expected.values()))


def test_missing_features_are_counted_and_add_nothing(desk):
    zeros = desk.forecasts(f"{FIT} --target y", "y,a,b / 1,0,2 / 2,1,0 / 3,0,1 / 1,1,1")
    result = desk.run(f"{FIT} --target y", "y,a,b / 1,,2 / 2,1,NA / 3,nan,1 / 1,1,1")
    assert_array_equal(desk.issued["prediction"], zeros)
    assert result["rows"]["missing_values"] == 3


def test_a_row_of_weight_zero_is_as_if_absent(desk):
    frame = table(30).assign(w=np.arange(30) % 3)
    command = f"{FIT} --target y --sample-weight w"
    result, issued = desk.run(command, frame), desk.issued["prediction"]
    assert_array_equal(desk.forecasts(command, frame[frame["w"] > 0]), issued[frame["w"] > 0])
    loss = np.average((issued - frame["y"]) ** 2, weights=frame["w"])
    assert result["final"]["loss"] == pytest.approx(loss)
    assert "row 2, column 'w': a sample weight" in desk.refusal(command, frame.assign(w=-1))


def test_coefficients_keep_full_precision_and_only_zero_is_zero(desk):
    found = coefficients(
        desk, "learn --target y --learner ogd:step=1 --no-intercept", "y,a,b,c / 0.3,1,1e-10,0"
    )
    assert found["b"] == found["a"] * 1e-10 != 0 == found["c"]


def test_predict_reads_the_state_and_leaves_it(desk, tmp_path):
    frame = table(30).assign(town=["Bern", "Sion"] * 15)
    fitted = coefficients(desk, f"{FIT} --target y --state s --delay 2", frame)
    before = (tmp_path / "s").read_bytes()
    status, out, _ = desk.call("predict --state s", "town,c,b,a,id / Sion,1,0,0,7 / Chur,0,0,2,8")
    expected = (
        np.array([fitted["town=Sion"] + fitted["c"], 2 * fitted["a"]]) + fitted["(intercept)"]
    )
    assert (status, out.split()[0]) == (0, "prediction")
    assert_allclose(np.array(out.split()[1:], float), expected)
    assert "lacks the model's column 'c'" in desk.refusal(
        "predict --state s", "town,a,b / Sion,1,2"
    )
    assert (tmp_path / "s").read_bytes() == before


def test_predict_gives_the_forecast_that_aggregate_would(desk):
    frame = table(31).assign(site="north")
    expected = desk.forecasts(f"{MIX} --by site", frame)[-1]
    desk.run(f"{MIX} --by site --state s", frame[:30])
    assert desk.call("predict --state s --predictions p.csv", frame[30:])[0] == 0
    assert desk.read("p.csv").values.tolist() == [["north", expected]]
    assert "no series 'east'" in desk.refusal("predict --state s", frame.assign(site="east"))


def test_a_pipe_can_be_resumed(desk, monkeypatch):
    frame = table(40)
    whole = desk.forecasts(f"{FIT} --target y", frame)
    for rows in (25, 40):
        frame[:rows].to_csv("piped", index=False)
        with open("piped") as piped:
            monkeypatch.setattr(sys, "stdin", piped)
            result = desk.run(f"{FIT} - --target y --state s")
    assert result["rows"]["new"] == 15
    assert_array_equal(desk.issued["prediction"], whole)


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ("", "y,a / 1,2", "name the column to predict with --target"),
        ("--target y", "1 1:1", "no column for --target"),
        ("--target y", "y,a / yes,2", "give --loss logistic"),
        ("--target y", "y,a / 1,2 / 1,inf", "row 3, column 'a': the number is infinite"),
        ("--target y", "y,a / 1,12% / 1,0.3", "'0.3' is no number like the rest"),
        ("--target y --hash-bits 4", "y,a / 1,2", "--hash-bits applies to categories"),
        ("--target y --categorical y", "y,a / 1,2", "cannot be --categorical"),
    ],
)
def test_refusals(desk, options, data, message):
    assert message in desk.refusal(f"{FIT} {options}", data)


@pytest.mark.parametrize(
    ("command", "learner", "env"),
    [
        (
            f"{MIX} forecasts.csv".replace(" y ", " load "),
            "ml-poly",
            "forecasts.csv,target=load,experts=true",
        ),
        (
            f"{FIT} rents.csv --target rent --ignore age",
            "adagrad",
            "rents.csv,target=rent,ignore=age",
        ),
        (f"{FIT} messages.libsvm --loss logistic", "adagrad", "messages.libsvm,loss=logistic"),
    ],
)
def test_the_table_environment_plays_the_samples_as_the_commands_do(desk, command, learner, env):
    assert desk.call("sample")[0] == 0
    result, run = desk.run(command), olframe.play(learner, f"table:path={env}", meters=[])
    assert (run.rounds, run.final["loss"]) == (
        result["rounds"],
        pytest.approx(result["final"]["loss"]),
    )


def test_sample_overwrites_nothing(desk, tmp_path):
    (tmp_path / "rents.csv").write_text("mine")
    assert "rents.csv exists" in desk.refusal("sample")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_state_file_serves_python_and_the_command_line(desk):
    frame = table(40).assign(town=["Bern", "Sion"] * 20)
    rows = frame.drop(columns="y")
    desk.run(f"{FIT} --target y --state job", frame)
    model = olframe.learn(rows, frame["y"], learner="adagrad").model
    model.save("model")
    assert_allclose(olframe.load("job").predict(rows), model.predict(rows))
    assert desk.call("predict --state model --predictions p.csv", rows)[0] == 0
    assert_allclose(desk.read("p.csv")["prediction"], model.predict(rows))


@pytest.mark.parametrize("command", [MIX, f"{FIT} --target y"])
def test_out_saves_a_report_that_names_the_columns(desk, tmp_path, command):
    frame = table(40).rename(columns={"a": "<b>wind"}).assign(town=["Bern", "Sion"] * 20)
    assert desk.call(f"{command} --out out --state out/s", frame)[0] == 0
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;b&gt;wind" in page
    assert "<b>wind" not in page
