"""The commands' work from Python: frames in and out, groups of models, and meters."""

import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import olframe
from olframe.data import samples
from olframe.options import options_of
from tests.jobs.tables import FIT, MIX, dated, table
from tests.test_one_path import LIBRARIES

BANDS = {"target": "load", "time": "date", "by": "region", "quantiles": [0.05, 0.95]}


@pytest.fixture
def regions():
    frame = pd.read_csv(io.StringIO(samples.regions()), parse_dates=["date"])
    return frame[-90:].sample(frac=1, random_state=0)


@pytest.mark.parametrize("library", LIBRARIES)
def test_frames_come_back_with_their_library_and_keys(desk, regions, library):
    given = LIBRARIES[library](regions)
    run = olframe.aggregate(given, **BANDS)
    command = (
        "aggregate --target load --time date --by region --quantiles 0.05,0.95 --weights w.csv"
    )
    result, frames = desk.run(command, regions), {}
    for name in ("predictions", "weights", "coefficients", "scores"):
        frame = run.frame(name)
        assert type(frame) is type(given)
        frames[name] = frame if library == "pandas" else frame.to_pandas()
    for name, written in (("predictions", desk.issued), ("weights", desk.read("w.csv"))):
        assert list(frames[name]) == list(written)
        assert_allclose(frames[name].iloc[:, 2:], written.iloc[:, 2:])
    assert_array_equal(frames["predictions"][["date", "region"]], regions[["date", "region"]])
    assert list(frames["coefficients"]) == ["region", "quantile", "feature", "coefficient"]
    assert frames["scores"]["forecaster"].tolist() == ["auto", *result["rivals"]]
    assert run.final == result["final"]
    experts = regions.iloc[:, 3:].fillna(0).to_numpy()[:, None]
    assert_allclose((run.weights * experts).sum(axis=2) + run.bias, run.predictions)


def test_a_pandas_index_is_kept_and_may_be_the_time(regions):
    indexed = regions.set_index("date")
    run = olframe.aggregate(indexed, **BANDS)
    assert run.frame("predictions").index.equals(indexed.index)
    assert run.frame("weights").index.equals(indexed.index.repeat(2))
    assert_array_equal(run.predictions, olframe.aggregate(regions, **BANDS).predictions)


def test_a_file_and_an_array_give_arrow_tables(desk):
    frame = table(20)
    frame.to_csv("data", index=False)
    x = frame[[*"abc"]].to_numpy()
    for run in (olframe.learn("data", "y"), olframe.learn(x, frame["y"])):
        assert run.frame("predictions") == pa.table({"prediction": run.predictions})
        assert run.frame("coefficients")["coefficient"].to_pylist()[1:] == list(
            run.model.coefficients
        )
        assert run.frame("scores")["loss"].to_pylist() == [run.final["loss"]]
        with pytest.raises(olframe.InputError, match="not 'weights'"):
            run.frame("weights")


def test_arrays_take_the_commands_options_too():
    frame, levels = table(30), np.random.default_rng(0).random((30, 3))
    x, y, weight = frame[[*"abc"]].to_numpy(), frame["y"], np.arange(30) % 3
    by_row = {"awake": levels, "sample_weight": weight, "block": np.arange(30) // 4}
    run = olframe.aggregate(x, y, "ml-poly", bounds=(9, None), **by_row)
    alone = olframe.aggregate(x, y, "ml-poly", **by_row)
    assert alone.predictions.min() < 9
    assert_allclose(run.predictions, alone.predictions.clip(9))


@pytest.mark.parametrize("command", ["aggregate", "learn", "predict"])
def test_every_keyword_is_a_flag_and_a_misspelt_one_is_named(desk, command):
    _, usage, _ = desk.call(f"{command} --help")
    assert all(f"--{field.name.replace('_', '-')}" in usage for _, field in options_of(command))
    with pytest.raises(olframe.InputError, match=r"no option 'encodng'\. Did you mean encoding"):
        getattr(olframe, command)("data", state="s", encodng="utf-8")


def test_a_group_predicts_and_learns_as_its_job_would(desk, regions):
    regions = regions.sort_values("date", kind="stable")
    past, last, final = regions[:-9], regions[-9:-6], regions[-6:]
    whole = olframe.aggregate(regions, learner="ml-poly", **BANDS).predictions
    olframe.aggregate(past, learner="ml-poly", state="s", **BANDS)
    group = pickle.loads(pickle.dumps(olframe.load("s")))
    assert sorted(group.series) == ["coast", "north", "south"]
    kept = group.predict(last)
    assert_allclose(olframe.predict(last, "s").predictions, kept)
    assert_allclose(kept, whole[-9:-6], rtol=0.02)
    row = last.iloc[0].to_dict()
    assert group.predict_one(row) == pytest.approx(dict(zip([0.05, 0.95], whole[-9], strict=True)))
    assert sum(group.named_coefficients(row["region"])[0.95].values()) == pytest.approx(1)
    group.learn_one(row, row["load"])
    with pytest.raises(olframe.RowError, match="row 1"):
        group.partial_fit(last[1:], [1.0, np.inf])
    group.partial_fit(last[1:], last["load"][1:]).save("s")
    desk.run("aggregate --state s", pd.concat([past, final]))
    assert_allclose(desk.issued.iloc[-6:, 2:], whole[-6:])
    with pytest.raises(olframe.InputError, match="no series 'east'"):
        group.predict_one(row | {"region": "east"})


def test_a_run_s_model_remembers_which_rows_it_has_learned(desk):
    frame = table(40)
    olframe.learn(frame[:30], target="y", learner="adagrad").model.save("s")
    assert desk.run("learn --state s", frame)["rows"]["new"] == 10


def test_the_commands_take_meters_and_a_domain(desk):
    frame = table(50).assign(site=["n", "s"] * 25)
    options = "--target y --meter sparsity --meter regret --domain l1-ball:radius=0.5"
    result = desk.run(f"{FIT} {options} --ignore site", frame)
    run = olframe.learn(
        frame[[*"abc"]], frame["y"], "adagrad", meters=["regret"], domain=olframe.L1Ball(0.5)
    )
    assert result["final"]["regret"] == pytest.approx(run.final["regret"])
    assert result["final"]["nonzeros"] == np.count_nonzero(run.iterate[1:])
    assert list(desk.run(f"{FIT} {options} --by site", frame)["meters"]) == ["n", "s"]
    assert "effective_nonzeros" in desk.call(f"{FIT} {options}", frame)[1]


def test_the_summary_s_scores_and_oracles_are_meters(desk):
    frame = table(50)
    result = desk.run(MIX, frame)
    run = olframe.aggregate(
        frame[[*"abc"]].to_numpy(), frame["y"], "ml-poly", meters=["scores", "oracles"]
    )
    assert run.final["rmse"] == pytest.approx(np.sqrt(np.mean((run.predictions - frame["y"]) ** 2)))
    for rival, scores in result["rivals"].items():
        assert run.final[f"{rival}: mape"] == pytest.approx(scores["mape"])


def test_a_model_tells_its_meters_and_subscribers_of_every_round():
    class Counter:
        rounds = finished = 0

        def olframe_rounds_played(self, event):
            self.rounds += len(event.batch)

        def olframe_run_finished(self, event):
            self.finished += 1

    frame = table(30).assign(town=["Bern", "Sion", "Chur"] * 10)
    x, y, counter = frame.drop(columns="y"), frame["y"], Counter()
    model = olframe.Model("adagrad", meters=["regret", "scores"], subscribers=[counter])
    for t, row in enumerate(x[:20].to_dict("records")):
        model.predict_one(row, id=t)
        model.learn_one(id=t, y=y[t]) if t % 2 else model.learn_one(row, y[t])
    with pytest.raises(olframe.RowError):
        model.partial_fit(x[20:], [*y[20:29], np.inf])
    model.partial_fit(x[20:], y[20:])
    expected = olframe.learn(x, y, "adagrad", meters=["regret", "scores"])
    assert model.readings() == pytest.approx(expected.final)
    assert_allclose(model.finish().curves["loss"], expected.curves["loss"])
    assert (counter.rounds, counter.finished) == (30, 1)


def test_a_refused_frame_leaves_no_new_column_or_category():
    frame = dated(table(10)).assign(town="Bern")
    model = olframe.Model("adagrad").partial_fit(frame.drop(columns="y"), frame["y"])
    before = model.named_coefficients
    with pytest.raises(olframe.RowError):
        model.partial_fit(frame.assign(town="Sion", d=1.0), [1.0] * 9 + [np.inf])
    assert model.named_coefficients == before
