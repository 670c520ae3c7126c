"""What `auto` must do with wild data, far horizons and the model that it keeps."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse
from sklearn.datasets import load_iris, load_svmlight_file
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score

import olframe
import olframe.sklearn
from olframe.cli import main
from olframe.data import samples


def rmse(predictions, y):
    return np.sqrt(np.nanmean((predictions - y) ** 2))


def sample(make):
    return pd.read_csv(io.StringIO(make()))


def wandering(rng, rounds, correlation):
    noise = rng.normal(size=rounds) * np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], noise)


def good_experts(rounds=500, seed=0):
    rng = np.random.default_rng(seed)
    truth = 5000 + 500 * wandering(rng, rounds, 0.9)
    return truth[:, None] + rng.normal(0, 100, (rounds, 3)), truth + rng.normal(0, 50, rounds)


def quarter_hourly(days=40, seed=0):
    """The experts share an error that lasts for hours."""
    rng, rounds = np.random.default_rng(seed), 96 * days
    load = 1000 + 200 * np.sin(np.arange(rounds) * np.pi / 48)
    own = np.column_stack([wandering(rng, rounds, 0.95) for _ in range(4)])
    return load[:, None] + 15 * own + [10, 0, -5, 25], load + 25 * wandering(rng, rounds, 0.98)


@pytest.fixture
def summary(tmp_path, capsys):
    def run(command, frame):
        frame.to_csv(path := tmp_path / "rows.csv", index=False)
        assert main([*command.split(), str(path)]) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("fault", ["unit", "small unit", "clock", 0, 1, 7, 250])
def test_a_wild_expert_harms_no_row_and_is_named(fault, summary):
    x, y = good_experts()
    other = y + np.random.default_rng(1).normal(0, 120, len(y))
    if isinstance(fault, int):
        other[fault] = 9999999
    else:
        clock = 1.7e9 + 86400 * np.arange(len(y))
        other = {"unit": 1000 * other, "small unit": other / 1000, "clock": clock}[fault]
    run = olframe.aggregate(np.column_stack([x, other]), y)
    assert rmse(run.predictions, y) < 1.1 * rmse(olframe.aggregate(x, y).predictions, y)
    frame = pd.DataFrame(x, columns=[*"abc"]).assign(odd=other, y=y)
    assert "wild forecasts, set aside: 'odd' (" in summary("aggregate --target y", frame)


def test_an_expert_who_alone_foresees_the_spikes_is_heard():
    x, y = good_experts(2000)
    spikes = 50_000.0 * (np.arange(2000) % 50 == 49)
    x[:, 0] += spikes
    run = olframe.aggregate(x, y + spikes)
    assert np.median(run.predictions[1000:][spikes[1000:] > 0]) > 25_000


@pytest.mark.parametrize("value", [0, 2e9])
@pytest.mark.parametrize("at", [4, 100, 400, 650])
def test_two_wild_actuals_leave_no_trace(value, at, summary):
    frame = sample(samples.forecasts)[:-1]
    x, y = frame.drop(columns=["date", "load"]).to_numpy(), frame["load"].to_numpy(float).copy()
    clean, after = olframe.aggregate(x, y).predictions, slice(at + 2, at + 32)
    y[at : at + 2] = value
    spoilt = olframe.aggregate(x, y).predictions
    assert rmse(spoilt[after], y[after]) < 1.2 * rmse(clean[after], y[after])
    assert "wild labels, not learned: 2" in summary("aggregate --target load", frame.assign(load=y))


def test_a_lasting_jump_is_followed():
    x, y = good_experts()
    y[300:] += 10_000
    run = olframe.aggregate(x, y)
    assert rmse(run.predictions[340:], y[340:]) < 500
    assert run.model.findings.wild_labels == 0


def test_a_price_spike_is_not_carried_into_the_next_day(shared):
    frame = pd.read_csv(shared / "data/forecasts/epf_belgium.csv.gz")
    x, day = frame.iloc[:, 2:].to_numpy(), frame["time"].str.startswith("2015-10-17").to_numpy()
    predictions = olframe.aggregate(x, frame["y"], block=24).predictions
    assert predictions[day].mean() == pytest.approx(x[day].mean(), rel=0.25)
    assert rmse(predictions, frame["y"]) < 0.995 * rmse(x.mean(axis=1), frame["y"])


def test_a_day_ahead_is_no_worse_than_the_mean_after_learning_row_by_row():
    x, y = quarter_hourly(120)
    model, days = olframe.Model(experts=True).partial_fit(x[:96], y[:96]), []
    for start in range(96, len(y), 96):
        days.append(model.predict(x[start : start + 96]))
        model.partial_fit(x[start : start + 96], y[start : start + 96])
    ahead = rmse(np.concatenate(days), y[96:])
    assert ahead <= rmse(x[96:].mean(axis=1), y[96:])
    assert model.mean_loss**0.5 < ahead / 3
    assert model.findings.kept_loss**0.5 == pytest.approx(ahead, rel=0.1)


def test_blank_actuals_at_the_end_get_the_kept_model():
    x, y = quarter_hourly()
    y[-96:] = np.nan
    run = olframe.aggregate(x, y)
    kept = run.model.predict(x[-96:])
    assert run.predictions[-95:] == pytest.approx(kept[1:], rel=1e-12)
    assert abs(run.predictions[-96] - kept[0]) > 1


def test_the_summary_gives_both_losses_only_where_they_differ(summary):
    for (x, y), differ in (quarter_hourly(), True), (good_experts(), False):
        frame = pd.DataFrame(x).add_prefix("e").assign(y=y)
        assert ("for the kept model" in summary("aggregate --target y", frame)) == differ
    assert "kept model" not in summary("learn --target rent", sample(samples.rents))


@pytest.mark.parametrize("top", [1.0, np.inf])
def test_forecasts_keep_the_bounds_that_the_data_keep(top):
    rng = np.random.default_rng(0)
    level = np.sin(np.arange(2000) / 30) + 0.5
    y = np.clip(level + 0.3 * wandering(rng, 2000, 0.95), 0, top)
    x = np.clip(level[:, None] + rng.normal(0.2, 0.1, (2000, 3)), 0, top)
    run = olframe.aggregate(x, y)
    for predictions in run.predictions, run.model.predict(x):
        assert 0 <= predictions.min() <= predictions.max() <= top


def test_a_nearly_perfect_expert_is_found_as_soon_as_by_ml_poly():
    for seed in range(10):
        x, y = good_experts(1000, seed)
        x[:, 0] = y + np.random.default_rng(seed).normal(size=1000)
        own, poly = (olframe.aggregate(x, y, name).predictions for name in ("auto", "ml-poly"))
        assert rmse(own, y) <= 1.05 * rmse(poly, y)


@pytest.mark.parametrize("loss", ["square", "pinball:tau=0.9"])
def test_the_weights_and_the_bias_reproduce_the_kept_forecast(loss, summary):
    x, y = good_experts()
    frame = pd.DataFrame(x, columns=[*"abc"]).assign(y=y + 80)
    model = olframe.aggregate(frame[[*"abc"]], frame["y"], loss=loss).model
    assert model.intercept > 40
    assert model.predict(x) == pytest.approx(x @ model.coefficients + model.intercept, rel=1e-12)
    command = f"aggregate --target y --loss {loss}"
    assert "(bias)" in summary(command, frame)
    told = json.loads(summary(f"{command} --json", frame))
    weights = [told["weights"][name] for name in "abc"]
    assert model.predict(x) == pytest.approx(x @ weights + told["bias"])


@pytest.mark.parametrize("seed", range(3))
def test_a_line_holds_at_any_distance(seed):
    area = np.random.default_rng(seed).uniform(20, 100, (200, 1))
    model, far = olframe.learn(area, 12 * area[:, 0]).model, np.array([110, 130, 160, 1e6])
    assert model.predict(far[:, None]) == pytest.approx(12 * far, rel=1e-3)
    assert [model.predict_one([it]) for it in far[:3]] == pytest.approx(12 * far[:3], rel=1e-3)


@pytest.mark.parametrize("rounds", [10, 500])
def test_a_line_in_order_is_found(rounds):
    x = np.arange(float(rounds))
    model = olframe.learn(x[:, None], 2 * x + 1).model
    assert [model.intercept, *model.coefficients] == pytest.approx([1, 2], rel=0.01)


def against_least_squares(x, y):
    """The fitted coefficients of each, and auto's held-out RMSE over that of least squares."""
    model, design = olframe.learn(x[:5000], y[:5000]).model, np.column_stack([np.ones(len(x)), x])
    best = np.linalg.lstsq(design[:5000], y[:5000])[0]
    ratio = rmse(model.predict(x[5000:]), y[5000:]) / rmse(design[5000:] @ best, y[5000:])
    return model.coefficients, best[1:], ratio


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_flag_and_heavy_tails_are_fitted_as_by_least_squares(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.random(10_000) < 0.01, rng.normal(size=(10_000, 3))])
    own, best, ratio = against_least_squares(x, x @ [500, 1, -2, 3] + rng.normal(size=10_000))
    assert own == pytest.approx(best, rel=0.05)
    assert ratio < 1.05
    x = rng.lognormal(0, 2, (10_000, 5))
    own, best, ratio = against_least_squares(x, x @ [1, -2, 3, 1, 2] + rng.normal(size=10_000))
    assert own == pytest.approx(best, rel=0.05)
    assert ratio < 1.05


@pytest.mark.parametrize("kind", ["claims", "spikes"])
@pytest.mark.parametrize(("rounds", "tolerance"), [(5000, 0.1), (50_000, 0.03)])
def test_extremes_that_recur_keep_the_mean(kind, rounds, tolerance):
    shares = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        x, chance = rng.normal(size=(rounds, 3)), rng.random(rounds)
        claims = (chance < 0.05) * rng.lognormal(7, 1.2, rounds)
        y = claims if kind == "claims" else rng.normal(size=rounds) + 1000 * (chance < 0.01)
        run = olframe.learn(x, y)
        shares.append([run.predictions.mean() / y.mean(), run.model.predict(x).mean() / y.mean()])
    assert np.median(shares, axis=0) == pytest.approx([1, 1], abs=tolerance)


@pytest.mark.parametrize("at", [0, 1, 5, 9, 700])
@pytest.mark.parametrize("where", ["label", "feature"])
def test_one_wild_value_is_outlived_and_named(where, at):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(4000, 100))
    y = x @ rng.normal(size=100) + rng.normal(size=4000)
    clean = olframe.learn(x, y).predictions
    if where == "label":
        y[at] = 9999
    else:
        x[at, 3] = 99999
    run = olframe.learn(x, y)
    assert rmse(run.predictions[2000:], y[2000:]) ** 2 < 1.1 * rmse(clean[2000:], y[2000:]) ** 2
    found = run.model.findings
    assert (found.wild_labels, found.wild_values) == ((1, {}) if where == "label" else (0, {4: 1}))


def test_a_code_for_a_gap_is_one_however_often_it_comes(summary):
    frame = sample(samples.rents)
    coded = np.arange(len(frame)) % 50 == 49
    runs = [
        olframe.learn(frame.assign(area=frame["area"].mask(coded, gap)), target="rent")
        for gap in (99999, np.nan)
    ]
    assert runs[0].final["loss"] == pytest.approx(runs[1].final["loss"], rel=0.01)
    frame.loc[coded, "area"] = 99999
    assert "wild values, set aside: 'area' (100)" in summary("learn --target rent", frame)


@pytest.mark.parametrize("code", [9999, -999.9])
def test_a_code_among_the_labels_is_never_learned(code):
    x, y = good_experts(600)
    rows, clean = [150, 300, 450, *range(500, 510)], (y - 5000) / 100
    x, y = (x - 5000) / 100, np.where(np.isin(np.arange(600), rows), code, clean)
    for run in olframe.learn(x, y), olframe.aggregate(x, y):
        assert rmse(run.model.predict(x), clean) < 1
        assert run.model.findings.wild_labels == len(rows)


def test_the_kept_model_knows_a_code_that_has_come_again():
    x, y = good_experts()
    x[[100, 200], 0] = -999999
    model, rows = olframe.learn(x, y).model, np.array([[-999999, 5000, 5000]] * 3, float)
    rows[1:, 0] = np.nan, -999998
    coded, gap, far = model.predict(rows)
    assert coded == gap
    assert far == pytest.approx(rows[2] @ model.coefficients + model.intercept)


def test_a_feature_that_begins_late_gets_its_true_coefficient():
    frame = sample(samples.rents)
    frame.loc[:1000, "area"] = np.nan
    model = olframe.learn(frame, target="rent").model
    assert model.named_coefficients["area"] == pytest.approx(11, abs=0.2)


def against_ridge(x, y):
    cut = int(0.7 * len(y))
    model, scale = olframe.learn(x[:cut], y[:cut]).model, x[:cut].std(axis=0)
    ridge = RidgeCV().fit(x[:cut] / scale, y[:cut]).predict(x[cut:] / scale)
    return (rmse(model.predict(x[cut:]), y[cut:]) / rmse(ridge, y[cut:])) ** 2


def test_the_last_rows_drift_is_not_kept(shared):
    x, y = load_svmlight_file(shared / "data/streams/abalone.libsvm")
    assert against_ridge(x.toarray(), y) < 1.15


@pytest.mark.parametrize("seed", range(4))
def test_the_kept_model_holds_when_a_constant_feature_grows_a_heavy_tail(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4000, 5))
    x[:, 0] = np.where(np.arange(4000) < 1000, 1.0, rng.lognormal(0, 1.5, 4000))
    y = np.log(x[:, 0]) + x[:, 1] + wandering(rng, 4000, 0.95) + rng.normal(size=4000) / 2
    assert against_ridge(x, y) < 1.15


@pytest.mark.parametrize("dim", [5, 60])
def test_after_a_lasting_change_the_new_regime_is_kept(dim):
    rng = np.random.default_rng(0)
    x, (before, after) = rng.normal(size=(8000, dim)), rng.normal(size=(2, dim)) / dim**0.5
    y = np.where(np.arange(8000) < 5000, x @ before, 3 + x @ after) + rng.normal(size=8000) / 2
    model = olframe.learn(x, y).model
    assert rmse(model.predict(x), 3 + x @ after) < 0.25
    x[:, 1] = np.nan
    filled = np.nan_to_num(x) @ model.coefficients + model.intercept
    assert np.ptp(model.predict(x) - filled) < 1e-9


@pytest.mark.parametrize("rising", [True, False])
def test_labels_in_order_show_sorting_and_not_drift(rising, summary):
    frame = sample(samples.rents)
    known, new = frame[:4000], frame[4000:]
    errors = [
        rmse(olframe.learn(it, target="rent").model.predict(new.drop(columns="rent")), new["rent"])
        for it in (known, known.sort_values("rent", ascending=rising))
    ]
    assert errors[1] < 1.15 * errors[0]
    clicks = sample(samples.clicks)[:2000].sort_values("clicked", ascending=rising)
    assert "shuffle them" in summary("learn --target clicked --loss logistic", clicks)


def test_iris_as_shipped():
    x, y = load_iris(return_X_y=True)
    assert cross_val_score(olframe.sklearn.Classifier(), x, y).mean() >= 0.9


@pytest.mark.parametrize("dim", [6, 15, 60])
def test_storage_and_columns_that_hold_nothing_change_nothing(dim):
    rng = np.random.default_rng(dim)
    x = rng.normal(size=(600, dim)) * (rng.random((600, dim)) < 0.7)
    y = x[:, :3].sum(axis=1) + wandering(rng, 600, 0.9)
    x[rng.random(x.shape) < 0.03] = np.nan
    idle = np.where(rng.random((600, 200)) < 0.5, np.nan, 0.0)
    padded = np.column_stack([idle[:, :100], x[:, :2], idle[:, 100:], x[:, 2:]])
    plain = olframe.learn(x, y)
    for rows in padded, sparse.csr_array(padded):
        run = olframe.learn(rows, y)
        assert run.predictions == pytest.approx(plain.predictions, abs=1e-9)
        assert run.model.predict(rows) == pytest.approx(plain.model.predict(x), abs=1e-9)
