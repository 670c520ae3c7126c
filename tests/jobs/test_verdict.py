import numpy as np
import pandas as pd
import pytest
from dieboldmariano import dm_test
from numpy.testing import assert_allclose
from scipy import stats

import olframe
from olframe.comparators import hindsight
from olframe.data import source
from tests.jobs.tables import dated, table

MIX = "aggregate --target y --learner ml-poly"


def shops(count, rows=20):
    parts = [
        dated(table(rows, seed) * 3.0 ** (seed % 9)).assign(shop=seed) for seed in range(count)
    ]
    return pd.concat(parts, ignore_index=True)


def test_the_summary_opens_with_the_verdict_and_says_what_it_assumed(desk):
    frame = table(200)
    result, (_, out, _) = desk.run(MIX, frame), desk.call(MIX, frame)
    own, mean = desk.issued["prediction"], frame[[*"abc"]].mean(axis=1)
    gain = 1 - (((own - frame["y"]) ** 2).sum() / ((mean - frame["y"]) ** 2).sum()) ** 0.5
    assert out.startswith(f"{abs(gain):.1%} {'better' if gain > 0 else 'worse'} than the mean")
    assert out.splitlines()[0] == result["verdict"]["sentence"]
    assert result["verdict"]["p_value"] == pytest.approx(dm_test(frame["y"], own, mean)[1])
    assert f"assumed: {result['assumption']}" in out
    errors = (frame[[*"abc"]].median(axis=1) - frame["y"]).abs()
    assert result["rivals"]["median"]["mae"] == pytest.approx(errors.mean())


@pytest.mark.parametrize("delay", [0, 2])
@pytest.mark.parametrize("time", ["", "--time t"])
def test_a_block_is_one_origin_and_a_delay_makes_origins_overlap(desk, delay, time):
    frame = dated(table(400)) if time else table(400)
    verdict = desk.run(f"{MIX} --block 4 --delay {delay} {time}", frame)["verdict"]
    forecasts = desk.issued["prediction"], frame[[*"abc"]].mean(axis=1)
    losses = [((it - frame["y"]) ** 2).to_numpy().reshape(-1, 4).sum(axis=1) for it in forecasts]
    statistic, _ = dm_test([0] * 100, *losses, loss=lambda _, it: it, h=1 + delay)
    assert (verdict["origins"], verdict["window"]) == (100, 1 + delay)
    assert verdict["statistic"] == pytest.approx(statistic)


def test_a_warm_up_is_learned_and_not_scored(desk):
    frame = dated(table(60))
    whole = desk.forecasts(f"{MIX} --time t", frame)
    result = desk.run(f"{MIX} --time t --score-from {frame['t'][40]:%F}", frame)
    assert_allclose(desk.issued["prediction"], whole)
    errors = frame[[*"abc"]].assign(mix=whole).sub(frame["y"], axis=0)[40:]
    assert result["final"]["mae"] == pytest.approx(errors["mix"].abs().mean())
    assert result["rivals"]["best expert"]["loss"] == pytest.approx((errors**2).mean()[:3].min())
    late = desk.run(MIX, frame[40:].drop(columns="t"))["rivals"]
    assert all(result["rivals"][name] == pytest.approx(it) for name, it in late.items())
    assert result["verdict"]["origins"] == 20
    never = desk.run(f"{MIX} --time t --score-from 2999-01-01", frame)
    assert (never["verdict"], never["final"]) == (None, {})
    assert "give --time" in desk.refusal(f"{MIX} --score-from 3", table(5))
    assert "--score-from" in desk.refusal(f"{MIX} --time t --score-from soon", frame)


def test_series_count_equally_whatever_their_size_and_the_pages(desk, monkeypatch):
    frame = shops(30)
    monkeypatch.setattr(source, "CHUNK_BYTES", 3000)
    result = desk.run(f"{MIX} --time t --by shop", frame)
    everyone = frame[[*"abc"]].assign(mean=frame[[*"abc"]].mean(axis=1), mix=desk.issued.prediction)
    squares = (everyone.sub(frame["y"], axis=0) ** 2).groupby(frame["shop"]).mean()
    ratios = squares.div(squares["mean"], axis=0) ** 0.5
    assert result["final"]["relative_rmse"] == pytest.approx(stats.gmean(ratios["mix"]))
    worst_first = ratios["mix"].sort_values(ascending=False).index.astype(str).tolist()
    assert [part["name"] for part in result["verdict"]["by_series"]] == worst_first
    rivals = {name: it["relative_rmse"] for name, it in result["rivals"].items()}
    assert rivals["best single expert"] == pytest.approx(stats.gmean(ratios[[*"abc"]]).min())
    assert rivals["best expert"] == pytest.approx(stats.gmean(ratios[[*"abc"]].min(axis=1)))
    assert rivals["best linear mix"] < rivals["best convex mix"] < rivals["best expert"]


def test_slow_oracles_are_left_out_unless_they_are_asked_for(desk, monkeypatch):
    frame, command = shops(3), f"{MIX} --time t --by shop"
    cheap = desk.run(command, frame)
    monkeypatch.setattr(hindsight, "MOST_EFFORT", 5e6)
    slow = desk.run(command, frame)
    assert list(slow["rivals"]) == ["uniform mean", "median", "best single expert", "best expert"]
    assert "--oracles" in slow["absent"]["regret"]
    assert slow["verdict"] == cheap["verdict"]
    assert desk.run(f"{command} --oracles", frame) == cheap


def test_a_band_is_set_beside_the_mean_with_a_band_that_covers(desk):
    result = desk.run(f"{MIX} --quantiles 0.1,0.9", table(2000))
    assert "the mean with a normal band in WIS" in result["verdict"]["sentence"]
    assert result["rivals"]["uniform mean"]["coverage"] == pytest.approx(0.8, abs=0.025)
    assert result["final"]["wis"] == 2 * result["final"]["loss"]
    assert result["final"]["coverage_80"] == result["final"]["coverage"]


def test_a_daily_job_has_the_backtest_s_verdict(desk):
    frame, command = shops(3), f"{MIX} --time t --by shop"
    desk.run(f"{command} --state s", frame[frame["t"] < frame["t"][12]])
    assert desk.run(f"{command} --state s", frame)["verdict"] == desk.run(command, frame)["verdict"]


def test_python_gives_the_command_s_verdict(desk):
    frame = table(60)
    expected = desk.run(f"{MIX} --block 3", frame)["verdict"]
    run = olframe.aggregate(frame, "y", "ml-poly", block=3)
    assert (str(run.verdict), run.verdict.p_value) == (
        expected["sentence"],
        pytest.approx(expected["p_value"]),
    )
    horizons = [int(part["name"]) for part in expected["by_horizon"]]
    assert run.frame("horizons")["horizon"].tolist() == horizons


def test_negative_losses_are_compared_by_their_difference(desk):
    verdict = desk.run(f"{MIX} --loss linear", "y,a,b / -1,1,2 / -1,2,3")["verdict"]
    assert (verdict["relative"], verdict["difference"]) == (None, -0.25)
    assert verdict["sentence"].startswith("0.25 better than the mean in linear loss")


def test_bounds_hold_the_rivals_bands_too(desk):
    frame = pd.DataFrame({"y": [0, 3] * 20, "a": 0.5, "b": 1.5})
    free, held = (
        desk.run(f"{MIX} --quantiles 0.05,0.95 {it}", frame) for it in ("", "--bounds 0,3")
    )
    assert held["rivals"]["uniform mean"]["wis"] < 0.9 * free["rivals"]["uniform mean"]["wis"]


@pytest.mark.parametrize(
    ("name", "options", "origins", "window"),
    [
        ("m3_panel.csv.gz", "--time ds --origin cutoff --by unique_id", 18, 6),
        (
            "flusight_2022_23.parquet",
            "--time date --origin origin --by location --level level",
            31,
            4,
        ),
    ],
)
def test_the_rivals_on_public_panels_are_the_reference_s(
    desk, shared, name, options, origins, window
):
    result = desk.run(f"{MIX} {shared}/data/forecasts/{name} {options}")
    assert (result["verdict"]["origins"], result["verdict"]["window"]) == (origins, window)
    reference = desk.read(shared / "reference/forecasts.csv").set_index("table")
    plain = reference.loc[name.split(".")[0]].query("method in ('mean', 'median')")
    assert len(plain)
    for score, method, value in plain.itertuples(index=False):
        found = result["rivals"]["uniform mean" if method == "mean" else method][score]
        assert found == pytest.approx(value, rel=5e-4)


def test_where_some_rows_lack_a_level_the_wis_is_over_the_quantiles_issued(desk):
    frame = dated(table(30, experts="ab"))
    for name in "ab":
        frame[f"{name}-lo-80"], frame[f"{name}-hi-80"] = frame[name] - 1, frame[name] + 2
    frame.loc[3:9, ["a-lo-80", "b-lo-80"]] = None
    result = desk.run(f"{MIX} --time t", frame)
    errors = desk.issued[["q0.1", "q0.5", "q0.9"]].rsub(frame["y"], axis=0)
    pinball = (errors * ([0.1, 0.5, 0.9] - 1.0 * (errors < 0))).stack().mean()
    assert result["final"]["wis"] == pytest.approx(2 * pinball)
    gap = result["final"]["wis"] - result["rivals"]["uniform mean"]["wis"]
    assert result["verdict"]["difference"] == pytest.approx(gap)


def test_arrays_get_the_verdict_that_a_table_gets(desk):
    frame = table(60)
    expected = desk.run(f"{MIX} --block 3 --delay 1", frame)["verdict"]
    run = olframe.aggregate(frame[[*"abc"]].to_numpy(), frame["y"], "ml-poly", block=3, delay=1)
    assert str(run.verdict) == expected["sentence"]
    assert run.verdict.significance.statistic == pytest.approx(expected["statistic"])
    assert olframe.learn(frame[[*"abc"]], frame["y"], "ogd").verdict is None


@pytest.mark.parametrize("rows", [50, 20_000])
def test_arrays_that_were_reused_give_no_verdict_on_an_earlier_run(rows):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
    early, late = (olframe.aggregate(x, y, "ml-poly") for _ in range(2))
    said = str(early.verdict)
    x[:, 1] += 1
    assert str(early.verdict) == said
    with pytest.raises(olframe.InputError, match="arrays have changed"):
        str(late.verdict)
