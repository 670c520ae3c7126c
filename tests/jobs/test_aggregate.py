import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from olframe.data import source
from tests.jobs.tables import MIX, Poly, dated, table


@pytest.mark.parametrize("name", ["electric_load", "tennis_sleeping"])
@pytest.mark.parametrize("loss", ["square", "absolute", "pinball:tau=0.9"])
def test_ml_poly_matches_opera(desk, shared, name, loss):
    opera = desk.read(shared / f"reference/opera/{name}_MLpol_{loss.replace(':tau=', '')}.csv")
    ours = desk.forecasts(f"{MIX} {shared}/data/experts/{name}.csv --loss {loss} --weights w.csv")
    assert_allclose(ours, opera.pop("prediction"), rtol=1e-9)
    if loss == "square":
        assert_allclose(desk.read("w.csv").add_prefix("w_")[opera.columns], opera, 1e-9, 1e-11)


def test_the_summary_sets_the_mix_beside_operas_oracles(desk, shared):
    opera = desk.read(shared / "reference/experts_rmse.csv").set_index(["table", "method"])["rmse"]
    result = desk.run(f"{MIX} {shared}/data/experts/electric_load.csv")
    rivals, opera = result["rivals"], opera["electric_load"]
    del rivals["median"]
    assert list(rivals)[4:] == ["best shifting"]
    expected = opera[["uniform", "best_expert", "best_convex", "best_linear"]]
    assert_allclose([scores["rmse"] for scores in rivals.values()][:4], expected, rtol=1e-6)
    regret = 112 * (opera["MLpol"] ** 2 - opera["best_convex"] ** 2)
    assert result["final"]["regret"] == pytest.approx(regret, rel=1e-4)


def test_a_sleeping_best_expert_is_charged_the_mean_of_those_awake(desk):
    result = desk.run(MIX, "y,a,b,c / 0,0,4,6 / 0,,2,4 / 0,0,5,5")
    assert result["rivals"]["best expert"]["loss"] == pytest.approx(3**2 / 3)
    assert "the best expert is 'a'" in result["notes"]


def test_identical_experts_tie_the_same_way_every_time(desk):
    frame = table(30).assign(c=lambda it: it["a"])
    first, again = desk.run(MIX, frame), desk.run(MIX, frame)
    assert first == again
    assert len(first["rivals"]) == 6


def test_negative_regret_is_shown_with_its_comparator(desk):
    frame = table(400, experts="ab")
    frame.loc[:199, "a"] += 5
    frame.loc[200:, "b"] += 5
    _, out, _ = desk.call("aggregate --target y --learner fixed-share", frame)
    assert "regret against the best convex mix: -" in out


@pytest.mark.parametrize(
    ("data", "weights"),
    [
        ("y,a / 1,2 / 3,4", [[1], [1]]),
        ("y,a,b / 1,1,1 / 2,2,2", [[0.5, 0.5]] * 2),
        ("y,a,b / 1,2,2 / 1,2,2 / 1,1,3", [[0.5, 0.5]] * 3),
        ("y,a,b / 1,1, / 2,, / 3,3,3", [[1, 0], [0, 0], [0.5, 0.5]]),
    ],
)
def test_weights_on_the_smallest_tables(desk, data, weights):
    desk.run(f"{MIX} --weights w.csv", data)
    assert_array_equal(pd.read_csv("w.csv", skip_blank_lines=False), weights)


def test_a_row_with_nobody_awake_has_no_forecast_and_is_counted(desk):
    result = desk.run(MIX, "y,a,b / 1,1, / 2,, / 3,3,3")
    assert_array_equal(desk.issued["prediction"], [1, np.nan, 3])
    assert result["rows"]["without_forecast"] == 1
    assert "1 row with no forecast: no expert was awake" in result["notes"]


def test_a_blank_target_gets_a_forecast_and_teaches_nothing(desk):
    history = "y,a,b / 1,1,2 / 2,3,2.5"
    before, after = desk.run(MIX, history), desk.run(MIX, f"{history} / ,3,4")
    assert (after["weights"], after["final"]) == (before["weights"], before["final"])
    weights = before["weights"]
    assert desk.issued["prediction"][2] == pytest.approx(3 * weights["a"] + 4 * weights["b"])


def test_the_order_of_the_columns_does_not_matter(desk):
    forward = desk.forecasts(MIX, "y,a,b,c / 1,1,2,3 / 1,1,5,2")
    assert_allclose(desk.forecasts(MIX, "c,b,a,y / 3,2,1,1 / 2,5,1,1"), forward)
    frame = table(40)
    whole = desk.forecasts(MIX, frame)
    desk.run(f"{MIX} --state s", frame[:20])
    turned = frame[20:][["c", "y", "a", "b"]].rename(columns=str.upper)
    assert_array_equal(desk.forecasts(f"{MIX} --state s", turned), whole[20:])


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_units_do_not_change_the_weights(desk, factor):
    weights = desk.run(MIX, table(50))["weights"]
    assert desk.run(MIX, table(50) * factor)["weights"] == pytest.approx(weights)


@pytest.mark.parametrize("options", ["--learner ml-poly", "--learner auto"])
def test_weights_reproduce_quantiles_that_never_cross(desk, options):
    frame = dated(table(150))
    frame.loc[:99, "b"] = np.nan
    command = f"aggregate --target y --time t --quantiles 0.9,0.1,0.5 --weights w.csv {options}"
    result, weights = desk.run(command, frame), desk.read("w.csv")
    issued = desk.issued[["q0.1", "q0.5", "q0.9"]].to_numpy()
    assert (np.diff(issued) >= 0).all()
    assert (weights["b"][:300] == 0).all()
    assert weights["quantile"][:3].tolist() == [0.1, 0.5, 0.9]
    x = frame[[*"abc"]].fillna(0).to_numpy().repeat(3, axis=0)
    assert_allclose((weights[[*"abc"]] * x).sum(axis=1) + weights["bias"], issued.ravel())
    inside = (issued[:, 0] <= frame["y"]) & (frame["y"] <= issued[:, 2])
    assert result["final"]["coverage"] == pytest.approx(inside.mean())


def test_each_series_has_its_own_weights(desk, monkeypatch):
    parts = {"NA": dated(table(60, 1)), "south": dated(table(40, 2))}
    alone = {name: desk.forecasts(f"{MIX} --block 3", part) for name, part in parts.items()}
    both = pd.concat([part.assign(site=name) for name, part in parts.items()]).sort_values("t")
    monkeypatch.setattr(source, "CHUNK_BYTES", 1000)
    together = desk.forecasts(f"{MIX} --block 3 --by site --time t", both)
    assert list(desk.issued) == ["t", "site", "prediction"]
    for name in parts:
        assert_array_equal(together[both["site"] == name], alone[name])


@pytest.mark.parametrize(("block", "size"), [("1", 1), ("4", 4), ("day", 4)])
@pytest.mark.parametrize("delay", [0, 2])
def test_blocks_and_delays_backtest_honestly(desk, monkeypatch, block, size, delay):
    frame = table(42).assign(day=np.arange(42) // 4)
    frame.loc[9, ["y", "a", "b", "c"]] = frame.loc[20, "y"] = np.nan
    x, y, rule, expected = frame[[*"abc"]].to_numpy(), frame["y"], Poly(3), np.full(42, np.nan)
    for start in range(0, 42, size):
        for row in range(start - (delay + 1) * size, start - delay * size):
            if row >= 0 and not np.isnan(y[row]):
                rule.learn(x[row], y[row])
        for row in set(range(start, min(start + size, 42))) - {9}:
            expected[row] = rule.predict(x[row])
    monkeypatch.setattr(source, "CHUNK_BYTES", 400)
    options = f"--block {block} --delay {delay}" + " --ignore day" * (block != "day")
    result = desk.run(f"{MIX} {options}", frame)
    assert_allclose(desk.issued["prediction"], expected)
    assert result["final"]["loss"] == pytest.approx(((expected - y) ** 2).mean())
    assert result["curves"]["loss"][3] == pytest.approx(((expected - y)[:4] ** 2).mean())


def test_partly_awake_experts(desk, monkeypatch):
    frame, levels = table(50), np.random.default_rng(1).random((50, 3))
    levels[:, 0] = 1
    awake = pd.DataFrame({"C": levels[:, 2], "b": levels[:, 1]})
    awake.to_csv("awake.csv", index=False)
    rule, expected = Poly(3), []
    for (y, *x), level in zip(frame.to_numpy(), levels, strict=True):
        expected.append(rule.predict(np.array(x), level))
        rule.learn(np.array(x), y, level)
    monkeypatch.setattr(source, "CHUNK_BYTES", 500)
    command = f"{MIX} --awake awake.csv"
    assert_allclose(desk.forecasts(command, frame), expected)
    assert "awake.csv, row 51: the forecasts have no row" in desk.refusal(command, frame[:49])
    assert "data, row 52: awake.csv has no row" in desk.refusal(command, table(51))
    assert "'C', which is no expert" in desk.refusal(command, frame.drop(columns="c"))
    (awake + 1).to_csv("awake.csv", index=False)
    assert "row 2, column 'c': give a level from 0 to 1" in desk.refusal(command, frame)


def test_columns_that_nobody_named_are_no_experts(desk):
    frame = table(20)
    clean = desk.forecasts(MIX, frame)
    cluttered = dated(frame).assign(note="fine", Date=45_000 + frame.index).to_csv()
    result = desk.run(MIX, cluttered)
    assert_array_equal(desk.issued["prediction"], clean)
    assert "left out, as dates (see --time): 't', 'Date'" in result["notes"]


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ("", "y,a,b / 1,1,2 / 2,oops,3", "data, row 3, column 'a': 'oops' is no number"),
        ("", "y,a,b / 1,1,2 / 2,3,1e200", "row 3, column 'b': the value 1e+200 is outside"),
        ("--delay 1", "y,a,b / 1,1,2 / ,, / 2,3,1e200", "row 4, column 'b'"),
        ("--loss logistic", "y,a,b / 1,0.5,0.5 / 0,0.2,1.5", "row 3, column 'b': the value 1.5"),
        ("--loss percentage", "y,a / -1,1 / 0,2", "row 3, column 'y': the percentage loss is not"),
        ("--time t", "t,y,a / 2,1,1 / 1,1,1 / 2,1,1", "row 4, column 't': '2' repeats row 2"),
        ("--delay 0.5", "y,a / 1,1", "--delay must be a whole number"),
        ("--block 2.5", "y,a / 1,1", "--block must be a whole number"),
        ("--time t", "t,y,a / 1,1,1 / 1,1,1", "repeats row 2"),
        ("--by s", "s,y,a / n,1,1 / ,1,1", "row 3, column 's': the row names no series"),
        ("", "t,y,a / Mon,1,1 / Tue,1,1 / Total,2,2", "row 4, column 't': this is a row of totals"),
        ("", "y,a", "has no rows of data"),
        ("", "y,a / 1,one", "has no column of forecasts"),
        ("", "1 1:1", "forecasts come as a table"),
        ("--ignore bb", "y,a,b / 1,1,2", "no column 'bb' for --ignore. Did you mean 'b'"),
        ("--time y", "y,a / 1,1", "cannot be --target and --time"),
        ("--quantiles 0.5,2", "y,a / 1,1", "--quantiles takes distinct levels"),
        ("--quantiles 0.5 --loss square", "y,a / 1,1", "leave out --loss"),
        ("--block 0", "y,a / 1,1", "--block must be"),
        ("--positive 1", "y,a / 1,1", "--positive names a class"),
        ("--all-new", "y,a / 1,1", "only with --state"),
        ("--weights ./data", "y,a / 1,1", "would overwrite the input"),
        ("--weights w.xlsx", "y,a / 1,1", "output is CSV"),
        ("--weights p.csv", "y,a / 1,1", "would overwrite --predictions"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(desk, tmp_path, options, data, message):
    assert message in desk.refusal(f"{MIX} {options} --predictions p.csv", data)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_names_stay_text(desk):
    names = ["=1+1", "<b>", "[red]", "\x1b[31m"]
    data = f"y,{','.join(names)} / 1,1,2,3,4"
    status, out, _ = desk.call(f"{MIX} --weights w.csv", data)
    assert status == 0
    assert all(name in out for name in names[:3])
    assert "\x1b" not in out
    assert list(desk.read("w.csv"))[:3] == ["'=1+1", "<b>", "[red]"]
