"""The figures in docs/panels.md: the default learner on public tables, against the peers'.

python -m tests.benchmarks.forecasts
"""

from pathlib import Path

import numpy as np
import pandas as pd

import olframe

SHARED = Path(__file__).resolve().parents[3] / "shared"
WARM_UP = 28 * 24


def peer(shared, table, method):
    figures = pd.read_csv(shared / "reference/forecasts.csv").set_index(["table", "method"])
    return figures["value"][table, method]


def pinball(forecasts, labels, levels):
    return np.maximum(levels * (labels - forecasts), (levels - 1) * (labels - forecasts))


def panel(shared, **options):
    """The geometric mean over the series of the RMSE over the mean's."""
    rows = pd.read_csv(shared / "data/forecasts/m3_panel.csv.gz")
    run = olframe.aggregate(rows, target="y", time="ds", origin="cutoff", by="unique_id", **options)
    both = run.predictions, rows.iloc[:, 4:].mean(axis=1)
    own, mean = (((it - rows["y"]) ** 2).groupby(rows["unique_id"]).mean() for it in both)
    return np.exp(np.log(own / mean).mean() / 2)


def influenza(shared, **options):
    """The WIS over that of the hub's own ensemble."""
    rows = pd.read_parquet(shared / "data/forecasts/flusight_2022_23.parquet")
    keys = {"time": "date", "origin": "origin", "by": "location", "level": "level"}
    issued = olframe.aggregate(rows, target="y", **keys, **options).predictions
    wis = 2 * pinball(issued, rows["y"], rows["level"]).mean()
    return wis / peer(shared, "flusight_2022_23", "the hub's own ensemble")


def bands(shared, market, **options):
    """From day 29: the pinball loss over adaptive conformal bands', and the 90% band's coverage."""
    rows, levels = pd.read_csv(shared / f"data/forecasts/{market}.csv.gz"), np.array([0.05, 0.95])
    run = olframe.aggregate(rows, target="y", time="time", block="1d", quantiles=levels, **options)
    issued, y = run.predictions[WARM_UP:], rows[["y"]].to_numpy()[WARM_UP:]
    ratio = pinball(issued, y, levels).mean() / peer(shared, market, "adaptive conformal")
    return ratio, np.mean((issued[:, :1] <= y) & (y <= issued[:, 1:]))


def lines(shared):
    yield "| work | against | ratio | `mean` as the learner | without `--pool` |"
    yield "| --- | --- | --- | --- | --- |"
    for work, against, score in (
        ("150 monthly series, 6 horizons, RMSE by series", "the experts' mean", panel),
        ("US influenza 2022-23, 52 places, 23 levels, WIS", "the CDC hub's ensemble", influenza),
    ):
        ways = {"pool": True}, {"learner": "mean"}, {}
        yield f"| {work} | {against} | {' | '.join(f'{score(shared, **it):.3f}' for it in ways)} |"
    for market, name in (("epf_belgium", "Belgium"), ("epf_nordpool", "Nord Pool")):
        ways = (bands(shared, market, learner=it) for it in ("auto", "mean"))
        cells = " | ".join(f"{ratio:.3f}, covering {share:.1%}" for ratio, share in ways)
        work = f"day-ahead prices, {name}, 90% band from day 29, pinball loss"
        yield f"| {work} | adaptive conformal bands | {cells} | |"


if __name__ == "__main__":
    print("\n".join(lines(SHARED)))
