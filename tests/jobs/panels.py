"""Made-up panels of forecasts with origins, in every layout."""

from statistics import NormalDist

import numpy as np
import pandas as pd

KEYS = {"target": "y", "time": "ds", "origin": "cutoff", "by": "id"}
EXPERTS, LEVELS = ["naive", "drift", "noisy"], [0.05, 0.5, 0.95]
FIRST_DAY = pd.Timestamp("2024-01-01")


def day(number):
    return FIRST_DAY + pd.to_timedelta(number, "D")


def panel(series=3, origins=14, horizons=(1, 2, 3), seed=0):
    """Random walks of very different sizes. No forecast can beat `naive` without a leak."""
    random, parts = np.random.default_rng(seed), []
    made, ahead = np.repeat(np.arange(origins), len(horizons)) + 2, np.tile(horizons, origins)
    for number in range(series):
        size = 10.0 ** (number % 4)
        walk = size * (200 + random.normal(size=origins + max(horizons) + 3).cumsum())
        last = walk[np.minimum(made, made + ahead - 1)]
        columns = {"id": f"s{number}", "ds": day(made + ahead), "cutoff": day(made)}
        columns |= {"y": walk[made + ahead], "naive": last, "drift": last + size * ahead / 2}
        parts.append(pd.DataFrame(columns | {"noisy": random.normal(last, size)}))
    return pd.concat(parts, ignore_index=True)


def with_levels(wide):
    """A row for each level, and a column for each expert."""
    rows = wide.merge(pd.DataFrame({"level": LEVELS}), how="cross")
    width = rows["naive"] / 200 * rows["level"].map(NormalDist().inv_cdf)
    return rows.assign(**{name: rows[name] + (k + 1) * width for k, name in enumerate(EXPERTS)})


def with_bounds(wide):
    """statsforecast's columns."""
    rows, ends = with_levels(wide), {"-lo-90": 0.05, "": 0.5, "-hi-90": 0.95}
    columns = {
        name + end: rows[name][rows["level"] == level].to_numpy()
        for name in EXPERTS
        for end, level in ends.items()
    }
    return wide.assign(**columns)


def melted(rows):
    return rows.melt([it for it in rows if it not in EXPERTS], var_name="model", value_name="value")


LONG = {"expert": "model", "value": "value"}
LAYOUTS = {
    "wide": (lambda wide: wide, {}),
    "bands": (lambda wide: wide, {"quantiles": LEVELS}),
    "long": (melted, LONG),
    "levels": (with_levels, {"level": "level"}),
    "long levels": (lambda wide: melted(with_levels(wide)), LONG | {"level": "level"}),
    "bounds": (with_bounds, {}),
}
