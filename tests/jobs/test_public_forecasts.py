"""The default learner on public tables, against the peers' figures."""

import numpy as np
import pandas as pd
import pytest

import olframe


@pytest.fixture
def peers(shared):
    return pd.read_csv(shared / "reference/forecasts.csv").set_index(["table", "method"])["value"]


def pinball(forecasts, labels, levels):
    return np.maximum(levels * (labels - forecasts), (levels - 1) * (labels - forecasts))


def test_a_pooled_panel_beats_the_mean(shared):
    rows = pd.read_csv(shared / "data/forecasts/m3_panel.csv.gz")
    run = olframe.aggregate(rows, target="y", time="ds", origin="cutoff", by="unique_id", pool=True)
    both = run.predictions, rows.iloc[:, 4:].mean(axis=1)
    own, mean = (((it - rows["y"]) ** 2).groupby(rows["unique_id"]).mean() for it in both)
    assert np.exp(np.log(own / mean).mean() / 2) <= 0.895


def test_pooled_quantiles_beat_the_hub_s_ensemble(shared, peers):
    rows = pd.read_parquet(shared / "data/forecasts/flusight_2022_23.parquet")
    keys = {"time": "date", "origin": "origin", "by": "location", "level": "level"}
    issued = olframe.aggregate(rows, target="y", pool=True, **keys).predictions
    wis = 2 * pinball(issued, rows["y"], rows["level"]).mean()
    assert wis <= 0.925 * peers["flusight_2022_23", "the hub's own ensemble"]


@pytest.mark.parametrize("market", ["epf_belgium", "epf_nordpool"])
def test_day_ahead_bands_cover_and_beat_adaptive_conformal_ones(shared, peers, market):
    rows, levels = pd.read_csv(shared / f"data/forecasts/{market}.csv.gz"), np.array([0.05, 0.95])
    run = olframe.aggregate(rows, target="y", time="time", block="1d", quantiles=levels)
    issued, y = run.predictions[28 * 24 :], rows[["y"]].to_numpy()[28 * 24 :]
    assert 0.89 <= np.mean((issued[:, :1] <= y) & (y <= issued[:, 1:])) <= 0.91
    assert pinball(issued, y, levels).mean() <= peers[market, "adaptive conformal"]
