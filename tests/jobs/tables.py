"""A made-up table of forecasts, and ML-Poly written out to check the commands against."""

import numpy as np
import pandas as pd

MIX = "aggregate --target y --learner ml-poly"
FIT = "learn --learner adagrad"


def table(rows, seed=0, experts="abc"):
    random = np.random.default_rng(seed)
    y = random.normal(10, 2, rows)
    forecasts = {name: random.normal(y + k / 4, 0.5 + k / 4) for k, name in enumerate(experts)}
    return pd.DataFrame({"y": y, **forecasts})


def dated(frame, step="D"):
    return frame.assign(t=pd.date_range("2024-01-01", periods=len(frame), freq=step))


class Poly:
    def __init__(self, experts):
        self.regret, self.squares, self.bound = np.zeros(experts), np.zeros(experts), 0.0

    def predict(self, x, levels=1.0):
        awake = ~np.isnan(x) * levels
        weights = awake * np.maximum(self.regret, 0) / (self.squares + self.bound**2 + 1e-300)
        weights = weights if weights.sum() > 0 else awake
        return weights @ np.nan_to_num(x) / weights.sum()

    def learn(self, x, y, levels=1.0):
        mixed = self.predict(x, levels)
        regret = levels * np.nan_to_num(2 * (mixed - y) * (mixed - x))
        self.regret, self.squares = self.regret + regret, self.squares + regret**2
        self.bound = max(self.bound, np.abs(regret).max())
