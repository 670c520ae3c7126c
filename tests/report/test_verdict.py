import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olframe import report
from olframe.report import tidy, timeaxis
from olframe.report.canvas import COLOURS
from olframe.report.forecast_figures import expert_colours
from olframe.report.forecasts import Stretch
from olframe.report.recent import MOST_TIMES, Recent, RecentForecasts
from tests.jobs.tables import dated, table


def test_the_page_opens_with_the_verdict_and_is_drawn_again_from_its_files(desk, monkeypatch):
    monkeypatch.setattr("olframe.jobs.reporting.DETAILED_SERIES", 0)
    names = ["<b>north", "=1+1", *"uvwxyz"]
    frame = pd.concat(dated(table(30, at)).assign(shop=name) for at, name in enumerate(names))
    command = "aggregate --target y --time t --by shop --learner ml-poly --quantiles 0.1,0.5,0.9"
    result = desk.run(f"{command} --out out", frame)
    page = (folder := Path("out")).joinpath("report.html").read_text()
    text = html.unescape(re.sub("<style>.*?</style>", "", page, flags=re.DOTALL))
    assert text.index(result["verdict"]["sentence"]) < text.index("<table")
    assert result["assumption"] in text
    assert "<b>" not in page
    worst_first = [part["name"] for part in result["verdict"]["by_series"]]
    assert sorted(names, key=lambda name: text.index(f"<td>{name}</td>")) == worst_first
    recent = pd.DataFrame(tidy.read(folder, Recent))
    worst = recent[recent["series"] == worst_first[0]].groupby("name")["value"].apply(list)
    own = desk.issued[(frame["shop"] == worst_first[0]).to_numpy()]
    assert worst["q0.9"] == pytest.approx(own["q0.9"].tolist())
    assert "80% band" in page
    assert report.remake(folder).read_text() == page


def test_only_the_last_forecast_of_each_recent_time_is_kept():
    recent = RecentForecasts(["origin"])
    for origin in range(300):
        recent.add(np.array([0, 0, 1]), origin + np.array([1, 2, 1]), np.full((3, 1), origin))
    assert recent.times(0).tolist() == list(range(302 - MOST_TIMES, 302))
    rows = list(recent.rows(0, "", timeaxis.written(recent.times(0), numeric=True)))
    assert [(row.time, row.value) for row in rows[-3:]] == [
        ("299", 298),
        ("300", 299),
        ("301", 299),
    ]


def test_an_expert_has_one_colour_in_all_series_and_the_best_has_one():
    stretches = [
        Stretch(series, str(expert), "expert", 1, "", 1, 0, 0, weight, 0)
        for series, weights in (("a", range(12)), ("b", [30] + [0] * 11))
        for expert, weight in enumerate(weights)
    ]
    colours = expert_colours(stretches, ["2", "11"])
    assert colours == dict(zip(["0", "11", "10", "9", "8", "7", "6", "2"], COLOURS, strict=True))


@pytest.mark.parametrize(
    ("first", "step", "count", "labels", "time"),
    [
        ("2015-01-04 07:00", "h", 9000, ["Mar 2015", "May", "Jul"], "2015-03-01"),
        ("2024-02-27 05:00", "h", 60, ["12:00", "28 Feb", "12:00"], "2024-02-27 12:00"),
        ("2024-02-27 05:15", "15min", 40, ["06:00", "08:00", "10:00"], "2024-02-27 06:00"),
        ("1987-05-01", "MS", 400, ["1990", "1995", "2000"], "1990-01-01"),
    ],
)
def test_dates_are_labelled_where_they_are_round(first, step, count, labels, time):
    times = pd.date_range(first, periods=count, freq=step)
    texts = timeaxis.written(times.as_unit("s").asi8.astype(float), numeric=False)
    places, found, _ = timeaxis.ticks(np.arange(count), texts)
    assert found[:3] == labels
    assert places[0] == pytest.approx(times.get_loc(pd.Timestamp(time)))


def test_numbers_are_labelled_where_they_are_round_unless_they_are_codes():
    assert timeaxis.ticks(np.arange(95), list(map(str, range(3, 98))))[1][:2] == ["20", "40"]
    weeks = [f"{year}{week:02}" for year in (2023, 2024) for week in range(1, 53)]
    assert set(timeaxis.ticks(np.arange(104), weeks)[1]) <= set(weeks)
