"""Small made-up data sets, on which the manual's examples run."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np

from olframe.geometry.vectors import Array

DAYS = 730


def forecasts() -> str:
    """A daily load and four forecasts of it. One joins late; the last day has no actual yet."""
    return _csv(_daily_load(np.random.default_rng(1), 5000))


def regions() -> str:
    """The same for three regions, in one file."""
    random, levels = np.random.default_rng(2), {"north": 5000, "south": 3000, "coast": 800}
    tables = {name: _daily_load(random, level) for name, level in levels.items()}
    columns: dict[str, Any] = {"date": [], "region": list(levels) * DAYS}
    for name in tables["north"]:
        columns[name] = np.column_stack([table[name] for table in tables.values()]).ravel()
    return _csv(columns)


def sales() -> str:
    """Monthly sales of 40 shops, each forecast one to three months ahead by three methods."""
    return _csv(_shops(40))


def quantiles() -> str:
    """The same for eight shops, with a row for each method and quantile."""
    wide, levels = _shops(8), np.array([0.05, 0.25, 0.5, 0.75, 0.95])
    widths = {"naive": 0.06, "average": 0.08, "seasonal": 0.15}
    scores = np.array([NormalDist().inv_cdf(level) for level in levels])
    values = [wide.pop(name)[:, None] * np.exp(width * scores) for name, width in widths.items()]
    rows = len(wide["shop"])
    long = {name: column.repeat(len(widths) * len(levels)) for name, column in wide.items()}
    long["method"] = np.tile(np.repeat(list(widths), len(levels)), rows)
    long["level"] = np.tile(levels, len(widths) * rows)
    return _csv(long | {"forecast": np.hstack(values).ravel().round(1)})


def rents() -> str:
    """Monthly rents, with raw scales, a text column and gaps."""
    random, count = np.random.default_rng(3), 5000
    premiums = {"centre": 300, "harbour": 150, "hills": 0, "old town": 220, "suburbs": -120}
    district = random.choice(list(premiums), count)
    area, floor = random.gamma(9, 8, count).round(1), random.integers(0, 9, count)
    age = random.integers(0, 80, count)
    rent = 250 + 11 * area + 8 * floor - 1.5 * age + [premiums[name] for name in district]
    return _csv(
        {
            "rent": random.normal(rent, 60).round(),
            "area": area,
            "floor": np.where(random.random(count) < 0.03, np.nan, floor),
            "age": age,
            "district": district,
        }
    )


def clicks() -> str:
    """Whether an advert was clicked, with a numeric ID column."""
    random, count = np.random.default_rng(4), 20_000
    advert, mobile = random.zipf(1.4, count) % 2000, random.random(count) < 0.6
    position = random.integers(1, 6, count)
    logit = random.normal(0, 1.2, 2000)[advert] + 0.6 * mobile - 0.35 * position
    return _csv(
        {
            "clicked": np.where(random.logistic(logit) > 0, "yes", "no"),
            "advert": 10_000 + advert,
            "device": np.where(mobile, "mobile", "desktop"),
            "position": position,
        }
    )


def messages() -> str:
    """Word counts in the LIBSVM format, of which a few tell the two classes apart."""
    random = np.random.default_rng(5)
    effects = np.where(np.arange(3001) < 40, random.normal(0, 1.5, 3001), 0)
    lines = []
    for _ in range(4000):
        words, counts = np.unique(random.zipf(1.2, 15) % 3000 + 1, return_counts=True)
        label = "+1" if random.logistic(effects[words] @ counts) > 0 else "-1"
        lines.append(" ".join([label, *map("{}:{}".format, words, counts)]) + "\n")
    return "".join(lines)


SAMPLES: dict[str, Callable[[], str]] = {
    "forecasts.csv": forecasts,
    "regions.csv": regions,
    "sales.csv": sales,
    "quantiles.csv": quantiles,
    "rents.csv": rents,
    "clicks.csv": clicks,
    "messages.libsvm": messages,
}


def _daily_load(random: np.random.Generator, level: float) -> dict[str, Array]:
    day = np.arange(DAYS + 1)
    calendar = 1 + 0.15 * np.cos(2 * np.pi * day / 365) - 0.06 * (day % 7 >= 5)
    weather = np.convolve(random.normal(0, 0.02, DAYS + 30), 0.8 ** np.arange(30), "valid")
    load = calendar + weather + random.normal(0, 0.008, DAYS + 1)
    columns = {
        "load": np.where(day == DAYS, np.nan, load),
        "seasonal": calendar,
        "yesterday": np.roll(load, 1),
        # Good until it starts to drift, in the second year.
        "weather": random.normal(calendar + weather, 0.012) + 0.0002 * np.maximum(day - 365, 0),
        "vendor": np.where(day < 200, np.nan, random.normal(calendar + 0.8 * weather, 0.015)),
    }
    dates = np.datetime64("2024-01-01") + np.arange(DAYS)
    return {"date": dates} | {name: (level * it[1:]).round(1) for name, it in columns.items()}


def _shops(count: int) -> dict[str, Array]:
    """The last origin is the last month with an actual."""
    random, months = np.random.default_rng(6), np.arange(39)
    sizes, phases = random.random((2, count, 1))
    seasons = sizes / 4 * np.sin(2 * np.pi * (months / 12 + phases))
    drifts, noise = random.normal(0, [[[0.02]], [[0.06]]], (2, count, len(months)))
    sales = np.exp(random.normal(6, 1, (count, 1)) + seasons + drifts.cumsum(axis=1) + noise)
    shop, origin, ahead = (it.ravel() for it in np.mgrid[:count, 12:36, 1:4])
    year = sales[shop[:, None], origin[:, None] - np.arange(12)]
    dates = (np.datetime64("2022-01") + months).astype("datetime64[D]")
    numbers = {
        "sales": np.where(origin + ahead < 36, sales[shop, origin + ahead], np.nan),
        "naive": sales[shop, origin],
        "average": year.mean(axis=1),
        "seasonal": sales[shop, origin + ahead - 12],
    }
    keys = {"shop": np.array([f"shop {it + 1}" for it in shop]), "origin": dates[origin]}
    return keys | {"month": dates[origin + ahead]} | {k: it.round(1) for k, it in numbers.items()}


def _csv(columns: dict[str, Any]) -> str:
    def cells(values: Sequence[Any]) -> Iterable[str]:
        return (str(value).removesuffix(".0").replace("nan", "") for value in values)

    text = io.StringIO()
    rows = zip(*map(cells, columns.values()), strict=True)
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    return text.getvalue()
