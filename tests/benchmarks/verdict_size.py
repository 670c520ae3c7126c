"""Print how often the verdict calls one of two equally good forecasts significantly better."""

import numpy as np
from scipy import stats

from tests.comparators.test_backtest import errors, judged, panel

TRIALS = 3000


def staggered(origins, horizons, series):
    """Each series begins 5 periods after the one before."""
    own, ahead, origin = panel(origins, horizons, series)
    return own, ahead, origin + 5 * own


TABLES = {
    "100 origins": (panel(100), {}),
    "100 origins, 6 horizons": (panel(100, 6), {}),
    "18 origins, 6 horizons": (panel(18, 6), {}),
    "18 origins, 6 horizons, 30 series": (panel(18, 6, 30), {}),
    "10 origins, 30 series": (panel(10, 1, 30), {}),
    "40 origins, 10 series correlated at 0.8": (panel(40, 1, 10), {"together": 0.8}),
    "31 origins, 4 horizons, 10 such series": (panel(31, 4, 10), {"together": 0.8}),
    "the same, each beginning 5 periods later": (staggered(31, 4, 10), {"together": 0.8}),
    "500 origins, errors autocorrelated at 0.85": (panel(500), {"memory": 0.85}),
}

if __name__ == "__main__":
    print("| table | rejected at 5% | with n − 1 degrees of freedom |\n| --- | --- | --- |")
    for name, (layout, dependence) in TABLES.items():
        generator, tests = np.random.default_rng(1), []
        for _ in range(TRIALS):
            own, rival = (errors(generator, layout, **dependence) for _ in range(2))
            tests.append(judged(own, rival[:, None], 0 * own, layout).significance)
        p_values, statistics, origins, *_ = np.transpose(tests)
        usual = 2 * stats.t.sf(np.abs(statistics), origins - 1)
        print(f"| {name} | {np.mean(p_values < 0.05):.1%} | {np.mean(usual < 0.05):.1%} |")
